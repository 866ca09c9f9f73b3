"""Lists whose weights on log values sum to zero, so that a sample's amount of RNA cancels.

Screening and search see every patient's values shifted by a large, meaningless amount, which only such weights undo.
The list that they find is then fitted under the exact constraint.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from survsel.cox.ridge import Fit
from survsel.cox.risk_sets import RiskSets
from survsel.methods.gene_matrix import WIDEST_SPREAD
from survsel.methods.training import Training
from survsel.objectives.cox import CoxLoss, unexplained

SHIFT = 5.0  # in the typical gene's standard deviations, which leaves a 25th of the sum that free weights would have
CLEAR_OF_FLOOR = 2.0  # in log2, between nine in ten of a gene's values and what was added before the log
UNFIT = 1e6  # a penalty that keeps a gene out while there is any other


class Balance(NamedTuple):
    """For each candidate: its standard deviation within cohorts, and a further ridge penalty."""

    scale: np.ndarray
    penalty: np.ndarray

    @classmethod
    def of(cls, training: Training) -> "Balance":
        """A gene that hardly varies, or is barely detected, does not follow the amount of RNA, and cannot cancel it."""
        (centers, scales), preparation = training.matrix.scaling, training.cohort.origin.preparation
        scale = np.sqrt((scales**2).mean(axis=0))
        least = np.median(scale[scale > 0]) / WIDEST_SPREAD
        is_fit = (scale > least) & (scales > 0).all(axis=0)
        if preparation.get("transform") in ("log2", "logcpm"):
            is_clear = (centers - 1.28 * scales > np.log2(preparation.get("added", 1)) + CLEAR_OF_FLOOR).all(axis=0)
            is_fit &= is_clear if (is_fit & is_clear).sum() > 1 else True
        return cls(np.where(scale > 0, scale, least), UNFIT * ~is_fit)

    @property
    def shift(self) -> np.ndarray:
        """How far one standard deviation of the samples' shift moves each standardised gene."""
        typical = np.median(self.scale)
        return SHIFT * typical / np.maximum(self.scale, typical / WIDEST_SPREAD)


class BalancedLoss(CoxLoss):
    """A `CoxLoss` of the ``genes`` (candidates), on one scale for all cohorts, with each patient shifted."""

    def __init__(
        self,
        training: Training,
        sets: RiskSets,
        genes: np.ndarray,
        ridge: np.ndarray,
        balance: Balance,
        engine: str,
        weight: float,
    ):
        self._scale = balance.scale[genes]
        values = training.standardised(training.cohort.candidates[genes], per_unit=True).values.T / self._scale[:, None]
        # The shift must explain nothing: neither the outcome nor, if the patients are enough, any of these genes.
        known = [sets.arrays[0] - sets.evaluate(training.matrix.offset)[1], np.ones(len(sets)), *training.fixed]
        known += list(values[: len(sets) // 2])
        shift = unexplained(np.random.default_rng(0).normal(size=(1, len(sets))), np.array(known))
        shifted = values + balance.shift[genes, None] * shift / max(shift.std(), 1e-9)
        super().__init__(sets, shifted, ridge, training.fixed, engine, weight)
        self._values = sets.centred(values)

    def fit(self, mask: np.ndarray) -> Fit:
        """Under the exact constraint: in a basis of the coefficients that meet it, in which the ridge is round."""
        is_ridged = self.ridge[mask].all()
        root = np.sqrt(self.ridge[mask]) if is_ridged else np.ones(mask.sum())
        basis = null_space(1 / (root * self._scale[mask])[None]) / root[:, None]
        fit = self.solve(self.sets, basis.T @ self._values[mask], np.full(basis.shape[1], float(is_ridged)), self.fixed)
        return fit._replace(genes=basis @ fit.genes)
