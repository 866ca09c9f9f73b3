"""What the codes of a status column mean. Which one is the event is never guessed, and other columns must agree."""

import re

import pandas as pd

from data_loaders.files.tables import as_text, is_number
from survsel.cohort import vocabulary
from survsel.cohort.dataset import Account
from survsel.errors import DataError, counted, listed

_DEAD = re.compile(r"(dead|deceased|died|death|dod)\b")
_ALIVE = re.compile(r"alive\b|living$")  # "living alone" is no status
_EVENT = re.compile(r"dead|deceased|died|death|event|recurred/progressed")
_RELAPSE = re.compile(r"relapsed?|recurrence|recurred|progression|progressed")
_NO_EVENT = re.compile(r"alive|living|censored|disease ?free|no[ _-](death|event|relapse|recurrence|progression)")
_UNKNOWN = re.compile(r"unknown|unk|missing|not (known|available)")
_CODES = {"1": True, "true": True, "t": True, "0": False, "false": False, "f": False}
_ANSWERS = {"yes": True, "y": True, "no": False, "n": False}
# Two tables of one study, updated at different times, differ for a few patients.
_TOLERATED_CONFLICTS = 0.05
# Endpoints go together. So large a share of opposites, among events and censored alike, means that one is reversed.
_REVERSED, _FEWEST_TO_COMPARE = 0.8, 10
_MOST_CODES = 12


def status_code(cell: object) -> str:
    text = as_text(cell).strip().casefold()
    return as_text(float(text)) if is_number(text) and "," not in text else text


def _codes(values: object) -> set[str]:
    several = values if isinstance(values, list | tuple | set) else str(values).split(",")
    return set() if values is None else set(map(status_code, several))


def has_code(cells: pd.Series, values: object) -> pd.Series:
    """Which cells hold one of the user's values. Of ``1:DECEASED``, either part will do."""
    named = _codes(values)
    return cells.map(status_code).map(lambda code: bool(named & {code, *map(str.strip, code.split(":"))})).astype(bool)


def _meaning(code: str, column: str) -> bool | None:
    """Whether the code is an event, if it or the column's name leaves no doubt."""
    number, _, word = (part.strip() for part in code.partition(":"))
    legend = vocabulary.legend_of(column)
    word = word or legend.get(number, number)
    endpoint = vocabulary.endpoint_of(column)
    if _EVENT.fullmatch(word) or (_RELAPSE.fullmatch(word) and endpoint not in ("os", "dss")):
        return True
    if _NO_EVENT.fullmatch(word):
        return False
    other = {"0": "1", "1": "0"}.get(number)
    if list(legend) == [other]:
        opposite = _meaning(str(other), column)
        return None if opposite is None else not opposite
    if vocabulary.hides_direction(column):
        return None
    answer = legend.get(number, number)
    if re.search("event|dea[dt]|died|deceased|relaps|recur|progress", column.lower()) and answer in _ANSWERS:
        return _ANSWERS[answer]
    if answer in _ANSWERS:
        return None
    return _CODES.get(number)


def is_status(cells: pd.Series) -> bool:
    """Whether a column holds only codes that a status may have."""
    codes = set(map(status_code, cells.dropna().unique()))
    return bool(codes) and all(code == "2" or _meaning(code, "event") is not None for code in codes)


def status_meanings(
    cells: pd.Series, everyone: pd.Series, event_value: object, censored_value: object, file: str
) -> dict[str, bool]:
    """Which codes are events and which are not. ``everyone`` is the column before any patient was dropped."""
    column, seen = str(cells.name), cells.dropna().map(status_code).value_counts()
    holds = f"{file}: the column {column!r} holds {listed((f'{code} ({n:,})' for code, n in seen.items()), 12)}"
    if event_value is None:
        if censored_value is not None:
            raise DataError("--censored-value needs --event-value too.")
        meanings = {code: _meaning(code, column) for code in seen.index}
        if None in meanings.values() and vocabulary.hides_direction(column):
            raise DataError(f"{holds}. Under that name either could be the event: name it with --event-value.")
        if None in meanings.values() or (list(meanings) == ["1"] and "2" in map(status_code, everyone)):
            rival = ", and which is a competing event with --competing-value" if len(seen) > 2 else ""
            raise DataError(f"{holds}. Say which is the event with --event-value{rival}.")
        return {code: bool(meaning) for code, meaning in meanings.items()}

    def among(values: object) -> list[str]:
        return list(seen.index[has_code(seen.index.to_series(), values)])

    events = among(event_value)
    others = [code for code in seen.index if code not in events]
    if not events and len(others) > 1:
        raise DataError(f"{holds}, but not the --event-value {event_value}.")
    if censored_value is not None:
        censored = [code for code in among(censored_value) if code not in events]
        if unlisted := [code for code in others if code not in censored and not _UNKNOWN.fullmatch(code)]:
            raise DataError(
                f"{holds}, and {listed(unlisted)} is neither an --event-value nor a --censored-value. Dropping "
                "patients for what happened to them would bias every figure. Add the code to one of the two or, for a "
                "death from another cause, to --competing-value. Write NA if it means that the status is unknown."
            )
        others = censored
    elif len(others) > 1 and any(_meaning(code, column) is not False for code in others):
        raise DataError(f"{holds}. Say also which mean censored or compete: --censored-value, --competing-value.")
    return dict.fromkeys(events, True) | dict.fromkeys(others, False)


def stated_deaths(patients: pd.DataFrame) -> dict[str, pd.Series]:
    """For each column that says who died, in words or as a code under a name for death: 1, 0 or NaN by patient."""
    found = {}
    for name, cells in patients.items():
        if not 0 < cells.nunique() <= _MOST_CODES:
            continue
        words = cells.dropna().map(lambda cell: status_code(cell).rpartition(":")[2].strip())
        if set(words) == {"a", "d"} and re.search("status|vital|outcome|follow|last", vocabulary.plain(name)):
            words = words.map({"a": "alive", "d": "dead"})
        dead, alive = words.str.match(_DEAD), words.str.match(_ALIVE)
        if (dead | alive).any():
            found[name] = dead[dead | alive].astype(float)
        elif vocabulary.endpoint_of(name) == "os" and (events := _stated_events(cells)) is not None:
            found[name] = events
    return found


def _stated_events(cells: pd.Series) -> pd.Series | None:
    """The events of a column that is named as a status, if every code is plain."""
    name, codes = str(cells.name), cells.dropna().map(status_code)
    meaning = vocabulary.outcome_name(name)
    if not meaning or meaning.role == "time" or not meaning.endpoints or codes.empty:
        return None
    counts_the_living = vocabulary.plain(name) in ("alive", "living")
    meanings = {code: _meaning(code, "event" if counts_the_living else name) for code in codes.unique()}
    if None in meanings.values():
        return None
    return (codes.map(meanings) != counts_the_living).astype(float)


def refuse_reversal(event: pd.Series, others: pd.DataFrame, stated: dict[str, pd.Series], file: str) -> None:
    """Refuse a status that is the opposite of another endpoint's, or of who has a date or cause of death.

    ``stated`` holds the `stated_deaths` of the ``others``.
    """
    for name, cells in others.items():
        other = stated[name] if name in stated else _stated_events(cells)
        if other is None and "death" in vocabulary.plain(name):
            other = cells.notna()
        elif other is not None and other.nunique() == 1:
            # Only one side is in known words, as in "died" beside "survived".
            other = other.reindex(cells.dropna().index, fill_value=1 - other.iloc[0])
        if other is None or len(other) < _FEWEST_TO_COMPARE:
            continue
        opposite = (event[other.index] != (other == 1)).groupby(event).mean()
        if len(opposite) == 2 and opposite.min() > _REVERSED:
            raise DataError(
                f"{file}: the status {event.name!r} and the column {name!r} contradict each other: where one shows an "
                "event, the other shows none. Name the code that means an event with --event-value, or remove the "
                "column that is wrong."
            )


def check_deaths(
    event: pd.Series, time: pd.Series, dead: pd.Series, endpoint: str | None, chosen: bool, file: str, account: Account
) -> None:
    """Compare the status with a column that says who is ``dead``. ``chosen`` is whether the user named the status."""
    event, time = event[dead.index], time[dead.index]
    conflicts = event & (dead == 0)
    if endpoint == "os":
        # Only overall survival counts every death, and even there follow-up may have been cut at a fixed time.
        conflicts |= ~event & (dead == 1) & (time < time.max())
    if endpoint not in (None, "os", "dss") or not conflicts.any():
        return
    sentence = (
        f"{file}: the status {event.name!r} and the column {dead.name!r} disagree for "
        f"{counted(conflicts.sum(), 'patient')} ({listed(event.index[conflicts])})."
    )
    if endpoint and not chosen and conflicts.mean() > _TOLERATED_CONFLICTS:
        raise DataError(f"{sentence} Correct them, or name the column that is right with --event.")
    account.warn(f"{sentence} The status was used, which is right if it is the newer or its event is not death.")
