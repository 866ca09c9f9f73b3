"""``python -m benchmarks.knowledge PART [SEED]`` prints a table of docs/genes.md: gene tests, pathways and priors."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import false_discovery_control, rankdata

from benchmarks.cohorts import FAMILIES, family, outcomes, simulated
from benchmarks.prediction import show
from data_loaders import Dataset, read_cohort
from survsel import CoxSelector, InputError, gene_tests, validate
from survsel.cohort.cohort import Roles
from survsel.cohort.intake import training_cohort
from survsel.cohort.outcome import Outcome
from survsel.findings.pathways import set_scores
from survsel.methods.each_gene import cox_tests, gene_table
from survsel.methods.knowledge import FEWEST_IN_A_SET, as_gene_sets, by_gene_of, tcga_tables
from survsel.methods.overlap import agreement
from survsel.methods.prior import checked_prior
from survsel.methods.training import Training

DATA = Path(os.environ.get("SURVSEL_DATA", ""))
REACTOME = DATA / "annotation" / "ReactomePathways.gmt"
CANCERS = {
    "bladder": "BLCA",
    "breast": "BRCA",
    "colorectal": "COAD",
    "gastric": "STAD",
    "glioma": "GBM",
    "lung": "LUAD",
    "ovarian": "OV",
    "pancreas": "PAAD",
}
REPEATS, SHUFFLES = 5, 40


@cache
def cohorts(folder: str, in_tcga: bool = False) -> dict[str, Dataset]:
    """The prior was designed on those of ``cohorts``, and those of ``more`` were kept back."""
    found = {}
    for file in sorted((DATA / folder).glob("*.expression.tsv.gz")):
        name = file.name.split(".")[0]
        if ("tcga" in name) == in_tcga:
            clinical = pd.read_csv(file.with_name(f"{name}.clinical.csv"))
            time, status = (clinical.filter(regex=f"_{kind}$").columns[0] for kind in ("MONTHS", "STATUS"))
            with TemporaryDirectory() as scratch:
                outcome = clinical[["sample"]].assign(months=clinical[time], event=(clinical[status] == 1) * 1)
                outcome.to_csv(Path(scratch, "outcome.csv"), index=False)
                found[name] = read_cohort(file, Path(scratch, "outcome.csv"), time="months", event="event")
    return found


def outside_tcga() -> dict[str, Dataset]:
    return cohorts("cohorts") | cohorts("more")


def held_out(data: Dataset, prior, seed: int, baselines=None) -> pd.DataFrame:
    """(cohorts, methods): Harrell's C of 20 genes, and the calibration slope."""
    selector = CoxSelector(n_genes=20, prior=prior, cohort="cohort" if data.cohorts else None)
    result = validate(selector, data, None, 5, REPEATS, seed, 1, baselines=baselines, progress=False)
    rows = result.tables["by_cohort"].query("cohort != 'pooled'") if data.cohorts else result.summary.assign(cohort="")
    figures = rows.query("metric == 'harrell_c'").pivot_table("estimate", "cohort", "method", sort=False)
    slopes = result.summary.query("metric == 'calibration_slope'").set_index("method")["estimate"]
    return figures.eval("gain = survsel - without_prior").assign(slope=slopes["survsel"])


def by_cohort(measure: Callable[[Dataset, str], pd.DataFrame]) -> None:
    groups = {"Designed on": cohorts("cohorts"), "Kept back": cohorts("more")}
    groups["Left out"] = {disease: family(disease) for disease in FAMILIES}
    tables = {
        group: pd.concat(
            measure(data, CANCERS[name.split("_")[0]]).rename({"": name}) for name, data in members.items()
        ).drop(columns="shortest_panel", errors="ignore")
        for group, members in groups.items()
    }
    tables["All cross-validated"] = pd.concat([tables["Designed on"], tables["Kept back"]])
    show(pd.concat([tables["All cross-validated"], tables["Left out"]]))
    for summary in ("mean", "sem", "median"):
        print(summary)
        show(pd.DataFrame({group: table.agg(summary) for group, table in tables.items()}).T)


def prior(seed: int) -> None:
    by_cohort(lambda data, cancer: held_out(data, f"tcga:{cancer}", seed, "ridge"))


def wrong_prior(seed: int) -> None:
    z, rng = tcga_tables(), np.random.default_rng(seed)

    def gains(data: Dataset, cancer: str) -> pd.DataFrame:
        own = z[cancer].dropna()
        tables = {"alone": own, "reversed": -own, "shuffled": own.set_axis(rng.permutation(own.index))}
        return pd.DataFrame({name: held_out(data, table, seed)["gain"] for name, table in tables.items()})

    by_cohort(gains)


def overlap(seed: int) -> None:
    """How often a cohort's own column of TCGA is left out or refused, and how often a stranger's is."""
    z, rng, rows = tcga_tables(), np.random.default_rng(seed), {}

    def is_kept_out(X: pd.DataFrame, y: np.ndarray, cancer: str, prior: str) -> bool:
        try:
            return cancer not in checked_prior(prior, training_cohort(X, y, Roles()), X).record["tcga"]
        except InputError:
            return True

    for name, data in cohorts("cohorts", in_tcga=True).items():
        cancer, rows[name] = CANCERS[name.split("_")[0]], {}
        for size, draws in ((len(data.X), 1), (120, 10), (60, 10)):
            for label, X in {"as named": data.X, "renamed": data.X.reset_index(drop=True)}.items():
                parts = (rng.choice(len(X), size, replace=False) for _ in range(draws))
                found = [is_kept_out(X.iloc[part], data.y[part], cancer, "tcga") for part in parts]
                rows[name][f"{'all' if draws == 1 else size}, {label}"] = np.mean(found)
    show(pd.DataFrame(rows).T)
    strangers, own, pairs = [], [], []
    tests = {name: gene_tests(data).set_index("gene")[["z"]] for name, data in outside_tcga().items()}
    for name, data in outside_tcga().items():
        cohort = training_cohort(data, None, Roles())
        strangers += list(agreement(cohort, by_gene_of(cohort, z))["saw"])
        for other in (other for other in tests if other.split("_")[0] == name.split("_")[0]):
            (own if other == name else pairs).append(agreement(cohort, by_gene_of(cohort, tests[other]))["saw"].item())
    for label, flags in {"TCGA's columns": strangers, "Own tests": own, "Another cohort's tests": pairs}.items():
        print(f"{label}, outside TCGA: {sum(flags)} of {len(flags)} flagged")


def _on_ranks(training: Training, sets: list[np.ndarray]) -> np.ndarray:
    """The FDR of Wilcoxon's test of each set's genes against the others, which takes genes for independent."""
    z = gene_table(training).set_index("gene")["z"].reindex(training.cohort.genes).fillna(0)
    ranks, sizes = rankdata(z) - (len(z) + 1) / 2, np.array([len(own) for own in sets])
    sums = np.array([ranks[own].sum() for own in sets])
    return false_discovery_control(2 * ndtr(-np.abs(sums) / np.sqrt(sizes * (len(z) - sizes) * (len(z) + 1) / 12)))


def pathways(seed: int) -> None:
    """The share of shuffled runs with any FDR below 0.05, and of planted sets (hazard ratio 2.7) that come first."""
    rng, rows = np.random.default_rng(seed), []
    for data in outside_tcga().values():
        cohort = training_cohort(data, None, Roles())
        for label, source in {"Hallmark": "hallmark", "Reactome": REACTOME}.items():
            sets = [own for own in as_gene_sets(source, cohort).values() if len(own) >= FEWEST_IN_A_SET]
            places, unsorted = [cohort.genes.get_indexer(own) for own in sets], Training(cohort)
            scores = set_scores(unsorted, sets)[np.argsort(unsorted.cohort.rows)]
            for _ in range(SHUFFLES):
                training = Training(replace(cohort, y=cohort.y[rng.permutation(len(cohort))]))
                ours, planted = cox_tests(training, [scores[training.cohort.rows]]), rng.integers(len(sets))
                row = {"sets": label, "survsel": ours["fdr"].min() < 0.05}
                row["on ranks"] = _on_ranks(training, places).min() < 0.05
                training = Training(replace(cohort, y=Outcome.of(outcomes(scores[:, planted], rng))))
                z = cox_tests(training, [scores[training.cohort.rows]])["z"]
                rows.append(
                    row
                    | {
                        "planted first": z[planted] >= z.max() - 1e-9,
                        "in the first 5": z.rank(ascending=False)[planted] <= 5,
                    }
                )
    show(pd.DataFrame(rows).groupby("sets").mean())


def genes(seed: int) -> None:
    """With shuffled outcomes: the share of genes with p below 0.05, and of runs with any FDR below 0.05."""
    rng, rows = np.random.default_rng(seed), {}
    for name, data in outside_tcga().items():
        cohort = training_cohort(data, None, Roles())
        runs = [
            gene_table(Training(replace(cohort, y=cohort.y[rng.permutation(len(cohort))]))) for _ in range(SHUFFLES)
        ]
        rows[name] = np.mean([[(run["p"] < 0.05).mean(), run["fdr"].min() < 0.05] for run in runs], axis=0)
    table = pd.DataFrame(rows, ["p < 0.05", "any FDR < 0.05"]).T
    show(pd.concat([table, table.mean().to_frame("Mean").T]))


def _seconds(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = sum(os.times()[:4])
        work()
        times.append(sum(os.times()[:4]) - start)
    return min(times)


def timings(patients: int) -> None:
    """Processor seconds, for this many patients (in place of a seed) and 20,000 human genes."""
    X, y = simulated(patients, 20_000, 0)
    names = list(tcga_tables().index)
    X.columns = [*names, *X.columns[len(names) :]]
    runs, rows = 3 if patients <= 1000 else 1, {}
    gene_tests(X.iloc[:, :50], y)
    rows["gene_tests"] = {"Python": _seconds(lambda: gene_tests(X, y), runs)}
    with TemporaryDirectory() as scratch:
        table = Path(scratch, "table.parquet")
        X.assign(time=y["time"], event=y["event"]).rename(index="P{}".format).reset_index(names="id").to_parquet(table)
        for label, prior, sets in (("select", None, None), ("prior", "tcga:BRCA", None), ("gene sets", None, REACTOME)):
            line = [sys.executable, "-m", "survsel", "select", "--expression", table, "--jobs", "1", "--overwrite"]
            line += [
                "--out",
                Path(scratch, "out"),
                *["--prior", prior] * bool(prior),
                *["--gene-sets", sets] * bool(sets),
            ]
            work = partial(validate, CoxSelector(prior=prior), X, y, n_jobs=1, gene_sets=sets, progress=False)
            command = partial(subprocess.run, line, check=True, stdout=subprocess.DEVNULL)
            rows[label] = {"Python": _seconds(work, runs), "Command": _seconds(command, runs)}
    show(pd.DataFrame(rows).T)


if __name__ == "__main__":
    parts = (prior, wrong_prior, overlap, pathways, genes, timings)
    {part.__name__: part for part in parts}[sys.argv[1]](int(sys.argv[2]) if len(sys.argv) > 2 else 500)
