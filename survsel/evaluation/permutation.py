"""The permutation test: the whole cross-validation again, with the genes cut loose from their patients."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from survsel.evaluation.outer_fold import Cohort, select_in_fold
from survsel.methods.cox_selector import CoxSelector
from survsel.metrics.concordance import harrell_c
from survsel.metrics.folds import Fold, repeated_folds
from survsel.metrics.kaplan_meier import log_rank
from survsel.model.clinical import as_names


def mean_held_out(values: Sequence[np.ndarray], folds: Sequence[Fold]) -> np.ndarray:
    """Each patient's mean over the folds that held that patient out."""
    rows = np.concatenate([fold.test for fold in folds])
    return np.bincount(rows, np.concatenate(values)) / np.bincount(rows)


def group_separation(percentile: np.ndarray, cohort: Cohort) -> float:
    """The log-rank z of those above the median training score."""
    return log_rank(percentile > 50, cohort.y["event"], cohort.y["time"], cohort.strata)


def run_permutation(
    selector: CoxSelector, cohort: Cohort, folds: int, repeat_seeds: Sequence[int], seed: int
) -> tuple[float, float]:
    """Held-out C and log-rank z for one shuffle within strata. Outcome and covariates move together."""
    source = np.empty(len(cohort.y), int)
    drawn = np.lexsort((np.random.default_rng(seed).random(len(source)), cohort.strata))
    source[np.argsort(cohort.strata, kind="stable")] = drawn
    frame = cohort.frame.copy(deep=False)
    for name in as_names(selector.covariates):
        frame[name] = cohort.frame[name].array.take(source)
    shuffled = Cohort(frame, cohort.y[source], cohort.strata)
    splits = repeated_folds(shuffled.y["event"], folds, repeat_seeds)
    concordances, percentiles = [], []
    for fold in splits:
        fitted, _, percentile = select_in_fold(selector, shuffled, fold)
        risk, y = fitted.signature_.predict(frame, new_levels="average")[fold.test], shuffled.y[fold.test]
        concordances.append(harrell_c(risk, y["event"], y["time"], cohort.strata[fold.test]))
        percentiles.append(percentile)
    return float(pd.Series(concordances).mean()), group_separation(mean_held_out(percentiles, splits), shuffled)


def p_value(observed: float, shuffled: pd.Series) -> float:
    """One-sided, counting the observed figure as one of the shuffles."""
    return np.nan if np.isnan(observed) else float((1 + (shuffled >= observed).sum()) / (1 + shuffled.count()))
