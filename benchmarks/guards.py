"""``python -m benchmarks.guards [FOLDER]`` prints how often the guards fire on sound data, and what they cost.

FOLDER holds further real cohorts, as NAME.expression.tsv.gz and NAME.clinical.csv (sample, time, status, ...).
"""

import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cohorts import outcomes, simulated
from benchmarks.timing import best_time
from data_loaders import load
from survsel.cohort.cohort import Roles
from survsel.cohort.hgnc import human_genes
from survsel.cohort.intake import as_cohort
from survsel.cohort.leaks import find_non_genes
from survsel.cohort.names import find_names
from survsel.cohort.outcome import Outcome
from survsel.cohort.patients import without_shared
from survsel.cohort.repeats import find_repeats
from survsel.evaluation.shifts import find_outliers, find_shifts
from survsel.model.fingerprints import Fingerprints
from survsel.workers import one_thread

NAMED = ["dlbcl", "dlbcl_original", "lung", "dbcd", "vdv", "nsbcd", "chop", "rchop"]
Cohort = tuple[pd.DataFrame, np.ndarray, np.ndarray]


def real_cohorts(folder: Path | None) -> Iterator[Cohort]:
    for data in map(load, NAMED):
        yield data.X, data.y["event"], data.y["time"]
    for path in sorted(folder.glob("*.expression.tsv.gz")) if folder else []:
        X = pd.read_csv(path, sep="\t", index_col=0).T
        clinical = pd.read_csv(str(path).replace("expression.tsv.gz", "clinical.csv"), dtype={0: str})
        clinical = clinical.set_index(clinical.columns[0]).loc[X.index]
        yield X, clinical.iloc[:, 1].to_numpy(bool), clinical.iloc[:, 0].to_numpy(float)


def part(cohort: Cohort, rng: np.random.Generator) -> Cohort:
    """Some of a real cohort's patients, and a short list of its genes."""
    X, event, time = cohort
    rows = rng.permutation(len(X))[: rng.choice([30, 60, 200])]
    return X.iloc[rows, rng.permutation(X.shape[1])[: rng.choice([12, 30, 300])]], event[rows], time[rows]


def made_up(rng: np.random.Generator, patients: int) -> Cohort:
    """Correlated genes, as logs, unlogged or counts, of which the first has up to 3 log hazard per SD."""
    genes = rng.choice([12, 60, 300])
    z = 0.7 * (rng.normal(size=(patients, genes)) + np.tile(rng.normal(size=(patients, 3)), genes // 3))
    y, level = outcomes(rng.uniform(0, 3) * z[:, 0], rng), rng.uniform(0, 8, genes)
    values = [z + level, np.exp(z + level), rng.poisson(np.exp(z + level - 2))][rng.integers(3)]
    return pd.DataFrame(values.round(2)).add_prefix("G"), y["event"], np.ceil(y["time"] * rng.choice([3, 40, 1000]))


def reading_alarms(cohort: Cohort) -> dict[str, bool]:
    X, event, time = cohort
    values = X.to_numpy(float)
    return {
        "gene set aside": bool(find_non_genes(values, X.columns, Outcome(event, time))),
        "patients merged": bool((find_repeats(values, Outcome(event, time)) != np.arange(len(X))).any()),
    }


def applying_alarms(cohort: Cohort, old: int, new: int, rng: np.random.Generator) -> dict[str, bool]:
    """Train on some patients and apply a random formula to others, who have its genes alone."""
    X, event, time = cohort
    a, b = np.split(rng.permutation(len(X))[: old + new], [old])
    X = X.iloc[:, rng.permutation(X.shape[1])[: rng.choice([1, 3, 10, 20])]].reset_index(drop=True)
    X = X.loc[:, X.iloc[a].std() > 1e-9]
    centers, scales, values = X.iloc[a].mean().to_numpy(), X.iloc[a].std().to_numpy(), X.iloc[b].to_numpy(float)
    shifts = find_shifts(values, X.columns, centers, scales, rng.normal(size=X.shape[1]), old)
    marks = Fingerprints.take(X.index[a], X.iloc[a], Outcome(event[a], time[a]))
    return {
        "apply stopped": bool(shifts.reasons or find_outliers(values, X.columns, b, centers, scales)),
        "taken for training": bool(marks.match(X.index[b], X.iloc[b], Outcome(event[b], time[b])).any()),
    }


def between_cohorts() -> Iterator[tuple[str, Callable[[], object]]]:
    by_entrez = {key[1:]: symbol for key, (symbol, _) in human_genes().items() if re.fullmatch(r"X\d+", key)}
    ids, symbols = list(by_entrez)[:20_000], list(by_entrez.values())[:20_000]
    yield "Match 20,000 symbols to Entrez IDs", partial(find_names, symbols, ids, refuse_ties=False)
    cohorts = {str(seed): as_cohort(*simulated(200, 20_000, seed), Roles()) for seed in range(20)}
    yield "Find shared patients in 20 cohorts of 200 x 20,000", partial(without_shared, cohorts)


def main(folder: Path | None) -> None:
    rng, real = np.random.default_rng(0), list(real_cohorts(folder))
    sizes = [(rng.choice([50, 150, 500]), rng.choice([1, 2, 5, 20, 100, 500])) for _ in range(600)]
    trials = {
        "real cohorts": (reading_alarms(cohort) for cohort in real),
        "parts of real cohorts": (reading_alarms(part(cohort, rng)) for cohort in real * 20),
        "simulated cohorts": (reading_alarms(made_up(rng, rng.choice([30, 100, 500]))) for _ in range(600)),
        "splits of real cohorts": (
            applying_alarms(cohort, len(cohort[0]) * 2 // 3, new, rng) for cohort in real * 5 for new in (1, 3, 12, 500)
        ),
        "simulated new cohorts": (applying_alarms(made_up(rng, old + new), old, new, rng) for old, new in sizes),
    }
    print("| Sound data | False alarm | Cohorts | Of |\n|---|---|---|---|")
    for data, results in trials.items():
        for alarm, fired in pd.DataFrame(results).items():
            print(f"| {data} | {alarm} | {fired.sum()} | {len(fired)} |", flush=True)
    print("\n| Patients x genes | Columns, ms | Repeats, ms |\n|---|---|---|")
    for patients, genes in ((240, 7399), (500, 20000), (10000, 2000), (100, 450000)):
        X, y = simulated(patients, genes, 0)
        values, outcome = X.to_numpy(), Outcome(y["event"], np.ceil(y["time"] * 40))
        calls = partial(find_non_genes, values, X.columns, outcome), partial(find_repeats, values, outcome)
        print(f"| {patients:,} x {genes:,} |", *(f"{1e3 * best_time(call, 2):.0f} |" for call in calls))
    print("\n| Between cohorts | ms |\n|---|---|")
    for task, call in between_cohorts():
        print(f"| {task} | {1e3 * best_time(call, 2):.0f} |")


if __name__ == "__main__":
    with one_thread():
        main(Path(sys.argv[1]) if sys.argv[1:] else None)
