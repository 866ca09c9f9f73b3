"""The `survsel compare` command, and how a study is run from the command line."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from survsel.cli.cohort_options import file_options, open_cohort
from survsel.cli.option_types import COUNT, NAMES, SIZE, split_names
from survsel.cli.run_options import add_report, cluster, open_results, run_options
from survsel.errors import InputError

if TYPE_CHECKING:
    from data_loaders import Dataset
    from survsel.studies.results import Study


def run_study(command: str, study: Callable[..., "Study"], datasets: list["Dataset"], options: dict[str, Any]) -> None:
    """Run ``study`` on the data sets under the run options, write its files and print its summary."""
    from survsel.cli.record import write_record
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
