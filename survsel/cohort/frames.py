"""X in the forms that users give it, as a table of numbers with named columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from survsel.errors import InputError, listed

Names = str | Iterable[str] | None


def as_names(names: Names) -> list[str]:
    """One name, several or none, as a list without repeats."""
    if names is None:
        return []
    return list(dict.fromkeys(map(str, [names] if np.isscalar(names) else names)))


def is_anndata(X: Any) -> bool:
    return hasattr(X, "obs_names") and hasattr(X, "to_df")


def is_dataset(X: Any) -> bool:
    """Whether X is a `Dataset` of the readers, which this package does not import."""
    return hasattr(X, "with_clinical") and hasattr(X, "account")


def row_names(X: Any) -> pd.Index:
    return X.obs_names if is_anndata(X) else as_frame(X).index


def has_names(X: Any) -> bool:
    """Whether X names its columns. Those of an array, or of a table that only numbers them, go by position."""
    if isinstance(X, pd.DataFrame):
        return not isinstance(X.columns, pd.RangeIndex)
    return isinstance(X, pd.Series) or is_anndata(X) or is_dataset(X)


def as_frame(X: Any, names: pd.Index | None = None) -> pd.DataFrame:
    """X, not copied, with unique text column names: ``names`` if given, else its own, else x0, x1, ..."""
    if isinstance(X, pd.Series):  # one patient
        X = X.to_frame().T.infer_objects()
    elif is_anndata(X):
        X = X.to_df()
    elif is_dataset(X):
        X = X.X
    elif not isinstance(X, pd.DataFrame):
        values = X.toarray() if hasattr(X, "toarray") else np.asarray(X)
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
    if is_dataset(X):
        return X.clinical.drop(columns=list(X.endpoints), errors="ignore")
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
    if isinstance(X, pd.DataFrame | pd.Series) or has_names(X):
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
