"""Finished runs on disk, one JSON file each, so that a killed study resumes.

A file holds ``format``, the ``survsel`` version, the run's ``identity`` (all that decides its outcome) and its
``outcome``. Later releases must go on reading every earlier format.
"""

import hashlib
import inspect
import json
from pathlib import Path
from typing import Any

import numpy as np

from survsel import __version__
from survsel.errors import InputError, listed
from survsel.optimizers import Proposer
from survsel.storage.files import PathName, plain, write_json
from survsel.storage.folder import STUDY_COMMANDS, earlier_results, stored_runs
from survsel.studies.trials import Problem

FORMAT = 1
Record = dict[str, Any]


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
