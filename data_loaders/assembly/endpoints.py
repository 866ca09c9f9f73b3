"""Finds the columns of the outcome: a status, and the time or times of the same endpoint."""

import re
from typing import NamedTuple

import pandas as pd

from data_loaders.assembly.status import is_status
from survsel.cohort import vocabulary
from survsel.cohort.origin import Origin
from survsel.errors import DataError, listed

_FOLLOW_UP = re.compile(r"followup|(^|_)(last|fu|alive|cens[a-z]*)(_|$)")
_NO_DURATION = re.compile(r"(^|_)(age|date|score|risk|year_of)(_|$)")


class Columns(NamedTuple):
    """Where the outcome is. With a ``follow_up`` column for the censored, ``time`` is for those with an event."""

    time: str
    event: str
    follow_up: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return (self.time, self.follow_up, self.event) if self.follow_up else (self.time, self.event)

    @property
    def endpoint(self) -> str | None:
        return vocabulary.endpoint_of(self.time, self.event)

    def could_be(self, endpoint: str) -> bool:
        return all(endpoint in (_endpoints(name) or [endpoint]) for name in (self.time, self.event))


def _endpoints(name: str) -> set[str]:
    return set(vocabulary.outcome_hint(name).endpoints)


def is_time_of_death(name: str) -> bool:
    return "death" in vocabulary.plain(name) and not _is_follow_up(name)


def _is_follow_up(name: str) -> bool:
    return _FOLLOW_UP.search(vocabulary.plain(name)) is not None


def _holds_durations(cells: pd.Series) -> bool:
    numbers = pd.to_numeric(cells, errors="coerce").dropna()
    return not numbers.isin([0, 1, 2]).all() and not _NO_DURATION.search(vocabulary.plain(str(cells.name)))


def _role(cells: pd.Series, partly: bool) -> str | None:
    """Whether a column is a time or a status. ``partly`` admits names that have other words too, if the values fit."""
    name = str(cells.name)
    if meaning := vocabulary.outcome_name(name):
        if cells.isna().all():
            return "time" if meaning.role == "time" and is_time_of_death(name) else None
        # Xena's OS is the status, while the _OS of its older files is the time.
        return meaning.role or ("time" if _holds_durations(cells) else "status")
    # A number in the name is a horizon, as in death_at_30_days.
    if not partly or not vocabulary.is_endpoint(name) or re.search(r"\d", vocabulary.plain(name)):
        return None
    hint = vocabulary.outcome_hint(name)
    if is_status(cells):
        return "status" if hint.endpoints or (hint.role == "status" and "surv" in name.lower()) else None
    return "time" if hint.role != "status" and _holds_durations(cells) else None


def _follow_up_for(table: pd.DataFrame, time: str, event: str) -> str | None:
    """The column that has the censored patients' times, if ``time`` lacks them."""
    if _is_follow_up(time):
        return None
    others = [name for name in table if _is_follow_up(name) and _holds_durations(table[name])]
    others.sort(key=lambda name: (not re.search("followup|contact", vocabulary.plain(name)), -table[name].count()))
    for other in others:
        if other == event or not _fit(other, event):
            continue
        if is_time_of_death(time):
            return other
        fills = table[time].isna() & table[other].notna() & table[event].notna()
        # The gaps must be those of one outcome, whose patients have the same time wherever they have both.
        if table[event][fills].nunique() == 1:
            group = table[table[event] == table[event][fills].iloc[0]]
            both = group.dropna(subset=[time, other])
            if (both[time] == both[other]).all():
                return other
    return None


def _fit(time: str, event: str) -> bool:
    one, other = _endpoints(time), _endpoints(event)
    # The last day alive is the follow-up of any endpoint.
    return not one or not other or bool(one & other) or "alive" in time.lower()


def _rank(pair: Columns) -> int:
    """How surely two names belong together, overall survival first."""
    time, event = _endpoints(pair.time), _endpoints(pair.event)
    if time == event == {"os"}:
        return 5
    if not time and not event:
        return 4
    if not time or not event:
        return 3 if pair.endpoint == "os" else 0
    if pair.endpoint == "os":
        return 4
    return 2 if time == event else 1


def _candidates(table: pd.DataFrame, times: list[str], event: str | None, partly: bool) -> list[Columns]:
    roles = {name: _role(table[name], partly) for name in table}
    events = [event] if event else [name for name in table if roles[name] == "status"]
    if times:
        return [Columns(times[0], status, *times[1:]) for status in events if status not in times]
    found = []
    for status in events:
        options = [name for name in table if roles[name] == "time" and name != status]
        pairs = [Columns(time, status, _follow_up_for(table, time, status)) for time in options]
        partners = {pair.follow_up for pair in pairs if _fit(pair.time, status)}
        pairs = [pair for pair in pairs if pair.time not in partners and (pair.follow_up or table[pair.time].count())]
        whole = [pair for pair in pairs if not _is_half(table, pair)]
        is_relapse = vocabulary.endpoint_of(status) not in (None, "os", "dss")
        found += whole if is_relapse or any(_fit(pair.time, status) for pair in whole) else pairs
    return found


def _is_half(table: pd.DataFrame, pair: Columns) -> bool:
    """Whether the time may be that of only the dead or only the living, so that any other is better."""
    if pair.follow_up:
        return False
    if is_time_of_death(pair.time):
        return bool(table[pair.time].count() < table[pair.event].count())
    return re.search("to_last|days_to$", vocabulary.plain(pair.time)) is not None


def find_columns(
    table: pd.DataFrame, times: list[str], event: str | None, endpoint: str | None, prefer: Origin | None, file: str
) -> Columns | None:
    """The columns named, completed by those recognised. None if the table has no time or no status.

    Of several outcomes, ``endpoint`` is taken; or else the one that training (``prefer``) had; or else death.
    """
    exact = _candidates(table, times, event, partly=False)
    everything = _candidates(table, times, event, partly=True)
    if prefer and not (times or event or endpoint):
        same = _same_columns(table, prefer)
        if same and same.endpoint == prefer.endpoint:
            return same
        if prefer.endpoint in {pair.endpoint for pair in everything} - {None}:
            endpoint = prefer.endpoint
        elif same:
            return same
    if not everything and not exact:
        return None
    fitting = [pair for pair in dict.fromkeys(exact + everything) if _fit(pair.time, pair.event)]
    if not fitting:
        first = (exact or everything)[0]
        raise DataError(
            f"{file}: {first.time} and {first.event} belong to different endpoints. Name a time and a status of one "
            "endpoint with --time and --event."
        )
    wanted = _of_endpoint(fitting, endpoint, file) if endpoint else fitting
    pairs = _contenders(wanted, exact, is_named=bool(times or event))
    if not pairs:
        return None
    best = max(pairs, key=_rank)
    is_doubtful = any(pair != best and _rank(pair) == _rank(best) for pair in pairs)
    if not (times or event):
        # Columns called just "time" and "event" were likely made for this analysis, so no others are preferred.
        is_doubtful |= not endpoint and any(pair != best and _is_made(pair) for pair in pairs)
        is_doubtful |= _is_contested(best, [pair for pair in fitting if pair in exact or pair in pairs])
    if is_doubtful:
        raise DataError(
            f"{file} has several possible outcomes. Times: {listed(dict.fromkeys(pair.time for pair in fitting), 20)}. "
            f"Status: {listed(dict.fromkeys(pair.event for pair in fitting), 20)}. Choose with --time and --event."
        )
    if len(times) == 1:
        _refuse_half(table, best, file)
    return best


def suggestion(table: pd.DataFrame) -> str:
    """The options to pass, if some columns' names and values come near those of an outcome."""
    likely = [name for name in table if vocabulary.is_endpoint(name) or vocabulary.outcome_hint(name).role]
    events = [name for name in likely if is_status(table[name])]
    pairs = [(time, event) for time in likely if _holds_durations(table[time]) for event in events if _fit(time, event)]
    return "".join(f' Perhaps: --time "{time}" --event "{event}".' for time, event in pairs[:3])


def _contenders(pairs: list[Columns], exact: list[Columns], is_named: bool) -> list[Columns]:
    """Names with unknown words count only if the ``exact`` ones give no outcome, or pass over the deaths."""
    known = [pair for pair in pairs if pair in exact]
    if any(pair.endpoint in (None, "os") for pair in known):
        return known
    others = [pair for pair in pairs if pair not in exact and (is_named or _rank(pair))]
    if known:
        return known + [pair for pair in others if pair.endpoint == "os"]
    return others


def _is_made(pair: Columns) -> bool:
    return pair.time.lower() == "time" and not _endpoints(pair.event)


def _is_contested(best: Columns, pairs: list[Columns]) -> bool:
    """Whether the one column of a pair that names no endpoint could as well be another endpoint's."""
    nameless = [name for name in (best.time, best.event) if not _endpoints(name)]
    if len(nameless) != 1:
        return False
    served = {name for pair in pairs if _endpoints(pair.time) and _endpoints(pair.event) for name in pair[:2]}
    rivals = [pair for pair in pairs if pair.endpoint not in (None, best.endpoint) and nameless[0] in pair.names]
    return any(served.isdisjoint(pair[:2]) or (pair.endpoint == "os" and pair.follow_up) for pair in rivals)


def _same_columns(table: pd.DataFrame, training: Origin) -> Columns | None:
    if not training.outcome_columns or not all(name in table for name in training.outcome_columns):
        return None
    time, *follow_up, event = training.outcome_columns
    return Columns(time, event, *follow_up) if table[event].count() else None


def _of_endpoint(pairs: list[Columns], endpoint: str, file: str) -> list[Columns]:
    found = [pair for pair in pairs if pair.endpoint == endpoint] or [pair for pair in pairs if pair.could_be(endpoint)]
    if not found:
        seen = listed(dict.fromkeys(f"{pair.time} and {pair.event}" for pair in pairs))
        raise DataError(f"{file} has no columns for the endpoint {endpoint}, only {seen}. Choose another --endpoint.")
    return found


def _refuse_half(table: pd.DataFrame, chosen: Columns, file: str) -> None:
    """Refuse the last follow-up as the time of patients whose death has a later time of its own."""
    for name in filter(is_time_of_death, table):
        if chosen.could_be("os") and _follow_up_for(table, name, chosen.event) == chosen.time:
            deaths = table.dropna(subset=[name])
            if vocabulary.unit_of(name) == vocabulary.unit_of(chosen.time) and any(deaths[name] != deaths[chosen.time]):
                raise DataError(
                    f"{file}: {chosen.time} alone is the time of only some patients. Use both columns, with "
                    f"--time {name},{chosen.time}."
                )
