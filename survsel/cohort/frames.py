"""X and y in the forms that users give them, as a table with named columns and an outcome for each row."""

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from survsel.cohort.dataset import Dataset
from survsel.cohort.outcome import Outcome, checked_outcome
from survsel.errors import InputError, listed

Names = str | Iterable[str] | None


def as_names(names: Names) -> list[str]:
    """One name, several or none, as a list without repeats."""
    if names is None:
        return []
    return list(dict.fromkeys(map(str, [names] if np.isscalar(names) else names)))


def is_anndata(X: Any) -> bool:
    # Importing anndata takes a second, and whoever has such an X has done it already.
    return "anndata" in sys.modules and isinstance(X, sys.modules["anndata"].AnnData)


def row_names(X: Any) -> pd.Index:
    return X.obs_names if is_anndata(X) else as_frame(X).index


def has_names(X: Any) -> bool:
    """Whether X names its columns. Those of an array, or of a table that only numbers them, go by position."""
    if isinstance(X, pd.DataFrame):
        return not isinstance(X.columns, pd.RangeIndex)
    return isinstance(X, pd.Series | Dataset) or is_anndata(X)


def as_frame(X: Any, names: pd.Index | None = None) -> pd.DataFrame:
    """X, not copied, with unique text column names: ``names`` if given, else its own, else x0, x1, ..."""
    if isinstance(X, pd.Series):  # one patient
        X = X.to_frame().T.infer_objects()
    elif is_anndata(X):
        X = X.to_df()
    elif isinstance(X, Dataset):
        X = X.X
    elif not isinstance(X, pd.DataFrame):
        values = X.toarray() if issparse(X) else np.asarray(X)
        if values.ndim != 2:
            raise InputError(
                f"X must be a table with one row for each patient, but its shape is {values.shape}. Reshape your data."
            )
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


def annotations_of(X: Any) -> pd.DataFrame | None:
    """The clinical columns that AnnData and a Dataset keep beside their genes."""
    if is_anndata(X):
        return X.obs
    if isinstance(X, Dataset):
        return X.clinical
    return None


def with_annotations(X: Any, names: Iterable[str]) -> pd.DataFrame:
    """X as a frame, with those of these clinical columns that AnnData or a Dataset keeps apart."""
    frame, annotations = as_frame(X), annotations_of(X)
    if annotations is None:
        return frame
    wanted = [name for name in names if name in annotations and name not in frame]
    if not wanted:
        return frame
    return pd.concat([frame, annotations[wanted]], axis=1) if is_anndata(X) else X.with_clinical(wanted)


def _in_row_order(table: Any, rows: pd.Index, what: str) -> Any:
    """An index of 0, 1, 2, ... names nobody, so it goes by position, unless the other side has the same numbers in
    another order: a sorted table and a shuffled one then look alike.
    """
    if not isinstance(table, pd.Series | pd.DataFrame) or len(table) != len(rows):
        return table
    ours, theirs = rows.map(str), table.index.map(str)
    if ours.equals(theirs):
        return table
    counting = pd.RangeIndex(len(rows)).map(str)
    is_counted = counting.equals(ours) or counting.equals(theirs)
    same_rows = ours.is_unique and set(ours) == set(theirs)
    if same_rows and is_counted:
        raise InputError(
            f"X and {what} number their rows alike but in another order, so they could be paired by number or by "
            f"position. Name the patients in both indexes, or put {what} in the order of X and reset both indexes."
        )
    if same_rows:
        return table.iloc[theirs.get_indexer(ours)]
    if is_counted:
        return table
    strays = listed(ours.symmetric_difference(theirs)) if set(ours) != set(theirs) else "some are repeated"
    raise InputError(f"X and {what} do not name the same patients, once each: {strays}.")


def paired(table: Any, X: Any, what: str = "y") -> Any:
    """``table`` in the order of X's rows: by name if both name their rows, and by position if either is an array."""
    if isinstance(X, pd.DataFrame) or has_names(X):
        return _in_row_order(table, row_names(X), what)
    return table


def columns_named(frame: pd.DataFrame, names: Iterable[str], what: str = "columns") -> pd.DataFrame:
    """These columns, in this order; any that are absent are refused by name."""
    names = list(names)
    if absent := [name for name in names if name not in frame.columns]:
        raise InputError(f"The data lack these {what}: {listed(absent, 20)}.")
    return frame[names]


def as_numbers(frame: pd.DataFrame) -> np.ndarray:
    """The values as floats, NaN where missing, copied only if need be. Text and infinities are refused by name."""
    values = frame.to_numpy()
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported: X must hold real numbers.")
    try:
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


def own_outcome(X: Any, y: Any) -> Any:
    """y in the order of X, or without it a Dataset's own, or the columns event and time of AnnData's obs."""
    if y is None and is_anndata(X) and {"event", "time"} <= set(X.obs.columns):
        return X.obs
    return X.y if y is None and isinstance(X, Dataset) else paired(y, X)


def as_outcome(y: Any, X: Any) -> Outcome:
    """The checked outcome of each row of X."""
    return checked_outcome(_required(own_outcome(X, y)), row_names(X))


def as_labels(y: Any, X: Any) -> np.ndarray:
    """One checked class label for each row of X."""
    y, rows = _required(own_outcome(X, y)), row_names(X)
    labels = np.asarray(y)
    if labels.ndim != 1 or labels.dtype.names:
        raise InputError("y must hold one class label for each row. For survival outcomes use the Cox objective.")
    if len(labels) != len(rows):
        raise InputError(f"The lengths differ: X has {len(rows)} rows, but y has {len(labels)}.")
    if (missing := pd.isna(np.asarray(y, object))).any():
        raise InputError(f"The class is missing for rows {listed(rows[missing])}. Correct or drop them.")
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all():
        raise InputError("y holds continuous values, but KNN needs class labels.")
    return labels


def _required(y: Any) -> Any:
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None. Give each patient's outcome.")
    return y
