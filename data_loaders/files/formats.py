"""`read_table`: tells what kind a file is, and reads the kinds that are text."""

import csv
import lzma
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import StringIO
from itertools import chain, islice, takewhile, zip_longest
from pathlib import Path
from typing import IO

import numpy as np

from data_loaders.files import binary, geo
from data_loaders.files.columns import build_table, find_header
from data_loaders.files.tables import MOST_ON_A_SIDE, Table, check_size, numbered
from data_loaders.files.text import (
    BLOCK,
    Dialect,
    Row,
    decompressed,
    find_separator,
    next_block,
    read_lines,
    split_rows,
    tidy,
)
from survsel.cohort.dataset import Account
from survsel.errors import DataError, listed
from survsel.workers import available_memory

Estimate = Callable[[int], int]
TEXT_FAULTS = OSError, EOFError, UnicodeError, csv.Error, zlib.error, lzma.LZMAError
# The header, and which columns are text, are judged by this many characters.
FIRST_BLOCK = 1 << 18
_SAVE = "Save the table as CSV or xlsx"
_UNPACK = "Unpack it, and name the table inside"
# Files that users mistake for tables, by how they begin.
_NO_TABLES = {
    rb"\xd0\xcf\x11\xe0": f"an old or encrypted Excel workbook. {_SAVE}",
    rb"%PDF": f"a PDF. {_SAVE}",
    rb"ARROW1": f"a Feather file. {_SAVE}",
    rb"(?s).{257}ustar[\x00 ]": f"a tar archive. {_UNPACK}",
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": f"a 7z, RAR or Zstandard archive. {_UNPACK}",
    rb"\^(DATABASE|SERIES|PLATFORM|SAMPLE|DATASET) =": "a GEO SOFT file. Download the series matrix instead",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml)": "a web page or XML, not a table. Download it again",
    rb"version https://git-lfs": "a Git LFS pointer, not a table. Download it again",
}


def read_table(path: Path, account: Account, dialect: Dialect = Dialect()) -> Table:
    """Read a file of any supported kind, told by its first bytes. ``book.xlsx#name`` reads the sheet so named.

    ``saved.RData#name`` does the same for an object of R.
    """
    path, sheet = path.expanduser(), None
    if not path.exists() and (parts := re.fullmatch(r"(.+\.(?:xlsx|rda|rdata|rds))#(.+)", path.name, re.IGNORECASE)):
        path, sheet = path.with_name(parts[1]), parts[2]
    if not path.is_file():
        raise DataError(f"{path} {'is not a regular file' if path.exists() else 'does not exist'}. Check the path.")
    with refusing(path.name, *TEXT_FAULTS), account.reading(path), decompressed(path) as (content, stored):
        start = content.read(512)
        for pattern, what in _NO_TABLES.items():
            if re.match(pattern, start):
                raise DataError(f"{path.name} is {what}.")
        if re.match(rb"(RD[XA]\d\n)?X\n\x00", start):
            with refusing(path.name, Exception), warnings.catch_warnings(action="ignore"):
                return binary.read_r_object(path, sheet)
        if not start.startswith((b"PK\x03\x04", b"PAR1", b"\x89HDF")):
            lines = read_lines(content, path.name, dialect.encoding)
            return _text(lines, path.name, dialect, partial(_rows_expected, stored, path.stat().st_size), account)
        if content is not stored:
            raise DataError(f"{path.name} is a compressed xlsx, Parquet, h5ad or zip file. Unpack it first.")
        # These libraries report a damaged file with errors of many kinds.
        with refusing(path.name, Exception), warnings.catch_warnings(action="ignore"):
            if start.startswith(b"PK"):
                _refuse_archive(path)
                return binary.read_workbook(stored, path.name, sheet, account)
            return binary.read_parquet(path) if start.startswith(b"PAR1") else binary.read_anndata(path, account)


def read_platform(path: Path, account: Account) -> Table | None:
    """The table in a GEO platform, annotation or family file, all as text. None for any other kind of file."""
    if not path.is_file():
        return None
    with refusing(path.name, *TEXT_FAULTS), decompressed(path) as (content, _):
        if not re.match(rb"\^(DATABASE|PLATFORM|Annotation)|#ID = ", content.read(16)):
            return None
        with account.reading(path):
            lines = takewhile(lambda line: "!platform_table_end" not in line, read_lines(content, path.name, None))
            # GEO quotes nothing, so a quotation mark in a description is only a character.
            rows = [line.rstrip("\n").split("\t") for line in lines if "\t" in line and line[0] not in "^!#"]
    columns = {column[0]: list(column[1:]) for column in zip_longest(*rows, fillvalue="")}
    return Table(path.name, columns, [], np.empty((max(len(rows) - 1, 0), 0)))


@contextmanager
def refusing(name: str, *kinds: type[Exception]) -> Iterator[None]:
    """Turn these kinds of error into a refusal that names the file."""
    try:
        yield
    except DataError:
        raise
    except MemoryError as error:
        raise DataError(f"{name} does not fit in memory. Keep fewer genes or samples.") from error
    except UnicodeError as error:
        raise DataError(
            f"{name} cannot be read as text ({error}). Save it as UTF-8 CSV, or name its --encoding, such as mac-roman."
        ) from error
    except kinds as error:
        cause = f"a quotation mark is out of place: {error}" if isinstance(error, csv.Error) else error
        raise DataError(f"{name} cannot be read ({cause}). Fetch it again, or save it as UTF-8 CSV.") from error


def _refuse_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    if "mimetype" in names or "xl/workbook.bin" in names:
        raise DataError(f"{path.name} is an OpenDocument or binary Excel workbook. {_SAVE}.")
    if "[Content_Types].xml" not in names:
        raise DataError(f"{path.name} is a zip archive of {listed(names)}. {_UNPACK}.")


def _rows_expected(stored: IO[bytes], size: int, rows: int) -> int:
    # The first rows can be unlike the rest, so the estimate waits for a few megabytes.
    return rows if stored.closed or stored.tell() < 1 << 23 else rows * size // stored.tell()


def _text(lines: Iterator[str], name: str, dialect: Dialect, rows_expected: Estimate, account: Account) -> Table:
    first = next_block(lines, FIRST_BLOCK, least=6)
    opening = first.lstrip(' \t,"\n').partition("\n")[0].strip(' \t,"')
    if opening.lower().startswith(("!series_", "!sample_")):
        return _series_matrix(chain(StringIO(first), lines), name, dialect.decimal, rows_expected)
    if opening in ("#1.2", "#1.3"):
        return _gct(chain(StringIO(first), lines), name, dialect.decimal)
    separator = dialect.delimiter or find_separator(first)
    header, rows = find_header(split_rows(first, separator), name, account)
    blocks = iter(partial(next_block, lines, BLOCK), "")
    return build_table(name, header, rows, blocks, separator, dialect.decimal, rows_expected)


def _tabbed(lines: Iterator[str], name: str, header: Row, decimal: str | None, rows_expected: Estimate = int) -> Table:
    rows = split_rows(next_block(lines, FIRST_BLOCK, least=5), "\t")
    table = build_table(name, header, rows, iter(partial(next_block, lines, BLOCK), ""), "\t", decimal, rows_expected)
    table.genes_in = "rows"
    return table


def _cells(line: str) -> Row:
    return [tidy(cell) for cell in next(csv.reader([line], delimiter="\t"), [])]


def _series_matrix(lines: Iterator[str], name: str, decimal: str | None, rows_expected: Estimate) -> Table:
    """GEO: lines that describe the samples, then the values between two markers."""

    def until(marker: str) -> Iterator[str]:
        for line in lines:
            if line.startswith((marker, f'"{marker}')):
                return
            yield line
        raise DataError(f"{name} is truncated: its line {marker} is missing. Download it again.")

    described = [_cells(line) for line in until("!series_matrix_table_begin") if "!Sample_" in line[:9]]
    body = (line for line in until("!series_matrix_table_end") if line.strip())
    table = _tabbed(body, name, _cells(next(body, "ID_REF")), decimal, rows_expected)
    table.annotations = geo.sample_table(name, described, table.columns)
    return table


def _gct(lines: Iterator[str], name: str, decimal: str | None) -> Table:
    """GCT: a line of counts says how many columns and rows are annotations."""
    lines = (line for line in lines if line.strip())
    _, sizes, header = (_cells(next(lines, "").rstrip()) for _ in range(3))
    counts = " ".join(sizes).split()
    if len(counts) not in (2, 4) or not all(map(str.isdecimal, counts)):
        raise DataError(f"{name}: the second line of a GCT file must hold its counts, not {listed(sizes)}. Mend it.")
    genes, samples, gene_notes, sample_notes = map(int, counts if len(counts) == 4 else [*counts, "1", "0"])
    check_size(name, genes, samples, available_memory())
    notes = [_cells(line) for line in islice(lines, min(sample_notes, MOST_ON_A_SIDE))]
    names = header[1 + gene_notes :]
    table = _tabbed(lines, name, ["gene", *["description"] * min(gene_notes, len(header) - 1), *names], decimal)
    if (len(table.values), len(names)) != (genes, samples):
        raise DataError(
            f"{name} declares {genes:,} rows and {samples:,} samples, but holds {len(table.values):,} and "
            f"{len(names):,}. If it is whole, correct the counts on its second line."
        )
    headings = numbered([*header[: 1 + gene_notes], *list(table.text)[1 + gene_notes :]])
    table.text = dict(zip(headings, table.text.values(), strict=True))
    if notes:
        columns = [["" if cell == "-666" else cell for cell in row[1 + gene_notes :]] + [""] * samples for row in notes]
        rows = [list(row) for row in zip(names, *columns, strict=False)]
        table.annotations = build_table(name, ["sample", *(row[0] for row in notes)], rows)
    return table


def read_name_list(path: Path) -> list[str]:
    """One name on each line, or all on one line with commas. R's row numbers are skipped."""
    with refusing(path.name, *TEXT_FAULTS), decompressed(path) as (content, _):
        rows = [row for row in csv.reader(read_lines(content, path.name, None)) if "".join(row).strip()]
    if len(rows) > 1 and len(rows[0]) == 2 and not rows[0][0]:
        rows = [row[1:] for row in rows[1:]]
    if not rows or (len(rows) > 1 and any("\t" in row[0].strip() or "".join(row[1:]).strip() for row in rows)):
        raise DataError(f"{path.name} must hold gene names and nothing else, one on each line.")
    return [name for row in rows for cell in row if (name := tidy(cell))]
