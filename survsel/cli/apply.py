"""The `survsel apply` command."""

from pathlib import Path
from typing import Any

import click

from survsel.cli.cohort_options import cohort_options, open_cohort
from survsel.cli.option_types import TIMES
from survsel.cli.run_options import add_report, output_options
from survsel.errors import InputError


@click.command()
@click.argument("signature", type=click.Path(exists=True, path_type=Path))
@cohort_options
@click.option("--times", help="Times, in the training unit, of survival probabilities, AUC and Brier score.", **TIMES)
@click.option(
    "--scaling",
    type=click.Choice(["auto", "training", "cohort"]),
    default="auto",
    help="Whose means and spreads standardise the genes.  [default: training's, if the values fit them]",
)
@click.option("--allow-missing", is_flag=True, help="Go on without signature genes that the data lack.")
@click.option("--drop-shared", is_flag=True, help="Leave out patients who were in training.")
@output_options
def apply(**options: Any) -> None:
    """Score a new cohort with a frozen SIGNATURE (a signature.json, or the folder that holds it).

    With outcomes, it also gives external figures.
    """
    import hashlib

    from survsel.cli.record import write_record
    from survsel.evaluation import external
    from survsel.model.signature import Signature
    from survsel.storage.folder import results_folder

    path, out = options["signature"], options["out"]
    path = path / "signature.json" if path.is_dir() else path
    signature = Signature.load(path)
    with results_folder(out, options["overwrite"], "apply") as staging:
        clinical = [*signature.covariates, *signature.strata]
        data = open_cohort(
            options,
            preparation=signature.preparation or {"transform": "none"},
            require_outcome=False,
            known_genes=signature.genes,
            clinical_columns=clinical,
        )
        if data.y is not None and not data.is_survival:
            raise InputError(f"{data.name} has class labels, but a signature predicts survival.")
        click.echo(f"{data.account}\n")
        X = data.with_clinical(clinical) if clinical else data.X
        if options["transform"] not in (None, "auto"):
            X.attrs.clear()  # the user has chosen the transform, so it need not be training's
        settings = {name: options[name] for name in ("times", "scaling", "allow_missing", "drop_shared")}
        result = external.apply(signature, X, data.y, **settings)
        result.add_symbols(data.symbols)
        result.to_csv(staging)
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        write_record(
            staging, "apply", options, [data], signature_sha256=digest, findings=result.findings, notes=result.notes
        )
        closing = add_report(result, staging, data, options)
    click.echo(f"{result}\n\n{closing}")
