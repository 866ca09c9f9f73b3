"""Who was analysed and who was left out, with the table of characteristics that opens a clinical paper."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survsel.cohort.chance import FEWEST_SHOWN
from survsel.cohort.origin import Origin
from survsel.cohort.outcome import Outcome
from survsel.cohort.vocabulary import is_clinical, plain
from survsel.errors import counted
from survsel.evaluation.held_out import given
from survsel.metrics.kaplan_meier import median_follow_up
from survsel.model.covariates import as_categorical, is_measurement
from survsel.model.survival import GROUP_NAMES
from survsel.reporting.anonymity import DATE
from survsel.reporting.finding import Finding, Run
from survsel.reporting.page import Section, Table
from survsel.reporting.wording import (
    endpoint_name,
    evaluation_of,
    event_name,
    in_a_row,
    in_own_unit,
)

MOST_LEVELS = 12  # text with more is a name, a date or a remark
RARE = "rare values"
_PERSONAL = re.compile(
    r"(^|_)(dates?|dob|birth|year|remarks?|notes?|comments?|text|description|mrn|record)(_|$)"
    r"|(^|_)(id|identifier|barcode|no|nr|number)$"
)
_LONGEST_MEASURE = 10_000  # whole numbers beyond it are record numbers, or dates as a spreadsheet stores them
Row = tuple[str | None, str, float, str]  # level, statistic, value, text


@dataclass(eq=False, repr=False)
class Patients(Finding):
    paragraph = "patients"

    _scores: pd.DataFrame
    exclusions: pd.DataFrame
    characteristics: pd.DataFrame | None = None

    @classmethod
    def measure(cls, run: Run) -> Self:
        cohorts = [one.cohort for one in run.scored.values()] or [given(run.cohort)]
        counts = sum((Counter(cohort.account.exclusions) for cohort in cohorts), Counter[str]())
        rows = [*counts.items(), ("Patients analysed", len(run.scores))]
        found = cls(run.origin, run.settings, run.scores, pd.DataFrame(rows, columns=["reason", "patients"]))
        if assessed := run.evidence:
            groups, patients = assessed.groups(run.settings.risk_groups), assessed.patients
            in_use = [*cohorts[0].roles.clinical, *cohorts[0].roles.compared]
            table = characteristics_table(patients.facts, groups, patients.outcome, in_use)
            found.characteristics = table.assign(evaluation=assessed.label)
        return found

    def sections(self) -> list[Section]:
        tables = [] if self.characteristics is None else [_shown(self.characteristics, self.origin)]
        if len(self.exclusions) > 1:
            rows = self.exclusions.set_axis(["Samples", "Number"], axis=1)
            tables.append(Table("Who was left out, in the order of the steps.", rows, ["Samples"], "exclusions"))
        elif tables:
            tables[0].caption += " No sample that was given to the analysis was left out."
        return [Section("The patients", tables=tables)]

    def methods(self) -> list[str]:
        scores, origin = self._scores, self.origin
        if "cohort" in scores and scores["cohort"].nunique() > 1:
            each = [f"{name} ({_size(rows)})" for name, rows in scores.groupby("cohort", sort=False)]
            sentences = [f"The analysis included {len(each)} cohorts: {in_a_row(each)}."]
        else:
            sentences = [f"The cohort comprised {_size(scores)}."]
        if "event" not in scores:
            return sentences
        sentences.append(_endpoint(origin))
        if (rows := self.characteristics) is not None:
            median = rows["value"][(rows["variable"] == "follow_up") & (rows["risk_group"] == "all")].iloc[0]
            if pd.notna(median):
                rounded = float(f"{median:.3g}")
                length = in_own_unit(rounded, origin.time_unit) if origin.time_unit else f"{rounded:g}"
                sentences.append(f"Median follow-up, by the reverse Kaplan-Meier method, was {length}.")
        return sentences


def _size(scores: pd.DataFrame) -> str:
    if "event" not in scores or scores["event"].isna().all():
        return f"{counted(len(scores), 'patient')} without outcomes"
    return f"{counted(len(scores), 'patient')} with {counted(int(scores['event'].sum()), 'event')}"


def _endpoint(origin: Origin) -> str:
    unit = f"in {origin.time_unit}" if origin.time_unit else "in a unit that the data do not state"
    if origin.endpoint:
        return f"The endpoint was {endpoint_name(origin)}, the time to {event_name(origin)}, measured {unit}."
    columns = f" in the columns {in_a_row(origin.outcome_columns)}" if origin.outcome_columns else ""
    return f"The endpoint was the time to the event recorded{columns or ' in the data'}, measured {unit}."


def characteristics_table(
    clinical: pd.DataFrame, groups: np.ndarray, outcome: Outcome, in_use: Collection[str] = ()
) -> pd.DataFrame:
    """variable, level, statistic, risk_group, value and text: for all the patients, and for each risk group.

    Percentages are of the patients whose value is known. Only columns ``in_use`` and clinical ones are shown.
    """
    members = {"all": np.ones(len(outcome), bool)} | {name: groups == name for name in GROUP_NAMES[3] if name in groups}
    rows: list[tuple[object, ...]] = []

    def add(variable: object, by_group: list[list[Row]]) -> None:
        for line in zip(*by_group, strict=True):
            for group, (level, statistic, value, text) in zip(members, line, strict=True):
                rows.append((str(variable), level, statistic, group, value, text))

    masks = list(members.values())
    add("patients", [[(None, "n", mask.sum(), str(mask.sum()))] for mask in masks])
    add("events", [[_count(None, outcome[mask].n_events, mask.sum())] for mask in masks])
    medians = [median_follow_up(outcome[mask]) for mask in masks]
    add("follow_up", [[(None, "median", median, _rounded(median, "not reached"))] for median in medians])
    for name, column in clinical.infer_objects().items():
        if _describes_patients(column, name in in_use):
            values = column.astype(float) if is_measurement(column) else _common_levels(column)
            add(name, [list(_summary(values[mask], values.hasnans)) for mask in masks])
    return pd.DataFrame(rows, columns=["variable", "level", "statistic", "risk_group", "value", "text"])


def _describes_patients(column: pd.Series, is_in_use: bool) -> bool:
    known, name = column.dropna(), str(column.name)
    if _PERSONAL.search(plain(name)) or not (is_in_use or is_clinical(name)) or len(known) < FEWEST_SHOWN:
        return False
    if pd.api.types.is_numeric_dtype(known):
        return is_in_use or not ((known.astype(float) % 1 == 0).all() and known.median() > _LONGEST_MEASURE)
    return known.nunique() <= MOST_LEVELS and not known.is_unique and not any(map(DATE.search, map(str, known)))


def _common_levels(column: pd.Series) -> pd.Series:
    """What very few patients have may be a remark, and points to them, so it is counted without its wording."""
    levels = as_categorical(column)
    rare = [level for level, count in levels.value_counts().items() if count < FEWEST_SHOWN and level != RARE]
    if not rare:
        return levels
    kept = [level for level in levels.cat.categories if level not in (*rare, RARE)]
    return levels.cat.set_categories([*kept, RARE]).mask(levels.isin(rare), RARE)


def _summary(values: pd.Series, count_missing: bool) -> Iterator[Row]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        for level, count in values.value_counts(sort=False).items():
            yield _count(level, count, values.count())
    else:
        known = values.dropna()
        lower, median, upper = np.quantile(known, [0.25, 0.5, 0.75]) if len(known) >= FEWEST_SHOWN else [np.nan] * 3
        yield None, "median (IQR)", median, f"{_rounded(median)} ({_rounded(lower)} to {_rounded(upper)})"
    if count_missing:
        yield "missing", "n", values.isna().sum(), str(values.isna().sum())


def _count(level: str | None, count: int, total: int) -> Row:
    return level, "n (%)", count, f"{count} ({count / total:.0%})" if total else "0"


def _rounded(value: float, unknown: str = "NA") -> str:
    if np.isnan(value):
        return unknown
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _shown(rows: pd.DataFrame, origin: Origin) -> Table:
    names = {
        ("patients", "n"): "Patients",
        ("events", "n (%)"): f"Events ({event_name(origin)}), n (%)" if origin.endpoint else "Events, n (%)",
        ("follow_up", "median"): f"Median follow-up ({origin.time_unit or 'unit not stated'})",
    }
    groups = list(dict.fromkeys(rows["risk_group"]))
    lines = []
    for row in rows[rows["risk_group"] == "all"].itertuples():
        if pd.isna(row.level):
            lines.append(names.get((row.variable, row.statistic), f"{row.variable}, {row.statistic}"))
        else:
            lines.append(f"{row.variable}: {row.level}")
    columns = {"Characteristic": lines}
    for group in groups:
        texts = rows["text"][rows["risk_group"] == group]
        columns["All" if group == "all" else f"{group.capitalize()} risk"] = [
            text.replace(" (", "\n(") for text in texts
        ]
    caption = (
        f"The patients by risk group ({evaluation_of(rows)}). A level shows n and its share of the known values. "
        "Follow-up is by the reverse Kaplan-Meier method."
    )
    if (rows["level"] == RARE).any():
        caption += f" Levels that fewer than {FEWEST_SHOWN} patients have are counted together as {RARE}."
    return Table(caption, pd.DataFrame(columns), ["Characteristic"], "characteristics")
