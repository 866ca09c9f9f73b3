import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from data_loaders import load
from survsel import InputError, KNNSelector


@pytest.mark.parametrize("optimizer", ["aoaga", "efoaoa"])
def test_most_runs_find_exactly_the_true_columns_of_m_of_n(shared_data, optimizer):
    data = load("m_of_n")
    found = [KNNSelector(optimizer, random_state=seed).fit(data.X, data.y).get_support(True) for seed in range(9)]
    assert sum(columns.tolist() == [0, 2, 4, 6, 8, 10] for columns in found) >= 5


def test_it_classifies_as_scikit_learn_does_on_the_selected_columns():
    X, y = load_wine(return_X_y=True, as_frame=True)
    y = y.map({0: "barolo", 1: "grignolino", 2: "barbera"})
    selector = KNNSelector(max_features=3, iterations=5).fit(X[::2], y[::2])
    assert 1 <= len(selector.features_) <= 3
    reference = make_pipeline(MinMaxScaler(), KNeighborsClassifier()).fit(selector.transform(X[::2]), y[::2])
    expected = reference.predict(selector.transform(X[1::2]))
    restored = pickle.loads(pickle.dumps(selector))
    np.testing.assert_array_equal(restored.predict(X[1::2][selector.features_[::-1]]), expected)
    assert selector.score(X[1::2], y[1::2][::-1]) == np.mean(expected == y[1::2])
    with pytest.raises(InputError, match=selector.features_[0]):
        selector.predict(X.drop(columns=selector.features_[0]))


def test_on_noise_the_search_flatters_itself_but_cross_validation_does_not():
    X, y = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 40))), np.arange(120) % 2
    selector = KNNSelector(error_weight=1.0, iterations=30)
    assert 1 - selector.fit(X, y).search_.loss > 0.65
    assert cross_val_score(selector, X, y).mean() < 0.6
