"""The cohorts that benchmarks run on: real ones, outcomes planted in real matrices, and simulated ones of any size."""

import os
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from data_loaders import Dataset, load, read_cohort, read_cohorts
from survsel.cohort.outcome import Outcome

NAMED = ["dlbcl", "lung", "dbcd", "chop", "vdv", "nsbcd"]
FAMILIES = {
    "glioma": [f"glioma_{name}" for name in ("freije", "phillips", "nutt", "ducray", "joo", "vital")],
    "ovarian": [f"ovarian_{name}" for name in ("emtab386", "gse51088", "gse19829")],
}


def _folder() -> Path:
    """It holds index.csv, and NAME.expression.tsv.gz and NAME.clinical.csv for each further cohort."""
    return Path(os.environ["SURVSEL_DATA"], "cohorts").resolve()


def _files(name: str) -> dict[str, Path]:
    return {"expression": _folder() / f"{name}.expression.tsv.gz", "clinical": _folder() / f"{name}.clinical.csv"}


@cache
def development() -> dict[str, Dataset]:
    """The six named cohorts, and the further ones that are large enough to cross-validate."""
    further = pd.read_csv(_folder() / "index.csv").query("alone")["name"]
    return {name: load(name) for name in NAMED} | {name: read_cohort(*_files(name).values()) for name in further}


@cache
def family(disease: str) -> Dataset:
    """The cohorts of one disease, pooled."""
    with TemporaryDirectory() as scratch:
        listing = Path(scratch, "cohorts.csv")
        pd.DataFrame({"name": name} | _files(name) for name in FAMILIES[disease]).to_csv(listing, index=False)
        return read_cohorts(listing)


def outcomes(risk: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Exponential survival under these log hazards, with about 40% censored."""
    death, censoring = rng.exponential(np.exp(-risk)), rng.exponential(1.5, len(risk))
    return Outcome(death <= censoring, np.minimum(death, censoring)).as_array()


def planted(kind: str, X: pd.DataFrame, seed: int) -> np.ndarray:
    """Outcomes for a real matrix.

    "strong": 5 genes of 0.8 log hazard per standard deviation. "weak": 100 genes, and "blocks": 3 blocks of 20
    correlated genes, with a standard deviation of 1 in all.
    """
    rng, genes = np.random.default_rng(seed), ((X - X.mean()) / X.std()).to_numpy()
    chosen = genes[:, rng.choice(X.shape[1], {"strong": 5, "weak": 100, "blocks": 3}[kind], replace=False)]
    if kind == "blocks":
        chosen = genes[:, np.argsort(-chosen.T @ genes)[:, :20]].mean(axis=2)
    risk = chosen / chosen.std(axis=0) @ rng.choice([-1, 1], chosen.shape[1])
    return outcomes(0.8 * risk if kind == "strong" else risk / risk.std(), rng)


def simulated(patients: int, genes: int, seed: int, signal: str = "pathways") -> tuple[pd.DataFrame, np.ndarray]:
    """Genes that each follow one of 20 pathways. Risk comes from three "pathways", five "genes" or "none"."""
    rng = np.random.default_rng(seed)
    pathways, values = rng.normal(size=(patients, 20)), np.empty((patients, genes))
    loadings = np.random.default_rng(0).uniform(0, 1, genes)  # the same in every cohort, so that one can test another
    for row in range(patients):
        values[row] = rng.normal(size=genes) + np.resize(pathways[row], genes) * loadings
    risk = {"pathways": 0.45 * pathways[:, :3], "genes": 0.5 * values[:, :5], "none": values[:, :0]}[signal].sum(axis=1)
    return pd.DataFrame(values, columns=[f"g{gene}" for gene in range(genes)], copy=False), outcomes(risk, rng)
