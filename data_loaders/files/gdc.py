"""GDC's STAR counts: one file for each sample, and a sample sheet that says whose each is."""

from pathlib import Path

import numpy as np

from data_loaders.files.formats import read_table
from data_loaders.files.tables import Table
from data_loaders.files.text import Dialect
from data_loaders.options import PathName
from survsel.cohort.dataset import Account
from survsel.cohort.names import barcode
from survsel.cohort.vocabulary import plain
from survsel.errors import DataError, counted, listed

_COUNTS = "unstranded"


def read_expression(path: Path, sheet: PathName | None, dialect: Dialect, account: Account) -> Table:
    """Any table of expression, or a folder of STAR files. One STAR file is one sample, named after the file."""
    if path.is_dir():
        return _read_folder(path, sheet, account)
    table = read_table(path, account, dialect)
    if not {_COUNTS, "stranded_first"} <= set(table.columns):
        return table
    account.say(f"{path.name} is one sample's STAR counts, of which the column {_COUNTS!r} was read.")
    counts = table.values[:, [table.columns.index(_COUNTS)]]
    return Table(table.name, table.text, [path.name.partition(".")[0]], counts, genes_in="rows")


def _read_folder(folder: Path, sheet: PathName | None, account: Account) -> Table:
    nearby = [*folder.glob("*sample_sheet*")] or [*folder.resolve().parent.glob("*sample_sheet*")]
    sheets = [Path(sheet)] if sheet else nearby
    rows = read_table(sheets[0], account).frame().rename(columns=plain) if len(sheets) == 1 else None
    if rows is None or not {"file_name", "case_id", "sample_id"} <= set(rows):
        raise DataError(
            f"{folder} is a folder. Name the file of expression in it or, if it is a download from GDC, give its "
            "sample sheet (File Name, Case ID and Sample ID) with --samples."
        )
    rows = rows.dropna(how="all").fillna("")
    is_normal = rows.filter(["sample_type", "tissue_type"]).map(lambda kind: "normal" in kind.lower()).any(axis=1)
    account.exclude("sample", "of normal tissue or controls", rows["sample_id"][is_normal])
    rows, paths = rows[~is_normal], {path.name: path for path in folder.rglob("*")}
    if rows.empty or (absent := [name for name in rows["file_name"] if name not in paths]):
        lacking = "any tumour sample" if rows.empty else listed(absent)
        raise DataError(f"{folder} lacks {lacking} of {sheets[0].name}. Download it again, or correct the sheet.")
    each, first, counts = Account(), None, []
    for name in rows["file_name"]:
        table = read_expression(paths[name], None, Dialect(), each)
        first = first or table
        if len(table.columns) != 1 or table.genes_in != "rows" or table.text != first.text:
            raise DataError(
                f"{name} is no file of STAR counts with the genes of the rest. Remove its row of the sheet."
            )
        counts.append(table.values)
    account.files += each.files
    account.say(f"Read the column {_COUNTS!r} of {counted(len(rows), 'file')} that {sheets[0].name} lists.")
    # Only a barcode shows whose sample it is. A pooled sample repeats its case, with commas.
    pairs = zip(rows["sample_id"], rows["case_id"], strict=True)
    samples = [barcode(sample) or case.partition(",")[0] for sample, case in pairs]
    return Table(folder.resolve().name, table.text, samples, np.hstack(counts), genes_in="rows")
