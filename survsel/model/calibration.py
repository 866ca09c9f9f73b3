"""What a signature learns from its patients' risks: baseline hazards, and the cut-offs of risk groups."""

import numpy as np

from survsel.cohort.outcome import Outcome
from survsel.cox.baseline import Baseline


def estimate_baselines(risk: np.ndarray, outcome: Outcome, stratum: np.ndarray) -> dict[str, Baseline]:
    """Breslow's baseline hazard in each stratum."""
    baselines = {}
    for label in sorted(set(stratum)):
        rows = stratum == label
        baselines[label] = Baseline.estimate(risk[rows], outcome.event[rows], outcome.time[rows])
    return baselines


def cutoffs(risk: np.ndarray) -> tuple[float, tuple[float, float]]:
    """The median, which makes two risk groups, and the tertiles, which make three."""
    return _cutoff(risk, 1 / 2), (_cutoff(risk, 1 / 3), _cutoff(risk, 2 / 3))


def _cutoff(risk: np.ndarray, share: float) -> float:
    """Halfway from a quantile to the next higher risk, so that rounding moves nobody between groups."""
    quantile = np.quantile(risk, share, method="lower")
    higher = risk[risk > quantile + 1e-9]
    return float((quantile + higher.min()) / 2 if len(higher) else quantile + 1e-9)
