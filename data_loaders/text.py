"""Delimited text: from a file's bytes to lines, and from lines to cells."""

import bz2
import csv
import gzip
import io
import lzma
import re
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

BLOCK = 1 << 18
LONGEST_LINE = 1 << 26
_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open}
# A table has too few accented letters to tell one single-byte code page from another.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_NUMBER = re.compile(r"\s*[-+]?\d*[.,]?\d+([eE][-+]?\d+)?\s*")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def read_lines(raw: IO[bytes], name: str) -> Generator[str, None, None]:
    """The lines of an open file, decompressed and decoded."""
    opener = _OPENERS.get(raw.read(3))
    raw.seek(0)
    stream = opener(raw) if opener else raw
    chunks = islice(iter(partial(stream.read, BLOCK), b""), 256)
    sample = next((chunk for chunk in chunks if not chunk.isascii() or b"\0" in chunk), b"")
    if len(sample) == BLOCK:
        sample = sample.rstrip(bytes(range(128, 256)))  # The cut may have split a character.
    found = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False).best()
    if found is None:
        raise DataError(f"{name} is not text in a known encoding. Save it as UTF-8 CSV, xlsx, Parquet or h5ad.")
    stream.seek(0)
    with io.TextIOWrapper(stream, "utf-8-sig" if found.encoding == "utf_8" else found.encoding) as text:
        while line := text.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE or "\0" in line:
                raise DataError(f"{name} is no table: it holds a NUL byte or a line of over 64 MB. Export it again.")
            yield line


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


def split_rows(block: list[str], rest: Iterable[str], separator: str) -> list[list[str]]:
    """The rows of a block of lines, reading on into ``rest`` if a quoted cell is still open at its end."""
    reader = csv.reader(chain(block, rest), delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    while reader.line_num < len(block):
        rows.append(next(reader))
    return rows


def split_plain(block: list[str], separator: str, width: int) -> pa.Array | None:
    """All cells of a block, with no Python object made for each. None if a line is ragged or needs its quotes."""
    quoted_name = re.compile(f'"([^"{separator}]*)"(?=[{separator}])')
    lines = [name[1] + line[name.end() :] if (name := quoted_name.match(line)) else line for line in block]
    data = "".join(lines).encode()
    if b'"' in data or not data.endswith(b"\n"):
        return None
    codes = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero((codes == ord(separator)) | (codes == ord("\n")))
    if len(ends) != width * len(lines) or (codes[ends[width - 1 :: width]] != ord("\n")).any():
        return None
    offsets = np.arange(1, -len(ends), -1, dtype=np.int32)
    offsets[0] = 0
    offsets[1:] += ends
    cells = data.translate(None, f"{separator}\n".encode())
    return pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(cells))
