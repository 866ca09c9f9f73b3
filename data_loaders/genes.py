"""From the chosen rows and columns of a table to X: names, repeats, gaps and the transform."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from data_loaders import vocabulary
from data_loaders.dataset import Account
from data_loaders.errors import DataError, count, some
from data_loaders.formats import read_table
from data_loaders.identifiers import r_name, refuse_collisions
from data_loaders.layout import NO_NAME, Matrix, stray_error
from data_loaders.tables import as_text, numbered

TRANSFORMS = {"none": "no transform", "log2": "log2(x + 1)", "logcpm": "log2(counts per million + 1)"}
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(rf"\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d+", re.IGNORECASE)


def gene_values(
    matrix: Matrix, rows: np.ndarray, known: Collection[str], account: Account
) -> tuple[np.ndarray, list[str]]:
    """The values of these samples, one column for each distinct gene, and the genes' names."""
    table = matrix.table
    names = pd.Series(table.columns, dtype=object).iloc[matrix.genes]
    nameless, summary = names.isin(NO_NAME), names.str.fullmatch(vocabulary.SUMMARY_ROW).astype(bool)
    if lost := (~np.isnan(table.values[:, names.index[nameless]]).all(axis=0)).sum():
        account.say(f"Dropped {count(lost, 'gene')} with no name.")
    account.say_each("Dropped {} of totals or counters", "line", names[summary])
    names = names[~nameless & ~summary]
    if names.empty:
        raise DataError(f"{table.name} has no genes with numbers. Check its separator, header and decimal mark.")
    used = set(rows.tolist())
    for (row, column), word in table.strays.items():
        if row in used and column in names.index:
            raise stray_error(table.name, names[column], matrix.samples[row], word)
    names = _as_known(_keep_dates_apart(names, account), known, table.name, account)
    repeated = names[names.duplicated(keep=False)]
    first = names.drop_duplicates()
    values = _pick(table.values, rows, first.index.to_numpy())
    if len(repeated):
        copies = pd.DataFrame(_pick(table.values, rows, repeated.index.to_numpy()).T, copy=False)
        means = copies.groupby(repeated.to_numpy(), sort=False).mean()
        values[:, pd.Index(first).get_indexer(means.index)] = means.to_numpy().T
        account.say_each("Averaged the values of {}", "repeated gene", means.index)
    if (infinite := np.isinf(values)).any():
        row, column = np.unravel_index(infinite.argmax(), values.shape)
        raise stray_error(table.name, first.iloc[column], matrix.samples[rows[row]], str(values[row, column]))
    return values, list(first)


def _pick(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """These rows and columns, both ascending, in at most one copy that follows the layout in memory."""
    if (len(rows), len(columns)) == values.shape:
        return values
    return values.T[np.ix_(columns, rows)].T if values.flags.f_contiguous else values[np.ix_(rows, columns)]


def _keep_dates_apart(names: pd.Series, account: Account) -> pd.Series:
    """MARCH1 and MARC1 both become 1-Mar in a spreadsheet, so equal dates are not one gene."""
    dates = names.str.fullmatch(_DATE)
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


def find_hidden_clinical(matrix: Matrix, rows: np.ndarray, y: np.ndarray | None, account: Account) -> None:
    """Set aside the columns of a single table whose values, though not their names, show that they are no genes."""
    if len(rows) < 10 or not len(matrix.genes):
        return
    names = np.array(matrix.table.columns, object)[matrix.genes]
    targets = [] if y is None or y.dtype.names is None else [y["time"], np.log1p(y["time"]), y["event"] * 1.0]
    whole, echo = np.zeros((2, len(names)), bool)
    for start in range(0, len(names), 1000):
        part = slice(start, start + 1000)
        values = np.ma.masked_invalid(matrix.table.values[np.ix_(rows, matrix.genes[part])])
        whole[part] = ((values == values.round()).all(axis=0) & (values.ptp(axis=0) > 0)).filled(False)
        centred = values.anom(axis=0).filled(0)
        for target in (target - target.mean() for target in targets):
            echo[part] |= np.abs(target @ centred) > 0.999 * np.linalg.norm(target) * np.linalg.norm(centred, axis=0)
    if whole.mean() > 0.5:
        whole[:] = False
    # Whole numbers before or after a block of fractions are codes and counts; inside it they may be quiet genes.
    edge = np.logical_and.accumulate(whole | echo) | np.logical_and.accumulate((whole | echo)[::-1])[::-1]
    aside = edge | echo
    account.say_each("Set aside {} that only repeat the outcome", "column", names[echo])
    account.say_each("Set aside {} of whole numbers beside the genes as clinical", "column", names[edge & ~echo])
    wordy = np.array([(name.islower() and not re.search(r"\d", name)) or " " in name for name in names])
    doubtful = (whole | (wordy & (wordy.mean() < 0.5))) & ~aside
    account.say_each("Warning: kept {} unlike the other genes (--not-genes removes any)", "column", names[doubtful])
    for column in matrix.genes[edge & ~echo]:
        matrix.clinical[matrix.table.columns[column]] = matrix.table.values[:, column]
    matrix.genes = matrix.genes[~aside]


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
        account.say(f"Left {count(left, 'missing value')} to be filled from training patients.")
    return _pick(values, np.arange(len(values)), np.flatnonzero(kept)), list(names[kept])


def apply_transform(
    values: np.ndarray, transform: str, replay: dict[str, Any] | None, file: str, account: Account
) -> dict[str, Any]:
    """Transform the values in place, and return the preparation that repeats it."""
    why = "as asked"
    if transform == "auto" and replay is not None:
        transform, why = replay.get("transform", "none"), "as in training"
    elif transform == "auto":
        transform, why = _detect(values)
    if transform not in TRANSFORMS:
        raise DataError(f"There is no transform {transform!r}. Choose from: auto, {', '.join(TRANSFORMS)}.")
    preparation: dict[str, Any] = {"transform": transform}
    if transform != "none" and (lowest := np.fmin.reduce(values, axis=None)) < 0:
        raise DataError(
            f"{file} has negative values (down to {lowest:g}), so {TRANSFORMS[transform]} cannot be applied {why}. "
            "If they are logged already, pass --transform none."
        )
    if transform == "logcpm":
        preparation["genes"] = values.shape[1]
        if replay and values.shape[1] < replay.get("genes", 0) / 2:
            raise DataError(
                f"{file} has {count(values.shape[1], 'gene')}, but counts per million were taken over "
                f"{replay['genes']:,} in training. Give the whole count matrix."
            )
        totals = values.sum(axis=1, where=~np.isnan(values), keepdims=True)
        values *= 1e6 / np.where(totals > 0, totals, 1)
    if transform != "none":
        np.log2(np.add(values, 1, out=values), out=values)
    account.say(f"Applied {TRANSFORMS[transform]}, {why}.")
    return preparation


def _detect(values: np.ndarray) -> tuple[str, str]:
    highest = np.fmax.reduce(values, axis=None)
    if not highest > 100:
        return "none", "as the values are small enough to be logged already"
    sample = values[:: len(values) // 300 + 1, :: values.shape[1] // 5000 + 1]
    sample = np.append(sample[~np.isnan(sample)], highest)
    skewed = np.quantile(sample, 0.99) > 30 and sample.mean() > 1.2 * np.median(sample)
    counts = highest >= 1000 and (sample == sample.round()).all()
    if (skewed or counts) and np.fmin.reduce(values, axis=None) >= 0:
        return "log2", f"as the values look unlogged (they reach {highest:,.0f}); --transform overrides this"
    return "none", f"though the values reach {highest:,.0f}; --transform overrides this"


def read_symbols(path: Path, genes: pd.Index, account: Account) -> dict[str, str]:
    """Symbols for these genes from a file of probes and symbols, with or without a header."""
    table = read_table(path, account)
    frame = table.frame()
    columns = [[name.split(" (")[0], *map(as_text, frame[name])] for name in frame]
    found = [genes.isin(column).sum() for column in columns]
    named = [at for at, name in enumerate(frame) if vocabulary.GENE_SYMBOL.fullmatch(vocabulary.plain(name))]
    if len(columns) < 2 or (len(columns) > 2 and not named):
        raise DataError(f"{table.name} must have two columns, probe and symbol, but has {some(frame.columns)}.")
    if not max(found):
        raise DataError(f"{table.name} has none of the probes. It has {some(columns[0])}; the data have {some(genes)}.")
    probes = int(np.argmax(found))
    names = next(at for at in [*named, 0, 1] if at != probes)
    symbols: dict[str, dict[str, None]] = {}
    for probe, symbol in zip(columns[probes], columns[names], strict=True):
        if probe in genes and symbol not in NO_NAME:
            symbols.setdefault(probe, {})[symbol] = None
    account.say(f"{table.name} gives symbols for {len(symbols):,} of {count(len(genes), 'probe')}.")
    return {probe: " /// ".join(several) for probe, several in symbols.items()}
