"""The `survsel inspect` command."""

import json
from typing import TYPE_CHECKING, Any

import click

from survsel.cli.cohort_options import cohort_options, open_cohort

if TYPE_CHECKING:
    from data_loaders import Dataset


@click.command()
@cohort_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def inspect(as_json: bool, **options: Any) -> None:
    """Show how files are read, without running a search."""
    data = open_cohort(options)
    assert data.y is not None
    covariates = [name for name in data.clinical if name not in data.endpoints and data.clinical[name].nunique() > 1]
    facts = _counts(data) | {"endpoint": data.origin.endpoint, "time_unit": data.origin.time_unit}
    lines = list(data.account.lines)
    if data.is_survival:
        shortest, longest = float(data.times.min()), float(data.times.max())
        facts["time_range"] = [shortest, longest]
        lines.append(f"Follow-up runs from {shortest:g} to {longest:g} {data.origin.time_unit or 'units'}.")
    else:
        facts["classes"] = len(set(data.y))
    if data.cohorts:
        facts["cohorts"] = {
            name: {"role": "test" if name in data.tests else "train"} | _counts(cohort)
            for name, cohort in data.cohorts.items()
        }
    if covariates:
        lines.append(f"Clinical columns for --covariates and --strata: {', '.join(covariates)}.")
    facts |= {"clinical_columns": covariates, "preparation": data.preparation, "account": data.account.to_dict()}
    click.echo(json.dumps(facts, indent=2) if as_json else "\n".join(lines))


def _counts(data: "Dataset") -> dict[str, Any]:
    events = int(data.y["event"].sum()) if data.y is not None and data.is_survival else None
    return {"patients": len(data.X), "events": events, "genes": data.X.shape[1]}
