"""The `survsel apply` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from survsel.cli.options import (
    TIMES,
    cohort_options,
    compared_columns,
    comparison_options,
    open_each_cohort,
    read_rivals,
    read_signature,
    rival_files,
)
from survsel.cli.running import add_report, open_results, output_options, show_reading
from survsel.cohort.origin import DAYS_IN
from survsel.errors import InputError

if TYPE_CHECKING:
    from survsel.model.signature import Signature

_OF_MATCHING = ("scaling", "allow_missing", "drop_shared", "genes_only", "training_time_unit")
_FOR_APPLY = (*_OF_MATCHING, "times", "adjust", "by", "risk_groups")


@click.command()
@click.argument("signature", type=click.Path(exists=True, path_type=Path))
@cohort_options
@click.option("--times", help="Times, in the training unit, of survival probabilities, AUC and Brier score.", **TIMES)
@click.option("--training-time-unit", type=click.Choice(list(DAYS_IN)), help="For a signature that does not know it.")
@click.option(
    "--scaling",
    type=click.Choice(["auto", "training", "cohort"]),
    default="auto",
    help="Whose means and spreads standardise the genes.  [default: the cohort's own if training had several, "
    "and otherwise training's, if the values fit them]",
)
@click.option("--allow-missing", is_flag=True, help="Go on without signature genes that the data lack.")
@click.option("--drop-shared", is_flag=True, help="Leave out patients who were in training.")
@click.option("--genes-only", is_flag=True, help="Score by the genes alone, without the training covariates.")
@click.option(
    "--save-adapted", is_flag=True, help="Write adapted_signature.json, for single patients of this platform."
)
@click.option(
    "--bridge",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="For a self-normalising signature: the risk_scores.csv of samples that were also measured on its platform.",
)
@comparison_options
@output_options
def apply(**options: Any) -> None:
    """Score new cohorts with a frozen SIGNATURE, and give external figures where there are outcomes.

    SIGNATURE is a signature.json, the folder that holds it, or a CSV with the columns gene and coefficient.
    """
    from data_loaders.files.formats import read_table
    from survsel.analysis import application
    from survsel.cli.running import sentences_of, write_record
    from survsel.cohort.dataset import Account
    from survsel.model.signature import FEWEST_TO_SCALE, signature_file
    from survsel.storage.folder import digest

    path = signature_file(options["signature"])
    signature, rivals = read_signature(path), read_rivals(options["rivals"], beside=path.parent)
    with open_results(options | {"rivals": rival_files(options["rivals"])}, "apply") as staging:
        cohorts = open_each_cohort(options, **_reading(signature, rivals, options))
        if options["save_adapted"] and len(cohorts) > 1:
            raise InputError("--save-adapted fits the signature to one platform, so give one cohort at a time.")
        show_reading(cohorts.values())
        settings = {name: options[name] for name in _FOR_APPLY}
        bridge = options["bridge"] and read_table(options["bridge"], Account()).frame()
        result = application.apply(signature, cohorts, rivals=rivals, bridge=bridge, **settings)
        result.write(staging)
        if options["save_adapted"]:
            [adapted] = result.adapted.values()
            if adapted.scaling == "cohort":
                raise InputError(
                    f"--save-adapted needs a --bridge, or a cohort of at least {FEWEST_TO_SCALE} patients."
                )
            adapted.save(staging / "adapted_signature.json")
        datasets = list(cohorts.values())
        write_record(staging, "apply", options, datasets, signature_sha256=digest(path), **sentences_of(result))
        closing = add_report(result, staging, datasets, options)
    if options["save_adapted"]:
        closing += " The adapted signature is adapted_signature.json."
    click.echo(f"{result}\n\n{closing}")


def _reading(signature: "Signature", rivals: dict[str, "Signature | str"], options: dict[str, Any]) -> dict[str, Any]:
    """What the readers need to know of the formulas, to read a cohort as training was read."""
    formulas = [signature, *(rival for rival in rivals.values() if not isinstance(rival, str))]
    return {
        "preparation": signature.replay(options["scaling"]),
        "require_outcome": False,
        "prefer": signature.origin,
        "known_genes": list(dict.fromkeys(gene for formula in formulas for gene in formula.genes)),
        "known_symbols": {gene: symbol for formula in formulas for gene, symbol in formula.symbols.items()},
        "clinical_columns": [*signature.covariates, *signature.strata, *compared_columns(options, rivals)],
    }
