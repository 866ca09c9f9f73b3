"""The clinical table, and what the user said about the columns of either file."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from data_loaders.assembly.identifiers import id_columns
from data_loaders.dataset import Account
from data_loaders.errors import DataError
from data_loaders.files.formats import read_table
from data_loaders.files.geo import pairs_in, table_of_pairs
from data_loaders.files.tables import as_text
from data_loaders.files.text import Dialect
from survsel.cohort import vocabulary
from survsel.errors import counted, listed


class Hints(NamedTuple):
    """``named`` are columns of the expression file that are no genes; ``known`` are genes."""

    named: list[str]
    known: set[str]
    labelled: bool
    id_column: str | None
    genes_in: str | None


@dataclass
class Clinical:
    """``ids`` are the columns of ``frame`` that could hold its IDs."""

    path: Path
    frame: pd.DataFrame
    ids: list[str]

    @property
    def name(self) -> str:
        return self.path.name

    def describe_ids(self) -> str:
        shown = (f"the column {name!r} has {listed(self.frame[name].dropna().unique(), 3)}" for name in self.ids[:2])
        return "; ".join(shown) or "no column holds IDs"


def read_clinical(path: Path, id_column: str | None, dialect: Dialect, account: Account) -> Clinical:
    """Of a file that holds expression too, such as a GEO series matrix, only the samples' annotations are kept."""
    table = read_table(path, account, dialect)
    frame = (table.annotations or table).frame().dropna(how="all").reset_index(drop=True)
    frame = _with_pairs_unpacked(frame, path.name)
    if id_column is None:
        ids = id_columns(frame)
    else:
        ids = [column_named(id_column, frame, path.name)]
        frame[ids[0]] = frame[ids[0]].map(as_text)
    return Clinical(path, _primary_diagnoses(frame, ids, account), ids)


def _with_pairs_unpacked(frame: pd.DataFrame, file: str) -> pd.DataFrame:
    """GEO's samples as R saves them (pData) have cells such as ``os_time: 12``. Each key becomes a column."""
    texts = {name: cells.dropna().map(as_text) for name, cells in frame.select_dtypes(exclude="number").items()}
    texts = {name: cells for name, cells in texts.items() if len(cells)}
    # GEO's own "status" is the day of release.
    frame = frame.drop(columns=[name for name, cells in texts.items() if cells.str.startswith("Public on ").all()])
    packed = [
        name for name, cells in texts.items() if name.lower().startswith("characteristics_") or _has_one_key(cells)
    ]
    if not packed:
        return frame
    pairs = [[pair for cell in row for pair in pairs_in(as_text(cell))] for row in frame[packed].to_numpy()]
    unpacked = table_of_pairs(file, pairs).frame()
    present = set(map(vocabulary.plain, frame.columns.drop(packed)))
    new = [key for key in unpacked if vocabulary.plain(key) not in present]
    return frame.drop(columns=packed).join(unpacked[new])


def _has_one_key(cells: pd.Series) -> bool:
    keys = cells.str.extract(r"^([^\W\d][^:]*): ")[0]
    return bool(keys.notna().all()) and keys.nunique() == 1 and len(cells) > 1


def _primary_diagnoses(frame: pd.DataFrame, ids: list[str], account: Account) -> pd.DataFrame:
    """GDC has a row for each of a patient's cancers, and marks the one under study."""
    flag = next((name for name in frame if vocabulary.plain(name) == "diagnosis_is_primary_disease"), None)
    if flag is None or not ids:
        return frame
    marks = frame[flag].map(as_text).str.lower()
    primary = marks.isin(["true", "1"])
    unmarked = (marks == "") & ~frame[ids[0]].isin(frame[ids[0]][primary])
    if others := (~primary & ~unmarked).sum():
        account.say(f"Passed over {counted(others, 'row')} of diagnoses other than the primary disease.")
    return frame[primary | unmarked].reset_index(drop=True)


def column_named(name: str, columns: Iterable[str], file: str) -> str:
    """The column so named, in any letter case."""
    columns = list(columns)
    found = [name] if name in columns else [column for column in columns if column.casefold() == name.casefold()]
    if len(found) != 1:
        raise DataError(f"{file} has no column {name!r}. Its clinical columns: {listed(columns, 60)}.")
    return found[0]
