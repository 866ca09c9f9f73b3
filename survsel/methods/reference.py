"""The reference model: a Cox model of all the genes, whose predictions a short list is then chosen to reproduce.

Every gene has a small shared effect, and a few may be strong. docs/derivation.md has the model.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit, log_softmax

from survsel.cox.ridge import fit_ridge
from survsel.methods.gene_matrix import GeneMatrix

# The prior of the variance that all genes together give the log hazard is log-normal. Its median is that of a score
# with a C near 0.68, and two standard deviations reach from a seventh of that to seven times.
SHARED_VARIANCE, SHARED_VARIANCE_SPREAD = 0.5, 1.0
STRONG_VARIANCE = 0.25  # the prior of a strong gene: a typical hazard ratio of 1.6 for each standard deviation
MOST_STRONG = 20
ENTRANTS = 10  # genes that are tried by exact fits each time that a list grows
PATIENCE = 5  # sizes tried beyond the best, since strong genes hide each other until most of them are in
EXPECTED_STRONG = 6.0  # beyond those of the best lists, before the data are seen

_DEVIATIONS = np.linspace(-3, 3, 25)  # a grid over the prior of the shared variance
_LOG_PRIOR = log_softmax(-(_DEVIATIONS**2) / 2)


class Hypothesis(NamedTuple):
    """That these ``genes`` are the strong ones.

    ``log_evidence`` is the log Bayes factor against no effect of any gene, plus the log prior odds of this list
    against the empty one. ``log_variance`` is the posterior mean of the log of the shared variance.
    """

    genes: np.ndarray
    log_evidence: float
    log_variance: float


def hypotheses(matrix: GeneMatrix) -> list[Hypothesis]:
    """No strong gene, then the best list of each size that forward selection with swaps finds."""
    ridge, variance = np.full(len(matrix.spread), 1 / STRONG_VARIANCE), np.maximum(matrix.variance, 1e-6)
    genes = tried = np.arange(0)
    hypothesis, residuals = weigh(matrix, matrix.factors.scores, genes)
    found = [hypothesis]
    for size in range(1, MOST_STRONG + 1):
        merit = matrix.products(residuals) ** 2 / variance
        merit[tried] = -1.0
        tried = matrix.distinct(np.concatenate((tried, matrix.best(merit, ENTRANTS))))
        if len(tried) < size:
            break
        genes = tried[matrix.loss(tried, ridge).descend(np.isin(tried, genes), size)[0]]
        hypothesis, residuals = weigh(matrix, matrix.factors.scores, genes)
        found.append(hypothesis)
        if size - np.argmax([each.log_evidence for each in found]) >= PATIENCE:
            break
    return found


def weigh(matrix: GeneMatrix, factors: np.ndarray, genes: np.ndarray) -> tuple[Hypothesis, np.ndarray]:
    """The hypothesis that these genes are strong, by Laplace's method at their own fit, and that fit's residuals."""
    sets, count = matrix.sets, len(matrix.fixed) + len(genes)
    own = np.vstack((matrix.fixed, matrix.take(genes)))
    fit = fit_ridge(sets, own[len(matrix.fixed) :], 1 / STRONG_VARIANCE, matrix.fixed, tolerance=1e-6)
    scores = np.concatenate((fit.fixed, fit.genes)) @ own
    information, residuals = sets.information(np.vstack((own, factors)), scores), sets.event - sets.evaluate(scores)[1]

    # The covariates get a prior too wide to matter, which keeps the matrix invertible.
    precision = np.concatenate((np.full(len(matrix.fixed), 1e-2), np.full(len(genes), 1 / STRONG_VARIANCE)))
    root = np.linalg.cholesky(information[:count, :count] + np.diag(precision))
    narrowing = np.log(root.diagonal()[len(matrix.fixed) :] ** 2 * STRONG_VARIANCE).sum()
    strong = fit.log_likelihood - sets.evaluate(matrix.offset)[0] - narrowing / 2

    # With those refitted, the factors' evidence has a closed form for every variance of a grid over the prior.
    overlap = np.linalg.inv(root) @ information[:count, count:]
    left = information[count:, count:] - overlap.T @ overlap
    variances = SHARED_VARIANCE * np.exp(SHARED_VARIANCE_SPREAD * _DEVIATIONS)
    joint = _LOG_PRIOR + _log_evidence(factors @ residuals, left, variances)
    shared = np.logaddexp.reduce(joint)

    log_evidence = strong + shared + _log_prior_odds(len(genes), matrix.n_usable)
    return Hypothesis(genes, float(log_evidence), float(np.exp(joint - shared) @ np.log(variances))), residuals


def _log_evidence(slopes: np.ndarray, information: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """(v s' W^-1 s - log det W) / 2 for each variance v of a normal prior, where W is 1 + v x ``information``."""
    # One rotation turns the slopes onto the first axis and makes every W tridiagonal. Factorised from the far end,
    # W has its determinant as the product of the pivots, and the corner of its inverse as one over the last.
    bordered = np.zeros((len(slopes) + 1, len(slopes) + 1))
    bordered[1:, 0], bordered[1:, 1:] = slopes, information
    diagonal, beside = lapack.dsytrd(bordered, lower=True)[1:3]
    diagonals, besides = 1 + np.outer(variances, diagonal[:0:-1]), np.outer(variances, np.append(beside[:0:-1], 0))
    pivots = lapack.dpttrf(diagonals.ravel(), besides.ravel()[:-1])[0].reshape(diagonals.shape)
    return (variances * (slopes @ slopes) / pivots[:, -1] - np.log(pivots).sum(axis=1)) / 2


def _log_prior_odds(size: int, candidates: int) -> float:
    """Even odds that any gene is strong; then every size is equally likely, and every list of one size."""
    if size == 0:
        return 0.0
    ranks = np.arange(size)
    return float(np.log((ranks + 1) / (candidates - ranks)).sum() - np.log(MOST_STRONG))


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
    sets, found = matrix.sets, hypotheses(matrix)
    log_evidence = np.array([hypothesis.log_evidence for hypothesis in found])
    total = np.logaddexp.reduce(log_evidence)
    weights = np.exp(log_evidence - total)
    shared = float(np.exp(weights @ [hypothesis.log_variance for hypothesis in found]))
    probability = np.zeros(len(matrix.spread))
    for weight, hypothesis in zip(weights, found, strict=True):
        probability[hypothesis.genes] += weight

    # The lists hold only the front runners, so every other gene gets its own chance of being strong.
    information, no_offset = _own_information(matrix, shared), np.zeros(len(sets))
    scores, _ = _fit(matrix, shared, _matching_variance(probability, information), no_offset)
    slopes = matrix.products(sets.event - sets.evaluate(scores)[1])
    log_factors = (slopes**2 / (information + 1 / STRONG_VARIANCE) - np.log1p(information * STRONG_VARIANCE)) / 2
    further = expit(log_factors + np.log(EXPECTED_STRONG / (EXPECTED_STRONG + matrix.n_usable)))
    probability += (1 - probability) * further * (matrix.variance > 0)
    return completed(matrix, probability, shared, float(total - np.log(2)), no_offset)


def completed(
    matrix: GeneMatrix, probability: np.ndarray, shared: float, evidence: float, offset: np.ndarray
) -> Reference:
    """The model with these variances. Its scores include the ``offset``, and its coefficients do not."""
    sets, factors = matrix.sets, matrix.factors
    own_variance = _matching_variance(probability, _own_information(matrix, shared))
    scores, coefficients = _fit(matrix, shared, own_variance, offset)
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
        log_bayes_factor=evidence,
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
    return events.sum() * np.maximum(matrix.variance_beyond(ratio / (1 + ratio)), 0)


def _matching_variance(probability: np.ndarray, information: np.ndarray) -> np.ndarray:
    """The variance of the normal prior that shrinks an effect as much as this probability of being strong does."""
    return probability * STRONG_VARIANCE / (1 + np.maximum(1 - probability, 0) * information * STRONG_VARIANCE)


def _fit(matrix: GeneMatrix, shared: float, variances: np.ndarray, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The risk scores, and every gene's own effect. Those of all but the likeliest genes are too small to fit."""
    factors, own = matrix.factors.scores, np.zeros(len(variances))
    genes = matrix.best(variances, 2 * MOST_STRONG)
    genes = genes[variances[genes] > 1e-6]
    variables = np.vstack((matrix.take(genes), factors))
    ridge = np.concatenate((1 / variances[genes], np.full(len(factors), 1 / shared)))
    fit = fit_ridge(matrix.sets, variables, ridge, matrix.fixed, offset, tolerance=1e-6)
    own[genes] = fit.genes[: len(genes)]
    return fit.genes @ variables + fit.fixed @ matrix.fixed + offset, own
