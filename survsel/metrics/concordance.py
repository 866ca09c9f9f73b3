"""The weighted share of pairs that a score puts in the right order, with each patient's part in its error."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from survsel.cohort.outcome import Outcome
from survsel.compiling import kernel

NO_PAIRS = "no event can be compared with a patient who outlasted it"


class Measure(NamedTuple):
    """``influence`` (n,) has the variance of ``estimate`` as its sum of squares. ``note`` says why a figure is NaN."""

    estimate: float
    influence: np.ndarray
    note: str = ""

    @classmethod
    def missing(cls, patients: int, reason: str) -> "Measure":
        return cls(np.nan, np.zeros(patients), reason)

    @classmethod
    def means_of(cls, values: np.ndarray) -> list["Measure"]:
        """The mean of each row of ``values`` (m, n), which has one value for each patient."""
        means = values.mean(axis=1)
        return list(map(cls, means.tolist(), (values - means[:, None]) / values.shape[1]))

    @property
    def variance(self) -> float:
        return float(self.influence @ self.influence)

    def minus(self, other: "Measure") -> "Measure":
        """The paired difference, on the same patients."""
        return Measure(self.estimate - other.estimate, self.influence - other.influence, self.note or other.note)


def average(
    measures: Sequence[Measure], rows: Sequence[np.ndarray], patients: int, weights: np.ndarray, parts: str = "folds"
) -> Measure:
    """The mean over folds, whose ``rows`` may overlap: a patient held out again adds no new information."""
    estimates = np.array([measure.estimate for measure in measures])
    known = np.flatnonzero(~np.isnan(estimates) & (weights > 0))
    reason = next((measure.note for measure in measures if np.isnan(measure.estimate)), "")
    if not len(known):
        return Measure.missing(patients, reason)
    influence, shares = np.zeros(patients), weights[known] / weights[known].sum()
    for place, share in zip(known.tolist(), shares, strict=True):
        influence[rows[place]] += measures[place].influence * share
    note = f"from {len(known)} of {len(measures)} {parts}; in the others, {reason}" if reason else ""
    return Measure(float(np.average(estimates[known], weights=weights[known])), influence, note)


@kernel
def _count_pairs(
    ranks: np.ndarray,
    own: np.ndarray,
    other: np.ndarray,
    order: np.ndarray,
    key: np.ndarray,
    strata: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Pair each patient with those of their stratum who come before them in ``order`` and have another ``key``.

    A pair weighs ``own`` times its partner's ``other``. ``counts`` (2, m, n) gains the pairs in which the partner has
    the lower rank, with equal ranks counting half, and all the pairs.
    """
    tree = np.empty(len(order) + 2)  # a Fenwick tree over ranks
    for score in range(len(ranks)):
        added, total = 0, 0.0
        for place in range(len(order)):
            row = order[place]
            if place == 0 or strata[row] != strata[order[place - 1]]:
                added, total = place, 0.0
                for node in range(len(tree)):
                    tree[node] = 0.0
            while key[order[added]] != key[row]:
                weight, node = other[score, order[added]], ranks[score, order[added]] + 1
                while node < len(tree):
                    tree[node] += weight
                    node += node & -node
                added, total = added + 1, total + weight
            for through in range(2):
                node = ranks[score, row] + through
                while node > 0:
                    counts[0, score, row] += own[score, row] * tree[node] / 2
                    node -= node & -node
            counts[1, score, row] += own[score, row] * total


class Pairs:
    """The pairs, within strata, of an event and a patient who outlasted it or was censored at the same time."""

    def __init__(self, outcome: Outcome, strata: np.ndarray):
        self._event, self._strata = outcome.event, np.array(strata, np.int64)
        self._key = 2 * np.sort(outcome.time).searchsorted(outcome.time) - outcome.event
        self._rising = np.lexsort((self._key, self._strata))
        self._falling = self._rising[::-1].copy()

    def concordances(
        self, risks: np.ndarray, earlier: np.ndarray | float = 1.0, later: np.ndarray | float = 1.0
    ) -> list[Measure]:
        """For each row of ``risks`` (m, n), the share of pairs in which the higher risk has the event first.

        A pair weighs ``earlier`` of its first patient times ``later`` of its second. One row of risks may be given
        with m rows of weights.
        """
        patients = len(self._key)
        ranked = np.array([np.sort(risk).searchsorted(risk) for risk in risks], np.int64).reshape(len(risks), patients)
        ranks, first, second = (
            np.array(values, order="C") for values in np.broadcast_arrays(ranked, earlier * self._event, later)
        )
        counts = np.zeros((2, *ranks.shape))
        _count_pairs(ranks, first, second, self._falling, self._key, self._strata, counts)
        _count_pairs(patients - 1 - ranks, second, first, self._rising, self._key, self._strata, counts)
        concordant, comparable = counts
        totals = comparable.sum(axis=1)
        divisors = np.where(totals > 0, totals, 1)
        shares = concordant.sum(axis=1) / divisors
        influences = (concordant - shares[:, None] * comparable) / (divisors[:, None] / 2)
        return [
            Measure(share, influence) if total else Measure.missing(patients, NO_PAIRS)
            for share, influence, total in zip(shares.tolist(), influences, totals.tolist(), strict=True)
        ]


def concordance(risk: np.ndarray, outcome: Outcome, strata: np.ndarray) -> Measure:
    """Harrell's C with its error."""
    return Pairs(outcome, strata).concordances(risk[None])[0]


def harrell_c(risk: np.ndarray, outcome: Outcome, strata: np.ndarray | None = None) -> float:
    """Harrell's C; NaN if no pair is comparable."""
    strata = np.zeros(len(outcome), int) if strata is None else np.unique(strata, return_inverse=True)[1]
    return concordance(np.asarray(risk, float), outcome, strata).estimate
