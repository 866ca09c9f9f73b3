"""``python -m benchmarks.prediction real|abess|planted|steps|intervals [SEED]``: how well lists predict."""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.base import clone

from benchmarks.cohorts import DEVELOPMENT, planted, simulated
from data_loaders import load
from survsel import CoxSelector, apply, fit_baseline, validate
from survsel.metrics.concordance import harrell_c
from survsel.metrics.folds import repeated_folds
from survsel.workers import child_seeds, run_tasks

FOLDS, REPEATS = 5, 10
VARIANTS = {
    "Default": CoxSelector(),
    "No refinement": CoxSelector(refine=False),
    "No refinement, random search": CoxSelector("random", refine=False),
    "No refinement, GA": CoxSelector("ga", refine=False),
    "EFOAOA": CoxSelector("efoaoa"),
    "Cox coefficients (`penalizer=3`)": CoxSelector(penalizer=3.0),
    "No screening": CoxSelector(pool_size=None, calibrate=False),
    "Plain wrapper, 20 genes": CoxSelector(n_genes=20, penalizer=0.1, pool_size=None, refine=False, calibrate=False),
}


def show(table: pd.DataFrame) -> None:
    rows = [["", *table.columns], ["---"] * (table.shape[1] + 1)]
    rows += [
        [name, *(f"{value:.3f}" if abs(value) < 3 else f"{value:.1f}" for value in row)]
        for name, row in table.iterrows()
    ]
    print("\n".join(f"| {' | '.join(map(str, row))} |" for row in rows), end="\n\n", flush=True)


def held_out(model, X, y, fold) -> float:
    """C in one fold, for a selector or for "abess"."""
    train, test = X.iloc[fold.train], X.iloc[fold.test]
    if model == "abess":
        from abess.linear import CoxPHSurvivalAnalysis

        outcome = np.column_stack((y["time"], y["event"]))[fold.train]
        with warnings.catch_warnings(action="ignore"):
            fitted = CoxPHSurvivalAnalysis(support_size=[1, 2, 3, 5, 10, 20], cv=5).fit(train.to_numpy(), outcome)
        risk = test.to_numpy() @ fitted.coef_
    else:
        risk = clone(model).set_params(random_state=fold.seed).fit(train, y[fold.train]).predict(test)
    return harrell_c(risk, y["event"][fold.test], y["time"][fold.test])


def mean_c(model, data, seed: int) -> float:
    """On the folds that `validate` draws from this seed."""
    folds = repeated_folds(data.y["event"], FOLDS, child_seeds(seed, 2 + REPEATS)[2:])
    return np.nanmean(run_tasks(held_out, folds, (model, data.X, data.y), -1))


def figures(summary: pd.DataFrame) -> dict[str, float]:
    estimates = summary.set_index(["method", "metric"])["estimate"].sort_index()
    row = dict(summary.loc[summary["metric"] == "harrell_c", ["method", "estimate"]].to_numpy())
    return row | {
        "survsel - lasso": row["survsel"] - row["lasso"],
        "survsel genes": estimates["survsel", "n_genes"].item(),
        "lasso genes": estimates["lasso", "n_genes"].item(),
        "calibration slope": estimates["survsel", "calibration_slope"].item(),
    }


def real(seed: int) -> None:
    columns = {}
    for data in map(load, DEVELOPMENT):
        result = validate(CoxSelector(), data.X, data.y, FOLDS, REPEATS, seed, baselines="all")
        columns[data.name] = figures(result.summary)
    table = pd.DataFrame(columns)
    show(table.assign(mean=table.mean(axis=1), median=table.median(axis=1)))
    training, external = load("chop"), load("rchop")
    signature, lasso = (
        CoxSelector().fit(training.X, training.y).signature_,
        fit_baseline("lasso", training.X, training.y),
    )
    print(apply(signature, external.X, external.y, rivals={"lasso": lasso}))


def abess(seed: int) -> None:
    table = pd.DataFrame({data.name: {"abess": mean_c("abess", data, seed)} for data in map(load, DEVELOPMENT)})
    show(table.assign(mean=table.mean(axis=1)))


def planted_signals(seed: int) -> None:
    """Ten outcomes for each matrix, with one round of folds each."""
    cohorts = [load(name) for name in DEVELOPMENT]
    for kind in ("strong", "weak", "blocks"):
        columns = {}
        for data in cohorts:
            runs = [
                validate(CoxSelector(), data.X, planted(kind, data.X, draw), FOLDS, 1, draw, baselines="lasso")
                for draw in child_seeds(seed, REPEATS)
            ]
            rows = pd.DataFrame(figures(run.summary) for run in runs)
            columns[data.name] = dict(rows.mean()) | {"calibration slope": rows["calibration slope"].median()}
        table = pd.DataFrame(columns)
        print(kind)
        show(table.assign(mean=table.mean(axis=1)))


def steps(seed: int) -> None:
    cohorts = [load(name) for name in DEVELOPMENT]
    table = pd.DataFrame(
        {data.name: {name: mean_c(model, data, seed) for name, model in VARIANTS.items()} for data in cohorts}
    )
    show(table.assign(mean=table.mean(axis=1)))


def coverage(signal: str, seed: int) -> tuple[bool, float, float]:
    """Whether the interval holds the final list's C in 5,000 new patients, its width, and that C."""
    X, y = simulated(5240, 500, seed, signal)
    result = validate(CoxSelector(), X[:240], y[:240], random_state=seed, n_jobs=1, baselines=None, progress=False)
    figure, truth = result.summary.iloc[0], result.selector.score(X[240:], y[240:])
    return figure.lower <= truth <= figure.upper, figure.upper - figure.lower, truth


def intervals(seed: int) -> None:
    rows = {}
    for signal in ("none", "pathways", "genes"):
        covered, width, truth = np.array(run_tasks(coverage, child_seeds(seed, 100), (signal,), -1)).T
        rows[signal] = {"true C": truth.mean(), "coverage": covered.mean(), "median width": np.median(width)}
    show(pd.DataFrame(rows).T)
    data, means = load("dlbcl"), []
    for draw in child_seeds(seed, 36):
        y = np.random.default_rng(draw).permutation(data.y)
        means.append(validate(CoxSelector(), data.X, y, FOLDS, 1, draw, baselines=None).summary["estimate"][0])
    print(f"dlbcl with shuffled outcomes: mean C {np.mean(means):.3f}, standard deviation {np.std(means):.3f}")


if __name__ == "__main__":
    parts = {"real": real, "abess": abess, "planted": planted_signals, "steps": steps, "intervals": intervals}
    parts[sys.argv[1]](int(sys.argv[2]) if len(sys.argv) > 2 else 1000)
