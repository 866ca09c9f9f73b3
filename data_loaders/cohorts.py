"""`read_cohorts` and `read_each_cohort`: several cohorts of one disease, each read in its own way."""

import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from data_loaders.assembly import patients
from data_loaders.cohort import PathName, read_cohort
from data_loaders.dataset import Account, Dataset
from data_loaders.errors import DataError
from data_loaders.pooling.clinical import with_common_columns
from data_loaders.pooling.genes import by_symbol, candidate_genes
from data_loaders.pooling.listing import Row, list_cohorts
from data_loaders.pooling.outcomes import common_endpoint, common_unit, in_unit
from data_loaders.pooling.patients import with_own_rows, without_shared
from data_loaders.pooling.stacking import stack
from data_loaders.published.named import load
from survsel.errors import InputError

# Each cohort in flight holds its file's buffers beside its matrix.
_MOST_THREADS = 4


def read_each_cohort(cohorts: PathName | Iterable[str], **options: Any) -> dict[str, Dataset]:
    """Read several cohorts without pooling them, as for scoring each with a signature.

    Parameters
    ----------
    cohorts : path or list of str
        A cohorts file (see `read_cohorts`), or the names of data sets.
    **options
        Keywords of `read_cohort`, for every cohort whose row does not give its own.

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
        Keywords of `read_cohort`, for every cohort whose row does not give its own.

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
    for data in (*training, *tests):
        if data.origin.placeholder_genes and len(rows) > 1:
            raise DataError(f"The genes of {data.name} have placeholder names, so they match no other cohort's.")
        if data in training and not data.is_survival:
            raise DataError(f"{data.name} has no survival times, and only cohorts that have them can be pooled.")

    common_endpoint([data for data in (*training, *tests) if data.y is not None], account)
    unit, count = common_unit(training, account), len(training)
    every = [in_unit(data, unit) for data in by_symbol(training, tests)]
    genes = candidate_genes(every[:count], every[count:])
    for place, data in enumerate(every):
        every[place] = without_shared(data, every[:place], account)
    every = [with_own_rows(data, every if place >= count else every[:count]) for place, data in enumerate(every)]
    every = with_common_columns(every[:count], every[count:], list(options.get("clinical_columns", ())), account)
    name = account.files[0]["name"] if account.files else ", ".join(row.name for row in rows)
    return stack(name, every[:count], every[count:], genes, account)


def _read_all(rows: Sequence[Row], defaults: dict[str, Any]) -> list[Dataset]:
    def read(row: Row) -> Dataset:
        options = defaults | row.options
        try:
            if "expression" in options:
                return replace(read_cohort(**options), name=row.name)
            return load_named(row.name, **options)
        except InputError as error:
            raise DataError(f"Cohort {row.name}: {error}") from error

    # Readers silence their libraries' warnings, which is a setting of the whole process. Named data sets rely on it.
    threads = _MOST_THREADS if all("expression" in row.options for row in rows) else 1
    with warnings.catch_warnings(), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(read, rows))


def load_named(name: str, symbols: PathName | None = None, keep: patients.Keep = None, **options: Any) -> Dataset:
    """A named data set under the reading options that can apply to it. Its files are read in one fixed way."""
    data = load(name, symbols=symbols)
    for field in ("endpoint", "time_unit"):
        stated, known = options.get(field), getattr(data.origin, field)
        if stated and known and stated != known:
            raise DataError(f"The {field.replace('_', ' ')} of {name} is {known}, not {stated}. Leave out that option.")
        if stated:
            data = replace(data, origin=replace(data.origin, **{field: stated}))
    if conditions := patients.keep_conditions(keep):
        data = data.subset(patients.kept_by_user(data.clinical, conditions, data.endpoints, name, data.account))
        data.account.say(f"That leaves {data.size}.")
    return data
