"""`read_table`: what is particular to each kind of file."""

import csv
import lzma
import re
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np

from data_loaders.dataset import Account
from data_loaders.errors import DataError
from data_loaders.files import limits
from data_loaders.files.header import find_header
from data_loaders.files.tables import (
    Table,
    as_text,
    build_table,
    numbered,
    table_of_frame,
    table_of_rows,
)
from data_loaders.files.text import Row, blocks_of_cells, find_separator, next_block, read_lines, split_rows, tidy
from survsel.errors import listed

Estimate = Callable[[int], int]
TEXT_FAULTS = OSError, EOFError, UnicodeError, csv.Error, zlib.error, lzma.LZMAError
_UNREAD = {b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook", b"%PDF": "a PDF", b"ARRO": "a Feather file"}


def read_table(path: Path, account: Account) -> Table:
    """Read a file of any supported kind, told by its first bytes. ``book.xlsx#name`` reads the sheet so named."""
    path, sheet = path.expanduser(), None
    if not path.exists() and (parts := re.fullmatch(r"(.+\.xlsx)#(.+)", path.name, re.IGNORECASE)):
        path, sheet = path.with_name(parts[1]), parts[2]
    if not path.is_file():
        raise DataError(f"{path} {'is not a regular file' if path.exists() else 'does not exist'}. Check the path.")
    with (
        refusing(path.name, *TEXT_FAULTS),
        account.reading(path),
        path.open("rb") as raw,
    ):
        start = raw.read(4)
        raw.seek(0)
        if start in _UNREAD or path.suffix.lower() in (".rds", ".rda", ".rdata"):
            raise DataError(f"{path.name} is {_UNREAD.get(start, 'an R object')}. Save the table as CSV or xlsx.")
        if start in (b"PK\x03\x04", b"PAR1", b"\x89HDF"):
            # These libraries report a damaged file with errors of many kinds.
            with refusing(path.name, Exception), warnings.catch_warnings(action="ignore"):
                if start.startswith(b"PK"):
                    table = _workbook(raw, path.name, sheet, account)
                else:
                    table = _parquet(path) if start == b"PAR1" else _anndata(path, account)
        else:
            table = _text(raw, path, account)
    return table


@contextmanager
def refusing(name: str, *kinds: type[Exception]) -> Iterator[None]:
    """Turn these kinds of error into a refusal that names the file."""
    try:
        yield
    except DataError:
        raise
    except MemoryError as error:
        raise DataError(f"{name} does not fit in memory. Keep fewer genes or samples.") from error
    except kinds as error:
        cause = f"a quotation mark is out of place: {error}" if isinstance(error, csv.Error) else error
        raise DataError(f"{name} cannot be read ({cause}). Fetch it again, or save it as UTF-8 CSV.") from error


def _text(raw: IO[bytes], path: Path, account: Account) -> Table:
    size = path.stat().st_size

    def rows_expected(rows: int) -> int:
        # The first rows can be unlike the rest, so the estimate waits for a few megabytes.
        return rows if raw.closed or raw.tell() < 1 << 23 else rows * size // raw.tell()

    with closing(read_lines(raw, path.name)) as lines:
        block = next_block(lines, least=6)
        opening = next((line.strip(' \t,"\n') for line in block if line.strip()), "")
        if opening.lower().startswith(("!series_", "!sample_")):
            return _series_matrix(chain(block, lines), path.name, rows_expected)
        if opening in ("#1.2", "#1.3"):
            return _gct(chain(block, lines), path.name, account)
        if opening.lower().startswith(("<!doctype", "<html", "<?xml", "version https://git-lfs")):
            raise DataError(f"{path.name} holds a web page, XML or a Git LFS pointer, not a table. Download it again.")
        separator = find_separator(block)
        header, rows = find_header(split_rows(block, lines, separator), path.name, account)
        return build_table(
            path.name, header, rows, blocks_of_cells(lines, separator, len(header), path.name), separator, rows_expected
        )


def _tabbed(lines: Iterator[str], name: str, header: Row, rows_expected: Estimate = int) -> Table:
    rows = split_rows(next_block(lines, least=5), lines, "\t")
    table = build_table(name, header, rows, blocks_of_cells(lines, "\t", len(header), name), "\t", rows_expected)
    table.genes_in = "rows"
    return table


def _cells(line: str) -> Row:
    return [tidy(cell) for cell in next(csv.reader([line], delimiter="\t"), [])]


def _series_matrix(lines: Iterator[str], name: str, rows_expected: Estimate) -> Table:
    """GEO: a sample's characteristics are ``key: value`` cells, in no fixed line."""

    def until(marker: str) -> Iterator[str]:
        for line in lines:
            if line.startswith((marker, f'"{marker}')):
                return
            yield line
        raise DataError(f"{name} is truncated: its line {marker} is missing. Download it again.")

    described = [_cells(line) for line in until("!series_matrix_table_begin") if "!Sample_" in line[:9]]
    body = (line for line in until("!series_matrix_table_end") if line.strip())
    table = _tabbed(body, name, _cells(next(body, "ID_REF")), rows_expected)
    accessions = next((row[1:] for row in described if row[0] == "!Sample_geo_accession"), table.columns)
    samples = [[("geo_accession", accession)] for accession in accessions if accession]
    for kind, *cells in described:
        for facts, cell in zip(samples, cells, strict=False):
            if kind.startswith("!Sample_characteristics") and cell:
                key, colon, value = cell.partition(":")
                facts.append((key.strip(), value) if colon else ("characteristics", cell))
            elif kind in ("!Sample_title", "!Sample_description", "!Sample_source_name_ch1"):
                facts.append((kind.removeprefix("!Sample_"), cell))
    records = [dict(zip(numbered(key for key, _ in facts), (v for _, v in facts), strict=True)) for facts in samples]
    keys = list(dict.fromkeys(chain(["geo_accession"], *records)))
    table.annotations = build_table(name, keys, [[record.get(key, "") for key in keys] for record in records])
    return table


def _gct(lines: Iterator[str], name: str, account: Account) -> Table:
    """GCT: a line of counts says how many columns and rows are annotations."""
    lines = (line for line in lines if line.strip())
    _, sizes, header = (_cells(next(lines, "").rstrip()) for _ in range(3))
    counts = " ".join(sizes).split()
    if len(counts) not in (2, 4) or not all(map(str.isdecimal, counts)):
        raise DataError(f"{name}: the second line of a GCT file must hold its counts, not {listed(sizes)}. Mend it.")
    genes, samples, gene_notes, sample_notes = map(int, counts if len(counts) == 4 else [*counts, "1", "0"])
    limits.check_size(name, genes, samples, limits.available_memory())
    notes = [_cells(line) for line in islice(lines, min(sample_notes, limits.MOST_ON_A_SIDE))]
    names = header[1 + gene_notes :]
    table = _tabbed(lines, name, ["gene", *["description"] * min(gene_notes, len(header) - 1), *names])
    if (len(table.values), len(names)) != (genes, samples):
        raise DataError(
            f"{name} declares {genes:,} rows and {samples:,} samples, but holds {len(table.values):,} and "
            f"{len(names):,}. If it is whole, correct the counts on its second line."
        )
    table.text = dict(
        zip(
            numbered([*header[: 1 + gene_notes], *list(table.text)[1 + gene_notes :]]), table.text.values(), strict=True
        )
    )
    if notes:
        columns = [["" if cell == "-666" else cell for cell in row[1 + gene_notes :]] + [""] * samples for row in notes]
        rows = [list(row) for row in zip(names, *columns, strict=False)]
        table.annotations = build_table(name, ["sample", *(row[0] for row in notes)], rows)
    return table


def _workbook(raw: IO[bytes], name: str, wanted: str | None, account: Account) -> Table:
    """xlsx: the sheet asked for, or else the first that holds a table."""
    import openpyxl

    with closing(openpyxl.load_workbook(raw, read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            if sheet.title != wanted and (wanted or sheet.sheet_state != "visible"):
                continue
            sheet.reset_dimensions()  # Some writers declare a wrong size.
            cells = (list(map(as_text, row)) for row in sheet.iter_rows(values_only=True))
            rows = (row for row in cells if any(row))
            first = list(islice(rows, 200))
            if sum(sum(map(bool, row)) > 1 for row in first) < 2:
                continue
            if len(book.sheetnames) > 1:
                account.say(
                    f"{name}: read the sheet {sheet.title!r} of {listed(book.sheetnames)}; FILE#SHEET picks one."
                )
            width = max(map(len, first))
            header, first = find_header([row + [""] * (width - len(row)) for row in first], name, account)
            return table_of_rows(name, header, rows, first)
        which = f"named {wanted!r} " if wanted else ""
        raise DataError(f"{name} has no sheet {which}that holds a table. Its sheets: {listed(book.sheetnames, 20)}.")


def _parquet(path: Path) -> Table:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        # The values pass through Arrow and pandas on the way, so they are held three times.
        limits.check_size(path.name, file.metadata.num_rows, file.metadata.num_columns, limits.available_memory() // 3)
        return table_of_frame(path.name, file.read().to_pandas())


def _anndata(path: Path, account: Account) -> Table:
    """h5ad: only ``X``, ``obs`` and ``var`` are read."""
    import h5py
    from anndata.io import read_elem

    with h5py.File(path) as file:
        if absent := [part for part in ("X", "obs", "var") if part not in file]:
            raise DataError(f"{path.name} has no {listed(absent)}. Save it with AnnData, with the expression in X.")
        samples, genes = read_elem(file["obs"]), read_elem(file["var"])
        limits.check_size(path.name, len(samples), len(genes), limits.available_memory())
        stored = read_elem(file["X"])
    values = np.asarray(stored.astype(float).toarray() if hasattr(stored, "toarray") else stored, float)
    account.say(f"{path.name}: read X and obs; layers and raw are not used.")
    ids, names = ([tidy(as_text(name)) for name in part.index] for part in (samples, genes))
    annotations = table_of_frame(path.name, samples.set_axis(ids).rename_axis("sample"))
    return Table(path.name, {"sample": ids}, names, values.reshape(len(ids), len(names)), {}, "columns", annotations)
