"""Every candidate gene in single precision, for the cheap passes of tuning and screening."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from survsel.cox.ridge import fit_unpenalised
from survsel.cox.risk_sets import RiskSets
from survsel.cox.scaling import Scaling
from survsel.objectives.cox_loss import CoxLoss, unexplained

CELLS_AT_ONCE = 2**18
WIDEST_SPREAD = 4.0
COPY_CORRELATION = 1 - 1e-5
Standardiser = Callable[[np.ndarray], tuple[np.ndarray, dict[str, Scaling]]]


@dataclass(frozen=True)
class GeneMatrix:
    """What strata and ``fixed`` variables leave of the standardised genes, seen for some ``rows`` of the patients.

    Attributes
    ----------
    values : ndarray (all patients, p)
        Each gene times its ``spread``. Patients are sorted as their risk sets sort them.
    spread : ndarray (p,)
        The gene's standard deviation relative to the others', within limits.
    variance : ndarray (p,)
        The share of the gene's variance that is left; 0 for a gene that cannot be used.
    offset : ndarray (rows,)
        Risk scores of the model without genes.
    """

    values: np.ndarray
    spread: np.ndarray
    variance: np.ndarray
    rows: np.ndarray
    sets: RiskSets
    fixed: np.ndarray
    offset: np.ndarray

    @classmethod
    def read(cls, standardised: Standardiser, columns: np.ndarray, sets: RiskSets, fixed: np.ndarray) -> "GeneMatrix":
        """From the ``columns`` of a cohort, a few at a time, so that no float64 copy of it is made."""
        patients, fixed = len(sets), sets.centred(fixed)
        values = np.empty((patients, len(columns)), np.float32)
        scale, variance = np.empty(len(columns)), np.ones(len(columns))
        step = max(CELLS_AT_ONCE // patients, 64)
        for start in range(0, len(columns), step):
            part = slice(start, start + step)
            block, scalings = standardised(columns[part])
            scales = np.array([scaling.scale for scaling in scalings.values()])
            scale[part] = scales.sum(axis=0) / np.maximum((scales > 0).sum(axis=0), 1)
            if len(fixed) or len(sets.bounds) > 2:
                block = unexplained(sets.centred(block.T), fixed).T
                variance[part] = np.einsum("ij,ij->j", block, block) / (patients - 1)
            values[:, part] = block
        usable = (scale > 0) & (variance > 1e-6)
        spread = np.ones(len(columns))
        if usable.any():
            spread = np.clip(scale / np.median(scale[usable]), 1 / WIDEST_SPREAD, WIDEST_SPREAD)
            spread /= np.sqrt(np.mean(spread[usable] ** 2))
        values *= spread.astype(np.float32)
        offset = fit_unpenalised(sets, fixed).fixed @ fixed
        return cls(values, spread, variance * usable, np.arange(patients), sets, fixed, offset)

    @property
    def usable(self) -> np.ndarray:
        """The genes that can be chosen."""
        return np.flatnonzero(self.variance)

    @property
    def n_usable(self) -> int:
        return int(np.count_nonzero(self.variance))

    def among(self, rows: np.ndarray) -> "GeneMatrix":
        """The same genes, not copied, for some of these patients, given in rising order."""
        sets = self.sets.among(rows)
        return replace(self, rows=self.rows[rows], sets=sets, fixed=self.fixed[:, rows], offset=self.offset[rows])

    def products(self, weights: np.ndarray) -> np.ndarray:
        """Each standardised gene's inner product with ``weights``, one for each patient."""
        padded = np.zeros(len(self.values), np.float32)
        padded[self.rows] = weights
        return padded @ self.values / self.spread

    def take(self, genes: np.ndarray) -> np.ndarray:
        """These standardised genes, shape (k, rows)."""
        return self.values[:, genes][self.rows].T / self.spread[genes, None]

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
