"""Fitting a new cohort's columns and scale to a signature, or saying why they do not fit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from survsel.cohort.frames import as_numbers, columns_named
from survsel.cohort.names import find_names, match_genes
from survsel.cohort.origin import Origin
from survsel.cohort.outcome import Outcome
from survsel.errors import InputError, listed, require_choice
from survsel.evaluation.shifts import covariate_shifts, find_outliers, find_shifts, quantiles
from survsel.model.covariates import gap_notes
from survsel.model.signature import FEWEST_TO_SCALE, Signature, cohort_scaling

SCALINGS = ("auto", "training", "cohort")
_LOGGED = "If only one of the cohorts came logged, choose a --transform."


class Found(NamedTuple):
    """A signature's genes in a cohort, under the signature's names, and which patients it saw in training."""

    genes: pd.DataFrame
    seen: np.ndarray
    notes: list[str]


class Matched(NamedTuple):
    """A signature as it applies to one cohort, and that cohort's values of its genes and clinical columns."""

    signature: Signature
    frame: pd.DataFrame
    within_cohort: bool
    warnings: list[str]
    notes: list[str]


def find(signature: Signature, frame: pd.DataFrame, origin: Origin, outcome: Outcome | None) -> Found:
    genes, notes = match_genes(frame, signature.genes, signature.symbols, origin.symbols)
    genes = genes.loc[:, genes.notna().any()]
    if genes.empty:
        raise InputError(
            f"The data have none of the signature's genes ({listed(signature.genes)}). Their columns are "
            f"{listed(frame.columns, 5)}: use the same kind of gene name as in training, or map them with --symbols."
        )
    renamed = genes.columns.difference(frame.columns)
    seen = signature.fingerprints.match(
        frame.index,
        pd.concat([frame, genes[renamed]], axis=1) if len(renamed) else frame,
        None if outcome is None else outcome.event,
        None if outcome is None else outcome.time,
        formula=signature.gene_table(),
        death_times=np.concatenate([[], *(baseline.times for baseline in signature.baselines.values())]),
    )
    if signature.fingerprints.lacks_profiles:
        notes.append(
            "The signature came without its file of training patients. They are still recognised by ID, by unchanged "
            "values or as a whole cohort, but not a few of them on another scale."
        )
    return Found(genes, seen, notes)


def match(
    signature: Signature, genes: pd.DataFrame, clinical: pd.DataFrame, origin: Origin, scaling: str, allow_missing: bool
) -> Matched:
    """Check every gene and covariate against training, and settle whose centres and scales are used."""
    require_choice("scaling", scaling, SCALINGS)
    if scaling == "training" and signature.scaling == "cohort":
        raise InputError("This signature was trained on several cohorts, so it has no one training scale to use.")
    used, warnings = _with_known_genes(signature, genes, allow_missing)
    values = as_numbers(genes[used.genes])
    if (is_blank := np.isnan(values).all(axis=1)).any():
        raise InputError(
            f"The patients {listed(genes.index[is_blank])} have no value for any signature gene. Drop them."
        )
    gaps = np.isnan(values).sum()
    notes = [f"Missing gene values ({gaps}) took the gene's mean."] if gaps else []

    within_cohort = scaling == "cohort" or signature.scaling == "cohort"
    if within_cohort or signature.scaling == "as written":
        _refuse_outliers(find_outliers(values, used.genes, genes.index, *_typical(values)), _LOGGED)
        is_flat = np.nanmin(values, axis=0) == np.nanmax(values, axis=0)
        if is_flat.any() and len(values) >= FEWEST_TO_SCALE:
            flat = listed(np.array(used.genes)[is_flat])
            warnings.append(f"{flat} does not vary in this cohort, so it adds nothing to the score.")
    if within_cohort:
        center, scale = cohort_scaling(values)
        used = replace(used, centers=center, scales=np.where(scale > 0, scale, 1.0), scaling="training")
        notes.append("Genes were scaled within each cohort, which assumes a mix of patients like that in training.")
    elif signature.scaling == "as written":
        values = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
    elif scaling == "auto":
        _refuse_shifts(values, used, genes.index, origin)

    clinical = _clinical_columns(used, clinical)
    shifts = _covariate_shifts(used, clinical)
    if shifts and scaling != "training":
        raise InputError(
            f"{' '.join(shifts)} Give it in the unit of training, score by the genes alone with --genes-only, or use "
            "the values as they are with --scaling training."
        )
    warnings += [f"{shift} It was used as it is, so the risks may mean nothing." for shift in shifts]
    frame = pd.concat([pd.DataFrame(values, genes.index, used.genes), clinical], axis=1)
    return Matched(used, frame, within_cohort, warnings, notes + gap_notes(clinical, used.covariates))


def _with_known_genes(signature: Signature, genes: pd.DataFrame, allow_missing: bool) -> tuple[Signature, list[str]]:
    kept = np.isin(signature.genes, genes.columns)
    if kept.all():
        return signature.among(kept), []
    weights = np.abs(signature.coefficients)
    lacking = (
        f"{(~kept).sum()} of the signature's {len(kept)} genes: {listed(np.array(signature.genes)[~kept], 50)}. They "
        f"carry {weights[~kept].sum() / (weights.sum() or 1):.0%} of the score's weight"
    )
    if not allow_missing:
        raise InputError(
            f"The data have no values for {lacking}. To score without them, add --allow-missing (in Python, "
            "allow_missing=True)."
        )
    return signature.among(kept), [f"Scored without {lacking}, which is lost; the other coefficients are unchanged."]


def _typical(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's centre and spread in this cohort, as a few wild values would not move them."""
    low, middle, high = quantiles(values, [0.1, 0.5, 0.9])
    spread = (high - low) / 2.56  # the standard deviation of a normal distribution with these deciles
    return middle, np.maximum(spread, max(np.median(spread), 1.0))


def _refuse_outliers(outliers: list[str], advice: str) -> None:
    if outliers:
        raise InputError(
            f"{' '.join(outliers[:3])} Correct each such value, or write NA if it stands for missing. {advice}"
        )


def _refuse_shifts(values: np.ndarray, signature: Signature, ids: pd.Index, origin: Origin) -> None:
    transform = signature.preparation.get("transform", "none")
    advice = _LOGGED
    if transform not in ("none", origin.preparation.get("transform")):
        advice = (
            f"Training was read with the transform {transform}: in Python, repeat it with "
            "read_cohort(..., preparation=signature.preparation)."
        )
    outliers = find_outliers(values, signature.genes, ids, signature.centers, signature.scales)
    _refuse_outliers(outliers, f"If the whole cohort is on another scale, choose --scaling cohort. {advice}")
    record, formula = signature.provenance, (signature.centers, signature.scales, signature.coefficients)
    patients = record.get("scaled_on", record.get("patients"))
    shifts = find_shifts(values, signature.genes, *formula, patients, record.get("score_spread"))
    if shifts.reasons:
        raise InputError(
            f"These values lie on another scale than in training. {' '.join(shifts.reasons)} Choose --scaling cohort "
            "to standardise each gene within this cohort (another platform or normalisation), or --scaling training "
            f"to use the values as they are (in Python, scaling=...). {advice}"
        )


def _clinical_columns(signature: Signature, clinical: pd.DataFrame) -> pd.DataFrame:
    wanted = signature.clinical_columns
    spelt = find_names(wanted, clinical.columns)
    if absent := [name for name in wanted if name not in spelt]:
        raise InputError(
            f"The data lack these covariates or strata: {listed(absent, 20)}. Add them, or score by the genes alone "
            "with --genes-only (in Python, genes_only=True)."
        )
    return columns_named(clinical, spelt.values()).set_axis(list(spelt), axis=1)[wanted]


def _covariate_shifts(signature: Signature, clinical: pd.DataFrame) -> list[str]:
    terms = [term for term in signature.terms if term.level is None]
    names = [term.covariate for term in terms]
    formula = np.array([(term.center, term.scale, term.coefficient) for term in terms], float).reshape(-1, 3)
    return covariate_shifts(as_numbers(clinical[names]), names, *formula.T)
