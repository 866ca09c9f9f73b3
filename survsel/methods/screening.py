"""Forward selection against the reference model, which gives the pool to search and the length of the list."""

from typing import NamedTuple

import numpy as np

from survsel.methods.gene_matrix import GeneMatrix

POOL_SIZE = 40  # twice the longest list; a larger pool is filled with the runners-up of the last step
# Shares of the variance that the longest list reproduces. At a C of 0.7, a share of 0.01 is worth about 0.001 of C.
LEAST_SHARE = 0.005  # that a gene must add to be listed
PANEL_SHARE = 0.9  # that makes a short panel about as good


class Screening(NamedTuple):
    """The pool, best first, and the variance of the reference's score that its first 1, 2, ... genes reproduce."""

    pool: np.ndarray
    reproduced: np.ndarray

    def length(self, longest: int) -> int:
        """The length, up to ``longest``, beyond which genes no longer add enough to be worth measuring."""
        reproduced = self.reproduced[:longest]
        return 1 + int(np.argmax(reproduced - LEAST_SHARE * reproduced[-1] * np.arange(len(reproduced))))

    def shortest(self, longest: int) -> int:
        """The fewest genes that do about as well as the ``longest`` list."""
        reproduced = self.reproduced[:longest]
        return 1 + int(np.argmax(reproduced >= PANEL_SHARE * reproduced[-1]))


def screen(matrix: GeneMatrix, target: np.ndarray, ridge: np.ndarray, count: int) -> Screening:
    """Choose ``count`` genes, each for what it adds to the earlier ones in reproducing a score in new patients.

    ``target`` (p,) is each gene's covariance with that score.
    """
    loadings, events = matrix.factors.loadings, matrix.sets.event.sum()
    # Given the genes chosen so far: each gene's covariance with the score, its variance, and the factors' covariance.
    covariance = target.astype(np.float32)
    variance = np.where(matrix.variance > 0, matrix.variance + ridge / events, np.inf).astype(np.float32)
    unknown = np.diag(matrix.factors.trust)
    chosen, gains = [], []
    for _ in range(min(POOL_SIZE, matrix.n_usable)):
        merit = covariance * covariance / variance - np.isinf(variance)
        gene = int(merit.argmax())
        chosen.append(gene)
        gains.append(float(merit[gene]))
        revealed = unknown @ loadings[:, gene] / np.sqrt(variance[gene])
        overlap = revealed @ loadings
        unknown -= np.outer(revealed, revealed)
        covariance -= overlap * (covariance[gene] / np.sqrt(variance[gene]))
        variance -= overlap * overlap
        variance[gene] = np.inf
    merit = (covariance * covariance / variance).astype(float)
    merit[chosen] = merit.max() + np.arange(len(chosen), 0, -1)
    return Screening(matrix.best(merit, count), np.cumsum(gains))
