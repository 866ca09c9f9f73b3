"""Ridge-penalised Cox fits: in the genes' own space for short lists, in the patients' when genes outnumber them."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from survsel.cox import kernels
from survsel.cox.risk_sets import RiskSets

FITTING_TOLERANCE = 1e-16
LARGEST_LOOKUP = 300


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
    value = kernels.maximise(design, penalty, offset, sets.arrays, tolerance, np.empty((0, 0)), coefficients)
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
        # Every fit starts from the model without genes, and among few genes it looks up the information there.
        self._start = fit_unpenalised(sets, fixed).fixed @ self.fixed if len(fixed) else np.zeros(len(sets))
        is_pool = len(genes) <= LARGEST_LOOKUP
        self._information = sets.information(self.variables, self._start) if is_pool else np.empty((0, 0))

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        if len(self.genes) <= len(self._sets) or not (wide := masks.sum(axis=1) > len(self._sets)).any():
            return self._short_lists(masks)
        values = np.empty(len(masks))
        values[~wide] = self._short_lists(masks[~wide])
        values[wide] = [self._long_list(mask) for mask in masks[wide]]
        return values

    def _short_lists(self, masks: np.ndarray) -> np.ndarray:
        if self._n_fixed:
            masks = np.hstack((np.ones((len(masks), self._n_fixed), bool), masks))
        flat, width = masks.ravel().nonzero()[0], masks.shape[1]
        bounds = flat.searchsorted(np.arange(0, masks.size + 1, width))
        return kernels.maximise_each(
            flat % width, bounds, self.variables, self.penalty, self._start, self._information, self._sets.arrays
        )

    def _long_list(self, mask: np.ndarray) -> float:
        if not self.ridge[mask].all():  # without a penalty, more genes than patients have no finite maximum
            return np.nan
        fit = fit_ridge(
            self._sets, self.genes[mask], self.ridge[mask], self.fixed, self._start, kernels.SCORING_TOLERANCE
        )
        return fit.log_likelihood
