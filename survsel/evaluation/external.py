"""Frozen scores in a new cohort, and what they predict there."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from survsel.cohort.cohort import Cohort
from survsel.cohort.dataset import Account
from survsel.cohort.leaks import require_known_at_start
from survsel.cohort.levels import stratum_labels
from survsel.errors import InputError, about, listed
from survsel.evaluation.assessment import RESERVED_NAMES
from survsel.evaluation.held_out import OURS, Prediction, percentiles
from survsel.evaluation.matching import Matched, find, match
from survsel.metrics.kaplan_meier import survival_curve
from survsel.model.covariates import code
from survsel.model.signature import FEWEST_TO_SCALE, Signature
from survsel.model.survival import cutoffs, estimate_baselines, survival_at

Rival = Signature | str  # a formula, or the name of a column of scores


class Matching(NamedTuple):
    """The user's choices where a cohort does not suit a signature as it is."""

    scaling: str = "auto"
    allow_missing: bool = False
    drop_shared: bool = False


@dataclass(frozen=True, eq=False)
class Scored:
    """A cohort matched to a signature and its rivals. ``seen`` flags, by method, the patients it was trained on."""

    cohort: Cohort
    ours: Matched
    rivals: dict[str, Matched | np.ndarray]
    seen: dict[str, np.ndarray]


def require_own_names(rivals: Mapping[str, object]) -> None:
    if taken := [name for name in rivals if not isinstance(name, str) or name.lower() in RESERVED_NAMES]:
        raise InputError(f"A rival needs a name of its own, as text; {listed(taken)} is taken by survsel's results.")


def columns_of(rivals: Mapping[str, Rival]) -> list[str]:
    """The clinical columns that these scores read."""
    wanted = ([rival] if isinstance(rival, str) else [*rival.covariates, *rival.strata] for rival in rivals.values())
    return [name for names in wanted for name in names]


def matched(signature: Signature, rivals: Mapping[str, Rival], cohort: Cohort, how: Matching) -> Scored:
    """Find each formula's genes and training patients in the cohort, and check that it suits them."""
    formulas = {OURS: signature} | {name: rival for name, rival in rivals.items() if isinstance(rival, Signature)}
    accounts = {name: cohort.account if name == OURS else Account() for name in formulas}
    found = {name: find(formula, cohort, accounts[name]) for name, formula in formulas.items()}
    shared = np.any([seen for _, seen in found.values()], axis=0)
    if how.drop_shared and shared.any():
        if shared.all():
            raise InputError(f"{_who(cohort, shared)} were in training, so none is left to score.")
        cohort.account.warn(f"{_who(cohort, shared)} were in training, and were left out.")
        cohort.account.exclude("patient", "who were in training", cohort.ids[shared])
        cohort = cohort.among(~shared)
        found = {name: (genes[~shared], seen[~shared]) for name, (genes, seen) in found.items()}

    used: dict[str, Matched] = {}
    for name, (genes, seen) in found.items():
        scaling = how.scaling if name == OURS else _rival_scaling(formulas[name], signature, how.scaling)
        with about("" if name == OURS else name):
            used[name] = match(formulas[name], genes, cohort, scaling, how.allow_missing, accounts[name])
        if seen.any():
            advice = "" if seen.all() else " --drop-shared (in Python, drop_shared=True) leaves them out."
            figures = "the figures" if name == OURS else "this rival's figures"
            so = "" if cohort.survival is None else f", so {figures} are apparent"
            accounts[name].warn(f"{_who(cohort, seen)} were in training{so}.{advice}")
        if name != OURS:
            cohort.account.warnings += [f"{name}: {warning}" for warning in accounts[name].warnings]
    ours, others = used.pop(OURS), dict[str, Matched | np.ndarray](used)
    others |= {name: score_column(cohort, column) for name, column in rivals.items() if isinstance(column, str)}
    formula = ours.signature
    cohort = replace(
        cohort,
        clinical=cohort.clinical.assign(**ours.frame[formula.clinical_columns]),
        stratum=stratum_labels(ours.frame, formula.strata, formula.baselines),
    )
    return Scored(cohort, ours, others, {name: seen for name, (_, seen) in found.items()})


def _rival_scaling(rival: Signature, signature: Signature, chosen: str) -> str:
    """A rival is scaled within the cohort if it has no other scale, or if the signature expects another platform."""
    if rival.scaling == "cohort" or (rival.scaling == "training" and signature.scaling == "cohort"):
        return "cohort"
    return chosen


def _who(cohort: Cohort, flags: np.ndarray) -> str:
    return f"{flags.sum()} of the {len(flags)} patients ({listed(cohort.ids[flags], 5)})"


def score_column(cohort: Cohort, name: str) -> np.ndarray:
    """A clinical score as a risk, with NaN for its gaps."""
    clinical, outcome = cohort.facts, cohort.survival
    if name not in clinical:
        raise InputError(
            f"The rival {name} is neither a file nor a clinical column. The columns: {listed(clinical, 30)}."
        )
    values = pd.to_numeric(clinical[name].astype(object), errors="coerce").astype(float)
    if values.count() < clinical[name].count() or np.isinf(values).any():
        raise InputError(f"The rival {name} must hold numbers, higher meaning riskier. Recode it.")
    if outcome is not None:
        require_known_at_start(values.to_frame(), outcome)
    if gaps := values.isna().sum():
        cohort.account.note(
            f"The rival {name} is missing for {gaps} of the patients, so it is compared among the others."
        )
    return values.to_numpy()


def predict(used: Matched, cohort: Cohort, times: np.ndarray, groups: int = 2) -> Prediction:
    """Survival is NaN where training has no baseline for a stratum, or did not follow patients so long."""
    signature, frame = used.signature, used.frame
    gene_score, baselines = signature.gene_score(frame), signature.baselines_of(frame)
    risk = gene_score + signature.clinical_score(frame)
    if not used.is_anchored:
        return Prediction(risk, gene_score, percentiles(risk, risk), group=np.full(len(risk), "unknown"))
    (group, notes), other = _groups(signature, risk, groups), signature.competing_risk(frame)
    return Prediction(
        risk=risk,
        gene_score=gene_score,
        percentile=percentiles(risk, risk),
        group=group,
        gene_group=_groups(signature.genes_only(), gene_score, groups)[0],
        survival=survival_at(baselines, risk, times, other, past_follow_up=False),
        own_survival=None
        if cohort.survival is None
        else survival_at(baselines, risk, cohort.outcome.time[:, None])[:, 0],
        genes=signature.genes,
        notes=notes,
    )


def predictions(scored: Scored, times: np.ndarray, groups: int, doubt: str) -> dict[str, Prediction]:
    """Ours, the rivals' and those without genes, which get a baseline from this cohort's own outcomes.

    ``doubt`` says why survival probabilities cannot be judged, and is empty if they can.
    """
    cohort, signature, said = scored.cohort, scored.ours.signature, {}
    for name, used in {OURS: scored.ours, **scored.rivals}.items():
        if isinstance(used, np.ndarray):
            said[name] = Prediction(used)
            continue
        # Other deaths are censored here, so the predictions must ignore them too.
        if not cohort.outcome.competing.any():
            used = used._replace(signature=replace(used.signature, competing_slope=None))
        said[name] = replace(predict(used, cohort, times, groups), is_apparent=bool(scored.seen[name].any()))
        theirs, ours = used.signature.origin, signature.origin
        is_alike = (theirs.endpoint, theirs.time_unit) == (ours.endpoint, ours.time_unit)
        if doubt or not is_alike or not used.signature.baselines:
            said[name] = replace(said[name], survival=None, own_survival=None, withheld=doubt if name == OURS else "")
    if signature.terms:
        coded = code(cohort.clinical, signature.terms)
        alone = (coded * [term.coefficient_alone for term in signature.terms]).sum(axis=1)
        other = coded @ [term.coefficient_competing for term in signature.terms]
        own = estimate_baselines(
            alone, cohort.outcome, cohort.stratum, other if cohort.outcome.competing.any() else None
        )
        survival = survival_at([(cohort.stratum == label, own[label]) for label in own], alone, times, other)
        said["clinical"] = Prediction(alone, survival=None if doubt else survival)
    if not doubt:
        curves = {
            label: survival_curve(cohort.outcome[cohort.stratum == label]).at(times) for label in {*cohort.stratum}
        }
        said["kaplan_meier"] = Prediction(survival=np.array([curves[label] for label in cohort.stratum]))
    return said


def _groups(signature: Signature, risk: np.ndarray, groups: int) -> tuple[np.ndarray, list[str]]:
    """Each patient's risk group. Where training fixed no cut-offs the cohort's own serve, and a note says so."""
    if (signature.cutoff if groups == 2 else signature.tertiles) is not None:
        return signature.group_of(risk, groups), []
    if len(risk) < FEWEST_TO_SCALE:
        return np.full(len(risk), "unknown"), ["Training fixed no cut-off, and these patients are too few to give one."]
    cutoff, tertiles = cutoffs(risk)
    own = "median" if groups == 2 else "tertiles"
    note = f"Training fixed no cut-off, so groups were split at the cohort's own {own}."
    return replace(signature, cutoff=cutoff, tertiles=tertiles).group_of(risk, groups), [note]
