"""``python -m benchmarks.prediction PART [SEED]`` prints a table of docs/results.md: how well lists predict."""

import sys
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.cohorts import FAMILIES, NAMED, development, family, planted, simulated
from data_loaders import Dataset, load
from survsel import CoxSelector, apply, fit_baseline, validate
from survsel.cohort.outcome import Outcome
from survsel.methods.selection import CONSTANTS
from survsel.metrics.calibration import risk_slope
from survsel.metrics.concordance import harrell_c
from survsel.workers import child_seeds

FOLDS, REPEATS, FEW_REPEATS = 5, 10, 2
RIVALS = ["lasso", "ridge", "univariate", "random"]
VARIANTS = {
    "Default": {},
    "EFOAOA": {"optimizer": "efoaoa"},
    "Random search": {"optimizer": "random"},
    "AOAGA alone (`refine=False`)": {"refine": False},
    "Random search alone": {"optimizer": "random", "refine": False},
    "AOAGA alone on the observed events (`penalizer=3`)": {"penalizer": 3.0, "refine": False},
    "The same, unscreened (`penalizer=0.1`)": {"penalizer": 0.1, "pool_size": None, "refine": False},
}


def show(table: pd.DataFrame) -> None:
    rows = [["", *table.columns], ["---"] * (table.shape[1] + 1)]
    rows += [
        [name, *(f"{value:z.3f}" if abs(value) < 3 else f"{value:.1f}" for value in row)]
        for name, row in table.iterrows()
    ]
    print("\n".join(f"| {' | '.join(map(str, row))} |" for row in rows), end="\n\n", flush=True)


def figures(selector, X, y, repeats: int, seed: int, baselines=None) -> dict[str, float]:
    """Each method's cross-validated C, and the length and calibration slope of survsel's lists."""
    summary = validate(selector, X, y, FOLDS, repeats, seed, baselines=baselines, progress=False).summary
    ours = summary[summary["method"] == "survsel"].set_index("metric")["estimate"]
    row = dict(summary.loc[summary["metric"] == "harrell_c", ["method", "estimate"]].to_numpy())
    return row | {"genes": ours["n_genes"], "slope": ours["calibration_slope"]}


def overall(table: pd.DataFrame) -> pd.Series:
    """Means over the rows, but the median slope."""
    return table.mean().mask(table.columns == "slope", table.median())


def real(seed: int) -> None:
    rows = {name: figures(CoxSelector(), data.X, data.y, REPEATS, seed, RIVALS) for name, data in development().items()}
    table = pd.DataFrame(rows).T.eval("lead = survsel - lasso")
    groups = {"All": table, "The first six": table.loc[NAMED], "The others": table.drop(NAMED)}
    show(pd.concat([table, pd.DataFrame({name: overall(part) for name, part in groups.items()}).T]))
    print(
        "Standard error of the lead over cohorts:",
        {name: f"{part['lead'].sem():.3f}" for name, part in groups.items()},
    )


def left_out_c(seed: int, baselines=None, shuffle: bool = False) -> pd.DataFrame:
    """(cohorts, methods): C in each cohort when the others of its disease are the training set."""
    tables = []
    for data in map(family, FAMILIES):
        y = data.y.copy()
        for rows in data.clinical.groupby("cohort").indices.values() if shuffle else []:
            y[rows] = np.random.default_rng([seed, *rows]).permutation(y[rows])
        X, selector = data.with_clinical(["cohort"]), CoxSelector(cohort="cohort")
        result = validate(selector, X, y, random_state=seed, baselines=baselines, progress=False)
        tables.append(result.tables["by_cohort"].query("metric == 'harrell_c' and cohort != 'pooled'"))
    return pd.concat(tables).pivot_table("estimate", "cohort", "method", sort=False)


def from_one_cohort(data: Dataset, name: str) -> float:
    """The mean C in this cohort, scaled by itself, of the lists from each single other one."""
    new, found = data.cohorts[name], []
    standardised = (new.X - new.X.mean()) / new.X.std()
    for other in data.cohorts.keys() - {name}:
        signature = CoxSelector(candidates=list(new.X)).fit(data.cohorts[other]).signature_
        risk = standardised[signature.genes].fillna(0) @ signature.coefficients
        found.append(harrell_c(risk, Outcome.of(new.y)))
    return float(np.mean(found))


def left_out(seed: int) -> None:
    table = left_out_c(seed, RIVALS).eval("lead = survsel - lasso")
    table["one cohort"] = {name: from_one_cohort(data, name) for data in map(family, FAMILIES) for name in data.cohorts}
    show(pd.concat([table, table.mean().to_frame("Mean").T]))


def external(seed: int) -> None:
    training, new = load("chop"), load("rchop")
    rivals = {name: fit_baseline(name, training, random_state=seed) for name in ("lasso", "ridge")}
    print(apply(CoxSelector(random_state=seed).fit(training).signature_, new, rivals=rivals))


def planted_signals(seed: int) -> None:
    """Ten outcomes for each matrix, with one round of folds each."""
    for kind in ("strong", "blocks", "weak"):
        rows = {}
        for data in map(load, NAMED):
            draws = child_seeds(seed, REPEATS)
            runs = [figures(CoxSelector(), data.X, planted(kind, data.X, draw), 1, draw, "lasso") for draw in draws]
            rows[data.name] = overall(pd.DataFrame(runs))
        print(kind)
        show(pd.DataFrame(rows).assign(All=overall(pd.DataFrame(rows).T)))


def in_new_patients(patients: int, genes: int, signal: str, seed: int) -> dict[str, float]:
    X, y = simulated(patients + 1000, genes, seed, signal)
    training, (new, outcome) = (X[:patients], y[:patients]), (X[patients:], y[patients:])
    ours, twenty = (CoxSelector(n_genes=size).fit(*training) for size in ("auto", 20))
    lasso = apply(fit_baseline("lasso", *training), new, outcome).harrell_c.estimate
    slope = risk_slope(ours.predict(new), Outcome.of(outcome), np.zeros(len(new)))[0]
    ours_c, twenty_c = ours.score(new, outcome), twenty.score(new, outcome)
    return {"survsel": ours_c, "lasso": lasso, "genes": len(ours.genes_), "slope": slope, "behind": twenty_c - ours_c}


def simulations(seed: int) -> None:
    """``behind`` is the most by which a delivered list trails the list of 20."""
    rows = {}
    for signal in ("pathways", "genes"):
        for patients, genes in [(50, 2000), (150, 2000), (300, 20000), (2000, 2000)]:
            runs = pd.DataFrame(in_new_patients(patients, genes, signal, draw) for draw in child_seeds(seed, REPEATS))
            rows[f"{signal}, {patients:,} x {genes:,}"] = dict(overall(runs)) | {"behind": runs["behind"].max()}
    show(pd.DataFrame(rows).T)


def mean_figures(settings: dict, seed: int) -> pd.Series:
    runs = [figures(CoxSelector(**settings), data.X, data.y, FEW_REPEATS, seed) for data in development().values()]
    return overall(pd.DataFrame(runs))[["survsel", "genes", "slope"]]


def steps(seed: int) -> None:
    show(pd.DataFrame({name: mean_figures(settings, seed) for name, settings in VARIANTS.items()}).T)
    fits = [CoxSelector(random_state=seed).fit(data) for data in development().values()]
    gains = pd.concat([fit.steps_ for fit in fits]).groupby("step", sort=False)["gain"]
    show(pd.DataFrame({"mean gain": gains.sum() / len(fits), "cohorts": gains.agg(lambda gain: (gain > 1e-6).sum())}))


def constants(seed: int) -> None:
    X = load("dlbcl").X

    def measured() -> dict[str, float]:
        strong = [figures(CoxSelector(), X, planted("strong", X, draw), 1, draw) for draw in child_seeds(seed, 4)]
        strong = overall(pd.DataFrame(strong))
        elsewhere = {
            "left out": left_out_c(seed)["survsel"].mean(),
            "planted": strong["survsel"],
            "its genes": strong["genes"],
        }
        return dict(mean_figures({}, seed)) | elsewhere

    rows = {"Default": measured()}
    for module, name in CONSTANTS:
        value = getattr(module, name)
        for changed in (type(value)(value / 2), value * 2):
            with patch.object(module, name, changed):
                rows[f"`{name.lower()}` {changed:g}"] = measured()
    show(pd.DataFrame(rows).T)


def self_normalising(seed: int, repeats: int = 4) -> None:
    """What the constraint costs, on the same folds, with panels of 20 and of 10 genes."""
    rows = {}
    for name, data in development().items():
        for kind, selector in {"free": CoxSelector(), "constrained": CoxSelector(self_normalising=True)}.items():
            result = validate(selector, data.X, data.y, FOLDS, repeats, seed, baselines=None, progress=False)
            rows[kind, name] = result.tables["size_curve"].set_index("n_genes")["estimate"][[20, 10]]
    table = pd.DataFrame(rows).T
    free, constrained = table.loc["free"], table.loc["constrained"]
    cost = free - constrained
    show(
        pd.DataFrame({"free": free.mean(), "constrained": constrained.mean(), "cost": cost.mean(), "error": cost.sem()})
    )


def shuffles(seed: int) -> None:
    within = [
        figures(CoxSelector(), data.X, np.random.default_rng(draw).permutation(data.y), 1, draw)["survsel"]
        for data in development().values()
        for draw in child_seeds(seed, 4)
    ]
    across = [left_out_c(draw, shuffle=True)["survsel"].mean() for draw in child_seeds(seed, REPEATS)]
    runs = {"Cross-validated": pd.Series(within), "Left-out cohorts": pd.Series(across)}
    show(pd.DataFrame({name: values.agg(["mean", "sem", "std"]) for name, values in runs.items()}).T)


if __name__ == "__main__":
    parts = (real, left_out, external, planted_signals, simulations, steps, constants, self_normalising, shuffles)
    {part.__name__: part for part in parts}[sys.argv[1]](int(sys.argv[2]) if len(sys.argv) > 2 else 4000)
