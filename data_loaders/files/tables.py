"""The one form that every file is read into."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from data_loaders.files.numbers import MISSING


@dataclass
class Table:
    """Columns of text, columns of numbers, and the ``strays``: text found among the numbers, by (row, column).

    Some formats also say where the genes are, and carry ``annotations`` with one row for each sample, or the
    ``symbols`` of their probes.
    """

    name: str
    text: dict[str, list[str]]
    columns: list[str]
    values: np.ndarray
    strays: dict[tuple[int, int], str] = field(default_factory=dict)
    genes_in: str | None = None
    annotations: "Table | None" = None
    symbols: dict[str, str] = field(default_factory=dict)

    def frame(self, columns: Iterable[int] | None = None) -> pd.DataFrame:
        """The text and these columns of numbers, with NaN for what is missing and strays back in their cells."""
        chosen = range(len(self.columns)) if columns is None else columns
        numbers: dict[int, Any] = {column: self.values[:, column] for column in chosen}
        for (row, column), word in self.strays.items():
            if column in numbers:
                numbers[column] = numbers[column].astype(object, copy=False)
                numbers[column][row] = word
        text = [
            np.array([np.nan if c.lower() in MISSING else c for c in cells], object) for cells in self.text.values()
        ]
        names = numbered([*self.text, *(self.columns[column] for column in numbers)])
        return pd.DataFrame(dict(zip(names, [*text, *numbers.values()], strict=True)), range(len(self.values)))


def numbered(names: Iterable[str]) -> list[str]:
    """The names, with (2), (3), ... after repeats."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


def as_text(cell: object) -> str:
    """A cell of a typed file, as a text file would hold it."""
    if isinstance(cell, float):
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None or cell is pd.NA or cell is pd.NaT else str(cell).removesuffix(" 00:00:00")
