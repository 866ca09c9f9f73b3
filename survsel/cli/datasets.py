"""The `survsel datasets` command."""

import click

from data_loaders.published.catalogue import CARRIERS, CATALOGUE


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
