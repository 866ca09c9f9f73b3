"""xlsx, Parquet, h5ad and R's files, each through its library."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from data_loaders.files.columns import build_table, find_header
from data_loaders.files.tables import Table, as_text, check_size, is_number, numbered
from data_loaders.files.text import Row, tidy
from survsel.cohort import vocabulary
from survsel.cohort.dataset import Account
from survsel.errors import DataError, listed
from survsel.workers import available_memory

# AnnData stores any text as a category, so with more levels than this, digits are taken for numbers: ages, say.
_MOST_LEVELS = 10


def read_workbook(raw: IO[bytes], name: str, wanted: str | None, account: Account) -> Table:
    """xlsx: the sheet asked for, or else the first that holds a table, with any sheet of notes last."""
    import openpyxl

    with closing(openpyxl.load_workbook(raw, read_only=True, data_only=True)) as book:
        for sheet in sorted(book.worksheets, key=_holds_notes):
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
            return _table_of_rows(name, first, rows, account)
        which = f"named {wanted!r} " if wanted else ""
        raise DataError(f"{name} has no sheet {which}that holds a table. Its sheets: {listed(book.sheetnames, 20)}.")


def _holds_notes(sheet: Any) -> bool:
    rows = islice(sheet.iter_rows(values_only=True), 200)
    numbers = sum(any(is_number(as_text(cell)) for cell in row[:200]) for row in rows)
    return not numbers or bool(
        re.search(r"(?i)read.?me|notes?\b|legend|dictionary|codebook|contents|about", sheet.title)
    )


def _table_of_rows(name: str, first: list[Row], rest: Iterator[Row], account: Account) -> Table:
    """A sheet's rows lack their last, empty cells."""
    width = max(map(len, first))

    def padded(rows: Iterable[Row]) -> list[Row]:
        return [row + [""] * (width - len(row)) for row in rows]

    header, first = find_header(padded(first), name, account)
    return build_table(name, header, first, iter(lambda: padded(islice(rest, 100)), []))


def read_parquet(path: Path) -> Table:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        # The values pass through Arrow and pandas on the way, so they are held three times.
        check_size(path.name, file.metadata.num_rows, file.metadata.num_columns, available_memory() // 3)
        return _table_of_frame(path.name, file.read().to_pandas())


def read_anndata(path: Path, account: Account) -> Table:
    """h5ad: only ``X``, ``obs`` and ``var`` are read."""
    import h5py
    from anndata.io import read_elem

    with h5py.File(path) as file:
        if absent := [part for part in ("X", "obs", "var") if part not in file]:
            raise DataError(f"{path.name} has no {listed(absent)}. Save it with AnnData, with the expression in X.")
        samples, genes = read_elem(file["obs"]), read_elem(file["var"])
        check_size(path.name, len(samples), len(genes), available_memory())
        stored = read_elem(file["X"])
    values = np.asarray(stored.astype(float).toarray() if hasattr(stored, "toarray") else stored, float)
    account.say(f"{path.name}: read X and obs; layers and raw are not used.")
    ids, names = ([tidy(as_text(name)) for name in part.index] for part in (samples, genes))
    annotations = _table_of_frame(path.name, samples.set_axis(ids).rename_axis("sample"))
    table = Table(path.name, {"sample": ids}, names, values.reshape(len(ids), len(names)), {}, "columns", annotations)
    for heading in vocabulary.symbol_headings(genes.columns)[:1]:
        pairs = zip(names, map(as_text, genes[heading]), strict=True)
        table.symbols = {gene: symbol for gene, symbol in pairs if symbol not in (gene, *vocabulary.NO_NAME)}
    return table


def read_r_object(path: Path, wanted: str | None) -> Table:
    """rds or RData: a data frame or a matrix with names, alone or in a list."""
    import rdata

    stored = rdata.conversion.convert(rdata.parser.parse_file(path, extension=""))
    objects = stored if isinstance(stored, dict) else {"": stored}
    tables = {str(name): one for name, one in objects.items() if hasattr(one, "columns") or hasattr(one, "coords")}
    if wanted not in tables and (wanted or len(tables) != 1):
        raise DataError(
            f"{path.name} holds the tables {listed(tables, 20)}. Pick one, as in {path.name}#{next(iter(tables))}."
            if tables
            else f"{path.name} holds no data frame or matrix with names. In R, save one, such as exprs(x) or assay(x)."
        )
    frame = tables[wanted or next(iter(tables))]
    frame = frame if isinstance(frame, pd.DataFrame) else frame.to_pandas()
    return _table_of_frame(path.name, frame.rename_axis(None))


def _table_of_frame(name: str, frame: pd.DataFrame) -> Table:
    """A typed table. Its index, unless it only counts the rows, becomes the first column."""
    if frame.index.name is not None or not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index(names=[level or "" for level in frame.index.names], allow_duplicates=True)
    header = [tidy(as_text(column)) for column in frame.columns]
    kinds = [dtype.kind for dtype in frame.dtypes]
    # Only plain numbers can skip the path of text, which finds IDs, missing values and numbers stored as text.
    direct = np.array([kind in "fiu" and not vocabulary.is_label(c) for kind, c in zip(kinds, header, strict=True)])
    direct[:1] &= kinds[:1] == ["f"]
    is_category = np.array([place > 0 and _is_category(dtype) for place, dtype in enumerate(frame.dtypes)])
    table = Table(name, {}, [], np.empty((len(frame), 0)))
    others = np.flatnonzero(~direct & ~is_category)
    if len(others):
        rows = [list(map(as_text, row)) for row in frame.iloc[:, others].itertuples(index=False)]
        table = build_table(name, [header[column] for column in others], rows)
    for column in np.flatnonzero(is_category):
        table.text[numbered([*table.text, header[column]])[-1]] = list(map(as_text, frame.iloc[:, column]))
    table.columns += [header[column] for column in np.flatnonzero(direct)]
    table.values = np.hstack([table.values, frame.loc[:, direct].to_numpy(float, na_value=np.nan)])
    return table


def _is_category(dtype: object) -> bool:
    return isinstance(dtype, pd.CategoricalDtype) and len(dtype.categories) <= _MOST_LEVELS
