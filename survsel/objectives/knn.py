"""The KNN objective: feature subsets scored by the error of k nearest neighbours and by their size."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.frames import as_frame, as_labels, as_numbers
from survsel.errors import InputError, require_choice, require_count
from survsel.objectives.masks import as_masks
from survsel.objectives.neighbours import predict_classes

ERRORS = ("rate", "rmse")
_FARTHEST = 1e12  # training ranges from the centre; keeps the kernel's single-precision products finite


def as_classes(y: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted class labels, and the place among them of each row's label."""
    codes, classes = pd.factorize(as_labels(y, X), sort=True)
    if len(classes) < 2:
        raise InputError(f"There is only one class ({classes[0]}), so no feature can tell classes apart.")
    return classes, codes


class Neighbours:
    """A KNN classifier for any subset of the columns. Ranges and fill values come from its training rows alone."""

    def __init__(self, values: np.ndarray, codes: np.ndarray, n_neighbors: int):
        values = np.asarray(values, float)
        known = ~np.isnan(values)
        self._mean = values.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        self._range = np.where(high > low, high - low, np.inf)
        self.rows, self.codes, self.n_neighbors = self.scaled(values), np.array(codes, np.int64), int(n_neighbors)
        self._n_classes = int(codes.max()) + 1

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """Min-max scaled values, shifted so that the mean, which gaps take, is 0. A shift changes no distance."""
        scaled = np.ascontiguousarray((values - self._mean) / self._range)
        scaled[np.isnan(scaled)] = 0.0
        return scaled.clip(-_FARTHEST, _FARTHEST, out=scaled)

    def vote(self, masks: np.ndarray, queries: np.ndarray | None) -> np.ndarray:
        """Class codes (m, n_queries) of scaled queries; with None, of each training row when it is left out."""
        alone = queries is None
        masks = np.require(masks, requirements="W")  # a read-only array would be compiled for afresh
        return predict_classes(
            self.rows, self.codes, self._n_classes, self.rows if alone else queries, alone, masks, self.n_neighbors
        )


class KNNLoss:
    """A function from masks (m, n_features) to losses (m,), lower being better. `KNNObjective.bind` makes it."""

    def __init__(
        self, objective: "KNNObjective", values: np.ndarray, classes: np.ndarray, codes: np.ndarray, split: Any
    ):
        self.objective, self.classes, self.n_features = objective, classes, values.shape[1]
        train, scored = (slice(None), slice(None)) if split is None else _checked_split(split, len(values))
        voters = len(codes[train]) - (split is None)
        if voters < objective.n_neighbors:
            raise InputError(f"Too few rows: n_neighbors is {objective.n_neighbors}, but only {voters} rows can vote.")
        self._model = Neighbours(values[train], codes[train], objective.n_neighbors)
        self._queries = None if split is None else self._model.scaled(values[scored])
        self._truth = codes[scored]

    def predictions(self, masks: np.ndarray) -> np.ndarray:
        """The labels (m, n_scored) that each mask gives the scored rows."""
        return self.classes[self._model.vote(as_masks(masks, self.n_features), self._queries)]

    def error(self, masks: np.ndarray) -> np.ndarray:
        """Each mask's error on the scored rows."""
        gaps = self._model.vote(as_masks(masks, self.n_features), self._queries) - self._truth
        if self.objective.error == "rmse":
            return np.sqrt(np.square(gaps).sum(axis=1) / len(self._truth))
        return (gaps != 0).sum(axis=1) / len(self._truth)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        masks, weight = as_masks(masks, self.n_features), self.objective.error_weight
        return weight * self.error(masks) + (1 - weight) * (masks.sum(axis=1) / self.n_features)

    def predict(self, mask: np.ndarray, X: Any) -> np.ndarray:
        """The labels of the rows of X, which has the training columns, under one mask."""
        values = as_numbers(as_frame(X))
        if values.shape[1] != self.n_features:
            raise InputError(f"X has {values.shape[1]} columns, but the training data had {self.n_features}.")
        return self.classes[self._model.vote(as_masks(mask, self.n_features), self._model.scaled(values))[0]]


def _checked_split(split: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    try:
        train, scored = (np.arange(n_rows)[np.asarray(part)] for part in split)
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"split must be (training rows, scored rows), as row numbers below {n_rows}.") from error
    if train.ndim != 1 or scored.ndim != 1 or not len(scored) or np.isin(scored, train).any():
        raise InputError("split must be two lists of rows, neither empty, with no row in both.")
    return train, scored


@dataclass(frozen=True)
class KNNObjective:
    """Scores feature subsets by w x error + (1 - w) x share of features.

    Distances are Euclidean, on min-max scaled features. Rows level with the k-th nearest share the remaining votes
    equally, and a tied vote goes to the first class in sorted order, so the order of the rows never matters.

    Parameters
    ----------
    n_neighbors : int
        How many of the nearest samples vote on a class.
    error_weight : float
        The weight w.
    error : {"rate", "rmse"}
        The share of wrong labels; or, only to replicate Ewees et al. 2021, the root mean squared difference between
        classes numbered 0, 1, ... in sorted order.

    Examples
    --------
    >>> from data_loaders import load
    >>> from survsel import search
    >>> data = load("wine")
    >>> loss = KNNObjective().bind(data.X, data.y)
    >>> search(loss, data.X.shape[1], max_features=3).mask.shape
    (13,)
    """

    n_neighbors: int = 5
    error_weight: float = 0.9
    error: str = "rate"

    def __post_init__(self) -> None:
        require_count("n_neighbors", self.n_neighbors, 1)
        require_choice("error", self.error, ERRORS)
        if not isinstance(self.error_weight, Real) or not 0 < float(self.error_weight) <= 1:
            raise InputError(f"error_weight must be above 0 and at most 1, not {self.error_weight!r}.")

    def bind(self, X: Any, y: Any, split: Any = None) -> KNNLoss:
        """The loss on these rows.

        Parameters
        ----------
        X : DataFrame or array (n, n_features)
            Gaps take the feature's mean over the training rows.
        y : array (n,) of class labels
            The class of each row.
        split : (training rows, scored rows), optional
            Without it the error is leave-one-out on X. Either way the scored rows steer the search, so their error
            flatters the subset it finds.

        Returns
        -------
        callable
            The loss for `search`. Its ``error(mask)`` gives the error alone.
        """
        frame = as_frame(X)
        return KNNLoss(self, as_numbers(frame), *as_classes(y, X), split)
