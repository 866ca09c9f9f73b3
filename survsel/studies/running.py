"""The grid of data sets x protocols x runs x optimizers. Each finished run is stored, so that a killed study resumes.

A file holds ``format``, the ``survsel`` version, the run's ``identity`` (all that decides its outcome) and its
``outcome``. Later releases must go on reading every earlier format.
"""

import hashlib
import inspect
import json
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survsel import __version__
from survsel.cohort.cohort import Roles
from survsel.errors import InputError, about, listed, require_count, with_subject
from survsel.optimizers import Proposer, optimizer_name, require_population, resolve_optimizer
from survsel.storage.files import PathName, plain, write_json
from survsel.storage.folder import STUDY_COMMANDS, earlier_results, stored_runs
from survsel.studies.trials import Problem, Settings, Trial, run_trial, selected_columns
from survsel.workers import as_finished, child_seeds

FORMAT = 1
Record = dict[str, Any]
Optimizers = str | Proposer | Sequence[str | Proposer] | Mapping[str, str | Proposer]
KEYS: list[str] = ["dataset", "protocol", "optimizer", "run"]


def data_digest(problem: Problem) -> str:
    """A hash of the values and outcomes, whatever their layout in memory."""
    digest = hashlib.sha256(str(problem.values.shape).encode())
    for row in problem.values:
        digest.update(np.where(np.isnan(row), np.nan, row).astype("<f8").tobytes())
    digest.update(json.dumps(problem.y.tolist()).encode())
    return digest.hexdigest()


def optimizer_definition(optimizer: Proposer) -> str:
    """Text that changes with an optimizer's parameters, or with the code of a user's function."""
    if not inspect.isfunction(optimizer):
        return repr(optimizer)
    try:
        code = inspect.getsource(optimizer)
    except OSError:
        code = repr((optimizer.__code__.co_code, optimizer.__code__.co_consts))
    return f"{code}{optimizer.__defaults__}{inspect.getclosurevars(optimizer).nonlocals}"


class RunStore:
    """The runs of one study. Runs in the folder that are not among those ``planned`` are refused or overwritten."""

    def __init__(self, folder: PathName, planned: list[Record], overwrite: bool):
        self._folder = Path(folder)
        command, _ = earlier_results(self._folder)
        if command not in (None, *STUDY_COMMANDS):
            raise InputError(f"{folder} holds the results of `survsel {command}`. Choose another folder.")
        wanted = set(map(self._path, planned))
        self._foreign = [path for path in stored_runs(folder) if path not in wanted]
        for path in self._foreign:
            if path.is_symlink() or self._path(_read(path)["identity"]) != path:
                raise InputError(f"{path} is not a run that survsel stored there. Move it, or choose another folder.")
        if self._foreign and not overwrite:
            stored = _read(self._foreign[0])["identity"]
            raise InputError(
                f"{folder} holds runs {_difference(stored, plain(planned))}. To resume, repeat the earlier settings "
                "and data; otherwise choose another folder, or add --overwrite (overwrite=True) to replace them."
            )

    def _path(self, identity: Record) -> Path:
        digest = hashlib.sha256(json.dumps(plain(identity), sort_keys=True).encode()).hexdigest()
        return self._folder / "runs" / f"run-{digest[:24]}.json"

    def get(self, identity: Record) -> Record | None:
        path = self._path(identity)
        return _read(path)["outcome"] if path.exists() else None

    def put(self, identity: Record, outcome: Record) -> None:
        content = {"format": FORMAT, "survsel": __version__, "identity": identity, "outcome": outcome}
        write_json(content, self._path(identity))

    def drop_foreign(self) -> None:
        """Remove the overwritten runs, once those that replace them are all stored."""
        for path in self._foreign:
            path.unlink(missing_ok=True)


def _read(path: Path) -> Record:
    try:
        content = json.loads(path.read_bytes())
        if content["format"] <= FORMAT:
            return {part: dict(content[part]) for part in ("identity", "outcome")}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The stored run {path} is damaged. Delete it, and the study will run it again.") from error
    raise InputError(f"{path} has format {content['format']}, but this survsel reads up to {FORMAT}. Upgrade survsel.")


def _difference(stored: Record, planned: list[Record]) -> str:
    """In words, why a stored run is none of the planned ones."""
    now, then = planned[0]["settings"], stored["settings"]
    if changed := [name for name in now | then if then.get(name) != now.get(name)]:
        changes = [f"{name} was {then.get(name)}, is now {now.get(name)}" for name in changed]
        return f"made with other settings ({listed(changes)})"
    for name, content, words in (
        ("dataset", "data", "made on other data"),
        ("optimizer", "definition", "made with another optimizer"),
    ):
        if not any(run[name] == stored[name] and run[content] == stored[content] for run in planned):
            return f"{words} ({stored[name]})"
    return f"that this study leaves out (such as run {stored['run']} under the {stored['protocol']} protocol)"


def checked_problems(datasets: Mapping[str, Any], roles: Roles) -> dict[str, Problem]:
    """Check every data set before the first run starts."""
    form = "datasets must map at least one name to a pair (X, y), such as {'dlbcl': (data.X, data.y)}."
    if not isinstance(datasets, Mapping) or not datasets:
        raise InputError(form)
    problems = {}
    for name, pair in datasets.items():
        if not isinstance(name, str) or not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(form)
        with about(name):
            problems[name] = Problem.of(pair[0], pair[1], roles)
    return problems


def warnings_of(problems: dict[str, Problem]) -> list[str]:
    """What the checks changed, with the name of the data set."""
    return [with_subject(name, warning) for name, problem in problems.items() for warning in problem.warnings]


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
