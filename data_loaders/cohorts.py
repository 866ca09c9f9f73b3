"""`read_cohorts` and `read_each_cohort`: a table of cohorts, each with its files, role and reading options."""

import difflib
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from data_loaders.assembly import patients
from data_loaders.cohort import read_cohort
from data_loaders.files.formats import read_table
from data_loaders.files.tables import as_text
from data_loaders.files.text import Dialect
from data_loaders.options import OPTIONS, Keep, PathName
from data_loaders.published.catalogue import CATALOGUE
from data_loaders.published.named import load
from survsel.cohort import vocabulary
from survsel.cohort.cohort import Cohort, Roles
from survsel.cohort.dataset import Account, Dataset
from survsel.cohort.intake import as_cohort
from survsel.cohort.outcome import Outcome
from survsel.cohort.pooling import pool
from survsel.errors import DataError, about, counted, listed, with_subject

_COLUMNS = ["name", "role", *(name for name in OPTIONS if name != "label")]
_SYNONYMS = {"id": "id_column", "cohort": "name", "unit": "time_unit"}
_IS_TEST = {"train": False, "training": False, "test": True, "validation": True}
# Each cohort in flight holds its file's buffers beside its matrix.
_MOST_THREADS = 4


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
        kind = OPTIONS[heading].kind
        if kind == "file":
            options[heading] = path.parent / Path(cell.replace("\\", "/")).expanduser()
        elif kind == "choice":
            options[heading] = cell.lower()
        elif kind in ("names", "conditions"):
            options[heading] = [part.strip() for part in cell.split("," if kind == "names" else ";")]
        elif kind == "flag":
            options[heading] = cell.lower() in ("true", "t", "yes", "y", "1", "x")
    return Row(name, _IS_TEST[role], options)


def read_each_cohort(cohorts: PathName | Iterable[str], **options: Any) -> dict[str, Dataset]:
    """Read several cohorts without pooling them, as for scoring each with a signature.

    Parameters
    ----------
    cohorts : path or list of str
        A cohorts file (see `read_cohorts`), or the names of data sets.
    **options
        Any of the `ReadOptions`, or other keywords of `read_cohort`, for every cohort whose row does not give its own.

    Returns
    -------
    dict
        A `Dataset` for each cohort's name.

    Examples
    --------
    >>> list(read_each_cohort(["chop", "rchop"]))
    ['chop', 'rchop']
    """
    account = Account()
    found = _read_all(list_cohorts(cohorts, account), options)
    for data in found:
        data.account.files += account.files
    return {data.name: data for data in found}


def read_cohorts(cohorts: PathName | Iterable[str], **options: Any) -> Dataset:
    """Read several cohorts of one disease, and stack those that are for training.

    Parameters
    ----------
    cohorts : path or list of str
        The names of data sets, or a table with a row for each cohort: ``name``, ``expression`` and ``clinical`` (paths
        relative to the table), and optionally ``role`` (train or test) and any reading option.
    **options
        Any of the `ReadOptions`, or other keywords of `read_cohort`, for every cohort whose row does not give its own.

    Returns
    -------
    Dataset
        The training patients, with ``clinical["cohort"]``, times in one unit and unscaled values. Its genes are those
        of any training cohort (NaN in the others) that every test cohort names. ``cohorts`` holds each cohort with
        all its own genes, and ``tests`` names those that are for validation.

    Examples
    --------
    >>> data = read_cohorts(["chop", "rchop"])
    >>> data.clinical["cohort"].value_counts().to_dict()
    {'rchop': 233, 'chop': 181}
    """
    account = Account()
    rows = list_cohorts(cohorts, account)
    training = _read_all([row for row in rows if not row.is_test], options)
    if not training:
        raise DataError("Every cohort has the role test. Mark at least one as train.")
    # Nothing but its gene names may reach training, so a test cohort loses no gene for its values.
    for_tests = {"prefer": training[0].origin, "require_outcome": False} | options | {"all_genes": True}
    tests = _read_all([row for row in rows if row.is_test], for_tests)
    for data in training:
        if not data.is_survival:
            raise DataError(f"{data.name} has no survival times, and only cohorts that have them can be pooled.")
    ours, theirs = ({data.name: _as_cohort(data) for data in side} for side in (training, tests))
    with about("", DataError):
        stacked, pooled = pool(ours, theirs, list(options.get("clinical_columns", ())), account)
    every = {data.name: replace(data, **_contents(pooled[data.name])) for data in (*training, *tests)}
    return _described(
        Dataset(
            name=account.files[0]["name"] if account.files else ", ".join(row.name for row in rows),
            account=account,
            source="; ".join(dict.fromkeys(data.source for data in every.values())),
            citation="; ".join(dict.fromkeys(data.citation for data in every.values() if data.citation)),
            cohorts=every,
            tests=[data.name for data in tests],
            **_contents(stacked),
        )
    )


def _as_cohort(data: Dataset) -> Cohort:
    return replace(as_cohort(data, None, Roles()), account=data.account)


def _contents(cohort: Cohort) -> dict[str, Any]:
    y = cohort.outcome.as_array() if cohort.survival is not None else None
    same = ("clinical", "endpoints", "origin", "competing_times")
    return {"X": cohort.frame(), "y": y} | {name: getattr(cohort, name) for name in same}


def _described(pooled: Dataset) -> Dataset:
    """With one account of all its cohorts."""
    account, genes = pooled.account, pooled.X.columns
    training = [data for name, data in pooled.cohorts.items() if name not in pooled.tests]
    opening = [f"{pooled.name}: {pooled.size}, from {counted(len(training), 'training cohort')}."]
    if len(training) > 1:
        everywhere = np.all([genes.isin(data.X.columns) for data in training], axis=0).sum()
        opening.append(f"Of these genes, {everywhere:,} are measured in every training cohort.")
    if pooled.tests:
        tests = listed(pooled.tests, 20)
        opening.append(f"Only genes that every test cohort names were kept. The test cohorts: {tests}.")
    account.lines[:0] = opening
    account.exclusions = dict(sum((Counter(data.account.exclusions) for data in training), Counter[str]()))
    for name, data in pooled.cohorts.items():
        account.say(f"Cohort {name} ({'test' if name in pooled.tests else 'training'}): {data.size}.")
        account.lines += [with_subject(name, line) for line in data.account.lines[1:]]
        account.warnings += [with_subject(name, line) for line in data.account.warnings]
        account.files += data.account.files
        account.renamed |= {f"{name}: {old}": new for old, new in data.account.renamed.items()}
    return pooled


def _read_all(rows: Sequence[Row], defaults: dict[str, Any]) -> list[Dataset]:
    def read(row: Row) -> Dataset:
        options = defaults | row.options
        with about(f"Cohort {row.name}", DataError):
            if "expression" in options:
                return replace(read_cohort(**options), name=row.name)
            return load_named(row.name, **options)

    # Readers silence their libraries' warnings, which is a setting of the whole process. Named data sets rely on it.
    threads = _MOST_THREADS if all("expression" in row.options for row in rows) else 1
    with warnings.catch_warnings(), ThreadPoolExecutor(threads) as readers:
        return list(readers.map(read, rows))


def load_named(name: str, symbols: PathName | None = None, keep: Keep = None, **options: Any) -> Dataset:
    """A named data set under the reading options that can apply to it. Its files are read in one fixed way."""
    data = load(name, symbols=symbols)
    for field in ("endpoint", "time_unit"):
        stated, known = options.get(field), getattr(data.origin, field)
        if stated and known and stated != known:
            raise DataError(f"The {field.replace('_', ' ')} of {name} is {known}, not {stated}. Leave out that option.")
        if stated:
            data = replace(data, origin=replace(data.origin, **{field: stated}))
    if conditions := patients.keep_conditions(keep):
        outcome = Outcome.of(data.y) if data.is_survival else None
        kept = patients.kept_by_user(data.clinical, conditions, data.endpoints, name, data.account)
        patients.check_kept(kept, outcome, conditions, data.account)
        data = data.subset(kept)
        data.account.say(f"That leaves {data.size}.")
    return data
