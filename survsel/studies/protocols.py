"""The three experiments of the two papers, as their tables imply they were run."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import as_file, files
from typing import Any, NamedTuple

import pandas as pd

from survsel.cohort.cohort import Roles
from survsel.errors import InputError, listed, require_choice
from survsel.storage.files import PathName
from survsel.storage.tables import read_csv
from survsel.studies.results import Study
from survsel.studies.running import checked_problems, labelled_optimizers, run_grid, warnings_of
from survsel.studies.tables import study_tables
from survsel.studies.trials import CONTROL, HONEST, PAPER, Settings

# Beside each paper's own methods: the variant of AOA that its authors' code runs, and the control.
ADDED = ["aoa-code", CONTROL]


class Experiment(NamedTuple):
    """A paper's settings, number of runs and optimizers, the proposed one first."""

    title: str
    settings: Settings
    runs: int
    optimizers: str
    survival: bool = False
    printed: str | None = None  # the experiment whose published figures it shares


EXPERIMENTS = {
    "ewees2021-uci": Experiment(
        "Ewees et al. 2021, classification",
        Settings(population=25, iterations=100, test_share=0.25, weight=1.0, error="rmse"),
        runs=30,
        optimizers="aoaga,aoa,sma,hho,ga,mvo,ssa,mfo,goa,pso,gwo",
    ),
    "ewees2021-cox": Experiment(
        "Ewees et al. 2021, Cox model",
        Settings(population=25, iterations=100, test_share=0.3, weight=0.9, ridge=8.0),
        runs=30,
        optimizers="aoaga,aoa,sma,ga,hho,pso,ssa,mfo,goa",
        survival=True,
    ),
    "ewees2021-cox-scaled": Experiment(
        "Ewees et al. 2021, Cox model with a ridge that grows with the list",
        Settings(population=25, iterations=100, test_share=0.3, weight=0.9, ridge=8.0, scaled_ridge=True),
        runs=30,
        optimizers="aoaga,aoa,sma,ga,hho,pso,ssa,mfo,goa",
        survival=True,
        printed="ewees2021-cox",
    ),
    "ibrahim2021-uci": Experiment(
        "Ibrahim et al. 2021, classification",
        Settings(population=20, iterations=50, test_share=0.2, weight=0.9),
        runs=25,
        optimizers="efoaoa,efo,aoa,mrfo,bgwo,hgso,mpa,tlbo,sga,woa,ssa",
    ),
}


def published_figures(experiment: str) -> pd.DataFrame:
    """A paper's tables as printed: ``dataset``, ``optimizer``, ``measure``, ``published``, ``table`` and ``flag``."""
    require_choice("The experiment", experiment, EXPERIMENTS)
    name = (EXPERIMENTS[experiment].printed or experiment).replace("-", "_")
    with as_file(files("survsel.studies") / "published" / f"{name}.csv") as path:
        figures = read_csv(path).rename(columns={"method": "optimizer", "value": "published"})
    return figures.assign(optimizer=figures["optimizer"].str.lower(), flag=figures["flag"].where(figures["flag"] != ""))


def paper_datasets(experiment: str) -> list[str]:
    """The names of the data sets that a paper used."""
    return list(published_figures(experiment).query("measure == 'fitness_mean'")["dataset"].unique())


def reproduce(
    experiment: str,
    datasets: Mapping[str, tuple[Any, Any]],
    runs: int | None = None,
    *,
    random_state: int = 0,
    folder: PathName | None = None,
    overwrite: bool = False,
    n_jobs: int | None = 1,
    progress: bool = True,
) -> Study:
    """Run one of the papers' experiments with its optimizers, population and iterations.

    The classification experiments run twice on the same splits: under the papers' protocol, in which the test rows
    steer the search, and under the honest one.

    Parameters
    ----------
    experiment : {"ewees2021-uci", "ewees2021-cox", "ewees2021-cox-scaled", "ibrahim2021-uci"}
        The paper, and which of its experiments.
    datasets : {name: (X, y)}
        Those with a name in ``paper_datasets(experiment)`` are set beside the published figures.
    runs : int, optional
        By default the paper's number.
    random_state : int
        The seed. The same seed gives the same result.
    folder : path, optional
        Store each run there as it ends, and resume from the runs it holds.
    overwrite : bool
        Replace stored runs that are no part of this study, which are otherwise refused.
    n_jobs : int
        Worker processes, -1 for all cores.
    progress : bool
        Show a progress bar.

    Returns
    -------
    Study
        As from `compare`, with ``published`` and, for classes, ``leak``.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from survsel import reproduce
    >>> study = reproduce("ibrahim2021-uci", {"wine": load_wine(return_X_y=True)}, runs=1, progress=False)
    >>> study.rows("published", optimizer="efoaoa", measure="n_selected_best")["published"].item()
    7.0
    """
    figures, plan = published_figures(experiment), EXPERIMENTS[experiment]
    settings, runs = replace(plan.settings, seed=random_state), plan.runs if runs is None else runs
    problems = checked_problems(datasets, Roles())
    if unfit := [name for name, problem in problems.items() if bool(problem.y.dtype.names) != plan.survival]:
        needed = "survival outcomes" if plan.survival else "class labels"
        raise InputError(f"{experiment} needs {needed}, which these data sets lack: {listed(unfit)}.")
    optimizers = labelled_optimizers(plan.optimizers.split(",") + ADDED, settings.population)
    protocols = [HONEST] if plan.survival else [PAPER, HONEST]
    records = run_grid(
        problems,
        optimizers,
        protocols,
        runs,
        settings,
        folder=folder,
        overwrite=overwrite,
        n_jobs=n_jobs,
        progress=progress,
    )
    tables = study_tables(records)
    summary = tables["summary"]
    tables["published"] = _beside_published(summary[summary["protocol"] == protocols[0]], figures)
    if not plan.survival:
        tables["leak"] = _leak(summary)
    described = {"experiment": experiment, "runs": runs, "optimizers": list(optimizers), **settings.identity()}
    return Study(plan.title, described, tables, warnings_of(problems))


def _beside_published(summary: pd.DataFrame, figures: pd.DataFrame) -> pd.DataFrame:
    ours = summary[["dataset", "protocol", "optimizer", "fitness_mean", "fitness_std", "n_selected_mean"]].assign(
        accuracy_mean=summary["score_mean"],
        n_selected_best=summary["n_selected_min"],
        fitness_min=summary["fitness_best"],
        fitness_max=summary["fitness_worst"],
        selected_ratio=summary["n_selected_mean"] / summary["n_features"],
    )
    return ours.melt(["dataset", "protocol", "optimizer"], var_name="measure", value_name="ours").merge(figures)


def _leak(summary: pd.DataFrame) -> pd.DataFrame:
    paper, honest = (
        summary[summary["protocol"] == name].set_index(["dataset", "optimizer"]) for name in (PAPER, HONEST)
    )
    columns = {
        "paper_protocol_accuracy": paper["score_mean"],
        "honest_accuracy": honest["score_mean"],
        "inflation": paper["score_mean"] - honest["score_mean"],
        "all_features_accuracy": honest["score_all_features"],
    }
    return pd.DataFrame(columns).reset_index()
