"""``python -m benchmarks.subsets [SEEDS]``: how often each search finds the best known 5 or 10 of 600 genes."""

import sys
import time
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from abess.linear import CoxPHSurvivalAnalysis as Abess

from benchmarks.cohorts import NAMED
from data_loaders import load
from survsel import CoxObjective, search
from survsel.searching.memetic import FEW_TRIES, best_subsets, polish
from survsel.workers import one_thread

GENES, PENALIZER = 600, 0.1
SAME = 1e-4  # log-likelihoods this close belong to the same list


def one_gene(run):
    yield np.eye(1, run.n_features)


def restarts(loss, size: int, seconds: float, seed: int) -> np.ndarray:
    """The same local steps from random lists, for as long as given, and the same polish of the best ten."""
    rng, end, found = np.random.default_rng(seed), time.process_time() + seconds, {}
    while time.process_time() < end:
        mask, value = loss.descend(rng.permutation(loss.n_features) < size, size, FEW_TRIES)
        found[round(value, 5)] = mask
    return min((polish(loss, found[value]) for value in sorted(found)[:10]), key=lambda pair: pair[1])[0]


def by_abess(loss, size: int) -> np.ndarray:
    """The best of abess's lists under a few penalties, since it scales its own differently."""
    outcome, masks = np.column_stack((loss.sets.time, loss.sets.event)), []
    for alpha in (0, PENALIZER / 2, PENALIZER, PENALIZER * loss.n_samples / 2):
        with warnings.catch_warnings(action="ignore"):
            masks.append(Abess(support_size=[size], alpha=[alpha]).fit(loss.genes.T, outcome).coef_ != 0)
    return masks[loss(np.array(masks)).argmin()]


def runs(loss, size: int, seeds: int) -> Iterator[tuple[str, float, float]]:
    """The method, log-likelihood and CPU seconds of each run on one problem."""

    def timed(method, find, *arguments):
        start = time.process_time()
        mask = find(*arguments)
        return method, loss.log_likelihood(mask)[0], time.process_time() - start

    def with_steps(optimizer, seed):
        return best_subsets(loss, size, optimizer, random_state=seed).masks[-1]

    def alone(seed):
        return search(loss, loss.n_features, max_features=size, random_state=seed).mask

    yield timed("One gene, then local steps", with_steps, one_gene, 0)
    yield timed("abess", by_abess, loss, size)
    for seed in range(seeds):
        ours = timed("AOAGA with local steps", with_steps, "aoaga", seed)
        yield ours
        yield timed("Local steps from random lists, equal time", restarts, loss, size, ours[2], seed)
        yield timed("AOAGA alone", alone, seed)


def measure(cohorts: dict[str, tuple[pd.DataFrame, np.ndarray]], seeds: int) -> pd.DataFrame:
    rows = []
    for name, (X, y) in cohorts.items():
        loss = CoxObjective(PENALIZER).bind(X.iloc[:, :GENES], y)
        best_subsets(loss, 2, patience=1)  # loads the kernels
        rows += [(name, size, *run) for size in (5, 10) for run in runs(loss, size, seeds)]
    table = pd.DataFrame(rows, columns=["cohort", "size", "method", "log_likelihood", "seconds"])
    best = table.groupby(["cohort", "size"])["log_likelihood"].transform("max")
    return table.assign(shortfall=best - table["log_likelihood"], found=best - table["log_likelihood"] < SAME)


def show(table: pd.DataFrame) -> None:
    summary = table.groupby(["size", "method"]).agg(
        found=("found", "mean"),
        shortfall=("shortfall", "mean"),
        seconds=("seconds", "median"),
        longest=("seconds", "max"),
    )
    print(summary.round(3).to_string())
    by_problem = table.pivot_table("found", ["cohort", "size"], "method")
    print(by_problem.loc[by_problem["AOAGA with local steps"] < 1].round(2).to_string())
    worst = table.pivot_table("log_likelihood", ["cohort", "size"], "method", "min")
    print("Problems with a run below abess:", (worst["AOAGA with local steps"] < worst["abess"] - SAME).sum())


if __name__ == "__main__":
    with one_thread():
        named = {data.name: (data.X, data.y) for data in map(load, NAMED)}
        show(measure(named, int(sys.argv[1]) if len(sys.argv) > 1 else 10))
