"""From the chosen rows and columns of a table to X: names, repeats and gaps."""

import re
from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from data_loaders.assembly.layout import Matrix, stray_error
from data_loaders.dataset import Account
from data_loaders.errors import DataError
from data_loaders.files.tables import numbered
from survsel.cohort import vocabulary
from survsel.cohort.leaks import NonGene, find_non_genes
from survsel.cohort.names import average_probes, find_names
from survsel.cohort.vocabulary import NO_NAME
from survsel.errors import InputError, counted, listed

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(rf"\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d+", re.IGNORECASE)


def gene_values(
    matrix: Matrix, rows: np.ndarray, known: Sequence[str], account: Account
) -> tuple[np.ndarray, list[str]]:
    """The values of these samples, one column for each distinct gene, and the genes' names. Uses up the matrix."""
    table = matrix.table
    names = pd.Series(table.columns, dtype=object).iloc[matrix.genes]
    nameless, summary = names.isin(NO_NAME), names.map(vocabulary.SUMMARY_ROW.fullmatch).astype(bool)
    if lost := (~np.isnan(table.values[:, names.index[nameless]]).all(axis=0)).sum():
        account.say(f"Dropped {counted(lost, 'gene')} with no name.")
    account.say_each("Dropped {} of totals or counters", "line", names[summary])
    names = names[~nameless & ~summary]
    if names.empty:
        raise DataError(f"{table.name} has no genes with numbers. Check its separator, header and decimal mark.")
    _refuse_strays(matrix, rows, names)
    names = _as_known(_keep_dates_apart(names, account), known, table.name, account)
    repeated = names[names.duplicated(keep=False)]
    if len(repeated):
        means = average_probes(table.values[np.ix_(rows, repeated.index)], pd.factorize(repeated)[0])
        table.values[np.ix_(rows, repeated.drop_duplicates().index)] = means
        account.say_each("Averaged the rows of {}, without any that never varies", "repeated gene", repeated.unique())
    first = names.drop_duplicates()
    return _shrink(table.values, rows, first.index.to_numpy()), list(first)


def _refuse_strays(matrix: Matrix, rows: np.ndarray, names: pd.Series) -> None:
    """Refuse text or an infinity in any cell that is used."""
    table, used = matrix.table, set(rows.tolist())
    infinite = np.isinf(table.values)
    places = zip(*infinite.nonzero(), strict=True) if infinite.any() else ()
    for (row, column), word in chain(table.strays.items(), ((place, str(table.values[place])) for place in places)):
        if row in used and column in names.index:
            raise stray_error(table.name, names[column], matrix.samples[row], word)


def _shrink(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """These rows and columns, both ascending, moved up within the memory of ``values``, which is spoilt."""
    if (len(rows), len(columns)) == values.shape:
        return values
    if values.flags.f_contiguous and not values.flags.c_contiguous:
        return _shrink(values.T, columns, rows).T
    size = len(rows) * len(columns)
    # A small part is better copied, so that the rest can be freed.
    kept = (values.reshape(-1)[:size] if size > values.size / 2 else np.empty(size)).reshape(len(rows), -1)
    step = 1 + 50_000 // values.shape[1]
    for start in range(0, len(rows), step):
        kept[start : start + step] = values[rows[start : start + step]].take(columns, axis=1)
    return kept


def _keep_dates_apart(names: pd.Series, account: Account) -> pd.Series:
    """MARCH1 and MARC1 both become 1-Mar in a spreadsheet, so equal dates are not one gene."""
    dates = names.map(_DATE.fullmatch).astype(bool)
    digits = names[names.map(str.isdecimal)]
    if len(digits) < min(len(names) / 2, 60):
        dates[digits.index] = digits.str.fullmatch(r"3[6-9]\d{3}|4\d{4}")
    if not dates.any():
        return names
    account.warn(
        f"A spreadsheet seems to have turned {counted(dates.sum(), 'gene name')} into dates, kept as they stand: "
        f"{listed(names[dates])}."
    )
    names = names.copy()
    names[dates] = numbered(names[dates])
    return names


def _as_known(names: pd.Series, known: Sequence[str], file: str, account: Account) -> pd.Series:
    """Give a signature's genes the spelling that they have there."""
    try:
        changes = {theirs: ours for ours, theirs in find_names(known, list(names)).items() if ours != theirs}
    except InputError as error:
        raise DataError(f"{file}: {error}") from error
    account.say_each("Matched {} by spelling", "gene", (f"{theirs} as {ours}" for theirs, ours in changes.items()))
    return names.map(changes).where(names.isin(changes), names) if changes else names


def set_aside(
    values: np.ndarray, genes: list[str], y: np.ndarray | None, forced: Collection[str], file: str, account: Account
) -> tuple[np.ndarray, list[str], dict[NonGene, np.ndarray]]:
    """The values and names without the columns that are no genes, and those columns. ``forced`` ones stay."""
    event, time = (None, None) if y is None else (y["event"], y["time"])
    found = [column for column in find_non_genes(values, genes, event, time) if column.name not in forced]
    if len(found) == len(genes):
        raise DataError(f"{file} has no genes: {found[0].name} was set aside because {found[0].reason}, like the rest.")
    for reason in dict.fromkeys(column.reason for column in found):
        names = listed((column.name for column in found if column.reason == reason), 20)
        account.warn(f"{file}: set aside {names} as no gene, because {reason}. --as-genes brings a gene back.")
    aside = {column: values[:, genes.index(column.name)].copy() for column in found}
    return *_without(values, genes, pd.Index(genes).isin([column.name for column in found])), aside


def warn_of_odd_names(genes: list[str], forced: Collection[str], file: str, account: Account) -> None:
    """Name the few columns that are headed in plain words, since a measurement's values may be just like a gene's."""
    worded = [name for name in genes if " " in name or (name.islower() and name.replace("_", "").isalpha())]
    odd = [name for name in worded if name not in forced]
    if odd and len(worded) < len(genes) / 4:
        account.warn(f"{file}: kept {listed(odd)} among the genes. Name any that is no gene with --not-genes.")


def drop_sparse_genes(
    values: np.ndarray, genes: list[str], forced: Collection[str], file: str, account: Account
) -> tuple[np.ndarray, list[str]]:
    """Drop the genes that are mostly missing. ``forced`` ones stay while they have any value."""
    gaps, names = np.isnan(values).sum(axis=0), pd.Index(genes)
    sparse = np.where(names.isin(list(forced)), gaps == len(values), gaps > len(values) / 2)
    if sparse.all():
        raise DataError(f"{file}: every gene is missing for most patients. Check the file.")
    account.say_each("Dropped {} missing for most patients", "gene", names[sparse])
    left = f"Left {counted(gaps[~sparse].sum(), 'missing value')} to be filled from training patients, in {{}}"
    account.say_each(left, "gene", names[~sparse & (gaps > 0)])
    if len(values) > 2:
        constant = ~sparse & (np.fmax.reduce(values) == np.fmin.reduce(values))
        account.say_each("Found {} with one value for everyone, which cannot be chosen", "gene", names[constant])
    return _without(values, genes, sparse)


def _without(values: np.ndarray, genes: list[str], dropped: np.ndarray) -> tuple[np.ndarray, list[str]]:
    kept = np.flatnonzero(~dropped)
    return _shrink(values, np.arange(len(values)), kept), [genes[column] for column in kept]
