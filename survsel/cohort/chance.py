"""The statistics that the checks of a cohort share: ranks, near neighbours, and what is beyond chance."""

import numpy as np
from scipy.special import pdtrc

# How often one rule may fire on a cohort that has no such fault.
FALSE_ALARM = 1e-4
# Among matches that are beyond chance only when taken together, the share that may be wrong.
FALSE_DISCOVERY = 0.02
# Enough neighbours to show how crowded a patient's surroundings are, and few enough to lie in one subtype.
NEIGHBOURS = 16
# 2^25 is more than any assay counts, so no logged value is larger.
LARGEST_LOG = 25
# Of one patient.
MOST_SAMPLES = 6
# Patients or events behind any figure that is shared.
FEWEST_SHOWN = 5


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """Each column's ranks, scaled to lie between -0.5 and 0.5. Ties share their mean rank, and gaps are 0."""
    columns = np.ascontiguousarray(values.T)
    order = columns.argsort(axis=1) + len(values) * np.arange(len(columns))[:, None]
    ordered = columns.ravel()[order]
    starts_run = np.ones(ordered.shape, bool)
    starts_run[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(starts_run)
    lengths = np.diff(starts, append=columns.size)
    ranks = np.empty(columns.shape)
    ranks.ravel()[order.ravel()] = np.repeat(starts % len(values) + lengths / 2, lengths)
    is_known = ~np.isnan(columns)
    return np.where(is_known, ranks / np.maximum(is_known.sum(axis=1, keepdims=True), 1) - 0.5, 0.0).T


def evenly(items: np.ndarray, most: int) -> np.ndarray:
    """At most so many of ``items``, at even steps."""
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]


def are_too_few(known: np.ndarray | int, patients: np.ndarray | int) -> np.ndarray:
    """Whether so many ``known`` values of a column would make its mean and spread those of a few of the patients."""
    return known < np.minimum(patients / 2, FEWEST_SHOWN)


def is_common(count: np.ndarray, patients: int) -> np.ndarray:
    """Whether so many patients have an outcome, as at the end of a study, that it says nothing of who is who."""
    return count > max(MOST_SAMPLES, patients / 10)


def resolution(values: np.ndarray) -> float:
    """The smallest step between these values, which is at least the step to which they were rounded."""
    steps = np.diff(np.unique(values[np.isfinite(values)]))
    return float(steps.min()) if len(steps) else 0.0


def nearest(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns of each row's `NEIGHBOURS` smallest distances, and those distances, nearest first."""
    count = min(NEIGHBOURS, distances.shape[1])
    columns = np.argpartition(distances, count - 1, axis=1)[:, :count]
    closest = np.take_along_axis(distances, columns, axis=1)
    return np.take_along_axis(columns, closest.argsort(axis=1), axis=1), np.sort(closest, axis=1)


def dimension(closest: np.ndarray, genes: int) -> float:
    """In how many dimensions the patients spread, from their sorted distances to their neighbours.

    In d dimensions, the number of patients within a distance r grows as r^d. So the nearest one lies within a fraction
    f of the distance to the next with probability f^d, however the genes are distributed or correlated. The nearer half
    of the neighbours is not used here, since it may be copies.
    """
    outer = closest.shape[1]
    inner = (outer + 1) // 2
    growth = np.log(closest[:, outer - 1] / closest[:, inner - 1]).mean()
    return float(min(np.log(outer / inner) / max(growth, 1e-9), genes))


def beyond_chance(p: np.ndarray, largest: np.ndarray | float = 1.0, copies: int = 1) -> np.ndarray:
    """Which p-values are too small for chance, either alone or because there are so many of them.

    A test that cannot give more than ``largest`` gives NaN otherwise. Each finding appears ``copies`` times.
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    limits = np.sort(np.broadcast_to(largest, p.shape))
    below = np.searchsorted(limits, p[order])
    expected = np.append(0.0, limits.cumsum())[below] + (len(p) - below) * p[order]
    found = np.arange(1, len(order) + 1)
    is_excess = pdtrc(np.ceil(found / copies) - 1, expected / copies) < FALSE_ALARM / found
    # Only the tests that are left can still give a false finding.
    left = 1 - (found - 1) / max(int(np.count_nonzero(limits)), 1)
    # The last finding must also follow closely on those before it, and not merely shelter behind them.
    step = (expected - np.append(np.zeros(copies), expected)[: len(order)]) / copies
    accepted = np.flatnonzero(is_excess & (np.maximum(expected / found, 2 * step) * left <= FALSE_DISCOVERY))
    if not len(accepted):
        return np.zeros(len(p), bool)
    return p <= p[order[accepted[-1]]]
