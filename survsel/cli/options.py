"""Options that several commands take: kinds of value, the data to read, and what a signature is compared with."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from data_loaders.options import OPTIONS
from survsel.cli.running import Command
from survsel.errors import InputError, listed

if TYPE_CHECKING:
    from data_loaders import Dataset
if TYPE_CHECKING:
    from survsel.model.signature import Signature


def split_names(*texts: str | None) -> list[str]:
    """The distinct names in comma-separated lists."""
    return list(dict.fromkeys(name for text in texts for part in (text or "").split(",") if (name := part.strip())))


class ListOf(click.ParamType):
    """Comma-separated values; None if there are none."""

    name = "list"

    def __init__(self, item: click.ParamType):
        self._item = item

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[Any] | None:
        return [self._item.convert(text, param, ctx) for text in split_names(value)] or None


class WordOr(click.ParamType):
    """A number, or one of a few words, of which "none" gives None."""

    name = "number"

    def __init__(self, number: click.ParamType, *words: str):
        self._number, self._words = number, words

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if (word := str(value).lower()) in self._words:
            return None if word == "none" else word
        return self._number.convert(value, param, ctx)


def with_repeats_merged(command: click.Command, args: list[str]) -> list[str]:
    """The arguments, with the values of a repeated list joined. Of any other option click would keep only the last."""
    options = [param for param in command.params if isinstance(param, click.Option)]
    twins = [click.Option([*option.opts, str(option.name)], multiple=True) for option in options if not option.is_flag]
    reader = click.Command(command.name, params=[*twins], add_help_option=False)
    given = reader.make_context(None, list(args), resilient_parsing=True, ignore_unknown_options=True).params
    merged = []
    for option in options:
        flag = option.opts[0]
        if flag in args and set(option.secondary_opts).intersection(args):
            raise InputError(f"{flag} and {option.secondary_opts[0]} contradict each other. Give one of them.")
        values = list(dict.fromkeys(given.get(str(option.name)) or ()))
        if len(values) < 2 or option.multiple:
            continue
        if not isinstance(option.type, ListOf):
            raise InputError(f"{flag} is given {len(values)} times ({listed(values)}). Give it once.")
        merged.append(f"{flag}={','.join(values)}")
    end = args.index("--") if "--" in args else len(args)
    return [*args[:end], *merged, *args[end:]]


COUNT: dict[str, Any] = {"type": click.IntRange(min=1), "metavar": "N", "show_default": True}
NAMES: dict[str, Any] = {"type": ListOf(click.STRING), "metavar": "A,B"}
SIZE: dict[str, Any] = {"type": WordOr(click.IntRange(min=1), "auto", "none"), "default": "auto", "metavar": "N|none"}
TIMES: dict[str, Any] = {"type": ListOf(click.FLOAT), "metavar": "T,U"}


def _flag(name: str) -> str:
    return f"--{name.removesuffix('_column').replace('_', '-')}"


def file_options(command: Command) -> Command:
    """Add --expression, --clinical and the options that say how to read them. None stands for one not given."""
    for name, kind, metavar, choices, text in reversed(OPTIONS.values()):
        by_kind: dict[str, dict[str, Any]] = {
            "file": {"type": Path},
            "choice": {"type": click.Choice(list(choices), case_sensitive=False)},
            "names": {"type": NAMES["type"]},
            "conditions": {"multiple": True},
            "flag": {"is_flag": True, "default": None},
        }
        command = click.option(_flag(name), name, metavar=metavar, help=text, **by_kind.get(kind, {}))(command)
    return command


def cohort_options(command: Command) -> Command:
    """Add --dataset, --cohorts and the file options."""
    dataset = click.option("--dataset", metavar="A,B", help="Named data sets; `survsel datasets` lists them.")
    about = "Table of several cohorts: name, expression, clinical, role, options."
    cohorts = click.option("--cohorts", type=Path, metavar="FILE", help=about)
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
    given = {name: options[name] for name in OPTIONS if options.get(name) not in (None, ())}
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


def comparison_options(command: Command) -> Command:
    """Add --rival, --adjust, --by and --risk-groups."""
    for option in (
        click.option("--risk-groups", type=click.IntRange(2, 3), default=2, metavar="2|3", help="[default: 2]"),
        click.option("--by", metavar="COL", help="A clinical column whose subgroups are compared."),
        click.option("--adjust", help="Clinical columns to adjust the gene score's hazard ratio for.", **NAMES),
        click.option(
            "--rival",
            "rivals",
            multiple=True,
            metavar="NAME=FILE|COL",
            help="Compare with another signature, a CSV of genes and coefficients, or a score in a clinical column.",
        ),
    ):
        command = option(command)
    return command


def read_signature(path: Path) -> "Signature":
    """A signature.json, or a table of genes and coefficients."""
    from dataclasses import replace

    import data_loaders
    from survsel.cohort.origin import Origin
    from survsel.model.signature import Signature

    with path.open("rb") as stream:
        is_json = path.suffix.lower() == ".json" or b"{" in stream.read(8)
    if is_json:
        return Signature.load(path)
    formula = data_loaders.read_formula(path)
    signature = Signature.from_coefficients(formula.coefficients, formula.centers, formula.scales)
    whole = path.with_name("signature.json")
    if path.name == "genes.csv" and whole.exists():  # a run's own table, which comes from the same patients
        signature = replace(signature, fingerprints=Signature.load(whole).fingerprints)
    return replace(signature, origin=Origin(symbols=formula.symbols))


def read_rivals(given: tuple[str, ...], beside: Path | None = None) -> dict[str, "Signature | str"]:
    """Each rival's signature or column. A bare name is a baseline stored ``beside`` the signature, or else a column."""
    from survsel.model.signature import signature_file

    rivals: dict[str, Signature | str] = {}
    for text in given:
        name, _, source = (part.strip() for part in text.partition("="))
        if not name or name in rivals:
            raise InputError(f"--rival {text} needs a name of its own, as in --rival published=formula.csv.")
        path = Path(source).expanduser() if source else Path(beside or "", f"{name}_signature.json")
        if path.suffix.lower() in (".json", ".csv", ".tsv", ".txt", ".xlsx") and source and not path.exists():
            raise InputError(f"The rival's file {path} does not exist. Check the path.")
        rivals[name] = read_signature(signature_file(path)) if path.exists() else source or name
    return rivals


def rival_files(given: tuple[str, ...]) -> list[Path]:
    paths = (Path(text.partition("=")[2].strip()).expanduser() for text in given if "=" in text)
    return [path for path in paths if path.exists()]


def compared_columns(options: dict[str, Any], rivals: dict[str, "Signature | str"]) -> list[str]:
    """The clinical columns that these options name, which a reader must not take for genes."""
    from survsel.evaluation.external import columns_of

    return [*(options["adjust"] or []), *filter(None, [options["by"]]), *columns_of(rivals)]
