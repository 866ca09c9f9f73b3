"""Outcomes: the forms that users give them in, and the checks that every fit relies on."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort import vocabulary
from survsel.cohort.frames import annotations_of, is_dataset, paired, row_names
from survsel.cohort.origin import Origin
from survsel.errors import InputError, listed

_FORMS = (
    "y must be a structured array of (event, time), as sksurv.util.Surv makes, "
    "or a DataFrame with columns 'event' and 'time'."
)
_DATES = "The times are dates. Give each patient's length of follow-up, by subtracting the start."
_ENTRY = re.compile(r"(^|_)(entry|enter|start|tstart|trunc\w*|left|time0|t0)(_|$)")


@dataclass(frozen=True, eq=False)
class Outcome:
    """Right-censored follow-up: ``event`` (n,) of bool, and ``time`` (n,) of float."""

    event: np.ndarray
    time: np.ndarray

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Any) -> "Outcome":
        return Outcome(self.event[rows], self.time[rows])

    @property
    def n_events(self) -> int:
        return int(self.event.sum())

    def require_events(self, minimum: int, purpose: str) -> None:
        """Refuse a cohort with fewer than ``minimum`` events."""
        if not self.n_events:
            raise InputError(f"There are no events: all {len(self)} patients are censored. Check the status coding.")
        if self.n_events < minimum:
            raise InputError(
                f"Too few events: {purpose} needs at least {minimum}, and this cohort has {self.n_events}."
            )


def as_outcome(y: Any, X: Any) -> Outcome:
    """The checked outcome of each row of X."""
    y, patients = paired(_required(y), X), row_names(X)
    status, duration = _fields(y)
    event, time = y[status], y[duration]
    # In scikit-survival's own data sets, a field named cens or censor is true for an event.
    if vocabulary.hides_direction(status) and "cens" not in status.lower():
        raise InputError(
            f"Under the name {status!r}, True could mean that nothing happened. Name that field of y 'event', and make "
            "it True for a death or other event."
        )
    if time.dtype.kind == "M":
        raise InputError(_DATES)
    if time.dtype.kind == "m":
        time = time / np.timedelta64(1, "D")
    try:
        event, time = np.asarray(event, float), np.ascontiguousarray(time, float)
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
    if spell_dates(time).all():
        raise InputError(_DATES)
    return Outcome(event.astype(bool), time)


def spell_dates(numbers: np.ndarray) -> np.ndarray:
    """Which numbers are a calendar day written in digits: 20190315, 15032019 or 3152019."""
    year_first = (numbers >= 1900_01_01) & (numbers <= 2100_12_31)
    year_last = (numbers > 1_01_0000) & (numbers < 32_00_0000) & (np.abs(numbers % 10_000 - 2000) <= 100)
    return (numbers % 1 == 0) & (year_last | (year_first & (numbers % 10_000 <= 12_31)))


def _required(y: Any) -> Any:
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None. Give each patient's outcome.")
    return y


def _fields(y: Any) -> tuple[str, str]:
    """The names of y's event and time."""
    if isinstance(y, pd.DataFrame) and {"event", "time"} <= set(y.columns):
        for name, column in y.items():
            if _ENTRY.search(vocabulary.plain(str(name))) and (column.dropna() != 0).any():
                raise InputError(
                    f"y has a column {name!r}, but survsel has no delayed entry: every patient is at risk from time 0. "
                    "If that is right for this study, drop the column."
                )
        return "event", "time"
    names = list(getattr(getattr(y, "dtype", None), "names", None) or ())
    if len(names) != 2:
        raise InputError(_FORMS)
    time_first = names[0] == "time" or names[1] == "event" or y.dtype[1].kind == "b"
    return (names[1], names[0]) if time_first else (names[0], names[1])


def as_labels(y: Any, X: Any) -> np.ndarray:
    """One checked class label for each row of X."""
    y, rows = paired(_required(y), X), row_names(X)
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


def own_outcome(X: Any, y: Any) -> Any:
    """y, or without it the outcome that X holds: a Dataset's, or the columns event and time of AnnData's obs."""
    if y is not None:
        return y
    annotations = annotations_of(X)
    if annotations is not None and {"event", "time"} <= set(annotations.columns):
        return annotations
    return X.y if is_dataset(X) else None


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
    """What `outcome_array` recorded, or else what y's own names and types show.

    Times that have been changed since they were read have no known endpoint or unit.
    """
    recorded = getattr(getattr(y, "dtype", None), "metadata", None) or {}
    if "origin" in recorded:
        if np.isin(y["time"], recorded["times"]).all():
            return recorded["origin"]
        return replace(recorded["origin"], endpoint=None, outcome_columns=(), time_unit=None)
    event, time = _fields(y)
    unit = "days" if y[time].dtype.kind == "m" else vocabulary.unit_of(time)
    return Origin(endpoint=vocabulary.endpoint_of(time, event), outcome_columns=(time, event), time_unit=unit)
