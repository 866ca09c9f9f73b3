"""Options that say which data to read, and the one function that reads them."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from survsel.cli.option_types import NAMES, split_names
from survsel.cli.run_options import Command
from survsel.cohort.origin import DAYS_IN, ENDPOINTS
from survsel.errors import InputError

if TYPE_CHECKING:
    from data_loaders import Dataset


def _file(text: str) -> dict[str, Any]:
    return {"type": Path, "metavar": "FILE", "help": text}


def _choice(words: Iterable[str]) -> click.Choice:
    return click.Choice(list(words), case_sensitive=False)


# Each is the parameter of `read_cohort` with the same name. None stands for an option that was not given.
_FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "expression": _file("Expression matrix, or one table that holds the outcome too."),
    "clinical": _file("Table with each patient's outcome and clinical columns."),
    "samples": _file("Table that maps sample IDs to patient IDs, if the two files need one."),
    "symbols": _file("Table of probes or gene IDs and their symbols."),
    "time": {
        "metavar": "COL",
        "help": "Column of follow-up times; A,B if the censored have their own.  [default: recognised]",
    },
    "event": {"metavar": "COL", "help": "Column of event status.  [default: recognised]"},
    "event_value": {"metavar": "V", "help": "The status that means an event; commas separate several."},
    "censored_value": {"metavar": "V", "help": "The status that means censored, if there are three or more."},
    "endpoint": {"type": _choice(ENDPOINTS), "help": "Picks an outcome, or says what plain columns measure."},
    "time_unit": {"type": _choice(DAYS_IN), "help": "Unit of the times.  [default: from the column's name]"},
    "keep": {"metavar": "COL=V1,V2", "multiple": True, "help": "Use only these patients; may be repeated."},
    "replicates": {
        "type": _choice(["mean", "first", "refuse", "separate"]),
        "help": "For several samples of a patient.  [default: average replicates, refuse unlike samples]",
    },
    "id_column": {"metavar": "COL", "help": "Column of patient or sample IDs.  [default: the one that matches]"},
    "label": {"metavar": "COL", "help": "Column of class labels, for the KNN objective."},
    "not_genes": NAMES | {"help": "Columns of the expression file that are no genes."},
    "as_genes": NAMES | {"help": "Columns that are genes, though they were set aside."},
    "genes_in": {"type": click.Choice(["rows", "columns"]), "help": "Where the genes are.  [default: found by ID]"},
    "transform": {
        "type": click.Choice(["auto", "none", "log2", "logcpm"]),
        "help": "Applied on reading.  [default: log2(x+1) if plainly unlogged; for apply, as in training]",
    },
    "encoding": {"metavar": "NAME", "help": "Such as mac-roman.  [default: UTF-8, UTF-16 or Windows-1252]"},
    "separator": {"metavar": "S", "help": "tab, comma, semicolon, bar, space or a character.  [default: recognised]"},
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark.  [default: recognised]"},
    "drop_negative_times": {"is_flag": True, "default": None, "help": "Drop patients whose time is negative."},
}


def _flag(name: str) -> str:
    return f"--{name.removesuffix('_column').replace('_', '-')}"


def file_options(command: Command) -> Command:
    """Add --expression, --clinical and the options that say how to read them."""
    for name, settings in reversed(_FILE_OPTIONS.items()):
        command = click.option(_flag(name), name, **settings)(command)
    return command


def cohort_options(command: Command) -> Command:
    """Add --dataset, --cohorts and the file options."""
    dataset = click.option("--dataset", metavar="A,B", help="Named data sets; `survsel datasets` lists them.")
    cohorts = click.option("--cohorts", **_file("Table of several cohorts: name, expression, clinical, role, options."))
    return dataset(cohorts(file_options(command)))


def open_cohort(options: dict[str, Any], **overrides: Any) -> "Dataset":
    """Read the data that a command's options name, pooling several cohorts. ``overrides`` go to `read_cohort`."""
    from data_loaders import read_cohort, read_cohorts
    from data_loaders.cohorts import load_named

    several, given = _sources(options)
    if several is None:
        return read_cohort(**given | overrides)
    if isinstance(several, list) and len(several) == 1:
        return load_named(several[0], **given)
    return read_cohorts(several, **given | overrides)


def open_each_cohort(options: dict[str, Any], **overrides: Any) -> dict[str, "Dataset"]:
    """As `open_cohort`, but each cohort by itself, under its name."""
    from data_loaders import read_each_cohort

    several, given = _sources(options)
    if several is None:
        data = open_cohort(options, **overrides)
        return {data.name: data}
    return read_each_cohort(several, **given | overrides)


def _sources(options: dict[str, Any]) -> tuple[Path | list[str] | None, dict[str, Any]]:
    """The cohorts file or the names of data sets, if either is given, and the reading options."""
    given = {name: options[name] for name in _FILE_OPTIONS if options.get(name) not in (None, ())}
    cohorts, names = options.get("cohorts"), split_names(options.get("dataset"))
    if names and cohorts:
        raise InputError("Give either --dataset or --cohorts. A row of the cohorts file may name a data set.")
    if names:
        if ignored := [_flag(name) for name in given if name not in ("symbols", "keep", "endpoint", "time_unit")]:
            raise InputError(f"--dataset cannot be combined with {', '.join(ignored)}, which only your own files take.")
        return names, given
    if cohorts:
        if ignored := [_flag(name) for name in given if name in ("expression", "clinical", "label")]:
            raise InputError(f"--cohorts lists survival cohorts and their files, so leave out {', '.join(ignored)}.")
        return cohorts, given
    if "expression" not in given:
        others = " or --dataset NAME, or several cohorts with --cohorts FILE" if "cohorts" in options else ""
        raise InputError(f"Name the data with --expression FILE{others}.")
    return None, given
