"""Discrimination and Brier scores, weighted for censoring, and the times at which follow-up supports them."""

import numpy as np
import pandas as pd

from survsel.cohort.outcome import Outcome
from survsel.errors import counted
from survsel.metrics.concordance import Measure, Pairs
from survsel.metrics.kaplan_meier import Curve, censoring_curve

Key = tuple[str, float | None]  # a metric, and the time it refers to
HARRELL: Key = ("harrell_c", None)
_NO_CASES = "no patient had the event by this time, or none outlasted it"
# With fewer patients at risk, one of them moves a proportion by more than a tenth.
FEWEST_AT_RISK = 10
GRID_POINTS = 12
_PER_YEAR = {"days": 365, "weeks": 52, "months": 12, "years": 1}
# In years, the most usual first.
_USUAL_HORIZONS = ((1, 3, 5), (3, 5, 10), (1, 2, 3), (0.5, 1, 2), (0.25, 0.5, 1))


class Observed:
    """What happened to the patients being scored. ``censoring`` gives the weights, and ``times`` rise.

    If they are one fold of a cohort, ``followed`` is the whole cohort's times, which decide how late a figure may be.
    """

    def __init__(
        self,
        outcome: Outcome,
        strata: np.ndarray,
        censoring: Curve,
        times: np.ndarray,
        followed: np.ndarray | None = None,
    ):
        event, time = outcome.event, outcome.time
        self.outcome, self.strata, self.times = outcome, strata, times
        self._pairs = Pairs(outcome, strata)
        self._refusals = [too_few_at_risk(time if followed is None else followed, horizon) for horizon in times]
        for place in np.flatnonzero(censoring.at(times) == 0):
            self._refusals[place] = "follow-up had ended by this time"
        # Uno's C and the integrated Brier score stop at the last time that has figures.
        self._last = max(self._refusals.count("") - 1, 0)
        self._uno = _inverse(censoring.before(time)) ** 2 * event * (time < times[self._last])
        self._cases, self._controls = _cases_and_controls(outcome, censoring, times)
        # Those who had the competing event are controls for ever after.
        lasting = np.where(outcome.competing, np.inf, time)
        self._auc_pairs = Pairs(Outcome(event, lasting), strata) if outcome.competing.any() else self._pairs

    def harrell_each(self, risks: np.ndarray) -> list[Measure]:
        """Harrell's C of each row of ``risks`` (m, n)."""
        return self._pairs.concordances(risks)

    def discrimination(self, risk: np.ndarray, survival: np.ndarray | None = None) -> dict[Key, Measure]:
        """Harrell's C, Uno's C over events before the last time, and the cumulative/dynamic AUC at each time.

        Patients without a risk are left out. With competing events, the AUC is that of the predicted ``survival``.
        """
        known, markers = 1.0 * ~np.isnan(risk), risk[None]
        harrell, uno = self._pairs.concordances(markers, np.vstack((known, known * self._uno)), known)
        if self.outcome.competing.any() and survival is not None:
            markers = np.where(np.isnan(survival).any(axis=0)[:, None], risk, -survival.T)
        aucs = self._auc_pairs.concordances(markers, known * self._cases, known * self._controls)
        aucs = [auc._replace(note=_NO_CASES) if auc.note else auc for auc in aucs]
        return {HARRELL: harrell} | self._keyed("uno_c", {self._last: uno}) | self._keyed("auc", dict(enumerate(aucs)))

    def brier(self, survival: np.ndarray) -> dict[Key, Measure]:
        """Brier scores of predicted ``survival`` (n, times) at each time, and their mean over that span."""
        errors = survival.T**2 * self._cases + (1 - survival.T) ** 2 * self._controls
        span = self.times[: self._last + 1]
        integral = np.trapezoid(errors[: len(span)], span, axis=0) / np.ptp(span) if self._last else errors[0]
        unknown = Measure.missing(len(self.outcome), "the model gives some of these patients no survival at this time")
        *scores, integrated = (
            unknown if np.isnan(measure.estimate) else measure
            for measure in Measure.means_of(np.vstack((errors, integral)))
        )
        return self._keyed("brier", dict(enumerate(scores))) | self._keyed("integrated_brier", {self._last: integrated})

    def _keyed(self, metric: str, by_place: dict[int, Measure]) -> dict[Key, Measure]:
        """Measures by their time instead of its place, with those that follow-up does not support withheld."""
        measures: dict[Key, Measure] = {}
        for place, measure in by_place.items():
            refusal = self._refusals[place]
            measures[metric, float(self.times[place])] = (
                Measure.missing(len(self.outcome), refusal) if refusal else measure
            )
        return measures


def _cases_and_controls(outcome: Outcome, censoring: Curve, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(times, n): the weights of those known to have had the event by each time, and of those known not to."""
    ended = _inverse(censoring.before(outcome.time)) * (outcome.time <= times[:, None])
    followed = _inverse(censoring.at(times))[:, None] * (outcome.time > times[:, None])
    return ended * outcome.event, followed + ended * outcome.competing


def _inverse(probabilities: np.ndarray) -> np.ndarray:
    return 1 / np.where(probabilities > 0, probabilities, np.inf)


def roc_table(risk: np.ndarray, outcome: Outcome, horizon: float) -> pd.DataFrame:
    """The cumulative/dynamic ROC curve, whose area is the AUC. It has no rows where there is no AUC."""
    time = outcome.time
    [cases], [controls] = _cases_and_controls(outcome, censoring_curve(outcome), np.array([horizon]))
    rates = np.empty((2, 0))
    if cases.any() and not too_few_at_risk(time, horizon):
        place = np.unique(-risk, return_inverse=True)[1] + 1  # nobody is positive at the first point
        positives = np.cumsum([np.bincount(place, controls), np.bincount(place, cases)], axis=1)
        rates = positives / positives[:, -1:]
    return pd.DataFrame({"time": float(horizon), "false_positive_rate": rates[0], "true_positive_rate": rates[1]})


def too_few_at_risk(time: np.ndarray, horizon: float) -> str:
    """Why patients followed for these times support no figure at the horizon; empty if they do."""
    at_risk = int((time > horizon).sum())
    if at_risk >= FEWEST_AT_RISK:
        return ""
    if not at_risk:
        return "follow-up had ended by this time"
    return f"only {counted(at_risk, 'patient')} remained at risk after this time, and {FEWEST_AT_RISK} are needed"


def default_horizons(outcome: Outcome, unit: str | None = None) -> np.ndarray:
    """Up to three round times, with at least a tenth of the patients still at risk and of the events past.

    They are 1, 3 and 5 years, or the like, where the unit is known, and otherwise numbers such as 10, 20 and 50.
    """
    event, time = outcome.event, outcome.time

    def supported(times: np.ndarray) -> np.ndarray:
        at_risk, events = (time > times[:, None]).sum(axis=1), (time[event] <= times[:, None]).sum(axis=1)
        return times[(at_risk >= max(FEWEST_AT_RISK, len(time) / 10)) & (events >= max(1, event.sum() / 10))]

    if unit is not None:
        choices = [supported(np.round(np.array(years) * _PER_YEAR[unit], 2)) for years in _USUAL_HORIZONS]
        best = max(choices, key=len).astype(float)
        if len(best):
            return np.floor(best) if unit == "days" else best
    typical = np.median(time[time > 0]) if time.any() else 1.0
    power = int(np.floor(np.log10(typical)))
    round_times = np.array([float(f"{digit}e{power + shift}") for shift in range(-2, 3) for digit in (1, 2, 5)])
    usable = supported(round_times)
    return usable[-3:] if len(usable) else round_times[round_times <= typical][-1:]


def time_grid(horizons: np.ndarray, time: np.ndarray) -> np.ndarray:
    """The horizons, and even steps up to the last of them that patients followed for ``time`` support."""
    usable = [horizon for horizon in horizons if not too_few_at_risk(time, horizon)]
    if not usable:
        return horizons
    steps = max(usable) * np.arange(1, GRID_POINTS) / GRID_POINTS
    return np.union1d(horizons, steps[~np.isclose(steps[:, None], horizons).any(axis=1)])
