"""Whether predicted hazards and survival probabilities are of the right size, and of use in a decision."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import gammaincinv

from survsel.cohort.outcome import Outcome
from survsel.metrics.accuracy import too_few_at_risk
from survsel.metrics.cox_model import cox_model
from survsel.metrics.kaplan_meier import survival_curve

PATIENTS_PER_GROUP = 40
THRESHOLDS = np.arange(1, 100) / 100


def risk_slope(risk: np.ndarray, outcome: Outcome, strata: np.ndarray) -> tuple[float, float]:
    """The Cox coefficient of predicted log hazards, ideally 1, and its variance. NaN if it has no finite value."""
    model = cox_model(pd.DataFrame(risk), outcome, strata)
    return float(model.coefficients[0]), float(model.variances[0])


def calibration_table(predicted: np.ndarray, outcome: Outcome, horizon: float) -> pd.DataFrame:
    """Mean predicted survival at the horizon beside that observed, in two to five groups of like predictions.

    It has no rows if too few patients are at risk.
    """
    known = np.isfinite(predicted)
    predicted, outcome = predicted[known], outcome[known]
    groups = int(np.clip(len(outcome) // PATIENTS_PER_GROUP, 2, 5))
    group_of = np.searchsorted(np.sort(predicted), predicted) * groups // max(len(outcome), 1)
    rows = []
    for group in [] if too_few_at_risk(outcome.time, horizon) else np.unique(group_of):
        members = group_of == group
        curve = survival_curve(outcome[members])
        observed, past = curve.known_at(horizon), curve.time <= horizon
        band = curve.band()[:, past][:, -1] if 0 < observed < 1 else (np.nan, np.nan)
        rows.append((horizon, members.sum(), predicted[members].mean(), observed, *band))
    return pd.DataFrame(rows, columns=["time", "patients", "predicted", "observed", "lower", "upper"])


def expected_events(own_survival: np.ndarray, survival: np.ndarray, outcome: Outcome, horizon: float) -> pd.DataFrame:
    """One row: the events seen by the horizon against those expected, with the ratio's exact Poisson 95% interval.

    ``survival`` (n,) is predicted at the horizon, and ``own_survival`` at each patient's own time, if that is earlier.
    With competing events, the ratio is that of the observed to the mean predicted cumulative incidence.
    """
    observed, curve = outcome.until(horizon).n_events, survival_curve(outcome.until(horizon))
    expected = -np.log(np.maximum(np.where(outcome.time < horizon, own_survival, survival), 1e-300)).sum()
    note = too_few_at_risk(outcome.time, horizon)
    if not note and not expected > 0:
        note = "the model predicts no events by this time, or gives some patients no survival"
    figures = np.full(6, np.nan)
    if not note:
        counts = np.array([observed, gammaincinv(observed, 0.025) if observed else 0, gammaincinv(observed + 1, 0.975)])
        if outcome.competing.any() and observed:
            incidence = 1 - np.array([curve.survival[-1], *curve.band()[::-1, -1]])
            counts, expected = observed * incidence / incidence[0], observed * (1 - survival.mean()) / incidence[0]
        figures[:] = expected, *(counts / expected), curve.at(horizon), survival.mean()
    columns = ["time", "observed", "expected", "ratio", "lower", "upper", "observed_survival", "predicted_survival"]
    return pd.DataFrame([(float(horizon), observed, *figures, note or None)], columns=[*columns, "note"])


def decision_table(probabilities: Mapping[str, np.ndarray], outcome: Outcome, horizon: float) -> pd.DataFrame:
    """Net benefit of treating those whose probability of the event by the horizon reaches each threshold.

    It follows Vickers et al. (2008), for each method and for treating all or none. A method with missing
    probabilities has no rows, and there are none at all if too few patients are at risk.
    """
    methods = {**probabilities, "treat_all": np.ones(len(outcome)), "treat_none": np.zeros(len(outcome))}
    rows = []
    for method, probability in methods.items():
        if too_few_at_risk(outcome.time, horizon) or np.isnan(probability).any():
            continue
        risk_among = {0: 0.0}  # by the number treated, which many thresholds share
        for threshold in THRESHOLDS:
            treated = probability >= threshold
            count = int(treated.sum())
            if count not in risk_among:
                risk_among[count] = 1 - survival_curve(outcome[treated]).known_at(horizon)
            risk = risk_among[count]
            benefit = count / len(outcome) * (risk - (1 - risk) * threshold / (1 - threshold)) if count else 0.0
            rows.append((float(horizon), method, threshold, benefit))
    return pd.DataFrame(rows, columns=["time", "method", "threshold", "net_benefit"])
