from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, minmax_scale

from survsel import InputError, KNNObjective


def plain_vote(distances, labels, k):
    """The tie rule, in exact arithmetic."""
    kth = np.sort(distances)[k - 1]
    nearer, level = distances < kth, distances == kth
    share = Fraction(int(k - nearer.sum()), int(level.sum()))
    return max(np.unique(labels), key=lambda c: int(nearer[labels == c].sum()) + share * int(level[labels == c].sum()))


@pytest.mark.parametrize(("rows", "k"), [(6, 5), (33, 1), (250, 5), (1500, 8)])
def test_leave_one_out_equals_scikit_learn(rows, k):
    X, y = make_classification(rows, 12, n_informative=6, n_classes=3, random_state=0)
    masks = np.random.default_rng(0).random((6, 12)) < 0.6
    expected = [KNeighborsClassifier(k).fit(minmax_scale(X)[:, mask], y).predict(None) for mask in masks]
    np.testing.assert_array_equal(KNNObjective(k).bind(X, y).predictions(masks), expected)


def test_a_split_is_scaled_by_its_training_rows_alone():
    X, y = load_breast_cancer(return_X_y=True)
    X[400, 0], X[401, 3] = 1e4, -1e6
    train, test, mask = np.arange(400), np.arange(400, 569), np.arange(30) % 3 == 0
    model = make_pipeline(MinMaxScaler(), KNeighborsClassifier(algorithm="kd_tree")).fit(X[train][:, mask], y[train])
    expected = model.predict(X[test][:, mask])
    loss = KNNObjective().bind(X, y, split=(train, test))
    np.testing.assert_array_equal(loss.predictions(mask)[0], expected)
    np.testing.assert_array_equal(KNNObjective().bind(X[train], y[train]).predict(mask, X[test]), expected)
    assert loss(mask) == pytest.approx([0.9 * np.mean(expected != y[test]) + 0.1 / 3])


@given(st.integers(8, 120), st.integers(1, 7), st.sampled_from([1, 2, 3, 6]), st.integers(1, 6), st.integers(0, 999))
def test_ties_follow_the_stated_rule(rows, width, top, k, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(top + 1, size=(rows, width)), rng.integers(3, size=rows)
    X[0], X[1], y[:2] = 0, top, [0, 1]
    mask, queries = rng.random(width) < 0.7, rng.integers(top + 1, size=(10, width))
    loss = KNNObjective(k).bind(X * 0.1 + 7, y)

    def squares(row, others):
        return np.square(others - row)[:, mask].sum(axis=1)

    left_out = [plain_vote(squares(X[i], np.delete(X, i, 0)), np.delete(y, i), k) for i in range(rows)]
    assert loss.predictions(mask)[0].tolist() == left_out
    assert loss.predict(mask, queries * 0.1 + 7).tolist() == [plain_vote(squares(row, X), y, k) for row in queries]


def test_rows_too_close_for_single_precision_are_still_told_apart():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 3)), rng.integers(2, size=300)
    X[0] = 1e6  # squeezes the other rows together
    expected = KNeighborsClassifier(algorithm="kd_tree").fit(minmax_scale(X), y).predict(None)
    np.testing.assert_array_equal(KNNObjective().bind(X, y).predictions(np.ones(3))[0], expected)


def test_sorting_by_class_does_not_help():
    rng = np.random.default_rng(0)
    X, y, masks = rng.integers(2, size=(200, 4)), rng.integers(2, size=200), rng.random((10, 4)) < 0.6
    order = np.argsort(y)
    np.testing.assert_array_equal(KNNObjective().bind(X, y)(masks), KNNObjective().bind(X[order], y[order])(masks))


def test_rmse_is_of_class_numbers():
    # Nearest other rows are 1, 0, 1, 2, so the classes 0, 2, 2, 1 are predicted as 2, 0, 2, 2.
    loss = KNNObjective(1, 1.0, "rmse").bind([[0], [1], [3], [7]], ["a", "c", "c", "b"])
    assert loss([True]) == pytest.approx([np.sqrt((4 + 4 + 0 + 1) / 4)])


def test_gaps_take_the_training_mean_and_empty_columns_do_nothing():
    X, y = load_breast_cancer(return_X_y=True)
    X = X[:, :4].copy()
    X[::3, 1] = np.nan
    filled = np.where(np.isnan(X), np.nanmean(X[:300], axis=0), X)
    padded = np.column_stack([X, np.full(569, np.nan), np.ones(569)])
    split = np.arange(300), np.arange(300, 569)
    np.testing.assert_array_equal(
        KNNObjective().bind(padded, y, split).predictions(np.ones(6)),
        KNNObjective().bind(filled, y, split).predictions(np.ones(4)),
    )


def test_a_series_of_labels_is_matched_by_its_index():
    X, y = (table.rename(index="row {}".format) for table in load_breast_cancer(return_X_y=True, as_frame=True))
    assert KNNObjective().bind(X, y[::-1])(np.ones(30)) == KNNObjective().bind(X, y.to_numpy())(np.ones(30))


@pytest.mark.parametrize(
    ("y", "split", "message"),
    [
        ([0] * 8, None, "only one class"),
        ([0, 1] * 3, None, "lengths differ"),
        (["a", "b"] * 3 + ["a", np.nan], None, "missing for rows 7"),
        (pd.Series([0, 1] * 3 + [None, 1], dtype="Int64"), None, "missing for rows 6"),
        (np.linspace(0, 1, 8), None, "continuous"),
        (np.zeros(8, [("event", bool), ("time", float)]), None, "Cox"),
        ([0, 1] * 4, ([0, 1, 2], [3]), "Too few rows"),
        ([0, 1] * 4, (range(6), [5, 6]), "no row in both"),
        ([0, 1] * 4, (range(6), [8]), "below 8"),
    ],
)
def test_unusable_labels_and_splits_are_refused(y, split, message):
    with pytest.raises(InputError, match=message):
        KNNObjective().bind(np.eye(8), y, split)


@pytest.mark.parametrize("settings", [{"n_neighbors": 0}, {"error_weight": 1.5}, {"error": "mae"}])
def test_bad_settings_are_refused_by_name(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        KNNObjective(**settings)
