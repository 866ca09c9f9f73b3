"""Random-effects summaries of one figure from several cohorts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit, ndtr, ndtri, stdtrit


class Pooled(NamedTuple):
    """The mean over cohorts with its 95% interval, and the range in which a new cohort's true figure should lie.

    ``tau_squared`` is the variance between cohorts, on the scale of the pooling, and ``i_squared`` its share, from 0
    to 1, of all the variance. ``note`` says why a figure is NaN, or that a cohort was left out.
    """

    estimate: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    prediction_lower: float = np.nan
    prediction_upper: float = np.nan
    tau_squared: float = np.nan
    i_squared: float = np.nan
    cohorts: int = 0
    note: str = ""
    p: float = np.nan  # two-sided, against a mean of 0 on the scale of the pooling


def random_effects(
    estimates: ArrayLike, variances: ArrayLike, back: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> Pooled:
    """Pool by Paule and Mandel's method, as metafor's ``rma(method = "PM")``, and transform the result ``back``.

    The prediction interval has Student's t on two degrees of freedom fewer than cohorts, and so needs three.
    """
    effects, errors = np.asarray(estimates, float), np.asarray(variances, float)
    usable = np.isfinite(effects) & np.isfinite(errors) & (errors > 0)
    effects, errors, cohorts = effects[usable], errors[usable], int(usable.sum())
    if not cohorts:
        return Pooled(note="no cohort has this figure with an interval")
    notes = [] if usable.all() else [f"from {cohorts} of {len(usable)} cohorts"]
    mean, variance, tau_squared, i_squared = effects[0], errors[0], np.nan, np.nan
    if cohorts > 1:
        tau_squared = _between_cohorts(effects, errors)
        weights = 1 / (errors + tau_squared)
        mean, variance = np.average(effects, weights=weights), 1 / weights.sum()
        # Higgins and Thompson's (2002) typical variance within a cohort, which keeps I squared true to tau squared.
        weights = 1 / errors
        within = (cohorts - 1) * weights.sum() / (weights.sum() ** 2 - weights @ weights)
        i_squared = float(tau_squared / (tau_squared + within))
    reach, prediction = ndtri(0.975) * np.sqrt(variance), np.nan
    if cohorts > 2:
        prediction = stdtrit(cohorts - 2, 0.975) * np.sqrt(variance + tau_squared)
    else:
        notes.append("a prediction interval needs three cohorts")
    estimate, lower, upper, least, most = back(mean + np.array([0, -reach, reach, -prediction, prediction])).tolist()
    p = float(2 * ndtr(-abs(mean) / np.sqrt(variance)))
    return Pooled(estimate, lower, upper, least, most, tau_squared, i_squared, cohorts, "; ".join(notes), p)


def _between_cohorts(effects: np.ndarray, errors: np.ndarray) -> float:
    """The variance at which the weighted sum of squares is what chance gives, or 0 if it is no more than that."""
    from scipy.optimize import brentq

    def excess(tau_squared: float) -> float:
        weights = 1 / (errors + tau_squared)
        return weights @ (effects - np.average(effects, weights=weights)) ** 2 - (len(effects) - 1)

    # The sum only falls, and is below chance once the variance is that of the effects themselves.
    return float(brentq(excess, 0, 2 * effects.var(ddof=1), xtol=1e-15)) if excess(0) > 0 else 0.0


def pooled_concordance(estimates: ArrayLike, variances: ArrayLike) -> Pooled:
    """`random_effects` of C and its variance, pooled as logits so that the intervals stay between 0 and 1."""
    shares = np.asarray(estimates, float)
    with np.errstate(divide="ignore", invalid="ignore"):
        return random_effects(logit(shares), np.asarray(variances, float) / (shares * (1 - shares)) ** 2, expit)


def pooled_hazard_ratio(log_ratios: ArrayLike, variances: ArrayLike) -> Pooled:
    """`random_effects` of log hazard ratios and their variances, given back as a hazard ratio."""
    return random_effects(log_ratios, variances, np.exp)
