"""Clinical columns as numbers or text, with one spelling for each level."""

import pandas as pd

from survsel.cohort.levels import as_levels


def is_text(cells: pd.Series) -> bool:
    return any(isinstance(cell, str) for cell in cells)


def typed(cells: pd.Series) -> pd.Series:
    """Numbers if all are, else text."""
    if not is_text(cells):
        return cells.astype(float)
    return pd.Series(as_levels(cells), cells.index, object).where(cells.notna())
