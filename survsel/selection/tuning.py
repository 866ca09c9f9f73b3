"""Choosing between a few strong genes and many weak ones, and what follows from it: size, penalty, pool and weights."""

from dataclasses import dataclass, replace

import numpy as np

from survsel.objectives.cox_loss import CoxLoss
from survsel.objectives.gene_matrix import GeneMatrix
from survsel.searching.refinement import fill, swap
from survsel.selection import few_genes, many_genes

LONGEST_LIST = 20
POOL_PER_GENE = 3


@dataclass(frozen=True)
class Plan:
    """How one set of patients is searched.

    Attributes
    ----------
    size : int
        Genes to choose.
    pool : ndarray
        The candidates that screening keeps, best first.
    penalizer : float or None
        The user's penalty; None leaves it to the kind of signal.
    ridge_model, risk
        The all-gene model and its scores; None for a few strong genes.
    evidence : dict
        Log Bayes factors of the two kinds of signal against none.
    """

    matrix: GeneMatrix
    size: int
    pool: np.ndarray
    penalizer: float | None
    ridge_model: many_genes.AllGeneRidge | None
    risk: np.ndarray | None
    evidence: dict[str, float]

    @property
    def signal(self) -> str:
        return "few strong genes" if self.risk is None else "many weak genes"

    @property
    def ridge(self) -> np.ndarray:
        """The penalty of every gene."""
        if self.penalizer is not None:
            return np.full(len(self.matrix.spread), self.penalizer * len(self.matrix.rows))
        return few_genes.light_ridge(self.matrix) if self.risk is None else many_genes.heavy_ridge(self.matrix)

    def coefficients(self, loss: CoxLoss, pool: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Standardised coefficients of the genes ``pool[mask]``, right up to a common factor."""
        if self.risk is None or self.penalizer is not None:
            return loss.fit(mask).genes
        return many_genes.imitate(self.matrix, self.risk, pool[mask])

    def quick_list(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Genes and coefficients by forward selection in the pool: a deterministic stand-in for the search."""
        loss = self.matrix.loss(self.pool, self.ridge)
        mask = fill(loss, np.zeros(len(self.pool), bool), min(size, len(self.pool)))
        mask = swap(loss, mask) if self.risk is None else mask
        return self.pool[mask], self.coefficients(loss, self.pool, mask)

    def among(self, rows: np.ndarray) -> "Plan":
        """The same kind of plan, screened afresh on some of the patients."""
        matrix = self.matrix.among(rows)
        if self.ridge_model is None:
            return replace(self, matrix=matrix, pool=few_genes.grow(matrix, self.size, len(self.pool)).pool)
        risk = self.ridge_model.risk(matrix)
        return replace(self, matrix=matrix, risk=risk, pool=many_genes.best_imitators(matrix, risk, len(self.pool)))


def make_plan(
    matrix: GeneMatrix, longest: int, size: int | None, penalizer: float | None, pool_size: int | None
) -> Plan:
    """Settle whichever of size, penalizer and pool size are None. If none is, the signal is taken to be diffuse."""
    ridge_model, evidence = many_genes.AllGeneRidge(matrix), {}
    is_tuned = None in (size, penalizer, pool_size)
    pool_size = pool_size or POOL_PER_GENE * max(size or 0, LONGEST_LIST)
    if is_tuned:
        path = few_genes.grow(matrix, min(longest, pool_size), pool_size)
        evidence = {"few strong genes": path.evidence, "many weak genes": ridge_model.evidence(matrix)}
        if path.evidence > max(evidence["many weak genes"], 0):
            return Plan(matrix, size or path.size, path.pool, penalizer, None, None, evidence)
    risk = ridge_model.risk(matrix)
    pool = many_genes.best_imitators(matrix, risk, pool_size)
    return Plan(matrix, size or min(longest, len(pool)), pool, penalizer, ridge_model, risk, evidence)
