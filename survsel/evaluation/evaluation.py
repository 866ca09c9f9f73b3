"""From the measures of each fold, or of one external cohort, to tables with intervals and to plain sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from survsel.errors import InputError, listed
from survsel.methods.result import Result
from survsel.methods.training import FEWEST_EVENTS
from survsel.metrics.accuracy import HARRELL, Key, Observed
from survsel.metrics.calibration import risk_slope
from survsel.metrics.horizons import default_horizons
from survsel.metrics.kaplan_meier import survival_curve
from survsel.metrics.measure import Measure, average
from survsel.model.clinical import stratum_labels
from survsel.model.signature import Signature, require_follow_up

OURS = "survsel"
# A patient sways the others' scores as much as they sway that patient's, which can double the variance.
SHARED_TRAINING = 2.0
METHOD_WORDS = {
    "lasso": "the lasso",
    "elastic_net": "the elastic net",
    "univariate": "the top univariate genes",
    "ridge": "ridge on all genes",
    "random": "random lists of the same size",
    "clinical": "the clinical model alone",
}


@dataclass(eq=False, repr=False)
class Evaluated(Result):
    """A result with figures."""

    @property
    def summary(self) -> pd.DataFrame:
        """method, metric, estimate, lower, upper (95%), time, evaluation, note."""
        return self.tables["validation"]

    @property
    def differences(self) -> pd.DataFrame:
        """survsel minus each other method, paired on the same patients; columns as in `summary`."""
        return self.tables["differences"]


@dataclass
class Scores:
    """Each method's predictions and measures for the patients in ``rows``."""

    rows: np.ndarray
    observed: Observed
    measures: dict[str, dict[Key, Measure]] = field(default_factory=dict)
    risks: dict[str, np.ndarray] = field(default_factory=dict)

    def add(self, method: str, signature: Signature, frame: pd.DataFrame) -> np.ndarray:
        """Score a signature, and return its survival probabilities."""
        risk = signature.predict(frame, new_levels="average")
        survival = signature.survival_given(risk, stratum_labels(frame, signature.strata), self.observed.times)
        self.measures[method] = self.observed.brier(survival)
        if method != "kaplan_meier":
            self.measures[method] = self.observed.discrimination(risk) | self.measures[method]
            self.risks[method] = risk
        return survival


def require_one_row_each(frame: pd.DataFrame) -> None:
    """Refuse patients who would count twice, or sit on both sides of a split."""
    if not frame.index.is_unique:
        raise InputError(
            f"The patients {listed(frame.index[frame.index.duplicated()].unique())} have several rows in X. Keep one "
            "row each, or reset the index if they are different patients."
        )


def as_horizons(times: Any, event: np.ndarray, time: np.ndarray) -> np.ndarray:
    """The user's times, checked against the follow-up, or else the default ones."""
    if times is None:
        return default_horizons(event, time)
    try:
        horizons = np.unique(np.asarray(times, float))
    except (TypeError, ValueError) as error:
        raise InputError(f"times must be numbers, not {times!r}.") from error
    require_follow_up(horizons, time.max(), "this cohort")
    return horizons if len(horizons) else default_horizons(event, time)


class Evaluation:
    """The figures of some `Scores`. ``label`` is "cross-validated", "external" or "apparent" (no intervals)."""

    def __init__(self, parts: Sequence[Scores], event: np.ndarray, label: str):
        self.parts, self.patients, self.label = parts, len(event), label
        self._reach = {
            "cross-validated": stdtrit(max(event.sum() - 1, 1), 0.975) * np.sqrt(SHARED_TRAINING),
            "external": ndtri(0.975),
            "apparent": np.nan,
        }[label]
        self._remark = ""
        if event.sum() < FEWEST_EVENTS:
            self._reach, self._remark = np.nan, "too few events for an interval"

    def row(self, measures: Sequence[Measure], bounds: tuple[float, float] = (0, 1)) -> dict[str, Any]:
        """The mean of one measure for each part, with its interval."""
        mean = average(measures, [part.rows for part in self.parts], self.patients)
        return self._interval(mean.estimate, mean.variance, bounds) | {
            "evaluation": self.label,
            "note": mean.note or self._remark,
        }

    def _interval(self, estimate: float, variance: float, bounds: tuple[float, float]) -> dict[str, Any]:
        lower, upper = np.clip(estimate + np.array([-1, 1]) * self._reach * np.sqrt(variance), *bounds)
        return {"estimate": estimate, "lower": lower, "upper": upper}

    def tables(self, horizons: np.ndarray) -> dict[str, pd.DataFrame]:
        """The tables validation, differences and over_time."""
        figures, differences = [], []
        for method in dict.fromkeys(method for part in self.parts for method in part.measures):
            for key in dict.fromkeys(key for part in self.parts for key in part.measures.get(method, {})):
                name = {"method": method, "metric": key[0], "time": key[1]}
                theirs, ours = self._across_parts(method, key), self._across_parts(OURS, key)
                figures.append(name | self.row(theirs))
                if method != OURS:
                    differences.append(name | self.row(list(map(Measure.minus, ours, theirs)), (-1, 1)))
            if scored := [part for part in self.parts if method in part.risks]:
                figures.append({"method": method, "metric": "calibration_slope"} | self._slope(method, scored))
        columns = ["method", "metric", "estimate", "lower", "upper", "time", "evaluation", "note"]
        every, paired = (
            pd.DataFrame(rows, columns=columns).astype({"time": float}).replace({"note": {"": None}})
            for rows in (figures, differences)
        )
        return {
            "validation": every[every["time"].isna() | every["time"].isin(horizons)].reset_index(drop=True),
            "differences": paired[paired["time"].isna() | paired["time"].isin(horizons)].reset_index(drop=True),
            "over_time": every[every["metric"].isin(["auc", "brier"])].reset_index(drop=True),
        }

    def _across_parts(self, method: str, key: Key) -> list[Measure]:
        failed = "its fit failed"
        return [part.measures.get(method, {}).get(key, Measure.missing(len(part.rows), failed)) for part in self.parts]

    def _slope(self, method: str, parts: list[Scores]) -> dict[str, Any]:
        """One slope for all the parts, each with baselines of its own."""
        risk = np.concatenate([part.risks[method] for part in parts])
        event, time, strata = (
            np.concatenate([getattr(part.observed, name) for part in parts]) for name in ("event", "time", "strata")
        )
        part_of = np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts])
        slope, variance = risk_slope(risk, event, time, strata * len(parts) + part_of)
        times_counted = max(len(risk) / self.patients, 1)
        note = "the scores do not vary, or order every death" if np.isnan(slope) else ""
        interval = self._interval(slope, variance * times_counted, (-np.inf, np.inf))
        return interval | {"evaluation": self.label, "note": note}


def group_curves(groups: np.ndarray, event: np.ndarray, time: np.ndarray, label: str) -> pd.DataFrame:
    """Kaplan-Meier curves of the risk groups. Only external ones get a band, since folds share patients."""
    curves = []
    for group in np.unique(groups):
        curve = survival_curve(event[groups == group], time[groups == group])
        lower, upper = curve.band() if label == "external" else (np.nan, np.nan)
        curves.append(pd.DataFrame({"risk_group": group, **curve._asdict(), "lower": lower, "upper": upper}))
    return pd.concat(curves, ignore_index=True).assign(evaluation=label)


def harrell_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of Harrell's C in a table of figures or of differences, by method."""
    return table[table["metric"] == HARRELL[0]].set_index("method")


def verdicts(tables: dict[str, pd.DataFrame]) -> list[str]:
    """Harrell's C, and whether it beats chance and each other method."""
    figures, differences = harrell_rows(tables["validation"]), harrell_rows(tables["differences"])
    ours = figures.loc[OURS]
    opening = f"{ours.evaluation.capitalize()} Harrell's C"
    if np.isnan(ours.estimate):
        return [f"{opening} cannot be computed: {ours.note}."]
    if np.isnan(ours.lower):
        why = "It is optimistic" if ours.evaluation == "apparent" else "It rests on too few events for an interval"
        return [f"{opening}: {ours.estimate:.3f}. {why}, and is no evidence that the list predicts."]
    subject = "The model, covariates included," if "clinical" in figures.index else "The list"
    sentences = [
        f"{opening}: {ours.estimate:.3f} (95% interval {ours.lower:.3f} to {ours.upper:.3f}).",
        f"{subject} predicts better than chance."
        if ours.lower > 0.5
        else f"{subject} is no better than chance, as far as these patients show: no reliable signal was found.",
    ]
    for method, gap in differences.iterrows():
        name = METHOD_WORDS.get(method, method)
        if np.isnan(gap.estimate):
            sentences.append(f"It cannot be compared with {name}: {gap.note}.")
            continue
        if gap.lower > 0 or gap.upper < 0:
            verdict = f"It is {'better' if gap.lower > 0 else 'worse'} than {name}"
        else:
            verdict = f"It is {'ahead, but may be ' * bool(gap.estimate > 0)}no better than {name}"
        sentences.append(
            f"{verdict} (C {figures.estimate[method]:.3f}; difference {gap.estimate:+.3f}, {gap.lower:+.3f} to "
            f"{gap.upper:+.3f})."
        )
    return sentences
