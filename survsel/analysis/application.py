"""`apply`: a frozen signature on new cohorts, with external figures where outcomes are known."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from survsel.analysis.conclusion import conclude
from survsel.cohort.chance import evenly
from survsel.cohort.cohort import Cohort, Roles
from survsel.cohort.frames import Names, as_names, has_names
from survsel.cohort.intake import cohorts_to_score
from survsel.cohort.outcome import Outcome
from survsel.cohort.patients import without_shared
from survsel.cohort.pooling import in_unit, stack, unlike_follow_up
from survsel.errors import InputError, about, listed, with_subject
from survsel.evaluation import adaptation, assessment, external
from survsel.evaluation.assessment import POOLED, Assessment, as_horizons, as_times
from survsel.evaluation.external import Matching, Rival, Scored
from survsel.evaluation.held_out import OURS, HeldOut, given
from survsel.evaluation.matching import doubt_about_outcome
from survsel.findings.batches import SAMPLED_GENES
from survsel.metrics.accuracy import time_grid
from survsel.model.fingerprints import Fingerprints
from survsel.model.signature import Signature
from survsel.model.survival import require_risk_groups
from survsel.reporting.finding import Run, Settings
from survsel.reporting.results import Application, Result
from survsel.reporting.wording import has_other_deaths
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
    replicates: str | None = None,
    log_transform: bool = True,
    bridge: pd.DataFrame | None = None,
) -> Application:
    """Score new patients with no refit, and measure how well that works where their outcomes are known.

    Parameters
    ----------
    signature : Signature, its file, a fitted CoxSelector, or the result of `validate`
        The formula to score with.
    X : DataFrame, AnnData or Dataset; or several, as {name: Dataset or (X, y)}
        Genes, covariates and strata are found by name.
    y : structured array (n,) of (event, time), optional
        A Dataset brings its own.
    times : list of float, optional
        Times, in the training unit, of each patient's survival probability and of the AUC and Brier score.
    scaling : {"auto", "training", "cohort"}
        Whose means and spreads standardise the genes. "auto" uses each cohort's own if training had several cohorts.
        Otherwise it uses training's, and stops if the values do not fit them. A cohort that is scaled within itself
        and has no outcomes gets risk groups and probabilities only if you choose "cohort".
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
        Split the patients at the median of the training risks, or at their tertiles.
    cohort : str, optional
        The column that names each patient's cohort, if X holds several.
    time_unit : {"days", "weeks", "months", "years"}, optional
        The unit of y, where it is not known already.
    training_time_unit : {"days", "weeks", "months", "years"}, optional
        The unit of the training times, where the signature does not record it.
    replicates : {"mean", "first", "refuse", "separate"}, optional
        What to do with rows that are plainly one patient, as in `CoxSelector`.
    log_transform : bool
        Give unlogged values the transform of training. A Dataset's values are used as they were read.
    bridge : DataFrame, optional
        For a self-normalising signature, the table ``risk_scores`` of its first platform. Three or more of its samples,
        which X has under the same IDs, fix the constant that X's platform adds to every risk.

    Returns
    -------
    Application
        Each patient's risk and, if there are outcomes, the verdict and its figures.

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
    formulas: dict[str, Any] = {name: _as_rival(rival) for name, rival in (rivals or {}).items()}
    external.require_own_names(formulas)
    formulas = {OURS: frozen} | formulas
    if genes_only:
        formulas = {name: rival if isinstance(rival, str) else rival.genes_only() for name, rival in formulas.items()}
    if cohort is None and isinstance(X, pd.DataFrame) and frozen.cohort_column in X:
        cohort = frozen.cohort_column
    if not isinstance(X, Mapping) and not has_names(X):
        frozen.table_of(X)  # refuses an array of another width
    roles = Roles(
        cohort=cohort,
        as_genes=[gene for rival in formulas.values() if isinstance(rival, Signature) for gene in rival.genes],
        replicates=replicates,
        transform="auto" if log_transform else "none",
        compared=[*as_names(adjust), *as_names(by), *external.columns_of(formulas)],
    )
    formula, how = formulas.pop(OURS), Matching(scaling, allow_missing, drop_shared)
    cohorts, warnings = _in_one_unit(cohorts_to_score(X, y, roles, frozen.replay(scaling)), frozen, time_unit)
    doubts = [doubt_about_outcome(formula, one) for one in cohorts.values() if one.survival is not None]
    scored = {}
    for name, one in without_shared(cohorts).items():
        with about(name if len(cohorts) > 1 else ""):
            scored[name] = external.matched(formula, formulas, one, how)
            if bridge is not None:
                scored[name] = adaptation.bridged(scored[name], bridge)
    scores = _risk_scores(scored, as_times(times), risk_groups)
    assessed, horizons = _assessed(scored, formula, times, risk_groups, next(filter(None, doubts), ""))

    first, *others = scored.values()
    known = [name for name in formula.covariates if any(one.ours.frame[name].count() for one in scored.values())]
    settings = Settings(
        scheme="external",
        baselines=list(formulas),
        built_in={
            name: one.provenance.get("method", "") for name, one in formulas.items() if isinstance(one, Signature)
        },
        times=horizons.tolist(),
        risk_groups=risk_groups,
        adjust=as_names(adjust) or known,
        by=by,
        cohorts=list(scored),
        within_cohort=first.ours.within_cohort,
        genes_only=genes_only,
    )
    run = Run(
        origin=replace(
            first.cohort.origin, symbols=frozen.symbols, name=", ".join(scored) if others else first.cohort.origin.name
        ),
        settings=settings,
        scores=scores,
        genes=(formula if others else first.ours.signature).gene_table(),
        signature=frozen,
        scored=scored,
        assessment=assessed,
        warnings=warnings + _by_name({name: one.cohort.account.warnings for name, one in scored.items()}),
        notes=_by_name({name: one.cohort.account.notes for name, one in scored.items()}),
    )
    if assessed and frozen.fingerprints == Fingerprints():
        run.notes.append(
            "The formula records no training patients. The figures are external only if it saw none of these."
        )
    adapted = {name: adaptation.adapted(one, name) for name, one in scored.items()}
    return Application(**conclude(run), evaluation=assessed.label if assessed else None, adapted=adapted)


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


def _in_one_unit(
    cohorts: dict[str, Cohort], signature: Signature, stated: str | None
) -> tuple[dict[str, Cohort], list[str]]:
    """The cohorts with their times in training's unit, or else the first that is known, and warnings on them all."""
    if POOLED in cohorts:
        raise InputError(f"The results use the name '{POOLED}' for the summary of all cohorts. Rename that cohort.")
    origins = {name: one.origin.in_unit(stated) for name, one in cohorts.items() if one.survival is not None}
    unit = next(filter(None, (origin.time_unit for origin in (signature.origin, *origins.values()))), None)
    for name, one in cohorts.items():
        as_trained = replace(one.origin, time_unit=unit, endpoint=signature.origin.endpoint)
        cohorts[name] = in_unit(replace(one, origin=origins.get(name, as_trained)), unit)
    warnings = [unlike_follow_up(cohorts)]
    if len({origin.endpoint or "os" for origin in origins.values()}) > 1:
        warnings.append("The cohorts do not share one endpoint, so read their figures one by one and not pooled.")
    return cohorts, list(filter(None, warnings))


def _assessed(
    scored: Mapping[str, Scored], signature: Signature, times: Any, groups: int, doubt: str
) -> tuple[Assessment | None, np.ndarray]:
    """The figures of the cohorts that have outcomes, and their horizons. ``doubt`` withholds those of probabilities."""
    scored = {name: one for name, one in scored.items() if one.cohort.survival is not None}
    if not scored:
        return None, as_times(times)
    counted = [one.cohort for one in scored.values() if not one.seen[OURS].any()] or [
        one.cohort for one in scored.values()
    ]
    # Probabilities end where training's follow-up does, so the default horizons stay within it.
    followed = Outcome.joined(one.outcome for one in counted).until(np.inf if doubt else given(signature.follow_up))
    horizons = as_horizons(times, followed, counted[0].origin.time_unit)
    grid = time_grid(horizons, followed.time)
    # The findings look at a sample of the genes at most.
    genes = pd.Index([gene for one in scored.values() for gene in evenly(one.cohort.genes.to_numpy(), SAMPLED_GENES)])
    everyone = stack({name: one.cohort for name, one in scored.items()}, genes.unique())
    parts = [
        HeldOut(np.flatnonzero(everyone.study == name), external.predictions(one, grid, groups, doubt))
        for name, one in scored.items()
    ]
    return assessment.assess(parts, everyone, "external", grid), horizons


def _risk_scores(scored: Mapping[str, Scored], times: np.ndarray, groups: int) -> pd.DataFrame:
    tables = []
    for name, one in scored.items():
        cohort, signature, said = one.cohort, one.ours.signature, external.predict(one.ours, one.cohort, times, groups)
        columns = {"sample": cohort.ids, "cohort": name if len(scored) > 1 else None, "risk": said.risk}
        columns |= {"gene_score": said.gene_score if signature.terms else None, "risk_group": said.group}
        survival = np.full((len(cohort), len(times)), np.nan) if said.survival is None else said.survival
        columns |= {f"survival_at_{time:g}": values for time, values in zip(times, survival.T, strict=True)}
        if signature.competing_slope is not None:
            columns |= {f"incidence_at_{time:g}": 1 - values for time, values in zip(times, survival.T, strict=True)}
        elif len(times) and signature.baselines and has_other_deaths(signature.origin):
            columns["ignores_other_deaths"] = True
        if said.survival is None:
            columns["percentile"] = said.percentile
        else:
            cohort.account.notes += said.notes + _survival_gaps(signature, times[np.isnan(survival).any(axis=0)])
        columns["in_training"] = one.seen[OURS]
        if cohort.survival is not None:
            columns |= cohort.outcome.as_columns()
        tables.append(pd.DataFrame({column: values for column, values in columns.items() if values is not None}))
    return assessment.stack(tables)


def _survival_gaps(signature: Signature, times: np.ndarray) -> list[str]:
    if not len(times):
        return []
    why = "the formula has no baseline hazard"
    if signature.follow_up is not None:
        why = f"follow-up in training runs from 0 to {signature.follow_up:g}"
        if times.min() <= signature.follow_up:
            why = "training lacked their stratum, or did not follow it so long"
    return [f"Some patients' survival at {listed(f'{time:g}' for time in times)} is NA, since {why}."]


def _by_name(sentences: Mapping[str, list[str]]) -> list[str]:
    """Each sentence once, with the names of its cohorts unless it holds for them all."""
    cohorts: dict[str, list[str]] = {}
    for name, own in sentences.items():
        for sentence in dict.fromkeys(own):
            cohorts.setdefault(sentence, []).append(name)
    return [
        text if len(names) == len(sentences) else with_subject(listed(names), text) for text, names in cohorts.items()
    ]
