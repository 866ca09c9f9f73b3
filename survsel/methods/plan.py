"""What follows from each kind of signal: the size of the list, the pool, the penalties and the coefficients."""

from dataclasses import dataclass, replace

import numpy as np

from survsel.methods import few_genes, many_genes
from survsel.methods.gene_matrix import GeneMatrix
from survsel.objectives.cox_loss import CoxLoss
from survsel.searching.refinement import fill, swap

LONGEST_LIST = 20


@dataclass(frozen=True)
class Plan:
    """A search for ``size`` strong genes in the ``pool``, scored and weighted by one lightly penalised Cox model.

    ``penalizer`` is the user's, or None.
    """

    signal = "a few strong genes"

    matrix: GeneMatrix
    size: int
    pool: np.ndarray
    penalizer: float | None

    @property
    def ridge(self) -> np.ndarray:
        """The penalty of every gene."""
        if self.penalizer is None:
            return self._own_ridge()
        return np.full(len(self.matrix.spread), self.penalizer * len(self.matrix.rows))

    def coefficients(self, loss: CoxLoss, pool: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Standardised coefficients of the genes ``pool[mask]``, right up to a common factor."""
        return loss.fit(mask).genes

    def quick_list(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Genes and coefficients by forward selection in the pool: a deterministic stand-in for the search."""
        loss = self.matrix.loss(self.pool, self.ridge)
        mask = self._improved(loss, fill(loss, np.zeros(len(self.pool), bool), min(size, len(self.pool))))
        return self.pool[mask], self.coefficients(loss, self.pool, mask)

    def among(self, rows: np.ndarray) -> "Plan":
        """The same kind of plan, screened afresh on some of the patients."""
        matrix = self.matrix.among(rows)
        pool = few_genes.grow(matrix, min(self.size, LONGEST_LIST), len(self.pool)).pool
        return replace(self, matrix=matrix, pool=pool)

    def _own_ridge(self) -> np.ndarray:
        return few_genes.light_ridge(self.matrix)

    def _improved(self, loss: CoxLoss, mask: np.ndarray) -> np.ndarray:
        return swap(loss, mask)


@dataclass(frozen=True)
class DiffusePlan(Plan):
    """A search under heavy shrinkage, for a list that imitates ``risk``, the scores of the all-gene ``model``."""

    signal = "many weak genes"

    model: many_genes.AllGeneRidge
    risk: np.ndarray

    @classmethod
    def screen(
        cls, matrix: GeneMatrix, model: many_genes.AllGeneRidge, size: int, pool_size: int, penalizer: float | None
    ) -> "DiffusePlan":
        risk = model.risk(matrix)
        return cls(matrix, size, many_genes.best_imitators(matrix, risk, pool_size), penalizer, model, risk)

    def coefficients(self, loss: CoxLoss, pool: np.ndarray, mask: np.ndarray) -> np.ndarray:
        if self.penalizer is not None:
            return super().coefficients(loss, pool, mask)
        return many_genes.imitate(self.matrix, self.risk, pool[mask])

    def among(self, rows: np.ndarray) -> "DiffusePlan":
        return self.screen(self.matrix.among(rows), self.model, self.size, len(self.pool), self.penalizer)

    def _own_ridge(self) -> np.ndarray:
        return many_genes.heavy_ridge(self.matrix)

    def _improved(self, loss: CoxLoss, mask: np.ndarray) -> np.ndarray:
        return mask  # under the heavy ridge, swaps change next to nothing
