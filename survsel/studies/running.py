"""The grid of data sets x protocols x runs x optimizers: what is stored is read, and the rest is run."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.cohort import Roles
from survsel.errors import InputError, listed, require_count
from survsel.optimizers import Proposer, optimizer_name, require_population, resolve_optimizer
from survsel.storage.files import PathName
from survsel.studies.store import Record, RunStore, data_digest, optimizer_definition
from survsel.studies.trials import Problem, Settings, Trial, run_trial, selected_columns
from survsel.workers import as_finished, child_seeds

Optimizers = str | Proposer | Sequence[str | Proposer] | Mapping[str, str | Proposer]
KEYS: list[str] = ["dataset", "protocol", "optimizer", "run"]


def checked_problems(datasets: Mapping[str, Any], roles: Roles) -> dict[str, Problem]:
    """Check every data set before the first run starts."""
    form = "datasets must map at least one name to a pair (X, y), such as {'dlbcl': (data.X, data.y)}."
    if not isinstance(datasets, Mapping) or not datasets:
        raise InputError(form)
    problems = {}
    for name, pair in datasets.items():
        if not isinstance(name, str) or not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(form)
        try:
            problems[name] = Problem.of(pair[0], pair[1], roles)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    return problems


def warnings_of(problems: dict[str, Problem]) -> list[str]:
    """What the checks changed, with the name of the data set, unless its reader has already put that first."""
    return [
        warning if warning.startswith(name) else f"{name}: {warning}"
        for name, problem in problems.items()
        for warning in problem.warnings
    ]


def labelled_optimizers(optimizers: Optimizers, population: int) -> dict[str, Proposer]:
    """Each optimizer under its label in the tables."""
    if not isinstance(optimizers, Mapping):
        given = [optimizers] if isinstance(optimizers, str) or callable(optimizers) else list(optimizers)
        labels = pd.Index(map(optimizer_name, given))
        if not labels.is_unique:
            repeated = listed(labels[labels.duplicated()])
            raise InputError(f"{repeated} repeats. List each optimizer once, or pass {{label: optimizer}}.")
        optimizers = dict(zip(labels, given, strict=True))
    labelled = {str(label): resolve_optimizer(optimizer) for label, optimizer in optimizers.items()}
    for label, optimizer in labelled.items():
        require_population(optimizer, population, label)
    return labelled


def run_grid(
    problems: dict[str, Problem],
    optimizers: dict[str, Proposer],
    protocols: Sequence[str],
    runs: int,
    settings: Settings,
    *,
    folder: PathName | None,
    overwrite: bool,
    n_jobs: int | None,
    progress: bool,
) -> list[Record]:
    """One record a run. Its seed depends on its number alone, so a study can later gain runs, data or optimizers."""
    seeds = child_seeds(settings.seed, require_count("runs", runs, 1))
    digests = {name: data_digest(problem) for name, problem in problems.items()}
    definitions = {label: optimizer_definition(optimizer) for label, optimizer in optimizers.items()}
    shared = settings.identity()
    plan: list[Record] = [
        dict(zip(KEYS, (name, protocol, label, run), strict=True))
        | {"data": digests[name], "definition": definitions[label], "settings": shared}
        for name, protocol, run, label in product(problems, protocols, range(1, runs + 1), optimizers)
    ]
    store = None if folder is None else RunStore(folder, plan, overwrite)
    outcomes: list[Any] = [store.get(identity) if store else None for identity in plan]

    for place, (name, problem) in enumerate(problems.items(), 1):
        due = [i for i, identity in enumerate(plan) if identity["dataset"] == name and outcomes[i] is None]
        trials = [Trial(optimizers[plan[i]["optimizer"]], plan[i]["protocol"], seeds[plan[i]["run"] - 1]) for i in due]
        label = f"{name} ({place}/{len(problems)})" if progress else None
        finished = as_finished(run_trial, trials, (problem.values, problem.y, settings), n_jobs, label)
        for turn, outcome in finished:
            outcomes[due[turn]] = outcome
            if store:
                store.put(plan[due[turn]], outcome)
    if store:
        store.drop_foreign()

    features = {name: np.array(problem.features, object) for name, problem in problems.items()}
    records = []
    for identity, outcome in zip(plan, outcomes, strict=True):
        names = features[identity["dataset"]]
        chosen = names[selected_columns(outcome)]
        sizes = {"selected": chosen, "n_selected": len(chosen), "n_features": len(names)}
        records.append({key: identity[key] for key in KEYS} | outcome | sizes)
    return records
