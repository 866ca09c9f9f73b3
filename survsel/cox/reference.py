"""Cox fits through lifelines, which defines the score."""

import warnings

import numpy as np
import pandas as pd

from survsel.cox.ridge import Fit
from survsel.cox.risk_sets import RiskSets

OUTWEIGHED = 1e14  # so that the pseudo-patient who dies adds nothing to the sum over its own risk set


def fit_with_lifelines(sets: RiskSets, genes: np.ndarray, ridge: np.ndarray, fixed: np.ndarray) -> Fit:
    """`fit_ridge` by ``CoxPHFitter``. Constant variables, which it cannot standardise, get coefficient 0."""
    from lifelines import CoxPHFitter
    from lifelines.exceptions import ConvergenceError

    design = np.concatenate((fixed, genes))
    used = design.var(axis=1, ddof=1) > 1e-20
    frame, constant = _patient_table(sets, design[used])
    coefficients, penalty = np.zeros(len(design)), np.concatenate((np.zeros(len(fixed)), ridge))
    # lifelines standardises again, and multiplies the penalty by the number of rows.
    penalizer = penalty[used] / frame.filter(regex="^v").var().to_numpy() / len(frame)
    model = CoxPHFitter(penalizer=penalizer if used.any() else 0.0)
    roles = {"strata": "stratum", "weights_col": "weight"}
    roles = {role: column for role, column in roles.items() if column in frame}
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            model.fit(frame, "time", "event", fit_options={"precision": 1e-10, "r_precision": 1e-14}, **roles)
        value, coefficients[used] = model.log_likelihood_ - constant, model.params_.to_numpy()
        # lifelines can give up far from the maximum, which the gradient shows.
        gradient = design @ (sets.arrays[0] - sets.evaluate(coefficients @ design)[1]) - penalty * coefficients
        if not np.abs(gradient).max(initial=0) < 1e-4 * len(sets):
            value = np.nan
    except (ConvergenceError, np.linalg.LinAlgError):
        value = np.nan
    return Fit(float(value), coefficients[len(fixed) :], coefficients[: len(fixed)])


def _patient_table(sets: RiskSets, design: np.ndarray) -> tuple[pd.DataFrame, float]:
    """The table for lifelines, and the constant that it adds to the log-likelihood.

    Fractional events add a term that is linear in the coefficients. Two weighted pseudo-patients in a stratum of
    their own supply it.
    """
    frame = pd.DataFrame(design.T).add_prefix("v").assign(time=sets.time, event=sets.event)
    moved, weight = sets.arrays[0] - sets.event, float(len(sets))
    if not moved.any():
        return frame.assign(stratum=sets.strata) if len(sets.bounds) > 2 else frame, 0.0
    pair = pd.DataFrame(np.outer([1, 0], design @ moved / weight)).add_prefix("v")
    pair = pair.assign(time=[1.0, 2.0], event=[True, False], stratum=-1, weight=[weight, weight * OUTWEIGHED])
    frame = pd.concat([frame.assign(stratum=sets.strata, weight=1.0), pair], ignore_index=True)
    return frame, -weight * np.log(weight * OUTWEIGHED)
