"""Every candidate gene in single precision: its co-expression factors, and each gene's own score test."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtrc

from survsel.cohort.chance import evenly
from survsel.compiling import kernel
from survsel.cox.ridge import fit_unpenalised
from survsel.cox.risk_sets import RiskSets
from survsel.cox.scaling import Scaling
from survsel.objectives.cox import CoxLoss, unexplained
from survsel.workers import cached

LANDMARKS = 256  # patients that the others are compared with, which keeps the cost linear in a large cohort
MOST_FOR_ALL_PRODUCTS = 3 * LANDMARKS  # patients up to whom all their inner products cost less than going by landmarks
CELLS_AT_ONCE = 2**18
WIDEST_SPREAD = 4.0  # a gene's standard deviation counts as at most this multiple, or fraction, of the median
FACTORS = 64  # later ones hold little but each gene's own noise
COPY_CORRELATION = 1 - 1e-5
Standardiser = Callable[[np.ndarray], tuple[np.ndarray, dict[str, Scaling]]]


def blocks(patients: int, genes: int, cells: int = CELLS_AT_ONCE) -> list[slice]:
    """Runs of genes that are few enough to copy in full precision."""
    step = max(cells // patients, 128)
    return [slice(start, start + step) for start in range(0, genes, step)]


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


def principal_factors(values: np.ndarray, spread: np.ndarray, count: int, gram: np.ndarray | None = None) -> Factors:
    """At most ``count`` of them, from ``values`` (n, p), each standardised gene times its ``spread``."""
    patients = len(values)
    if gram is None and patients <= MOST_FOR_ALL_PRODUCTS:
        gram = (values @ values.T).astype(float)
    scale = float((np.einsum("ij,ij->i", values, values) if gram is None else gram.diagonal()).mean())
    gram = None if gram is None else gram / scale
    if gram is not None and patients <= LANDMARKS:
        sizes, directions = _eigh(gram.astype(np.float32))
        sizes, directions = _leading(sizes.astype(float), directions.astype(float), count)
    else:
        rows = evenly(np.arange(patients), LANDMARKS)
        products = (values[rows] @ values.T).T.astype(float) / scale if gram is None else gram[:, rows]
        directions = _leading(*_within_span(products, products[rows]), count)[1]
        # One round of the power method lets every patient shape the components.
        if gram is None:
            products = (directions.astype(np.float32) @ values @ values.T).T.astype(float) / scale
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


@kernel
def _eigh(products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In single precision, as the products were summed. NumPy's would use double, and SciPy's holds the GIL."""
    return np.linalg.eigh(products)


def _leading(sizes: np.ndarray, directions: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sizes and unit directions (r, n) of the largest components, from all of them in rising order."""
    kept = np.flatnonzero(sizes > 1e-2)[::-1][:count]
    return sizes[kept], directions[:, kept].T


@dataclass(frozen=True)
class GeneMatrix:
    """What strata and ``fixed`` variables leave of the standardised genes.

    Attributes
    ----------
    values : ndarray (n, p)
        Each gene times its ``spread``. Patients are sorted as their risk sets sort them.
    spread : ndarray (p,)
        The gene's standard deviation relative to the others', within limits. It is lower if some cohorts lack the gene.
    variance : ndarray (p,)
        The share of the gene's variance that is left; 0 for a gene that cannot be used.
    offset : ndarray (n,)
        Risk scores of the model without genes.
    scaling : Scaling of ndarray (cohorts, p)
        Each gene's mean and standard deviation in each cohort, as it came.
    gram : ndarray (n, n), optional
        The inner products between the rows of ``values``, if they are known already.
    """

    values: np.ndarray
    spread: np.ndarray
    variance: np.ndarray
    sets: RiskSets
    fixed: np.ndarray
    offset: np.ndarray
    scaling: Scaling
    gram: np.ndarray | None = None

    @classmethod
    def read(cls, standardised: Standardiser, columns: np.ndarray, sets: RiskSets, fixed: np.ndarray) -> "GeneMatrix":
        """From the ``columns`` of a cohort, a few at a time, so that no float64 copy of it is made."""
        patients, fixed = len(sets), sets.centred(fixed)
        values = np.empty((len(columns), patients), np.float32).T  # each gene lies together, to be taken quickly
        each, variance = [], np.ones(len(columns))
        for part in blocks(patients, len(columns)):
            block, scalings = standardised(columns[part])
            each.append(list(scalings.values()))
            if len(fixed) or len(sets.bounds) - 1 > len(scalings):  # each cohort is centred already
                block = unexplained(sets.centred(block.T), fixed).T
            if len(fixed) or len(sets.bounds) > 2:
                variance[part] = np.vecdot(block.T, block.T) / (patients - 1)
            values[:, part] = block
        scaling = Scaling(*np.concatenate(each, axis=2).swapaxes(0, 1))
        relative = np.array([_relative(in_cohort) for in_cohort in scaling.scale])
        # A gene that some cohorts lack is discounted twice: less is known of it, and a new cohort will have it in full.
        scale = relative.mean(axis=0) * (relative > 0).mean(axis=0)
        usable = (scale > 0) & (variance > 1e-6)
        spread = np.ones(len(columns))
        if usable.any():
            spread = np.clip(scale / np.median(scale[usable]), 1 / WIDEST_SPREAD, WIDEST_SPREAD)
            spread /= np.sqrt(np.mean(spread[usable] ** 2))
        values *= spread.astype(np.float32)
        offset = fit_unpenalised(sets, fixed).fixed @ fixed
        return cls(values, spread, variance * usable, sets, fixed, offset, scaling)

    @property
    def usable(self) -> np.ndarray:
        """The genes that can be chosen."""
        return np.flatnonzero(self.variance)

    @cached
    def n_usable(self) -> int:
        return int(np.count_nonzero(self.variance))

    @cached
    def factors(self) -> Factors:
        return principal_factors(self.values, self.spread, FACTORS, self.gram)

    @cached
    def unique_variance(self) -> np.ndarray:
        """The part of each gene's variance that it is not expected to share with others in new patients."""
        return self.variance_beyond(self.factors.trust)

    def variance_beyond(self, shares: np.ndarray) -> np.ndarray:
        """What is left of each gene's variance once these ``shares`` of the factors are taken out."""
        return self.variance - shares.astype(np.float32) @ self._squared_loadings

    @cached
    def _squared_loadings(self) -> np.ndarray:
        return np.square(self.factors.loadings)

    def covariance(self, coefficients: np.ndarray, genes: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The covariance that each of the ``genes`` is expected to have in new patients with a score of them."""
        loadings = self.factors.loadings[:, genes]
        shared = (self.factors.trust * (loadings @ coefficients.astype(np.float32))) @ loadings
        return shared + self.unique_variance[genes] * coefficients

    def products(self, weights: np.ndarray) -> np.ndarray:
        """Each standardised gene's inner product with ``weights``, one for each patient."""
        return weights.astype(np.float32) @ self.values / self.spread

    def take(self, genes: np.ndarray) -> np.ndarray:
        """These standardised genes, shape (k, n)."""
        return self.values[:, genes].T / self.spread[genes, None]

    def loss(self, genes: np.ndarray, ridge: np.ndarray) -> CoxLoss:
        """The Cox loss over these genes. ``ridge`` (p,) holds the penalties of all."""
        return CoxLoss(self.sets, self.take(genes), ridge[genes], self.fixed)

    def best(self, merit: np.ndarray, count: int) -> np.ndarray:
        """The ``count`` usable genes of highest merit, in order; of copies of a gene, only the first."""
        merit = np.where(self.variance > 0, merit, -np.inf)
        looked_at = count + count // 4
        while True:
            looked_at = min(looked_at, self.n_usable)
            top = np.sort(np.argpartition(-merit, looked_at - 1)[:looked_at])
            top = self.distinct(top[np.argsort(-merit[top], kind="stable")])
            if len(top) >= count or looked_at == self.n_usable:
                return top[:count]
            looked_at *= 2

    def distinct(self, genes: np.ndarray) -> np.ndarray:
        """These genes, each once, without those that are copies of an earlier one."""
        values = self.values[:, genes]
        products = values.T @ values
        lengths = np.sqrt(products.diagonal())
        first_copy = (np.abs(products) >= COPY_CORRELATION * lengths * lengths[:, None]).argmax(axis=0)
        return genes[first_copy == np.arange(len(genes))]


def _relative(scale: np.ndarray) -> np.ndarray:
    """Standard deviations over their median, which puts every platform on one footing."""
    return scale / np.median(scale[scale > 0]) if scale.any() else scale


def score_statistics(matrix: GeneMatrix) -> np.ndarray:
    """The chi-squared statistic of each candidate; 0 for one that cannot be used."""
    sets, statistics = matrix.sets, np.zeros(len(matrix.variance))
    expected, hazard = sets.evaluate(matrix.offset)[1], np.exp(matrix.offset - matrix.offset.max())
    for genes in np.array_split(matrix.usable, 1 + matrix.n_usable * len(sets) // CELLS_AT_ONCE):
        values = matrix.take(genes)
        information = values**2 @ expected - np.square(sets.means(values, hazard)).sum(axis=1)
        statistics[genes] = (values @ (sets.event - expected)) ** 2 / np.maximum(information, 1e-9)
    return statistics


def p_values(matrix: GeneMatrix) -> np.ndarray:
    return chdtrc(1, score_statistics(matrix))


def passes_filter(matrix: GeneMatrix, threshold: float) -> np.ndarray:
    """Which candidates have a p-value below the threshold. The best always passes, so that a fold has a list."""
    p = p_values(matrix)
    return (p < threshold) | (p == p.min())
