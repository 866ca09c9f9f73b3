"""Outcomes: the forms that users give them in, and the checks that every fit relies on."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort import vocabulary
from survsel.cohort.origin import Origin
from survsel.errors import InputError, listed

_FORMS = (
    "y must be a structured array of (event, time), as sksurv.util.Surv makes, "
    "or a DataFrame with columns 'event' and 'time'. Either may have a third, 'competing'."
)
NO_LATE_ENTRY = (
    "survsel has no delayed entry or time-varying covariates: each patient has one row, and is at risk from time 0. "
    "If that is right for this study, remove the column of starting times."
)
_DATES = "The times are dates. Give each patient's length of follow-up, by subtracting the start."
_ENTRY = re.compile(r"(^|_)(entry|enter|start|tstart|trunc\w*|left|time0|t0)(_|$)")


@dataclass(frozen=True, eq=False)
class Outcome:
    """Right-censored follow-up: ``event`` (n,) of bool, and ``time`` (n,) of float. Outside `cox` it is passed whole.

    ``competing`` (n,) flags those whose follow-up ended in another event, which rules out this one.
    """

    event: np.ndarray
    time: np.ndarray
    competing: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))

    def __post_init__(self) -> None:
        if not np.size(self.competing):
            object.__setattr__(self, "competing", np.zeros(np.shape(self.time), bool))

    @classmethod
    def of(cls, y: Any) -> "Outcome":
        """From a table with the fields event and time, unchecked."""
        return cls(np.asarray(y["event"], bool), np.asarray(y["time"], float))

    @classmethod
    def joined(cls, outcomes: Iterable["Outcome"]) -> "Outcome":
        return cls(*map(np.concatenate, zip(*(vars(outcome).values() for outcome in outcomes), strict=True)))

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Any) -> "Outcome":
        return Outcome(*(values[rows] for values in vars(self).values()))

    def scaled(self, factor: float) -> "Outcome":
        """In another unit of time."""
        return replace(self, time=self.time * factor)

    def until(self, end: float) -> "Outcome":
        """As if follow-up had stopped at ``end``."""
        is_seen = self.time <= end
        return Outcome(self.event & is_seen, np.minimum(self.time, end), self.competing & is_seen)

    def as_columns(self) -> dict[str, np.ndarray]:
        """For a table of patients: time, event as 1 or 0, and competing likewise if anyone had such an event."""
        columns = {"time": self.time, "event": self.event.astype(int)}
        return columns | {"competing": self.competing.astype(int)} if self.competing.any() else columns

    def as_array(self, with_competing: bool = False) -> np.ndarray:
        """scikit-survival's structured (event, time) array, with a third field if asked."""
        y = np.empty(len(self), [("event", bool), ("time", float), ("competing", bool)][: 2 + with_competing])
        for name in y.dtype.names or ():
            y[name] = getattr(self, name)
        return y

    @property
    def keys(self) -> np.ndarray:
        """One number for each patient, equal for those who have the same status and time."""
        return self.time + 1j * self.event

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


def checked_outcome(y: Any, patients: pd.Index) -> Outcome:
    """The outcome of these patients, from a y that is in their order."""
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
        competing = np.asarray(y["competing"], float) if "competing" in field_names(y) else np.zeros(len(time))
    except (TypeError, ValueError) as error:
        raise InputError(f"Events must be True/False or 1/0, and times must be numbers: {error}.") from error
    if len(time) != len(patients):
        raise InputError(f"The lengths differ: X has {len(patients)} patients (rows), but y has {len(time)}.")
    for wrong, fault in (
        (~np.isfinite(time), "Time is missing or infinite"),
        (time < 0, "Time is negative"),
        ((event != 0) & (event != 1), "The event is missing or not one of True/False or 1/0"),
        ((competing != 0) & (competing != 1), "The competing event is missing or not one of True/False or 1/0"),
        (event + competing > 1, "Follow-up ends in one event, but both event and competing are true"),
    ):
        if wrong.any():
            raise InputError(f"{fault} for patients {listed(patients[wrong])}. Correct or drop them.")
    if spell_dates(time).all():
        raise InputError(_DATES)
    return Outcome(event.astype(bool), time, competing.astype(bool))


def spell_dates(numbers: np.ndarray) -> np.ndarray:
    """Which numbers are a calendar day written in digits: 20190315, 15032019 or 3152019."""
    year_first = (numbers >= 1900_01_01) & (numbers <= 2100_12_31)
    year_last = (numbers > 1_01_0000) & (numbers < 32_00_0000) & (np.abs(numbers % 10_000 - 2000) <= 100)
    return (numbers % 1 == 0) & (year_last | (year_first & (numbers % 10_000 <= 12_31)))


def field_names(y: Any) -> list[str]:
    return list(y.columns if isinstance(y, pd.DataFrame) else getattr(getattr(y, "dtype", None), "names", None) or ())


def _fields(y: Any) -> tuple[str, str]:
    """The names of y's event and time."""
    names = [name for name in field_names(y) if name != "competing"]
    for name in names if len(names) > 2 else ():
        if _ENTRY.search(vocabulary.plain(str(name))) and (pd.Series(y[name]).dropna() != 0).any():
            raise InputError(f"y has a column {name!r}, but {NO_LATE_ENTRY}")
    if isinstance(y, pd.DataFrame) and {"event", "time"} <= set(names):
        return "event", "time"
    if len(names) != 2 or isinstance(y, pd.DataFrame):
        raise InputError(_FORMS)
    time_first = names[0] == "time" or names[1] == "event" or y.dtype[names[1]].kind == "b"
    return (names[1], names[0]) if time_first else (names[0], names[1])


def named_in(y: Any) -> Origin:
    """What the names and types of y's own fields show."""
    event, time = _fields(y)
    unit = "days" if y[time].dtype.kind == "m" else vocabulary.unit_of(time)
    return Origin(endpoint=vocabulary.endpoint_of(time, event), outcome_columns=(time, event), time_unit=unit)
