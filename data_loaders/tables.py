"""The one form that every file is read into, and the path that takes rows of cells there."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from data_loaders import limits, vocabulary
from data_loaders.dataset import Account
from data_loaders.errors import DataError, count, some
from data_loaders.numbers import MISSING, NUMERAL, decimal_mark, is_missing, matches, to_numbers
from data_loaders.text import is_number

Row = list[str]
_MOST_STRAYS = 2_000_000


@dataclass
class Table:
    """Columns of text, columns of numbers, and the ``strays``: text found among the numbers, by (row, column).

    Some formats also say where the genes are, and carry ``annotations`` with one row for each sample.
    """

    name: str
    text: dict[str, list[str]]
    columns: list[str]
    values: np.ndarray
    strays: dict[tuple[int, int], str] = field(default_factory=dict)
    genes_in: str | None = None
    annotations: "Table | None" = None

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


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def as_text(cell: object) -> str:
    """A cell of a typed file, as a text file would hold it."""
    if isinstance(cell, float):
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None or cell is pd.NA or cell is pd.NaT else str(cell).removesuffix(" 00:00:00")


def find_header(rows: list[Row], name: str, account: Account) -> tuple[Row, list[Row]]:
    """The header, as wide as the data, and the rows below it. Comments and titles above it are passed over."""
    rows = [row for row in rows if any(map(str.strip, row))]
    if not rows:
        raise DataError(f"{name} is empty. Export it again.")
    start = next((place for place, row in enumerate(rows) if not row[0].startswith("#")), len(rows) - 1)
    if start and len(rows[start - 1]) == len(rows[start]) and _has_data(rows[start]) > _has_data(rows[start - 1]):
        start -= 1
        rows[start][0] = rows[start][0].lstrip("#")
    filled = {place: sum(map(bool, row)) for place, row in enumerate(rows[start : start + 60], start)}
    most = max(filled.values())
    start, *later = (place for place, cells in filled.items() if cells >= most - 1 or 2 * cells > most)
    for place in later[:8]:
        # A fuller row of names right above the data shows that the earlier ones were titles.
        fuller = filled[start] == 1 or len(set(rows[place]) - {""}) > filled[start]
        if fuller and not _has_data(rows[place]) and any(map(_has_data, rows[place + 1 : place + 2])):
            start = place
        if filled[place] >= most:
            break
    if start:
        account.say(f"{name}: skipped {count(start, 'line')} above the header.")
    header, body = list(map(tidy, rows[start])), rows[start + 1 :]
    if not body:
        raise DataError(f"{name} has a header ({some(header)}) but no rows. Export it again.")
    if sum(is_number(cell) and not cell.isdigit() for cell in header[:50]) > len(header[:50]) / 2:
        raise DataError(f"{name} has no header: its first row holds values ({some(header)}). Add a row of names.")
    if mode(map(len, body)) == len(header) + 1:
        separator_ends_rows = header[-1] and not any(row[-1].strip() for row in body)
        if separator_ends_rows:
            return [*header, ""], body
        # R's write.table leaves the row names without a heading, but then no ID heading stands over the values.
        if not vocabulary.is_label(header[0]) or is_number(body[0][0]) or not _has_data(body[0][1:2]):
            return ["", *header], body
    return header, body


def _has_data(row: Row) -> bool:
    return any(is_number(cell) or (cell and cell.lower() in MISSING) for cell in row[:200])


def flatten(rows: Iterable[Row], width: int, name: str) -> pa.Array:
    """The cells of these rows, one after another. Empty rows and comments are left out."""
    cells: Row = []
    for row in rows:
        if len(row) < width or any(map(str.strip, row[width:])):
            if not any(map(str.strip, row)) or row[0].startswith("#"):
                continue
            raise DataError(
                f"{name}: the row that starts with {some(row[:1])!r} has {count(len(row), 'cell')}, but the header has "
                f"{width:,}. The file is cut short, or a cell holds an unquoted separator. Mend or remove that row."
            )
        cells += row[:width]
    return pa.array(cells, pa.string())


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
    blocks: Iterable[pa.Array] = (),
    separator: str = "",
    rows_expected: Callable[[int], int] = int,
) -> Table:
    """Convert a table block by block. ``rows_expected`` estimates all rows from the number read so far."""
    width, memory = len(header), limits.available_memory()
    limits.check_size(name, 1, width, memory)
    first = pc.utf8_trim_whitespace(flatten(first_rows, width, name))
    is_text = _text_columns(header, first) if len(first) else np.zeros(width, bool)
    numeric = np.flatnonzero(~is_text)
    mark = decimal_mark(first, width, separator)
    text: dict[int, Row] = {column: [] for column in np.flatnonzero(is_text).tolist()}
    strays: dict[tuple[int, int], str] = {}
    values, rows = bytearray(), 0
    for cells in chain([first], blocks):
        if not (height := len(cells) // width):
            continue
        limits.check_size(name, rows_expected(rows + height), width, memory)
        numbers, words = to_numbers(cells, np.tile(~is_text, height), mark)
        values += numbers.reshape(height, width).compress(~is_text, axis=1).data.cast("B") if len(numeric) else b""
        for column, kept in text.items():
            kept += map(tidy, cells.take(np.arange(column, len(cells), width)).to_pylist())
        if len(words):
            places = zip((rows + words // width).tolist(), numeric.searchsorted(words % width).tolist(), strict=True)
            strays.update(zip(places, map(tidy, cells.take(words).to_pylist()), strict=True))
        if len(strays) > _MOST_STRAYS:
            raise DataError(
                f"{name} holds too much text among its numbers: {some(strays.values())}. Correct the cells."
            )
        rows += height
    used = [column for column, cells in text.items() if header[column] or any(cells)]
    named = dict(zip(numbered(header[column] for column in used), map(text.__getitem__, used), strict=True))
    matrix = np.frombuffer(values).reshape(rows, len(numeric))
    return Table(name, named, [header[column] for column in numeric], matrix, strays)


def table_of_rows(name: str, header: Row, rows: Iterator[Row], first_rows: list[Row]) -> Table:
    """As `build_table`, for rows that are split already and may lack their last, empty cells."""

    def padded(row: Row) -> Row:
        return row + [""] * (len(header) - len(row))

    blocks = (flatten([padded(row)], len(header), name) for row in rows)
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
