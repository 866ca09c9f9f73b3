"""Kaplan-Meier curves, of survival and of censoring, and the log-rank test."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri

from survsel.cohort.outcome import Outcome


class Curve(NamedTuple):
    """One entry for each distinct time."""

    time: np.ndarray
    at_risk: np.ndarray
    events: np.ndarray
    survival: np.ndarray

    def at(self, times: np.ndarray | float) -> np.ndarray:
        """The curve's height at these times. It stays level after the last."""
        return np.append(1.0, self.survival)[np.searchsorted(self.time, times, side="right")]

    def before(self, times: np.ndarray) -> np.ndarray:
        """The curve's height just before these times."""
        return np.append(1.0, self.survival)[np.searchsorted(self.time, times, side="left")]

    def known_at(self, horizon: float) -> float:
        """The curve's height, or NaN if the last patient was censored before the horizon."""
        return float(self.at(horizon)) if horizon <= self.time[-1] or self.survival[-1] == 0 else np.nan

    def band(self) -> np.ndarray:
        """(2, times): Greenwood's 95% limits, on the log-log scale. NaN where the curve is at 0 or 1."""
        with np.errstate(divide="ignore", invalid="ignore"):
            error = np.sqrt(np.cumsum(self.events / (self.at_risk * (self.at_risk - self.events))))
            powers = np.exp(np.outer([-1, 1], ndtri(0.975) * error / np.log(self.survival)))
        return np.where((self.survival > 0) & (self.survival < 1), self.survival**powers, np.nan)


def _counts(event: np.ndarray, place: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    return np.cumsum(np.bincount(place, minlength=size)[::-1])[::-1], np.bincount(place[event], minlength=size)


def survival_curve(outcome: Outcome) -> Curve:
    times, place = np.unique(outcome.time, return_inverse=True)
    at_risk, deaths = _counts(outcome.event, place, len(times))
    return Curve(times, at_risk, deaths, np.cumprod(1 - deaths / at_risk))


def censoring_curve(outcome: Outcome) -> Curve:
    """The probability of still being followed. At a shared time, deaths come first."""
    times, at_risk, deaths, _ = survival_curve(outcome)
    exposed, censored = at_risk - deaths, survival_curve(Outcome(~outcome.event, outcome.time)).events
    return Curve(times, exposed, censored, np.cumprod(1 - censored / np.maximum(exposed, 1)))


def median_follow_up(outcome: Outcome) -> float:
    """The median of the reverse Kaplan-Meier curve; NaN if it stays above a half."""
    curve = survival_curve(Outcome(~outcome.event, outcome.time))
    reached, passed = curve.time[curve.survival < 0.5 + 1e-9], curve.time[curve.survival < 0.5 - 1e-9]
    if not len(reached):
        return np.nan
    # Where the curve runs along a half, the median is the middle of that stretch.
    return float(reached[0] + (passed[0] if len(passed) else curve.time[-1])) / 2


def _excess_events(members: np.ndarray, outcome: Outcome, strata: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Observed less expected events of the groups ``members`` (k, n), and their covariance."""
    excess, covariance = np.zeros(len(members)), np.zeros((len(members), len(members)))
    for stratum in np.unique(strata):
        rows = strata == stratum
        times, place = np.unique(outcome.time[rows], return_inverse=True)
        at_risk, deaths = _counts(outcome.event[rows], place, len(times))
        counts = np.array([_counts(outcome.event[rows & group], place[group[rows]], len(times)) for group in members])
        shares, spread = counts[:, 0] / at_risk, deaths * (at_risk - deaths) / np.maximum(at_risk - 1, 1)
        excess += counts[:, 1].sum(axis=1) - shares @ deaths
        covariance += np.diag(shares @ spread) - (shares * spread) @ shares.T
    return excess, covariance


def log_rank(in_group: np.ndarray, outcome: Outcome, strata: np.ndarray) -> float:
    """The stratified log-rank z of a group against the rest: positive if it dies sooner, NaN with one group only."""
    excess, variance = _excess_events(in_group[None], outcome, strata)
    return float(excess[0] / np.sqrt(variance[0, 0])) if variance[0, 0] > 1e-9 else np.nan


def log_rank_test(groups: np.ndarray, outcome: Outcome, strata: np.ndarray) -> tuple[float, float]:
    """The stratified log-rank chi-squared of any number of groups, and its p; NaN with one group only."""
    excess, covariance = _excess_events(groups == np.unique(groups)[:, None], outcome, strata)
    variances, directions = np.linalg.eigh(covariance)
    free = variances > 1e-9
    if not free.any():
        return np.nan, np.nan
    statistic = float(((excess @ directions[:, free]) ** 2 / variances[free]).sum())
    return statistic, float(chdtrc(free.sum(), statistic))
