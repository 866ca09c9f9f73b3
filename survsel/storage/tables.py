"""Tidy CSV that R reads with no options and that a spreadsheet does not run."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain
from pathlib import Path

import pandas as pd

from survsel.storage.files import PathName, whole_file

# Apostrophes already in front count too, so that removing one always restores the text. Plain numbers are no formula.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)'*(\s*[=+@-]|[\t\r])")
_NEEDS_QUOTES = re.compile(r'[",\r\n]|^\s')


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


def _cell(value: object) -> str:
    if pd.isna(value):
        return "NA"
    text = str(value).upper() if pd.api.types.is_bool(value) else str(value)
    # The csv module would leave a lone carriage return unquoted, and a spreadsheet would start a row there.
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def write_csv(frame: pd.DataFrame, path: PathName) -> None:
    """Write UTF-8 with commas, one header row, no index, ``NA``, ``TRUE`` and ``FALSE``, and floats in full.

    Text that a spreadsheet would run as a formula gains one leading apostrophe.
    """
    inert = _map_text(frame, _make_inert)
    with whole_file(path) as aside, aside.open("w", encoding="utf-8", newline="") as stream:
        for row in chain([inert.columns], inert.itertuples(index=False, name=None)):
            stream.write(",".join(map(_cell, row)) + "\n")


def write_tables(tables: Mapping[str, pd.DataFrame], folder: PathName) -> None:
    """Write each table as ``<name>.csv``."""
    for name, table in tables.items():
        write_csv(table, Path(folder, f"{name}.csv"))


def read_csv(path: PathName) -> pd.DataFrame:
    """Read a file of `write_csv` back, with gene and sample names as the text they were."""
    read = partial(pd.read_csv, path, keep_default_na=False, na_values=["NA"])
    frame = read(dtype=dict.fromkeys(["sample", "gene", "symbol", "feature", "dataset"], str))
    floats = frame.select_dtypes(float).columns
    frame[floats] = read(dtype=object)[floats].astype(float)  # The parser of pandas 2 can miss the last digit.
    return _map_text(frame, _restore)
