"""Follow-up times: from one column or two, in a known unit if possible, and never dates."""

import numpy as np
import pandas as pd

from data_loaders.assembly.endpoints import Columns, is_time_of_death
from data_loaders.assembly.identifiers import barcode
from data_loaders.dataset import Account
from data_loaders.errors import DataError
from survsel.cohort import vocabulary
from survsel.cohort.origin import DAYS_IN
from survsel.cohort.outcome import spell_dates
from survsel.errors import listed

# Losing the times of a tenth more of one outcome than of the other matters; z is for p < 0.01.
_UNEVEN_SHARE, _UNEVEN_Z = 0.1, 2.58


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
