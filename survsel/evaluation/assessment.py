"""The one way out: predictions from folds, left-out cohorts or new cohorts become figures with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from survsel.cohort.cohort import Cohort
from survsel.cohort.outcome import Outcome
from survsel.errors import InputError
from survsel.evaluation.held_out import OURS, HeldOut, gene_frequencies, given, patient_means
from survsel.evaluation.splits import Scheme
from survsel.metrics.accuracy import HARRELL, Key, Observed, default_horizons
from survsel.metrics.calibration import risk_slope
from survsel.metrics.concordance import Measure, average
from survsel.metrics.cox_model import per_sd
from survsel.metrics.kaplan_meier import censoring_curve
from survsel.metrics.meta_analysis import FEWEST_FOR_AN_INTERVAL, Pooled, pooled_share, random_effects, share_weights
from survsel.model.survival import risk_groups

Label = Literal["apparent", "cross-validated", "external"]
COLUMNS = ["method", "metric", "estimate", "lower", "upper", "time", "evaluation", "note"]
TEST_COLUMNS = ["test", "term", "statistic", "p", "note"]
SHORTEST, POOLED = "shortest_panel", "pooled"
RESERVED_NAMES = (OURS, SHORTEST, "clinical", "kaplan_meier")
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
    """One set of predictions, with each method's measures and the Harrell's C of each of its variants.

    For a rival that lacks some patients' risks, ``ours_beside`` has our measures among the others.
    """

    held_out: HeldOut
    observed: Observed
    measures: dict[str, dict[Key, Measure]]
    variants: dict[str, dict[int, Measure]]
    ours_beside: dict[str, dict[Key, Measure]]

    def sizes(self) -> dict[str, int]:
        """The number of genes of each method that names them."""
        said = self.held_out.predictions
        sizes = {method: len(own.genes) for method, own in said.items() if own.genes is not None}
        sizes[SHORTEST] = said[OURS].shortest or 0
        return {method: sizes[method] for method in self.measures if method in sizes}


def assess(
    parts: Sequence[HeldOut], cohort: Cohort, scheme: Scheme, grid: np.ndarray, trained: Sequence[np.ndarray] = ()
) -> "Assessment":
    """Measure the predictions for ``cohort`` at the times of ``grid``. ``trained`` holds each fold's training rows.

    New cohorts that include training patients count only if there is no other.
    """
    if scheme in ("cohorts", "external"):
        # A whole cohort has its own pattern of censoring; a fold's is best known from the training patients.
        scores = {cohort.study[part.rows[0]]: _score(part, cohort, grid, part.rows) for part in parts}
        each = {name: Assessment([own], cohort, scheme, grid, {}) for name, own in scores.items()}
        unseen = [scores[name] for name, own in each.items() if own.label != "apparent"]
        return Assessment(unseen or list(scores.values()), cohort, scheme, grid, each)
    each = {}
    for name in cohort.studies if len(cohort.studies) > 1 else ():
        own = [part.among(cohort.study[part.rows] == name) for part in parts]
        members = np.flatnonzero(cohort.study == name)
        within = [_score(part, cohort, grid, members) for part in own if len(part.rows)]
        if within:  # the user's own splits may never hold a cohort out
            each[name] = Assessment(within, cohort, scheme, grid, {})
    folds = [_score(part, cohort, grid, rows) for part, rows in zip(parts, trained, strict=True)]
    return Assessment(folds, cohort, scheme, grid, each)


def _score(held_out: HeldOut, cohort: Cohort, times: np.ndarray, within: np.ndarray) -> Scores:
    """``within`` are the rows whose censoring gives the weights."""
    rows, outcome = held_out.rows, cohort.outcome
    followed = outcome.time[np.union1d(rows, within)]
    observed = Observed(outcome[rows], cohort.strata[rows], censoring_curve(outcome[within]), times, followed)
    scores = Scores(held_out, observed, {}, {}, {})
    for method, said in held_out.predictions.items():
        measures = scores.measures[method] = {}
        if said.risk is not None:
            measures |= observed.discrimination(said.risk, said.survival)
            if np.isnan(said.risk).any():
                ours = held_out.predictions[OURS]
                among = np.where(np.isnan(said.risk), np.nan, given(ours.risk))
                scores.ours_beside[method] = observed.discrimination(among, ours.survival)
        if said.survival is not None:
            measures |= observed.brier(said.survival)
        elif said.withheld:
            absent = Measure.missing(len(rows), said.withheld)
            measures |= dict.fromkeys(observed.brier(np.zeros((len(rows), len(times)))), absent)
        if said.variants:
            each = observed.harrell_each(np.array(list(said.variants.values())))
            scores.variants[method] = dict(zip(said.variants, each, strict=True))
            if said.risk is None:
                measures[HARRELL] = average(each, [np.arange(len(rows))] * len(each), len(rows), np.ones(len(each)))
        if method == OURS and said.shortest is not None:
            scores.measures[SHORTEST] = {HARRELL: scores.variants[OURS][said.shortest]}
    return scores


@dataclass
class Assessment:
    """The measured ``parts`` of a cohort, and what follows from them together. ``each`` has the same for each study."""

    parts: Sequence[Scores]
    cohort: Cohort
    scheme: Scheme
    grid: np.ndarray
    each: dict[str, "Assessment"]

    def __post_init__(self) -> None:
        self.rows = np.unique(np.concatenate([part.held_out.rows for part in self.parts]))
        self.events = self.cohort.outcome[self.rows].n_events
        self._places = [self.rows.searchsorted(part.held_out.rows) for part in self.parts]
        self._events = np.array([part.observed.outcome.n_events for part in self.parts])
        said = (item for part in self.parts for item in part.held_out.predictions.items())
        self._apparent = {method for method, prediction in said if prediction.is_apparent}
        # In a new cohort, or in one left-out cohort, no patient trained a model that scored another.
        is_independent = self.scheme == "external" or (self.scheme == "cohorts" and len(self.parts) == 1)
        self.widening = 1.0 if is_independent else SHARED_TRAINING
        # Shared training cancels from a contrast of a column's levels if they use the same genes; subtypes may not.
        self.contrast_widening = (1 + self.widening) / 2
        self._quantile = ndtri(0.975) if is_independent else stdtrit(max(self.events - 1, 1), 0.975)

    @cached_property
    def cohort_weights(self) -> np.ndarray | None:
        """For several whole cohorts, their random-effects weights by our C, which serve for every figure and method."""
        if len(self.counted) < 2:
            return None
        weights = share_weights(*self._poolable(self.across_parts(OURS, HARRELL)))
        return weights if weights.any() else None

    def _poolable(self, measures: Sequence[Measure]) -> tuple[np.ndarray, np.ndarray]:
        variances = [measure.variance for measure in measures]
        has_interval = self._events >= FEWEST_FOR_AN_INTERVAL
        return np.array([measure.estimate for measure in measures]), np.where(has_interval, variances, np.nan)

    @cached_property
    def patients(self) -> Cohort:
        """Those who were measured."""
        return self.cohort.among(self.rows)

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method for part in self.parts for method in part.measures))

    @property
    def label(self) -> Label:
        return self.label_of(OURS)

    @cached_property
    def counted(self) -> dict[str, "Assessment"]:
        """The studies that are whole parts of these figures."""
        is_whole = self.scheme in ("cohorts", "external")
        return {name: own for name, own in self.each.items() if is_whole and own.label == self.label}

    def label_of(self, method: str) -> Label:
        if self._apparent & {OURS, method}:
            return "apparent"
        return "external" if self.scheme == "external" else "cross-validated"

    def means(self, attribute: str, method: str = OURS) -> np.ndarray | None:
        """One kind of prediction for each of the `patients`, averaged over the splits that held them out."""
        found = patient_means([part.held_out for part in self.parts], method, attribute, len(self.cohort))
        return None if found is None else found[self.rows]

    @cached_property
    def gene_score(self) -> np.ndarray:
        """For each of the `patients`, in standard deviations of their own cohort. Another estimator's is its risk."""
        return pd.Series(given(self.means("gene_score"))).groupby(self.patients.study).transform(per_sd).to_numpy()

    def groups(self, count: int, of_genes: bool = False) -> np.ndarray:
        """The risk group of each of the `patients`, by the whole score or by that of the genes."""
        prefix = "gene_" if of_genes else ""
        if self.scheme == "external":
            return given(self.pooled(OURS, f"{prefix}group"))[0]
        return risk_groups(given(self.means(f"{prefix}percentile")), 100 * np.arange(1, count) / count)

    def mean(self, measures: Sequence[Measure]) -> Measure:
        """The mean of one measure for each part, with the variance that an interval should use.

        Folds count alike, as in scikit-learn. Cohorts, and splits of very unlike size, count by their events.
        """
        sizes = list(map(len, self._places))
        weights = self._events if self.counted or max(sizes) > 2 * min(sizes) else np.ones(len(sizes))
        mean = average(measures, self._places, len(self.rows), weights, "cohorts" if self.counted else "folds")
        return mean._replace(influence=mean.influence * np.sqrt(self.widening))

    def summary(self, measures: Sequence[Measure]) -> Pooled:
        """The random-effects summary of a share, such as C; empty unless the parts are several whole cohorts."""
        if self.cohort_weights is None:
            return Pooled()
        return pooled_share(*self._poolable(measures), self.cohort_weights, self.widening)

    def estimate(self, measures: Sequence[Measure], method: str = OURS) -> Estimate:
        """A share with its interval, from one measure for each part."""
        if (summary := self.summary(measures)).cohorts:
            return self._labelled(*summary[:3], method, summary.note)
        mean = self.mean(measures)
        figure = self.interval(mean.estimate, mean.variance, method, mean.note)
        return figure._replace(lower=float(np.maximum(figure.lower, 0)), upper=float(np.minimum(figure.upper, 1)))

    def difference(self, method: str, key: Key) -> Estimate:
        """Our figure less a method's, on the patients and parts that have both."""
        theirs = self.across_parts(method, key)
        ours = [
            other if np.isnan(other.estimate) else part.ours_beside.get(method, {}).get(key, own)
            for part, own, other in zip(self.parts, self.across_parts(OURS, key), theirs, strict=True)
        ]
        theirs = [own if np.isnan(own.estimate) else other for own, other in zip(ours, theirs, strict=True)]
        gaps = list(map(Measure.minus, ours, theirs))
        # Several cohorts' interval is centred on the difference of the two summaries, so that the tables add up.
        if np.isfinite(gap := self.summary(ours).estimate - self.summary(theirs).estimate):
            estimates, variances = self._poolable(gaps)
            paired = random_effects(estimates, variances + 1e-30, weights=self.cohort_weights, widening=self.widening)
            reach = paired.upper - paired.estimate
            figure = self._labelled(gap, gap - reach, gap + reach, method, paired.note)
        else:
            mean = self.mean(gaps)
            figure = self.interval(mean.estimate, mean.variance, method, mean.note)
        if any(method in part.ours_beside for part in self.parts):
            known = np.isfinite(given(self.means("risk", method))).sum()
            figure = figure._replace(note=figure.note or f"among the {known:,} patients who have both")
        return figure._replace(lower=float(np.maximum(figure.lower, -1)), upper=float(np.minimum(figure.upper, 1)))

    def coefficient(self, method: str, is_per_sd: bool = False) -> tuple[float, float]:
        """The Cox coefficient of a method's risk, and its variance; that is NaN if events are too few for one."""
        if (pooled := self.pooled(method)) is None or not (known := ~np.isnan(pooled[0])).any():
            return np.nan, np.nan
        risk, outcome, strata = pooled[0][known], pooled[1][known], pooled[2][known]
        if is_per_sd:  # of each part, since folds have scales of their own
            risk = pd.Series(risk).groupby(strata % len(self.parts)).transform(per_sd).to_numpy()
        slope, variance = risk_slope(risk, outcome, strata)
        # A patient who was held out several times counts once.
        variance *= self.widening * sum(map(len, self._places)) / len(self.rows)
        return slope, variance if self.events >= FEWEST_FOR_AN_INTERVAL else np.nan

    def slope(self, method: str) -> Estimate:
        """The calibration slope with its interval; for several whole cohorts, their random-effects summary."""
        if self.cohort_weights is not None:
            slopes, variances = np.transpose([own.coefficient(method) for own in self.counted.values()])
            if (summary := random_effects(slopes, variances, widening=self.widening)).cohorts:
                return self._labelled(*summary[:3], method, summary.note)
        slope, variance = self.coefficient(method)
        note = "the scores do not vary, or order every event" if np.isnan(slope) else ""
        return self.interval(slope, variance, method, note)

    def interval(self, estimate: float, variance: float, method: str, note: str = "") -> Estimate:
        reach = float(self._quantile * np.sqrt(variance))
        if self.events < FEWEST_FOR_AN_INTERVAL:
            reach, note = np.nan, note or "too few events for an interval"
        return self._labelled(estimate, estimate - reach, estimate + reach, method, note)

    def _labelled(self, estimate: float, lower: float, upper: float, method: str, note: str) -> Estimate:
        if (label := self.label_of(method)) == "apparent":
            lower = upper = np.nan
        return Estimate(estimate, lower, upper, label, note or None)

    def across_parts(self, method: str, key: Key) -> list[Measure]:
        absent = "the follow-up or the model does not reach this figure"
        return [
            part.measures.get(method, {}).get(key) or Measure.missing(len(part.held_out.rows), absent)
            for part in self.parts
        ]

    def variants(self, method: str) -> pd.DataFrame:
        """The mean Harrell's C of each of a method's variants that every part has."""
        measured = [part.variants.get(method, {}) for part in self.parts]
        keys = sorted(set.intersection(*map(set, measured)))
        return pd.DataFrame(
            [{"variant": key} | self.estimate([own[key] for own in measured])._asdict() for key in keys]
        )

    def pooled(self, method: str, attribute: str = "risk") -> tuple[np.ndarray, Outcome, np.ndarray] | None:
        """A prediction, the outcome and the strata of all the parts in a row; each part has strata of its own."""
        values: list[Any] = [getattr(part.held_out.predictions.get(method), attribute, None) for part in self.parts]
        if any(value is None for value in values):
            return None
        observed = [part.observed for part in self.parts]
        strata = [seen.strata * len(observed) + place for place, seen in enumerate(observed)]
        return np.concatenate(values), Outcome.joined(seen.outcome for seen in observed), np.concatenate(strata)

    def frequencies(self) -> pd.Series:
        """The share of folds that chose each gene, the most frequent first."""
        return gene_frequencies([part.held_out for part in self.parts])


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
    return horizons if len(horizons) else default_horizons(outcome, unit)


def figure_table(rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Rows of figures, with the columns of validation.csv."""
    table = pd.DataFrame(list(rows), columns=COLUMNS)
    return table.astype({"estimate": float, "lower": float, "upper": float, "time": float, "note": object})


def harrell_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of Harrell's C in a table of figures or of differences, by method."""
    return table[table["metric"] == HARRELL[0]].set_index("method")


def stack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The rows of all these tables. Unlike ``pd.concat``, it takes tables that are empty or have an empty column."""
    columns = list(dict.fromkeys(column for table in tables for column in table))
    cells = {
        column: [cell for table in tables for cell in table.get(column, [np.nan] * len(table))] for column in columns
    }
    return pd.DataFrame(cells, range(sum(map(len, tables))))
