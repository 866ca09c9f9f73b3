import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from survsel.searching.scoring import decode

coordinates = st.sampled_from([0, 0.3, 0.5, 0.7, 1]) | st.floats(0, 1)


@pytest.mark.parametrize(
    ("position", "limit", "columns"),
    [
        ([0.6, 0.5, 0.9, 0.7], None, [0, 2, 3]),
        ([0.6, 0.5, 0.9, 0.7], 2, [2, 3]),
        ([0.6, 0.5, 0.9, 0.7], 9, [0, 2, 3]),
        ([0.4, 0.5, 0.9, 0.1], 3, [2]),
        ([0.1, 0.4, 0.2, 0.3], None, [1]),
        ([0.1, 0.4, 0.2, 0.3], 2, [1]),
    ],
)
def test_the_largest_coordinates_above_a_half_are_selected(position, limit, columns):
    positions = np.array([position])
    assert np.flatnonzero(decode(positions, limit, np.random.default_rng(0))).tolist() == columns
    assert positions.tolist() == [position]


@settings(max_examples=200)
@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=coordinates), st.integers(1, 10))
def test_masks_hold_the_top_coordinates_and_decode_the_same_again(positions, limit):
    before = positions.copy()
    masks = decode(positions, limit, np.random.default_rng(0))
    for position, mask in zip(before, masks, strict=True):
        count = max(1, min(limit, sum(position > 0.5)))
        assert sorted(position[mask]) == sorted(position)[-count:]
    assert np.array_equal(decode(positions, limit, np.random.default_rng(1)), masks)


@pytest.mark.parametrize(
    ("position", "limit", "chances"),
    [
        ([1, 1, 1, 1, 1], 2, [0.4] * 5),
        ([0.8, 0.8, 0.6, 0.8, 0.9], 2, [1 / 3, 1 / 3, 0, 1 / 3, 1]),
        ([0, 0, 0, 0, 0], None, [0.2] * 5),
    ],
)
def test_ties_are_drawn_fairly(position, limit, chances):
    masks = decode(np.full((4000, 5), position, float), limit, np.random.default_rng(0))
    assert masks.mean(axis=0) == pytest.approx(chances, abs=0.03)
