"""One patient counts once: finds a patient's several samples, and merges or refuses them."""

from collections import Counter

import numpy as np
import pandas as pd

from data_loaders.assembly.levels import is_text
from data_loaders.dataset import Account
from data_loaders.errors import DataError
from data_loaders.files.tables import as_text
from survsel.cohort import repeats, vocabulary
from survsel.cohort.chance import MOST_SAMPLES, is_common
from survsel.errors import counted, listed

# A column of patients has few samples for each, most of which agree in their outcome, as chance would seldom have it.
_AGREEING, _CHANCE = 0.75, 0.01
_WAYS_OUT = (
    "Choose the samples with --keep COL=VALUE, or pass --replicates mean or first to merge them, or --replicates "
    "separate if they are different patients."
)


def one_row_a_patient(
    values: np.ndarray,
    samples: list[str],
    clinical: pd.DataFrame,
    y: np.ndarray | None,
    how: str | None,
    file: str,
    account: Account,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are kept, and their values. Without an outcome or a choice, every sample is kept."""
    everyone = np.arange(len(values))
    if how == "separate" or (how is None and y is None):
        [(sample, number)] = Counter(samples).most_common(1)
        if number > 1:
            raise DataError(
                f"{file} has {sample} {number} times, with different values. Keep one of them, or merge them with "
                "--replicates mean."
            )
        return everyone, values
    column = _patient_column(clinical, y)
    first = everyone.copy()
    if y is not None and y.dtype.names:
        first = repeats.find_repeats(values, y["event"], y["time"])
    repeats.link_rows(first, _pairs_with_one_label(clinical.index))
    if column:
        repeats.link_rows(first, _pairs_with_one_label(clinical[column]))
    later = first != everyone
    if not later.any():
        return everyone, values

    def pair(row: int) -> str:
        if samples[row] == samples[first[row]]:
            return f"{file} has {samples[row]} {samples.count(samples[row])} times"
        names = list(clinical[column] if column else clinical.index)
        evidence = f", {as_text(names[row])}" if names[row] == names[first[row]] else " by their values and outcome"
        return f"{file}: the samples {samples[first[row]]}, {samples[row]} belong to one patient{evidence}"

    if y is not None and how != "first" and len(rows := np.flatnonzero(y != y[first])):
        raise DataError(f"{pair(rows[0])}, but their outcomes differ. Correct that, or keep one of them.")
    if how == "refuse":
        raise DataError(f"{pair(int(later.argmax()))}. A patient must not count twice. {_WAYS_OUT}")
    if how is None and len(rows := np.flatnonzero(later & ~repeats.are_replicates(values, first))):
        raise DataError(
            f"{pair(rows[0])}. A patient must not count twice, and these differ too much to be replicates (tumour and "
            f"normal tissue?). {_WAYS_OUT}"
        )
    pairs = (f"{samples[row]} with {samples[first[row]]}" for row in np.flatnonzero(later))
    rule = "keeping the first" if how == "first" else "by their mean"
    account.warn(
        f"{file}: {counted(len(set(first[later])), 'patient')} had several samples, which were merged, {rule}: "
        f"{listed(pairs, 5)}."
    )
    account.exclusions["Samples merged with another of the same patient"] = int(later.sum())
    return repeats.merge_repeats(values, first, "first" if how == "first" else "mean")


def _pairs_with_one_label(labels: pd.Index | pd.Series) -> np.ndarray:
    """(pairs, 2): each row that repeats a label, with the first row that has it."""
    rows = pd.Series(np.arange(len(labels)))
    first = rows.groupby(np.asarray(labels)).transform("min").fillna(rows).astype(int)
    return np.column_stack((first, rows))[first != rows]


def _patient_column(clinical: pd.DataFrame, y: np.ndarray | None) -> str | None:
    """A column that names some patient twice: by its heading, or as samples that share a value share the outcome."""
    repeating = {
        str(name): cells.dropna()
        for name, cells in clinical.reset_index(drop=True).items()
        if cells.dropna().duplicated().any()
    }
    for name, cells in repeating.items():
        if vocabulary.PATIENT_ID.fullmatch(vocabulary.plain(name)) and is_text(cells):
            return name
    if y is None or not y.dtype.names:
        return None
    outcomes = pd.Series(np.unique(y, return_inverse=True)[1])
    sizes = np.bincount(outcomes)[outcomes]
    chance_of_a_tie = (sizes.mean() - 1) / max(1, len(y) - 1)
    for name, cells in repeating.items():
        if cells.nunique() < len(y) / MOST_SAMPLES or _follows_from_time(cells, y["time"][cells.index]):
            continue
        later = cells.index[cells.duplicated()]
        same = (outcomes.groupby(cells).transform("first") == outcomes)[later]
        telling = same[~same | ~is_common(sizes[later], len(y))]
        if telling.mean() > _AGREEING and chance_of_a_tie ** same.sum() < _CHANCE:
            return name
    return None


def _follows_from_time(cells: pd.Series, time: np.ndarray) -> bool:
    """Whether a column was worked out from the time, so that it shares its ties."""
    name = str(cells.name)
    if vocabulary.is_endpoint(name) or vocabulary.outcome_hint(name).role == "time" or "date" in name.lower():
        return True
    if is_text(cells):
        return False
    by_time = cells.astype(float).groupby(time).mean()
    return by_time.is_monotonic_increasing or by_time.is_monotonic_decreasing
