"""The main patterns of co-expression, which stand in for all the genes in the reference model. No outcome is used."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

FACTORS = 64  # later ones differ too little in size to be told from each gene's own noise
LANDMARKS = 256  # patients that the others are compared with, which keeps the cost linear in a large cohort


class Factors(NamedTuple):
    """Principal components of the genes, on a scale where the average patient's genes have a sum of squares of 1.

    Attributes
    ----------
    scores : ndarray (r, n)
        Their inner products between patients, with ``rest`` (n,) on the diagonal, approximate those of the genes.
    loadings : ndarray (r, p)
        Each standardised gene's covariance with each component of unit variance.
    sizes : ndarray (r,)
        Each component's sum of squares over the patients.
    scale : float
        The average patient's sum of squares before scaling.
    """

    scores: np.ndarray
    rest: np.ndarray
    loadings: np.ndarray
    sizes: np.ndarray
    scale: float

    @property
    def trust(self) -> np.ndarray:
        """The share of each component that is expected to recur in new patients: chance alone gives a size near 1."""
        return (self.sizes / (self.sizes + 1)).astype(np.float32)


def principal_factors(values: np.ndarray, spread: np.ndarray) -> Factors:
    """From ``values`` (n, p), each standardised gene times its ``spread``, by Nyström's method."""
    patients = len(values)
    squares = np.einsum("ij,ij->i", values, values).astype(float)
    scale = float(squares.mean())
    rows = np.linspace(0, patients - 1, min(patients, LANDMARKS)).round().astype(int)
    landmarks = values if len(rows) == patients else values[rows]
    products = (values @ landmarks.T).astype(float) / scale
    # Centred genes give a singular matrix; the lift also covers the rounding of single precision.
    root = np.linalg.cholesky(products[rows] + 1e-5 * squares.max() / scale * np.eye(len(rows)))
    coordinates = solve_triangular(root, products.T, lower=True, check_finite=False)
    sizes, rotation = np.linalg.eigh(coordinates @ coordinates.T)
    kept = np.flatnonzero(sizes > 1e-2)[::-1][:FACTORS]
    sizes = sizes[kept]
    directions = rotation[:, kept].T @ coordinates / np.sqrt(sizes)[:, None]

    # As in probabilistic PCA, each component holds as much noise as the average one that was left out.
    noise = (patients - sizes.sum()) / max(patients - len(sizes), 1)
    scores = directions * np.sqrt(np.maximum(sizes - noise, 0))[:, None]
    rest = np.maximum(squares / scale - np.square(scores).sum(axis=0), 0)
    loadings = (directions / np.sqrt(patients - 1)).astype(np.float32) @ values
    loadings /= spread.astype(np.float32)
    return Factors(scores, rest, loadings, sizes, scale)
