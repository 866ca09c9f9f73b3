"""Inner products between patients, worked out once for the many folds of a permutation test.

A fold's `GeneMatrix` holds most genes as they came, centred and divided by one and the same number. Their products are
therefore a part of the whole cohort's, centred anew. That is an identity, so a fold learns nothing of other patients.
"""

from typing import NamedTuple

import numpy as np

from survsel.cohort.cohort import Cohort
from survsel.methods.gene_matrix import MOST_FOR_ALL_PRODUCTS, GeneMatrix, blocks
from survsel.objectives.cox import unexplained


class SharedProducts(NamedTuple):
    """``products`` of the rows of a cohort's matrix, summed over the candidates for which ``is_summed`` holds."""

    products: np.ndarray
    is_summed: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, whole: GeneMatrix) -> "SharedProducts | None":
        """Over the genes without gaps or an extreme spread. None where that would save the folds nothing."""
        patients = len(cohort.matrix)
        if len(cohort.studies) > 1 or patients > MOST_FOR_ALL_PRODUCTS:
            return None
        products, is_summed = np.zeros((patients, patients)), np.isclose(_divisors(whole)[0], 1)
        for part in blocks(patients, len(is_summed)):
            values = cohort.matrix[:, cohort.candidates[part]].astype(float)
            values -= values.mean(axis=0)
            is_summed[part] &= ~np.isnan(values[0])
            values = values[:, is_summed[part]]
            products += values @ values.T
        return cls(products, is_summed) if is_summed.mean() > 0.5 else None

    def gram(self, fold: GeneMatrix, rows: np.ndarray) -> np.ndarray:
        """``fold.values @ fold.values.T``, for a fold of these rows."""
        divisors, usual = _divisors(fold)
        gram = self.products[rows][:, rows] / usual**2
        for _ in range(2):
            gram = unexplained(fold.sets.centred(gram), fold.fixed).T
        lacking = 1 - self.is_summed * divisors**2  # the share of each gene's products that is still to be added
        others = np.flatnonzero(np.abs(lacking) > 1e-9)
        values = fold.values[:, others]
        return gram + values * lacking[others].astype(np.float32) @ values.T


def _divisors(matrix: GeneMatrix) -> tuple[np.ndarray, float]:
    """What each centred gene was divided by, as a multiple of the usual divisor, and that divisor."""
    divisors = matrix.scaling.scale[0] / matrix.spread
    usual = float(np.median(divisors[matrix.usable]))
    return divisors / usual, usual
