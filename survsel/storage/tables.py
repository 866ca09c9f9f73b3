"""Tidy CSV that R reads with no options and that a spreadsheet does not run."""

import csv
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from survsel.storage.files import PathName, whole_file

# Apostrophes already in front count too, so that removing one always restores the text. Plain numbers are no formula.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)'*(\s*[=+@-]|[\t\r])")


def _make_inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _restore(cell: object) -> object:
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def _map_text(frame: pd.DataFrame, change: Callable[[object], object]) -> pd.DataFrame:
    changed = frame.rename(columns=change)
    for place, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            changed.isetitem(place, frame.iloc[:, place].astype(object).map(change))
    return changed


def _cell(value: object) -> object:
    if pd.isna(value):
        return "NA"
    return str(value).upper() if pd.api.types.is_bool(value) else value


def write_csv(frame: pd.DataFrame, path: PathName) -> None:
    """Write UTF-8 with commas, one header row, no index, ``NA``, ``TRUE`` and ``FALSE``, and floats in full.

    Text that a spreadsheet would run as a formula gains one leading apostrophe.
    """
    inert = _map_text(frame, _make_inert)
    with whole_file(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(inert.columns)
        writer.writerows(map(_cell, row) for row in inert.itertuples(index=False, name=None))


def write_tables(tables: Mapping[str, pd.DataFrame], folder: PathName) -> None:
    """Write each table as ``<name>.csv``."""
    for name, table in tables.items():
        write_csv(table, Path(folder, f"{name}.csv"))


def read_csv(path: PathName) -> pd.DataFrame:
    """Read a file of `write_csv` back, with gene and sample names as the text they were."""
    frame = pd.read_csv(
        path,
        dtype={"sample": str, "gene": str, "symbol": str, "feature": str, "dataset": str},
        keep_default_na=False,
        na_values=["NA"],
        float_precision="round_trip",
    )
    return _map_text(frame, _restore)
