"""The one form that every file is read into: its limits, and how cells of text become numbers."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from survsel.errors import DataError

MOST_ON_A_SIDE = 2_000_000
MOST_CELLS = 2_000_000_000
# Eight bytes a value, and room for names, masks and the blocks being converted.
_BYTES_A_CELL = 12
MISSING = frozenset(
    ["", "na", "n/a", "#n/a", "<na>", "nan", "null", ".", "?", "--", "'--", "---", "not reported"]
    + [f"[{why}]" for why in ("not available", "not applicable", "not evaluated", "unknown", "discrepancy")]
)
# Digits with any marks between them: a number, or one that is refused for its thousands separators.
NUMERAL = r"^[-+\x{2212}]?[\d.,'\pZ]*\d\.?([eE][-+]?\d+)?$"
_PLAIN_NUMBER = re.compile(r"\s*[-+]?\d*[.,]?\d+([eE][-+]?\d+)?\s*")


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


def check_size(name: str, rows: int, columns: int, memory: int) -> None:
    size = f"{name} has about {rows:,} rows and {columns:,} columns"
    if max(rows, columns) > MOST_ON_A_SIDE or rows * columns > MOST_CELLS:
        raise DataError(
            f"{size}. The limits are {MOST_ON_A_SIDE:,} of either and {MOST_CELLS:,} cells. "
            "Keep fewer genes or samples."
        )
    if (needed := rows * columns * _BYTES_A_CELL) > memory:
        raise DataError(
            f"{size}, which takes {needed / 1e9:.1f} GB of memory to read, and {memory / 1e9:.1f} GB is free. "
            "Keep fewer genes or samples, or use a larger machine."
        )


def is_number(cell: str) -> bool:
    return _PLAIN_NUMBER.fullmatch(cell) is not None


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def is_missing(cells: pa.Array) -> np.ndarray:
    return pc.is_in(pc.ascii_lower(cells), pa.array(MISSING)).to_numpy(zero_copy_only=False)


def decimal_mark(cells: pa.Array, width: int, separator: str) -> str:
    """The mark that goes with the separator, unless the first rows lack it or may use it for thousands.

    A cell such as ``1,234`` among whole numbers then stays text, and is refused wherever a number is needed.
    """

    def columns_with(pattern: str) -> np.ndarray:
        return matches(cells, rf"^[-+]?{pattern}$").reshape(-1, width).sum(axis=0)

    usual, other = (",", ".") if separator == ";" else (".", ",")
    for mark, rival, whole in ((usual, other, r"\d{3}"), (other, usual, r"\d+")):
        marked = columns_with(rf"\d*[{mark}]\d+([eE][-+]?\d+)?")
        if marked.any():
            is_plain = (marked > columns_with(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}")).any()
            return mark if is_plain or not columns_with(whole)[marked > 0].all() else rival
    return usual


def to_numbers(cells: pa.Array, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """The cells as floats, NaN where missing, and the positions of those that are neither."""
    with suppress(pa.ArrowInvalid):
        if mark == ".":
            return cells.cast(pa.float64()).to_numpy(), np.empty(0, int)
    cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "\N{MINUS SIGN}", "-")
    number = matches(cells, rf"(?i)^[-+]?((\d+[{mark}]?\d*|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity)$")
    values = np.full(len(cells), np.nan)
    values[number] = pc.replace_substring(cells.filter(number), ",", ".").cast(pa.float64()).to_numpy()
    return values, np.flatnonzero(~number & ~is_missing(cells))
