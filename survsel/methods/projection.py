"""The penalised Cox likelihood that lists are judged by, and the calibration of their scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survsel.cox.risk_sets import RiskSets
from survsel.methods.gene_matrix import GeneMatrix
from survsel.methods.reference import Reference, fit_reference
from survsel.methods.screening import Screening, screen
from survsel.methods.training import GeneScore, Training
from survsel.objectives.cox_loss import CoxLoss

GENE_VARIANCE = 0.05  # the prior of a listed gene: twenty of them give the log hazard a variance of 1
# Fitted scores repeat each patient's own outcome, and so favour genes that match it by luck. Left-out scores keep
# only what genes share, and so overlook a gene that acts alone.
FITTED_SHARE = 0.5
# A model that is fitted only where the data happen to favour it is too sure of itself. At this log Bayes factor the
# score is halved.
HALVING_EVIDENCE = 1.5
SMALLEST_SPREAD = 0.05  # of a calibrated gene score, in log hazard, so that it still ranks patients


def shrinkage(matrix: GeneMatrix, probability: np.ndarray) -> np.ndarray:
    """Each gene's ridge penalty in a list, given the probability that it is strong.

    Genes that vary little are mostly noise, and pay more. A strong gene pays next to nothing, since the reference
    model has shrunk it already.
    """
    return 1 / (GENE_VARIANCE * matrix.spread**2 + probability)


@dataclass(frozen=True, eq=False)
class Projection:
    """The Cox likelihood with each patient's event replaced by the events that the reference model expects of them.

    The list that maximises it predicts most like the reference model. With a ``penalizer``, it is instead the
    likelihood of the observed events under lifelines' plain ridge.
    """

    training: Training
    penalizer: float | None
    engine: str

    @cached_property
    def reference(self) -> Reference:
        return fit_reference(self.training.matrix)

    @cached_property
    def ridge(self) -> np.ndarray:
        """The penalty of every candidate."""
        if self.penalizer is None:
            return shrinkage(self.training.matrix, self.reference.probability)
        return np.full(len(self.training.matrix.spread), self.penalizer * len(self.training.sets))

    @cached_property
    def sets(self) -> RiskSets:
        sets = self.training.sets
        if self.penalizer is not None:
            return sets
        scores = FITTED_SHARE * self.reference.fitted + (1 - FITTED_SHARE) * self.reference.left_out
        return sets.with_events(sets.evaluate(scores)[1])

    @cached_property
    def _target(self) -> np.ndarray:
        return self.training.matrix.covariance(self.reference.coefficients)

    def screen(self, count: int) -> Screening:
        """The ``count`` genes that together best reproduce the reference model, whatever the penalizer."""
        matrix = self.training.matrix
        return screen(matrix, self._target, shrinkage(matrix, self.reference.probability), count)

    def loss(self, genes: np.ndarray, weight: float = 1.0) -> CoxLoss:
        """The loss over masks of these candidates, in full precision."""
        values = self.training.standardised(self.training.cohort.candidates[genes]).values.T
        return CoxLoss(self.sets, values, self.ridge[genes], self.training.fixed, self.engine, weight)

    def gene_score(self, loss: CoxLoss, pool: np.ndarray, mask: np.ndarray, calibrate: bool) -> tuple[GeneScore, float]:
        """The score of the genes ``pool[mask]``, largest coefficient first, and the slope that it includes."""
        coefficients = loss.fit(mask).genes
        slope = self._slope(pool[mask], coefficients) if calibrate else 1.0
        order = np.argsort(-np.abs(coefficients), kind="stable")
        return GeneScore(pool[mask][order], slope * coefficients[order]), slope

    def _slope(self, genes: np.ndarray, coefficients: np.ndarray) -> float:
        """The expected slope of the reference model's score on this one in new patients, shrunk for weak evidence."""
        variance = float(coefficients @ self.training.matrix.covariance(coefficients, genes))
        if not variance > 0:
            return 1.0
        evidence = np.logaddexp(0, self.reference.log_bayes_factor)
        slope = coefficients @ self._target[genes] / variance * evidence / (evidence + HALVING_EVIDENCE)
        return float(max(slope, SMALLEST_SPREAD / np.sqrt(variance)))
