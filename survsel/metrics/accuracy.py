"""Discrimination and Brier scores of predictions for one set of patients, weighted for censoring."""

from dataclasses import dataclass

import numpy as np

from survsel.metrics.concordance import concordance
from survsel.metrics.kaplan_meier import Curve
from survsel.metrics.measure import Measure

GRID_POINTS = 12
Key = tuple[str, float | None]  # a metric, and the time it refers to
HARRELL: Key = ("harrell_c", None)


def default_horizons(event: np.ndarray, time: np.ndarray) -> np.ndarray:
    """The quartiles of the event times, to two digits."""
    quartiles = np.quantile(time[event], [0.25, 0.5, 0.75]) if event.any() else time[:1]
    return np.unique([min(float(f"{quartile:.2g}"), time.max()) for quartile in quartiles])


def time_grid(horizons: np.ndarray) -> np.ndarray:
    """The horizons, and even steps up to the last of them."""
    steps = horizons.max() * np.arange(1, GRID_POINTS) / GRID_POINTS
    return np.union1d(horizons, steps[~np.isclose(steps[:, None], horizons).any(axis=1)])


@dataclass(frozen=True)
class Observed:
    """What happened to the patients being scored. ``censoring`` gives the weights, and ``times`` rise."""

    event: np.ndarray
    time: np.ndarray
    strata: np.ndarray
    censoring: Curve
    times: np.ndarray

    def harrell(self, risk: np.ndarray) -> Measure:
        return concordance(risk, self.event, self.time, self.strata)

    def discrimination(self, risk: np.ndarray) -> dict[Key, Measure]:
        """Harrell's C, Uno's C over deaths before the last time, and the cumulative/dynamic AUC at each time."""
        last = float(self.times[-1])
        uno = self._unweighable(last) or concordance(
            risk, self.event, self.time, self.strata, self._weights(self.time < last) ** 2
        )
        measures: dict[Key, Measure] = {HARRELL: self.harrell(risk), ("uno_c", last): uno}
        for horizon in self.times.tolist():
            measures["auc", horizon] = self._unweighable(horizon) or self._auc(risk, horizon)
        return measures

    def brier(self, survival: np.ndarray) -> dict[Key, Measure]:
        """Brier scores of predicted ``survival`` (n, times) at each time, and their mean over that span."""
        dead = self.event[:, None] & (self.time[:, None] <= self.times)
        alive = (self.time[:, None] > self.times) / np.maximum(self.censoring.at(self.times), 1e-300)
        errors = survival**2 * dead * self._weights(self.event)[:, None] + (1 - survival) ** 2 * alive
        unknown = None
        if np.isnan(survival).any():
            unknown = Measure.missing(len(self.time), "training lacked a stratum of these patients")
        measures: dict[Key, Measure] = {
            ("brier", horizon): unknown or self._unweighable(horizon) or Measure.mean_of(errors[:, place])
            for place, horizon in enumerate(self.times.tolist())
        }
        last, span = float(self.times[-1]), np.ptp(self.times)
        integral = np.trapezoid(errors, self.times) / span if span else errors[:, 0]
        measures["integrated_brier", last] = unknown or self._unweighable(last) or Measure.mean_of(integral)
        return measures

    def _auc(self, risk: np.ndarray, horizon: float) -> Measure:
        is_case = self.event & (self.time <= horizon)
        # Those censored before the horizon come first, cases next and survivors last: pairs are then case and survivor.
        stage = is_case + 2.0 * (self.time > horizon)
        auc = concordance(risk, is_case, stage, self.strata, self._weights(is_case))
        return auc._replace(note="no patient died by this time, or none outlived it") if auc.note else auc

    def _weights(self, counted: np.ndarray) -> np.ndarray:
        followed = self.censoring.at(self.time)
        return np.divide(counted, followed, out=np.zeros(len(followed)), where=followed > 0)

    def _unweighable(self, horizon: float) -> Measure | None:
        if self.censoring.at(horizon) > 0:
            return None
        return Measure.missing(len(self.time), "follow-up had ended by this time")
