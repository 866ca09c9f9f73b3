"""The levels of a categorical column, however they are spelt."""

import re
import unicodedata
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from survsel.cohort.frames import columns_named
from survsel.errors import InputError, listed

_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}


def level_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).removesuffix(".0")


def level_key(cell: object, column: object) -> str:
    """What the spellings of one level share: ``II`` and ``ii``; ``Stage II`` and ``2``; ``M`` and ``Male``."""
    key = " ".join(unicodedata.normalize("NFKC", level_text(cell)).casefold().split())
    if re.search("stage|grade", str(column).lower()):
        key = re.sub(r"^(stage|grade|g)[ _]?(?=[\div])", "", key)
        return re.sub(r"^(iv|i{1,3})(?=[a-c]?\d?$)", lambda numeral: _ROMAN[numeral[0]], key)
    return {"male": "m", "female": "f"}.get(key, key)


def as_levels(column: pd.Series, known: Collection[str] = ()) -> np.ndarray:
    """Each value as text, or None if it is missing. 2, 2.0 and "2" are one level, and so are II and ii.

    A level is spelt as in ``known``, or else as most of its patients have it.
    """
    codes, values = pd.factorize(column)
    texts = [level_text(value) for value in values]
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    by_use = [text for _, text in sorted(zip(-counts, texts, strict=True))]
    spellings: dict[str, str] = {}
    for text in [*known, *by_use]:
        spellings.setdefault(level_key(text, column.name), text)
    levels = [text if text in known else spellings[level_key(text, column.name)] for text in texts]
    return np.array([*levels, None], object)[codes]


def stratum_labels(frame: pd.DataFrame, strata: Sequence[str], known: Collection[str] = ()) -> np.ndarray:
    """Each patient's combination of these columns' levels, as text; empty if there are no such columns."""
    if not strata:
        return np.full(len(frame), "", object)
    columns = columns_named(frame, strata, "strata")
    for name, column in columns.items():
        if column.isna().any():
            raise InputError(
                f"The stratum {name} is missing for patients {listed(frame.index[column.isna()])}. "
                "Fill it in, or drop them."
            )
    rows = zip(*(map(level_text, columns[name]) for name in strata), strict=True)
    return as_levels(pd.Series([" / ".join(row) for row in rows], dtype=object, name=strata[0]), known)


def is_text(cells: pd.Series) -> bool:
    return any(isinstance(cell, str) for cell in cells)


def typed(cells: pd.Series, levels: Collection[str] = ()) -> pd.Series:
    """Numbers if all are and there are no known ``levels``; else text, spelt like those."""
    if not levels and not is_text(cells):
        return cells.astype(float)
    return pd.Series(as_levels(cells, levels), cells.index, object).where(cells.notna())
