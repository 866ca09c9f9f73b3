"""run.json: which command wrote a folder, and which files there are still as it wrote them."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import msgspec

from survsel import __version__
from survsel.storage.files import write_json

RECORD = "run.json"


class _Versions(msgspec.Struct):
    survsel: str


class _InputFile(msgspec.Struct):
    name: str
    sha256: str


class _Input(msgspec.Struct):
    files: list[_InputFile] = []


class Record(msgspec.Struct):
    """The part of run.json that guards a folder. Version 0.1.0 wrote no ``sha256``."""

    command: str
    versions: _Versions
    files: list[str] = []
    sha256: dict[str, str] | None = None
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
    hashes = earlier.sha256 if earlier and earlier.sha256 else {}
    hashes |= {name: digest(folder / name) for name in names if name != RECORD}
    write_json(content | {"files": sorted([*hashes, RECORD]), "sha256": hashes}, path)


def record_report(page: Path, plots: Iterable[Path]) -> None:
    """Count a report.html and its plots/ among the results beside them, so that they go when those are replaced."""
    folder = page.parent
    record = read_record(folder)
    if page.name == "report.html" and record and record.sha256 is not None:
        beside = [f"plots/{plot.name}" for plot in plots if plot.parent.resolve() == folder.resolve() / "plots"]
        record_files(folder, record.command, [page.name, *beside])
