"""run.json: what is needed to repeat a run."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from survsel.reporting.versions import versions
from survsel.storage.files import write_json
from survsel.storage.record import RECORD

if TYPE_CHECKING:
    from data_loaders import Dataset
    from survsel.reporting.results import Result


def sentences_of(result: "Result") -> dict[str, Any]:
    return {
        "verdict": result.verdict.text,
        "warnings": result.warnings,
        "findings": result.findings,
        "notes": result.notes,
    }


def write_record(folder: Path, command: str, settings: dict[str, Any], datasets: list["Dataset"], **more: Any) -> None:
    """Write the settings, the versions, and each input's account and hashes."""
    record = {
        "command": command,
        "versions": versions(),
        "settings": settings,
        "inputs": {
            data.name: data.account.to_dict() | {"source": data.source, "citation": data.citation} for data in datasets
        },
        **more,
    }
    write_json(record, folder / RECORD)
