"""Finds the columns among the genes that are none: outcomes under any name, and clinical measurements.

A gene acts on the hazard. However strong, it leaves the time of each death to chance, and it has no hold on when the
study lost sight of the living. Each bound below is the correlation that a gene of 3 log hazard per standard deviation
reaches, which is several times the strongest known.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc, gammaln, ndtri

from survsel.cohort import vocabulary
from survsel.cohort.chance import FALSE_ALARM, centred_ranks, evenly
from survsel.cohort.clinical_columns import FEWEST, MOST_LEVELS, Summary, find_beside_genes, find_clinical
from survsel.cohort.frames import as_numbers
from survsel.cohort.outcome import Outcome
from survsel.errors import InputError

# Every column is screened on so many of the dead and of the living; suspects are then judged on all patients.
_SAMPLE, _BLOCK = 40, 2000
# These words are genes too, in people, mice or flies.
_ALSO_GENES = ("efs", "stat", "ind", "arm")
_PHRASE = re.compile(r"[A-Za-z]{2}[ _][A-Za-z]{3}")
_WITH_TIME, _WITH_CENSORING, _WITH_STATUS = 0.92, 0.5, 0.75
# Standard errors by which a bound must be passed: even a gene at the bound does so once in 2,000 cohorts.
_MARGIN = -ndtri(5 * FALSE_ALARM)
# More columns than any table has outcomes.
_CROWD = 20
CONTROL = "it is a control probe, a decoy or a total"


class NonGene(NamedTuple):
    """A column to set aside. ``reason`` completes the sentence "It was set aside because ..."."""

    name: str
    kind: Literal["outcome", "clinical", "control"]
    reason: str


def find_non_genes(
    values: np.ndarray, names: Sequence[str], outcome: Outcome | None, cohorts: np.ndarray | None = None
) -> list[NonGene]:
    """The columns of ``values`` (patients, columns) that are no genes, in their order.

    ``cohorts`` labels the rows of stacked cohorts, each of which is judged by itself.
    """
    names = [str(name) for name in names]
    outcomes, clinical = _by_name(names)
    labels = np.zeros(len(values)) if cohorts is None else np.asarray(cohorts)
    for rows in (np.flatnonzero(labels == label) for label in np.unique(labels)):
        if len(rows) < FEWEST or not names:
            continue
        if outcome is None:
            summary = _survey(values, evenly(rows, 2 * _SAMPLE), None)[0]
        else:
            summary, tracking = _by_outcome(values, rows, outcome)
            outcomes = tracking | outcomes
        clinical = find_clinical(values, names, rows, summary) | clinical
        clinical |= find_beside_genes(names, summary, [*outcomes, *clinical])
    found = {column: NonGene(names[column], "clinical", reason) for column, reason in clinical.items()}
    found |= {column: NonGene(names[column], "outcome", reason) for column, reason in outcomes.items()}
    found |= {column: NonGene(names[column], "control", CONTROL) for column in vocabulary.controls(names)}
    return [found[column] for column in sorted(found)]


def _survey(values: np.ndarray, rows: np.ndarray, event: np.ndarray | None) -> tuple[Summary, np.ndarray]:
    """One pass over these rows, a block of columns at a time."""
    summaries, scores = [], []
    for start in range(0, values.shape[1], _BLOCK):
        sample = np.ascontiguousarray(values[rows, start : start + _BLOCK], float)
        summaries.append(Summary.of(sample))
        scores.append(np.zeros(0) if event is None else screen(sample, event[rows]))
    return Summary(*map(np.concatenate, zip(*summaries, strict=True))), np.hstack(scores)


def _by_outcome(values: np.ndarray, rows: np.ndarray, outcome: Outcome) -> tuple[Summary, dict[int, str]]:
    rows = rows[np.argsort(outcome.time[rows], kind="stable")]
    sampled = np.concatenate([evenly(rows[outcome.event[rows] == status], _SAMPLE) for status in (False, True)])
    summary, scores = _survey(values, sampled, outcome.event)
    columns = suspects(scores)
    leading = values[np.ix_(rows, columns)].astype(float).clip(-1e100, 1e100)
    reasons = confirm(leading, outcome[rows], values.shape[1], summary.are_continuous)
    return summary, {column: str(reason) for column, reason in zip(columns, reasons, strict=True) if reason}


def _by_name(names: list[str]) -> tuple[dict[int, str], dict[int, str]]:
    """The columns named as outcomes, and those named as clinical facts, with the reasons."""
    meanings = {int(column): _meaning(names[column]) for column in vocabulary.worded(names)}
    # "programmed cell death 1" or "hypoxia_score" is a gene or a pathway if most columns are named like it.
    are_described = np.mean([bool(_PHRASE.search(name)) for name in names[:: len(names) // 50 + 1]] or 0) > 0.5
    outcomes, clinical = {}, {}
    for column, meaning in meanings.items():
        # A few columns may all be covariates, such as "recurrence_score".
        is_doubtful = len(names) < FEWEST or (are_described and _PHRASE.search(names[column]))
        if meaning == "outcome" or (meaning == "mentions outcome" and not is_doubtful):
            outcomes[column] = "its name is that of an outcome"
        elif meaning == "clinical" and not is_doubtful:
            clinical[column] = "its name is that of a clinical fact"
    return outcomes, clinical


def _meaning(name: str) -> Literal["outcome", "mentions outcome", "clinical", ""]:
    if name.lower() in _ALSO_GENES:
        return ""
    if vocabulary.is_endpoint(name):
        return "outcome" if vocabulary.outcome_name(name) else "mentions outcome"
    return "clinical" if vocabulary.is_clinical(name) else ""


def require_known_at_start(clinical: pd.DataFrame, outcome: Outcome, covariates: Sequence[str] | None = None) -> None:
    """Refuse a clinical predictor that was derived from the outcome.

    The levels of the ``covariates`` (by default, of every column) are judged too. Strata may differ without limit.
    """
    numbers = clinical.select_dtypes(["number", "bool"])
    found = find_non_genes(as_numbers(numbers), list(numbers), outcome)
    reasons = {column.name: column.reason for column in found if column.kind == "outcome"}
    for name in clinical if covariates is None else covariates:
        codes, levels = pd.factorize(clinical[name])
        groups = (codes == code for code in range(len(levels)))
        if len(levels) <= MOST_LEVELS and any(follows_outcome(group, outcome) for group in groups):
            reasons.setdefault(name, "its levels follow the status or the survival time")
    for name, reason in reasons.items():
        raise InputError(
            f"The column {name} cannot be a predictor, because {reason}. A covariate or stratum must be known at the "
            "start of follow-up: leave it out."
        )


def screen(sample: np.ndarray, event: np.ndarray) -> np.ndarray:
    """(5, columns): rough scores of how closely each column follows the outcome. The rows are in time order."""
    living, dead = sample[~event], sample[event]
    trends = np.zeros((2, sample.shape[1]))
    for trend, group in zip(trends, (living, dead), strict=True):
        for lag in {len(group) // 2, len(group) // 4, len(group) // 8} - {0}:
            trend += _rises(group[:-lag], group[lag:])
    pairs = max(len(living), len(dead)) if len(living) and len(dead) else 0
    status = _rises(np.resize(living, (pairs, sample.shape[1])), np.resize(dead[::-1], (pairs, sample.shape[1])))
    gaps = (event - event.mean()) @ np.isnan(sample)
    return np.abs([*trends, trends.sum(axis=0), status, gaps])


def suspects(scores: np.ndarray) -> np.ndarray:
    """The columns that lead on any score of `screen`."""
    count = min(_CROWD + 4, scores.shape[1])
    return np.unique(np.argpartition(-scores, count - 1, axis=1)[:, :count])


def confirm(values: np.ndarray, outcome: Outcome, columns: int, are_continuous: bool) -> np.ndarray:
    """For each column of ``values``, suspects from among so many ``columns``, how it tracks the outcome, or ""."""
    event, time, level = outcome.event, outcome.time, FALSE_ALARM / columns
    overall, dead, living = (
        _Correlation.of_ranks(values[rows], time[rows]) for rows in (np.ones_like(event), event, ~event)
    )
    follows_time = overall.chance < level
    # A batch can go with the date of entry, and so with censoring; but then a crowd of genes does.
    crowd = np.sort(living.size)[-min(_CROWD, len(living.size) // 2 + 1)] if columns > 5 else 0.0
    bound = np.clip(crowd, _WITH_CENSORING, _WITH_TIME)
    status, gaps = _Correlation(values, event), _Correlation(np.isnan(values) * 1.0, event)
    levels = 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)
    is_coded = levels <= 3
    # Among covariates, the date of entry falls with the time of censoring, and sites differ in their follow-up.
    is_follow_up = are_continuous | (living.rises & (levels > MOST_LEVELS))
    rules = {
        "it follows the survival time more closely than a gene can": follows_time & overall.exceeds(_WITH_TIME),
        "it gives the time of the events": (dead.chance < level) & dead.exceeds(_WITH_TIME),
        "it sorts the patients by their survival time": (are_continuous & (_chance_of_steps(values, outcome) < level)),
        "it follows the time of the censored patients, which a gene cannot": (
            (follows_time | (living.chance < level)) & living.exceeds(bound) & is_follow_up
        ),
        "it is often the follow-up time and never more, like the time to another endpoint": (
            _has_time_as_ceiling(values, time, follows_time) | _is_often_the_time(values, time)
        ),
        "it follows the status more closely than a gene can": (
            (status.chance < level) & (status.exceeds(_WITH_STATUS) | (are_continuous & is_coded & (status.size > 0.5)))
        ),
        "whether it is missing depends on the status": (gaps.chance < level) & (gaps.size > 0.5),
    }
    return np.select(list(rules.values()), list(rules), "")


def follows_outcome(chosen: np.ndarray, outcome: Outcome) -> bool:
    """Whether this part of the patients follows the status, or a cut in time, as nothing known at the start does."""
    column = chosen[:, None] * 1.0
    status = _Correlation(column, outcome.event)
    by_status = status.chance[0] < FALSE_ALARM and status.size[0] > _WITH_STATUS
    return bool(by_status or _chance_of_steps(column, outcome)[0] < FALSE_ALARM)


def _chance_of_steps(values: np.ndarray, outcome: Outcome) -> np.ndarray:
    """For each column that only rises or only falls with time, as "long survivor" does, the chance of that; else 1.

    It may do so among all patients, or among those with an event, as "died within two years" does.
    """
    chances, order = np.ones(values.shape[1]), np.argsort(outcome.time)
    for rows in (order[outcome.event[order]], order):
        steps, is_tied = np.diff(values[rows], axis=0), np.diff(outcome.time[rows]) == 0
        is_sorted = ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)) & ~steps[is_tied].any(axis=0)
        for column in np.flatnonzero(is_sorted):
            sizes = np.unique(values[rows, column], return_counts=True)[1]
            chances[column] = 2 * np.exp(gammaln(sizes + 1).sum() - gammaln(len(rows) + 1))
    return chances


def _rises(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    return ((later > earlier).view(np.int8) - (later < earlier).view(np.int8)).sum(axis=0, dtype=np.int16)


class _Correlation:
    """Of each column with a target, over the patients who have a value: its ``size`` and its ``chance`` under none."""

    def __init__(self, values: np.ndarray, target: np.ndarray) -> None:
        is_known = ~np.isnan(values)
        known = is_known.sum(axis=0)
        target = target if target.ndim == 2 else target[:, None]
        x, y = (np.where(is_known, part, 0.0) for part in (values, target))
        x, y = (is_known * (part - part.sum(axis=0) / np.maximum(known, 1)) for part in (x, y))
        x, y = (part / np.maximum(np.linalg.norm(part, axis=0), 1e-12) for part in (x, y))
        signed = (x * y).sum(axis=0)
        self.size, self.rises = np.minimum(np.abs(signed), 1 - 1e-12), signed > 0
        # A column that is level but for a few patients rests on those few. This count is n for ranks without ties.
        telling = 2 / np.maximum(np.maximum(np.square(x * x).sum(axis=0), np.square(y * y).sum(axis=0)), 1e-12)
        self.patients = np.maximum(np.minimum(known, telling), 3)
        perfect_order = 2 * np.exp(-gammaln(self.patients + 1))
        self.chance = np.maximum(betainc(self.patients / 2 - 1, 0.5, 1 - self.size**2), perfect_order)

    @classmethod
    def of_ranks(cls, values: np.ndarray, time: np.ndarray) -> "_Correlation":
        is_gap = np.isnan(values)
        times = np.where(is_gap, np.nan, time[:, None]) if is_gap.any() else time[:, None]
        return cls(np.where(is_gap, np.nan, centred_ranks(values)), centred_ranks(times))

    def exceeds(self, bound: float) -> np.ndarray:
        """Fisher's test that the true correlation is above ``bound``."""
        return (np.arctanh(self.size) - np.arctanh(bound)) * np.sqrt(self.patients - 3) > _MARGIN


def _is_often_the_time(values: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Exact matches tell even in a small cohort, unless times are so coarse that a count could equal them."""
    are_fine = len(np.unique(time)) > 0.8 * len(time)
    matches = (values == time[:, None]).sum(axis=0)
    return are_fine & (matches >= max(5, len(time) / 5)) & ~(values > time[:, None]).any(axis=0)


def _has_time_as_ceiling(values: np.ndarray, time: np.ndarray, follows_time: np.ndarray) -> np.ndarray:
    """Whether the highest ratios of value to time crowd together, early and late, in any unit and perhaps logged.

    A gene's ratios have a long upper tail, since even patients at low risk may die early.
    """
    has_ceiling = np.zeros(len(follows_time), bool)
    for column in np.flatnonzero(follows_time):
        rows = ~np.isnan(values[:, column]) & (time > 0)
        value, times = values[rows, column], time[rows]
        unlogged = [base**value - 1 for base in (2, np.e, 10)] if value.max() < 20 else []
        for ratio in (scaled / times for scaled in (value, *unlogged)):
            high, highest = np.quantile(ratio, [0.7, 0.96])
            early, late = np.quantile(times[ratio >= high], [0.2, 0.8])
            has_ceiling[column] |= len(times) >= 30 and high > 0.7 * highest > 0 and late > 2 * early
    return has_ceiling
