"""The permutation test: the whole cross-validation again, with the genes cut loose from their patients."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from survsel.cohort.cohort import Cohort
from survsel.evaluation.held_out import OURS, HeldOut, given, patient_means
from survsel.metrics.concordance import harrell_c
from survsel.metrics.kaplan_meier import log_rank


def shuffled(cohort: Cohort, seed: int) -> Cohort:
    """The cohort with its rows of genes dealt out anew within strata. Outcomes, covariates and folds stay together."""
    rows = np.empty(len(cohort), int)
    drawn = np.lexsort((np.random.default_rng(seed).random(len(rows)), cohort.strata))
    rows[np.argsort(cohort.strata, kind="stable")] = cohort.rows[drawn]
    return replace(cohort, rows=rows)


def statistics(parts: Sequence[HeldOut], cohort: Cohort) -> dict[str, float]:
    """Held-out C, and the log-rank z of the patients above the median training score."""
    event, time, strata = cohort.outcome.event, cohort.outcome.time, cohort.strata
    concordances = [harrell_c(given(said[OURS].risk), event[rows], time[rows], strata[rows]) for rows, said in parts]
    percentile = given(patient_means(parts, OURS, "percentile", len(cohort)))
    rows = ~np.isnan(percentile)
    separation = log_rank(percentile[rows] > 50, event[rows], time[rows], strata[rows])
    return {"harrell_c": float(pd.Series(concordances).mean()), "log_rank": separation}


def p_value(observed: float, shuffles: pd.Series) -> float:
    """One-sided, counting the observed figure as one of the shuffles."""
    return np.nan if np.isnan(observed) else float((1 + (shuffles >= observed).sum()) / (1 + shuffles.count()))
