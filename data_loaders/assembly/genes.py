"""From the chosen rows and columns of a table to X: names, symbols, repeats and gaps."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from data_loaders.assembly.clinical import only_counts_rows
from data_loaders.assembly.layout import Matrix, stray_error
from data_loaders.files.formats import read_platform, read_table
from data_loaders.files.tables import as_text, numbered
from survsel.cohort import vocabulary
from survsel.cohort.dataset import Account
from survsel.cohort.names import average_probes, find_spellings, spelling_key
from survsel.cohort.vocabulary import NO_NAME
from survsel.errors import DataError, about, counted, listed

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(rf"\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d+", re.IGNORECASE)
_LIKE_AN_ID = re.compile(r"^\d|\d{4}")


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
        _refuse_mutations(table.values[np.ix_(rows, repeated.index)], repeated, table.name)
        means = average_probes(table.values[np.ix_(rows, repeated.index)], pd.factorize(repeated)[0])
        table.values[np.ix_(rows, repeated.drop_duplicates().index)] = means
        account.say_each("Averaged the rows of {}, without any that never varies", "repeated gene", repeated.unique())
    first = names.drop_duplicates()
    return shrink(table.values, rows, first.index.to_numpy()), list(first)


def _refuse_mutations(values: np.ndarray, names: pd.Series, file: str) -> None:
    """A gene's mutations must not be averaged with its expression. Counts and their logs are often 1 by themselves."""
    is_flag = ((values == 0) | (values == 1) | np.isnan(values)).all(axis=0)
    both = set(names[is_flag & ((values == 1).sum(axis=0) > 2)]) & set(names[~is_flag])
    if both and np.mean(values[:, ~is_flag] == 1) < 0.002:
        raise DataError(
            f"{file} has {listed(sorted(both))} both as expression and as 0 or 1. End a mutation's name in _mut."
        )


def _refuse_strays(matrix: Matrix, rows: np.ndarray, names: pd.Series) -> None:
    """Refuse text or an infinity in any cell that is used."""
    table, used = matrix.table, set(rows.tolist())
    infinite = np.isinf(table.values)
    places = zip(*infinite.nonzero(), strict=True) if infinite.any() else ()
    for (row, column), word in chain(table.strays.items(), ((place, str(table.values[place])) for place in places)):
        if row in used and column in names.index:
            raise stray_error(table.name, names[column], matrix.samples[row], word)


def shrink(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """These rows and columns, both ascending, moved up within the memory of ``values``, which is spoilt."""
    if (len(rows), len(columns)) == values.shape:
        return values
    if values.flags.f_contiguous and not values.flags.c_contiguous:
        return shrink(values.T, columns, rows).T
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
    with about(file, DataError):
        changes = {theirs: ours for ours, theirs in find_spellings(known, list(names)).items() if ours != theirs}
    account.say_each("Matched {} by spelling", "gene", (f"{theirs} as {ours}" for theirs, ours in changes.items()))
    return names.map(changes).where(names.isin(changes), names) if changes else names


def warn_of_odd_names(genes: list[str], forced: Collection[str], file: str, account: Account) -> None:
    """Name the few columns that are headed in plain words, since a measurement's values may be just like a gene's."""
    worded = [name for name in genes if " " in name or (name.islower() and name.replace("_", "").isalpha())]
    odd = [name for name in worded if name not in forced]
    if odd and len(worded) < len(genes) / 4:
        account.warn(f"{file}: kept {listed(odd)} among the genes. Name any that is no gene with --not-genes.")


def describe_gaps(X: pd.DataFrame, account: Account) -> None:
    """Name the genes that have missing values, and those that never vary."""
    values = X.to_numpy()
    gaps = np.isnan(values).sum(axis=0)
    left = f"Left {counted(gaps.sum(), 'missing value')} to be filled from training patients, in {{}}"
    account.say_each(left, "gene", X.columns[gaps > 0])
    if len(values) > 2:
        constant = X.columns[np.fmax.reduce(values) == np.fmin.reduce(values)]
        account.say_each("Found {} with one value for everyone, which cannot be chosen", "gene", constant)


def read_symbols(path: Path, genes: Sequence[str], account: Account) -> dict[str, str]:
    """Symbols for these genes from a file of probes and symbols, with or without a header."""
    table = read_platform(path, account) or read_table(path, account)
    frame = table.frame()
    # The heading is kept as a row, since it may be one.
    columns = {name: [name.split(" (")[0], *map(as_text, frame[name])] for name in frame}
    columns = {name: cells for name, cells in columns.items() if not only_counts_rows(name, cells[1:])}
    named = vocabulary.symbol_headings(columns) or [name for name in columns if name.lower() == "gene_assignment"]
    if len(columns) > 2:
        named = named or [name for name in columns if name.lower() == "gene"]
    if len(columns) < 2 or (len(columns) > 2 and not named):
        raise DataError(f"{table.name} must have two columns, probe and symbol, but has {listed(columns, 20)}.")
    # Without a heading to tell, the symbols are the column that looks less like IDs; of equals, the second.
    like_ids = {name: sum(bool(_LIKE_AN_ID.search(cell)) for cell in columns[name]) for name in named[:1] or columns}
    names = columns.pop(min(reversed(like_ids), key=like_ids.__getitem__))
    keys = set(map(spelling_key, genes))
    probes = max(columns.values(), key=lambda cells: len(keys.intersection(map(spelling_key, cells))))
    by_key: dict[str, dict[str, None]] = defaultdict(dict)
    for probe, cell in zip(probes, names, strict=True):
        for part in cell.split("///"):
            # Affymetrix's gene_assignment has "transcript // symbol // description".
            if (symbol := part.split("//")[:2][-1].strip()) not in NO_NAME:
                by_key[spelling_key(probe)][symbol] = None
    symbols = {gene: " /// ".join(several) for gene in genes if (several := by_key.get(spelling_key(gene)))}
    if not symbols and set(genes).isdisjoint(names):
        raise DataError(f"{table.name} has none of the probes. It has {listed(probes)}; the data have {listed(genes)}.")
    account.say(f"{table.name} gives symbols for {len(symbols):,} of {counted(len(genes), 'name')}.")
    return symbols
