"""Each gene's own Cox score test, beside the covariates and strata."""

from itertools import pairwise

import numpy as np
from scipy.special import chdtrc

from survsel.methods.gene_matrix import CELLS_AT_ONCE, GeneMatrix


def score_statistics(matrix: GeneMatrix) -> np.ndarray:
    """The chi-squared statistic of each candidate; 0 for one that cannot be used."""
    sets, statistics = matrix.sets, np.zeros(len(matrix.variance))
    bounds, upper, lower = (indices.astype(int) for indices in sets.arrays[1:4])
    share = sets.arrays[4]
    expected, hazard = sets.evaluate(matrix.offset)[1], np.exp(matrix.offset - matrix.offset.max())

    def risk_set_sums(values: np.ndarray) -> np.ndarray:
        totals = np.zeros((len(values), len(sets) + 1))
        for start, end in pairwise(bounds):
            totals[:, start + 1 : end + 1] = np.cumsum(values[:, start:end] * hazard[start:end], axis=1)
        return (1 - share) * totals[:, upper] + share * totals[:, lower]

    denominators = risk_set_sums(np.ones((1, len(sets))))
    for genes in np.array_split(matrix.usable, 1 + matrix.n_usable * len(sets) // CELLS_AT_ONCE):
        values = matrix.take(genes)
        information = values**2 @ expected - np.square(risk_set_sums(values) / denominators).sum(axis=1)
        statistics[genes] = (values @ (sets.event - expected)) ** 2 / np.maximum(information, 1e-9)
    return statistics


def p_values(matrix: GeneMatrix) -> np.ndarray:
    return chdtrc(1, score_statistics(matrix))


def passes_filter(matrix: GeneMatrix, threshold: float) -> np.ndarray:
    """Which candidates have a p-value below the threshold. The best always passes, so that a fold has a list."""
    p = p_values(matrix)
    return (p < threshold) | (p == p.min())
