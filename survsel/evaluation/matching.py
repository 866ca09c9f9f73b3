"""Fitting a new cohort's outcome, columns and scale to a signature, or saying why they do not fit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from survsel.cohort.chance import LARGEST_LOG
from survsel.cohort.cohort import Cohort
from survsel.cohort.dataset import Account
from survsel.cohort.frames import as_numbers, columns_named
from survsel.cohort.names import find_spellings, match_genes
from survsel.cohort.origin import ENDPOINTS, Origin, Preparation
from survsel.cohort.pooling import unlike_follow_up
from survsel.errors import InputError, listed, require_choice
from survsel.evaluation.shifts import covariate_shifts, find_outliers, find_shifts, quantiles
from survsel.model.covariates import gap_notes
from survsel.model.signature import (
    FEWEST_TO_SCALE,
    RANKS_ONLY,
    Signature,
    cohort_scaling,
    levelled,
    require_enough_values,
)

SCALINGS = ("auto", "training", "cohort")
NEW_PLATFORM = (
    "These values seem to come from another platform, which adds one unknown constant to every risk, so they only rank "
    "the patients. For risk groups and probabilities, fix that constant with a few samples that were measured on both "
    "platforms (--bridge), or with a cohort like that of training (--save-adapted)."
)
_LOGGED = "If only one of the cohorts came logged, choose a --transform."
_WITHHELD = "Brier scores and calibration are withheld"


class Matched(NamedTuple):
    """A signature as it applies to one cohort, and that cohort's values of its genes and clinical columns.

    Scaling within a cohort gives ranks. It ``is_anchored`` to risk groups and probabilities only if the cohort has
    outcomes to check them, or the user vouches for its mix of patients.
    """

    signature: Signature
    frame: pd.DataFrame
    within_cohort: bool
    is_anchored: bool
    bridges: int = 0  # samples that were measured on both platforms, and fixed the constant between them


def doubt_about_outcome(signature: Signature, cohort: Cohort) -> str:
    """Why the signature's probabilities cannot be held against the cohort's outcome; empty if they can."""
    trained, new, account, doubts = signature.origin, cohort.origin, cohort.account, []
    outcomes = f"The signature was trained on {_described(trained)}, and these patients are judged on {_described(new)}"
    if not signature.baselines:
        if trained.endpoint not in (None, new.endpoint):
            account.warn(f"{outcomes}.")
        return "the formula has no baseline hazard"
    # An outcome with no name is overall survival by custom, which is good enough to go on with, but not in silence.
    if (trained.endpoint or "os") != (new.endpoint or "os"):
        doubts.append("the endpoint is not that of training")
        account.warn(f"{outcomes}. {_WITHHELD}. If the endpoint is the same, name it with --endpoint.")
    elif trained.endpoint != new.endpoint or not (trained.endpoint or trained.outcome_columns == new.outcome_columns):
        account.warn(f"{outcomes}. Both are taken to be overall survival; --endpoint confirms or corrects that.")
    unknown = {"training (--training-time-unit)": trained.time_unit, "this cohort (--time-unit)": new.time_unit}
    if sides := [side for side, unit in unknown.items() if unit is None]:
        doubts.append("the time units may differ")
        account.warn(
            f"The time unit is not known for {' or for '.join(sides)}, so {_WITHHELD}. C, AUC and hazard ratios do not "
            "depend on it."
        )
    elif not new.is_unit_stated and (unlike := unlike_follow_up({"this cohort": cohort}, signature.follow_up)):
        doubts.append("the time units may differ")
        account.warn(f"{unlike} {_WITHHELD} until --time-unit confirms the unit.")
    return " and ".join(doubts)


def _described(origin: Origin) -> str:
    columns = f" ({', '.join(origin.outcome_columns)})" if origin.outcome_columns else ""
    return ENDPOINTS[origin.endpoint].name if origin.endpoint else f"an unnamed endpoint{columns}"


def find(signature: Signature, cohort: Cohort, account: Account) -> tuple[pd.DataFrame, np.ndarray]:
    """The signature's genes in a cohort, under the signature's names, and which patients it saw in training."""
    frame = cohort.frame()
    genes, notes = match_genes(frame, signature.genes, signature.symbols, cohort.origin.symbols)
    genes = genes.loc[:, genes.notna().any()]
    if genes.empty:
        raise InputError(
            f"The data have none of the signature's genes ({listed(signature.genes)}). Their columns are "
            f"{listed(frame.columns, 5)}: use the same kind of gene name as in training, or map them with --symbols."
        )
    marks = signature.fingerprints
    others = pd.Index([gene for profiles in marks.cohorts for gene in profiles.genes]).difference(signature.genes)
    deaths = np.concatenate([[], *(baseline.times for baseline in signature.baselines.values())])
    is_same_outcome = len(deaths) and (signature.origin.endpoint or "os") == (cohort.origin.endpoint or "os")
    known = pd.concat([genes, frame.reindex(columns=others)], axis=1)
    seen = marks.match(cohort.ids, known, cohort.survival, signature.gene_table(), deaths if is_same_outcome else None)
    if marks.lacks_profiles:
        notes.append(
            "The signature came without its file of training patients. They are still recognised by ID, by unchanged "
            "values or as a whole cohort, but not a few of them on another scale."
        )
    if marks.is_incomplete:
        (account.note if cohort.survival is None else account.warn)(
            "survsel could not check whether these patients were in training, since the signature is adapted or came "
            "without its private file (signature.patients.json). Any figures are external only if none was."
        )
    account.notes += notes
    return genes, seen


def match(
    signature: Signature, genes: pd.DataFrame, cohort: Cohort, scaling: str, allow_missing: bool, account: Account
) -> Matched:
    """Check every gene and covariate against training, and settle whose centres and scales are used."""
    require_choice("scaling", scaling, SCALINGS)
    if scaling == "training" and signature.scaling == "cohort":
        raise InputError("This signature was trained on several cohorts, so it has no one training scale to use.")
    # The cohort's values have been prepared already.
    used = replace(signature, origin=replace(signature.origin, preparation={}))
    used = _with_known_genes(used, genes, allow_missing, account)
    values = as_numbers(genes[used.genes])
    if (is_blank := np.isnan(values).all(axis=1)).any():
        raise InputError(
            f"The patients {listed(genes.index[is_blank])} have no value for any signature gene. Drop them."
        )
    if gaps := np.isnan(values).sum():
        account.note(f"Missing gene values ({gaps}) took the gene's mean.")

    if used.is_self_normalising:
        used, values, within_cohort, is_anchored = _on_platform(used, values, cohort, signature.preparation, scaling)
        if not is_anchored:
            account.warn(NEW_PLATFORM)
    else:
        used, values, within_cohort, is_anchored = _on_scale(signature, used, values, cohort, scaling, account)

    clinical = _clinical_columns(used, cohort.facts)
    shifts = _covariate_shifts(used, clinical)
    if shifts and scaling != "training":
        raise InputError(
            f"{' '.join(shifts)} Give it in the unit of training, score by the genes alone with --genes-only, or use "
            "the values as they are with --scaling training."
        )
    account.warnings += [f"{shift} It was used as it is, so the risks may mean nothing." for shift in shifts]
    account.notes += gap_notes(clinical, used.covariates)
    frame = pd.concat([pd.DataFrame(values, genes.index, used.genes), clinical], axis=1)
    return Matched(used, frame, within_cohort, is_anchored)


def _on_scale(
    signature: Signature, used: Signature, values: np.ndarray, cohort: Cohort, scaling: str, account: Account
) -> tuple[Signature, np.ndarray, bool, bool]:
    """The formula ``used`` and its values, whether they are scaled within the cohort, and whether that is anchored."""
    within_cohort = scaling == "cohort" or signature.scaling == "cohort"
    is_anchored = not within_cohort or scaling == "cohort" or cohort.survival is not None
    if within_cohort or signature.scaling == "as written":
        _refuse_outliers(find_outliers(values, used.genes, cohort.ids, *_typical(values)), _LOGGED)
        is_flat = np.nanmin(values, axis=0) == np.nanmax(values, axis=0)
        if is_flat.any() and len(values) >= FEWEST_TO_SCALE:
            flat = listed(np.array(used.genes)[is_flat])
            account.warn(f"{flat} does not vary in this cohort, so it adds nothing to the score.")
    elif cohort.origin.preparation.get("transform") == "log2":
        _refuse_second_log(values, used)
    if within_cohort:
        center, scale = cohort_scaling(values, used.genes)
        used = replace(used, centers=center, scales=np.where(scale > 0, scale, 1.0), scaling="training")
        if is_anchored:
            account.note("Genes were scaled within each cohort, which assumes a mix of patients like that in training.")
        else:
            account.warn(f"Genes were scaled within this cohort, {RANKS_ONLY}")
    elif signature.scaling == "as written":
        require_enough_values(values, used.genes)
        values = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
    elif scaling == "auto":
        _refuse_shifts(values, used, cohort.ids, _advice(signature, cohort.origin))
    return used, values, within_cohort, is_anchored


def _on_platform(
    panel: Signature, values: np.ndarray, cohort: Cohort, trained: Preparation, scaling: str
) -> tuple[Signature, np.ndarray, bool, bool]:
    """The same for a self-normalising panel, whose weights hold on any platform but for one constant in every risk."""
    values, has_outcomes = levelled(values, panel.centers), cohort.survival is not None
    _refuse_outliers(find_outliers(values, panel.genes, cohort.ids, panel.centers, np.fmax(panel.scales, 1)), _LOGGED)
    is_shifted = panel.scaling == "cohort" or bool(_shifts(values, panel))
    can_centre = scaling == "auto" and is_shifted and has_outcomes and len(values) >= FEWEST_TO_SCALE
    if scaling == "cohort" or can_centre:
        centers = cohort_scaling(values, panel.genes).center
        return replace(panel, centers=centers, scaling="training"), values, True, True
    # A few patients cannot show that each gene's assay has an offset of its own, which with qPCR it always has.
    is_other_assay = (trained.get("transform") == "ct") != (cohort.origin.preparation.get("transform") == "ct")
    is_anchored = scaling == "training" or (not is_shifted and (has_outcomes or not is_other_assay))
    return replace(panel, scaling="training"), values, False, is_anchored


def _with_known_genes(signature: Signature, genes: pd.DataFrame, allow_missing: bool, account: Account) -> Signature:
    kept = np.isin(signature.genes, genes.columns)
    if kept.all():
        return signature.among(kept)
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
    fate = (
        "shared out among the others" if signature.is_self_normalising else "lost; the other coefficients are unchanged"
    )
    if signature.is_self_normalising and kept.sum() < 2:
        raise InputError(f"The data have no values for {lacking}, and a self-normalising score needs two genes.")
    account.warn(f"Scored without {lacking}, which is {fate}.")
    return signature.among(kept)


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


def _refuse_second_log(values: np.ndarray, signature: Signature) -> None:
    """Even one patient shows it, if the values lie far from training's and were near them before the log."""
    before = np.exp2(np.minimum(values, LARGEST_LOG)) - 1
    far, near = (np.nanmean(((one - signature.centers) / signature.scales) ** 2) ** 0.5 for one in (values, before))
    if far > 2 and near < far / 2:
        raise InputError(
            "These values were logged already: they fit training as they came, and not after its log2(x + 1). Read "
            "them with --transform none."
        )


def _advice(signature: Signature, origin: Origin) -> str:
    transform = signature.preparation.get("transform", "none")
    if transform in ("none", origin.preparation.get("transform")):
        return _LOGGED
    return (
        f"Training was read with the transform {transform}: in Python, repeat it with "
        "read_cohort(..., preparation=signature.replay())."
    )


def _shifts(values: np.ndarray, signature: Signature) -> list[str]:
    record, formula = signature.provenance, (signature.centers, signature.scales, signature.coefficients)
    patients = record.get("scaled_on", record.get("patients"))
    return find_shifts(values, signature.genes, *formula, patients, record.get("score_spread")).reasons


def _refuse_shifts(values: np.ndarray, signature: Signature, ids: pd.Index, advice: str) -> None:
    outliers = find_outliers(values, signature.genes, ids, signature.centers, signature.scales)
    _refuse_outliers(outliers, f"If the whole cohort is on another scale, choose --scaling cohort. {advice}")
    if reasons := _shifts(values, signature):
        raise InputError(
            f"These values lie on another scale than in training. {' '.join(reasons)} Choose --scaling cohort "
            "to standardise each gene within this cohort (another platform or normalisation), or --scaling training "
            f"to use the values as they are (in Python, scaling=...). {advice}"
        )


def _clinical_columns(signature: Signature, clinical: pd.DataFrame) -> pd.DataFrame:
    wanted = signature.clinical_columns
    spelt = find_spellings(wanted, list(clinical.columns))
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
