"""Whether predicted hazards and survival probabilities are of the right size."""

import numpy as np
import pandas as pd

from survsel.cox.ridge import fit_unpenalised
from survsel.cox.risk_sets import RiskSets
from survsel.metrics.kaplan_meier import survival_curve

PATIENTS_PER_GROUP = 40


def risk_slope(risk: np.ndarray, event: np.ndarray, time: np.ndarray, strata: np.ndarray) -> tuple[float, float]:
    """The Cox coefficient of predicted log hazards, ideally 1, and its variance. NaN if it has no finite value."""
    sets = RiskSets(event, time, strata)
    variable = sets.centred(risk[None, sets.order])
    if (spread := variable.std()) < 1e-12:
        return np.nan, np.nan
    fit = fit_unpenalised(sets, variable / spread)
    information = sets.information(variable / spread, fit.fixed @ variable / spread)[0, 0]
    if not information > 1e-6 or np.isnan(fit.log_likelihood):
        return np.nan, np.nan
    return float(fit.fixed[0] / spread), float(1 / information / spread**2)


def calibration_table(predicted: np.ndarray, event: np.ndarray, time: np.ndarray, horizon: float) -> pd.DataFrame:
    """Mean predicted survival at the horizon beside Kaplan-Meier's, in two to five groups of like predictions."""
    known = np.isfinite(predicted)
    predicted, event, time = predicted[known], event[known], time[known]
    groups = int(np.clip(len(time) // PATIENTS_PER_GROUP, 2, 5))
    group_of = np.searchsorted(np.sort(predicted), predicted) * groups // max(len(time), 1)
    rows = []
    for group in np.unique(group_of):
        members = group_of == group
        curve = survival_curve(event[members], time[members])
        heights = np.vstack((np.append(1.0, curve.survival), np.hstack((np.full((2, 1), np.nan), curve.band()))))
        observed = heights[:, np.searchsorted(curve.time, horizon, side="right")]
        is_followed = horizon <= curve.time[-1] or curve.survival[-1] == 0
        rows.append((horizon, members.sum(), predicted[members].mean(), *(observed if is_followed else [np.nan] * 3)))
    return pd.DataFrame(rows, columns=["time", "patients", "predicted", "observed", "lower", "upper"])
