"""The `survsel inspect` command."""

import json
from typing import Any

import click

from survsel.cli.cohort_options import cohort_options, open_cohort


@click.command()
@cohort_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def inspect(as_json: bool, **options: Any) -> None:
    """Show how files are read, without running a search."""
    data = open_cohort(options)
    assert data.y is not None
    covariates = [name for name in data.clinical if name not in data.endpoints and data.clinical[name].nunique() > 1]
    facts: dict[str, Any] = {"patients": len(data.X), "events": None, "genes": data.X.shape[1]}
    lines = list(data.account.lines)
    if data.is_survival:
        shortest, longest = float(data.y["time"].min()), float(data.y["time"].max())
        facts |= {"events": int(data.y["event"].sum()), "time_range": [shortest, longest]}
        lines.append(f"Follow-up runs from {shortest:g} to {longest:g}.")
    else:
        facts["classes"] = len(set(data.y))
    if covariates:
        lines.append(f"Clinical columns for --covariates and --strata: {', '.join(covariates)}.")
    facts |= {"clinical_columns": covariates, "preparation": data.preparation, "account": data.account.to_dict()}
    click.echo(json.dumps(facts, indent=2) if as_json else "\n".join(lines))
