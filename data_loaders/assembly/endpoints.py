"""Pairs a time column with the status column of the same endpoint."""

from typing import NamedTuple

import pandas as pd

from data_loaders.errors import DataError
from survsel.cohort import vocabulary
from survsel.errors import listed

_DEATH_DAY = ("days_to_death", "death_days_to")
_LAST_DAY = ("days_to_last_followup", "last_contact_days_to")


class Columns(NamedTuple):
    """Where the outcome is. GDC splits the time: ``time`` is for the dead and ``follow_up`` for the living."""

    time: str
    event: str
    follow_up: str | None = None


def _role(name: str, cells: pd.Series) -> str | None:
    meaning = vocabulary.outcome_name(name)
    if meaning is None or cells.isna().all():
        return None
    # Xena's OS is the status, while the _OS of its older files is the time.
    numbers = pd.to_numeric(cells, errors="coerce").dropna()
    return meaning.role or ("status" if numbers.isin([0, 1, 2]).all() else "time")


def _endpoints(name: str) -> frozenset[str]:
    meaning = vocabulary.outcome_name(name)
    return frozenset(meaning.endpoints) if meaning else frozenset()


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
            f"{file} has several possible outcomes. Times: {listed(dict.fromkeys(pair.time for pair in pairs), 20)}. "
            f"Status: {listed(events, 20)}. Choose with --time and --event."
        )
    return best[0]
