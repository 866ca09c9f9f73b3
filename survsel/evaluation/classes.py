"""A classifier and its two references, as methods of the held-out loop, and their accuracy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.base import clone

from survsel.evaluation.held_out import Earlier, HeldOut, Prediction
from survsel.metrics.folds import Fold
from survsel.objectives.knn import KNNObjective


class ClassFold(NamedTuple):
    """One split of a table whose classes are numbered."""

    frame: pd.DataFrame
    codes: np.ndarray
    split: Fold


def classifier(estimator: Any, reseed: bool, fold: ClassFold, earlier: Earlier) -> Prediction:
    train, test, seed = fold.split
    fitted = clone(estimator).set_params(random_state=seed) if reseed else clone(estimator)
    fitted.fit(fold.frame.iloc[train], fold.codes[train])
    return Prediction(label=fitted.predict(fold.frame.iloc[test]), genes=getattr(fitted, "features_", None))


def all_features(n_neighbors: int, fold: ClassFold, earlier: Earlier) -> Prediction:
    loss = KNNObjective(n_neighbors).bind(fold.frame, fold.codes, split=fold.split[:2])
    return Prediction(label=loss.predictions(np.ones(fold.frame.shape[1], bool))[0])


def largest_class(fold: ClassFold, earlier: Earlier) -> Prediction:
    return Prediction(label=np.full(len(fold.split.test), np.bincount(fold.codes[fold.split.train]).argmax()))


def shares_correct(parts: Sequence[HeldOut], codes: np.ndarray) -> pd.DataFrame:
    """For each row and method, the share of the splits holding it out that classified it correctly."""
    verdicts = [
        pd.DataFrame({method: said.label == codes[rows] for method, said in predictions.items()}, rows)
        for rows, predictions in parts
    ]
    return pd.concat(verdicts).groupby(level=0).mean()


def accuracies(correct: pd.DataFrame) -> pd.DataFrame:
    """Wilson intervals that count each row once, however often it was held out."""
    rows = []
    for method, shares in correct.items():
        counts = int(np.floor(shares.sum())), int(np.ceil(shares.sum()))
        lower, upper = (binomtest(count, len(shares)).proportion_ci(method="wilson") for count in counts)
        rows.append((method, "accuracy", shares.mean(), lower.low, upper.high, "cross-validated"))
    return pd.DataFrame(rows, columns=["method", "metric", "estimate", "lower", "upper", "evaluation"])
