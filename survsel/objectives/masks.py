"""The form in which every objective takes its subsets."""

from typing import Any

import numpy as np

from survsel.errors import InputError


def as_masks(masks: Any, n_features: int) -> np.ndarray:
    """A contiguous boolean array of shape (m, n_features)."""
    array = np.atleast_2d(masks)
    if array.ndim != 2 or array.shape[1] != n_features:
        raise InputError(f"Masks must have shape (m, {n_features}), one flag for each feature, not {array.shape}.")
    return np.ascontiguousarray(array, bool)
