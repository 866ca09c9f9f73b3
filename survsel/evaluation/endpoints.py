"""Whether a new cohort's outcome is the one that a signature was trained on, and in the same unit."""

from dataclasses import replace
from typing import NamedTuple

from survsel.cohort.origin import DAYS_IN, ENDPOINTS, Origin


class Agreement(NamedTuple):
    """``factor`` turns the cohort's times into the unit of ``origin``. ``doubt`` says why the signature's survival
    probabilities cannot be held against them, and is empty if they can."""

    origin: Origin
    factor: float
    doubt: str
    warnings: list[str]
    notes: list[str]


def reconcile(trained: Origin, new: Origin, unit: str | None, has_baseline: bool) -> Agreement:
    """``unit`` is that of the results: training's, if it is known."""
    factor, doubts, warnings, notes = 1.0, [], [], []
    if unit and new.time_unit and unit != new.time_unit:
        factor = DAYS_IN[new.time_unit] / DAYS_IN[unit]
        notes.append(f"Times were converted from {new.time_unit} to {unit}, the unit of every time in these results.")
        new = replace(new, time_unit=unit)
    withheld = "Brier scores and calibration are withheld"
    outcomes = f"The signature was trained on {_described(trained)}, and these patients are judged on {_described(new)}"
    if not has_baseline:
        if trained.endpoint not in (None, new.endpoint):
            warnings.append(f"{outcomes}.")
        return Agreement(new, factor, "the formula has no baseline hazard", warnings, notes)

    # An outcome with no name is overall survival by custom, which is good enough to go on with, but not in silence.
    if (trained.endpoint or "os") != (new.endpoint or "os"):
        doubts.append("the endpoint is not that of training")
        warnings.append(f"{outcomes}. {withheld}. If the endpoint is the same, name it with --endpoint.")
    elif trained.endpoint != new.endpoint or not (trained.endpoint or trained.outcome_columns == new.outcome_columns):
        warnings.append(f"{outcomes}. Both are taken to be overall survival; --endpoint confirms or corrects that.")

    unknown = {"training (--training-time-unit)": trained.time_unit, "this cohort (--time-unit)": new.time_unit}
    if sides := [side for side, unit in unknown.items() if unit is None]:
        doubts.append("the time units may differ")
        warnings.append(
            f"The time unit is not known for {' or for '.join(sides)}, so {withheld}. C, AUC and hazard ratios do not "
            "depend on it."
        )
    return Agreement(new, factor, " and ".join(doubts), warnings, notes)


def _described(origin: Origin) -> str:
    if origin.endpoint:
        return ENDPOINTS[origin.endpoint].name
    return (
        f"an unnamed endpoint ({', '.join(origin.outcome_columns)})"
        if origin.outcome_columns
        else "an unnamed endpoint"
    )
