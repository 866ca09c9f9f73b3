"""From risks to survival probabilities and risk groups, by the baselines and cut-offs that are learnt here."""

from typing import NamedTuple

import numpy as np

from survsel.cohort.outcome import Outcome
from survsel.errors import InputError

GROUP_NAMES = {2: ("low", "high"), 3: ("low", "middle", "high")}


class Baseline(NamedTuple):
    """The cumulative hazard of a patient with risk 0, at each death time of one stratum, and where follow-up ends."""

    times: np.ndarray
    cumulative_hazard: np.ndarray
    follow_up: float

    @classmethod
    def estimate(cls, risk: np.ndarray, event: np.ndarray, time: np.ndarray) -> "Baseline":
        times, place = np.unique(time, return_inverse=True)
        at_risk = np.cumsum(np.bincount(place, _relative_hazard(risk))[::-1])[::-1]
        deaths = np.bincount(place, event)
        return cls(times[deaths > 0], np.cumsum(deaths / at_risk)[deaths > 0], float(times[-1]))

    def survival(self, risk: np.ndarray, times: np.ndarray) -> np.ndarray:
        """(patients, times): the probability of being event-free. It stays level after the last death."""
        return np.exp(-_relative_hazard(risk)[:, None] * self.at(times))

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.append(0.0, self.cumulative_hazard)[np.searchsorted(self.times, times, side="right")]


def _relative_hazard(risk: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(risk, -300, 300))


# Each set of rows that share a baseline, with that baseline, or None if training lacked their stratum.
Baselines = list[tuple[np.ndarray, Baseline | None]]


def estimate_baselines(risk: np.ndarray, outcome: Outcome, stratum: np.ndarray) -> dict[str, Baseline]:
    """Breslow's baseline hazard in each stratum."""
    baselines = {}
    for label in sorted(set(stratum)):
        rows = stratum == label
        baselines[label] = Baseline.estimate(risk[rows], outcome.event[rows], outcome.time[rows])
    return baselines


def survival_at(baselines: Baselines, risk: np.ndarray, times: np.ndarray, past_follow_up: bool = True) -> np.ndarray:
    """(patients, times): the chance of being event-free; ``times`` is (k,), or (patients, 1) for each patient's own.

    It is NaN for a patient without a baseline. Once a baseline's follow-up has ended, it stays level or is NaN too.
    """
    times = np.broadcast_to(times, (len(risk), times.shape[-1]))
    survival = np.full(times.shape, np.nan)
    for rows, baseline in baselines:
        if baseline is not None:
            is_known = past_follow_up | (times[rows] <= baseline.follow_up)
            survival[rows] = np.where(is_known, baseline.survival(risk[rows], times[rows]), np.nan)
    return survival


def cutoffs(risk: np.ndarray) -> tuple[float, tuple[float, float]]:
    """The median, which makes two risk groups, and the tertiles, which make three."""
    return _cutoff(risk, 1 / 2), (_cutoff(risk, 1 / 3), _cutoff(risk, 2 / 3))


def _cutoff(risk: np.ndarray, share: float) -> float:
    """Halfway from a quantile to the next higher risk, so that rounding moves nobody between groups."""
    quantile = np.quantile(risk, share, method="lower")
    higher = risk[risk > quantile + 1e-9]
    return float((quantile + higher.min()) / 2 if len(higher) else quantile + 1e-9)


def require_risk_groups(groups: int) -> int:
    if groups not in GROUP_NAMES:
        raise InputError(f"risk_groups must be 2 or 3, not {groups!r}.")
    return groups


def risk_groups(risk: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
    """The name of each risk's group. A risk that equals a cut-off is in the lower group."""
    return np.array(GROUP_NAMES[len(cutoffs) + 1])[np.searchsorted(cutoffs, np.asarray(risk))]
