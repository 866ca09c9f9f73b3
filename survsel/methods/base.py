"""What both selectors share: scikit-learn's selector protocol, with features found by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from survsel.cohort.frames import as_frame, columns_named, has_names, with_annotations
from survsel.errors import InputError


class NamedSelector(SelectorMixin, BaseEstimator):
    """A subclass calls `_learn_columns` in ``fit`` and sets ``support_``, one flag for each column of X."""

    support_: np.ndarray

    def _learn_columns(self, X: Any) -> pd.DataFrame:
        """X as a frame with text column names, which are remembered."""
        frame = as_frame(X)
        self.n_features_in_ = frame.shape[1]
        self._columns = frame.columns
        if has_names(X):
            self.feature_names_in_ = frame.columns.to_numpy(object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return frame

    def _named(self, X: Any, clinical: Sequence[str] = ()) -> pd.DataFrame:
        """X as a frame. Columns go by position only if X or the training data had no names."""
        check_is_fitted(self, "support_")
        frame = with_annotations(X, clinical)
        if has_names(X) and hasattr(self, "feature_names_in_"):
            return frame
        if frame.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input."
            )
        return frame.set_axis(self._columns, axis=1)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "support_")
        return self.support_

    def transform(self, X: Any) -> np.ndarray:
        """The selected columns of X, unchanged, in their training order: shape (n_rows, n_selected)."""
        return columns_named(self._named(X), self._columns[self.support_]).to_numpy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags
