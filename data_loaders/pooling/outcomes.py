"""One endpoint and one time unit for several cohorts."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from data_loaders.dataset import Account, Dataset
from data_loaders.errors import DataError
from survsel.cohort.origin import DAYS_IN, ENDPOINTS
from survsel.cohort.outcome import outcome_array
from survsel.errors import listed

# Units differ at least 7-fold (but weeks from months), and follow-up in one disease seldom does.
_SUSPECT_RATIO = 7


def common_endpoint(cohorts: Sequence[Dataset], account: Account) -> None:
    """Refuse cohorts whose endpoints differ, and warn if only some name theirs."""
    endpoints = {data.name: data.origin.endpoint for data in cohorts}
    named = {name: ENDPOINTS[key].name for name, key in endpoints.items() if key}
    if len(set(named.values())) > 1:
        raise DataError(
            f"The cohorts have different endpoints ({listed((f'{k}: {v}' for k, v in named.items()), 20)}). Choose one "
            "that all have with --endpoint, or leave out the cohorts that lack it."
        )
    if named and (plain := [name for name in endpoints if name not in named]):
        account.warn(
            f"The outcome columns of {listed(plain)} name no endpoint, while the others have "
            f"{next(iter(named.values()))}. They were taken to measure the same; confirm that with --endpoint."
        )


def common_unit(training: Sequence[Dataset], account: Account) -> str | None:
    """The first cohort's time unit. If none has one, they are taken to share it unless their times say otherwise."""
    unknown = [data.name for data in training if data.origin.time_unit is None]
    if not unknown or len(training) == 1:
        return training[0].origin.time_unit
    way_out = (
        "Give each cohort its unit in a column time_unit of the cohorts file, or all of them one with --time-unit."
    )
    if len(unknown) < len(training):
        raise DataError(
            f"The time unit of {listed(unknown)} is unknown, so it cannot be matched to the rest. {way_out}"
        )
    longest = pd.Series({data.name: data.times.max() for data in training})
    if longest.max() > _SUSPECT_RATIO * longest.min():
        raise DataError(
            f"Follow-up reaches {longest.max():g} in {longest.idxmax()} but {longest.min():g} in {longest.idxmin()}, "
            f"and no column names its unit, so the units may differ. {way_out}"
        )
    account.warn(
        "No cohort names its time unit, so all were taken to have the same. The genes, C and hazard ratios do not "
        f"depend on that, but figures at a given time and survival probabilities do. {way_out}"
    )
    return None


def in_unit(data: Dataset, unit: str | None) -> Dataset:
    """The cohort with its times converted, if both units are known."""
    own = data.origin.time_unit
    if data.y is None or not unit or not own or own == unit:
        return data
    data.account.say(f"Converted the times from {own} to {unit}.")
    y = outcome_array(data.y["event"], data.times * DAYS_IN[own] / DAYS_IN[unit])
    return replace(data, y=y, origin=replace(data.origin, time_unit=unit))
