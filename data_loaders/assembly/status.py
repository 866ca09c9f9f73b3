"""What the codes of a status column mean. Which one is the event is never guessed."""

import re

import pandas as pd

from data_loaders.errors import DataError
from data_loaders.files.numbers import is_number
from data_loaders.files.tables import as_text
from survsel.cohort import vocabulary
from survsel.errors import listed

_WORDS = dict.fromkeys(["dead", "deceased", "died", "death", "event", "recurred/progressed"], True) | dict.fromkeys(
    ["alive", "living", "censored", "diseasefree"], False
)
_CODES = {"1": True, "true": True, "t": True, "0": False, "false": False, "f": False}
_ANSWERS = {"yes": True, "y": True, "no": False, "n": False}


def status_code(cell: object) -> str:
    text = as_text(cell).strip().casefold()
    return as_text(float(text)) if is_number(text) and "," not in text else text


def _codes(values: object) -> set[str]:
    listed = values if isinstance(values, list | tuple | set) else str(values).split(",")
    return set() if values is None else set(map(status_code, listed))


def _meaning(code: str, column: str) -> bool | None:
    number, _, word = code.partition(":")
    known = _WORDS | _CODES
    if re.search("event|dea[dt]|died|deceased|relaps|recur|progress", column.lower()):
        known |= _ANSWERS
    return known.get(word.strip(), known.get(number.strip()))


def status_meanings(
    cells: pd.Series, everyone: pd.Series, event_value: object, censored_value: object, file: str
) -> dict[str, bool]:
    """Which codes are events and which are not. ``everyone`` is the column before any patient was dropped."""
    column, seen = str(cells.name), cells.dropna().map(status_code).value_counts()
    values = f"{file}: the column {column!r} holds {listed((f'{code} ({n:,})' for code, n in seen.items()), 12)}"
    if event_value is None:
        if censored_value is not None:
            raise DataError("--censored-value needs --event-value too.")
        if vocabulary.hides_direction(column):
            raise DataError(f"{values}. Under that name either could be the event: name it with --event-value.")
        meanings = {code: _meaning(code, column) for code in seen.index}
        if None in meanings.values() or (list(meanings) == ["1"] and "2" in map(status_code, everyone)):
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
