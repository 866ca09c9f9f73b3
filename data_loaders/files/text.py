"""From a file's bytes to lines of text, and from lines to rows of cells."""

import bz2
import csv
import gzip
import io
import lzma
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet

from survsel.errors import DataError

Row = list[str]

BLOCK = 1 << 20
LONGEST_LINE = 1 << 26
SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open}
# A table has too few accented letters to tell one single-byte code page from another.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
# No Western word is written in accented letters alone.
_OTHER_SCRIPT = re.compile(
    rb"(?<![A-Za-z\x80-\xff])[\xa1-\xfe]{2,}(?![A-Za-z\x80-\xff])|[\xa1-\xfe]{4}|[\x81\x8d\x8f\x90]"
)


@dataclass(frozen=True)
class Dialect:
    """How a text file is written. What is None is found from the file. A separator may be given by name."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise DataError(f"{self.encoding!r} is no encoding. Name one such as utf-8 or mac-roman.") from None
        if self.delimiter is not None and not re.fullmatch(r"[\t!#-~ ]", self.delimiter):
            raise DataError(f"The separator must be one character or {', '.join(SEPARATORS)}, not {self.separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise DataError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")

    @property
    def delimiter(self) -> str | None:
        if self.separator is None:
            return None
        return SEPARATORS.get(self.separator, self.separator.replace("\\t", "\t"))


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


@contextmanager
def decompressed(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The file's content, and the file as it is stored."""
    with path.open("rb") as stored:
        opener = _OPENERS.get(stored.peek(3)[:3])
        with opener(stored) if opener else stored as content:
            yield content, stored


def read_lines(content: IO[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """The lines of a file, whatever ends them."""
    encoding = encoding or _find_encoding(content, name)
    content.seek(0)
    with io.TextIOWrapper(content, encoding) as text:
        text._CHUNK_SIZE = 1 << 18  # type: ignore[attr-defined]  # Three times as fast as the default on long lines.
        while line := text.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE or "\0" in line:
                raise DataError(f"{name} is no table: it holds a NUL byte or a line over 64 MB. Save it as UTF-8.")
            yield line.removeprefix("\N{BYTE ORDER MARK}")


def _find_encoding(content: IO[bytes], name: str) -> str:
    """Judged by the first part that is not plain ASCII, within 64 MB."""
    content.seek(0)
    parts = islice(iter(partial(content.read, 1 << 16), b""), 1024)
    sample = next((part for part in parts if not part.isascii() or b"\0" in part), b"")
    if not sample:
        return "utf-8"
    encoding = chardet.detect(sample + content.read(1024), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None or (not encoding.lower().startswith("utf") and _OTHER_SCRIPT.search(sample)):
        raise DataError(
            f"{name} is not text in a known encoding. Save it as UTF-8 CSV, or pass --encoding, such as gbk for "
            "Chinese, shift-jis for Japanese or cp1251 for Cyrillic."
        )
    return encoding


def next_block(lines: Iterator[str], size: int, least: int = 1) -> str:
    """Whole lines of about ``size`` characters in all, which do not end inside quotation marks."""
    block, length, quotes = [], 0, 0
    for line in lines:
        block.append(line)
        length += len(line)
        if '"' in line:
            quotes += line.count('"')
        # A stray mark is never closed, so the wait has an end.
        if length >= size and len(block) >= least and (quotes % 2 == 0 or length > size + BLOCK):
            break
    return "".join(block)


def find_separator(block: str) -> str:
    """The separator that gives the most regular table, by CleverCSV's measure."""
    text = re.sub(r'"[^"]*"', '"x"', re.sub(r"(?m)^#.*", "", block))
    present = [separator for separator in SEPARATORS.values() if separator in text]
    if len(present) == 1:  # The library takes a tenth of a second to load.
        return present[0]
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    def score(separator: str) -> float:
        # The start of sixty cells in thirty lines tells as much as the whole of a wide table.
        rows = ([cell[:200] for cell in line.split(separator, 60)[:60]] for line in re.findall(".+", text)[:30])
        dialect = SimpleDialect(separator, '"', "")
        scores = ConsistencyDetector().compute_consistency_scores("\n".join(map(separator.join, rows)), [dialect])
        return scores[dialect].Q or 0

    return max(present, key=score, default=",")


def split_rows(block: str, separator: str) -> list[Row]:
    return list(csv.reader(io.StringIO(block), delimiter=separator, skipinitialspace=True, strict=True))
