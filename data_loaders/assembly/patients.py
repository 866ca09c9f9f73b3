"""Which samples to use: tumours that have values, of the patients whom the user wants."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from data_loaders.assembly.clinical import column_named
from data_loaders.assembly.layout import Matrix
from data_loaders.files.tables import as_text
from data_loaders.options import Keep
from survsel.cohort import vocabulary
from survsel.cohort.chance import FALSE_ALARM
from survsel.cohort.clinical_columns import MOST_LEVELS
from survsel.cohort.dataset import Account
from survsel.cohort.leaks import follows_outcome
from survsel.cohort.levels import level_key
from survsel.cohort.names import barcode, is_tumour, patient_barcode, sample_type
from survsel.cohort.outcome import Outcome
from survsel.errors import DataError, counted, listed

_PRIMARY_TYPES = (1, 3, 9)
_BIAS = "and choosing by the outcome biases every figure. Choose by something that is known at the start."


def tumour_samples(matrix: Matrix, account: Account) -> pd.Series:
    """The IDs of the samples to use, indexed by their rows in the matrix."""
    name, values = matrix.table.name, matrix.table.values
    samples = pd.Series(matrix.samples, dtype=object)
    for row in samples.index[samples == ""]:
        if not np.isnan(values[row]).all():
            raise DataError(f"{name}: sample number {row + 1} has values but no ID. Give it one, or remove it.")
    samples = samples[samples != ""]
    summary = samples.map(vocabulary.SUMMARY_ROW.fullmatch).astype(bool)
    summary |= samples.str.lower().map(vocabulary.GENE_POSITION.fullmatch).astype(bool)
    tumour = samples.map(is_tumour).astype(bool)
    account.say_each("Passed over {} of totals or gene positions", "line", samples[summary])
    account.exclude("sample", "of normal tissue or controls", samples[~tumour])
    samples = samples[tumour & ~summary]
    if samples.empty:
        raise DataError(f"{name} has no tumour sample with values. Its columns: {listed(matrix.samples)}.")
    repeated = samples[samples.duplicated(keep=False)]
    contents = [
        (sample, values[row].tobytes(), *matrix.clinical.loc[row].map(as_text)) for row, sample in repeated.items()
    ]
    copies = repeated[pd.Series(contents, repeated.index, object).duplicated()]
    account.exclude("sample", "that repeat another exactly", copies)
    return samples.drop(copies.index)


def one_tumour_by_barcode(samples: pd.Series, ids: pd.Series, account: Account) -> pd.Index:
    """The rows to keep. Of a patient's barcodes: a primary tumour, then the lowest type, then the first."""
    codes = samples.map(barcode).combine_first(ids.map(barcode)).dropna()
    ranked = codes.loc[sorted(codes.index, key=lambda row: (sample_type(codes[row]) not in _PRIMARY_TYPES, codes[row]))]
    best = ranked.groupby(ranked.map(patient_barcode)).transform("first")
    extra = ranked.index[ranked != best].sort_values()
    account.exclude("sample", "beside the patient's primary or first tumour sample", samples[extra])
    return samples.index.drop(extra)


def with_values(matrix: Matrix, rows: pd.Index, account: Account) -> pd.Index:
    """These rows, without the samples that have no expression at all."""
    values, wordy = matrix.table.values, {row for row, _ in matrix.table.strays}
    suspects = rows[np.isnan(values[np.ix_(rows, matrix.genes[:20])]).all(axis=1)] if len(matrix.genes) else []
    empty = [row for row in suspects if row not in wordy and np.isnan(values[row, matrix.genes]).all()]
    if len(empty) == len(rows):
        raise DataError(f"{matrix.table.name} has no expression values for its patients. Check the file.")
    account.exclude("sample", "with no expression values", (matrix.samples[row] for row in empty))
    return rows.drop(empty)


def warn_of_normals(clinical: pd.DataFrame, file: str, account: Account) -> None:
    """Warn if a column marks some of the samples in use as tumours and others as normal tissue."""
    for name, cells in clinical.select_dtypes(exclude="number").items():
        words = cells.dropna().map(as_text).str.lower()
        normal = words.str.contains(r"\bnormal\b(?!.like)")
        if words.nunique() <= MOST_LEVELS and normal.any() and words[~normal].str.contains("tumou?r").any():
            account.warn(
                f"{file}: {name!r} marks {counted(normal.sum(), 'sample')} as normal, kept with the tumours: "
                f"{listed(words.index[normal])}. Leave out normal tissue with --keep {name}=VALUE."
            )


def keep_conditions(keep: Keep) -> dict[str, list[str]]:
    """The values to keep by column, from a mapping or from texts such as ``grade=III,IV``."""
    if keep is None:
        return {}
    if isinstance(keep, Mapping):
        several = list | tuple | set
        return {name: list(map(as_text, v if isinstance(v, several) else [v])) for name, v in keep.items()}
    conditions: dict[str, list[str]] = {}
    for text in [keep] if isinstance(keep, str) else keep:
        name, _, values = text.partition("=")
        if not name.strip() or not values.strip():
            raise DataError(f"--keep needs a column and its values, such as grade=III,IV, not {text!r}.")
        conditions.setdefault(name.strip(), []).extend(value.strip() for value in values.split(","))
    return conditions


def kept_by_user(
    clinical: pd.DataFrame, conditions: dict[str, list[str]], endpoints: Collection[str], file: str, account: Account
) -> np.ndarray:
    """Which rows meet every condition. The index of ``clinical`` names them."""
    kept = np.ones(len(clinical), bool)
    for wanted, values in conditions.items():
        name = column_named(wanted, clinical, file)
        if name in endpoints:
            raise DataError(f"--keep cannot choose patients by {name!r}: it is known only after follow-up, {_BIAS}")
        keys = clinical[name].map(lambda cell, name=name: level_key(cell, name))
        meets = keys.isin([level_key(value, name) for value in values]).to_numpy()
        if absent := [value for value in values if not (keys == level_key(value, name)).any()]:
            present = listed(sorted(set(clinical[name].dropna().map(as_text))), 20)
            sentence = f"{file}: no patient has {name} = {listed(absent)}. Its values are {present}."
            if not meets.any():
                raise DataError(f"{sentence} Correct --keep.")
            account.warn(sentence)
        account.exclude("sample", f"whose {name} is not {' or '.join(values)}", clinical.index[kept & ~meets])
        kept &= meets
    if not kept.any():
        raise DataError(f"{file}: no patient meets every condition of --keep. Leave one out.")
    return kept


def check_kept(kept: np.ndarray, outcome: Outcome | None, conditions: Iterable[str], account: Account) -> None:
    """Refuse a choice that follows the outcome of all the patients, whatever its columns are called."""
    if outcome is None or kept.all() or not kept.any():
        return
    event, names = outcome.event, listed(conditions)
    if follows_outcome(kept, outcome):
        raise DataError(f"--keep cannot choose patients by {names}: it follows their status or time, {_BIAS}")
    dropped = event[~kept]
    if len(set(dropped)) == 1 and np.mean(event == dropped[0]) ** len(dropped) < FALSE_ALARM:
        account.warn(
            f"All {len(dropped)} patients whom --keep left out {'had an event' if dropped[0] else 'are censored'}. "
            f"Unless {names} was known at the start of follow-up, that biases every figure."
        )
