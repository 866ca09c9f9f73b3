import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from survsel.cox.columns import standardised_columns
from survsel.cox.scaling import standardise


@given(st.integers(0, 999), st.integers(1, 70), st.sampled_from(["C", "F"]))
def test_gathered_columns_are_standardised_as_any_table_is(seed, count, order):
    rng = np.random.default_rng(seed)
    matrix = np.where(rng.random((30, 80)) < 0.1, np.nan, rng.normal(8, 2, (30, 80))).copy(order)
    matrix[:, 0], matrix[:, 1] = 0.1, np.nan
    rows, columns, bounds = rng.permutation(30)[:24], np.r_[0, 1, rng.integers(80, size=count)], np.array([0, 1, 9, 24])
    values, centers, scales = standardised_columns(matrix, rows, columns, bounds)
    for run, part in enumerate(map(slice, bounds, bounds[1:])):
        expected, scaling = standardise(matrix[np.ix_(rows[part], columns)])
        assert pytest.approx(expected) == values[:, part].T
        assert np.array([centers[run], scales[run]]) == pytest.approx(np.array(scaling))
