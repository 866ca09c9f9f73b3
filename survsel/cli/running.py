"""Where a run computes and where its results go: the options, the report and run.json."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from survsel.errors import InputError

Command = Callable[..., Any]
REPORT = "report.html"
# What each command usually writes, so that a clash is refused before the work and not after it.
_STUDY_TABLES = "runs summary ranks friedman posthoc head_to_head convergence features"
_USUAL_TABLES = {
    "select": "genes risk_scores model_data history steps",
    "apply": "genes risk_scores",
    "compare": _STUDY_TABLES,
    "reproduce": f"{_STUDY_TABLES} published",
}
_VALIDATION_TABLES = "validation differences over_time folds frequencies size_curve kaplan_meier calibration"
if TYPE_CHECKING:
    from data_loaders import Dataset
    from survsel.reporting.results import Result


def output_options(command: Command) -> Command:
    """Add --out, --overwrite and --no-report."""
    command = click.option("--report/--no-report", default=True, help="Write report.html and plots/.")(command)
    command = click.option("--overwrite", is_flag=True, help="Replace earlier results in the folder.")(command)
    return click.option("--out", required=True, type=Path, metavar="DIR", help="Folder for the results.")(command)


def run_options(command: Command) -> Command:
    """Add the output options, --seed, --jobs and --scheduler."""
    for option in (
        click.option("--scheduler", metavar="ADDRESS", help="Run on the dask.distributed cluster at this address."),
        click.option("--jobs", type=int, default=-1, help="Worker processes.  [default: all cores]"),
        click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Seed of every draw."),
    ):
        command = option(command)
    return output_options(command)


def open_results(options: dict[str, Any], command: str) -> AbstractContextManager[Path]:
    """The staging folder for --out. No file that an option names is ever replaced."""
    from survsel.storage.folder import results_folder

    inputs = []
    for name, given in options.items():
        for path in given if isinstance(given, list | tuple) else [given]:
            if isinstance(path, Path) and name != "out":
                inputs.append(path / "signature.json" if path.is_dir() else path)
    expected = [f"{table}.csv" for table in _USUAL_TABLES[command].split()]
    if command in ("select", "apply"):
        expected.append("signature.json")
    if options.get("validate"):
        expected += [f"{table}.csv" for table in _VALIDATION_TABLES.split()]
    if options["report"]:
        expected += [REPORT, "plots/all.pdf"]
    return results_folder(options["out"], options["overwrite"], command, inputs, expected)


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Send joblib's tasks to a dask.distributed scheduler, if one is named."""
    if scheduler is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('--scheduler needs the cluster extra: run pip install ".[cluster]" in the clone.') from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No dask scheduler answers at {scheduler}: {error}") from error
    with client, parallel_config(backend="dask", wait_for_workers_timeout=3600):
        yield


def show_reading(datasets: Iterable["Dataset"]) -> None:
    """A line for each cohort, with what is not routine. Warnings come with the result, and the rest in the report."""
    from survsel.reporting.wording import wrapped

    for data in datasets:
        for cohort in data.cohorts.values() or [data]:
            lines = [*cohort.brief, *(f"Note: {note}" for note in cohort.account.notes)]
            click.echo("\n".join(map(wrapped, lines)))
    click.echo()


def add_report(result: Any, folder: Path, data: Any, options: dict[str, Any]) -> str:
    """Write report.html and plots/ unless told not to. Returns the command's last line."""
    if not options["report"]:
        return f"The results are in {options['out']}."
    from survsel.reporting.page import write_page
    from survsel.reporting.report import page_of

    page = page_of(result, data if isinstance(data, list) else [data], [file.name for file in folder.iterdir()])
    write_page(page, folder / REPORT, folder / "plots", options.get("jobs", -1))
    return f"The results are in {options['out']}. Start with {options['out'] / REPORT}."


def sentences_of(result: "Result") -> dict[str, Any]:
    return {
        "verdict": result.verdict.text,
        "warnings": result.warnings,
        "findings": result.findings,
        "notes": result.notes,
    }


def write_record(folder: Path, command: str, settings: dict[str, Any], datasets: list["Dataset"], **more: Any) -> None:
    """Write the settings, the versions, and each input's account and hashes."""
    from survsel.reporting.closing_sections import versions
    from survsel.storage.files import write_json
    from survsel.storage.folder import RECORD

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
