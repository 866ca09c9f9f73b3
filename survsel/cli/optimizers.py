"""The `survsel optimizers` command."""

import click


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
