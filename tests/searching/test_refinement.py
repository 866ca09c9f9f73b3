from itertools import product

import numpy as np
import pytest

from survsel import CoxObjective
from survsel.searching.refinement import fill, swap


@pytest.mark.parametrize(("seed", "penalizer"), list(product(range(4), [0.02, 4.0])))
def test_no_swap_helps_afterwards(make_cohort, seed, penalizer):
    X, y = make_cohort(100, 30, seed=seed)
    loss = CoxObjective(penalizer).bind(X.add(X["g9"], axis=0), y)
    mask = swap(loss, np.arange(30) >= 24)
    neighbours = [mask ^ np.isin(np.arange(30), pair) for pair in product(*map(np.flatnonzero, (mask, ~mask)))]
    assert mask.sum() == 6
    assert loss(np.array(neighbours)).min() >= loss(mask)[0] - 1e-9


def test_filling_keeps_the_mask_and_adds_the_planted_genes(make_cohort):
    loss = CoxObjective(0.1).bind(*make_cohort(200, 50))
    assert np.flatnonzero(fill(loss, np.arange(50) == 7, 4)).tolist() == [0, 1, 2, 7]
