"""An ordinary Cox model with Efron's ties, as R's coxph fits it, and its tests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr, ndtri

from survsel.cohort.outcome import Outcome
from survsel.cox.each_variable import DIVERGING, NO_INFORMATION
from survsel.cox.ridge import fit_unpenalised
from survsel.cox.risk_sets import RiskSets
from survsel.metrics.kaplan_meier import survival_curve

SEPARATES = "it separates the events from the rest, so its hazard ratio has no finite estimate"


def wald(coefficients: np.ndarray, variances: np.ndarray) -> dict[str, np.ndarray]:
    """hazard_ratio, lower, upper (95%), z and p of each coefficient."""
    errors = np.sqrt(variances)
    z, reach = coefficients / errors, ndtri(0.975) * errors
    with np.errstate(over="ignore"):
        ratio, lower, upper = np.exp([coefficients, coefficients - reach, coefficients + reach])
    return {"hazard_ratio": ratio, "lower": lower, "upper": upper, "z": z, "p": 2 * ndtr(-np.abs(z))}


@dataclass(frozen=True)
class CoxModel:
    """A term without an estimate has NaN, and its note says why. ``risk`` is each patient's fitted log hazard."""

    terms: list[str]
    coefficients: np.ndarray
    variances: np.ndarray
    notes: list[str | None]
    log_likelihood: float
    degrees_of_freedom: int
    risk: np.ndarray

    def widened(self, factor: float) -> "CoxModel":
        """With the variance of the last term multiplied, as that of a cross-validated score must be."""
        return replace(self, variances=np.append(self.variances[:-1], self.variances[-1] * factor))

    def table(self) -> pd.DataFrame:
        """term, hazard_ratio, lower, upper (95%), Wald's p, note."""
        figures = wald(self.coefficients, self.variances)
        del figures["z"]
        return pd.DataFrame({"term": self.terms, **figures, "note": self.notes})

    def likelihood_ratio(self, smaller: "CoxModel", widening: float = 1.0) -> tuple[float, float, str | None]:
        """Chi-squared and p against a model of the same patients with some of these terms, and the reason for NaN."""
        added = self.degrees_of_freedom - smaller.degrees_of_freedom
        statistic = float(np.maximum(2 * (self.log_likelihood - smaller.log_likelihood), 0)) / widening
        if added < 1 or np.isnan(statistic):
            return np.nan, np.nan, self.notes[-1] or "these patients cannot tell the two models apart"
        return statistic, float(chdtrc(added, statistic)), None


def cox_model(design: pd.DataFrame, outcome: Outcome, strata: np.ndarray | None = None) -> CoxModel:
    """Fit the columns of ``design``, which has no gaps. Of collinear terms, the last gets no estimate."""
    terms = [str(name) for name in design.columns]
    coefficients, variances = np.full((2, len(terms)), np.nan)
    notes = np.full(len(terms), None)

    def model(log_likelihood: float, free: int, risk: np.ndarray) -> CoxModel:
        return CoxModel(terms, coefficients, variances, notes.tolist(), log_likelihood, free, risk)

    if not outcome.n_events:
        notes[:] = "these patients have no events"
        return model(np.nan, 0, np.zeros(len(outcome)))
    sets, values = RiskSets(outcome.event, outcome.time, strata), design.to_numpy(float).T
    scales = values.std(axis=1)
    is_constant = scales <= 1e-12 * np.abs(values).max(axis=1, initial=1e-300)
    variables = sets.centred(values[:, sets.order]) / np.where(is_constant, np.inf, scales)[:, None]
    at_zero = sets.information(variables, np.zeros(len(outcome))) if terms else np.empty((0, 0))
    used = _independent(at_zero)
    notes[~used] = "the other terms or the strata determine it among the patients at risk"
    notes[is_constant] = "it is the same for every patient"

    variables = variables[used]
    fit = fit_unpenalised(sets, variables)
    if np.isnan(fit.log_likelihood):
        notes[used] = "the Cox model does not converge on these patients"
        return model(np.nan, 0, np.zeros(len(outcome)))
    risk = fit.fixed @ variables
    if used.any():
        covariance = _inverse(sets.information(variables, risk))
        is_finite = covariance.diagonal() < DIVERGING * _inverse(at_zero[used][:, used]).diagonal()
        finite = np.flatnonzero(used)[is_finite]
        notes[used] = SEPARATES
        notes[finite] = None
        coefficients[finite] = fit.fixed[is_finite] / scales[finite]
        variances[finite] = covariance.diagonal()[is_finite] / scales[finite] ** 2
    return model(fit.log_likelihood, int(used.sum()), sets.unsorted(risk))


def _independent(information: np.ndarray) -> np.ndarray:
    """Which terms hold information that those before them do not."""
    left, used = information.copy(), np.zeros(len(information), bool)
    for term in range(len(left)):
        used[term] = left[term, term] > NO_INFORMATION
        if used[term]:
            left -= np.outer(left[term], left[term]) / left[term, term]
    return used


def _inverse(information: np.ndarray) -> np.ndarray:
    """The covariance, which is huge but finite in any direction that the patients say nothing about."""
    sizes, directions = np.linalg.eigh(information)
    return (directions / np.maximum(sizes, 1e-12)) @ directions.T


def proportional_hazards(
    design: pd.DataFrame, variables: Sequence[str], outcome: Outcome, strata: np.ndarray
) -> dict[str, tuple[float, float]]:
    """For each variable, the chi-squared and p of a trend over time in its effect, as R's cox.zph gives them.

    ``variables`` names that of each column, since the levels of one are tested together. It is a score test of the
    product with 1 less the Kaplan-Meier curve (Grambsch and Therneau 1994).
    """
    model, tests = cox_model(design, outcome, strata), dict.fromkeys(variables, (np.nan, np.nan))
    if not (is_fitted := np.isfinite(model.coefficients)).any():
        return tests
    sets = RiskSets(outcome.event, outcome.time, strata)
    values = sets.centred(
        design.to_numpy(float).T[is_fitted][:, sets.order] * np.sqrt(model.variances[is_fitted, None])
    )
    hazard = np.exp(np.maximum(model.risk - model.risk.max(), -700))[sets.order]
    clock = 1 - survival_curve(Outcome(sets.event, sets.time)).before(sets.time[sets.event])
    means, powers = sets.means(values, hazard), (clock - clock.mean())[:, None] ** np.arange(3)
    score = (values[:, sets.event] - means) @ powers[:, 1]
    rows = [(sets.means(values * row, hazard) - means * mean) @ powers for row, mean in zip(values, means, strict=True)]
    constant, mixed, trend = np.transpose(rows)
    information = trend - mixed @ _inverse(constant) @ mixed
    for name in tests:
        own = np.array(variables)[is_fitted] == name
        if own.any() and np.linalg.eigvalsh(block := information[own][:, own])[0] > NO_INFORMATION:
            statistic = float(score[own] @ np.linalg.solve(block, score[own]))
            tests[name] = statistic, float(chdtrc(own.sum(), statistic))
    return tests


def per_sd(score: np.ndarray | pd.Series) -> np.ndarray:
    """A score in units of its standard deviation, if it varies."""
    values = np.asarray(score, float)
    return values / values.std(ddof=1) if np.ptp(values) > 0 else values
