"""The cohorts file: a row for each cohort, with its files, role and reading options."""

import difflib
from collections import Counter
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from data_loaders.dataset import Account
from data_loaders.errors import DataError
from data_loaders.files.formats import read_table
from data_loaders.files.tables import as_text
from data_loaders.files.text import Dialect
from data_loaders.published.catalogue import CATALOGUE
from survsel.cohort import vocabulary
from survsel.errors import listed

_PATHS = ("expression", "clinical", "samples", "symbols")
_TEXTS = ("time", "event", "event_value", "censored_value", "id_column", "encoding", "separator", "decimal")
_CHOICES = ("endpoint", "time_unit", "replicates", "genes_in", "transform")
_LISTS = {"not_genes": ",", "as_genes": ",", "keep": ";"}
_COLUMNS = ("name", "role", "drop_negative_times", *_PATHS, *_TEXTS, *_CHOICES, *_LISTS)
_SYNONYMS = {"id": "id_column", "cohort": "name", "unit": "time_unit"}
_IS_TEST = {"train": False, "training": False, "test": True, "validation": True}


class Row(NamedTuple):
    """One cohort: ``options`` are for `read_cohort`, and have no ``expression`` for a named data set."""

    name: str
    is_test: bool
    options: dict[str, Any]


def list_cohorts(cohorts: str | PathLike[str] | Iterable[str], account: Account) -> list[Row]:
    if isinstance(cohorts, str | PathLike):
        rows = _read_rows(Path(cohorts), account)
    else:
        rows = [Row(name, False, {}) for name in cohorts]
    if not rows:
        raise DataError("No cohort is named. Give at least one.")
    if repeated := [name for name, number in Counter(row.name for row in rows).items() if number > 1]:
        raise DataError(f"Two cohorts are named {repeated[0]}. Give each a name of its own.")
    if any(row.name == "pooled" for row in rows):
        raise DataError("The results use the name 'pooled' for the summary of all cohorts. Rename that cohort.")
    return rows


def _read_rows(path: Path, account: Account) -> list[Row]:
    # A comma here parts two codes, as in the censored_value 0,2.
    frame = read_table(path, account, Dialect(decimal=".")).frame().dropna(how="all").map(as_text)
    frame.columns = [_SYNONYMS.get(word, word) for word in map(vocabulary.plain, frame.columns)]
    unknown = [heading for heading in frame if heading not in _COLUMNS]
    for heading in unknown:
        holds_roles = frame[[heading]].map(str.lower).isin(list(_IS_TEST)).any(axis=None) and "role" not in frame
        meant = ["role"] if holds_roles else difflib.get_close_matches(heading, _COLUMNS, 1, 0.8)
        if meant:
            raise DataError(f"{path.name} has a column {heading!r}, which is no option. Did you mean {meant[0]!r}?")
    if "name" not in frame or not frame.columns.is_unique:
        raise DataError(
            f"{path.name} needs the columns name, expression and clinical, once each, but has {listed(frame, 20)}."
        )
    account.say_each(f"{path.name}: passed over {{}} with no reading option", "column", filter(None, unknown))
    return [_row(cells, path) for cells in frame.drop(columns=unknown).to_dict("records")]


def _row(cells: dict[str, str], path: Path) -> Row:
    options: dict[str, Any] = {heading: cell for heading, cell in cells.items() if cell}
    name, role = options.pop("name", ""), options.pop("role", "train").lower()
    if not name or ("expression" not in options and name not in CATALOGUE):
        raise DataError(f"{path.name}: the row {listed(cells.values())} needs a name and an expression file.")
    if role not in _IS_TEST:
        raise DataError(f"{path.name}: the role of {name} is {role!r}. Write train or test.")
    for heading, cell in options.items():
        if heading in _PATHS:
            options[heading] = path.parent / Path(cell.replace("\\", "/")).expanduser()
        elif heading in _CHOICES:
            options[heading] = cell.lower()
        elif heading in _LISTS:
            options[heading] = [part.strip() for part in cell.split(_LISTS[heading])]
        elif heading == "drop_negative_times":
            options[heading] = cell.lower() in ("true", "t", "yes", "y", "1", "x")
    return Row(name, _IS_TEST[role], options)
