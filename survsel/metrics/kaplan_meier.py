"""Kaplan-Meier curves, of survival and of censoring, and the log-rank statistic."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri


class Curve(NamedTuple):
    """One entry for each distinct time."""

    time: np.ndarray
    at_risk: np.ndarray
    events: np.ndarray
    survival: np.ndarray

    def at(self, times: np.ndarray | float) -> np.ndarray:
        """The curve's height at these times. It stays level after the last."""
        return np.append(1.0, self.survival)[np.searchsorted(self.time, times, side="right")]

    def band(self) -> np.ndarray:
        """(2, times): Greenwood's 95% limits, on the log-log scale. NaN where the curve is at 0 or 1."""
        with np.errstate(divide="ignore", invalid="ignore"):
            error = np.sqrt(np.cumsum(self.events / (self.at_risk * (self.at_risk - self.events))))
            powers = np.exp(np.outer([-1, 1], ndtri(0.975) * error / np.log(self.survival)))
        return np.where((self.survival > 0) & (self.survival < 1), self.survival**powers, np.nan)


def _counts(event: np.ndarray, place: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    return np.cumsum(np.bincount(place, minlength=size)[::-1])[::-1], np.bincount(place[event], minlength=size)


def survival_curve(event: np.ndarray, time: np.ndarray) -> Curve:
    times, place = np.unique(time, return_inverse=True)
    at_risk, deaths = _counts(event, place, len(times))
    return Curve(times, at_risk, deaths, np.cumprod(1 - deaths / at_risk))


def censoring_curve(event: np.ndarray, time: np.ndarray) -> Curve:
    """The probability of still being followed. At a shared time, deaths come first."""
    times, at_risk, deaths, _ = survival_curve(event, time)
    exposed, censored = at_risk - deaths, survival_curve(~event, time).events
    return Curve(times, exposed, censored, np.cumprod(1 - censored / np.maximum(exposed, 1)))


def log_rank(in_group: np.ndarray, event: np.ndarray, time: np.ndarray, strata: np.ndarray) -> float:
    """The stratified log-rank z of a group against the rest: positive if it dies sooner, NaN with one group only."""
    excess = variance = 0.0
    for stratum in np.unique(strata):
        rows = strata == stratum
        times, place = np.unique(time[rows], return_inverse=True)
        at_risk, deaths = _counts(event[rows], place, len(times))
        at_risk_in_group, deaths_in_group = _counts(event[rows & in_group], place[in_group[rows]], len(times))
        share = at_risk_in_group / at_risk
        excess += (deaths_in_group - deaths * share).sum()
        variance += (deaths * share * (1 - share) * (at_risk - deaths) / np.maximum(at_risk - 1, 1)).sum()
    return float(excess / np.sqrt(variance)) if variance > 0 else np.nan
