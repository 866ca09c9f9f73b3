"""How well lists reproduce the reference model: screening, their likelihood, calibration, and stand-ins for a gene."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from survsel.cox.risk_sets import RiskSets
from survsel.methods.gene_matrix import GeneMatrix
from survsel.methods.informed import Informed, inform
from survsel.methods.prior import Prior
from survsel.methods.reference import Reference
from survsel.methods.self_normalising import Balance, BalancedLoss
from survsel.methods.training import GeneScore, Training
from survsel.objectives.cox import CoxLoss
from survsel.workers import cached

POOL_SIZE = 40  # twice the longest list; a larger pool is filled with the runners-up of the last step
# Shares of the variance that the longest list reproduces. At a C of 0.7, a share of 0.01 is worth about 0.001 of C.
LEAST_SHARE = 0.005  # that a gene must add to be listed
PANEL_SHARE = 0.9  # that makes a short panel about as good
GENE_VARIANCE = 0.05  # the prior of a listed gene: twenty of them give the log hazard a variance of 1
# Fitted scores repeat each patient's own outcome, and so favour genes that match it by luck. Left-out scores keep
# only what genes share, and so overlook a gene that acts alone.
FITTED_SHARE = 0.5
# A model that is fitted only where the data happen to favour it is too sure of itself. At this log Bayes factor the
# score is halved.
HALVING_EVIDENCE = 1.5
SMALLEST_SPREAD = 0.05  # of a calibrated gene score, in log hazard, so that it still ranks patients
TRIED, SHOWN = 10, 5  # for each gene: the most correlated candidates, and the cheapest of them
MOST_GENES = 50  # of a longer list, only those with the largest coefficients


class Screening(NamedTuple):
    """The pool, best first, and the variance of the reference's score that its first 1, 2, ... genes reproduce."""

    pool: np.ndarray
    reproduced: np.ndarray

    def length(self, longest: int) -> int:
        """The length, up to ``longest``, beyond which genes no longer add enough to be worth measuring."""
        reproduced = self.reproduced[:longest]
        return 1 + int(np.argmax(reproduced - LEAST_SHARE * reproduced[-1] * np.arange(len(reproduced))))

    def shortest(self, longest: int) -> int:
        """The fewest genes that do about as well as the ``longest`` list."""
        reproduced = self.reproduced[:longest]
        return 1 + int(np.argmax(reproduced >= PANEL_SHARE * reproduced[-1]))


def screen(
    matrix: GeneMatrix, target: np.ndarray, ridge: np.ndarray, count: int, shift: np.ndarray | None = None
) -> Screening:
    """Choose ``count`` genes, each for what it adds to the earlier ones in reproducing a score in new patients.

    ``target`` (p,) is each gene's covariance with that score. A ``shift`` (p,) is one more factor, of pure noise.
    """
    loadings, trust, events = matrix.factors.loadings, matrix.factors.trust, matrix.sets.event.sum()
    if shift is not None:
        loadings, trust = np.vstack((loadings, shift), dtype=np.float32), np.append(trust, np.float32(1))
        ridge = ridge + events * shift**2
    # Given the genes chosen so far: each gene's covariance with the score, its variance, and the factors' covariance.
    covariance = target.astype(np.float32)
    variance = np.where(matrix.variance > 0, matrix.variance + ridge / events, np.inf).astype(np.float32)
    unknown = np.diag(trust)
    chosen, gains = [], []
    for _ in range(min(POOL_SIZE, matrix.n_usable)):
        merit = covariance * covariance / variance - np.isinf(variance)
        gene = int(merit.argmax())
        chosen.append(gene)
        gains.append(float(merit[gene]))
        revealed = unknown @ loadings[:, gene] / np.sqrt(variance[gene])
        overlap = revealed @ loadings
        unknown -= np.outer(revealed, revealed)
        covariance -= overlap * (covariance[gene] / np.sqrt(variance[gene]))
        variance -= overlap * overlap
        variance[gene] = np.inf
    merit = (covariance * covariance / variance).astype(float)
    merit[chosen] = merit.max() + np.arange(len(chosen), 0, -1)
    return Screening(matrix.best(merit, count), np.cumsum(gains))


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
    likelihood of the observed events under lifelines' plain ridge. With a ``balance``, the list is self-normalising.
    """

    training: Training
    penalizer: float | None
    engine: str
    balance: Balance | None = None
    informed: Informed | None = None

    @property
    def reference(self) -> Reference:
        return self.training.reference if self.informed is None else self.informed.reference

    def with_prior(self, prior: Prior | None) -> "Projection":
        """The same, with each of the prior's tables trusted as far as these patients bear it out."""
        if prior is None:
            return self
        cohort = self.training.cohort
        tables = prior.z.reindex(cohort.genes[cohort.candidates])
        return replace(self, informed=inform(self.training.matrix, self.reference, tables))

    @cached
    def ridge(self) -> np.ndarray:
        """The penalty of every candidate."""
        if self.penalizer is None:
            return self._shrinkage
        return np.full(len(self.training.matrix.spread), self.penalizer * len(self.training.sets))

    @cached
    def _shrinkage(self) -> np.ndarray:
        ridge = shrinkage(self.training.matrix, self.reference.probability)
        return ridge if self.balance is None else ridge + self.balance.penalty

    @cached
    def sets(self) -> RiskSets:
        sets = self.training.sets
        if self.penalizer is not None:
            return sets
        scores = FITTED_SHARE * self.reference.fitted + (1 - FITTED_SHARE) * self.reference.left_out
        return sets.with_events(sets.evaluate(scores)[1])

    @cached
    def _target(self) -> np.ndarray:
        return self.training.matrix.covariance(self.reference.coefficients)

    def screen(self, count: int) -> Screening:
        """The ``count`` genes that together best reproduce the reference model, whatever the penalizer."""
        matrix = self.training.matrix
        target = self._target if self.informed is None else self._target + self.informed.favour
        return screen(matrix, target, self._shrinkage, count, None if self.balance is None else self.balance.shift)

    def loss(self, genes: np.ndarray, weight: float = 1.0) -> CoxLoss:
        """The loss over masks of these candidates, in full precision."""
        if self.balance is not None:
            return BalancedLoss(self.training, self.sets, genes, self.ridge[genes], self.balance, self.engine, weight)
        values = self.training.standardised(self.training.cohort.candidates[genes]).values.T
        return CoxLoss(self.sets, values, self.ridge[genes], self.training.fixed, self.engine, weight)

    def gene_score(self, loss: CoxLoss, pool: np.ndarray, mask: np.ndarray, calibrate: bool) -> tuple[GeneScore, float]:
        """The score of the genes ``pool[mask]``, largest coefficient first, and the slope that it includes."""
        coefficients = loss.fit(mask).genes
        slope = self._slope(pool[mask], coefficients) if calibrate else 1.0
        order = np.argsort(-np.abs(coefficients), kind="stable")
        score = GeneScore(pool[mask][order], slope * coefficients[order])
        if self.balance is not None and self.training.cohort.roles.cohort:
            score = GeneScore(score.genes, score.coefficients / self.balance.scale[score.genes], per_unit=True)
        return score, slope

    def _slope(self, genes: np.ndarray, coefficients: np.ndarray) -> float:
        """The expected slope of the reference model's score on this one in new patients, shrunk for weak evidence."""
        variance = float(coefficients @ self.training.matrix.covariance(coefficients, genes))
        if not variance > 0:
            return 1.0
        evidence = np.logaddexp(0, self.reference.log_bayes_factor)
        slope = coefficients @ self._target[genes] / variance * evidence / (evidence + HALVING_EVIDENCE)
        return float(max(slope, SMALLEST_SPREAD / np.sqrt(variance)))


def substitutes(judge: Projection, genes: np.ndarray) -> pd.DataFrame:
    """Stand-ins among all candidates for each of the chosen ``genes``, cheapest first.

    ``correlation`` is taken after covariates and strata. ``likelihood_loss`` is the fall in the search's own penalised
    log-likelihood when the list is refitted with the stand-in; it can be below 0 for a gene outside the pool.
    """
    matrix, cohort = judge.training.matrix, judge.training.cohort
    others = np.setdiff1d(matrix.usable, genes)
    products = (matrix.take(genes[:MOST_GENES]).astype(np.float32) @ matrix.values)[:, others] / matrix.spread[others]
    variances = np.outer(matrix.variance[genes[:MOST_GENES]], matrix.variance[others])
    correlations = np.clip(products / np.sqrt(variances) / (len(cohort) - 1), -1, 1)
    nearest = np.argsort(-np.abs(correlations), axis=1)[:, :TRIED]

    offered = np.union1d(genes, others[nearest])
    loss, chosen = replace(judge, engine="fast").loss(offered), np.isin(offered, genes)
    [before] = loss.log_likelihood(chosen[None])
    names, rows = cohort.genes[cohort.candidates], []
    for gene, places, correlation in zip(genes, nearest, correlations, strict=False):
        masks = (chosen & (offered != gene)) | (offered == others[places, None])
        lost = before - loss.log_likelihood(masks) if len(places) else np.empty(0)
        for best in np.argsort(lost, kind="stable")[:SHOWN]:
            rows.append((names[gene], names[others[places[best]]], correlation[places[best]], lost[best]))
    return pd.DataFrame(rows, columns=["gene", "substitute", "correlation", "likelihood_loss"])
