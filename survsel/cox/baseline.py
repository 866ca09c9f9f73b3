"""Breslow's cumulative baseline hazard."""

from typing import NamedTuple

import numpy as np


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
        return np.exp(-np.outer(_relative_hazard(risk), self.at(times)))

    def own_survival(self, risk: np.ndarray, times: np.ndarray) -> np.ndarray:
        """`survival` of each patient at that patient's own time."""
        return np.exp(-_relative_hazard(risk) * self.at(times))

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.append(0.0, self.cumulative_hazard)[np.searchsorted(self.times, times, side="right")]


def _relative_hazard(risk: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(risk, -300, 300))
