"""Selection, validation, metrics and apply, through the Python API."""

import time
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from abess.linear import CoxPHSurvivalAnalysis as Abess
from sksurv import metrics
from sksurv.linear_model import CoxnetSurvivalAnalysis

from benchmarks.cohorts import simulated
from benchmarks.r import seconds_in_r
from benchmarks.timing import Row, best_time
from data_loaders import load
from survsel import CoxSelector, apply, compare, validate
from survsel.cohort.outcome import Outcome
from survsel.metrics.accuracy import Observed
from survsel.metrics.folds import stratified_folds
from survsel.metrics.kaplan_meier import censoring_curve


def quickest_lasso(X, y) -> None:
    """The six Coxnet paths of a 5-fold search over 30 penalties, with no time spent on scoring them."""
    values = X.to_numpy()
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    with warnings.catch_warnings(action="ignore"):
        alphas = CoxnetSurvivalAnalysis(l1_ratio=1, n_alphas=30, alpha_min_ratio=0.2).fit(values, y).alphas_
        for rows, _ in stratified_folds(y["event"], 5, 0):
            CoxnetSurvivalAnalysis(l1_ratio=1, alphas=alphas).fit(values[rows], y[rows])


def by_cv_glmnet(X, y) -> float:
    return seconds_in_r("suppressMessages(library(glmnet))", 'cv.glmnet(x, y, family = "cox")', X.to_numpy(), y)


def selection_rows() -> Iterator[Row]:
    dlbcl = load("dlbcl")
    cohorts = {
        "`dlbcl`": (dlbcl.X, dlbcl.y),
        "158 x 8,659": simulated(158, 8659, 1),
        "158 x 8,659, 5 strong genes": simulated(158, 8659, 2, "genes"),
        "80 x 2,000": simulated(80, 2000, 3),
        "1,000 x 20,000": simulated(1000, 20000, 4),
    }
    for name, (X, y) in cohorts.items():
        task, ours = f"`CoxSelector().fit`, {name}", best_time(partial(CoxSelector().fit, X, y), 5)
        yield Row(task, "quickest lasso", ours, best_time(partial(quickest_lasso, X, y)))
        if name == "`dlbcl`":
            yield Row(task, "R `cv.glmnet`", ours, by_cv_glmnet(X, y))
            fit = partial(
                Abess(support_size=[1, 2, 3, 5, 10, 20], cv=5).fit,
                X.to_numpy(),
                np.column_stack((y["time"], y["event"])),
            )
            yield Row(task, "abess, 6 sizes, 5 folds", ours, best_time(fit, 1))


def worker_rows() -> Iterator[Row]:
    data = load("dlbcl")
    for task, call in {
        "`validate`, `dlbcl`, 10 x 5 folds, 2 warm workers": partial(validate, CoxSelector(), data.X, data.y, 5, 10),
        "`compare`, `dlbcl`, 20 runs, 2 warm workers": partial(
            compare, {"dlbcl": (data.X, data.y)}, ["aoaga"], runs=10
        ),
    }.items():
        two, one = (best_time(partial(call, n_jobs=jobs), 3, time.perf_counter) for jobs in (2, 1))
        yield Row(task, "1 worker", two, one)


def scoring_rows() -> Iterator[Row]:
    for patients in (240, 10000):
        X, y = simulated(patients, 100, 5)
        risk, times = X["g0"].to_numpy(), np.quantile(y["time"], [0.25, 0.5, 0.75])
        survival = np.exp(-np.outer(np.exp(risk), times))

        def ours(y=y, risk=risk, times=times, survival=survival):
            observed = Observed(Outcome.of(y), np.zeros(len(y), int), censoring_curve(Outcome.of(y)), times)
            return observed.discrimination(risk), observed.brier(survival)

        def theirs(y=y, risk=risk, times=times, survival=survival):
            metrics.concordance_index_censored(y["event"], y["time"], risk)
            metrics.concordance_index_ipcw(y, y, risk, tau=times[-1])
            metrics.cumulative_dynamic_auc(y, y, risk, times)
            metrics.integrated_brier_score(y, y, survival, times)

        yield Row(
            f"Both C, AUC and Brier, {patients:,} patients", "scikit-survival", best_time(ours), best_time(theirs)
        )
        signature = CoxSelector().fit(*simulated(240, 100, 6)).signature_
        yield Row(f"`apply` with outcomes, {patients:,} patients", "", best_time(partial(apply, signature, X, y)), None)


def rows() -> Iterator[Row]:
    yield from selection_rows()
    yield from scoring_rows()
    yield from worker_rows()
