"""Feature selection for classification, as a scikit-learn estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from survsel.cohort.frames import as_labels, as_numbers, columns_named, paired
from survsel.methods.base import NamedSelector
from survsel.objectives.knn import KNNObjective
from survsel.optimizers import Proposer
from survsel.searching.driver import search
from survsel.workers import RandomState


@dataclass(eq=False, repr=False)
class KNNSelector(ClassifierMixin, NamedSelector):
    """Searches for the features with the lowest leave-one-out `KNNObjective`, and classifies with them.

    Parameters
    ----------
    optimizer : str, Optimizer or generator function
        A name in ``OPTIMIZERS``, or your own.
    max_features : int, optional
        The size limit.
    n_neighbors : int
        How many of the nearest samples vote on a class.
    error_weight : float
        The rest of the loss is the share of features selected.
    population : int
        How many lists the optimizer keeps at a time.
    iterations : int
        How many times the optimizer renews its lists.
    random_state : int, Generator or None
        The seed. The same seed gives the same result.

    Attributes
    ----------
    features_ : list of str
        The selected columns.
    classes_ : array
        The class labels, in sorted order.
    search_ : SearchResult
        Its loss steered the search and is optimistic. Cross-validate the whole selector for an honest figure.

    Examples
    --------
    >>> from data_loaders import load
    >>> data = load("wine")
    >>> len(KNNSelector(max_features=1, iterations=5).fit(data.X, data.y).features_)
    1
    """

    optimizer: str | Proposer = "aoaga"
    _: KW_ONLY
    max_features: int | None = None
    n_neighbors: int = 5
    error_weight: float = 0.9
    population: int = 25
    iterations: int = 100
    random_state: RandomState = 0

    def fit(self, X: Any, y: Any = None) -> "KNNSelector":
        """Select among the columns of X (n, n_features), which may hold NaN, for the class labels y (n,)."""
        y, objective = as_labels(y, X), KNNObjective(self.n_neighbors, self.error_weight)
        frame = self._learn_columns(X)
        self.search_ = search(
            objective.bind(frame, y),
            self.n_features_in_,
            self.optimizer,
            self.population,
            self.iterations,
            self.max_features,
            self.random_state,
        )
        self.support_ = self.search_.mask
        self.features_ = list(frame.columns[self.support_])
        self._classifier = objective.bind(frame[self.features_], y)
        self.classes_ = self._classifier.classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The class label of each row. A DataFrame needs only the selected columns."""
        values = as_numbers(columns_named(self._named(X), self.features_))
        return self._classifier.predict(np.ones(len(self.features_), bool), values)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows classified correctly. A Series y is matched to X by its index, as in `fit`."""
        return float(np.average(self.predict(X) == as_labels(y, X), weights=paired(sample_weight, X, "sample_weight")))
