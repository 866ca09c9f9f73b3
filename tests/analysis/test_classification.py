from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from data_loaders import load
from survsel import KNNSelector, describe, validate
from survsel.metrics.folds import stratified_folds
from survsel.workers import child_seeds


def select(data, repeats=1, **settings):
    result = validate(
        KNNSelector(**{"population": 10, "iterations": 15} | settings), data.X, data.y, 5, repeats, n_jobs=1
    )
    return str(result), result.tables


def test_the_baselines_equal_scikit_learn_on_the_same_folds():
    data = load("wine")
    summary, tables = select(data, max_features=4)
    folds = stratified_folds(data.y, 5, child_seeds(0, 3)[2])
    predicted = cross_val_predict(make_pipeline(MinMaxScaler(), KNeighborsClassifier()), data.X, data.y, cv=folds)
    figures = tables["validation"].set_index("method")
    assert figures.loc["all_features", "estimate"] == pytest.approx(np.mean(predicted == data.y))
    assert figures.loc["largest_class", "estimate":"upper"].tolist() == pytest.approx(
        [71 / 178, 0.3298, 0.4722], abs=1e-4
    )
    assert figures.loc["survsel", "estimate"] == pytest.approx(tables["predictions"]["held_out_correct"].mean())
    assert f"{figures.loc['survsel', 'estimate']:.3f}" in summary
    assert len(tables["genes"]) <= 4
    assert set(tables["genes"]["gene"]) < set(data.X.columns)


def test_noise_is_not_reported_as_signal():
    data = load("wine")
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(178, 60)), data.X.index).rename(columns=str)
    _, tables = select(replace(data, X=noise, y=np.arange(178) % 2), repeats=2, iterations=40)
    assert (tables["predictions"]["apparent_prediction"] == tables["predictions"]["label"]).mean() > 0.6
    assert tables["validation"].loc[0, "lower"] < 0.5 < tables["validation"].loc[0, "upper"]


def test_without_validation_only_an_apparent_figure_is_given():
    data = load("wine")
    result = describe(KNNSelector(iterations=5).fit(data.X, data.y), data.X, data.y)
    summary, tables = str(result), result.tables
    assert set(tables) == {"genes", "predictions", "history"}
    assert "Apparent accuracy" in summary
    assert "ross-validated" not in summary
