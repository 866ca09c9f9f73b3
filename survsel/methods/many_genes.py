"""The view that many genes each carry a little: a ridge model of all of them, which a short list then imitates."""

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri

from survsel.cox.ridge import fit_ridge, gram_factor
from survsel.methods.gene_matrix import GeneMatrix

LARGEST_BLOCK = 600
# Prior variances of a patient's log hazard: a loose one to imitate, and the range in which evidence is sought.
IMITATED_VARIANCE = 10.0
PLAUSIBLE_VARIANCES = (0.25, 1.0)
# Left-out scores carry only what genes share; this much of the fitted ones keeps a lone gene's own effect.
FITTED_SHARE = 0.2
# A prior stays the same as a cohort grows, so shrinkage stops growing at about the size it was developed on.
MOST_DEATHS, MOST_PATIENTS = 100, 250
RIDGE_PER_DEATH = 8.0


class AllGeneRidge:
    """Ridge Cox models of every gene, solved among the patients, in blocks so that the cost is linear in them."""

    def __init__(self, matrix: GeneMatrix):
        blocks = -(-len(matrix.rows) // LARGEST_BLOCK)
        self._blocks = []
        for first in range(blocks):
            values = matrix.values[first::blocks]
            gram = (values @ values.T).astype(float) / matrix.n_usable
            self._blocks.append((matrix.rows[first::blocks], gram))

    def evidence(self, matrix: GeneMatrix) -> float:
        """Log Bayes factor against the model without genes."""
        return max(self._fit(matrix, variance)[2] for variance in PLAUSIBLE_VARIANCES)

    def risk(self, matrix: GeneMatrix) -> np.ndarray:
        """Scores for a list to imitate: mostly what the model gives each patient when that patient is left out."""
        fitted, left_out, _ = self._fit(matrix, IMITATED_VARIANCE)
        return matrix.sets.centred((FITTED_SHARE * fitted + (1 - FITTED_SHARE) * left_out)[None])[0]

    def _fit(self, matrix: GeneMatrix, variance: float) -> tuple[np.ndarray, np.ndarray, float]:
        """Fitted scores, left-out scores (by one Newton step) and the log Bayes factor (by Laplace's method)."""
        fitted, left_out, evidence = np.zeros(len(matrix.rows)), np.zeros(len(matrix.rows)), 0.0
        for members, gram in self._blocks:
            _, rows, places = np.intersect1d(matrix.rows, members, assume_unique=True, return_indices=True)
            sets, offset, prior = matrix.sets.among(rows), matrix.offset[rows], variance * gram[places][:, places]
            factor = gram_factor(prior, precision=1e-6)
            fit = fit_ridge(sets, factor, 1.0, factor[:0], offset, tolerance=1e-4)
            fitted[rows] = scores = fit.genes @ factor
            expected = sets.evaluate(offset + scores)[1] + 1e-9
            root = np.sqrt(expected)
            upper = cholesky(np.eye(len(rows)) + root[:, None] * prior * root, check_finite=False)
            unspent = np.square(dtrtri(upper)[0]).sum(axis=1)  # one minus each patient's leverage
            left_out[rows] = scores - (sets.event - expected) * (1 - unspent) / (expected * unspent)
            evidence += fit.log_likelihood - sets.evaluate(offset)[0] - np.log(upper.diagonal()).sum()
        return fitted, left_out, float(evidence)


def heavy_ridge(matrix: GeneMatrix) -> np.ndarray:
    """Each gene's penalty in the search. Quiet genes, which are mostly noise, pay more."""
    return RIDGE_PER_DEATH * min(matrix.sets.event.sum(), MOST_DEATHS) / matrix.spread**2


def best_imitators(matrix: GeneMatrix, risk: np.ndarray, count: int) -> np.ndarray:
    """The genes that, each alone, reproduce most of ``risk``."""
    curvature = len(matrix.rows) * matrix.variance + _imitation_ridge(matrix)
    return matrix.best(matrix.products(risk) ** 2 / curvature, count)


def imitate(matrix: GeneMatrix, risk: np.ndarray, genes: np.ndarray) -> np.ndarray:
    """The coefficients with which these genes reproduce ``risk``, by ridge regression."""
    values = matrix.sets.centred(matrix.take(genes))
    return np.linalg.solve(values @ values.T + np.diag(_imitation_ridge(matrix)[genes]), values @ risk)


def _imitation_ridge(matrix: GeneMatrix) -> np.ndarray:
    return min(len(matrix.rows), MOST_PATIENTS) / matrix.spread**2
