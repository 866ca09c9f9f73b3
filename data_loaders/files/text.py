"""Delimited text: from a file's bytes to lines, and from lines to cells."""

import bz2
import csv
import gzip
import io
import lzma
import re
import unicodedata
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from statistics import mode
from typing import IO, Any

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes

from data_loaders.errors import DataError
from data_loaders.files.numbers import bitmap, is_number
from survsel.errors import counted, listed

Row = list[str]
Block = Callable[[], pa.Array]

BLOCK = 1 << 19
LONGEST_LINE = 1 << 26
_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open}
# A table has too few accented letters to tell one single-byte code page from another.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def read_lines(raw: IO[bytes], name: str) -> Generator[str, None, None]:
    """The lines of an open file, decompressed and decoded."""
    opener = _OPENERS.get(raw.read(3))
    raw.seek(0)
    stream = opener(raw) if opener else raw
    chunks = islice(iter(partial(stream.read, BLOCK), b""), 128)
    sample = next((chunk for chunk in chunks if not chunk.isascii() or b"\0" in chunk), b"")
    if sample and (more := stream.read(1024)):
        sample += more.rstrip(bytes(range(128, 256)))  # So that it does not end inside a character.
    fitting = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    # The library ranks by likeness to prose, which can put valid UTF-8 second.
    found = next((fit for fit in fitting if fit.encoding == "utf_8" and b"\0" not in sample), fitting.best())
    if found is None:
        raise DataError(f"{name} is not text in a known encoding. Save it as UTF-8 CSV, xlsx, Parquet or h5ad.")
    stream.seek(0)
    with io.TextIOWrapper(stream, found.encoding) as text:
        text._CHUNK_SIZE = BLOCK  # type: ignore[attr-defined]  # Three times as fast as the default on long lines.
        while line := text.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE or "\0" in line:
                raise DataError(f"{name} is no table: it holds a NUL byte or a line over 64 MB. Save it as UTF-8.")
            yield line.removeprefix("\N{BYTE ORDER MARK}")


def next_block(lines: Iterator[str], least: int = 1) -> list[str]:
    block, size = [], 0
    for line in lines:
        block.append(line)
        size += len(line)
        if size >= BLOCK and len(block) >= least:
            break
    return block


def find_separator(lines: list[str]) -> str:
    """Of the separators that split most lines alike: a tab, or else the one that leaves the most numbers."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")][:60]
    numbers = {}
    for separator in "\t;,| ":
        with suppress(csv.Error):
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
            lower_half = rows[len(rows) // 2 :]
            if lower_half and (width := mode(map(len, lower_half))) > 1:
                if separator == "\t":
                    return separator
                numbers[separator] = sum(
                    is_number(cell) for row in lower_half if len(row) == width for cell in row[:50]
                )
    return max(numbers, key=numbers.__getitem__, default=",")


def split_rows(block: list[str], rest: Iterable[str], separator: str) -> list[Row]:
    """The rows of a block of lines, reading on into ``rest`` if a quoted cell is still open at its end."""
    reader = csv.reader(chain(block, rest), delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    while reader.line_num < len(block):
        rows.append(next(reader))
    return rows


def flatten(rows: Iterable[Row], width: int, name: str) -> pa.Array:
    """The cells of these rows, one after another. Empty rows and comments are left out."""
    cells: Row = []
    for row in rows:
        if len(row) < width or any(map(str.strip, row[width:])):
            if not any(map(str.strip, row)) or row[0].startswith("#"):
                continue
            raise DataError(
                f"{name}: the row that starts with {listed(row[:1])!r} has {counted(len(row), 'cell')}, but the header has "
                f"{width:,}. The file is cut short, or a cell holds an unquoted separator. Mend or remove that row."
            )
        cells += row[:width]
    return pa.array(cells, pa.string())


def blocks_of_cells(lines: Iterator[str], separator: str, width: int, name: str) -> Iterator[Block]:
    """The remaining lines in blocks, each of which any thread can split."""
    quoted_name = re.compile(f'"([^"{separator}]*)"(?=[{separator}])')
    while block := next_block(lines):
        bare = [first[1] + line[first.end() :] if (first := quoted_name.match(line)) else line for line in block]
        if any('"' in line for line in bare):
            yield partial(flatten, split_rows(block, lines, separator), width, name)
        else:
            yield partial(_split_unquoted, bare, separator, width, name)


def _split_unquoted(lines: list[str], separator: str, width: int, name: str) -> pa.Array:
    """As `flatten`, but with no Python object made for each cell unless a line is ragged."""
    codes = np.frombuffer("".join(lines).encode(), np.uint8)
    breaks = (codes == ord(separator)) | (codes == ord("\n"))
    ends = np.flatnonzero(breaks)
    if len(ends) != width * len(lines) or (codes[ends[width - 1 :: width]] != ord("\n")).any():
        return flatten(split_rows(lines, (), separator), width, name)
    offsets = np.arange(1, -len(ends), -1, dtype=np.int32)
    offsets[0] = 0
    offsets[1:] += ends
    inside = pa.Array.from_buffers(pa.bool_(), len(codes), [None, bitmap(~breaks)])
    return pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.array(codes).filter(inside).buffers()[1])
