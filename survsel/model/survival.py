"""From risks to survival probabilities and risk groups, by the baselines and cut-offs that are learnt here."""

from typing import NamedTuple

import numpy as np

from survsel.cohort.outcome import Outcome
from survsel.compiling import kernel
from survsel.errors import InputError

GROUP_NAMES = {2: ("low", "high"), 3: ("low", "middle", "high")}


class Baseline(NamedTuple):
    """The cumulative hazard of a patient with risk 0 in one stratum, as steps at ``times``, and where follow-up ends.

    ``competing_hazard`` is the same for the competing event, if there is one.
    """

    times: np.ndarray
    cumulative_hazard: np.ndarray
    follow_up: float
    competing_hazard: np.ndarray | None = None

    @classmethod
    def estimate(cls, risk: np.ndarray, event: np.ndarray, time: np.ndarray) -> "Baseline":
        times, place = np.unique(time, return_inverse=True)
        at_risk = np.cumsum(np.bincount(place, _relative_hazard(risk))[::-1])[::-1]
        deaths = np.bincount(place, event)
        return cls(times[deaths > 0], np.cumsum(deaths / at_risk)[deaths > 0], float(times[-1]))

    def survival(self, risk: np.ndarray, times: np.ndarray, competing_risk: np.ndarray | None = None) -> np.ndarray:
        """(patients, times): the probability of not having had the event. It stays level after the last step.

        With a ``competing_risk``, that is 1 less the cumulative incidence. Without, other deaths are ignored.
        """
        if competing_risk is None or self.competing_hazard is None:
            return np.exp(-_relative_hazard(risk)[:, None] * self.at(times))
        steps = np.searchsorted(self.times, np.broadcast_to(times, (len(risk), times.shape[-1])), side="right")
        rises = np.diff([self.cumulative_hazard, self.competing_hazard], prepend=0.0)
        return 1 - _incidence(rises, _relative_hazard(np.array([risk, competing_risk])), steps)

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.append(0.0, self.cumulative_hazard)[np.searchsorted(self.times, times, side="right")]


def _relative_hazard(risk: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(risk, -300, 300))


@kernel
def _incidence(rises: np.ndarray, hazards: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Aalen and Johansen's product: at each step, those who leave are shared between the events by their hazards."""
    found, so_far = np.empty(steps.shape), np.zeros(rises.shape[1] + 1)
    for patient in range(len(steps)):
        left = 1.0
        for step in range(steps[patient].max() if steps.shape[1] else 0):
            own, other = rises[0, step] * hazards[0, patient], rises[1, step] * hazards[1, patient]
            leaving = left * min(own + other, 1.0)
            so_far[step + 1] = so_far[step] + (leaving * own / (own + other) if own else 0.0)
            left -= leaving
        for place in range(steps.shape[1]):
            found[patient, place] = so_far[steps[patient, place]]
    return found


# Each set of rows that share a baseline, with that baseline, or None if training lacked their stratum.
Baselines = list[tuple[np.ndarray, Baseline | None]]


def estimate_baselines(
    risk: np.ndarray, outcome: Outcome, stratum: np.ndarray, competing_risk: np.ndarray | None = None
) -> dict[str, Baseline]:
    """Breslow's baseline hazard in each stratum and, given a ``competing_risk``, that of the competing event."""
    baselines = {}
    for label in sorted(set(stratum)):
        rows = stratum == label
        own = Baseline.estimate(risk[rows], outcome.event[rows], outcome.time[rows])
        if competing_risk is not None:
            other = Baseline.estimate(competing_risk[rows], outcome.competing[rows], outcome.time[rows])
            times = np.union1d(own.times, other.times)
            own = Baseline(times, own.at(times), own.follow_up, other.at(times))
        baselines[label] = own
    return baselines


def survival_at(
    baselines: Baselines,
    risk: np.ndarray,
    times: np.ndarray,
    competing_risk: np.ndarray | None = None,
    past_follow_up: bool = True,
) -> np.ndarray:
    """`Baseline.survival` for each patient; ``times`` is (k,), or (patients, 1) for each patient's own.

    It is NaN for a patient without a baseline. Once a baseline's follow-up has ended, it stays level or is NaN too.
    """
    times = np.broadcast_to(times, (len(risk), times.shape[-1]))
    survival = np.full(times.shape, np.nan)
    for rows, baseline in baselines:
        if baseline is not None:
            found = baseline.survival(risk[rows], times[rows], None if competing_risk is None else competing_risk[rows])
            survival[rows] = np.where(past_follow_up | (times[rows] <= baseline.follow_up), found, np.nan)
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
