"""Harrell's and Uno's concordance, in O(n log n)."""

import numpy as np

from survsel.compiling import kernel
from survsel.metrics.measure import Measure


@kernel
def _count_earlier(ranks: np.ndarray, entered: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> None:
    """For each row i, the weight of rows before ``entered[i]`` with a lower rank, counting equal ranks half."""
    tree = np.empty(len(ranks) + 2)  # a Fenwick tree over ranks
    for node in range(len(tree)):
        tree[node] = 0.0
    added = 0
    for row in range(len(ranks)):
        while added < entered[row]:
            node = ranks[added] + 1
            while node < len(tree):
                tree[node] += weights[added]
                node += node & -node
            added += 1
        counts[row] = 0.0
        for through in range(2):
            node = ranks[row] + through
            while node > 0:
                counts[row] += tree[node] / 2
                node -= node & -node


def _beaten(risk: np.ndarray, key: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each patient, the weight of those with a greater key: of lower risk (ties count half), and in all."""
    order = np.argsort(-key, kind="stable")
    entered = np.searchsorted(-key[order], -key[order])
    counts, lower, everyone = np.empty((3, len(risk)))
    _count_earlier(np.searchsorted(np.sort(risk), risk[order]), entered, weights[order], counts)
    lower[order], everyone[order] = counts, np.append(0.0, np.cumsum(weights[order]))[entered]
    return lower, everyone


def pair_counts(
    risk: np.ndarray, event: np.ndarray, time: np.ndarray, strata: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(2, n): the concordant and the comparable pairs that each patient is part of, within strata.

    A pair has the weight of its earlier death. A patient censored at the time of a death counts as outliving it.
    """
    counts = np.zeros((2, len(risk)))
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        key = 2 * np.searchsorted(np.sort(time[rows]), time[rows]) - event[rows]
        as_death = weights[rows] * event[rows]
        counts[:, rows] = as_death * np.array(_beaten(risk[rows], key, np.ones(len(rows))))
        counts[:, rows] += _beaten(-risk[rows], -key, as_death)
    return counts


def concordance(
    risk: np.ndarray, event: np.ndarray, time: np.ndarray, strata: np.ndarray, weights: np.ndarray | None = None
) -> Measure:
    """The weighted share of comparable pairs in which the higher risk dies first."""
    concordant, comparable = pair_counts(risk, event, time, strata, np.ones(len(time)) if weights is None else weights)
    if not comparable.any():
        return Measure.missing(len(time), "no death can be compared with a patient who outlived it")
    share = concordant.sum() / comparable.sum()
    return Measure(float(share), (concordant - share * comparable) / (comparable.sum() / 2))


def harrell_c(risk: np.ndarray, event: np.ndarray, time: np.ndarray, strata: np.ndarray | None = None) -> float:
    """Harrell's C; NaN if no pair is comparable."""
    strata = np.zeros(len(time), int) if strata is None else strata
    return concordance(np.asarray(risk, float), np.asarray(event, bool), np.asarray(time, float), strata).estimate
