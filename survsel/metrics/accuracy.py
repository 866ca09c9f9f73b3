"""Discrimination and Brier scores of predictions for one set of patients, weighted for censoring."""

import numpy as np
import pandas as pd

from survsel.metrics.concordance import Pairs
from survsel.metrics.horizons import too_few_at_risk
from survsel.metrics.kaplan_meier import Curve, censoring_curve
from survsel.metrics.measure import Measure

Key = tuple[str, float | None]  # a metric, and the time it refers to
HARRELL: Key = ("harrell_c", None)
_NO_CASES = "no patient had the event by this time, or none outlasted it"


class Observed:
    """What happened to the patients being scored. ``censoring`` gives the weights, and ``times`` rise.

    If they are one fold of a cohort, ``followed`` is the whole cohort's times, which decide how late a figure may be.
    """

    def __init__(
        self,
        event: np.ndarray,
        time: np.ndarray,
        strata: np.ndarray,
        censoring: Curve,
        times: np.ndarray,
        followed: np.ndarray | None = None,
    ):
        self.event, self.time, self.strata, self.times = event, time, strata, times
        self._pairs = Pairs(event, time, strata)
        self._refusals = [too_few_at_risk(time if followed is None else followed, horizon) for horizon in times]
        still_followed = censoring.at(times)
        for place in np.flatnonzero(still_followed == 0):
            self._refusals[place] = "follow-up had ended by this time"
        # Uno's C and the integrated Brier score stop at the last time that has figures.
        self._last = max(self._refusals.count("") - 1, 0)
        event_weights = _inverse(censoring.before(time)) * event
        self._uno = event_weights**2 * (time < times[self._last])
        self._cases = event_weights * (time <= times[:, None])
        self._controls = _inverse(still_followed)[:, None] * (time > times[:, None])

    def harrell_each(self, risks: np.ndarray) -> list[Measure]:
        """Harrell's C of each row of ``risks`` (m, n)."""
        return self._pairs.concordances(risks)

    def discrimination(self, risk: np.ndarray) -> dict[Key, Measure]:
        """Harrell's C, Uno's C over events before the last time, and the cumulative/dynamic AUC at each time."""
        everyone = np.ones(len(risk))
        earlier, later = np.vstack((everyone, self._uno, self._cases)), np.vstack((everyone, everyone, self._controls))
        harrell, uno, *aucs = self._pairs.concordances(risk[None], earlier, later)
        aucs = [auc._replace(note=_NO_CASES) if auc.note else auc for auc in aucs]
        return {HARRELL: harrell} | self._keyed("uno_c", {self._last: uno}) | self._keyed("auc", dict(enumerate(aucs)))

    def brier(self, survival: np.ndarray) -> dict[Key, Measure]:
        """Brier scores of predicted ``survival`` (n, times) at each time, and their mean over that span."""
        errors = survival.T**2 * self._cases + (1 - survival.T) ** 2 * self._controls
        span = self.times[: self._last + 1]
        integral = np.trapezoid(errors[: len(span)], span, axis=0) / np.ptp(span) if self._last else errors[0]
        unknown = Measure.missing(len(self.time), "the model gives some of these patients no survival at this time")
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
                Measure.missing(len(self.time), refusal) if refusal else measure
            )
        return measures


def _inverse(probabilities: np.ndarray) -> np.ndarray:
    return 1 / np.where(probabilities > 0, probabilities, np.inf)


def roc_table(risk: np.ndarray, event: np.ndarray, time: np.ndarray, horizon: float) -> pd.DataFrame:
    """The cumulative/dynamic ROC curve, whose area is the AUC. It has no rows where there is no AUC."""
    cases = _inverse(censoring_curve(event, time).before(time)) * (event & (time <= horizon))
    rates = np.empty((2, 0))
    if cases.any() and not too_few_at_risk(time, horizon):
        place = np.unique(-risk, return_inverse=True)[1] + 1  # nobody is positive at the first point
        positives = np.cumsum([np.bincount(place, time > horizon), np.bincount(place, cases)], axis=1)
        rates = positives / positives[:, -1:]
    return pd.DataFrame({"time": float(horizon), "false_positive_rate": rates[0], "true_positive_rate": rates[1]})
