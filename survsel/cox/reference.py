"""The same ridge fit through lifelines, which defines the score."""

import warnings

import numpy as np
import pandas as pd

from survsel.cox.ridge import Fit
from survsel.cox.risk_sets import RiskSets


def fit_with_lifelines(sets: RiskSets, genes: np.ndarray, ridge: np.ndarray, fixed: np.ndarray) -> Fit:
    """`fit_ridge` by ``CoxPHFitter``. Constant variables, which it cannot standardise, get coefficient 0."""
    from lifelines import CoxPHFitter
    from lifelines.exceptions import ConvergenceError

    design = np.concatenate((fixed, genes))
    variances = design.var(axis=1, ddof=1)
    used = variances > 1e-20
    coefficients = np.zeros(len(design))
    frame = pd.DataFrame(design[used].T).add_prefix("v").assign(time=sets.time, event=sets.event)
    is_stratified = len(sets.bounds) > 2
    if is_stratified:
        frame["stratum"] = sets.strata
    # lifelines standardises again, and multiplies the penalty by the number of patients.
    penalty = np.concatenate((np.zeros(len(fixed)), ridge))
    penalizer = penalty[used] / variances[used] / len(sets)
    model = CoxPHFitter(penalizer=penalizer if used.any() else 0.0)
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            strata = "stratum" if is_stratified else None
            model.fit(frame, "time", "event", strata=strata, fit_options={"precision": 1e-10, "r_precision": 1e-14})
        value, coefficients[used] = model.log_likelihood_, model.params_.to_numpy()
        # lifelines can give up far from the maximum, which the gradient shows.
        gradient = design @ (sets.event - sets.evaluate(coefficients @ design)[1]) - penalty * coefficients
        if not np.abs(gradient).max(initial=0) < 1e-4 * len(sets):
            value = np.nan
    except (ConvergenceError, np.linalg.LinAlgError):
        value = np.nan
    return Fit(float(value), coefficients[len(fixed) :], coefficients[: len(fixed)])
