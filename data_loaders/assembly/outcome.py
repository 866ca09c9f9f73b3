"""Reads the outcome: survival times and events, or classes."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from data_loaders.assembly.clinical import column_named
from data_loaders.assembly.endpoints import find_columns
from data_loaders.assembly.status import status_code, status_meanings
from data_loaders.dataset import Account
from data_loaders.errors import DataError
from data_loaders.files.tables import as_text
from survsel.cohort.outcome import outcome_array
from survsel.errors import counted, listed


class Request(NamedTuple):
    """What the user said about the outcome."""

    time: str | None
    event: str | None
    label: str | None
    event_value: object
    censored_value: object
    drop_negative_times: bool
    required: bool


@dataclass
class Outcome:
    """``columns`` of ``table``: a label; or time and status, then GDC's follow-up of the living if there is one."""

    columns: list[str]
    table: pd.DataFrame
    request: Request
    file: str

    def read(self, patients: pd.DataFrame, account: Account) -> tuple[np.ndarray, np.ndarray]:
        """Which of these patients have a whole outcome, and their ``y``."""
        labelled = bool(self.request.label)
        kept, y = self._classes(patients, account) if labelled else self._survival(patients, account)
        if not kept.any():
            raise DataError(
                f"{self.file}: no patient with expression has values in {listed(self.columns)}. Check them."
            )
        if self.request.required and not (len(set(y)) > 1 if labelled else y["event"].any()):
            column = self.columns[0 if labelled else 1]
            seen = listed(f"{as_text(value)} ({number:,})" for value, number in patients[column].value_counts().items())
            problem, option = ("only one class", "--label") if labelled else ("no events", "--event and --event-value")
            raise DataError(f"{self.file} has {problem}: {column!r} holds {seen}. Check {option}.")
        return kept, y

    def _classes(self, patients: pd.DataFrame, account: Account) -> tuple[np.ndarray, np.ndarray]:
        cells = patients[self.columns[0]]
        kept, labels = cells.notna().to_numpy(), cells.dropna().map(as_text)
        counts = (f"{label} ({number:,})" for label, number in labels.value_counts().sort_index().items())
        account.say(f"Classes are {cells.name!r}: {listed(counts, 12)}.")
        account.say_each("Dropped {} with no class", "sample", cells.index[~kept])
        whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,15}", label) for label in labels)
        return kept, labels.to_numpy(str).astype(int if whole else str)

    def _survival(self, patients: pd.DataFrame, account: Account) -> tuple[np.ndarray, np.ndarray]:
        (times, status, *follow_up), request, file = self.columns, self.request, self.file
        everyone = self.table[status]
        meanings = status_meanings(patients[status], everyone, request.event_value, request.censored_value, file)
        codes = patients[status].map(status_code)
        known, event = codes.isin(list(meanings)), codes.isin(list(filter(meanings.get, meanings)))
        time, source = _times(patients[times], file), repr(times)
        if follow_up:
            if len(revived := patients.index[known & ~event & time.notna()]):
                raise DataError(f"{file}: {listed(revived)} are alive, yet have {times}. Correct one or the other.")
            time = time.where(event, _times(patients[follow_up[0]], file))
            source += f" for the dead and {follow_up[0]!r} for the living"
        for group, who in ((known & event, "with an event"), (known & ~event, "who is censored")):
            if group.sum() > 2 and time[group].isna().all():
                raise DataError(f"{file}: the time ({source}) is missing for every patient {who}. Give their times.")
        negative, kept = known & (time < 0), known & (time >= 0)
        if negative.any() and not request.drop_negative_times:
            raise DataError(
                f"{file}: the time ({source}) is negative for {listed(patients.index[negative], 10)}. Correct it, or "
                "drop these patients with --drop-negative-times."
            )
        mapping = (f"{code} = {'event' if meanings[code] else 'censored'}" for code in sorted(meanings))
        account.say(f"Time is {source}. Status is {status!r}: {', '.join(mapping)}.")
        account.say_each("Dropped {} with no time or status", "patient", patients.index[~kept & ~negative])
        account.say_each("Dropped {} with a negative time", "patient", patients.index[negative])
        if zeros := (time[kept] == 0).sum():
            account.say(f"Kept {counted(zeros, 'patient')} with time 0.")
        return kept.to_numpy(), outcome_array(event[kept], time[kept])


def find_outcome(tables: list[pd.DataFrame], request: Request, file: str) -> Outcome | None:
    """The outcome in the first of these tables that has one."""
    names = list(dict.fromkeys(name for table in tables for name in table))
    time, event, label = (name and column_named(name, names, file) for name in request[:3])
    for table in tables:
        if all(name in table for name in (time, event, label) if name):
            columns = (label,) if label else find_columns(table, time, event, file)
            if columns:
                return Outcome(list(filter(None, columns)), table, request, file)
    if request.required or time or event:
        raise DataError(
            f"{file}: found no time and status among its clinical columns ({listed(names, 60)}). Name them with --time "
            f"and --event{', or give a table of outcomes with --clinical' if len(tables) == 1 else ''}."
        )
    return None


def _times(cells: pd.Series, file: str) -> pd.Series:
    words = cells.map(lambda cell: isinstance(cell, str) and not cell.isdecimal()).astype(bool)
    numbers = cells.mask(words).astype(float)
    if len(bad := cells[words | (numbers == np.inf)]):
        raise DataError(
            f"{file}: {cells.name} of {bad.index[0]} is {listed(bad.iloc[:1])!r}, which is not a finite number. Write "
            "each time as a plain number, with no unit or thousands separator, or NA if it is missing."
        )
    return numbers
