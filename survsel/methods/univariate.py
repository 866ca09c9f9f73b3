"""Each gene's own Cox score test, beside the covariates and strata."""

import numpy as np
from scipy.special import chdtrc

from survsel.methods.gene_matrix import CELLS_AT_ONCE, GeneMatrix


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
