"""Ridge-penalised Cox fits: in the genes' own space for short lists, in the patients' when genes outnumber them."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from survsel.cox import kernels
from survsel.cox.risk_sets import RiskSets

FITTING_TOLERANCE = 1e-16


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
    coefficients = np.empty(len(design))
    value = kernels.maximise(design, penalty, offset, sets.arrays, tolerance, coefficients)
    return Fit(value, coefficients[len(fixed) :], coefficients[: len(fixed)])


def fit_unpenalised(sets: RiskSets, variables: np.ndarray, offset: np.ndarray | None = None) -> Fit:
    """An ordinary Cox fit of ``variables`` (f, n). One that separates the deaths gets a large, finite coefficient."""
    return fit_ridge(sets, variables[:0], 0.0, sets.centred(variables), offset, tolerance=1e-12)


def gram_factor(gram: np.ndarray) -> np.ndarray:
    """n variables with the patients' inner products ``gram``: a ridge fit of them is the ridge fit of the genes."""
    # The matrix of centred genes is singular; this lift is too small to move a likelihood.
    lift = 1e-13 * np.trace(gram) + 1e-300
    return cholesky(gram + lift * np.eye(len(gram)), check_finite=False)


def ridge_likelihoods(
    sets: RiskSets, genes: np.ndarray, ridge: np.ndarray, fixed: np.ndarray, masks: np.ndarray
) -> np.ndarray:
    """The penalised log-likelihood of each mask (m, p) over ``genes`` (p, n)."""
    flat = masks.ravel().nonzero()[0]
    bounds = flat.searchsorted(np.arange(0, masks.size + 1, len(genes)))
    if len(genes) <= len(sets) or not (wide := np.diff(bounds) > len(sets)).any():
        return kernels.maximise_each(flat % len(genes), bounds, genes, ridge, fixed, sets.arrays)
    values = np.empty(len(masks))
    values[~wide] = ridge_likelihoods(sets, genes, ridge, fixed, masks[~wide])
    values[wide] = [
        # Without a penalty, more genes than patients have no finite maximum.
        fit_ridge(sets, genes[mask], ridge[mask], fixed, None, kernels.SCORING_TOLERANCE).log_likelihood
        if ridge[mask].all()
        else np.nan
        for mask in masks[wide]
    ]
    return values
