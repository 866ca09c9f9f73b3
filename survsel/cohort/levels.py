"""The levels of a categorical column, however they are spelt."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from survsel.cohort.frames import columns_named
from survsel.errors import InputError, listed


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).removesuffix(".0")


def _key(level: str) -> str:
    return " ".join(level.casefold().split())


def as_levels(column: pd.Series, known: Collection[str] = ()) -> np.ndarray:
    """Each value as text, or None if it is missing. 2, 2.0 and "2" are one level, and so are II and ii.

    A level is spelt as in ``known``, or else as most of its patients have it.
    """
    codes, values = pd.factorize(column)
    texts = [_text(value) for value in values]
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    by_use = [text for _, text in sorted(zip(-counts, texts, strict=True))]
    spellings: dict[str, str] = {}
    for text in [*known, *by_use]:
        spellings.setdefault(_key(text), text)
    levels = [text if text in known else spellings[_key(text)] for text in texts]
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
    rows = zip(*(map(_text, columns[name]) for name in strata), strict=True)
    return as_levels(pd.Series([" / ".join(row) for row in rows], dtype=object), known)
