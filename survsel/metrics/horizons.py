"""The times at which predictions are judged, and whether a cohort's follow-up supports them."""

import numpy as np

from survsel.errors import counted

# With fewer patients at risk, one of them moves a proportion by more than a tenth.
FEWEST_AT_RISK = 10
GRID_POINTS = 12
_PER_YEAR = {"days": 365, "weeks": 52, "months": 12, "years": 1}
# In years, the most usual first.
_USUAL_HORIZONS = ((1, 3, 5), (3, 5, 10), (1, 2, 3), (0.5, 1, 2), (0.25, 0.5, 1))


def too_few_at_risk(time: np.ndarray, horizon: float) -> str:
    """Why patients followed for these times support no figure at the horizon; empty if they do."""
    at_risk = int((time > horizon).sum())
    if at_risk >= FEWEST_AT_RISK:
        return ""
    if not at_risk:
        return "follow-up had ended by this time"
    return f"only {counted(at_risk, 'patient')} remained at risk after this time, and {FEWEST_AT_RISK} are needed"


def default_horizons(event: np.ndarray, time: np.ndarray, unit: str | None = None) -> np.ndarray:
    """Up to three round times, with at least a tenth of the patients still at risk and of the events past.

    They are 1, 3 and 5 years, or the like, where the unit is known, and otherwise numbers such as 10, 20 and 50.
    """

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
