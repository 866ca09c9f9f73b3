"""Optimizers compared on the same splits of the same data."""

from collections.abc import Mapping
from typing import Any

from survsel.cohort.cohort import Roles
from survsel.cohort.frames import Names, as_names
from survsel.errors import InputError
from survsel.optimizers import OPTIMIZERS
from survsel.storage.files import PathName
from survsel.studies.results import Study
from survsel.studies.running import Optimizers, checked_problems, labelled_optimizers, run_grid, warnings_of
from survsel.studies.tables import study_tables
from survsel.studies.trials import CONTROL, HONEST, Settings


def compare(
    datasets: Mapping[str, tuple[Any, Any]],
    optimizers: Optimizers = ("aoaga", "efoaoa", "aoa", "ga"),
    runs: int = 10,
    *,
    population: int = 25,
    iterations: int = 100,
    max_evaluations: int | None = None,
    max_features: int | str | None = "auto",
    test_share: float = 0.3,
    weight: float = 0.9,
    ridge: float = 8.0,
    n_neighbors: int = 5,
    as_genes: Names = None,
    replicates: str | None = None,
    random_state: int = 0,
    folder: PathName | None = None,
    overwrite: bool = False,
    n_jobs: int | None = 1,
    progress: bool = True,
) -> Study:
    """Run each optimizer, and random search as the control, on each data set.

    Each run draws a split that all optimizers share. They search its training rows, with no screening or refinement,
    and the subset is scored once on its test rows.

    Parameters
    ----------
    datasets : {name: (X, y)}
        y is an (event, time) array, for the Cox objective, or class labels, for KNN.
    optimizers : sequence of names, `Optimizer` instances or generator functions; or {label: one of these}
        The first is tested against each of the others in ``head_to_head``.
    runs : int
        How many splits are drawn of each data set.
    population : int
        How many lists the optimizer keeps at a time.
    iterations : int
        How many times the optimizer renews its lists.
    max_evaluations : int, optional
        Give every optimizer this many evaluations, in place of equal iterations.
    max_features : int, None or "auto"
        The size limit: by default 20 for survival, and none for classes.
    test_share : float
        The share of rows that each run sets aside.
    weight : float
        The weight of the error or likelihood against the share of features. A Cox search with a limit uses 1.
    ridge : float
        The Cox penalty is ridge x deaths / 2 x sum(b^2).
    n_neighbors : int
        How many of the nearest samples vote on a class.
    as_genes : list of str
        Columns of survival data to treat as genes although they look clinical or derived from the outcome.
    replicates : str, optional
        What to do with rows of survival data that are plainly one patient, as in `CoxSelector`.
    random_state : int
        The seed. The same seed gives the same result.
    folder : path, optional
        Store each run there as it ends, and resume from the runs it holds.
    overwrite : bool
        Replace stored runs that are no part of this study, which are otherwise refused.
    n_jobs : int
        Worker processes, -1 for all cores. Only the seconds depend on it.
    progress : bool
        Show a progress bar.

    Returns
    -------
    Study
        The tables of runs, ranks and tests. It prints as a summary.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from survsel import compare
    >>> study = compare({"wine": load_wine(return_X_y=True)}, ["aoaga", "ga"], runs=3, iterations=5, progress=False)
    >>> study.summary["optimizer"].tolist()
    ['aoaga', 'ga', 'random']
    """
    settings = Settings(
        population=population,
        iterations=iterations if max_evaluations is None else None,
        max_evaluations=max_evaluations,
        max_features=max_features,
        test_share=test_share,
        weight=weight,
        ridge=ridge,
        n_neighbors=n_neighbors,
        seed=random_state,
    )
    chosen = labelled_optimizers(optimizers, population)
    if not chosen:
        raise InputError("Name at least one optimizer to compare with random search.")
    chosen.setdefault(CONTROL, OPTIMIZERS[CONTROL])
    problems = checked_problems(datasets, Roles(as_genes=as_names(as_genes), replicates=replicates))
    records = run_grid(
        problems,
        chosen,
        [HONEST],
        runs,
        settings,
        folder=folder,
        overwrite=overwrite,
        n_jobs=n_jobs,
        progress=progress,
    )
    described = {"runs": runs, "optimizers": list(chosen), **settings.identity()}
    return Study("Comparison of optimizers", described, study_tables(records), warnings_of(problems))
