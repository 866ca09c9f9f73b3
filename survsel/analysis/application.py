"""`apply`: a frozen signature on new cohorts, with external figures where outcomes are known."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import pandas as pd

from survsel.analysis.external_figures import external_figures
from survsel.analysis.scoring import (
    by_name,
    each_matched,
    each_patient_once,
    in_one_unit,
    risk_scores,
    used_formula_tables,
)
from survsel.cohort.frames import Names, as_names, has_names
from survsel.cohort.new_cohorts import new_cohorts
from survsel.errors import InputError
from survsel.evaluation import external
from survsel.evaluation.by_cohort import POOLED, measured_cohorts
from survsel.evaluation.evidence import as_times
from survsel.evaluation.external import Matching, Rival, Scored
from survsel.evaluation.patient_tables import exclusion_table
from survsel.model.fingerprints import Fingerprints
from survsel.model.signature import Signature, require_risk_groups
from survsel.reporting import findings, verdicts
from survsel.reporting.results import Application, ApplicationSettings, Result
from survsel.reporting.wording import in_a_row
from survsel.storage.files import PathName


def apply(
    signature: Signature | PathName | Any,
    X: Any,
    y: Any = None,
    *,
    times: Sequence[float] | None = None,
    scaling: str = "auto",
    allow_missing: bool = False,
    drop_shared: bool = False,
    rivals: Mapping[str, Any] | None = None,
    adjust: Names = None,
    by: str | None = None,
    genes_only: bool = False,
    risk_groups: int = 2,
    cohort: str | None = None,
    time_unit: str | None = None,
    training_time_unit: str | None = None,
) -> Application:
    """Score new patients with no refit, and measure how well that works where their outcomes are known.

    Parameters
    ----------
    signature : Signature, its file, a fitted CoxSelector, or the result of `validate`
    X : DataFrame, AnnData or Dataset; or several, as {name: Dataset or (X, y)}
        Genes, covariates and strata are found by name, and values are not transformed.
    y : structured array (n,) of (event, time), optional
        A Dataset brings its own.
    times : list of float, optional
        Times, in the training unit, of each patient's survival probability and of the AUC and Brier score.
    scaling : {"auto", "training", "cohort"}
        Whose means and spreads standardise the genes. "auto" uses each cohort's own if training had several cohorts.
        Otherwise it uses training's, and stops if the values do not fit them.
    allow_missing : bool
        Go on without signature genes that X lacks.
    drop_shared : bool
        Leave out patients who were in training, so that the figures are external.
    rivals : dict, optional
        Other signatures, in any of the forms above, or names of columns that hold a score, to compare with.
    adjust : list of str, optional
        Clinical columns for the multivariable table; by default the signature's covariates.
    by : str, optional
        A clinical column whose subgroups are compared.
    genes_only : bool
        Score by the genes alone, for a cohort that lacks the training covariates.
    risk_groups : {2, 3}
    cohort : str, optional
        The column that names each patient's cohort, if X holds several.
    time_unit, training_time_unit : {"days", "weeks", "months", "years"}, optional
        The units of y and of training, where they are not known already.

    Returns
    -------
    Application

    Examples
    --------
    >>> from data_loaders import load
    >>> from survsel import CoxSelector
    >>> result = apply(CoxSelector().fit(load("chop")), load("rchop"))
    >>> result.evaluation
    'external'
    """
    require_risk_groups(risk_groups)
    frozen = as_signature(signature)
    frozen = replace(frozen, origin=frozen.origin.in_unit(training_time_unit))
    others = {name: _as_rival(rival) for name, rival in (rivals or {}).items()}
    external.require_own_names(others)
    formula = frozen
    if genes_only:
        formula = frozen.genes_only()
        others = {name: rival if isinstance(rival, str) else rival.genes_only() for name, rival in others.items()}
    adjust = as_names(adjust)
    wanted = [*adjust, *as_names(by)]
    for rival in (formula, *others.values()):
        wanted += [rival] if isinstance(rival, str) else [*rival.covariates, *rival.strata]
    if cohort is None and isinstance(X, pd.DataFrame) and frozen.cohort_column in X:
        cohort = frozen.cohort_column
    if not isinstance(X, Mapping) and not has_names(X):
        frozen.table_of(X)  # refuses an array of another width

    cohorts = new_cohorts(X, y, cohort, wanted)
    if POOLED in cohorts:
        raise InputError(f"The results use the name '{POOLED}' for the summary of all cohorts. Rename that cohort.")
    cohorts, doubt, warnings, notes = in_one_unit(cohorts, formula, time_unit)
    scored = each_matched(formula, others, each_patient_once(cohorts), Matching(scaling, allow_missing, drop_shared))
    warnings += by_name({name: one.warnings for name, one in scored.items()})
    notes += by_name({name: one.notes for name, one in scored.items()})
    scores, score_notes = risk_scores(scored, as_times(times), risk_groups)
    tables = used_formula_tables(formula, scored) | {"risk_scores": scores}
    tables["exclusions"] = exclusion_table([one.cohort.origin for one in scored.values()], len(scores))
    origin = replace(next(iter(scored.values())).cohort.origin, symbols=frozen.symbols)
    if len(scored) > 1:
        origin = replace(origin, name=", ".join(scored))
    within_cohort = any(one.ours.within_cohort for one in scored.values())
    if not adjust:
        adjust = [name for name in formula.covariates if any(one.ours.frame[name].count() for one in scored.values())]
    settings = ApplicationSettings(list(scored), within_cohort, genes_only, (), risk_groups, list(others), adjust, by)
    result = Application(
        verdict=verdicts.ONLY_SCORED,
        tables=tables,
        origin=origin,
        signature=frozen,
        warnings=verdicts.data_warnings(frozen.origin) + warnings,
        findings=[findings.patients_scored(scores)],
        notes=notes + score_notes,
        evaluation=None,
        settings=settings,
        adapted={name: external.adapted(one, name) for name, one in scored.items()},
    )
    return _with_figures(result, scored, times, doubt)


def as_signature(source: Any) -> Signature:
    """A signature, from itself, its file, a fitted selector or a result."""
    if isinstance(source, str | PathLike):
        return Signature.load(source)
    signature = source.signature if isinstance(source, Result) else getattr(source, "signature_", source)
    if not isinstance(signature, Signature):
        raise InputError(
            f"apply takes a Signature, its file or a fitted CoxSelector, and this {type(source).__name__} has none."
        )
    return signature


def _as_rival(source: Any) -> Rival:
    """Text names a column of scores, unless it is the path of a signature."""
    return source if isinstance(source, str) and not source.endswith(".json") else as_signature(source)


def _with_figures(result: Application, scored: Mapping[str, Scored], times: Any, doubt: str) -> Application:
    with_outcomes = {name: one for name, one in scored.items() if one.cohort.outcome is not None}
    if not with_outcomes:
        return result
    figures = external_figures(with_outcomes, result.settings, times, doubt)
    tables, doubts = result.tables | figures.tables, verdicts.Doubts(batches=figures.batches)
    measured = measured_cohorts(tables["by_cohort"], figures.label)
    where, how = "in this external cohort", ""
    if len(measured) > 1:
        where, how = f"in these {len(measured)} external cohorts", f", as the mean of {in_a_row(measured)}"
    elif measured and len(scored) > 1:
        where, how = f"in the external cohort {measured[0]}", f", in {measured[0]} alone"
    sentences = findings.concordance(tables, how)
    sentences += findings.across_cohorts(tables) + findings.hazard_ratios(tables)
    sentences += findings.adjustment(tables, result.settings.adjust) + findings.calibration(tables, result.origin)
    notes = result.notes + figures.notes
    if result.signature.fingerprints == Fingerprints():
        notes.append("The formula records no training patients. The figures are external only if it saw none of these.")
    return replace(
        result,
        verdict=verdicts.survival_verdict(tables, doubts, where),
        tables=tables,
        warnings=result.warnings + verdicts.doubt_warnings(tables, doubts),
        findings=sentences + result.findings,
        notes=notes,
        evaluation=figures.label,
        settings=replace(result.settings, times=figures.horizons.tolist()),
    )
