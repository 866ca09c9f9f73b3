"""Survival outcomes: the forms users give them in, and the checks every fit relies on."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.origin import Origin
from survsel.errors import InputError, listed

_FORMS = (
    "y must be a structured array of (event, time), as sksurv.util.Surv makes, "
    "or a DataFrame with columns 'event' and 'time'."
)


def as_outcome(y: Any, patients: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """Checked (event, time) arrays, of bool and float, for the rows named ``patients``."""
    if isinstance(y, pd.DataFrame) and {"event", "time"} <= set(y.columns):
        if len(y) == len(patients) and patients.is_unique and set(y.index) == set(patients):
            y = y.loc[patients]
        elif y.index.inferred_type == patients.inferred_type == "string" and not y.index.equals(patients):
            strays = listed(patients.symmetric_difference(y.index)) or "some are repeated"
            raise InputError(f"X and y do not name the same patients, once each: {strays}.")
        fields = y["event"], y["time"]
    elif len(names := list(getattr(getattr(y, "dtype", None), "names", None) or ())) == 2:
        time_first = names[0] == "time" or names[1] == "event" or y.dtype[1].kind == "b"
        fields = (y[names[1]], y[names[0]]) if time_first else (y[names[0]], y[names[1]])
    else:
        raise InputError(_FORMS)
    try:
        event, time = (np.asarray(field, float) for field in fields)
    except (TypeError, ValueError) as error:
        raise InputError(f"Events must be True/False or 1/0, and times must be numbers: {error}.") from error
    if len(time) != len(patients):
        raise InputError(f"The lengths differ: X has {len(patients)} patients (rows), but y has {len(time)}.")
    for wrong, fault in (
        (~np.isfinite(time), "Time is missing or infinite"),
        (time < 0, "Time is negative"),
        ((event != 0) & (event != 1), "The event is missing or not one of True/False or 1/0"),
    ):
        if wrong.any():
            raise InputError(f"{fault} for patients {listed(patients[wrong])}. Correct or drop them.")
    return event.astype(bool), np.ascontiguousarray(time)


def outcome_array(event: Any, time: Any, origin: Origin | None = None) -> np.ndarray:
    """scikit-survival's structured (event, time) array.

    ``fit(X, y)`` has no place for an ``origin``, so y's dtype holds it, which outlasts slicing y and joining X.
    """
    dtype = np.dtype([("event", bool), ("time", float)])
    if origin is not None:
        dtype = np.dtype(dtype, metadata={"origin": origin, "times": np.unique(np.asarray(time, float))})
    outcome = np.empty(len(time), dtype)
    outcome["event"], outcome["time"] = event, time
    return outcome


def origin_of(y: Any) -> Origin:
    """The origin that `outcome_array` gave y. Times that have been changed since have no known endpoint or unit."""
    recorded = getattr(getattr(y, "dtype", None), "metadata", None) or {}
    if "origin" not in recorded:
        return Origin()
    if np.isin(y["time"], recorded["times"]).all():
        return recorded["origin"]
    return replace(recorded["origin"], endpoint=None, outcome_columns=(), time_unit=None)


def require_events(event: np.ndarray, minimum: int, purpose: str) -> None:
    """Refuse a cohort with fewer than ``minimum`` events."""
    if not event.any():
        raise InputError(f"There are no events: all {len(event)} patients are censored. Check the status coding.")
    if event.sum() < minimum:
        raise InputError(f"Too few events: {purpose} needs at least {minimum}, and this cohort has {event.sum()}.")
