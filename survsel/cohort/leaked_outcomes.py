"""Finds the columns that track follow-up or status as no gene can.

A gene acts on the hazard. However strong, it leaves the time of each death to chance, and it has no hold on when the
study lost sight of the living. Each bound below is the correlation that a gene of 3 log hazard per standard deviation
reaches, which is several times the strongest known.
"""

import numpy as np
from scipy.special import betainc, gammaln, ndtri

from survsel.cohort.chance import FALSE_ALARM, centred_ranks
from survsel.cohort.clinical_columns import MOST_LEVELS

_WITH_TIME, _WITH_CENSORING, _WITH_STATUS = 0.92, 0.5, 0.75
# Standard errors by which a bound must be passed: even a gene at the bound does so once in 2,000 cohorts.
_MARGIN = -ndtri(5 * FALSE_ALARM)
# More columns than any table has outcomes.
_CROWD = 20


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


def confirm(values: np.ndarray, event: np.ndarray, time: np.ndarray, columns: int, are_continuous: bool) -> np.ndarray:
    """For each column of ``values``, suspects from among so many ``columns``, how it tracks the outcome, or ""."""
    level = FALSE_ALARM / columns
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
        "it sorts the patients by their survival time": (
            are_continuous & (_chance_of_steps(values, time, event) < level)
        ),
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


def follows_outcome(chosen: np.ndarray, event: np.ndarray, time: np.ndarray) -> bool:
    """Whether this part of the patients follows the status, or a cut in time, as nothing known at the start does."""
    column = chosen[:, None] * 1.0
    status = _Correlation(column, event)
    by_status = status.chance[0] < FALSE_ALARM and status.size[0] > _WITH_STATUS
    return bool(by_status or _chance_of_steps(column, time, event)[0] < FALSE_ALARM)


def _chance_of_steps(values: np.ndarray, time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """For each column that only rises or only falls with time, as "long survivor" does, the chance of that; else 1.

    It may do so among all patients, or among those with an event, as "died within two years" does.
    """
    chances, order = np.ones(values.shape[1]), np.argsort(time)
    for rows in (order[event[order]], order):
        steps, is_tied = np.diff(values[rows], axis=0), np.diff(time[rows]) == 0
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
