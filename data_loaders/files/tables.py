"""The one form that every file is read into, and the path that takes rows of cells there."""

import os
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from data_loaders.errors import DataError
from data_loaders.files import limits
from data_loaders.files.numbers import MISSING, NUMERAL, decimal_mark, is_missing, matches, to_numbers
from data_loaders.files.text import Block, Row, flatten, tidy
from survsel.cohort import vocabulary
from survsel.errors import listed

_MOST_STRAYS = 2_000_000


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


def _text_columns(header: Row, cells: pa.Array) -> np.ndarray:
    """Which columns to keep as text, judged by their names and first rows."""
    width = len(header)
    numeral = matches(cells, NUMERAL).reshape(-1, width)
    filled = ~is_missing(cells).reshape(-1, width)
    padded = matches(cells, r"^0\d+$").reshape(-1, width).any(axis=0)
    labels = np.array([vocabulary.could_be_word(name) and vocabulary.is_label(name) for name in header])
    text = labels | padded | (filled.any(axis=0) & ~numeral.any(axis=0))
    # Under any other heading, the first column names the rows if it is mostly words or distinct whole numbers.
    first = int(filled.any(axis=0).argmax())
    names = cells[first::width].to_pylist()
    whole = all(re.fullmatch(r"\d*", cell) for cell in names) and len(set(names)) > 0.8 * len(names)
    known = vocabulary.is_endpoint(header[first]) or vocabulary.is_clinical(header[first])
    no_other = not (labels & filled.any(axis=0)).any() or vocabulary.ROW_NAMES.fullmatch(header[first].lower())
    text[first] |= bool(whole and no_other and not known) or numeral[:, first].sum() < filled[:, first].sum() / 2
    return text


def build_table(
    name: str,
    header: Row,
    first_rows: list[Row],
    blocks: Iterable[Block] = (),
    separator: str = "",
    rows_expected: Callable[[int], int] = int,
) -> Table:
    """Convert a table block by block. ``rows_expected`` estimates all rows from the number read so far."""
    width, memory = len(header), limits.available_memory()
    limits.check_size(name, 1, width, memory)
    first = pc.utf8_trim_whitespace(flatten(first_rows, width, name))
    is_text = _text_columns(header, first) if len(first) else np.zeros(width, bool)
    numeric = np.flatnonzero(~is_text)
    # A slice spares a copy in the usual case, where all text comes first.
    chosen = numeric if is_text[is_text.sum() :].any() else slice(is_text.sum(), None)
    mark = decimal_mark(first, width, separator)
    text: dict[int, Row] = {column: [] for column in np.flatnonzero(is_text).tolist()}
    strays: dict[tuple[int, int], str] = {}
    values, rows = np.empty((0, len(numeric))), 0

    def convert(block: Block) -> tuple[pa.Array, np.ndarray, np.ndarray]:
        cells = block()
        numbers, words = to_numbers(cells, np.tile(~is_text, len(cells) // width), mark)
        return cells, numbers.reshape(-1, width)[:, chosen], words

    for cells, numbers, words in _in_threads(convert, chain([lambda: first], blocks)):
        end = rows + len(numbers)
        limits.check_size(name, expected := rows_expected(end), width, memory)
        if end > len(values):
            # Rows that are never written take no memory.
            values, earlier = np.empty((max(end, expected) * 3 // 2, len(numeric))), values[:rows]
            values[:rows] = earlier
            del earlier
        values[rows:end] = numbers
        for column, kept in text.items():
            kept += map(tidy, cells.take(np.arange(column, len(cells), width)).to_pylist())
        if len(words):
            places = zip((rows + words // width).tolist(), numeric.searchsorted(words % width).tolist(), strict=True)
            strays.update(zip(places, map(tidy, cells.take(words).to_pylist()), strict=True))
        if len(strays) > _MOST_STRAYS:
            raise DataError(
                f"{name} holds too much text among its numbers: {listed(strays.values())}. Correct the cells."
            )
        rows = end
    used = [column for column, cells in text.items() if header[column] or any(cells)]
    named = dict(zip(numbered(header[column] for column in used), map(text.__getitem__, used), strict=True))
    return Table(name, named, [header[column] for column in numeric], values[:rows], strays)


def _in_threads(function: Callable[[Block], Any], blocks: Iterable[Block]) -> Iterator[Any]:
    """Like ``Executor.map``, but reads only a few blocks ahead, so that the file is never all in memory."""
    threads = min(4, os.cpu_count() or 1)
    pending: deque[Future[Any]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for block in blocks:
            pending.append(pool.submit(function, block))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def table_of_rows(name: str, header: Row, rows: Iterator[Row], first_rows: list[Row]) -> Table:
    """As `build_table`, for rows that are split already and may lack their last, empty cells."""

    def padded(row: Row) -> Row:
        return row + [""] * (len(header) - len(row))

    height = 1 + 20_000 // len(header)
    batches = iter(lambda: list(map(padded, islice(rows, height))), [])
    blocks = (partial(flatten, batch, len(header), name) for batch in batches)
    return build_table(name, header, list(map(padded, first_rows)), blocks)


def table_of_frame(name: str, frame: pd.DataFrame) -> Table:
    """A typed table. Its index, unless it only counts the rows, becomes the first column."""
    if frame.index.name is not None or not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index(names=[level or "" for level in frame.index.names], allow_duplicates=True)
    header = [tidy(as_text(column)) for column in frame.columns]
    kinds = [dtype.kind for dtype in frame.dtypes]
    # Only plain numbers can skip the path of text, which finds IDs, missing values and numbers stored as text.
    direct = np.array([kind in "fiu" and not vocabulary.is_label(c) for kind, c in zip(kinds, header, strict=True)])
    direct[:1] &= kinds[:1] == ["f"]
    table = Table(name, {}, [], np.empty((len(frame), 0)))
    if len(others := np.flatnonzero(~direct)):
        rows = [list(map(as_text, row)) for row in frame.iloc[:, others].itertuples(index=False)]
        table = build_table(name, [header[column] for column in others], rows)
    table.columns += [header[column] for column in np.flatnonzero(direct)]
    table.values = np.hstack([table.values, frame.loc[:, direct].to_numpy(float, na_value=np.nan)])
    return table
