"""From blocks of text or cells to a `Table`: its header, which columns are text, and the numbers in the rest."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, pairwise
from statistics import mode
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from data_loaders.files.tables import (
    MISSING,
    NUMERAL,
    Table,
    check_size,
    decimal_mark,
    is_missing,
    is_number,
    matches,
    numbered,
    to_numbers,
)
from data_loaders.files.text import Row, split_rows, tidy
from survsel.cohort import vocabulary
from survsel.cohort.dataset import Account
from survsel.errors import DataError, counted, listed
from survsel.workers import available_memory

Block = str | list[Row]

_MOST_STRAYS = 2_000_000
# pyarrow.csv spends as long on each column of a block as the csv module on a hundred cells.
_WIDEST_FOR_ARROW = 5_000
# Only the usual words for a gap, since Arrow indexes them anew for each column of each block.
_NULLS = ["", "NA", "null"]


class _Part(NamedTuple):
    """Some rows of a table: its columns of text, its numbers, and the text among those by (row, column)."""

    text: list[Row]
    values: np.ndarray
    strays: dict[tuple[int, int], str]


def build_table(
    name: str,
    header: Row,
    first_rows: list[Row],
    blocks: Iterable[Block] = (),
    separator: str = "",
    decimal: str | None = None,
    rows_expected: Callable[[int], int] = int,
) -> Table:
    """Convert a table block by block, using up ``first_rows``. ``rows_expected`` estimates all rows from those read."""
    width, memory = len(header), available_memory()
    check_size(name, 1, width, memory)
    first = pc.utf8_trim_whitespace(_cells(first_rows, width, name))
    first_rows.clear()  # In a wide table these few rows of Python strings are as large as the matrix.
    is_text = _text_columns(header, first) if len(first) else np.zeros(width, bool)
    mark = decimal or decimal_mark(first, width, separator)
    numeric = np.flatnonzero(~is_text)

    is_narrow = 0 < len(numeric) <= _WIDEST_FOR_ARROW
    threads = min(4, pa.cpu_count()) if is_narrow else 1

    def convert(block: Block) -> _Part:
        if isinstance(block, str):
            part = _parse(block, is_text, separator, mark) if is_narrow else None
            if part is not None:
                return part
            block = split_rows(block, separator)
        return _convert(_cells(block, width, name), is_text, mark)

    text: dict[int, Row] = {column: [] for column in np.flatnonzero(is_text).tolist()}
    strays: dict[tuple[int, int], str] = {}
    values = np.empty((0, len(numeric)))
    for part in chain([_convert(first, is_text, mark)], _in_threads(convert, blocks, threads)):
        rows = len(values)
        check_size(name, rows_expected(rows + len(part.values)), width, memory)
        values.resize((rows + len(part.values), len(numeric)), refcheck=False)  # Grows in place, with no second copy.
        values[rows:] = part.values
        for kept, cells in zip(text.values(), part.text, strict=True):
            kept += map(tidy, cells)
        strays |= {(rows + row, column): tidy(word) for (row, column), word in part.strays.items()}
        if len(strays) > _MOST_STRAYS:
            words = listed(strays.values())
            raise DataError(f"{name} holds too much text among its numbers: {words}. Correct it, or pass --decimal.")
    used = [column for column, cells in text.items() if header[column] or any(cells)]
    named = dict(zip(numbered(header[column] for column in used), (text[column] for column in used), strict=True))
    return Table(name, named, [header[column] for column in numeric], values, strays)


def _in_threads(function: Callable[[Block], _Part], blocks: Iterable[Block], threads: int) -> Iterator[_Part]:
    """Like ``Executor.map``, but reads only a few blocks ahead, so that the file is never all in memory."""
    pending: deque[Future[_Part]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for block in blocks:
            pending.append(pool.submit(function, block))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _parse(block: str, is_text: np.ndarray, separator: str, mark: str) -> _Part | None:
    """None unless each line is one row of plain cells. Other blocks go through the csv module, which names a fault."""
    types = {str(column): pa.string() if text else pa.float64() for column, text in enumerate(is_text)}
    try:
        table = csv.read_csv(
            pa.py_buffer(block.encode()),
            csv.ReadOptions(column_names=list(types), use_threads=False, block_size=4 * len(block)),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(column_types=types, null_values=_NULLS, decimal_point=mark),
        )
    except pa.ArrowInvalid:
        return None
    if not len(table) or ('"' in block and (len(table) != block.count("\n") or f'{separator} "' in block)):
        return None
    text = [name for name, kind in types.items() if kind == pa.string()]
    values = table.drop_columns(text).to_batches()[0].to_tensor(null_to_nan=True).to_numpy()
    return _Part([table[name].to_pylist() for name in text], values, {})


def _cells(rows: Iterable[Row], width: int, name: str) -> pa.Array:
    """The cells of these rows, one after another. Empty rows and comments are left out."""
    cells: Row = []
    for row in rows:
        if len(row) < width or any(map(str.strip, row[width:])):
            if not any(map(str.strip, row)) or row[0].startswith("#"):
                continue
            raise DataError(
                f"{name}: the row that starts with {listed(row[:1])!r} has {counted(len(row), 'cell')}, but the header "
                f"has {width:,}. The file is cut short, or a cell holds an unquoted separator. Mend or remove that "
                "row, or pass --separator if the rows were split at the wrong character."
            )
        cells += row[:width]
    return pa.array(cells, pa.string())


def _convert(cells: pa.Array, is_text: np.ndarray, mark: str) -> _Part:
    width, numeric = len(is_text), int((~is_text).sum())
    rows = len(cells) // width
    text = [cells.take(np.arange(column, len(cells), width)).to_pylist() for column in np.flatnonzero(is_text)]
    others = cells.filter(np.tile(~is_text, rows))
    values, places = to_numbers(others, mark)
    words = zip(places.tolist(), others.take(places).to_pylist(), strict=True)
    return _Part(text, values.reshape(rows, numeric), {divmod(place, numeric): word for place, word in words})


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


def find_header(rows: list[Row], name: str, account: Account) -> tuple[Row, list[Row]]:
    """The header, as wide as the data, and the rows below it. Comments and titles above it are passed over."""
    rows = [row for row in rows if any(map(str.strip, row))]
    if not rows:
        raise DataError(f"{name} is empty. Export it again.")
    _join_merged_headings(rows)
    start = next((place for place, row in enumerate(rows) if not row[0].startswith("#")), len(rows) - 1)
    # The last comment is the header if it is as wide as the row of data right below it.
    comment = rows[start - 1] if start and rows[start - 1][0] != "#" else []
    if len(comment) == len(rows[start]) and _has_data(rows[start]) and not _has_data(comment):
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
        account.say(f"{name}: skipped {counted(start, 'line')} above the header.")
    header, body = list(map(tidy, rows[start])), rows[start + 1 :]
    if not body:
        raise DataError(f"{name} has a header ({listed(header)}) but no rows. Export it again.")
    if sum(is_number(cell) and not cell.isdigit() for cell in header[:50]) > len(header[:50]) / 2:
        raise DataError(f"{name} has no header: its first row holds values ({listed(header)}). Add a row of names.")
    if mode(map(len, body)) == len(header) + 1:
        separator_ends_rows = header[-1] and not any(row[-1].strip() for row in body)
        if separator_ends_rows:
            return [*header, ""], body
        # R's write.table leaves the row names without a heading, but then no ID heading stands over the values.
        if not vocabulary.is_label(header[0]) or is_number(body[0][0]) or not _has_data(body[0][1:2]):
            return ["", *header], body
    return header, body


def _join_merged_headings(rows: list[Row]) -> None:
    """Make one header of two rows, if an endpoint's name spans a time and a status below it."""
    for place, (upper, lower) in enumerate(pairwise(rows[:10])):
        if len(upper) != len(lower) or _has_data(upper) or _has_data(lower):
            continue
        spans = [
            column
            for column in range(1, min(len(upper) - 1, 200))
            if vocabulary.is_endpoint(upper[column]) and not upper[column + 1]
            if all(vocabulary.outcome_name(cell) for cell in lower[column : column + 2])
        ]
        if spans:
            header = [below or above for above, below in zip(upper, lower, strict=True)]
            for column in spans:
                header[column : column + 2] = (f"{upper[column]} {cell}" for cell in lower[column : column + 2])
            rows[place : place + 2] = [header]
            return


def _has_data(row: Row) -> bool:
    return any(is_number(cell) or (cell and cell.lower() in MISSING) for cell in row[:200])
