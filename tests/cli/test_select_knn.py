from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from data_loaders import load
from survsel.cli.select_knn import select_labelled
from survsel.metrics.folds import stratified_folds
from survsel.workers import child_seeds


def select(data, folder, **changes):
    settings = {"optimizer": "aoaga", "n_features": None, "population": 10, "iterations": 15, "seed": 0, "jobs": 1}
    summary, _ = select_labelled(data, folder, **settings | {"folds": 5, "repeats": 1, "validate": True} | changes)
    return summary, {path.stem: pd.read_csv(path) for path in folder.iterdir()}


def test_the_baselines_equal_scikit_learn_on_the_same_folds(tmp_path):
    data = load("wine")
    summary, tables = select(data, tmp_path, n_features=4)
    folds = stratified_folds(data.y, 5, child_seeds(0, 1)[0])
    predicted = cross_val_predict(make_pipeline(MinMaxScaler(), KNeighborsClassifier()), data.X, data.y, cv=folds)
    figures = tables["validation"].set_index("method")
    assert figures.loc["all_features", "estimate"] == pytest.approx(np.mean(predicted == data.y))
    assert figures.loc["largest_class", "estimate":].tolist() == pytest.approx([71 / 178, 0.3298, 0.4722], abs=1e-4)
    assert figures.loc["survsel", "estimate"] == pytest.approx(tables["predictions"]["held_out_correct"].mean())
    assert f"{figures.loc['survsel', 'estimate']:.3f}" in summary
    assert len(tables["genes"]) <= 4
    assert set(tables["genes"]["gene"]) < set(data.X.columns)


def test_noise_is_not_reported_as_signal(tmp_path):
    data = load("wine")
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(178, 60)), data.X.index).rename(columns=str)
    _, tables = select(replace(data, X=noise, y=np.arange(178) % 2), tmp_path, repeats=2, iterations=40)
    assert (tables["predictions"]["apparent_prediction"] == tables["predictions"]["label"]).mean() > 0.6
    assert tables["validation"].loc[0, "lower"] < 0.5 < tables["validation"].loc[0, "upper"]


def test_without_validation_only_an_apparent_figure_is_given(tmp_path):
    summary, tables = select(load("wine"), tmp_path, validate=False)
    assert set(tables) == {"genes", "predictions", "history"}
    assert "Apparent accuracy" in summary
    assert "Cross-validated" not in summary
