"""The reference model: a Cox model of all the genes, whose predictions a short list is then chosen to reproduce."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from survsel.cox.ridge import fit_ridge
from survsel.methods.evidence import MOST_STRONG, STRONG_VARIANCE, hypotheses
from survsel.methods.gene_matrix import GeneMatrix

EXPECTED_STRONG = 6.0  # beyond those of the best lists, before the data are seen


class Reference(NamedTuple):
    """Every gene has a small effect through the factors, and each may have a strong one of its own as well.

    Attributes
    ----------
    coefficients : ndarray (p,)
        Standardised.
    probability : ndarray (p,)
        That the gene is strong.
    fitted, left_out : ndarray (n,)
        Each patient's risk score, and the same with that patient's outcome left out of the shared effect.
    shared_variance : float
        Of the log hazard, from the small effects together.
    log_bayes_factor : float
        Against no effect of any gene.
    """

    coefficients: np.ndarray
    probability: np.ndarray
    fitted: np.ndarray
    left_out: np.ndarray
    shared_variance: float
    log_bayes_factor: float


def fit_reference(matrix: GeneMatrix) -> Reference:
    """Average over the hypotheses about strong genes, and fit one ridge model with the variances that result."""
    sets, factors, found = matrix.sets, matrix.factors, hypotheses(matrix)
    log_evidence = np.array([hypothesis.log_evidence for hypothesis in found])
    total = np.logaddexp.reduce(log_evidence)
    weights = np.exp(log_evidence - total)
    shared = float(np.exp(weights @ [hypothesis.log_variance for hypothesis in found]))
    probability = np.zeros(len(matrix.spread))
    for weight, hypothesis in zip(weights, found, strict=True):
        probability[hypothesis.genes] += weight

    # The lists hold only the front runners, so every other gene gets its own chance of being strong.
    information = _own_information(matrix, shared)
    scores, _ = _fit(matrix, shared, _matching_variance(probability, information))
    slopes = matrix.products(sets.event - sets.evaluate(scores)[1])
    log_factors = (slopes**2 / (information + 1 / STRONG_VARIANCE) - np.log1p(information * STRONG_VARIANCE)) / 2
    further = expit(log_factors + np.log(EXPECTED_STRONG / (EXPECTED_STRONG + matrix.n_usable)))
    probability += (1 - probability) * further * (matrix.variance > 0)
    scores, coefficients = _fit(matrix, shared, _matching_variance(probability, information))

    expected = sets.evaluate(scores)[1]
    residuals = sets.event - expected
    # Each factor is a sum over the genes, so its effect can be dealt out to them.
    effects = shared * factors.scores @ residuals * np.sqrt((len(sets) - 1) / factors.sizes) / factors.scale
    coefficients += matrix.spread**2 * (effects.astype(np.float32) @ factors.loadings)
    return Reference(
        coefficients=coefficients,
        probability=probability,
        fitted=scores,
        left_out=scores - leave_one_out_shifts(factors.scores, shared, expected, residuals),
        shared_variance=shared,
        log_bayes_factor=float(total - np.log(2)),
    )


def leave_one_out_shifts(
    variables: np.ndarray, variance: float, expected: np.ndarray, residuals: np.ndarray
) -> np.ndarray:
    """How far each patient's own outcome moves their score in a ridge fit of ``variables``, by one Newton step."""
    precision = (variables * expected) @ variables.T + np.eye(len(variables)) / variance
    uncertainty = (np.linalg.inv(precision) @ variables * variables).sum(axis=0)
    return uncertainty * residuals / (1 - uncertainty * expected)


def _own_information(matrix: GeneMatrix, shared: float) -> np.ndarray:
    """The information about each gene's own effect, less what the shared effect can explain as well."""
    factors, events = matrix.factors, matrix.sets.event
    ratio = shared * events.mean() * factors.sizes
    explained = np.einsum("k,kj,kj->j", (ratio / (1 + ratio)).astype(np.float32), factors.loadings, factors.loadings)
    return events.sum() * np.maximum(matrix.variance - explained, 0)


def _matching_variance(probability: np.ndarray, information: np.ndarray) -> np.ndarray:
    """The variance of the normal prior that shrinks an effect as much as this probability of being strong does."""
    return probability * STRONG_VARIANCE / (1 + np.maximum(1 - probability, 0) * information * STRONG_VARIANCE)


def _fit(matrix: GeneMatrix, shared: float, own_variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The risk scores, and every gene's own effect. Those of all but the likeliest genes are too small to fit."""
    factors, own = matrix.factors.scores, np.zeros(len(own_variance))
    genes = matrix.best(own_variance, 2 * MOST_STRONG)
    genes = genes[own_variance[genes] > 1e-6]
    variables = np.vstack((matrix.take(genes), factors))
    ridge = np.concatenate((1 / own_variance[genes], np.full(len(factors), 1 / shared)))
    fit = fit_ridge(matrix.sets, variables, ridge, matrix.fixed, tolerance=1e-6)
    own[genes] = fit.genes[: len(genes)]
    return fit.genes @ variables + fit.fixed @ matrix.fixed, own
