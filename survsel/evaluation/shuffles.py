"""The permutation test: the whole cross-validation again, with the genes cut loose from their patients."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from survsel.cohort.cohort import Cohort
from survsel.evaluation.held_out import OURS, HeldOut, Method, given, hold_out, patient_means
from survsel.evaluation.predictors import SurvivalFold
from survsel.methods.cox_method import CoxMethod
from survsel.methods.shared_products import SharedProducts
from survsel.metrics.concordance import harrell_c
from survsel.metrics.folds import Fold
from survsel.metrics.kaplan_meier import log_rank


def shuffled_run(
    method: Method[SurvivalFold],
    cohort: Cohort,
    like: CoxMethod,
    splits: Sequence[Fold],
    shared: SharedProducts | None,
    seed: int,
) -> dict[str, float]:
    """The `statistics` of one shuffle."""
    cohort = shuffled(cohort, seed)
    prepare = partial(SurvivalFold, cohort, like, np.zeros(0), with_panels=False, shared=shared)
    return statistics(hold_out({OURS: method}, prepare, splits, 1), cohort)


def shuffled(cohort: Cohort, seed: int) -> Cohort:
    """The cohort with its rows of genes dealt out anew within strata. Outcomes, covariates and folds stay together."""
    rows = np.empty(len(cohort), int)
    drawn = np.lexsort((np.random.default_rng(seed).random(len(rows)), cohort.strata))
    rows[np.argsort(cohort.strata, kind="stable")] = cohort.rows[drawn]
    return replace(cohort, rows=rows)


def statistics(parts: Sequence[HeldOut], cohort: Cohort) -> dict[str, float]:
    """Held-out C, and the log-rank z of the patients above the median training score."""
    outcome, strata = cohort.outcome, cohort.strata
    concordances = pd.Series([harrell_c(given(said[OURS].risk), outcome[rows], strata[rows]) for rows, said in parts])
    percentile = given(patient_means(parts, OURS, "percentile", len(cohort)))
    rows = ~np.isnan(percentile)
    separation = log_rank(percentile[rows] > 50, outcome[rows], strata[rows])
    # Cohorts count by their events, so that a tiny one cannot decide.
    weights = pd.Series([outcome[rows].n_events if len(cohort.studies) > 2 else 1 for rows, _ in parts])
    mean = (concordances * weights).mean() / weights[concordances.notna()].mean()
    return {"harrell_c": float(mean), "log_rank": separation}


def p_value(observed: float, shuffles: pd.Series) -> float:
    """One-sided, counting the observed figure as one of the shuffles."""
    return np.nan if np.isnan(observed) else float((1 + (shuffles >= observed).sum()) / (1 + shuffles.count()))
