"""Random-effects summaries of one figure from several cohorts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc, expit, logit, ndtr, ndtri, stdtr, stdtrit

from survsel.cohort.outcome import Outcome
from survsel.metrics.cox_model import cox_model

FEWEST_FOR_AN_INTERVAL = 5  # events
FEWEST_TO_PREDICT = 3  # cohorts


class Pooled(NamedTuple):
    """The mean over cohorts with its 95% interval.

    ``tau_squared`` is the variance between cohorts, on the scale of the pooling, and ``i_squared`` its share, from 0
    to 1, of all the variance. ``note`` says why a figure is NaN, or that a cohort was left out.
    """

    estimate: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    tau_squared: float = np.nan
    i_squared: float = np.nan
    cohorts: int = 0
    note: str = ""
    p: float = np.nan  # two-sided, against a mean of 0 on the scale of the pooling


def random_effects(
    estimates: ArrayLike,
    variances: ArrayLike,
    back: Callable[[np.ndarray], np.ndarray] = np.asarray,
    weights: np.ndarray | None = None,
    widening: float = 1.0,
) -> Pooled:
    """Pool by Paule and Mandel's method, and transform the result ``back``. ``weights`` replace the figures' own.

    The interval is Hartung and Knapp's, as metafor's ``rma(method = "PM", test = "knha")``, but no narrower than the
    normal one, since a few cohorts may agree by luck. ``widening`` multiplies the sampling variance in the latter, for
    cohorts whose errors are correlated.
    """
    effects, errors = np.asarray(estimates, float), np.asarray(variances, float)
    usable = _is_usable(effects, errors) & (True if weights is None else weights > 0)
    effects, errors, cohorts = effects[usable], errors[usable], int(usable.sum())
    if not cohorts:
        return Pooled(note="no cohort has this figure with an interval")
    tau_squared = _between_cohorts(effects, errors)
    shares = 1 / (errors + tau_squared) if weights is None else weights[usable]
    shares = shares / shares.sum()
    mean, variance = shares @ effects, shares**2 @ (errors + tau_squared)
    error = np.sqrt(variance + (widening - 1) * shares**2 @ errors * (cohorts > 1))
    reach, p, i_squared = ndtri(0.975) * error, 2 * ndtr(-abs(mean) / error), np.nan
    if cohorts > 1:
        by_spread = max(np.sqrt(variance * _squares(effects, errors + tau_squared) / (cohorts - 1)), 1e-300)
        reach = max(reach, stdtrit(cohorts - 1, 0.975) * by_spread)
        p = max(p, 2 * stdtr(cohorts - 1, -abs(mean) / by_spread))
        # Higgins and Thompson's (2002) typical variance within a cohort, which keeps I squared true to tau squared.
        within = (cohorts - 1) * (1 / errors).sum() / (2 * np.triu(np.outer(1 / errors, 1 / errors), 1).sum())
        i_squared = float(tau_squared / (tau_squared + within))
    with np.errstate(over="ignore"):
        figures = back(mean + np.array([0, -reach, reach])).tolist()
    note = "" if usable.all() else f"from {cohorts} of {len(usable)} cohorts"
    return Pooled(*figures)._replace(
        tau_squared=tau_squared if cohorts > 1 else np.nan, i_squared=i_squared, cohorts=cohorts, note=note, p=float(p)
    )


def prediction_interval(estimates: ArrayLike, variances: ArrayLike, widening: float = 1.0) -> np.ndarray:
    """The ends of the range that should hold a further cohort's true figure 95% of the time.

    A few cohorts say little about the variance between them, so the range allows for every value of it, as far as
    the weighted sum of squares leaves that value plausible (as in Nagashima, Noma and Furukawa 2019).
    """
    from scipy.optimize import brentq

    effects, errors = np.asarray(estimates, float), np.asarray(variances, float)
    usable = _is_usable(effects, errors)
    if usable.sum() < FEWEST_TO_PREDICT:
        return np.full(2, np.nan)
    effects, errors = effects[usable], errors[usable]
    shares = _weights(effects, errors)
    shares /= shares.sum()
    edges = np.append(0, np.geomspace(1e-4, 1e5, 500) * (effects.var() + errors.min()))
    chances = np.diff(chdtrc(len(effects) - 1, _squares(effects, errors + edges[:, None])), prepend=0)
    between = np.append(0, (edges[1:] + edges[:-1]) / 2)
    spreads = np.sqrt(between + (widening * errors + between[:, None]) @ shares**2)
    reach = brentq(lambda reach: chances @ (2 * ndtr(reach / spreads) - 1) - 0.95, 0, spreads[-1])
    return shares @ effects + np.array([-reach, reach])


def _is_usable(effects: np.ndarray, errors: np.ndarray) -> np.ndarray:
    return np.isfinite(effects) & np.isfinite(errors) & (errors > 0)


def _weights(effects: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Each cohort's random-effects weight, which is 0 for one whose figure has no interval."""
    usable, weights = _is_usable(effects, errors), np.zeros(len(effects))
    weights[usable] = 1 / (errors[usable] + _between_cohorts(effects[usable], errors[usable]))
    return weights


def _squares(effects: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The weighted sum of squares about the weighted mean, for each row of ``variances``."""
    mean = (effects / variances).sum(axis=-1, keepdims=True) / (1 / variances).sum(axis=-1, keepdims=True)
    return ((effects - mean) ** 2 / variances).sum(axis=-1)


def _between_cohorts(effects: np.ndarray, errors: np.ndarray) -> float:
    """The variance at which the weighted sum of squares is what chance gives, or 0 if it is no more than that."""
    from scipy.optimize import brentq

    def excess(tau_squared: float) -> float:
        return float(_squares(effects, errors + tau_squared)) - (len(effects) - 1)

    # The sum only falls, and is below chance once the variance is that of the effects themselves.
    is_mixed = len(effects) > 1 and excess(0) > 0
    return float(brentq(excess, 0, 2 * effects.var(ddof=1), xtol=1e-15)) if is_mixed else 0.0


def as_logits(estimates: ArrayLike, variances: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Shares and their variances, on the scale of the pooling."""
    shares = np.asarray(estimates, float)
    with np.errstate(divide="ignore", invalid="ignore"):
        return logit(shares), np.asarray(variances, float) / (shares * (1 - shares)) ** 2


def pooled_share(
    estimates: ArrayLike, variances: ArrayLike, weights: np.ndarray | None = None, widening: float = 1.0
) -> Pooled:
    """`random_effects` of a figure such as C, pooled as logits so that the intervals stay between 0 and 1."""
    return random_effects(*as_logits(estimates, variances), expit, weights, widening)


def share_weights(estimates: ArrayLike, variances: ArrayLike) -> np.ndarray:
    """The weight that `pooled_share` gives each cohort."""
    return _weights(*as_logits(estimates, variances))


def hazard_ratios(
    design: pd.DataFrame, outcome: Outcome, strata: np.ndarray, study: np.ndarray, widening: float = 1.0
) -> pd.DataFrame:
    """A Cox model's table. Where several studies have enough events for one, each term's ratio is their summary.

    ``widening`` multiplies the variance of the last term, which is the score's.
    """
    table = cox_model(design, outcome, strata).widened(widening).table()
    studies = [
        study == name for name in np.unique(study) if outcome.event[study == name].sum() >= FEWEST_FOR_AN_INTERVAL
    ]
    fits = [cox_model(design[rows], outcome[rows], strata[rows]) for rows in studies if len(studies) > 1]
    for term in table.index if fits else ():
        logs, variances = np.transpose([(fit.coefficients[term], fit.variances[term]) for fit in fits])
        if (summary := random_effects(logs, variances, np.exp, widening=widening)).cohorts > 1:
            table.loc[term, "hazard_ratio":] = [*summary[:3], summary.p, summary.note or None]
    return table
