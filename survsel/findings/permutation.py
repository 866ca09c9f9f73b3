"""The permutation test: the whole cross-validation again, with the genes cut loose from their patients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from survsel.cohort.cohort import Cohort
from survsel.errors import counted
from survsel.evaluation.assessment import figure_table
from survsel.evaluation.held_out import OURS, HeldOut, given, patient_means
from survsel.metrics.concordance import harrell_c
from survsel.metrics.kaplan_meier import log_rank
from survsel.reporting.finding import Finding, Run


@dataclass(eq=False, repr=False)
class Permutation(Finding):
    permutations: pd.DataFrame
    validation: pd.DataFrame

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        if run.shuffles is None:
            return None
        rows = figure_table([{"metric": f"permutation_p_{name}", "estimate": p} for name, p in run.p_values.items()])
        return cls(run.origin, run.settings, run.shuffles, rows.assign(method=OURS, evaluation="cross-validated"))

    @property
    def smallest(self) -> float:
        return 1 / (self.settings.permutations + 1)

    def doubts(self) -> list[str]:
        p = self.validation["estimate"][0]
        # Too few shuffles alone are no evidence against the list.
        return [f"the permutation test does not rule out chance (p = {p:.2g})"] if p > max(0.05, self.smallest) else []

    def sentences(self) -> list[str]:
        of_c, of_groups = self.validation["estimate"]
        return [
            f"Against {counted(self.settings.permutations, 'shuffle')} of the genes, p = {of_c:.3g} for C and "
            f"p = {of_groups:.3g} for the risk groups' log-rank statistic."
            + (f" With so few, p cannot fall below {self.smallest:.3g}." if self.smallest > 0.05 else "")
        ]

    def methods(self) -> list[str]:
        return [
            f"One-sided p-values come from {counted(self.settings.permutations, 'permutation')} of the expression "
            "profiles among the patients, each of which reran the whole validation."
        ]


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
