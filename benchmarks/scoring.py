"""One ridge Cox fit, on masks not seen before."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from lifelines import CoxPHFitter

from benchmarks.cohorts import simulated
from benchmarks.r import seconds_in_r
from benchmarks.timing import Row, best_time
from data_loaders import load
from survsel import CoxObjective

PENALIZER = 0.1


def per_mask(loss, size: int, count: int, rng: np.random.Generator) -> float:
    def fresh():
        masks = np.zeros((count, loss.n_features), bool)
        for mask in masks:
            mask[rng.choice(len(mask), size, replace=False)] = True
        return masks

    loss(fresh()[:1])
    return min(best_time(partial(loss, fresh()), 1) for _ in range(3)) / count


def by_lifelines(X, y, size: int, rng: np.random.Generator, covariates: int = 0, strata=None) -> float:
    def fit():
        frame = X.iloc[:, rng.choice(X.shape[1], size + covariates, replace=False)].assign(t=y["time"], e=y["event"])
        model = CoxPHFitter(penalizer=np.repeat([0, PENALIZER], [covariates, size]) if covariates else PENALIZER)
        with warnings.catch_warnings(action="ignore"):
            if strata is None:
                return best_time(lambda: model.fit(frame, "t", "e"), 1)
            return best_time(lambda: model.fit(frame.assign(s=strata), "t", "e", strata="s"), 1)

    return float(np.median([fit() for _ in range(1 if size > 200 else 5)]))


def by_coxph_fit(X, y, size: int) -> float:
    """Unpenalised, since coxph.fit has no penalty, and with its checks and residuals off."""
    setup = f"designs <- lapply(1:500, function(i) x[, sample(ncol(x), {size})]); control <- coxph.control()"
    call = 'for (z in designs) coxph.fit(z, y, NULL, NULL, NULL, control, NULL, "efron", NULL, resid = FALSE)'
    return seconds_in_r(setup, call, X.to_numpy(), y) / 500


def rows() -> Iterator[Row]:
    rng, data = np.random.default_rng(0), load("dlbcl")
    X, y = data.X, data.y
    loss = CoxObjective(PENALIZER).bind(X, y)
    for size, count in ((5, 500), (20, 500), (200, 25), (2000, 10)):
        task, ours = f"Cox fit, {size:,} genes of `dlbcl`", per_mask(loss, size, count, rng)
        yield Row(task, "lifelines", ours, by_lifelines(X, y, size, rng))
        if size == 20:
            yield Row(task, "R `coxph.fit`", ours, by_coxph_fit(X, y, size))
    tied, strata = y.copy(), np.arange(len(y)) % 3
    tied["time"] = np.floor(y["time"])
    ours = per_mask(CoxObjective(PENALIZER).bind(X, tied, X.iloc[:, :3], strata), 20, 500, rng)
    task = "Cox fit, 20 genes, heavy ties, 3 strata, 3 covariates"
    yield Row(task, "lifelines", ours, by_lifelines(X, tied, 20, rng, 3, strata))
    X, y = simulated(5000, 400, 1)
    ours = per_mask(CoxObjective(PENALIZER).bind(X, y), 20, 50, rng)
    yield Row("Cox fit, 20 genes, 5,000 patients", "lifelines", ours, by_lifelines(X, y, 20, rng))
