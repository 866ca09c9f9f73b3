"""The `survsel select` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from survsel.cli.options import (
    COUNT,
    NAMES,
    SIZE,
    TIMES,
    WordOr,
    cohort_options,
    compared_columns,
    comparison_options,
    open_cohort,
    read_rivals,
    rival_files,
)
from survsel.cli.running import add_report, cluster, open_results, run_options, show_reading
from survsel.errors import InputError, listed

if TYPE_CHECKING:
    from data_loaders import Dataset
    from survsel.reporting.results import Selection

_SHARED = ("optimizer", "population", "iterations")
_OF_SEARCH = ("penalizer", "pool_size", "refine", "calibrate", "engine", "ties")
_FOR_SELECTOR = (*_OF_SEARCH, "covariates", "strata", "include", "filter_p", "panel", "self_normalising", "prior")
_FOR_VALIDATE = ("permutations", "times", "adjust", "by")


@click.command()
@cohort_options
@click.option("--covariates", help="Clinical columns kept in the model without penalty.", **NAMES)
@click.option("--strata", help="Clinical columns whose values get their own baseline hazard.", **NAMES)
@click.option("--include", help="Genes forced into the list.", **NAMES)
@click.option("--candidates", type=Path, metavar="FILE", help="Choose only among these genes, one on each line.")
@click.option(
    "--filter-p",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="P",
    help="Keep only genes whose own Cox test has a p-value below P, inside each fold.",
)
@click.option(
    "--prior",
    type=Path,
    multiple=True,
    metavar="FILE|tcga|tcga:TYPE",
    help="Borrow from other patients' z-scores by gene, such as another cohort's gene_tests.csv. May be repeated.",
)
@click.option("--gene-sets", type=Path, metavar="FILE.gmt|hallmark", help="Pathways to test, for pathways.csv.")
@click.option(
    "--panel",
    type=WordOr(click.IntRange(min=1), "shortest"),
    metavar="N|shortest",
    help="Make this panel the signature, and validate that choice.",
)
@click.option("--self-normalising", is_flag=True, help="Choose a list that needs no normalisation or reference genes.")
@click.option("--genes", help="Exactly N genes; none sets no limit.  [default: tuned, at most 20]", **SIZE)
@click.option("--optimizer", default="aoaga", metavar="NAME", show_default=True, help="See `survsel optimizers`.")
@click.option("--population", default=25, help="Candidates in each iteration.", **COUNT)
@click.option("--iterations", default=100, help="Iterations of the search.", **COUNT)
@click.option(
    "--penalizer",
    default="auto",
    type=WordOr(click.FloatRange(min=0), "auto"),
    metavar="X",
    help="lifelines' ridge penalizer.  [default: one for each gene, set from the data]",
)
@click.option("--pool", "pool_size", help="Genes kept by screening; none searches all.  [default: 40]", **SIZE)
@click.option("--refine/--no-refine", default=True, help="Improve the optimizer's lists by swapping genes.")
@click.option("--calibrate/--no-calibrate", default=True, help="Rescale the score to suit new patients.")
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
@click.option("--times", help="Horizons of AUC, Brier score and calibration.  [default: round ones]", **TIMES)
@comparison_options
@run_options
def select(**options: Any) -> None:
    """Choose a short gene list, and measure on held-out patients how well it predicts."""
    from survsel.cli.running import sentences_of, write_record

    if not options["validate"]:
        _refuse_given(("folds", "repeats", "baselines", "rivals", *_FOR_VALIDATE), "with --no-validate")
    with (
        open_results(options | {"rivals": rival_files(options["rivals"])}, "select") as staging,
        cluster(options["scheduler"]),
    ):
        rivals = read_rivals(options["rivals"])
        columns = [*(options["covariates"] or []), *(options["strata"] or []), *compared_columns(options, rivals)]
        forced = [*(options["include"] or []), *(options["as_genes"] or [])]
        data = open_cohort(options, clinical_columns=columns, as_genes=forced)
        show_reading([data])
        result = _select_genes(data, rivals, options) if data.is_survival else _select_features(data, options)
        result.write(staging)
        write_record(staging, "select", options, [data], **sentences_of(result))
        closing = add_report(result, staging, data, options)
    click.echo(f"{result}\n\n{closing}")


def _select_genes(data: "Dataset", rivals: dict[str, Any], options: dict[str, Any]) -> "Selection":
    from data_loaders.files.formats import read_name_list
    from survsel.analysis.description import describe
    from survsel.analysis.validation import named_rivals, validate
    from survsel.methods.cox_method import CoxMethod

    method = CoxMethod(
        n_genes=options["genes"],
        random_state=options["seed"],
        cohort="cohort" if data.cohorts else None,
        candidates=None if options["candidates"] is None else read_name_list(options["candidates"]),
        **{name: options[name] for name in _SHARED + _FOR_SELECTOR},
    )
    shown = {name: options[name] for name in ("risk_groups", "gene_sets")}
    if not options["validate"]:
        return describe(method.fit(data), data, **shown)
    baselines = named_rivals([name for name in options["baselines"] or [] if name != "none"])
    if taken := set(baselines) & set(rivals):
        raise InputError(f"The rival {listed(taken)} has the name of a baseline. Give it another.")
    settings = {name: options[name] for name in _FOR_VALIDATE}
    return validate(method, data, **_splits(options), baselines=baselines | rivals, **shown, **settings)


def _select_features(data: "Dataset", options: dict[str, Any]) -> "Selection":
    from survsel import KNNSelector, describe, validate

    of_survival = ("candidates", "baselines", "rivals", "risk_groups", "gene_sets", *_FOR_SELECTOR, *_FOR_VALIDATE)
    _refuse_given(of_survival, "for class labels")
    selector = KNNSelector(
        max_features=None if options["genes"] == "auto" else options["genes"],
        random_state=options["seed"],
        **{name: options[name] for name in _SHARED},
    )
    if options["validate"]:
        return validate(selector, data, **_splits(options))
    return describe(selector.fit(data.X, data.y), data)


def _splits(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in ("folds", "repeats")} | {
        "random_state": options["seed"],
        "n_jobs": options["jobs"],
    }


def _refuse_given(names: tuple[str, ...], when: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) is click.core.ParameterSource.COMMANDLINE:
            raise InputError(f"{option.opts[0]} has no effect {when}. Leave it out.")
