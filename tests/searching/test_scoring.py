import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from survsel import search
from survsel.searching.scoring import CachedLoss, LossScale

losses = st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.just(np.inf), min_size=1, max_size=6)


@pytest.mark.parametrize("n_features", [3, 8, 9, 256, 257, 1000])
def test_each_mask_is_scored_once_and_none_is_taken_for_another(n_features):
    asked = []
    cached = CachedLoss(lambda masks: asked.extend(masks) or masks.argmax(axis=1))
    order = np.random.default_rng(0).permutation(3 * n_features) % n_features
    for batch in np.array_split(order, 3):
        assert cached(np.asfortranarray(np.eye(n_features, dtype=bool)[batch])).tolist() == batch.tolist()
    assert len(asked) == len(cached) == n_features


def test_losses_of_order_one_reach_the_optimizer_unchanged():
    assert LossScale()(np.array([0.02, 0.5, 1.9])).tolist() == [0.02, 0.5, 1.9]


@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_other_scales_are_brought_to_order_one(factor):
    assert LossScale()(factor * np.array([1.0, 2.0, 3.0])) == pytest.approx([0.5, 1, 1.5])


def test_negative_losses_become_positive():
    assert LossScale()(np.array([-600.0, -200.0, 100.0])) == pytest.approx([0.25, 0.5, 1.5])


@settings(max_examples=300)
@given(losses, losses)
def test_one_bounded_map_keeps_the_order_across_batches_with_failures_last(first, later):
    scale = LossScale()
    scaled = np.concatenate([scale(np.array(first)), scale(np.array(later))])
    raw = np.array(first + later)
    assert (np.diff(scaled[raw.argsort()]) >= 0).all()
    assert scaled.min() >= 0
    assert np.array_equal(scaled == LossScale.FAILED, np.isinf(raw))


@pytest.mark.parametrize("name", ["aoaga", "efo", "sma"])
def test_the_unit_of_a_loss_does_not_change_the_search(name):
    weights = np.random.default_rng(0).random(40)
    tiny, huge = (search(lambda masks, unit=unit: masks @ weights * unit, 40, name, 10, 20) for unit in (2**-40, 2**40))
    assert np.array_equal(tiny.history["loss"] * 2.0**80, huge.history["loss"])
