"""`validate`: honest figures for a method, from rerunning every step of it inside each split."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from survsel.analysis.description import described, patient_table, with_test_cohorts
from survsel.analysis.held_out_figures import doubts_about, held_out_figures
from survsel.analysis.line_up import LineUp, named_rivals
from survsel.cohort.cohort import Cohort
from survsel.cohort.frames import Names, as_names, is_dataset
from survsel.cohort.intake import checked_cohort, require_one_row_each
from survsel.cohort.outcome import outcome_array
from survsel.errors import InputError, require_count
from survsel.evaluation import permutation
from survsel.evaluation.evidence import as_horizons, figure_table
from survsel.evaluation.held_out import OURS, HeldOut, Method, hold_out
from survsel.evaluation.patient_tables import stack
from survsel.evaluation.predictors import SurvivalFold
from survsel.evaluation.splits import Splitting
from survsel.memory import workers_that_fit
from survsel.methods.baselines import baseline_signature
from survsel.methods.cox_method import CoxMethod
from survsel.methods.training import FEWEST_EVENTS, Training
from survsel.metrics.folds import Fold
from survsel.metrics.horizons import time_grid
from survsel.model.signature import require_risk_groups
from survsel.reporting import findings, verdicts
from survsel.reporting.results import Selection, Validation, ValidationSettings
from survsel.workers import RandomState, child_seeds, run_tasks

DEFAULT_BASELINES = ("lasso", "random")

# Threads wait for each other in Python code. From about this many folds, that costs more than starting processes.
_FOLDS_WORTH_PROCESSES = 300


def validate(
    selector: Any,
    X: Any,
    y: Any = None,
    folds: int = 5,
    repeats: int = 3,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    *,
    cv: Any = None,
    groups: Any = None,
    baselines: Names | Mapping[str, Any] = DEFAULT_BASELINES,
    permutations: int = 0,
    times: Sequence[float] | None = None,
    time_unit: str | None = None,
    risk_groups: int = 2,
    adjust: Names = None,
    by: str | None = None,
    progress: bool = True,
) -> Validation:
    """Measure a method on held-out patients, and fit a copy of it on all of them.

    With three or more cohorts, each is left out in turn. Otherwise the patients are split into repeated folds.

    Parameters
    ----------
    selector : CoxSelector, KNNSelector, or any scikit-learn-style survival estimator or Pipeline
        It is not changed, and its rows in the tables are called "survsel".
    X : DataFrame, array, AnnData or Dataset (n, columns)
        The test cohorts of a Dataset from ``read_cohorts`` are validated too.
    y : structured array (n,) of (event, time), or class labels
        A Dataset brings its own.
    folds, repeats : int
    random_state : int, Generator or None
        Of the folds and of the searches in them. The result does not depend on ``n_jobs``.
    n_jobs : int
        Workers; -1 is one for each core.
    cv : int, splitter or list of (train, test), optional
        Your own splits, as in scikit-learn, in place of ``folds`` and ``repeats``.
    groups : array (n,), optional
        Rows of one group never fall on both sides of a split.
    baselines : list of str, "all", or dict
        Among "lasso", "elastic_net", "univariate", "ridge" and "random". A dict gives each name an estimator, a
        Signature, one of these five, or a column that holds a clinical score.
    permutations : int
        Shuffles for a permutation test. Each reruns the selection in every split.
    times : list of float, optional
        Horizons of the AUC, Brier score and calibration; by default round ones, such as 1, 3 and 5 years.
    time_unit : {"days", "weeks", "months", "years"}, optional
        The unit of y, where it is not known already.
    risk_groups : {2, 3}
    adjust, by : list of str, and str, optional
        As in `apply`, for cohorts that are left out or marked test.
    progress : bool

    Returns
    -------
    Validation

    Examples
    --------
    >>> from data_loaders import load
    >>> from survsel import CoxSelector
    >>> result = validate(CoxSelector(), load("nsbcd"), repeats=1)
    >>> result.harrell_c.evaluation
    'cross-validated'
    """
    splitting = Splitting(folds, repeats, random_state, cv, groups)
    require_count("permutations", permutations, 0)
    if hasattr(selector, "error_weight"):
        from survsel.analysis.classification import validate_classifier

        if permutations or times is not None or adjust or by:
            raise InputError("For class labels, validate has no permutations, times, adjustment or subgroups.")
        rivals = named_rivals(baselines) if isinstance(baselines, Mapping) else {}
        return validate_classifier(selector, X, y, splitting, rivals, n_jobs, progress)

    line_up = LineUp(selector, named_rivals(baselines))
    cohort, splits = _split_cohort(line_up, X, y, splitting, time_unit)
    horizons = as_horizons(times, cohort.outcome, cohort.origin.time_unit)
    grid = time_grid(horizons, cohort.outcome.time)
    scheme, folds, repeats = splitting.scheme(splits, len(cohort.studies))
    settings = ValidationSettings(
        scheme=scheme,
        folds=folds,
        repeats=repeats,
        random_state=random_state,
        grouped=groups is not None,
        baselines=list(line_up.rivals),
        permutations=permutations,
        times=horizons.tolist(),
        risk_groups=require_risk_groups(risk_groups),
        adjust=as_names(adjust),
        by=by,
        built_in=line_up.built_in,
    )
    if (adjust or by) and scheme != "cohorts" and not (is_dataset(X) and X.tests):
        raise InputError(
            "Adjustment and subgroups need a cohort that had no part in the selection. Use them with `apply`, with "
            "test cohorts or with three training cohorts; within one cohort, give covariates to the selection."
        )

    # Fitted first and here, so that bad input is refused before any worker starts.
    training = line_up.like.prepare(cohort)
    methods = line_up.methods(X, cohort, splitting.list_seed, reseed=cv is None)
    selection = _fitted(line_up, methods[OURS], X, training, cohort, settings, splitting.list_seed)
    doubts = doubts_about(training)
    del training  # its matrix is as large as a fold's
    n_jobs = workers_that_fit(n_jobs, len(cohort), len(cohort.candidates))
    prepare = partial(SurvivalFold, cohort, line_up.like, grid)
    parts = hold_out(methods, prepare, splits, n_jobs, "Validating" if progress else None, line_up.suits_threads)

    figures = held_out_figures(parts, splits, cohort, selection, settings, grid)
    tables, doubts, p_values = figures.tables, doubts._replace(batches=figures.batches), {}
    if permutations:
        seeds, label = child_seeds(splitting.shuffle_seed, permutations), "Permuting" if progress else None
        shared = (methods[OURS], cohort, line_up.like, splits)
        threads = line_up.suits_threads and permutations * len(splits) < _FOLDS_WORTH_PROCESSES
        null = pd.DataFrame(run_tasks(_shuffled_run, seeds, shared, n_jobs, label, threads=threads))
        observed = permutation.statistics(parts, cohort)
        p_values = {name: permutation.p_value(value, null[name]) for name, value in observed.items()}
        if p_values["harrell_c"] > max(0.05, 1 / (permutations + 1)):  # too few shuffles alone are no evidence against
            doubts = doubts._replace(permutation_p=p_values["harrell_c"])
        rows = [{"metric": f"permutation_p_{name}", "estimate": p} for name, p in p_values.items()]
        added = figure_table(rows).assign(method=OURS, evaluation="cross-validated")
        tables |= {"permutations": null, "validation": stack([tables["validation"], added])}

    where = "in left-out cohorts" if scheme == "cohorts" else "in held-out patients"
    verdict = verdicts.survival_verdict(tables, doubts, where)
    sentences = findings.concordance(tables, findings.scheme(settings)) + findings.across_cohorts(tables)
    sentences += findings.adjustment(tables, settings.adjust) + findings.permutation(permutations, p_values)
    sentences += findings.panels(tables, getattr(selection.selector, "shortest_panel_", None))
    sentences += findings.stability(tables)
    selection = replace(
        selection,
        verdict=verdict,
        tables=tables,
        warnings=selection.warnings + verdicts.doubt_warnings(tables, doubts),
        findings=sentences,
        notes=list(dict.fromkeys(selection.notes + line_up.notes + figures.notes)),
        advice=verdicts.next_step(verdict, is_external=False) if line_up.is_ours else "",
    )
    external = {"times": times, "adjust": adjust, "by": by, "risk_groups": risk_groups, "rivals": line_up.frozen}
    return Validation(**vars(with_test_cohorts(selection, X, **external)), settings=settings, p_values=p_values)


def _split_cohort(line_up: LineUp, X: Any, y: Any, splitting: Splitting, unit: str | None) -> tuple[Cohort, list[Fold]]:
    cohort = checked_cohort(X, y, line_up.roles(), numbers_only=line_up.is_ours)
    require_one_row_each(cohort.ids)
    if splitting.cv is None:
        folds = splitting.folds
        fewest = max(folds, math.ceil(FEWEST_EVENTS * folds / (folds - 1)))
        cohort.outcome.require_events(fewest, f"validation in {folds} folds")
    cohort = replace(cohort, origin=cohort.origin.in_unit(unit))
    return splitting.of_cohort(X, cohort)


def _fitted(
    line_up: LineUp, method: Any, X: Any, training: Training, cohort: Cohort, settings: ValidationSettings, seed: int
) -> Selection:
    """The method, and the baselines that are short enough to be stored, fitted on every patient."""
    if not line_up.is_ours:
        fitted = method.fit(cohort.rows, outcome_array(cohort.outcome.event, cohort.outcome.time))
        tables = {"risk_scores": patient_table(cohort)}
        if (genes := method.genes_of(fitted)) is not None:
            tables["genes"] = pd.DataFrame({"gene": genes})
        warnings = verdicts.data_warnings(cohort.origin) + cohort.warnings
        return Selection(
            verdict=verdicts.NOT_VALIDATED, tables=tables, origin=cohort.origin, warnings=warnings, selector=fitted
        )
    selector = line_up.fresh_copy().learn(training, X)
    selection = described(selector, training, cohort, settings.risk_groups, np.array(settings.times))
    size = len(selector.genes_) - len(cohort.forced)
    selection.baselines = {name: baseline_signature(name, training, size, seed) for name in line_up.short_baselines}
    return selection


def _shuffled_run(
    method: Method[SurvivalFold], cohort: Cohort, like: CoxMethod, splits: list[Fold], seed: int
) -> dict[str, float]:
    shuffled = permutation.shuffled(cohort, seed)
    prepare = partial(SurvivalFold, shuffled, like, np.zeros(0), with_panels=False)
    parts: list[HeldOut] = hold_out({OURS: method}, prepare, splits, 1)
    return permutation.statistics(parts, shuffled)
