"""Reads the outcome: survival times and events, or classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from data_loaders.assembly import status, times
from data_loaders.assembly.clinical import column_named
from data_loaders.assembly.endpoints import Columns, find_columns
from data_loaders.dataset import Account
from data_loaders.errors import DataError
from data_loaders.files.tables import as_text
from survsel.cohort import vocabulary
from survsel.cohort.origin import ENDPOINTS, Origin
from survsel.cohort.outcome import outcome_array
from survsel.errors import counted, listed


class Request(NamedTuple):
    """What the user said about the outcome."""

    times: list[str]
    event: str | None
    label: str | None
    event_value: object
    censored_value: object
    drop_negative_times: bool
    required: bool
    endpoint: str | None
    time_unit: str | None
    prefer: Origin | None


class Reading(NamedTuple):
    """Which patients have a whole outcome, their ``y``, and what is known about it."""

    kept: np.ndarray
    y: np.ndarray
    origin: Origin


@dataclass
class Classes:
    """The column of class labels."""

    label: str
    request: Request
    file: str

    @property
    def names(self) -> tuple[str, ...]:
        return (self.label,)

    def read(self, patients: pd.DataFrame, account: Account) -> Reading:
        cells = patients[self.label]
        kept, labels = cells.notna().to_numpy(), cells.dropna().map(as_text)
        if labels.nunique() < (2 if self.request.required else 1):
            raise DataError(f"{self.file} has only one class: {self.label!r} holds {_tally(cells)}. Check --label.")
        account.say(f"Classes are {self.label!r}: {_tally(labels)}.")
        account.exclude("sample", "with no class", cells.index[~kept])
        whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,15}", label) for label in labels)
        return Reading(kept, np.array(list(labels)).astype(int if whole else str), Origin())


@dataclass
class Survival:
    """The columns of time and status. ``statuses`` are those of the whole table, before any patient was dropped."""

    columns: Columns
    statuses: pd.Series
    request: Request
    file: str

    @property
    def names(self) -> tuple[str, ...]:
        return self.columns.names

    def read(self, patients: pd.DataFrame, account: Account) -> Reading:
        request, file, cells = self.request, self.file, patients[self.columns.event]
        meanings = status.status_meanings(cells, self.statuses, request.event_value, request.censored_value, file)
        event = cells.map(status.status_code).map(meanings).astype(float)
        time, columns = times.read_times(patients, self.columns, event, file)
        source = repr(columns.time)
        if columns.follow_up:
            source += f" for an event and {columns.follow_up!r} for the censored"
        mapping = (f"{code} = {'event' if meanings[code] else 'censored'}" for code in sorted(meanings))
        account.say(f"Time is {source}. Status is {columns.event!r}: {', '.join(mapping)}.")
        guessed = [name for name in (columns.time, columns.event) if not vocabulary.outcome_name(name)]
        if guessed and not (request.times or request.event or request.prefer):
            account.warn(
                f"{file}: the outcome was found by part of a name ({listed(guessed)}). Check that it is right."
            )

        kept = self._usable(event, time, source, account)
        event, time = event[kept] == 1, time[kept]
        endpoint = request.endpoint or columns.endpoint
        others = patients[kept].drop(columns=list(columns.names))
        stated = status.stated_deaths(others)
        status.refuse_reversal(event, others, stated, file)
        for dead in stated.values():
            status.check_deaths(event, time, dead, endpoint, bool(request.event), file, account)
        if request.required and not event.any():
            raise DataError(
                f"{file} has no events: {columns.event!r} holds {_tally(cells)}. Check --event and --event-value."
            )
        unit = times.time_unit(time, columns, request.time_unit, file)
        account.say(
            f"The endpoint is {ENDPOINTS[endpoint].name if endpoint else 'not named (--endpoint states it)'}, and "
            f"times are in {unit or 'an unknown unit (--time-unit states it)'}."
        )
        origin = Origin(endpoint=endpoint, outcome_columns=columns.names, time_unit=unit)
        return Reading(kept.to_numpy(), outcome_array(event, time), origin)

    def read_if_sound(self, patients: pd.DataFrame) -> Reading | None:
        """As `read`, but silent. Faults in the rows that the user leaves out are no reason to refuse the rest."""
        try:
            return self.read(patients, Account())
        except DataError:
            return None

    def _usable(self, event: pd.Series, time: pd.Series, source: str, account: Account) -> pd.Series:
        """Which patients have a status and a time. Dropping the others must not depend on their outcome."""
        file, ids = self.file, event.index
        negative, kept = event.notna() & (time < 0), event.notna() & (time >= 0)
        if negative.any() and not self.request.drop_negative_times:
            raise DataError(
                f"{file}: the time ({source}) is negative for {listed(ids[negative], 10)}. Correct it, or drop these "
                "patients with --drop-negative-times."
            )
        times.check_losses(time.isna(), event, source, file, account)
        if not kept.any():
            raise DataError(f"{file}: no patient with expression has values in {listed(self.names)}. Check them.")
        blank = (event.isna() & time.notna()).sum()
        if blank > 2 and (event[kept] == 1).all():
            raise DataError(
                f"{file}: {event.name!r} marks only events, and is blank for {blank} patients who have a time. "
                "Dropping them would keep patients for their outcome. Write the code for censored, or remove the rows."
            )
        if blank > max(2, len(ids) / 10):
            account.warn(
                f"{file}: {blank} of {len(ids)} patients have a time but no {event.name!r}, and were dropped. If a "
                "blank means censored, that biases every figure: write the code for censored."
            )
        account.exclude("patient", "with no time or status", ids[~kept & ~negative])
        account.exclude("patient", "with a negative time", ids[negative])
        if zeros := (time[kept] == 0).sum():
            account.say(f"Kept {counted(zeros, 'patient')} with time 0.")
        return kept


def _tally(cells: pd.Series) -> str:
    counts = cells.dropna().map(as_text).value_counts().sort_index()
    return listed((f"{value} ({number:,})" for value, number in counts.items()), 12)


def find_outcome(tables: Sequence[pd.DataFrame], request: Request, file: str) -> Classes | Survival | None:
    """The outcome in the first of these tables that has one."""
    names = list(dict.fromkeys(name for table in tables for name in table))
    if request.label:
        return Classes(column_named(request.label, names, file), request, file)
    event = request.event and column_named(request.event, names, file)
    wanted = request.times
    if ",".join(wanted).casefold() in map(str.casefold, names):  # One name that has a comma.
        wanted = [",".join(wanted)] if wanted else []
    wanted = [column_named(name.strip(), names, file) for name in wanted]
    if len(wanted) > 2:
        raise DataError("--time takes one column, or two: that of the events, and the follow-up of the censored.")
    for table in tables:
        if all(name in table for name in (*wanted, event) if name):
            columns = find_columns(table, wanted, event, request.endpoint, request.prefer, file)
            if columns:
                return Survival(columns, table[columns.event], request, file)
    if request.required or wanted or event:
        raise DataError(
            f"{file}: found no time and status among its clinical columns ({listed(names, 60)}). Name them with --time "
            f"and --event{', or give a table of outcomes with --clinical' if len(tables) == 1 else ''}."
        )
    return None


def endpoint_columns(patients: pd.DataFrame, used: Sequence[str]) -> list[str]:
    """The columns that hold the outcome or another endpoint, by their names or their words."""
    worded = status.stated_deaths(patients)
    return [name for name in patients if name in used or name in worded or vocabulary.is_endpoint(name)]
