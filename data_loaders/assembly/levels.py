"""Clinical columns as numbers or text, with one spelling for each level."""

import re
from collections import Counter
from collections.abc import Iterable

import pandas as pd

from data_loaders.files.tables import as_text

_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}


def level_key(cell: object, column: str) -> str:
    """What the spellings of one level share: ``II`` and ``ii``; ``Stage II`` and ``2``; ``M`` and ``Male``."""
    key = " ".join(as_text(cell).casefold().split())
    if re.search("stage|grade", column.lower()):
        key = re.sub(r"^(stage|grade|g)[ _]?(?=[\div])", "", key)
        return re.sub(r"^(iv|i{1,3})(?=[a-c]?\d?$)", lambda numeral: _ROMAN[numeral[0]], key)
    return {"male": "m", "female": "f"}.get(key, key)


def spellings(cells: Iterable[object], column: str) -> dict[str, str]:
    """The commonest spelling of each level, by its key. A word is preferred to a bare number."""
    counts = Counter(map(as_text, cells))
    ranked = sorted(counts, key=lambda text: (not text.isdigit(), counts[text], text.isupper(), text))
    return {level_key(text, column): text for text in ranked}


def respelt(cells: pd.Series, levels: dict[str, str]) -> pd.Series:
    """The cells as text, in these spellings."""
    names = {cell: levels.get(level_key(cell, str(cells.name)), as_text(cell)) for cell in cells.dropna().unique()}
    return cells.map(names).astype(object)


def is_text(cells: pd.Series) -> bool:
    return any(isinstance(cell, str) for cell in cells)


def typed(cells: pd.Series) -> pd.Series:
    """Numbers if all are, else text."""
    return respelt(cells, spellings(cells.dropna(), str(cells.name))) if is_text(cells) else cells.astype(float)
