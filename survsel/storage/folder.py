"""A folder of results that holds one run, changes only once a run has succeeded, and loses no other file.

Its run.json says which command wrote it, and which files there are still as it wrote them.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

import msgspec
from filelock import FileLock, Timeout

from survsel import __version__
from survsel.errors import InputError, listed
from survsel.storage.files import PathName, write_json

RECORD = "run.json"
STUDY_COMMANDS = ("compare", "reproduce")
_SCRATCH_PARTS = {"lock", "new", "old", "shown", "link"}


class _Versions(msgspec.Struct):
    survsel: str


class _InputFile(msgspec.Struct):
    name: str
    sha256: str


class _Input(msgspec.Struct):
    files: list[_InputFile] = []


class Record(msgspec.Struct):
    """The part of run.json that guards a folder."""

    command: str
    versions: _Versions
    files: list[str] = []
    sha256: dict[str, str] = {}
    inputs: dict[str, _Input] = {}


def digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def read_record(folder: Path) -> Record | None:
    """None if the folder has no run.json, or one that is not survsel's."""
    try:
        return msgspec.json.decode((folder / RECORD).read_bytes(), type=Record)
    except (FileNotFoundError, IsADirectoryError, msgspec.DecodeError):
        return None


def record_files(folder: Path, command: str, names: Iterable[str]) -> None:
    """Add these files of the folder, with their hashes, to its run.json, which is begun if there is none."""
    path = folder / RECORD
    content = {"command": command, "versions": {"survsel": __version__}}
    if path.exists():
        content |= json.loads(path.read_bytes())
    earlier = read_record(folder)
    hashes = earlier.sha256 if earlier else {}
    hashes |= {name: digest(folder / name) for name in names if name != RECORD}
    write_json(content | {"files": sorted([*hashes, RECORD]), "sha256": hashes}, path)


def record_report(page: Path, plots: Iterable[Path]) -> None:
    """Count a report.html and its plots/ among the results beside them, so that they go when those are replaced."""
    folder = page.parent
    record = read_record(folder)
    if page.name == "report.html" and record:
        beside = [f"plots/{plot.name}" for plot in plots if plot.parent.resolve() == folder.resolve() / "plots"]
        record_files(folder, record.command, [page.name, *beside])


@contextmanager
def results_folder(
    path: PathName, overwrite: bool, command: str, inputs: Iterable[PathName] = (), expected: Iterable[str] = ()
) -> Iterator[Path]:
    """Give a staging folder whose files, listed in a run.json, replace the earlier results if the block succeeds.

    Only files that the same ``command`` wrote, that are unchanged and that are none of the ``inputs`` are replaced or
    removed. A clash with any other is refused: at once for the ``expected`` names, and otherwise after the block.
    """
    folder, read = Path(path), [Path(file).expanduser() for file in inputs]
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    for other in folder.glob(".partial-????????"):
        _clear_if_abandoned(other)
    _replaceable(folder, [RECORD, *expected], overwrite, command, read)
    with _scratch_folder(folder) as scratch:
        staging = scratch / "new"
        staging.mkdir()
        yield staging
        names = {file.relative_to(staging).as_posix() for file in staging.rglob("*") if file.is_file()}
        record_files(staging, command, sorted(names))
        written = [*sorted(names - {RECORD}), RECORD]
        earlier = _replaceable(folder, written, overwrite, command, read + _recorded_inputs(staging, folder))
        _switch(scratch, earlier, written)


def stored_runs(folder: PathName) -> list[Path]:
    """The files of the runs stored in a study's folder."""
    paths = Path(folder, "runs").glob("run-*.json")
    return sorted(path for path in paths if re.fullmatch(r"run-[0-9a-f]{24}", path.stem))


def earlier_results(folder: Path) -> tuple[str | None, dict[str, bool]]:
    """The command whose results the folder holds, and whether each of their files is as it was written."""
    record = read_record(folder)
    if record is None:
        return None, {}
    present = [name for name in record.files if (folder / name).is_file()]
    return record.command, {
        name: name == RECORD or digest(folder / name) == record.sha256.get(name) for name in present
    }


def _replaceable(folder: Path, names: list[str], overwrite: bool, command: str, inputs: list[Path]) -> list[str]:
    """The earlier run's files, which make way for ``names``. Refuses if that would lose any other file."""
    earlier_command, earlier = earlier_results(folder)
    if earlier_command not in (None, command):
        raise InputError(f"{folder} holds the results of `survsel {earlier_command}`. Choose another folder.")
    if command not in STUDY_COMMANDS and stored_runs(folder):
        raise InputError(f"{folder} holds the runs of a study. Choose another folder.")
    taken = [name for name in dict.fromkeys([*names, *earlier]) if _is_taken(folder, name)]
    sources = {path.resolve() for path in inputs}
    if read := [name for name in taken if (folder / name).resolve() in sources]:
        raise InputError(
            f"The results would replace {listed(read)} in {folder}, which this run reads. Choose another folder."
        )
    if foreign := [name for name in taken if not earlier.get(name) or not _lies_in(folder, name)]:
        raise InputError(
            f"{folder} holds {listed(foreign)}, which survsel did not write or which changed since. Such files are "
            "never replaced, even with --overwrite. Move or rename them, or choose another folder."
        )
    if earlier and not overwrite:
        raise InputError(
            f"{folder} already holds results ({listed(earlier)}). Choose another folder, or add --overwrite "
            "(in Python, overwrite=True)."
        )
    return list(earlier)


def _lies_in(folder: Path, name: str) -> bool:
    """False if a link, or a step up, leads elsewhere."""
    return (folder / name).resolve() == folder.resolve() / name


def _is_taken(folder: Path, name: str) -> bool:
    parent = (folder / name).parent
    return os.path.lexists(folder / name) or parent.is_file() or not _lies_in(folder, name)


def _recorded_inputs(staging: Path, folder: Path) -> list[Path]:
    """Files in the folder with the name and hash of one that the new run read, by whichever path."""
    record = read_record(staging)
    assert record is not None
    files = [(folder / file.name, file.sha256) for source in record.inputs.values() for file in source.files]
    return [path for path, sha256 in files if path.is_file() and digest(path) == sha256]


@contextmanager
def _scratch_folder(folder: Path) -> Iterator[Path]:
    """A hidden folder inside ``folder``. It holds a lock, which the system frees if the process is killed."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(mkdtemp(prefix=".partial-", dir=folder))
    try:
        with FileLock(scratch / "lock"):
            yield scratch
    finally:
        _clear_if_abandoned(scratch)
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def _switch(scratch: Path, earlier: list[str], written: list[str]) -> None:
    """Make the folder show the new run in place of the old, in one step, until `_settle` moves its files in.

    Every result first becomes a link through ``shown``, which leads to the old run and is then turned to the new.
    Swapping the folder itself would move the user's files too, and strand a shell that stands in it.
    """
    folder, old, shown = scratch.parent, scratch / "old", scratch / "shown"
    for name in earlier:
        (old / name).parent.mkdir(parents=True, exist_ok=True)
    try:
        for name in earlier:
            os.link(folder / name, old / name)
        shown.symlink_to("old", target_is_directory=True)
    except OSError:
        # On a disk without links, a kill can leave part of a run in view. The next run makes it whole again.
        for name in earlier:
            (old / name).unlink(missing_ok=True)
            (folder / name).replace(old / name)
        (scratch / "new").replace(shown)
        return
    for path, target in [*((folder / name, shown / name) for name in {*earlier, *written}), (shown, scratch / "new")]:
        path.parent.mkdir(parents=True, exist_ok=True)
        (scratch / "link").symlink_to(os.path.relpath(target, path.parent), target_is_directory=path == shown)
        (scratch / "link").replace(path)


def _settle(scratch: Path) -> None:
    """Move in the files of the run that is shown. This can be repeated, and replaces nothing but `_switch`'s links."""
    sides = [scratch / name for name in ("old", "new", "shown")]
    source = scratch / ("shown" if (scratch / "shown").exists() else "old")
    for name in {file.relative_to(side) for side in sides for file in side.rglob("*") if file.is_file()}:
        path = scratch.parent / name
        is_link = path.is_symlink() and scratch.name in path.readlink().parts
        if (source / name).exists() and (is_link or not os.path.lexists(path)):
            path.parent.mkdir(parents=True, exist_ok=True)
            (source / name).replace(path)
        elif is_link:
            path.unlink()
    # The old run goes first, since without ``shown`` it would be taken for the one to keep.
    shutil.rmtree(scratch / "old", ignore_errors=True)


def _clear_if_abandoned(scratch: Path) -> None:
    if not scratch.is_dir() or not set(os.listdir(scratch)) <= _SCRATCH_PARTS:
        return
    try:
        with FileLock(scratch / "lock", timeout=0):
            _settle(scratch)
    except Timeout:
        raise InputError(
            f"Another run is writing to {scratch.parent}. Wait for it, or choose another folder."
        ) from None
    shutil.rmtree(scratch, ignore_errors=True)
