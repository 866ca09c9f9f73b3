"""Honest figures for a selection: every step is rerun inside each of repeated outer folds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from survsel.cohort.frames import as_frame
from survsel.cohort.outcome import as_outcome, outcome_array, require_events
from survsel.errors import InputError, require_choice, require_count
from survsel.evaluation.baselines import MODELS
from survsel.evaluation.evaluation import (
    OURS,
    Evaluated,
    Evaluation,
    as_horizons,
    group_curves,
    require_one_row_each,
    verdicts,
)
from survsel.evaluation.outer_fold import Cohort, FoldResult, run_fold
from survsel.evaluation.permutation import group_separation, mean_held_out, p_value, run_permutation
from survsel.methods.cox_selector import CoxSelector
from survsel.methods.result import Selection, describe
from survsel.methods.training import FEWEST_EVENTS
from survsel.metrics.accuracy import HARRELL
from survsel.metrics.calibration import calibration_table
from survsel.metrics.folds import repeated_folds
from survsel.metrics.horizons import time_grid
from survsel.metrics.stability import mean_jaccard, nogueira_index
from survsel.model.clinical import Names, as_names, stratum_labels
from survsel.workers import RandomState, child_seeds, run_tasks

BASELINES = (*MODELS, "random")
LABEL = "cross-validated"


@dataclass(eq=False, repr=False)
class Validation(Selection, Evaluated):
    """``selector`` is fitted on every patient; the figures are those of its procedure, on held-out patients.

    ``p_values`` has "harrell_c" and "log_rank" after a permutation test, and is empty otherwise.
    """

    settings: dict[str, Any]
    p_values: dict[str, float]


def validate(
    selector: CoxSelector,
    X: Any,
    y: Any,
    folds: int = 5,
    repeats: int = 3,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    *,
    baselines: Names = ("lasso", "random"),
    permutations: int = 0,
    times: Sequence[float] | None = None,
    progress: bool = True,
) -> Validation:
    """Cross-validate a selector, and fit a copy of it on every patient.

    Parameters
    ----------
    selector : CoxSelector
        It is not changed.
    X : DataFrame or array (n, columns)
    y : structured array (n,) of (event, time)
    folds, repeats : int
    random_state : int, Generator or None
        Of the folds and of the searches in them. The result does not depend on ``n_jobs``.
    n_jobs : int
        Worker processes; -1 is one for each core.
    baselines : list of str, or "all"
        Among "lasso", "elastic_net", "univariate", "ridge" and "random".
    permutations : int
        Shuffles for a permutation test. Each reruns the selection in every fold.
    times : list of float, optional
        Horizons of the AUC and Brier score; by default the quartiles of the event times.
    """
    if not isinstance(selector, CoxSelector):
        raise InputError(f"validate takes a CoxSelector, not {type(selector).__name__}.")
    names = list(BASELINES) if as_names(baselines) == ["all"] else as_names(baselines)
    for name in names:
        require_choice("A baseline", name, BASELINES)
    require_count("permutations", permutations, 0)
    cohort = _checked_cohort(selector, X, y, require_count("folds", folds, 2))
    event, time = cohort.y["event"], cohort.y["time"]
    horizons = as_horizons(times, event, time)
    list_seed, shuffle_seed, *repeat_seeds = child_seeds(random_state, 2 + require_count("repeats", repeats, 1))
    splits, grid, unfitted = repeated_folds(event, folds, repeat_seeds), time_grid(horizons), clone(selector)

    # Fitted first and here, so that bad input is refused before any worker starts.
    selection = describe(clone(selector).fit(X, cohort.y), cohort.frame, cohort.y)
    shared = (unfitted, cohort, grid, names, list_seed)
    results = run_tasks(run_fold, splits, shared, n_jobs, "Validating" if progress else None)

    evaluation = Evaluation([result.scores for result in results], event, LABEL)
    tables = selection.tables | evaluation.tables(horizons)
    percentile = mean_held_out([result.percentile for result in results], splits)
    groups = np.where(percentile > 50, "high", "low")
    tables["risk_scores"] = tables["risk_scores"].assign(held_out_risk=percentile, held_out_group=groups)
    tables["kaplan_meier"] = group_curves(groups, event, time, LABEL)
    middle = horizons[len(horizons) // 2]
    predicted = mean_held_out([result.survival[:, grid == middle][:, 0] for result in results], splits)
    tables["calibration"] = calibration_table(predicted, event, time, middle).assign(evaluation=LABEL)
    tables |= _fold_tables(results, evaluation, folds)
    stability = _add_stability(tables, results, selection.selector)

    findings, p_values = verdicts(tables), {}
    findings[0] += f" From {repeats} x {folds} folds that each reran the whole selection."
    if permutations:
        label, seeds = "Permuting" if progress else None, child_seeds(shuffle_seed, permutations)
        shuffles = run_tasks(run_permutation, seeds, (unfitted, cohort, folds, repeat_seeds), n_jobs, label)
        null = tables["permutations"] = pd.DataFrame(shuffles, columns=["harrell_c", "log_rank"])
        observed = {"harrell_c": tables["validation"]["estimate"][0], "log_rank": group_separation(percentile, cohort)}
        p_values = {name: p_value(value, null[name]) for name, value in observed.items()}
        _add_figures(tables, [(OURS, f"permutation_p_{name}", value) for name, value in p_values.items()])
        findings.append(
            f"Against {permutations} shuffles of the genes, p = {p_values['harrell_c']:.3g} for C and "
            f"p = {p_values['log_rank']:.3g} for the risk groups' log-rank statistic."
        )
    notes = list(dict.fromkeys(selection.notes + [note for result in results for note in result.notes]))
    if selection.signature.strata and {"lasso", "elastic_net"} & set(names):
        notes.append("Coxnet has no strata, so they entered the lasso and the elastic net as unpenalised indicators.")
    settings = {"folds": folds, "repeats": repeats, "random_state": random_state, "baselines": names}
    settings |= {"permutations": permutations, "times": horizons.tolist()}
    findings += [stability, *selection.findings]
    return Validation(selection.signature, tables, findings, notes, selection.selector, settings, p_values)


def _checked_cohort(selector: CoxSelector, X: Any, y: Any, folds: int) -> Cohort:
    frame = as_frame(X)
    require_one_row_each(frame)
    event, time = as_outcome(y, frame.index)
    require_events(event, max(folds, -(-FEWEST_EVENTS * folds // (folds - 1))), f"validation in {folds} folds")
    strata = np.unique(stratum_labels(frame, as_names(selector.strata)), return_inverse=True)[1]
    return Cohort(frame, outcome_array(event, time), strata)


def _fold_tables(results: list[FoldResult], evaluation: Evaluation, folds: int) -> dict[str, pd.DataFrame]:
    by_fold = [
        (index // folds + 1, index % folds + 1, method, measures[HARRELL].estimate, result.sizes.get(method, 0))
        for index, result in enumerate(results)
        for method, measures in result.scores.measures.items()
        if HARRELL in measures
    ]
    tables = {"folds": pd.DataFrame(by_fold, columns=["repeat", "fold", "method", "harrell_c", "n_genes"])}
    if sizes := sorted(set.intersection(*(set(result.by_size) for result in results))):
        rows = [{"n_genes": size} | evaluation.row([result.by_size[size] for result in results]) for size in sizes]
        tables["size_curve"] = pd.DataFrame(rows).drop(columns="note")
    if lists := list(zip(*(result.random_lists for result in results), strict=True)):
        means = [evaluation.row(measures)["estimate"] for measures in lists]
        tables["random_lists"] = pd.DataFrame({"list": np.arange(len(lists)) + 1, "harrell_c": means})
    return tables


def _add_stability(tables: dict[str, pd.DataFrame], results: list[FoldResult], selector: CoxSelector) -> str:
    """Add each gene's frequency and the stability indices to the tables, and say what they show."""
    lists = [result.genes for result in results]
    frequency = pd.Series(Counter(gene for genes in lists for gene in genes), name="frequency") / len(lists)
    tables["genes"] = tables["genes"].assign(frequency=frequency.reindex(selector.genes_, fill_value=0.0).to_numpy())
    table = frequency.sort_values(ascending=False, kind="stable").rename_axis("gene").reset_index()
    tables["frequencies"] = table.assign(in_list=table["gene"].isin(selector.genes_))
    forced = len(as_names(selector.include))  # they come first in each list, and say nothing about stability
    chosen = [genes[forced:] for genes in lists]
    index = nogueira_index(chosen, selector.tuning_["candidates"])
    sizes = tables["folds"].groupby("method", sort=False)["n_genes"].mean().drop("clinical", errors="ignore")
    figures = [(OURS, "stability", index), (OURS, "jaccard", mean_jaccard(chosen))]
    _add_figures(tables, figures + [(method, "n_genes", size) for method, size in sizes.items()])
    steady = int((tables["genes"]["frequency"] >= 0.5).sum())
    return (
        f"Stability of the list: {index:.2f} (0 is random, 1 always the same); {steady} of its genes came up in "
        "half the folds or more."
    )


def _add_figures(tables: dict[str, pd.DataFrame], figures: list[tuple[str, str, float]]) -> None:
    added = pd.DataFrame(figures, columns=["method", "metric", "estimate"]).assign(evaluation=LABEL)
    tables["validation"] = pd.concat([tables["validation"], added], ignore_index=True)
