"""Who is at risk at each death, worked out once for every fit on the same patients."""

from copy import copy
from itertools import pairwise

import numpy as np

from survsel.cox import kernels
from survsel.errors import require_choice

TIES = ("efron", "breslow")


class RiskSets:
    """The risk sets of a cohort. Every array that its methods take or give is sorted by ``order``.

    Patients are sorted by stratum, then from the latest time to the earliest, with deaths last among equal times.
    A risk set is then a run of rows from the start of its stratum.
    """

    def __init__(self, event: np.ndarray, time: np.ndarray, strata: np.ndarray | None = None, ties: str = "efron"):
        require_choice("ties", ties, TIES)
        strata = np.zeros(len(time), int) if strata is None else strata
        self.order = np.lexsort((event, -time, strata))
        self.event, self.time, self.strata = event[self.order], time[self.order], strata[self.order]
        self.ties = ties

        opens_stratum = np.concatenate(([True], self.strata[1:] != self.strata[:-1]))
        self.bounds = np.append(np.flatnonzero(opens_stratum), len(time))
        differs = (self.time[1:] != self.time[:-1]) | (self.event[1:] != self.event[:-1])
        opens_tie = opens_stratum | np.concatenate(([True], differs))
        tie_bounds = np.append(np.flatnonzero(opens_tie), len(time))
        deaths = np.flatnonzero(self.event)
        tie = np.cumsum(opens_tie)[deaths]
        first, upper = tie_bounds[tie - 1], tie_bounds[tie]
        share = (deaths - first) / (upper - first) if ties == "efron" else np.zeros(len(deaths))
        lower = np.where(opens_stratum[first], 0, first)  # the running total at row 0 is always zero
        # Unsigned indices spare the kernels a check for negative ones.
        bounds, upper, lower = (array.astype(np.uint64) for array in (self.bounds, upper, lower))
        self.arrays: kernels.Sets = (self.event.astype(float), bounds, upper, lower, share)

    def __len__(self) -> int:
        return len(self.order)

    def evaluate(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """Partial log-likelihood of risk scores, and the events expected of each patient under them."""
        work = np.empty((5, len(self) + 1))
        return kernels.evaluate(np.array(scores, float), self.arrays, work), work[0, :-1]

    def information(self, variables: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The information matrix of ``variables`` (k, n) where the risk scores are ``scores``."""
        work = np.empty((5, len(self) + 1))
        kernels.evaluate(np.array(scores, float), self.arrays, work)
        return kernels.information(np.array(variables, float, order="C"), self.arrays, work, True)

    def means(self, variables: np.ndarray, hazard: np.ndarray) -> np.ndarray:
        """(k, deaths): the mean of ``variables`` (k, n) among those at risk at each death, weighted by ``hazard``."""
        _, _, upper, lower, share = self.arrays
        weighted = np.vstack((hazard, variables * hazard))
        totals = np.zeros((len(weighted), len(self) + 1))
        for start, end in pairwise(self.bounds):
            totals[:, start + 1 : end + 1] = weighted[:, start:end].cumsum(axis=1)
        sums = (1 - share) * totals[:, upper] + share * totals[:, lower]
        return sums[1:] / sums[0]

    def among(self, rows: np.ndarray) -> "RiskSets":
        """The risk sets of these rows, given in rising order, which they keep."""
        return RiskSets(self.event[rows], self.time[rows], self.strata[rows], self.ties)

    def with_events(self, events: np.ndarray) -> "RiskSets":
        """The same risk sets, with their deaths credited to patients in fractions. Each stratum must keep its total."""
        changed = copy(self)
        changed.arrays = (np.array(events, float), *self.arrays[1:])
        return changed

    def centred(self, variables: np.ndarray) -> np.ndarray:
        """Variables (k, n) less their mean in each stratum, which changes no likelihood and speeds up fits."""
        sizes = np.diff(self.bounds)
        means = np.add.reduceat(variables, self.bounds[:-1], axis=1) / sizes
        return np.ascontiguousarray(variables - np.repeat(means, sizes, axis=1))

    def unsorted(self, values: np.ndarray) -> np.ndarray:
        """Per-patient values put back in the patients' own order."""
        restored = np.empty_like(values)
        restored[..., self.order] = values
        return restored
