"""The view that a few genes carry everything: lightly penalised lists grown one gene at a time."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln

from survsel.methods.gene_matrix import GeneMatrix
from survsel.searching.refinement import fill, swap

LIGHT_RIDGE = 3.0  # a normal prior with a standard deviation of 0.58 log hazard for each of the gene's own
ENTRANTS_PER_STEP = 10
LONGEST_QUEUE = 40  # earlier entrants that stay within reach of a swap
PATIENCE = 3
# A list whose evidence is this close to the best counts as equally good, and the longer one predicts better.
EVIDENCE_SLACK = 1.0


class Path(NamedTuple):
    """The size to use, the log Bayes factor of the best list against no genes, and the pool to search."""

    size: int
    evidence: float
    pool: np.ndarray


def light_ridge(matrix: GeneMatrix) -> np.ndarray:
    """Each gene's penalty in the search."""
    return np.full(len(matrix.spread), LIGHT_RIDGE)


def grow(matrix: GeneMatrix, longest: int, pool_size: int) -> Path:
    """Add the gene that helps most, and swap, until the evidence has fallen for a few steps."""
    sets, ridge = matrix.sets, light_ridge(matrix)
    without_genes, expected = sets.evaluate(matrix.offset)
    curvature = sets.event.sum() * matrix.variance + LIGHT_RIDGE
    chosen = entered = np.empty(0, int)
    lists: list[np.ndarray] = []
    rankings: list[np.ndarray] = []
    evidence: list[float] = []
    while len(lists) < longest and (not lists or len(lists) - 1 - np.argmax(evidence) < PATIENCE):
        rankings.append(matrix.best(matrix.products(sets.event - expected) ** 2 / curvature, pool_size))
        fresh = rankings[-1][~np.isin(rankings[-1], entered)][:ENTRANTS_PER_STEP]
        waiting = entered[~np.isin(entered, chosen)][-LONGEST_QUEUE:]
        entered = matrix.distinct(np.concatenate((chosen, waiting, fresh)))
        if len(entered) == len(chosen):
            break
        loss = matrix.loss(entered, ridge)
        mask = swap(loss, fill(loss, np.arange(len(entered)) < len(chosen), len(chosen) + 1))
        chosen, fit, genes = entered[mask], loss.fit(mask), loss.genes[mask]
        scores = fit.genes @ genes + fit.fixed @ loss.fixed
        expected = sets.evaluate(scores)[1]
        # Laplace's method, with every list of this size equally likely beforehand.
        narrowing = np.linalg.slogdet(np.eye(len(chosen)) + sets.information(genes, scores) / LIGHT_RIDGE)[1] / 2
        rivals = -betaln(len(chosen) + 1, matrix.n_usable - len(chosen) + 1) - np.log(matrix.n_usable + 1)
        evidence.append(np.nan_to_num(fit.log_likelihood - without_genes - narrowing - rivals, nan=-1e9))
        lists.append(chosen)
    strong = lists[np.flatnonzero(np.array(evidence) >= max(evidence) - EVIDENCE_SLACK)[-1]]
    # Every step's runners-up take turns, so that the neighbours of the first gene do not fill the pool.
    in_turn = np.concatenate((strong, chosen, np.array(rankings).T.ravel()))
    once = in_turn[np.sort(np.unique(in_turn, return_index=True)[1])]
    return Path(len(strong), float(max(evidence)), matrix.distinct(once)[:pool_size])
