"""Cox fits through lifelines, which defines the score."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from survsel.cox.ridge import Fit
from survsel.cox.risk_sets import RiskSets


def converged_fitter(
    design: np.ndarray, event: np.ndarray, time: np.ndarray, strata: np.ndarray, penalizer: float | np.ndarray = 0.0
) -> tuple[Any, pd.DataFrame]:
    """A tightly converged ``CoxPHFitter`` of ``design`` (n, k), and its table, where the columns are v0, v1, ..."""
    from lifelines import CoxPHFitter

    frame = pd.DataFrame(design).add_prefix("v").assign(time=time, event=event)
    stratum = "stratum" if len(np.unique(strata)) > 1 else None
    if stratum:
        frame[stratum] = strata
    options = {"precision": 1e-10, "r_precision": 1e-14}
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return CoxPHFitter(penalizer=penalizer).fit(frame, "time", "event", strata=stratum, fit_options=options), frame


def fit_with_lifelines(sets: RiskSets, genes: np.ndarray, ridge: np.ndarray, fixed: np.ndarray) -> Fit:
    """`fit_ridge` by ``CoxPHFitter``. Constant variables, which it cannot standardise, get coefficient 0."""
    from lifelines.exceptions import ConvergenceError

    design = np.concatenate((fixed, genes))
    variances = design.var(axis=1, ddof=1)
    used = variances > 1e-20
    coefficients = np.zeros(len(design))
    # lifelines standardises again, and multiplies the penalty by the number of patients.
    penalty = np.concatenate((np.zeros(len(fixed)), ridge))
    penalizer = penalty[used] / variances[used] / len(sets)
    try:
        outcome = sets.event, sets.time, sets.strata
        model, _ = converged_fitter(design[used].T, *outcome, penalizer if used.any() else 0.0)
        value, coefficients[used] = model.log_likelihood_, model.params_.to_numpy()
        # lifelines can give up far from the maximum, which the gradient shows.
        gradient = design @ (sets.event - sets.evaluate(coefficients @ design)[1]) - penalty * coefficients
        if not np.abs(gradient).max(initial=0) < 1e-4 * len(sets):
            value = np.nan
    except (ConvergenceError, np.linalg.LinAlgError):
        value = np.nan
    return Fit(float(value), coefficients[len(fixed) :], coefficients[: len(fixed)])
