"""The `survsel select` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from survsel.cli.cohort_options import cohort_options, open_cohort
from survsel.cli.option_types import COUNT, NAMES, SIZE, TIMES, WordOr
from survsel.cli.run_options import add_report, cluster, run_options
from survsel.errors import InputError

if TYPE_CHECKING:
    from data_loaders import Dataset
    from survsel.methods.result import Selection

_SHARED = ("optimizer", "population", "iterations")
_FOR_SELECTOR = ("penalizer", "pool_size", "refine", "calibrate", "covariates", "strata", "include", "engine", "ties")
_FOR_VALIDATE = ("baselines", "permutations", "times")


@click.command()
@cohort_options
@click.option("--covariates", help="Clinical columns kept in the model without penalty.", **NAMES)
@click.option("--strata", help="Clinical columns whose values get their own baseline hazard.", **NAMES)
@click.option("--include", help="Genes forced into the list.", **NAMES)
@click.option("--candidates", type=Path, metavar="FILE", help="Choose only among these genes, one on each line.")
@click.option("--genes", help="Exactly N genes; none sets no limit.  [default: tuned, at most 20]", **SIZE)
@click.option("--optimizer", default="aoaga", metavar="NAME", show_default=True, help="See `survsel optimizers`.")
@click.option("--population", default=25, help="Candidates in each iteration.", **COUNT)
@click.option("--iterations", default=100, help="Iterations of the search.", **COUNT)
@click.option(
    "--penalizer",
    default="auto",
    type=WordOr(click.FloatRange(min=0), "auto"),
    metavar="X",
    help="lifelines' ridge penalizer.  [default: tuned]",
)
@click.option("--pool", "pool_size", help="Genes kept by screening; none searches all.  [default: 60]", **SIZE)
@click.option("--refine/--no-refine", default=True, help="Swap genes after the search while that helps.")
@click.option("--calibrate/--no-calibrate", default=True, help="Rescale the score on inner held-out patients.")
@click.option("--engine", type=click.Choice(["fast", "lifelines"]), default="fast", help="What scores the subsets.")
@click.option("--ties", type=click.Choice(["efron", "breslow"]), default="efron", help="Rule for tied times.")
@click.option("--validate/--no-validate", default=True, help="Cross-validate the whole selection.")
@click.option("--folds", default=5, help="Outer folds.", **COUNT)
@click.option("--repeats", default=3, help="Repeats of the folds.", **COUNT)
@click.option(
    "--baselines",
    default="lasso,random",
    show_default=True,
    help="Any of lasso, elastic_net, univariate, ridge, random; or all, or none.",
    **NAMES,
)
@click.option("--permutations", default=0, type=click.IntRange(min=0), metavar="N", help="Shuffles for a p-value.")
@click.option("--times", help="Horizons of AUC and Brier score.  [default: quartiles of the event times]", **TIMES)
@run_options
def select(**options: Any) -> None:
    """Choose a short gene list, and measure on held-out patients how well it predicts."""
    from survsel.cli.record import write_record
    from survsel.storage.folder import results_folder

    out = options["out"]
    if not options["validate"]:
        _refuse_given(("folds", "repeats", *_FOR_VALIDATE), "with --no-validate")
    with results_folder(out, options["overwrite"], "select") as staging, cluster(options["scheduler"]):
        clinical = [*(options["covariates"] or []), *(options["strata"] or [])]
        data = open_cohort(options, clinical_columns=clinical)
        click.echo(f"{data.account}\n")
        if data.is_survival:
            result = _select_genes(data, clinical, options)
            result.to_csv(staging)
            write_record(staging, "select", options, [data], findings=result.findings, notes=result.notes)
            summary, closing = str(result), add_report(result, staging, data, options)
        else:
            summary, closing = _select_features(data, staging, options)
            write_record(staging, "select", options, [data])
    click.echo(f"{summary}\n\n{closing}")


def _select_genes(data: "Dataset", clinical: list[str], options: dict[str, Any]) -> "Selection":
    from data_loaders.files.name_list import read_name_list
    from survsel.evaluation.cross_validation import validate
    from survsel.methods.cox_selector import CoxSelector
    from survsel.methods.result import describe

    selector = CoxSelector(
        n_genes=options["genes"],
        random_state=options["seed"],
        candidates=None if options["candidates"] is None else read_name_list(options["candidates"]),
        **{name: options[name] for name in _SHARED + _FOR_SELECTOR},
    )
    X = data.with_clinical(clinical) if clinical else data.X
    if options["validate"]:
        settings = {name: options[name] for name in _FOR_VALIDATE}
        settings["baselines"] = [name for name in settings["baselines"] or [] if name != "none"]
        folds, repeats, seed, jobs = (options[name] for name in ("folds", "repeats", "seed", "jobs"))
        result: Selection = validate(selector, X, data.y, folds, repeats, seed, jobs, **settings)
    else:
        result = describe(selector.fit(X, data.y), X, data.y)
        result.findings.insert(0, "The list was not validated: nothing here shows how well it predicts.")
    result.add_symbols(data.symbols)
    return result


def _select_features(data: "Dataset", folder: Path, options: dict[str, Any]) -> tuple[str, str]:
    from survsel.cli.select_knn import select_labelled
    from survsel.reporting.class_selection import ClassSelection

    _refuse_given(("candidates", *_FOR_SELECTOR, *_FOR_VALIDATE), "for class labels")
    names = (*_SHARED, "seed", "jobs", "folds", "repeats", "validate")
    settings = {name: options[name] for name in names} | {"n_features": options["genes"]}
    summary, tables = select_labelled(data, folder, **settings)
    return summary, add_report(ClassSelection(tables, settings), folder, data, options)


def _refuse_given(names: tuple[str, ...], when: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) is click.core.ParameterSource.COMMANDLINE:
            raise InputError(f"{option.opts[0]} has no effect {when}. Leave it out.")
