"""Every candidate gene in single precision, for the cheap passes of the reference model and screening."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survsel.cox.ridge import fit_unpenalised
from survsel.cox.risk_sets import RiskSets
from survsel.cox.scaling import Scaling
from survsel.methods.factors import Factors, principal_factors
from survsel.objectives.cox_loss import CoxLoss, unexplained

CELLS_AT_ONCE = 2**18
WIDEST_SPREAD = 4.0  # a gene's standard deviation counts as at most this multiple, or fraction, of the median
FACTORS = 64  # later ones hold little but each gene's own noise
COPY_CORRELATION = 1 - 1e-5
Standardiser = Callable[[np.ndarray], tuple[np.ndarray, dict[str, Scaling]]]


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
    """

    values: np.ndarray
    spread: np.ndarray
    variance: np.ndarray
    sets: RiskSets
    fixed: np.ndarray
    offset: np.ndarray

    @classmethod
    def read(cls, standardised: Standardiser, columns: np.ndarray, sets: RiskSets, fixed: np.ndarray) -> "GeneMatrix":
        """From the ``columns`` of a cohort, a few at a time, so that no float64 copy of it is made."""
        patients, fixed = len(sets), sets.centred(fixed)
        values = np.empty((patients, len(columns)), np.float32)
        scales, variance = [], np.ones(len(columns))
        step = max(CELLS_AT_ONCE // patients, 64)
        for start in range(0, len(columns), step):
            part = slice(start, start + step)
            block, scalings = standardised(columns[part])
            scales.append([scaling.scale for scaling in scalings.values()])
            if len(fixed) or len(sets.bounds) > 2:
                block = unexplained(sets.centred(block.T), fixed).T
                variance[part] = np.einsum("ij,ij->j", block, block) / (patients - 1)
            values[:, part] = block
        relative = np.array([_relative(in_cohort) for in_cohort in np.hstack(scales)])
        # A gene that some cohorts lack is discounted twice: less is known of it, and a new cohort will have it in full.
        scale = relative.mean(axis=0) * (relative > 0).mean(axis=0)
        usable = (scale > 0) & (variance > 1e-6)
        spread = np.ones(len(columns))
        if usable.any():
            spread = np.clip(scale / np.median(scale[usable]), 1 / WIDEST_SPREAD, WIDEST_SPREAD)
            spread /= np.sqrt(np.mean(spread[usable] ** 2))
        values *= spread.astype(np.float32)
        offset = fit_unpenalised(sets, fixed).fixed @ fixed
        return cls(values, spread, variance * usable, sets, fixed, offset)

    @property
    def usable(self) -> np.ndarray:
        """The genes that can be chosen."""
        return np.flatnonzero(self.variance)

    @property
    def n_usable(self) -> int:
        return int(np.count_nonzero(self.variance))

    @cached_property
    def factors(self) -> Factors:
        return principal_factors(self.values, self.spread, FACTORS)

    @cached_property
    def unique_variance(self) -> np.ndarray:
        """The part of each gene's variance that it is not expected to share with others in new patients."""
        loadings = self.factors.loadings
        return self.variance - np.einsum("k,kj,kj->j", self.factors.trust, loadings, loadings)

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
        unit = values / np.linalg.norm(values, axis=0)
        return genes[~np.triu(np.abs(unit.T @ unit) > COPY_CORRELATION, 1).any(axis=0)]


def _relative(scale: np.ndarray) -> np.ndarray:
    """Standard deviations over their median, which puts every platform on one footing."""
    return scale / np.median(scale[scale > 0]) if scale.any() else scale
