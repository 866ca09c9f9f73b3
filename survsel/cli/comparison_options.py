"""Options that say what a signature is compared with and adjusted for, and the files of signatures that they name."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from survsel.cli.option_types import NAMES
from survsel.cli.run_options import Command
from survsel.errors import InputError

if TYPE_CHECKING:
    from survsel.model.signature import Signature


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
    columns = [*(options["adjust"] or []), *filter(None, [options["by"]])]
    for rival in rivals.values():
        columns += [rival] if isinstance(rival, str) else [*rival.covariates, *rival.strata]
    return columns
