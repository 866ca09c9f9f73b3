"""The commands that only show something: `inspect`, `datasets` and `optimizers`."""

import json
from typing import TYPE_CHECKING, Any

import click

from data_loaders.published.catalogue import CARRIERS, CATALOGUE
from survsel.cli.options import cohort_options, open_cohort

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


@click.command()
@click.option("--sources", is_flag=True, help="Also show each set's citation, source and licence.")
def datasets(sources: bool) -> None:
    """List the named data sets."""
    line = "{:15}  {:14}  {:>7}  {:>8}  {:6}  {:9}  {}"
    click.echo(line.format("name", "kind", "samples", "features", "time", "copy", "note"))
    for name, entry in CATALOGUE.items():
        carrier = CARRIERS[entry.carrier]
        copy = "download" if carrier.address else "installed"
        unit = entry.time_unit or ""
        click.echo(line.format(name, entry.kind, entry.samples, entry.features, unit, copy, entry.note).rstrip())
        if sources:
            click.echo(f"{'':15}  {entry.citation}. From {carrier.source} (licence: {carrier.licence}).")


@click.command()
@click.option("--parameters", is_flag=True, help="Also show the parameters that Python can set, with their defaults.")
def optimizers(parameters: bool) -> None:
    """List the optimizers, with their sources."""
    from survsel.optimizers import OPTIMIZERS

    name_width = max(map(len, OPTIMIZERS))
    title_width = max(len(optimizer.title) for optimizer in OPTIMIZERS.values())
    for name, optimizer in OPTIMIZERS.items():
        click.echo(f"{name:{name_width}}  {optimizer.title:{title_width}}  {optimizer.citation}")
        if parameters:
            click.echo(f"{'':{name_width}}  {optimizer!r}")
