"""Ridge-penalised Cox fits: in the genes' own space for short lists, in the patients' when genes outnumber them."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from survsel.cox import newton
from survsel.cox.risk_sets import RiskSets

FITTING_TOLERANCE = 1e-16
GENES_AT_ONCE = 512  # a block that stays in the processor's cache


class Fit(NamedTuple):
    """The penalised log-likelihood (NaN for a failed fit) and the coefficients of genes and of fixed variables."""

    log_likelihood: float
    genes: np.ndarray
    fixed: np.ndarray


def fit_ridge(
    sets: RiskSets,
    genes: np.ndarray,
    ridge: float | np.ndarray,
    fixed: np.ndarray,
    offset: np.ndarray | None = None,
    tolerance: float = FITTING_TOLERANCE,
) -> Fit:
    """Maximise l(b) - sum(ridge * b**2) / 2 over ``genes`` (k, n), beside unpenalised ``fixed`` variables (f, n)."""
    ridge = np.broadcast_to(ridge, len(genes))
    if len(genes) > len(sets) and ridge.min() > 0:
        root = np.sqrt(ridge)
        whitened = genes / root[:, None]
        factor = gram_factor(whitened.T @ whitened)
        reduced = fit_ridge(sets, factor, 1.0, fixed, offset, tolerance)
        return reduced._replace(genes=whitened @ solve_triangular(factor, reduced.genes, check_finite=False) / root)
    design = np.ascontiguousarray(np.concatenate((fixed, genes)), float)
    penalty = np.concatenate((np.zeros(len(fixed)), ridge))
    offset = np.zeros(len(sets)) if offset is None else np.array(offset, float)
    coefficients = np.zeros(len(design))
    value = newton.maximise(design, penalty, offset, sets.arrays, tolerance, np.empty((0, 0)), coefficients, -np.inf)
    return Fit(value, coefficients[len(fixed) :], coefficients[: len(fixed)])


def fit_unpenalised(sets: RiskSets, variables: np.ndarray, offset: np.ndarray | None = None) -> Fit:
    """An ordinary Cox fit of ``variables`` (f, n). One that separates the deaths gets a large, finite coefficient."""
    return fit_ridge(sets, variables[:0], 0.0, sets.centred(variables), offset, tolerance=1e-12)


def gram_factor(gram: np.ndarray, precision: float = 1e-13) -> np.ndarray:
    """n variables with the patients' inner products ``gram``: a ridge fit of them is the ridge fit of the genes."""
    # The matrix of centred genes is singular; this lift is too small to move a likelihood.
    lift = precision * np.trace(gram) + 1e-300
    return cholesky(gram + lift * np.eye(len(gram)), check_finite=False)


class SubsetFitter:
    """Penalised log-likelihoods of many subsets of ``genes`` (p, n), each beside the ``fixed`` variables (f, n)."""

    def __init__(self, sets: RiskSets, genes: np.ndarray, ridge: np.ndarray, fixed: np.ndarray):
        self._sets, self._n_fixed = sets, len(fixed)
        self.variables = sets.centred(np.concatenate((fixed, genes)))
        self.penalty = np.concatenate((np.zeros(len(fixed)), ridge))
        self.fixed, self.genes, self.ridge = self.variables[: len(fixed)], self.variables[len(fixed) :], ridge
        # Every fit starts from the model without genes.
        self._start = fit_unpenalised(sets, fixed).fixed @ self.fixed if len(fixed) else np.zeros(len(sets))

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        chosen, bounds = self._lists(masks)
        is_long = np.diff(bounds) > len(self._sets) + self._n_fixed
        values = np.empty(len(masks))
        if is_long.any():
            values[is_long] = [self._long_list(mask) for mask in masks[is_long]]
            chosen, bounds = self._lists(masks[~is_long])
        values[~is_long] = newton.maximise_each(
            chosen, bounds, self.variables, self.penalty, self._start, self._sets.arrays
        )
        return values

    def _lists(self, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variables of all the masks in one run, fixed ones included, and where each mask's begin."""
        if self._n_fixed:
            masks = np.hstack((np.ones((len(masks), self._n_fixed), bool), masks))
        flat, width = masks.ravel().nonzero()[0], masks.shape[1]
        return flat % width, flat.searchsorted(np.arange(0, masks.size + 1, width))

    def _long_list(self, mask: np.ndarray) -> float:
        genes = np.flatnonzero(mask)
        if not self.ridge[genes].all():  # without a penalty, more genes than patients have no finite maximum
            return np.nan
        gram = np.zeros((len(self._sets), len(self._sets)))
        for first in range(0, len(genes), GENES_AT_ONCE):
            block = genes[first : first + GENES_AT_ONCE]
            whitened = self.genes[block]
            whitened *= self.ridge[block, None] ** -0.5
            gram += whitened.T @ whitened
        factor = gram_factor(gram)
        return fit_ridge(self._sets, factor, 1.0, self.fixed, self._start, newton.SCORING_TOLERANCE).log_likelihood
