"""Clinical columns as numbers or text, with one spelling for each level."""

import re
import unicodedata

import pandas as pd

from data_loaders.files.tables import as_text
from survsel.cohort.levels import as_levels

_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}


def level_key(cell: object, column: str) -> str:
    """What the spellings of one level share: ``II`` and ``ii``; ``Stage II`` and ``2``; ``M`` and ``Male``."""
    key = " ".join(unicodedata.normalize("NFKC", as_text(cell)).casefold().split())
    if re.search("stage|grade", column.lower()):
        key = re.sub(r"^(stage|grade|g)[ _]?(?=[\div])", "", key)
        return re.sub(r"^(iv|i{1,3})(?=[a-c]?\d?$)", lambda numeral: _ROMAN[numeral[0]], key)
    return {"male": "m", "female": "f"}.get(key, key)


def is_text(cells: pd.Series) -> bool:
    return any(isinstance(cell, str) for cell in cells)


def typed(cells: pd.Series) -> pd.Series:
    """Numbers if all are, else text."""
    if not is_text(cells):
        return cells.astype(float)
    return pd.Series(as_levels(cells), cells.index, object).where(cells.notna())
