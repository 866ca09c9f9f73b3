"""How well the data support a shared effect of all genes beside a few strong ones. docs/derivation.md has the model."""

from typing import NamedTuple

import numpy as np

from survsel.cox.ridge import fit_ridge
from survsel.methods.gene_matrix import GeneMatrix

# The prior of the variance that all genes together give the log hazard is log-normal. Its median is that of a score
# with a C near 0.68, and two standard deviations reach from a seventh of that to seven times.
SHARED_VARIANCE, SHARED_VARIANCE_SPREAD = 0.5, 1.0
STRONG_VARIANCE = 0.25  # the prior of a strong gene: a typical hazard ratio of 1.6 for each standard deviation
MOST_STRONG = 20
ENTRANTS = 10  # genes that are tried by exact fits each time that a list grows
PATIENCE = 5  # sizes tried beyond the best, since strong genes hide each other until most of them are in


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
    sets, ridge = matrix.sets, np.full(len(matrix.spread), 1 / STRONG_VARIANCE)
    genes = tried = np.arange(0)
    hypothesis, scores = weigh(matrix, matrix.factors.scores, genes)
    found = [hypothesis]
    for size in range(1, MOST_STRONG + 1):
        merit = matrix.products(sets.event - sets.evaluate(scores)[1]) ** 2 / np.maximum(matrix.variance, 1e-6)
        merit[tried] = -1.0
        tried = matrix.distinct(np.concatenate((tried, matrix.best(merit, ENTRANTS))))
        if len(tried) < size:
            break
        genes = tried[matrix.loss(tried, ridge).descend(np.isin(tried, genes), size)[0]]
        hypothesis, scores = weigh(matrix, matrix.factors.scores, genes)
        found.append(hypothesis)
        if size - np.argmax([each.log_evidence for each in found]) >= PATIENCE:
            break
    return found


def weigh(matrix: GeneMatrix, factors: np.ndarray, genes: np.ndarray) -> tuple[Hypothesis, np.ndarray]:
    """The hypothesis that these genes are strong, by Laplace's method at their own fit, and that fit's risk scores."""
    sets, count = matrix.sets, len(matrix.fixed) + len(genes)
    own = np.vstack((matrix.fixed, matrix.take(genes)))
    fit = fit_ridge(sets, own[len(matrix.fixed) :], 1 / STRONG_VARIANCE, matrix.fixed, tolerance=1e-6)
    scores = np.concatenate((fit.fixed, fit.genes)) @ own
    information = sets.information(np.vstack((own, factors)), scores)

    # The covariates get a prior too wide to matter, which keeps the matrix invertible.
    precision = np.concatenate((np.full(len(matrix.fixed), 1e-2), np.full(len(genes), 1 / STRONG_VARIANCE)))
    curvature, overlap = information[:count, :count] + np.diag(precision), information[:count, count:]
    narrowing = np.linalg.slogdet(curvature)[1] - np.log(precision[len(matrix.fixed) :]).sum()
    narrowing -= np.linalg.slogdet(curvature[: len(matrix.fixed), : len(matrix.fixed)])[1]
    strong = fit.log_likelihood - sets.evaluate(matrix.offset)[0] - narrowing / 2

    # With those refitted, the factors' evidence has a closed form for every variance of a grid over the prior.
    left, rotation = np.linalg.eigh(information[count:, count:] - overlap.T @ np.linalg.solve(curvature, overlap))
    slopes = factors @ (sets.event - sets.evaluate(scores)[1]) @ rotation
    deviations = np.linspace(-3, 3, 25)
    variances = SHARED_VARIANCE * np.exp(SHARED_VARIANCE_SPREAD * deviations)
    widening = 1 + np.outer(variances, np.maximum(left, 0))
    log_prior = -(deviations**2) / 2 - np.logaddexp.reduce(-(deviations**2) / 2)
    joint = log_prior + (variances * (slopes**2 / widening).sum(axis=1) - np.log(widening).sum(axis=1)) / 2
    shared = np.logaddexp.reduce(joint)

    log_evidence = strong + shared + _log_prior_odds(len(genes), matrix.n_usable)
    return Hypothesis(genes, float(log_evidence), float(np.exp(joint - shared) @ np.log(variances))), scores


def _log_prior_odds(size: int, candidates: int) -> float:
    """Even odds that any gene is strong; then every size is equally likely, and every list of one size."""
    if size == 0:
        return 0.0
    ranks = np.arange(size)
    return float(np.log((ranks + 1) / (candidates - ranks)).sum() - np.log(MOST_STRONG))
