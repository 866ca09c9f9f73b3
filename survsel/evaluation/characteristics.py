"""The table of patients' characteristics by risk group, with which a clinical paper opens."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from survsel.cohort.levels import as_levels
from survsel.metrics.kaplan_meier import median_follow_up
from survsel.model.covariates import learn_terms
from survsel.model.signature import GROUP_NAMES

MOST_CODES = 5  # numbers with no more values than this are codes, such as a grade
MOST_LEVELS = 12  # text with more is a name, a date or a remark
Row = tuple[str | None, str, float, str]  # level, statistic, value, text


def is_measurement(column: pd.Series) -> bool:
    """Whether a column holds quantities rather than categories."""
    return pd.api.types.is_numeric_dtype(column) and column.nunique() > MOST_CODES


def as_categorical(column: pd.Series) -> pd.Series:
    """The column with the levels, and in the order, that it would have as a covariate. Numbers count as codes."""
    if pd.api.types.is_numeric_dtype(column.dropna().infer_objects()):
        column = column.astype("category")
    levels = [str(term.level) for term in learn_terms(column.to_frame("x"), ["x"])] if column.count() else []
    return pd.Series(pd.Categorical(as_levels(column, levels), levels), column.index)


def characteristics_table(
    clinical: pd.DataFrame, groups: np.ndarray, event: np.ndarray, time: np.ndarray
) -> pd.DataFrame:
    """variable, level, statistic, risk_group, value and text: for all the patients, and for each risk group.

    Percentages are of the patients whose value is known. Columns that identify patients are left out.
    """
    members = {"all": np.ones(len(time), bool)} | {name: groups == name for name in GROUP_NAMES[3] if name in groups}
    rows: list[tuple[object, ...]] = []

    def add(variable: object, by_group: list[list[Row]]) -> None:
        for line in zip(*by_group, strict=True):
            for group, (level, statistic, value, text) in zip(members, line, strict=True):
                rows.append((str(variable), level, statistic, group, value, text))

    masks = list(members.values())
    add("patients", [[(None, "n", mask.sum(), str(mask.sum()))] for mask in masks])
    add("events", [[_count(None, event[mask].sum(), mask.sum())] for mask in masks])
    medians = [median_follow_up(event[mask], time[mask]) for mask in masks]
    add("follow_up", [[(None, "median", median, _rounded(median, "not reached"))] for median in medians])
    for name, column in clinical.infer_objects().items():
        if _describes_patients(column):
            values = column.astype(float) if is_measurement(column) else as_categorical(column)
            add(name, [list(_summary(values[mask], values.hasnans)) for mask in masks])
    return pd.DataFrame(rows, columns=["variable", "level", "statistic", "risk_group", "value", "text"])


def _describes_patients(column: pd.Series) -> bool:
    known = column.dropna()
    if not is_measurement(known):
        return known.nunique() <= MOST_LEVELS and not known.is_unique
    is_serial = known.is_unique and known.max() - known.min() == len(known) - 1
    return not is_serial and not re.search(r"(?i:(^|[\W_])id)$|[a-z]I[Dd]$", str(column.name))


def _summary(values: pd.Series, count_missing: bool) -> Iterator[Row]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        for level, count in values.value_counts(sort=False).items():
            yield _count(level, count, values.count())
    else:
        lower, median, upper = np.quantile(values.dropna(), [0.25, 0.5, 0.75]) if values.count() else [np.nan] * 3
        yield None, "median (IQR)", median, f"{_rounded(median)} ({_rounded(lower)} to {_rounded(upper)})"
    if count_missing:
        yield "missing", "n", values.isna().sum(), str(values.isna().sum())


def _count(level: str | None, count: int, total: int) -> Row:
    return level, "n (%)", count, f"{count} ({count / total:.0%})" if total else "0"


def _rounded(value: float, unknown: str = "NA") -> str:
    if np.isnan(value):
        return unknown
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
