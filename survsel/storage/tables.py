"""Tidy CSV that R reads with no options and that a spreadsheet does not run."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from survsel.storage.files import PathName, whole_file

# Apostrophes already in front count too, so that removing one always restores the text. Plain numbers are no formula.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)'*(\s*[=+@-]|[\t\r])")
_NEEDS_QUOTES = re.compile(r'[",\r\n]|^\s')


def _restore(cell: object) -> object:
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def _cell(value: object) -> str:
    if isinstance(value, str):
        text = f"'{value}" if _FORMULA.match(value) else str(value)
    elif pd.isna(value):
        return "NA"
    else:
        text = str(value).upper() if pd.api.types.is_bool(value) else str(value)
    # The csv module would leave a lone carriage return unquoted, and a spreadsheet would start a row there.
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cells(column: pd.Series) -> list[str]:
    """The text of each value in a file."""
    if column.dtype != float or column.empty:
        return [_cell(value) for value in column]
    # JSON has Python's digits at a tenth of the cost, but spells exponents and gaps in its own way.
    values = column.to_numpy()
    texts = msgspec.json.encode(values.tolist()).decode()[1:-1].split(",")
    for row in np.flatnonzero(~((np.abs(values) >= 1e-4) & (np.abs(values) < 1e15))):
        texts[row] = _cell(float(values[row]))
    return texts


def write_csv(frame: pd.DataFrame, path: PathName, separator: str = ",", header: bool = True) -> None:
    """Write UTF-8 with commas, one header row, no index, ``NA``, ``TRUE`` and ``FALSE``, and floats in full.

    Text that a spreadsheet would run as a formula gains one leading apostrophe.
    """
    with whole_file(path) as aside, aside.open("w", encoding="utf-8", newline="") as stream:
        if header:
            stream.write(separator.join(map(_cell, frame.columns)) + "\n")
        rows = zip(*(_cells(column) for _, column in frame.items()), strict=True)
        stream.writelines(separator.join(row) + "\n" for row in rows)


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
    for name in frame.select_dtypes(exclude=["number", bool]):
        frame[name] = frame[name].astype(object).map(_restore)
    return frame.rename(columns=_restore)
