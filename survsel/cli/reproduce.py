"""The `survsel reproduce` command."""

from functools import partial
from typing import Any

import click

from survsel.cli.compare import run_study
from survsel.cli.option_types import split_names
from survsel.cli.run_options import run_options


@click.command()
@click.argument("experiment")
@click.option("--datasets", "--dataset", "names", multiple=True, metavar="A,B", help="[default: all of the paper's]")
@click.option("--runs", type=click.IntRange(min=1), metavar="N", help="[default: the paper's 30 or 25]")
@run_options
def reproduce(experiment: str, names: tuple[str, ...], runs: int | None, **options: Any) -> None:
    """Rerun an experiment of the papers, beside its published figures.

    \b
    EXPERIMENT is one of:
      ewees2021-uci         AOAGA and 10 others on 20 classification sets
      ewees2021-cox         AOAGA and 8 others on two survival cohorts
      ewees2021-cox-scaled  The same, with a fitness that does not reward long lists
      ibrahim2021-uci       EFOAOA and 10 others on 18 classification sets

    In full, each takes roughly an hour of one core. Repeat the command to resume a study that was stopped.
    """
    from data_loaders import load
    from survsel.studies import protocols

    used_by_paper = protocols.paper_datasets(experiment)
    datasets = [load(name) for name in split_names(*names) or used_by_paper]
    run_study("reproduce", partial(protocols.reproduce, experiment, runs=runs), datasets, options)
