"""The commands `compare` and `reproduce`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from survsel.cli.options import COUNT, NAMES, SIZE, file_options, open_cohort, split_names
from survsel.cli.running import add_report, cluster, open_results, run_options
from survsel.errors import InputError

if TYPE_CHECKING:
    from data_loaders import Dataset
    from survsel.studies.results import Study


def run_study(command: str, study: Callable[..., "Study"], datasets: list["Dataset"], options: dict[str, Any]) -> None:
    """Run ``study`` on the data sets under the run options, write its files and print its summary."""
    from survsel.cli.running import write_record
    from survsel.storage.folder import stored_runs
    from survsel.storage.tables import write_tables

    out, overwrite = options["out"], options["overwrite"]
    # Where runs are stored they decide: a study that includes them all may rewrite the tables, and no other may.
    with open_results(options | {"overwrite": overwrite or bool(stored_runs(out))}, command) as staging:
        with cluster(options["scheduler"]):
            result = study(
                {data.name: (data, data.y) for data in datasets},  # a Dataset keeps the choices made on reading
                random_state=options["seed"],
                folder=out,
                overwrite=overwrite,
                n_jobs=options["jobs"],
            )
        if symbols := {probe: symbol for data in datasets for probe, symbol in data.symbols.items()}:
            result.features["symbol"] = result.features["feature"].map(symbols)
        write_tables(result.tables, staging)
        closing = add_report(result, staging, datasets, options)
        write_record(staging, command, result.settings, datasets)
    click.echo(f"{result}\n\n{closing}")


@click.command()
@click.option("--dataset", "--datasets", "names", multiple=True, metavar="A,B", help="Named data sets.")
@file_options
@click.option(
    "--optimizers",
    default="aoaga,efoaoa,aoa,ga",
    show_default=True,
    help="The first is tested against the others. Random search is added.",
    **NAMES,
)
@click.option("--runs", default=10, help="Random splits, the same for every optimizer.", **COUNT)
@click.option("--population", default=25, help="Candidates in each iteration.", **COUNT)
@click.option("--iterations", default=100, help="Iterations for each optimizer.", **COUNT)
@click.option("--evaluations", help="Evaluations for each optimizer, in place of equal iterations.", **COUNT)
@click.option("--genes", help="Size limit.  [default: 20 for survival, none for classes]", **SIZE)
@run_options
def compare(names: tuple[str, ...], optimizers: list[str] | None, **options: Any) -> None:
    """Compare optimizers on the same splits, with held-out scores and rank tests.

    Runs are stored as they end. Repeat the command to resume a study that was stopped.
    """
    from survsel.studies import comparison

    if not split_names(*names) and options["expression"] is None:
        raise InputError("Name the data with --dataset NAME or --expression FILE.")
    datasets = [open_cohort(options | {"dataset": name}) for name in split_names(*names)] or [open_cohort(options)]
    if not names:
        click.echo(f"{datasets[0].account}\n")
    study = partial(
        comparison.compare,
        optimizers=optimizers or [],
        runs=options["runs"],
        population=options["population"],
        iterations=options["iterations"],
        max_evaluations=options["evaluations"],
        max_features=options["genes"],
    )
    run_study("compare", study, datasets, options)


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
