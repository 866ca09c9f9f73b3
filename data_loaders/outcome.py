"""Finds the outcome columns and reads them, never guessing which status is the event."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from data_loaders import vocabulary
from data_loaders.dataset import Account, survival_array
from data_loaders.errors import DataError, count, some
from data_loaders.tables import as_text
from data_loaders.text import is_number

_WORDS = dict.fromkeys(["dead", "deceased", "died", "death", "event", "recurred/progressed"], True) | dict.fromkeys(
    ["alive", "living", "censored", "diseasefree"], False
)
_CODES = {"1": True, "true": True, "t": True, "0": False, "false": False, "f": False}
_ANSWERS = {"yes": True, "y": True, "no": False, "n": False}
_DEATH_DAY = ("days_to_death", "death_days_to")
_LAST_DAY = ("days_to_last_followup", "last_contact_days_to")


class Columns(NamedTuple):
    """Where the outcome is. GDC splits the time: ``time`` is for the dead and ``follow_up`` for the living."""

    time: str
    event: str
    follow_up: str | None = None


def column_named(name: str, columns: Iterable[str], file: str) -> str:
    """The column so named, in any letter case."""
    columns = list(columns)
    found = [name] if name in columns else [column for column in columns if column.casefold() == name.casefold()]
    if len(found) != 1:
        raise DataError(f"{file} has no column {name!r}. Its clinical columns: {some(columns, 60)}.")
    return found[0]


def _role(name: str, cells: pd.Series) -> str | None:
    meaning = vocabulary.outcome_name(name)
    if meaning is None or cells.isna().all():
        return None
    # Xena's OS is the status, while the _OS of its older files is the time.
    numbers = pd.to_numeric(cells, errors="coerce").dropna()
    return meaning.role or ("status" if numbers.isin([0, 1, 2]).all() else "time")


def _endpoints(name: str) -> frozenset[str]:
    meaning = vocabulary.outcome_name(name)
    return meaning.endpoints if meaning else frozenset()


def _rank(pair: Columns) -> int:
    """How surely two names belong together, overall survival first; negative for different endpoints."""
    time, event = _endpoints(pair.time), _endpoints(pair.event)
    if not time or not event:
        return 3 if time == event else 0
    if not time & event:
        return -1
    return 4 if time == event == {"os"} else 3 if "os" in time & event else 2 if time == event else 1


def find_columns(table: pd.DataFrame, time: str | None, event: str | None, file: str) -> Columns | None:
    """The columns named, completed by those recognised. None if the table has no time or no status."""
    roles = {name: _role(name, table[name]) for name in table}
    death, last = ([name for name in table if vocabulary.plain(name) in kind] for kind in (_DEATH_DAY, _LAST_DAY))
    if death and last and time in death + last:
        raise DataError(
            f"{file}: {time} alone is the time of only some patients. Leave out --time to use both columns."
        )
    times = [time] if time else [name for name in table if roles[name] == "time" and name not in death + last]
    events = [event] if event else [name for name in table if roles[name] == "status"]
    pairs = [Columns(one, other) for one in times for other in events if one != other]
    if death and last and not time:
        pairs += [Columns(death[0], other, last[0]) for other in events]
    if not pairs:
        return None
    top = max(map(_rank, pairs))
    best = [pair for pair in pairs if _rank(pair) == top]
    if top < 0:
        raise DataError(
            f"{file}: {best[0].time} and {best[0].event} belong to different endpoints. Name a time and a status of "
            "one endpoint with --time and --event."
        )
    # A column called just "time" or "event" was likely made for this analysis, so no other is preferred to it.
    rivals = [pair for pair in pairs if pair not in best and _rank(pair) >= 0 and not (time or event)]
    made = any(pair.time.lower() == "time" and _rank(pair) == 3 for pair in rivals)
    if len(best) > 1 or made or (top < 3 and any("os" in (_endpoints(pair.time) or {"os"}) for pair in rivals)):
        raise DataError(
            f"{file} has several possible outcomes. Times: {some(dict.fromkeys(pair.time for pair in pairs), 20)}. "
            f"Status: {some(events, 20)}. Choose with --time and --event."
        )
    return best[0]


def _code(cell: object) -> str:
    text = as_text(cell).strip().casefold()
    return as_text(float(text)) if is_number(text) and "," not in text else text


def _codes(values: object) -> set[str]:
    listed = values if isinstance(values, list | tuple | set) else str(values).split(",")
    return set() if values is None else set(map(_code, listed))


def _meaning(code: str, column: str) -> bool | None:
    number, _, word = code.partition(":")
    known = _WORDS | _CODES
    if re.search("event|dea[dt]|died|deceased|relaps|recur|progress", column.lower()):
        known |= _ANSWERS
    return known.get(word.strip(), known.get(number.strip()))


def read_status(
    cells: pd.Series, everyone: pd.Series, event_value: object, censored_value: object, file: str
) -> dict[str, bool]:
    """Which codes are events and which are not. ``everyone`` is the column before any patient was dropped."""
    column, seen = str(cells.name), cells.dropna().map(_code).value_counts()
    values = f"{file}: the column {column!r} holds {some((f'{code} ({n:,})' for code, n in seen.items()), 12)}"
    if event_value is None:
        if censored_value is not None:
            raise DataError("--censored-value needs --event-value too.")
        if vocabulary.hides_direction(column):
            raise DataError(f"{values}. Under that name either could be the event: name it with --event-value.")
        meanings = {code: _meaning(code, column) for code in seen.index}
        if None in meanings.values() or (list(meanings) == ["1"] and "2" in map(_code, everyone)):
            raise DataError(f"{values}. Say which is the event with --event-value.")
        return {code: bool(meaning) for code, meaning in meanings.items()}

    def among(values: object) -> list[str]:
        named = _codes(values)
        return [code for code in seen.index if named & {code, *map(str.strip, code.split(":"))}]

    events, others = among(event_value), seen.index.difference(among(event_value))
    if not events and len(others) > 1:
        raise DataError(f"{values}, but not the --event-value {event_value}.")
    if censored_value is not None:
        others = others.intersection(among(censored_value))
    elif len(others) > 1 and any(_meaning(code, column) is not False for code in others):
        raise DataError(f"{values}. Say also which mean censored, with --censored-value; any other is then dropped.")
    return dict.fromkeys(events, True) | dict.fromkeys(others, False)


def _times(cells: pd.Series, file: str) -> pd.Series:
    numbers = pd.to_numeric(
        cells.map(lambda cell: np.nan if isinstance(cell, str) and not cell.isdecimal() else cell), errors="coerce"
    )
    if len(bad := cells[(cells.notna() & numbers.isna()) | (numbers == np.inf)]):
        raise DataError(
            f"{file}: {cells.name} of {bad.index[0]} is {some(bad[:1])!r}, which is not a finite number. Write each "
            "time as a plain number, with no unit or thousands separator, or NA if it is missing."
        )
    return numbers.astype(float)


def read_survival(
    table: pd.DataFrame, columns: Columns, meanings: dict[str, bool], drop_negative: bool, file: str, account: Account
) -> tuple[np.ndarray, np.ndarray]:
    """Which patients have a whole outcome, and their (event, time) array."""
    codes = table[columns.event].map(_code)
    known, event = codes.isin(list(meanings)), codes.isin([code for code, meaning in meanings.items() if meaning])
    time, source = _times(table[columns.time], file), repr(columns.time)
    if columns.follow_up:
        if len(revived := table.index[known & ~event & time.notna()]):
            raise DataError(f"{file}: {some(revived)} are alive, yet have {columns.time}. Correct one or the other.")
        time = time.where(event, _times(table[columns.follow_up], file))
        source += f" for the dead and {columns.follow_up!r} for the living"
    for group, who in ((known & event, "with an event"), (known & ~event, "who is censored")):
        if group.sum() > 2 and time[group].isna().all():
            raise DataError(f"{file}: {columns.time} is missing for every patient {who}. Give them their times too.")
    negative = known & (time < 0)
    if negative.any() and not drop_negative:
        raise DataError(
            f"{file}: {columns.time} is negative for {some(table.index[negative], 10)}. Correct the times, or drop "
            "these patients with --drop-negative-times."
        )
    mapping = ", ".join(
        f"{code} = {'event' if is_event else 'censored'}" for code, is_event in sorted(meanings.items())
    )
    account.say(f"Time is {source}. Status is {columns.event!r}: {mapping}.")
    kept = known & (time >= 0)
    account.say_each("Dropped {} with no time or status", "patient", table.index[~kept & ~negative])
    account.say_each("Dropped {} with a negative time", "patient", table.index[negative])
    if zeros := (time[kept] == 0).sum():
        account.say(f"Kept {count(zeros, 'patient')} with time 0.")
    return kept.to_numpy(), survival_array(event[kept], time[kept])


def read_labels(cells: pd.Series, account: Account) -> tuple[np.ndarray, np.ndarray]:
    """Which samples have a class, and their classes: whole numbers if all are, else text."""
    kept, labels = cells.notna().to_numpy(), cells.dropna().map(as_text)
    counts = (f"{label} ({number:,})" for label, number in labels.value_counts().sort_index().items())
    account.say(f"Classes are {cells.name!r}: {some(counts, 12)}.")
    account.say_each("Dropped {} with no class", "sample", cells.index[~kept])
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,15}", label) for label in labels)
    return kept, labels.to_numpy(str).astype(int if whole else str)
