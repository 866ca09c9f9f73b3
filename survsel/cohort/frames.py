"""X in the forms that users give it, as a table of numbers with named columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from survsel.errors import InputError, listed


def as_frame(X: Any, names: pd.Index | None = None) -> pd.DataFrame:
    """X, not copied, with unique text column names: ``names`` if given, else its own, else x0, x1, ..."""
    if isinstance(X, pd.Series):  # one patient
        X = X.to_frame().T.infer_objects()
    if not isinstance(X, pd.DataFrame):
        values = X.toarray() if sparse.issparse(X) else np.asarray(X)
        if values.ndim != 2:
            raise InputError(f"X must be a table with one row for each patient, but its shape is {values.shape}.")
        X = pd.DataFrame(values, columns=[f"x{column}" for column in range(values.shape[1])], copy=False)
    if 0 in X.shape:
        raise InputError(f"X is empty: it has {X.shape[0]} rows and {X.shape[1]} columns.")
    if names is None:
        names = X.columns if X.columns.inferred_type == "string" else X.columns.map(str)
    if len(names) != X.shape[1]:
        raise InputError(f"X has {X.shape[1]} columns, but the model was fitted on {len(names)}.")
    if not names.is_unique:
        raise InputError(f"X repeats the column names {listed(names[names.duplicated()].unique())}.")
    if names is not X.columns:
        X = X.copy(deep=False)
        X.columns = names
    return X


def columns_named(frame: pd.DataFrame, names: Iterable[str], what: str = "columns") -> pd.DataFrame:
    """These columns, in this order; any that are absent are refused by name."""
    names = list(names)
    if absent := [name for name in names if name not in frame.columns]:
        raise InputError(f"The data lack these {what}: {listed(absent, 20)}.")
    return frame[names]


def as_numbers(frame: pd.DataFrame) -> np.ndarray:
    """The values as floats, NaN where missing, copied only if need be. Text and infinities are refused by name."""
    try:
        values = frame.to_numpy()
        if values.dtype not in (np.float32, np.float64):
            values = frame.astype(object).where(frame.notna()) if values.dtype == object else values
            values = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        text = [name for name, dtype in frame.dtypes.items() if not pd.api.types.is_numeric_dtype(dtype)]
        raise InputError(
            f"These columns are not numbers: {listed(text)}. Drop them, or name them as covariates or strata."
        ) from error
    # A finite sum clears the whole matrix in one quick pass.
    with np.errstate(invalid="ignore", over="ignore"):
        if not np.isfinite(values.sum()) and (infinite := np.isinf(values).any(axis=0)).any():
            raise InputError(f"These columns hold an infinite value: {listed(frame.columns[infinite])}.")
    return values
