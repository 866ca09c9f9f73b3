"""One patient counts once: the rules for a patient's several samples, and for a patient who is in two cohorts."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from survsel.cohort import vocabulary
from survsel.cohort.chance import MOST_SAMPLES, evenly, is_common
from survsel.cohort.cohort import Cohort
from survsel.cohort.levels import is_text
from survsel.cohort.outcome import Outcome
from survsel.cohort.repeats import COMPARED_GENES, Compared, are_replicates, find_repeats, find_shared, link_rows
from survsel.errors import InputError, counted, listed

# A column of patients has few samples for each, most of which agree in their outcome, as chance would seldom have it.
_AGREEING, _CHANCE = 0.75, 0.01
_WAYS_OUT = (
    "Choose the samples with --keep COL=VALUE, or pass --replicates (in Python, replicates=) mean or first to merge "
    "them, or separate if they are different patients."
)


def first_samples(cohort: Cohort, samples: pd.Index) -> np.ndarray:
    """For each sample of one study, the place of its patient's first. Samples that must not be merged are refused.

    Without an outcome or a choice of the user's, every sample stands for itself.
    """
    how, everyone = cohort.roles.replicates, np.arange(len(cohort))
    first = everyone.copy()
    if how == "separate" or (how is None and cohort.y is None):
        return first
    values, column = cohort.values(evenly(cohort.candidates, COMPARED_GENES)), _patient_column(cohort)
    if cohort.survival is not None:
        first = find_repeats(values, cohort.survival)
    names = cohort.ids if column is None else pd.Index(cohort.clinical[column])
    link_rows(first, np.vstack((_pairs_with_one_label(cohort.ids), _pairs_with_one_label(names))))
    later = first != everyone
    if not later.any():
        return first

    def pair(flags: np.ndarray) -> str:
        row = int(flags.argmax())
        if samples[row] == samples[first[row]]:
            return f"The sample {samples[row]} is there {(samples == samples[row]).sum()} times"
        evidence = f", {names[row]}" if names[row] == names[first[row]] else " by their values and outcome"
        return f"The samples {samples[first[row]]}, {samples[row]} belong to one patient{evidence}"

    outcomes = cohort.y.keys + 2j * cohort.y.competing if isinstance(cohort.y, Outcome) else cohort.y
    if outcomes is not None and how != "first" and (differ := outcomes != outcomes[first]).any():
        raise InputError(
            f"{pair(differ)}, but their outcomes differ. Correct that, keep one of them, or give different patients "
            "different IDs."
        )
    if how == "refuse":
        raise InputError(f"{pair(later)}. A patient must not count twice. {_WAYS_OUT}")
    if how is None and (unlike := later & ~are_replicates(values, first)).any():
        raise InputError(
            f"{pair(unlike)}. A patient must not count twice, and these differ too much to be replicates (tumour and "
            f"normal tissue?). {_WAYS_OUT}"
        )
    return first


def _pairs_with_one_label(labels: pd.Index) -> np.ndarray:
    """(pairs, 2): each row that repeats a label, with the first row that has it."""
    rows = np.arange(len(labels))
    _, starts, codes = np.unique(pd.factorize(labels)[0], return_index=True, return_inverse=True)
    return np.column_stack((starts[codes], rows))[(starts[codes] != rows) & labels.to_flat_index().notna()]


def _patient_column(cohort: Cohort) -> str | None:
    """A column that names some patient twice: by its heading, or as samples that share a value share the outcome."""
    columns = {name: cells.dropna() for name, cells in cohort.facts.reset_index(drop=True).items()}
    repeating = {name: cells for name, cells in columns.items() if cells.duplicated().any()}
    for name, cells in repeating.items():
        if vocabulary.PATIENT_ID.fullmatch(vocabulary.plain(str(name))) and is_text(cells):
            return name
    if cohort.survival is None:
        return None
    outcomes = pd.Series(np.unique(cohort.outcome.keys, return_inverse=True)[1])
    sizes = np.bincount(outcomes)[outcomes]
    chance_of_a_tie = (sizes.mean() - 1) / max(1, len(cohort) - 1)
    for name, cells in repeating.items():
        if cells.nunique() < len(cohort) / MOST_SAMPLES or _follows_from_time(cells, cohort.outcome.time[cells.index]):
            continue
        later = cells.index[cells.duplicated()]
        same = (outcomes.groupby(cells, observed=True).transform("first") == outcomes)[later]
        telling = same[~same | ~is_common(sizes[later], len(cohort))]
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


def without_shared(cohorts: Mapping[str, Cohort]) -> dict[str, Cohort]:
    """The cohorts, in one unit of time, without the patients whom an earlier one has too.

    A cohort without outcomes enters no figure, so it keeps everyone.
    """
    kept = dict(cohorts)
    compared = cache(Compared)
    for first, second in combinations([name for name, cohort in kept.items() if cohort.survival is not None], 2):
        later, shared = kept[second], _shared_with(compared(kept[second]), compared(kept[first]))
        if shared.all():
            raise InputError(f"Every patient of {second} is in {first} too. Leave out one of the two cohorts.")
        if shared.any():
            later.account.warn(
                f"{second} shares {counted(shared.sum(), 'patient')} with {first}, where alone they count: "
                f"{listed(later.ids[shared])}."
            )
            later.account.exclude("patient", "who are in another cohort too", later.ids[shared])
            kept[second] = later.among(~shared)
    return kept


def _shared_with(cohort: Compared, other: Compared) -> np.ndarray:
    ours, theirs = cohort.patients, other.patients
    same_id = ours.isin(theirs)
    shared = same_id & cohort.has_accession
    # P1 of one cohort is P1 of another only if most such pairs have the same outcome.
    own = cohort.outcome[same_id, None]
    alike = (own.event == other.outcome.event) & np.isclose(other.outcome.time, own.time, rtol=0.02)
    agree = (alike & (ours[same_id].to_numpy()[:, None] == theirs.to_numpy())).any(axis=1)
    telling = agree[~agree | ~is_common(alike.sum(axis=1), len(theirs))]
    if telling.sum() > len(telling) / 2:
        shared |= same_id
    shared[find_shared(cohort, other)[:, 0]] = True
    return shared


def with_own_ids(cohort: Cohort, name: str, others: list[Cohort]) -> Cohort:
    """The cohort with its name before each ID, if another uses some of these IDs for other patients."""
    if not any(other is not cohort and cohort.ids.isin(other.ids).any() for other in others):
        return cohort
    ids = f"{name}:" + cohort.ids.map(str)
    cohort.account.say(f"Other cohorts use the same IDs for other patients, so these are named {ids[0]} and so on.")
    return replace(cohort, clinical=cohort.clinical.set_axis(ids))
