"""The one way in: any form of X and y becomes a `Cohort`, and `admit` decides what counts as a gene and a patient."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.chance import FEWEST_SHOWN, are_too_few
from survsel.cohort.clinical_columns import FEWEST
from survsel.cohort.cohort import Cohort, Roles
from survsel.cohort.dataset import Account, Dataset
from survsel.cohort.frames import annotations_of, as_frame, as_numbers, columns_named, has_names, own_outcome
from survsel.cohort.leaks import CONTROL, find_non_genes, require_known_at_start
from survsel.cohort.levels import stratum_labels
from survsel.cohort.names import find_names
from survsel.cohort.origin import REPLICATES, Origin, Preparation, described
from survsel.cohort.outcome import checked_outcome, field_names, named_in
from survsel.cohort.patients import first_samples, with_own_ids, without_shared
from survsel.cohort.pooling import common_preparation, unlike_follow_up
from survsel.cohort.transform import (
    CT_DOUBT,
    FEWEST_FOR_DEPTH,
    PLAINLY_UNLOGGED,
    are_counts,
    choose_transform,
    looks_like_ct,
    most_strays,
    require_per_million,
    sample_of,
    transform_in_place,
)
from survsel.errors import InputError, about, counted, listed, require_choice
from survsel.workers import fits_at_once

_OUTCOME = ("event", "time", "competing")
_BLOCK = 2000  # columns searched for gaps at a time


def training_cohort(X: Any, y: Any, roles: Roles, numbers_only: bool = True) -> Cohort:
    """Patients to learn from. Unless ``numbers_only``, columns of text need no role, as an estimator may code them."""
    if isinstance(X, Dataset) and len(X.cohorts) > 1 and roles.cohort is None:
        raise InputError(
            'These data hold several cohorts, which need their own scaling: use CoxSelector(cohort="cohort").'
        )
    cohort = as_cohort(X, y, roles, numbers_only and roles.candidates is None)
    fits_at_once(*cohort.matrix.shape)
    if isinstance(X, Dataset):
        X.require_predictors([name for name in roles.clinical if name not in X.X])
    predictors = columns_named(cohort.clinical, roles.clinical, "covariates, strata or cohort columns")
    require_known_at_start(predictors, cohort.outcome, roles.covariates)
    cohort = replace(cohort, roles=_as_spelt(cohort), stratum=stratum_labels(predictors, roles.strata))
    cohort = admit(cohort)
    offered, genes = cohort.candidates, cohort.genes
    if cohort.roles.candidates is not None:
        offered = offered[genes[offered].isin(cohort.roles.candidates)]
    forced = genes.get_indexer(cohort.roles.include)
    thin = [name for name in roles.covariates if are_too_few(cohort.clinical[name].count(), len(cohort))]
    if thin := [*thin, *genes[forced[~np.isin(forced, cohort.candidates)]]]:
        raise InputError(f"Fewer than {FEWEST_SHOWN} patients have a value of {listed(thin)}. Leave it out.")
    return replace(cohort, candidates=np.setdiff1d(offered, forced, assume_unique=True), forced=forced)


def cohorts_to_score(X: Any, y: Any, roles: Roles, replay: Preparation | None) -> dict[str, Cohort]:
    """Each new cohort by its name, from any of the forms that `apply` takes. ``replay`` is training's preparation."""
    if isinstance(X, Dataset) and X.cohorts and y is None:
        X = X.cohorts
    if not isinstance(X, Mapping):
        whole = as_cohort(X, y, roles, numbers_only=False)
        given = whole.each_study() if roles.cohort else {whole.origin.name or "cohort": whole}
    elif not X or y is not None:
        raise InputError("Give several cohorts as {name: Dataset} or {name: (X, y)}, with no other y.")
    else:
        pairs = {str(name): pair if isinstance(pair, tuple) else (pair, None) for name, pair in X.items()}
        given = {name: as_cohort(X, y, replace(roles, cohort=None), False) for name, (X, y) in pairs.items()}
    cohorts = {}
    for name, cohort in given.items():
        own = Account(warnings=list(cohort.account.warnings), exclusions=dict(cohort.account.exclusions))
        with about(name if len(given) > 1 else ""):
            cohorts[name] = admit(replace(cohort, account=own), replay, only_scored=True)
    return cohorts


def as_cohort(X: Any, y: Any, roles: Roles, numbers_only: bool = True) -> Cohort:
    """X and y as they are, parted into genes and clinical columns. A Dataset brings what its reader learnt."""
    y, frame, annotations = own_outcome(X, y), as_frame(X), annotations_of(X)
    if isinstance(X, Dataset) and y is not None and y is X.y and not X.is_survival:
        raise InputError(f"{X.name} has class labels, but a signature predicts survival.")
    outcome = None if y is None else checked_outcome(y, frame.index)
    is_clinical = frame.columns.isin([*roles.clinical, *roles.compared])
    if not numbers_only:
        is_clinical |= ~frame.dtypes.map(pd.api.types.is_numeric_dtype).to_numpy(bool)
    if is_clinical.all():
        raise InputError("X has no column of numbers left to take for genes.")
    genes, clinical = frame.copy(deep=False), frame.loc[:, is_clinical]
    for name in clinical.columns.unique():  # any other way of leaving them out would copy the genes
        del genes[name]
    if annotations is not None:
        if not annotations.index.equals(frame.index):  # a Dataset whose rows have been edited
            annotations = annotations.reindex(frame.index)
        clinical = pd.concat([clinical, annotations.drop(columns=clinical.columns, errors="ignore")], axis=1)
    cohort = Cohort.of(as_numbers(genes), genes.columns, clinical, outcome, roles=roles, endpoints=_OUTCOME)
    cohort = replace(cohort, study=stratum_labels(clinical, roles.cohort_columns))
    if not isinstance(X, Dataset):
        origin = Origin() if y is None else named_in(y)
        return replace(cohort, origin=origin, array_columns=None if has_names(X) else frame.shape[1])
    X.require_predictors([name for name in [*roles.clinical, *roles.compared] if name in X.clinical])
    account = Account(warnings=list(X.account.warnings), exclusions=dict(X.account.exclusions))
    if outcome is not None and len(X.competing_times) and "competing" not in field_names(y):
        outcome = X.with_competing(outcome)
        if not outcome.competing.any() or (frame.index.isin(X.competing_times.index) & ~outcome.competing).any():
            account.warn(
                f"The outcome or the IDs were changed after reading, so only {outcome.competing.sum()} of "
                f"{len(X.competing_times)} competing events still count. To keep others, give y a column 'competing'."
            )
    return replace(
        cohort,
        y=outcome,
        roles=replace(roles, replicates=roles.replicates or X.origin.replicates, transform=None),
        origin=X.origin_with(outcome),
        account=account,
        endpoints=X.endpoints,
    )


def _as_spelt(cohort: Cohort) -> Roles:
    """The roles with each gene spelt as X spells it."""
    roles, columns = cohort.roles, cohort.genes
    spelt = find_names([*roles.include, *roles.as_genes], columns)
    spelt |= find_names(roles.candidates or (), columns, refuse_ties=False)
    if renamed := [f"{gene} as {name}" for gene, name in spelt.items() if gene != name]:
        cohort.account.note(f"Found {counted(len(renamed), 'gene')} under another name: {listed(renamed, 50)}.")
    include = list(dict.fromkeys(spelt.get(gene, gene) for gene in roles.include))
    given = pd.Index([*roles.clinical, *include])
    if not given.is_unique:
        raise InputError(
            f"Give {listed(given[given.duplicated()])} one role: covariate, stratum, cohort or forced gene."
        )
    if absent := [gene for gene in roles.include if gene not in spelt]:
        raise InputError(f"The data lack these forced genes: {listed(absent, 20)}.")
    roles = replace(roles, include=include, as_genes=[spelt.get(gene, gene) for gene in roles.as_genes])
    if roles.candidates is None:
        return roles
    absent = [gene for gene in roles.candidates if gene not in spelt]
    if len(absent) == len(roles.candidates):
        raise InputError(f"None of the candidates ({listed(absent)}) is among the genes ({listed(columns, 3)}).")
    if absent:
        cohort.account.note(f"The data lack {len(absent)} of the candidates: {listed(absent)}.")
    return replace(roles, candidates=[spelt[gene] for gene in roles.candidates if gene in spelt])


def admit(
    cohort: Cohort, replay: Preparation | None = None, only_scored: bool = False, samples: pd.Index | None = None
) -> Cohort:
    """The cohort with only genes as candidates, its values on a log scale, and each patient once.

    Every reader and every analysis comes through here, and a cohort that has been admitted passes again unchanged.
    One that is ``only_scored`` loses no gene for its values. A reader gives the names that the ``samples`` have in its
    file; the matrix is then its own, and is changed in place.
    """
    if cohort.roles.replicates is not None:
        require_choice("replicates", cohort.roles.replicates, REPLICATES)
    transform = cohort.roles.transform
    if only_scored and transform == "auto":
        transform = choose_transform(sample_of(cohort.matrix, cohort.rows, cohort.candidates), replay)[0]
    # Counts per million are taken over the genes alone.
    if not isinstance(cohort.y, np.ndarray) and (transform == "logcpm" or not only_scored):
        cohort = _without_non_genes(cohort, only_scored)
    if cohort.roles.transform is not None:
        cohort = _on_log_scale(cohort, replay, only_scored, is_own=samples is not None)
    # If training took such values as they came, they are held against training's own when they are scored.
    if only_scored and CT_DOUBT in cohort.account.warnings and (replay or {}).get("transform") != "none":
        raise InputError(CT_DOUBT)
    cohort = _each_patient_once(cohort, samples)
    return cohort if only_scored else _without_sparse_genes(cohort)


def _without_non_genes(cohort: Cohort, only_scored: bool) -> Cohort:
    """Outcomes under any name, and clinical measurements, join the clinical columns."""
    trusted, account = cohort.named_genes, cohort.account
    values = cohort.matrix if len(cohort) == len(cohort.matrix) else cohort.matrix[cohort.rows]
    found = find_non_genes(values, cohort.genes, None if only_scored else cohort.survival, cohort.study)
    for column in found:
        warning = f"{column.name} was kept as a gene, as asked, although {column.reason}."
        if column.name in trusted and column.kind == "outcome" and warning not in account.warnings:
            account.warn(warning)
    found = [column for column in found if column.name not in trusted]
    if len(found) == len(cohort.genes):
        raise InputError(f"There are no genes: {found[0].name} was set aside because {found[0].reason}, like the rest.")
    for reason in dict.fromkeys(column.reason for column in found):
        names = listed((column.name for column in found if column.reason == reason), 20)
        tell = account.note if reason == CONTROL else account.warn
        tell(f"Set aside {names} as no gene, because {reason}. --as-genes (as_genes) brings a gene back.")
    aside = [column.name for column in found if column.kind != "control"]
    return replace(
        cohort,
        candidates=np.flatnonzero(~cohort.genes.isin([column.name for column in found])),
        clinical=cohort.clinical.assign(
            **{name: cells.to_numpy() for name, cells in cohort.table(aside).items() if name not in cohort.clinical}
        ),
        endpoints=(*cohort.endpoints, *(column.name for column in found if column.kind == "outcome")),
    )


def _on_log_scale(cohort: Cohort, replay: Preparation | None, only_scored: bool, is_own: bool) -> Cohort:
    """Each study is judged by its own values."""
    matrix, preparations = cohort.matrix, []
    is_gene = np.isin(np.arange(len(cohort.genes)), cohort.candidates)
    for name, study in cohort.each_study().items():
        transform, why = str(cohort.roles.transform), "as asked"
        if transform == "auto":
            sample = sample_of(matrix, study.rows, cohort.candidates)
            transform, why = choose_transform(sample, replay, is_own)
            if not isinstance(cohort.y, np.ndarray):
                _question(sample, transform, replay, cohort.account)
            # In a larger cohort another scale shows by itself, and may be meant.
            if transform == "none" and replay and "genes" in replay and len(study) < FEWEST:
                require_per_million(study.values(cohort.candidates), replay, is_own)
        # Of a table in Python that needs no transform, nobody knows what it has had.
        is_known = is_own or cohort.roles.transform != "auto"
        preparation: Preparation = {"transform": "none"} if is_known else {}
        if transform != "none":
            matrix = matrix.copy() if matrix is cohort.matrix and not is_own else matrix
            values = matrix if len(study) == len(matrix) else matrix[study.rows]
            preparation = transform_in_place(values, is_gene, transform, replay, cohort.roles.transform != "auto")
            if values is not matrix:
                matrix[study.rows] = values
            tell = cohort.account.say if is_own else cohort.account.note  # a file's summary line names its transform
            tell(f"Applied {described(preparation)}{name and f' to {name}'}, {why}.")
        elif is_own:
            cohort.account.say(f"Applied no transform, {why or 'as the values look logged already'}.")
        preparations.append(preparation)
    if cohort.roles.transform == "auto" and not only_scored:
        high = cohort.genes[is_gene & (np.fmax.reduce(matrix) > PLAINLY_UNLOGGED)]
        if 0 < len(high) <= most_strays(len(cohort.candidates)):
            cohort.account.warn(
                f"The values look logged, but those of {listed(high)} pass {PLAINLY_UNLOGGED}. Correct them, or leave "
                "them out (--not-genes) if they are no genes."
            )
    return replace(cohort, matrix=matrix, origin=replace(cohort.origin, preparation=common_preparation(preparations)))


def _question(sample: np.ndarray, transform: str, replay: Preparation | None, account: Account) -> None:
    """Speak up where the transform that was chosen unasked may not do."""
    if transform != "ct" and looks_like_ct(sample):
        if CT_DOUBT not in account.warnings:
            account.warn(CT_DOUBT)
    elif transform == "log2" and not replay and are_counts(sample):
        account.warn(
            f"The values look like counts, but of fewer than {FEWEST_FOR_DEPTH} genes, which cannot show a sample's "
            "depth. They were only logged, so unless they are normalised already, depth may pass for biology."
        )


def _each_patient_once(cohort: Cohort, samples: pd.Index | None) -> Cohort:
    """Replicates are merged within each study, and a patient who is in two studies counts in the first."""
    names, first = cohort.ids if samples is None else samples, np.arange(len(cohort))
    for name, study in cohort.each_study().items():
        places = np.flatnonzero(cohort.study == name)
        first[places] = places[first_samples(study, names[places])]
    later = np.flatnonzero(first != np.arange(len(cohort)))
    if len(later):
        is_mean, matrix = cohort.roles.replicates != "first", cohort.matrix
        matrix = matrix.copy() if is_mean and samples is None else matrix
        for place in np.unique(first[later]) if is_mean else ():
            matrix[cohort.rows[place]] = pd.DataFrame(matrix[cohort.rows[first == place]]).mean()
        pairs = listed((f"{names[place]} with {names[first[place]]}" for place in later), 5)
        cohort.account.warn(
            f"{counted(len(set(first[later])), 'patient')} had several samples, which were merged, "
            f"{'by their mean' if is_mean else 'keeping the first'}: {pairs}."
        )
        cohort.account.exclusions["Samples merged with another of the same patient"] = len(later)
        cohort = replace(cohort, matrix=matrix).among(np.unique(first))
    if len(cohort.studies) < 2:
        return cohort
    studies = cohort.each_study()
    if cohort.roles.transform is not None and (doubt := unlike_follow_up(studies)):
        cohort.account.warn(doubt)
    if cohort.roles.replicates != "separate":
        studies = without_shared(studies)
    kept = [with_own_ids(study, name, list(studies.values())) for name, study in studies.items()]
    ids = pd.concat([study.ids.to_series(study.rows) for study in kept]).sort_index()
    cohort = cohort.among(np.isin(cohort.rows, ids.index))
    return replace(cohort, clinical=cohort.clinical.set_axis(pd.Index(ids)))


def _without_sparse_genes(cohort: Cohort) -> Cohort:
    """A gene must be measured for half the patients of some study, unless the user named it.

    The few values that a study may have of a gene count as none, since its mean and spread would be those patients'.
    """
    members = [cohort.rows[cohort.study == name] for name in cohort.studies]
    sizes = np.array([[len(rows)] for rows in members])
    known = np.tile(sizes, len(cohort.genes))
    for start in range(0, len(cohort.genes), _BLOCK):
        if (is_gap := np.isnan(cohort.matrix[:, start : start + _BLOCK])).any():
            known[:, start : start + _BLOCK] -= [is_gap[rows].sum(axis=0) for rows in members]
    is_enough = ~are_too_few(known, sizes)
    is_usable = (is_enough & (cohort.genes.isin(cohort.named_genes) | (2 * known >= sizes))).any(axis=0)
    sparse = cohort.candidates[~is_usable[cohort.candidates]]
    if len(sparse) == len(cohort.candidates):
        raise InputError("Every gene is missing for most patients. Check the data.")
    if len(sparse):
        names = listed(cohort.genes[sparse])
        cohort.account.note(f"Dropped {counted(len(sparse), 'gene')} missing for most patients: {names}.")
    if (is_left_out := is_usable & ~is_enough & (known > 0)).any():
        cohort = replace(cohort, matrix=cohort.matrix.copy("K"))
        for rows, columns in zip(members, is_left_out, strict=True):
            cohort.matrix[np.ix_(rows, columns)] = np.nan
        cohort.account.note(
            f"A gene counts as not measured in a cohort where fewer than {FEWEST_SHOWN} patients have it: "
            f"{listed(cohort.genes[is_left_out.any(axis=0)])}."
        )
    return replace(cohort, candidates=cohort.candidates[is_usable[cohort.candidates]])
