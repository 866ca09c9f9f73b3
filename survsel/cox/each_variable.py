"""One Cox model for each of many genes, beside the same covariates. Inner loops run over genes, and so vectorise."""

import numpy as np

from survsel.compiling import kernel
from survsel.cox.kernels import Sets, exponential, inner
from survsel.cox.newton import factorise, solve
from survsel.cox.risk_sets import RiskSets

# Information below this, about a term scaled to variance 1, is rounding error.
NO_INFORMATION = 1e-8
# A coefficient on its way to infinity has a variance that grows without bound, from what it was at zero.
DIVERGING = 1e4
LAST_STEP = 1e-5  # in standard errors; Newton's next step would be about its square
SAFE_REACH = 1.75  # a Newton step that moves no two risk scores further apart than this always raises the likelihood
MOST_STEPS = 200


@kernel
def _derivatives(genes: np.ndarray, fixed: np.ndarray, coefficients: np.ndarray, sets: Sets) -> np.ndarray:
    """For each gene, the gradient in column 0 and the lower triangle of the information beside it: (k + 1, k + 1, p).

    The terms are a constant, the ``fixed`` variables (f, n), and one of the ``genes`` (n, p).
    """
    event, bounds, upper, _, share = sets
    size, count = len(coefficients) + 1, genes.shape[1]
    terms, hazard, inverse = np.ones((size, count)), np.empty(count), np.empty(count)
    sums, before = np.zeros((size, size, count)), np.zeros((size, size, count))
    means, result = np.zeros((size, count)), np.zeros((size, size, count))
    stratum = death = deaths_seen = 0
    for row in range(len(genes)):
        if row == bounds[stratum]:
            sums[:] = 0.0
            stratum += 1
        if event[row] and deaths_seen == death and upper[death] > row + 1:  # the first of several tied deaths
            before = sums.copy()
        deaths_seen += int(event[row])
        for gene in range(count):
            terms[-1, gene] = genes[row, gene]
            hazard[gene] = genes[row, gene] * coefficients[-1, gene]
        for term in range(len(fixed)):
            for gene in range(count):
                terms[term + 1, gene] = fixed[term, row]
                hazard[gene] += fixed[term, row] * coefficients[term, gene]
        for gene in range(count):
            hazard[gene] = exponential(hazard[gene])
        for one in range(size):
            for other in range(one + 1):
                for gene in range(count):
                    sums[one, other, gene] += hazard[gene] * terms[one, gene] * terms[other, gene]
            for gene in range(count if event[row] else 0):
                result[one, 0, gene] += terms[one, gene]
        while death < deaths_seen and upper[death] == row + 1:
            late, early = 1 - share[death], share[death]
            for gene in range(count):
                inverse[gene] = 1 / (late * sums[0, 0, gene] + early * before[0, 0, gene])
            for one in range(1, size):
                for gene in range(count):
                    means[one, gene] = (late * sums[one, 0, gene] + early * before[one, 0, gene]) * inverse[gene]
                    result[one, 0, gene] -= means[one, gene]
                for other in range(1, one + 1):
                    for gene in range(count):
                        product = (late * sums[one, other, gene] + early * before[one, other, gene]) * inverse[gene]
                        result[one, other, gene] += product - means[one, gene] * means[other, gene]
            death += 1
    return result


@kernel
def _newton_steps(derivatives: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each model's step (k, p), its squared length in standard errors, and the variance of the gene's coefficient."""
    size, count = len(derivatives) - 1, derivatives.shape[2]
    steps, lengths, variances = np.empty((count, size)), np.empty(count), np.empty(count)
    factor, gradient = np.empty((size, size)), np.empty(size)
    lift = np.full(size, NO_INFORMATION / 10)  # holds still a covariate that has no finite coefficient
    for gene in range(count):
        for one in range(size):
            steps[gene, one] = gradient[one] = derivatives[one + 1, 0, gene]
            for other in range(one + 1):
                factor[one, other] = derivatives[one + 1, other + 1, gene]
        factorise(factor, lift)
        solve(factor, steps[gene])
        lengths[gene] = inner(steps[gene], gradient, size)
        variances[gene] = factor[-1, -1] ** 2 if factor[-1, -1] > 0 else np.inf
    return steps.T, lengths, variances


def fit_each(sets: RiskSets, genes: np.ndarray, fixed: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The coefficient and variance (2, p) of each standardised gene (n, p), fitted jointly with ``fixed`` (f, n).

    ``start`` holds the coefficients of those without a gene. The variance is NaN for a gene of which the patients say
    nothing, and infinite for one that has no finite coefficient. Either has the coefficient NaN.
    """
    found, left = np.full((2, genes.shape[1]), np.nan), np.arange(genes.shape[1])
    genes, fixed = np.ascontiguousarray(genes), np.ascontiguousarray(fixed)
    coefficients = np.repeat(np.append(start, 0.0)[:, None], len(left), axis=1)
    ranges, fixed_ranges = np.ptp(genes, axis=0), np.ptp(fixed, axis=1)
    for attempt in range(MOST_STEPS):
        steps, lengths, variances = _newton_steps(_derivatives(genes, fixed, coefficients, sets.arrays))
        if attempt == 0:
            limit = np.where(variances < 1 / NO_INFORMATION, DIVERGING * variances, 0.0)
            found[1, limit > 0] = np.inf
        reach = np.maximum(fixed_ranges @ np.abs(steps[:-1]) + ranges[left] * np.abs(steps[-1]), SAFE_REACH)
        coefficients += steps * np.maximum(SAFE_REACH, np.log1p(reach)) / reach
        is_finite = variances < limit[left]
        is_done = is_finite & (lengths < LAST_STEP**2)
        found[:, left[is_done]] = coefficients[-1, is_done], variances[is_done]
        goes_on = is_finite & ~is_done
        if not goes_on.any():
            break
        if not goes_on.all():
            left, genes, coefficients = (array.compress(goes_on, axis=-1) for array in (left, genes, coefficients))
    return found
