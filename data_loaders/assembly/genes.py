"""From the chosen rows and columns of a table to X: names, repeats and gaps."""

import re
from collections.abc import Collection
from itertools import chain

import numpy as np
import pandas as pd

from data_loaders.assembly.identifiers import r_name, refuse_collisions
from data_loaders.assembly.layout import Matrix, stray_error
from data_loaders.dataset import Account
from data_loaders.errors import DataError
from data_loaders.files.tables import numbered
from survsel.cohort import vocabulary
from survsel.cohort.vocabulary import NO_NAME
from survsel.errors import counted

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(rf"\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d+", re.IGNORECASE)


def gene_values(
    matrix: Matrix, rows: np.ndarray, known: Collection[str], account: Account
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
    for columns in repeated.groupby(repeated).groups.values():
        copies = table.values[np.ix_(rows, columns)]
        seen = (~np.isnan(copies)).sum(axis=1)
        table.values[rows, columns[0]] = np.nansum(copies, axis=1) / np.where(seen > 0, seen, np.nan)
    account.say_each("Averaged the values of {}", "repeated gene", repeated.unique())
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
    what = "Warning: a spreadsheet seems to have turned {} into dates, kept as they stand"
    account.say_each(what, "gene name", names[dates])
    names = names.copy()
    names[dates] = numbered(names[dates])
    return names


def _as_known(names: pd.Series, known: Collection[str], file: str, account: Account) -> pd.Series:
    """Respell genes that differ from a known one only by R's mangling or an Ensembl version."""

    def key(name: str) -> str:
        return re.sub(r"^(ENS[A-Z]*\d+)\.\d+$", r"\1", r_name(name))

    if not (absent := sorted(set(known).difference(names))):
        return names
    keys, wanted = names.map(key), {key(name): name for name in absent}
    shared = set(wanted).intersection(keys)
    refuse_collisions(names, keys, shared, file)
    refuse_collisions(known, map(key, known), shared, "The signature")
    changed = keys[keys.isin(shared)].map(wanted)
    account.say_each("Matched {} by spelling", "gene", (f"{names[at]} as {new}" for at, new in changed.items()))
    return names.mask(keys.isin(shared), changed)


def drop_sparse_genes(
    values: np.ndarray, genes: list[str], known: Collection[str], file: str, account: Account
) -> tuple[np.ndarray, list[str]]:
    """Drop the genes that are mostly missing. A signature's genes stay while they have any value."""
    missing = np.isnan(values)
    if not missing.any():
        return values, genes
    gaps, names = missing.sum(axis=0), pd.Index(genes)
    kept = np.where(names.isin(list(known)), gaps < len(values), gaps <= len(values) / 2)
    if not kept.any():
        raise DataError(f"{file}: every gene is missing for most patients. Check the file.")
    account.say_each("Dropped {} missing for most patients", "gene", names[~kept])
    if left := gaps[kept].sum():
        account.say(f"Left {counted(left, 'missing value')} to be filled from training patients.")
    return _shrink(values, np.arange(len(values)), np.flatnonzero(kept)), list(names[kept])
