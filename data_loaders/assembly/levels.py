"""Clinical columns as numbers or text, with one spelling for each level."""

from collections.abc import Collection

import pandas as pd

from survsel.cohort.levels import as_levels


def is_text(cells: pd.Series) -> bool:
    return any(isinstance(cell, str) for cell in cells)


def typed(cells: pd.Series, levels: Collection[str] = ()) -> pd.Series:
    """Numbers if all are and there are no known ``levels``; else text, spelt like those."""
    if not levels and not is_text(cells):
        return cells.astype(float)
    return pd.Series(as_levels(cells, levels), cells.index, object).where(cells.notna())
