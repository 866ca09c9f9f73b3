"""From predictions to figures with intervals, each labelled apparent, cross-validated or external."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from survsel.cohort.outcome import Outcome
from survsel.errors import InputError
from survsel.evaluation.held_out import OURS, HeldOut
from survsel.metrics.accuracy import HARRELL, Key, Observed
from survsel.metrics.calibration import risk_slope
from survsel.metrics.horizons import default_horizons
from survsel.metrics.kaplan_meier import censoring_curve
from survsel.metrics.measure import Measure, average

Label = Literal["apparent", "cross-validated", "external"]
COLUMNS = ["method", "metric", "estimate", "lower", "upper", "time", "evaluation", "note"]
SHORTEST = "shortest_panel"
RESERVED_NAMES = (OURS, SHORTEST, "clinical", "kaplan_meier")
FEWEST_FOR_AN_INTERVAL = 5  # events
# A patient sways the others' scores as much as they sway that patient's, which can double the variance.
SHARED_TRAINING = 2.0


class Estimate(NamedTuple):
    """A figure, its 95% interval, and who was measured. ``note`` says why a number is NaN.

    Examples
    --------
    >>> Estimate(0.66, 0.58, 0.74, "external").lower
    0.58
    """

    estimate: float
    lower: float
    upper: float
    evaluation: Label
    note: str | None = None


@dataclass
class Scores:
    """One set of predictions, with each method's measures and the Harrell's C of each of its variants."""

    held_out: HeldOut
    observed: Observed
    measures: dict[str, dict[Key, Measure]]
    variants: dict[str, dict[int, Measure]]


def score(held_out: HeldOut, outcome: Outcome, strata: np.ndarray, times: np.ndarray, within: np.ndarray) -> Scores:
    """Measure predictions. ``within`` are the rows of their whole cohort, or of its training part, whose censoring
    gives the weights."""
    rows, weighing = held_out.rows, outcome[within]
    censoring, followed = censoring_curve(weighing.event, weighing.time), outcome.time[np.union1d(rows, within)]
    observed = Observed(outcome.event[rows], outcome.time[rows], strata[rows], censoring, times, followed)
    scores = Scores(held_out, observed, {}, {})
    for method, said in held_out.predictions.items():
        measures = scores.measures[method] = {} if said.risk is None else observed.discrimination(said.risk)
        if said.survival is not None:
            measures |= observed.brier(said.survival)
        if said.variants:
            each = observed.harrell_each(np.array(list(said.variants.values())))
            scores.variants[method] = dict(zip(said.variants, each, strict=True))
            if said.risk is None:
                measures[HARRELL] = average(each, [np.arange(len(rows))] * len(each), len(rows))
        if method == OURS and said.shortest is not None:
            scores.measures[SHORTEST] = {HARRELL: scores.variants[OURS][said.shortest]}
    return scores


def as_times(times: Any) -> np.ndarray:
    """The user's times, checked and sorted."""
    try:
        horizons = np.unique(np.asarray([] if times is None else times, float))
    except (TypeError, ValueError) as error:
        raise InputError(f"times must be numbers, not {times!r}.") from error
    if not (np.isfinite(horizons) & (horizons >= 0)).all():
        raise InputError(f"times must be finite and not negative, but they are {times!r}.")
    return horizons


def as_horizons(times: Any, outcome: Outcome, unit: str | None) -> np.ndarray:
    """The user's times, or else round ones that the follow-up supports."""
    horizons = as_times(times)
    return horizons if len(horizons) else default_horizons(outcome.event, outcome.time, unit)


class Evidence:
    """The mean figures of some `Scores` of one set of patients.

    The methods in ``apparent`` have seen some of these patients, whatever the ``label`` of the rest. ``independent``
    says that no patient scored here trained a model that scored another.
    """

    def __init__(
        self, parts: Sequence[Scores], label: Label, apparent: Collection[str] = (), independent: bool = False
    ):
        self.parts, self.label, self._apparent = parts, label, apparent
        rows, first = np.unique(np.concatenate([part.held_out.rows for part in parts]), return_index=True)
        self.patients = len(rows)
        self.events = int(np.concatenate([part.observed.event for part in parts])[first].sum())
        self._places = [rows.searchsorted(part.held_out.rows) for part in parts]
        self._widening = 1.0 if independent or label != "cross-validated" else SHARED_TRAINING
        self._quantile = ndtri(0.975) if self._widening == 1 else stdtrit(max(self.events - 1, 1), 0.975)

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method for part in self.parts for method in part.measures))

    def label_of(self, method: str) -> Label:
        return "apparent" if method in self._apparent else self.label

    def mean(self, measures: Sequence[Measure]) -> Measure:
        """The mean of one measure for each part, with the variance that an interval should use."""
        parts = "folds" if self.label == "cross-validated" else "cohorts"
        mean = average(measures, self._places, self.patients, parts)
        return mean._replace(influence=mean.influence * np.sqrt(self._widening))

    def estimate(self, measures: Sequence[Measure], method: str = OURS, lowest: float = 0.0) -> Estimate:
        mean = self.mean(measures)
        figure = self.interval(mean.estimate, mean.variance, method, mean.note)
        return figure._replace(lower=float(np.maximum(figure.lower, lowest)), upper=float(np.minimum(figure.upper, 1)))

    def interval(self, estimate: float, variance: float, method: str, note: str = "") -> Estimate:
        reach = float(self._quantile * np.sqrt(variance))
        if self.events < FEWEST_FOR_AN_INTERVAL:
            reach, note = np.nan, note or "too few events for an interval"
        if self.label_of(method) == "apparent":
            reach = np.nan
        return Estimate(estimate, estimate - reach, estimate + reach, self.label_of(method), note or None)

    def across_parts(self, method: str, key: Key) -> list[Measure]:
        absent = "the follow-up or the model does not reach this figure"
        return [
            part.measures.get(method, {}).get(key) or Measure.missing(len(part.held_out.rows), absent)
            for part in self.parts
        ]

    def tables(self, horizons: np.ndarray) -> dict[str, pd.DataFrame]:
        """The tables validation, differences and over_time."""
        figures, differences = [], []
        our_keys = {key for part in self.parts for key in part.measures[OURS]}
        for method in self.methods:
            for key in dict.fromkeys(key for part in self.parts for key in part.measures.get(method, {})):
                name, theirs = {"method": method, "metric": key[0], "time": key[1]}, self.across_parts(method, key)
                figures.append(name | self.estimate(theirs, method)._asdict())
                if method != OURS and key in our_keys:
                    gaps = list(map(Measure.minus, self.across_parts(OURS, key), theirs))
                    differences.append(name | self.estimate(gaps, method, lowest=-1)._asdict())
            if slope := self._slope(method):
                figures.append({"method": method, "metric": "calibration_slope"} | slope._asdict())
        every, paired = figure_table(figures), figure_table(differences)
        return {
            "validation": _at_horizons(every, horizons),
            "differences": _at_horizons(paired, horizons),
            "over_time": every[every["metric"].isin(["auc", "brier"])].reset_index(drop=True),
        }

    def pooled(self, method: str, attribute: str = "risk") -> tuple[np.ndarray, ...] | None:
        """A prediction, then events, times and strata, for all the parts together; each part has strata of its own."""
        values: list[Any] = [getattr(part.held_out.predictions.get(method), attribute, None) for part in self.parts]
        if any(value is None for value in values):
            return None
        observed = [part.observed for part in self.parts]
        strata = [seen.strata * len(observed) + place for place, seen in enumerate(observed)]
        columns = values, [seen.event for seen in observed], [seen.time for seen in observed], strata
        return tuple(np.concatenate(column) for column in columns)

    def counted_once(self, variance: float) -> float:
        """The variance of a fit to `pooled`, in which a patient may appear several times."""
        return variance * self._widening * sum(map(len, self._places)) / self.patients

    def _slope(self, method: str) -> Estimate | None:
        pooled = self.pooled(method)
        if pooled is None:
            return None
        slope, variance = risk_slope(*pooled)
        note = "the scores do not vary, or order every death" if np.isnan(slope) else ""
        return self.interval(slope, self.counted_once(variance), method, note)


def figure_table(rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Rows of figures, with the columns of validation.csv."""
    table = pd.DataFrame(list(rows), columns=COLUMNS)
    return table.astype({"estimate": float, "lower": float, "upper": float, "time": float, "note": object})


def _at_horizons(figures: pd.DataFrame, horizons: np.ndarray) -> pd.DataFrame:
    return figures[figures["time"].isna() | figures["time"].isin(horizons)].reset_index(drop=True)


def harrell_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of Harrell's C in a table of figures or of differences, by method."""
    return table[table["metric"] == HARRELL[0]].set_index("method")
