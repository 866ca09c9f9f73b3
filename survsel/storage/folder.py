"""A folder of results that changes only once a whole run has succeeded."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from survsel.errors import InputError, listed
from survsel.storage.files import PathName, write_json

RECORD = "run.json"


@contextmanager
def results_folder(path: PathName, overwrite: bool, command: str | None = None) -> Iterator[Path]:
    """Give a staging folder whose files move into ``path`` if the block succeeds.

    ``run.json`` gains the list of files, so that overwriting also removes those of the earlier run that this one did
    not write. Other files in ``path`` are left alone, and one ``command`` never replaces the results of another.
    """
    folder = Path(path)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    _refuse_clashes(folder, [RECORD], overwrite)
    earlier = _earlier_record(folder)
    if command and earlier.get("command", command) != command:
        raise InputError(f"{folder} holds the results of `survsel {earlier['command']}`. Choose another folder.")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
            staging = Path(scratch, "new")
            staging.mkdir()
            yield staging
            names = _files_in(staging)
            if RECORD in names:
                write_json(_earlier_record(staging) | {"files": names}, staging / RECORD)
            _refuse_clashes(folder, names, overwrite)
            outdated = set(_files_in(folder)).intersection(earlier.get("files", [])) if earlier else set()
            replaced = outdated | {name for name in names if (folder / name).is_file()}
            _move_all(
                [(folder / name, Path(scratch, "old", name)) for name in replaced]
                + [(staging / name, folder / name) for name in names]
            )
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def _files_in(folder: Path) -> list[str]:
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())


def _earlier_record(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / RECORD).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _refuse_clashes(folder: Path, names: list[str], overwrite: bool) -> None:
    clashes = [name for name in names if (folder / name).exists()]
    if clashes and not overwrite:
        raise InputError(
            f"{folder} already holds results ({listed(clashes)}). Choose another folder, or add --overwrite "
            "(in Python, overwrite=True)."
        )


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move, or undo those made."""
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.replace(source)
        raise
