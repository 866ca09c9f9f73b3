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
from data_loaders.files.tables import as_text
from survsel.errors import listed


class Hints(NamedTuple):
    """``named`` are columns of the expression file that are no genes; ``known`` are genes."""

    named: list[str]
    known: list[str]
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


def read_clinical(path: Path, id_column: str | None, account: Account) -> Clinical:
    """Of a file that holds expression too, such as a GEO series matrix, only the samples' annotations are kept."""
    table = read_table(path, account)
    frame = (table.annotations or table).frame().dropna(how="all").reset_index(drop=True)
    if id_column is None:
        return Clinical(path, frame, id_columns(frame))
    id_column = column_named(id_column, frame, path.name)
    frame[id_column] = frame[id_column].map(as_text)
    return Clinical(path, frame, [id_column])


def column_named(name: str, columns: Iterable[str], file: str) -> str:
    """The column so named, in any letter case."""
    columns = list(columns)
    found = [name] if name in columns else [column for column in columns if column.casefold() == name.casefold()]
    if len(found) != 1:
        raise DataError(f"{file} has no column {name!r}. Its clinical columns: {listed(columns, 60)}.")
    return found[0]
