"""Observed curves of survival, cumulative incidence and censoring, with the log-rank test and Gray's."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri

from survsel.cohort.outcome import Outcome


class Curve(NamedTuple):
    """One entry for each distinct time. With ``competing`` events, ``survival`` is 1 less the cumulative incidence."""

    time: np.ndarray
    at_risk: np.ndarray
    events: np.ndarray
    survival: np.ndarray
    competing: np.ndarray

    def at(self, times: np.ndarray | float) -> np.ndarray:
        """The curve's height at these times. It stays level after the last."""
        return np.append(1.0, self.survival)[np.searchsorted(self.time, times, side="right")]

    def before(self, times: np.ndarray) -> np.ndarray:
        """The curve's height just before these times."""
        return np.append(1.0, self.survival)[np.searchsorted(self.time, times, side="left")]

    def known_at(self, horizon: float) -> float:
        """The curve's height, or NaN if the last patient was censored before the horizon."""
        return float(self.at(horizon)) if horizon <= self.time[-1] or self.remaining[-1] == 0 else np.nan

    @property
    def remaining(self) -> np.ndarray:
        """The share who have had neither event: 1 at the start, and then after each time."""
        return np.append(1.0, np.cumprod(1 - (self.events + self.competing) / np.maximum(self.at_risk, 1)))

    def variance(self) -> np.ndarray:
        """By the delta method, which without competing events is Greenwood's formula."""
        at_risk, leaving, height = self.at_risk.astype(float), self.events + self.competing, self.survival
        spread = leaving / (at_risk * np.maximum(at_risk - leaving, 1))
        drop = self.remaining[:-1] * self.events / at_risk
        # The sum so far of spread x gap ** 2 - 2 x drop x gap / at_risk, where gap is the fall since that time.
        squares = np.cumsum(spread * height**2) - 2 * height * np.cumsum(spread * height) + height**2 * spread.cumsum()
        products = np.cumsum(drop * height / at_risk) - height * np.cumsum(drop / at_risk)
        return np.maximum(squares - 2 * products + np.cumsum(drop * (self.remaining[:-1] - drop) / at_risk), 0)

    def band(self) -> np.ndarray:
        """(2, times): 95% limits, on the log-log scale. NaN where the curve is at 0 or 1."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            error = np.sqrt(self.variance()) / (self.survival * np.log(self.survival))
            limits = self.survival ** np.exp(np.outer([-1, 1], ndtri(0.975) * error))
        return np.where((self.survival > 0) & (self.survival < 1), limits, np.nan)


def _counts(event: np.ndarray, place: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    return np.cumsum(np.bincount(place, minlength=size)[::-1])[::-1], np.bincount(place[event], minlength=size)


def survival_curve(outcome: Outcome) -> Curve:
    """Kaplan and Meier's or, with competing events, 1 less Aalen and Johansen's cumulative incidence."""
    times, place = np.unique(outcome.time, return_inverse=True)
    return _curve(outcome, times, place)


def _curve(outcome: Outcome, times: np.ndarray, place: np.ndarray) -> Curve:
    at_risk, deaths = _counts(outcome.event, place, len(times))
    curve = Curve(times, at_risk, deaths, times, np.bincount(place[outcome.competing], minlength=len(times)))
    remaining = curve.remaining
    return curve._replace(survival=remaining[1:] + np.cumsum(remaining[:-1] * curve.competing / np.maximum(at_risk, 1)))


def _reversed(outcome: Outcome) -> Curve:
    return survival_curve(Outcome(~outcome.event & ~outcome.competing, outcome.time))


def censoring_curve(outcome: Outcome) -> Curve:
    """The probability of still being followed. At a shared time, deaths come first."""
    seen, curve = survival_curve(outcome), _reversed(outcome)
    exposed = seen.at_risk - seen.events - seen.competing
    return curve._replace(at_risk=exposed, survival=np.cumprod(1 - curve.events / np.maximum(exposed, 1)))


def median_follow_up(outcome: Outcome) -> float:
    """The median of the reverse Kaplan-Meier curve; NaN if it stays above a half."""
    curve = _reversed(outcome)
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
    return _chi_squared(*_excess_events(groups == np.unique(groups)[:, None], outcome, strata))


def gray_test(groups: np.ndarray, outcome: Outcome, strata: np.ndarray) -> tuple[float, float]:
    """Gray's (1988) stratified chi-squared for a difference in cumulative incidence, and its p, as in R's cmprsk."""
    members = groups == np.unique(groups)[:, None]
    each = [_excess_incidence(members[:, strata == name], outcome[strata == name]) for name in np.unique(strata)]
    return _chi_squared(*(np.sum(part, axis=0) for part in zip(*each, strict=True)))


def _excess_incidence(members: np.ndarray, outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    """Gray's scores of the groups ``members`` (k, n), and their covariance. Other arrays are (k, times)."""
    times, place = np.unique(outcome.time, return_inverse=True)
    curves = [_curve(outcome[rows], times, place[rows]) for rows in members]
    _, at_risk, events, survival, competing = map(np.array, zip(*curves, strict=True))
    remaining, total = np.array([curve.remaining for curve in curves]), events.sum(axis=0)
    size = _ratio(at_risk, remaining[:, :-1])  # as if nobody had left through an event
    exposed = size * np.insert(survival[:, :-1], 0, 1, axis=1)
    excess = (events - total * _ratio(exposed, exposed.sum(axis=0))).sum(axis=1)

    rise = _ratio(total, size.sum(axis=0))  # of the incidence, if it is the same in every group
    free = 1 - rise.cumsum()
    direct = np.eye(len(members))[:, :, None] * size - size[:, None] * _ratio(size, size.sum(axis=0))
    steps = direct * _ratio(rise, free + rise)
    later, lost = steps.sum(axis=2, keepdims=True) - steps.cumsum(axis=2), _ratio(free, remaining[:, 1:])
    untied = 1 - _ratio(total - 1, size.sum(axis=0) * remaining[:, :-1] - 1) * (total > 1)
    of_event = untied * _ratio(rise, size)
    of_competing = (1 - _ratio(competing - 1, at_risk - 1)) * _ratio(competing, size**2)
    effects = ((direct + (1 - lost) * later, of_event), (lost * later, of_competing))
    return excess, np.sum([np.einsum("ikt,jkt,kt->ij", one, one, spread) for one, spread in effects], axis=0)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """0 where nobody is left."""
    return top / np.where(bottom > 0, bottom, np.inf)


def _chi_squared(excess: np.ndarray, covariance: np.ndarray) -> tuple[float, float]:
    variances, directions = np.linalg.eigh(covariance)
    free = variances > 1e-9
    if not free.any():
        return np.nan, np.nan
    statistic = float(((excess @ directions[:, free]) ** 2 / variances[free]).sum())
    return statistic, float(chdtrc(free.sum(), statistic))
