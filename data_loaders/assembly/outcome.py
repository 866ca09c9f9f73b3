"""Reads the outcome: classes, or events and their times, in a known unit if possible and never as dates."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from data_loaders.assembly import competing, status
from data_loaders.assembly.clinical import column_named
from data_loaders.assembly.endpoints import Columns, find_columns, is_time_of_death, suggestion
from data_loaders.files.tables import as_text
from data_loaders.options import ReadOptions
from survsel.cohort import vocabulary
from survsel.cohort.dataset import Account
from survsel.cohort.names import barcode
from survsel.cohort.origin import DAYS_IN, ENDPOINTS, Origin
from survsel.cohort.outcome import NO_LATE_ENTRY, Outcome, spell_dates
from survsel.errors import DataError, counted, listed

# Losing the times of a tenth more of one outcome than of the other matters; z is for p < 0.01.
_UNEVEN_SHARE, _UNEVEN_Z = 0.1, 2.58
# The last visit comes a little before death: this share of the longest follow-up is a month or two.
_SOON = 0.01


class Request(NamedTuple):
    """What the user said, whether an outcome is ``required``, and what training had."""

    options: ReadOptions
    required: bool
    prefer: Origin | None


class Reading(NamedTuple):
    """Which patients have a whole outcome, their ``y``, and what is known about it."""

    kept: np.ndarray
    y: Any  # an Outcome, or class labels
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
        request, asked, file, cells = self.request, self.request.options, self.file, patients[self.columns.event]
        is_off = asked.competing_value in ("none", "None", "NONE")
        competing_value = None if is_off else asked.competing_value
        competes = status.has_code(cells, competing_value)
        if (competes & status.has_code(cells, asked.event_value)).any():
            raise DataError("--event-value and --competing-value name the same status. Give each its own.")
        everyone = self.statuses[~status.has_code(self.statuses, competing_value)]
        meanings = status.status_meanings(cells[~competes], everyone, asked.event_value, asked.censored_value, file)
        words = {code: "event" if is_event else "censored" for code, is_event in meanings.items()}
        for code in cells[competes].map(status.status_code):
            meanings[code], words[code] = False, "competing event"
        event = cells.map(status.status_code).map(meanings).astype(float)
        time, columns = read_times(patients, self.columns, event, file)
        source = repr(columns.time)
        if columns.follow_up:
            source += f" for an event and {columns.follow_up!r} for the censored"
        mapping = (f"{code} = {words[code]}" for code in sorted(words))
        account.say(f"Time is {source}. Status is {columns.event!r}: {', '.join(mapping)}.")
        guessed = [name for name in (columns.time, columns.event) if not vocabulary.outcome_name(name)]
        if guessed and not (asked.times or asked.event or request.prefer):
            account.warn(
                f"{file}: the outcome was found by part of a name ({listed(guessed)}). Check that it is right."
            )

        kept = self._usable(event, time, source, account)
        event, time = event[kept] == 1, time[kept]
        endpoint = asked.endpoint or columns.endpoint
        others = patients[kept].drop(columns=list(columns.names))
        stated = status.stated_deaths(others)
        status.refuse_reversal(event, others, stated, file)
        for dead in stated.values():
            status.check_deaths(event, time, dead, endpoint, bool(asked.event), file, account)
        if request.required and not event.any():
            raise DataError(
                f"{file} has no events: {columns.event!r} holds {_tally(cells)}. Check --event and --event-value."
            )
        unit = time_unit(time, columns, asked.time_unit, file)
        account.say(
            f"The endpoint is {ENDPOINTS[endpoint].name if endpoint else 'not named (--endpoint states it)'}, and "
            f"times are in {unit or 'an unknown unit (--time-unit states it)'}."
        )
        origin = Origin(endpoint=endpoint, outcome_columns=columns.names, time_unit=unit).in_unit(asked.time_unit)
        competes = competes[kept]
        if len(everyone) == len(self.statuses) and not is_off:
            competes = self._other_deaths(event, time, others, origin, account)
        outcome = Outcome(event.to_numpy(bool), time.to_numpy(float), competes.to_numpy(bool))
        return Reading(kept.to_numpy(), outcome, origin)

    def _other_deaths(
        self, event: pd.Series, time: pd.Series, others: pd.DataFrame, origin: Origin, account: Account
    ) -> pd.Series:
        """The patients without an event whose follow-up ended in death, by the columns beside the status."""
        value, dead, sources = self.request.options.competing_value, event & False, []
        if value is not None:
            sources = [*competing.causes_of_death(others), *status.stated_deaths(others)]
            sources = [name for name in dict.fromkeys(sources) if status.has_code(others[name], value).any()][:1]
            if not sources and self.request.required:
                raise DataError(
                    f"{self.file}: no patient has the --competing-value {value}, in {event.name!r} or as a cause of "
                    f"death. The status holds {_tally(self.statuses)}."
                )
            dead = status.has_code(others[sources[0]], value) if sources else dead
        elif origin.endpoint != "os":
            dead, sources = competing.recorded_deaths(others, origin.endpoint)
        dead &= ~event
        if not dead.any():
            return dead
        # Follow-up that is cut at a fixed time, or that ends well before death, leaves the patient alive.
        died = _times_of_death(others, origin.time_unit, self.file)
        is_cut = (time == time.max()) & ((time == time.max()).sum() > 1)
        later = dead & (died > time + _SOON * time.max()).where(died.notna(), is_cut).astype(bool)
        account.say_each("Left {} censored who died only after follow-up had ended", "patient", time.index[later])
        if count := (dead & ~later).sum():
            account.note(
                f"By {listed(map(repr, sources))}, {counted(count, 'patient')} died without the event, which counts as "
                "a competing event. --competing-value none treats them as censored."
            )
        return dead & ~later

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
        if negative.any() and not self.request.options.drop_negative_times:
            raise DataError(
                f"{file}: the time ({source}) is negative for {listed(ids[negative], 10)}. Correct it, or drop these "
                "patients with --drop-negative-times."
            )
        check_losses(time.isna(), event, source, file, account)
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


def _times_of_death(others: pd.DataFrame, unit: str | None, file: str) -> pd.Series:
    """Those of overall survival, in this unit; NaN if the table has none that are plain."""
    with suppress(DataError):
        if columns := find_columns(others, [], None, "os", None, file):
            own = vocabulary.unit_of(columns.time)
            return _durations(others[columns.time], file) * (DAYS_IN[own] / DAYS_IN[unit] if own and unit else 1)
    return pd.Series(np.nan, others.index)


def _refuse_late_entry(table: pd.DataFrame, ends: list[str], file: str) -> None:
    """Refuse a column of times at which patients came under observation, each before the time in one of ``ends``."""
    for name in filter(lambda name: vocabulary.ENTRY_TIME.fullmatch(vocabulary.plain(name)), table):
        entry = pd.to_numeric(table[name], errors="coerce")
        for end in (end for end in ends if end != name and ("age" in name.lower()) == ("age" in end.lower())):
            if (entry > 0).any() and (entry > pd.to_numeric(table[end], errors="coerce")).mean() < 0.05:
                raise DataError(f"{file} has the columns {name!r} and {end!r}, but {NO_LATE_ENTRY}")


def _tally(cells: pd.Series) -> str:
    counts = cells.dropna().map(as_text).value_counts().sort_index()
    return listed((f"{value} ({number:,})" for value, number in counts.items()), 12)


def find_outcome(tables: Sequence[pd.DataFrame], request: Request, file: str) -> Classes | Survival | None:
    """The outcome in the first of these tables that has one."""
    names = list(dict.fromkeys(name for table in tables for name in table))
    if request.options.label:
        return Classes(column_named(request.options.label, names, file), request, file)
    event = request.options.event and column_named(request.options.event, names, file)
    wanted = request.options.times
    if ",".join(wanted).casefold() in map(str.casefold, names):  # One name that has a comma.
        wanted = [",".join(wanted)] if wanted else []
    wanted = [column_named(name.strip(), names, file) for name in wanted]
    if len(wanted) > 2:
        raise DataError("--time takes one column, or two: that of the events, and the follow-up of the censored.")
    for table in tables:
        if all(name in table for name in (*wanted, event) if name):
            columns = find_columns(table, wanted, event, request.options.endpoint, request.prefer, file)
            stops = [name for name in table if re.match("t?_?stop|exit", vocabulary.plain(name))]
            _refuse_late_entry(table, [columns.time] if columns else stops, file)
            if columns:
                return Survival(columns, table[columns.event], request, file)
    if request.required or wanted or event:
        raise DataError(
            f"{file}: found no time and status among its clinical columns ({listed(names, 60)}). Name them with --time "
            f"and --event{', or give a table of outcomes with --clinical' if len(tables) == 1 else ''}."
            f"{suggestion(tables[0])}{' FILE#SHEET reads another sheet.' if file.endswith('.xlsx') else ''}"
        )
    return None


def endpoint_columns(patients: pd.DataFrame, used: Sequence[str]) -> list[str]:
    """The columns that hold the outcome or another endpoint, by their names or their words."""
    worded = status.stated_deaths(patients)
    return [name for name in patients if name in used or name in worded or vocabulary.is_endpoint(name)]


def read_times(patients: pd.DataFrame, columns: Columns, event: pd.Series, file: str) -> tuple[pd.Series, Columns]:
    """Each patient's time, and the columns in their true roles. ``event`` is 1, 0 or NaN."""
    time = _durations(patients[columns.time], file)
    if columns.follow_up is None:
        return time, columns
    follow_up = _durations(patients[columns.follow_up], file)

    def leans_to_events(cells: pd.Series) -> int:
        return int(cells[event == 1].count() - cells[event == 0].count())

    if leans_to_events(follow_up) > leans_to_events(time) and not is_time_of_death(columns.time):
        time, follow_up, columns = follow_up, time, Columns(columns.follow_up, columns.event, columns.time)
    ours, theirs = (vocabulary.unit_of(name) for name in columns.names[:2])
    if ours and theirs and ours != theirs:
        follow_up = follow_up * DAYS_IN[theirs] / DAYS_IN[ours]
    revived = (event == 0) & time.notna() & ~np.isclose(time, follow_up, rtol=0.02)
    if is_time_of_death(columns.time) and revived.any():
        raise DataError(
            f"{file}: {listed(patients.index[revived])} are alive, yet have {columns.time}. Correct one or the other, "
            f"or pass --time {columns.time} if that column is everyone's follow-up."
        )
    return time.where(event == 1, follow_up.fillna(time)), columns


def _durations(cells: pd.Series, file: str) -> pd.Series:
    # Text such as 1.040 was left as text because it has two readings.
    words = cells.map(lambda cell: isinstance(cell, str) and not cell.isdecimal()).astype(bool)
    numbers = cells.mask(words).astype(float)
    if len(bad := cells[words | (numbers == np.inf)]):
        raise DataError(
            f"{file}: {cells.name} of {bad.index[0]} is {listed(bad.iloc[:1])!r}, which is not a finite number. Write "
            "each time as a plain number (no date, unit or thousands separator), or NA if it is missing."
        )
    if len(dates := _dates(numbers.dropna())):
        raise DataError(
            f"{file}: {cells.name} holds dates, such as {dates.iloc[0]:.0f} for {dates.index[0]}, not lengths of time. "
            "Subtract the date on which follow-up began, and name that new column with --time."
        )
    return numbers


def _dates(numbers: pd.Series) -> pd.Series:
    """Follow-up starts near 0, while dates, as 20190315, a spreadsheet's 43539 or a year, huddle far from it."""
    numbers = numbers[numbers >= 0]
    if numbers.empty:
        return numbers
    low, high = numbers.quantile([0.1, 0.9])
    are_years = len(numbers) >= 5 and numbers.between(1950, 2100).all()
    if are_years or low > max(10_000, high / 2):
        return numbers[numbers >= low]
    # Beside ordinary lengths of time, or everywhere, the digits of a calendar day are a date too.
    is_date = spell_dates(numbers.to_numpy())
    return numbers[is_date & (low < 10_000 or is_date.all())]


def time_unit(time: pd.Series, columns: Columns, stated: str | None, file: str) -> str | None:
    """The unit that the user states or the columns' names show."""
    named = next(filter(None, map(vocabulary.unit_of, columns.names[:-1])), None)
    if stated and named and stated != named:
        raise DataError(
            f"{file}: --time-unit says {stated}, but the name {columns.time!r} says {named}. The option states the "
            "unit and converts nothing: leave it out, or rename the column if its name is wrong."
        )
    # Xena's TCGA tables are in days. Users keep their names when they convert, but not whole numbers past 40 years.
    is_xena = columns.time in (f"{columns.event}.time", columns.event.removesuffix("_IND"))
    in_days = is_xena and all(map(barcode, time.index)) and (time % 1 == 0).all() and time.max() > 40 * 12
    return stated or named or ("days" if in_days else None)


def check_losses(lost: pd.Series, event: pd.Series, source: str, file: str, account: Account) -> None:
    """Refuse to drop patients without a usable time if that depends on their outcome."""
    sizes, losses = lost.groupby(event).size(), lost.groupby(event).sum()
    if len(sizes) < 2 or losses.max() < 3:
        return
    shares, overall = losses / sizes, losses.sum() / sizes.sum()
    gap = shares.max() - shares.min()
    if gap <= _UNEVEN_SHARE:
        return
    sentence = (
        f"{file}: the time ({source}) is missing for {losses[1]} of {sizes[1]} patients with an event and {losses[0]} "
        f"of {sizes[0]} censored ones. What is missing depends on the outcome, so dropping them biases every figure."
    )
    if shares.max() == 1 or gap > _UNEVEN_Z * np.sqrt(overall * (1 - overall) * (1 / sizes).sum()):
        raise DataError(f"{sentence} Give their times; if these are in another column, name both with --time A,B.")
    account.warn(sentence.replace("depends", "may depend").replace("biases", "may bias"))
