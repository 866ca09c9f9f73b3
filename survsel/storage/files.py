"""Single files that appear whole or not at all."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

PathName = str | PathLike[str]


@contextmanager
def whole_file(path: PathName, private: bool = False) -> Iterator[Path]:
    """Give a temporary path with the same suffix, which replaces ``path`` if the block succeeds.

    A ``private`` file is readable by its owner alone, from its first byte.
    """
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".partial-{uuid4().hex}{target.suffix}")
    try:
        if private:
            partial.touch(0o600, exist_ok=False)
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def plain(value: Any) -> Any:
    """``value`` in JSON's own types: NaN and infinities become None, and other objects their text."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


def write_json(content: Any, path: PathName, private: bool = False) -> None:
    """Write strict, indented UTF-8 JSON."""
    with whole_file(path, private) as partial:
        partial.write_text(json.dumps(plain(content), indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
