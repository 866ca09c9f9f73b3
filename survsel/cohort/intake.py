"""From a user's X and y to a `Cohort`, through the checks that keep a held-out figure honest."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.clinical_columns import MOST_LEVELS
from survsel.cohort.cohort import Cohort, Roles
from survsel.cohort.frames import annotations_of, as_numbers, columns_named, has_names, is_dataset, with_annotations
from survsel.cohort.leaked_outcomes import follows_outcome
from survsel.cohort.leaks import find_non_genes
from survsel.cohort.levels import stratum_labels
from survsel.cohort.names import find_names
from survsel.cohort.origin import Origin
from survsel.cohort.outcome import Outcome, as_outcome, origin_of, own_outcome
from survsel.cohort.repeats import REPLICATES, are_replicates, find_repeats, find_shared, link_rows, merge_repeats
from survsel.errors import InputError, counted, listed, require_choice
from survsel.memory import fits_at_once


def checked_cohort(X: Any, y: Any, roles: Roles, numbers_only: bool = True) -> Cohort:
    """The cohort, with columns that are no genes set aside and repeats of a patient marked.

    Unless ``numbers_only``, columns of text need no role, as for an estimator that codes them itself.
    """
    require_choice("replicates", roles.replicates, REPLICATES)
    if is_dataset(X) and len(X.cohorts) > 1 and roles.cohort is None:
        raise InputError(
            'These data hold several cohorts, which need their own scaling: use CoxSelector(cohort="cohort").'
        )
    y = own_outcome(X, y)
    frame, outcome = with_annotations(X, roles.clinical), as_outcome(y, X)
    roles, notes = _as_spelt(roles, frame.columns)
    clinical = _clinical_columns(frame, annotations_of(X), roles, outcome)
    is_gene = ~frame.columns.isin([*roles.clinical, *roles.scores])
    if roles.candidates is not None:
        is_gene &= frame.columns.isin([*roles.candidates, *roles.include])
    if not numbers_only:
        is_gene &= frame.dtypes.map(pd.api.types.is_numeric_dtype).to_numpy(bool)
    genes = _columns_at(frame, np.flatnonzero(is_gene))
    fits_at_once(*genes.shape)
    cohort = Cohort(
        matrix=as_numbers(genes),
        rows=np.arange(len(frame)),
        genes=genes.columns,
        candidates=np.flatnonzero(~genes.columns.isin(roles.include)),
        forced=genes.columns.get_indexer(roles.include),
        clinical=clinical,
        outcome=outcome,
        study=stratum_labels(clinical, roles.cohort_columns),
        stratum=stratum_labels(clinical, roles.strata),
        person=np.arange(len(frame)),
        roles=roles,
        origin=origin_of_data(X, y),
        array_columns=None if has_names(X) else frame.shape[1],
        notes=notes,
    )
    if is_dataset(X) and y is X.y:  # its reader has made the same checks
        return replace(cohort, warnings=list(X.account.warnings))
    return _with_repeats_marked(_without_non_genes(cohort))


def origin_of_data(X: Any, y: Any) -> Origin:
    """What X and y together tell of how they were recorded and read."""
    if not is_dataset(X):
        return Origin() if y is None else origin_of(y)
    recorded = X.origin if y is None else origin_of(y)
    return replace(
        X.origin, endpoint=recorded.endpoint, outcome_columns=recorded.outcome_columns, time_unit=recorded.time_unit
    )


def require_one_row_each(ids: pd.Index) -> None:
    """Refuse patients who would count twice, or sit on both sides of a split."""
    if not ids.is_unique:
        raise InputError(
            f"The patients {listed(ids[ids.duplicated()].unique())} have several rows in X. Keep one row each, or "
            "reset the index if they are different patients."
        )


def _as_spelt(roles: Roles, columns: pd.Index) -> tuple[Roles, list[str]]:
    """The roles with each gene spelt as X spells it, and a note on candidates that X lacks."""
    spelt = find_names([*roles.include, *(roles.candidates or ()), *roles.as_genes], columns)
    if absent := [gene for gene in roles.include if gene not in spelt]:
        raise InputError(f"The data lack these forced genes: {listed(absent, 20)}.")
    include = list(dict.fromkeys(spelt[gene] for gene in roles.include))
    given = pd.Index([*roles.clinical, *include])
    if not given.is_unique:
        twice = listed(given[given.duplicated()])
        raise InputError(f"Give {twice} one role: covariate, stratum, cohort or forced gene.")
    roles = replace(roles, include=include, as_genes=[spelt.get(gene, gene) for gene in roles.as_genes])
    if roles.candidates is None:
        return roles, []
    absent = [gene for gene in roles.candidates if gene not in spelt]
    if len(absent) == len(roles.candidates):
        raise InputError(f"None of the candidates ({listed(absent)}) is among the genes ({listed(columns, 3)}).")
    notes = [f"The data lack {len(absent)} of the candidates: {listed(absent)}."] if absent else []
    return replace(roles, candidates=[spelt[gene] for gene in roles.candidates if gene in spelt]), notes


def _clinical_columns(
    frame: pd.DataFrame, annotations: pd.DataFrame | None, roles: Roles, outcome: Outcome
) -> pd.DataFrame:
    clinical = columns_named(frame, roles.clinical, "covariates, strata or cohort columns")
    require_known_at_start(clinical, outcome, roles.covariates)
    return clinical_table(frame, annotations, [*roles.clinical, *roles.scores])


def clinical_table(frame: pd.DataFrame, annotations: pd.DataFrame | None, wanted: Sequence[str]) -> pd.DataFrame:
    """Those of the ``wanted`` columns that X has, then the other clinical columns that came with it."""
    clinical = frame[[name for name in dict.fromkeys(wanted) if name in frame]]
    if annotations is None:
        return clinical
    return pd.concat([clinical, annotations.drop(columns=[*clinical, "event", "time"], errors="ignore")], axis=1)


def require_known_at_start(clinical: pd.DataFrame, outcome: Outcome, covariates: Sequence[str] | None = None) -> None:
    """Refuse a clinical predictor that was derived from the outcome.

    The levels of the ``covariates`` (by default, of every column) are judged too. Strata may differ without limit.
    """
    numbers = clinical.select_dtypes(["number", "bool"])
    found = find_non_genes(as_numbers(numbers), list(numbers), outcome.event, outcome.time)
    reasons = {column.name: column.reason for column in found if column.kind == "outcome"}
    for name in clinical if covariates is None else covariates:
        codes, levels = pd.factorize(clinical[name])
        groups = (codes == code for code in range(len(levels)))
        if len(levels) <= MOST_LEVELS and any(follows_outcome(group, outcome.event, outcome.time) for group in groups):
            reasons.setdefault(name, "its levels follow the status or the survival time")
    for name, reason in reasons.items():
        raise InputError(
            f"The column {name} cannot be a predictor, because {reason}. A covariate or stratum must be known at the "
            "start of follow-up: leave it out."
        )


def _columns_at(frame: pd.DataFrame, places: np.ndarray) -> pd.DataFrame:
    if not len(places):
        raise InputError("X has no column of numbers left to choose genes from.")
    is_run = places[-1] - places[0] == len(places) - 1  # pandas copies unless it is given a slice
    return frame.iloc[:, slice(places[0], places[-1] + 1) if is_run else places]


def _without_non_genes(cohort: Cohort) -> Cohort:
    outcome, studies = cohort.outcome, cohort.study if cohort.roles.cohort else None
    trusted = {*cohort.roles.as_genes, *cohort.roles.include, *cohort.origin.as_genes}
    found = find_non_genes(cohort.matrix, cohort.genes, outcome.event, outcome.time, studies)
    warnings = [
        f"{column.name} was kept as a gene, as asked, although {column.reason}."
        for column in found
        if column.name in trusted and column.kind == "outcome"
    ]
    found = [column for column in found if column.name not in trusted]
    for reason in dict.fromkeys(column.reason for column in found):
        names = listed((column.name for column in found if column.reason == reason), 20)
        warnings.append(f"Set aside as no gene: {names}, because {reason}. Name it in as_genes to keep it.")
    aside = cohort.genes.get_indexer([column.name for column in found])
    return replace(
        cohort,
        candidates=np.setdiff1d(cohort.candidates, aside, assume_unique=True),
        set_aside=[column.name for column in found if column.kind == "outcome"],
        warnings=warnings,
    )


def _with_repeats_marked(cohort: Cohort) -> Cohort:
    how = cohort.roles.replicates
    if how == "separate" or not len(cohort.candidates):
        return cohort
    is_whole = len(cohort.candidates) == len(cohort.genes)
    values = cohort.matrix if is_whole else cohort.matrix[:, cohort.candidates]
    within = _repeats_within(cohort, values)
    person = _repeats_between(cohort, values, within)
    repeats = np.flatnonzero(person != cohort.rows)
    if not len(repeats):
        return cohort
    pairs = listed((f"{cohort.ids[row]} = {cohort.ids[person[row]]}" for row in repeats), 3)
    found = f"{counted(len(repeats), 'row')} of X repeated a patient, by their values and outcome ({pairs})"
    if how == "refuse" or (how == "mean" and not are_replicates(values, within).all()):
        raise InputError(
            f"{found}, and one patient must not count twice. Keep one sample each, or set replicates to 'first', or to "
            "'separate' if they are different patients."
        )
    matrix = cohort.matrix
    if how == "mean":
        kept, means = merge_repeats(matrix, within, "mean")
        matrix = matrix.copy()
        matrix[kept] = means
    warning = f"{found}. Each patient counts once, with {'their mean' if how == 'mean' else 'the first row'}."
    origin = replace(cohort.origin, exclusions={**cohort.origin.exclusions, "Repeats of a patient": len(repeats)})
    return replace(cohort, matrix=matrix, person=person, origin=origin, warnings=[*cohort.warnings, warning])


def _repeats_within(cohort: Cohort, values: np.ndarray) -> np.ndarray:
    """For each row, the first row of the same patient in the same cohort."""
    first = cohort.rows.copy()
    for name in cohort.studies:
        rows = np.flatnonzero(cohort.study == name)
        own, outcome = values if len(rows) == len(values) else values[rows], cohort.outcome[rows]
        first[rows] = rows[find_repeats(own, outcome.event, outcome.time)]
    return first


def _repeats_between(cohort: Cohort, values: np.ndarray, within: np.ndarray) -> np.ndarray:
    """The same over all the cohorts."""
    if len(cohort.studies) < 2:
        return within
    first, members = within.copy(), [np.flatnonzero(cohort.study == name) for name in cohort.studies]
    sides = [(pd.DataFrame(values[rows]), cohort.outcome.event[rows], cohort.outcome.time[rows]) for rows in members]
    for one, other in combinations(range(len(sides)), 2):
        ours, theirs = find_shared(*sides[one], *sides[other]).T
        link_rows(first, np.column_stack((members[one][ours], members[other][theirs])))
    return first
