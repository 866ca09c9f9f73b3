"""The main patterns of co-expression, which stand in for all the genes in the reference model. No outcome is used."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from survsel.cohort.chance import evenly

LANDMARKS = 256  # patients that the others are compared with, which keeps the cost linear in a large cohort


class Factors(NamedTuple):
    """Principal components of the genes, on a scale where the average patient's genes have a sum of squares of 1.

    Attributes
    ----------
    scores : ndarray (r, n)
        Their inner products between patients approximate those of the genes.
    loadings : ndarray (r, p)
        Each standardised gene's covariance with each component of unit variance.
    sizes : ndarray (r,)
        Each component's sum of squares over the patients.
    scale : float
        The average patient's sum of squares before scaling.
    """

    scores: np.ndarray
    loadings: np.ndarray
    sizes: np.ndarray
    scale: float

    @property
    def trust(self) -> np.ndarray:
        """The share of each component that is expected to recur in new patients: chance alone gives a size near 1."""
        return (self.sizes / (self.sizes + 1)).astype(np.float32)


def principal_factors(values: np.ndarray, spread: np.ndarray, count: int) -> Factors:
    """At most ``count`` of them, from ``values`` (n, p), each standardised gene times its ``spread``."""
    patients = len(values)
    scale = float(np.einsum("ij,ij->i", values, values).mean())
    # Up to this size, all the inner products between patients cost less than those of the two steps below.
    gram = (values @ values.T).astype(float) / scale if patients <= 3 * LANDMARKS else None
    if gram is not None and patients <= LANDMARKS:
        sizes, directions = _leading(*np.linalg.eigh(gram), count)
    else:
        rows = evenly(np.arange(patients), LANDMARKS)
        products = (values @ values[rows].T).astype(float) / scale if gram is None else gram[:, rows]
        directions = _leading(*_within_span(products, products[rows]), count)[1]
        # One round of the power method lets every patient shape the components.
        if gram is None:
            products = (values @ (directions.astype(np.float32) @ values).T).astype(float) / scale
        else:
            products = gram @ directions.T
        sizes, directions = _leading(*_within_span(products, directions @ products), count)

    loadings = (directions / np.sqrt(patients - 1)).astype(np.float32) @ values
    loadings /= spread.astype(np.float32)
    return Factors(directions * np.sqrt(sizes)[:, None], loadings, sizes, scale)


def _within_span(products: np.ndarray, overlaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The components within the span of m profiles, from their inner products with the patients and each other."""
    # The profiles need not be independent, and the lift also covers the rounding of single precision.
    root = np.linalg.cholesky(overlaps + 1e-5 * overlaps.max() * np.eye(len(overlaps)))
    coordinates = solve_triangular(root, products.T, lower=True, check_finite=False)
    sizes, rotation = np.linalg.eigh(coordinates @ coordinates.T)
    return sizes, coordinates.T @ rotation / np.sqrt(np.maximum(sizes, 1e-12))


def _leading(sizes: np.ndarray, directions: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sizes and unit directions (r, n) of the largest components, from all of them in rising order."""
    kept = np.flatnonzero(sizes > 1e-2)[::-1][:count]
    return sizes[kept], directions[:, kept].T
