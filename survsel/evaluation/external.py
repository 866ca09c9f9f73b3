"""Frozen scores on a new cohort: a split with no training side."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from survsel.cohort.intake import require_known_at_start
from survsel.cohort.levels import stratum_labels
from survsel.cohort.new_cohorts import NewCohort
from survsel.cohort.outcome import Outcome
from survsel.errors import InputError, listed
from survsel.evaluation.evidence import RESERVED_NAMES
from survsel.evaluation.held_out import OURS, Prediction, percentiles
from survsel.evaluation.matching import Matched, find, match
from survsel.metrics.kaplan_meier import survival_curve
from survsel.model.calibration import cutoffs, estimate_baselines
from survsel.model.covariates import code
from survsel.model.fingerprints import Fingerprints
from survsel.model.signature import FEWEST_TO_SCALE, Signature, cohort_scaling

Rival = Signature | str  # a formula, or the name of a column of scores


class Matching(NamedTuple):
    """The user's choices where a cohort does not suit a signature as it is."""

    scaling: str = "auto"
    allow_missing: bool = False
    drop_shared: bool = False


@dataclass(frozen=True, eq=False)
class Scored:
    """A cohort matched to a signature and its rivals. ``seen`` flags, by method, the patients it was trained on."""

    cohort: NewCohort
    ours: Matched
    rivals: dict[str, Matched | np.ndarray]
    seen: dict[str, np.ndarray]
    warnings: list[str]
    notes: list[str]

    @property
    def outcome(self) -> Outcome:
        assert self.cohort.outcome is not None
        return self.cohort.outcome

    @property
    def stratum(self) -> np.ndarray:
        return stratum_labels(self.ours.frame, self.ours.signature.strata, self.ours.signature.baselines)


def require_own_names(rivals: Mapping[str, object]) -> None:
    if taken := [name for name in rivals if not isinstance(name, str) or name.lower() in RESERVED_NAMES]:
        raise InputError(f"A rival needs a name of its own, as text; {listed(taken)} is taken by survsel's results.")


def matched(signature: Signature, rivals: Mapping[str, Rival], cohort: NewCohort, how: Matching) -> Scored:
    """Find each formula's genes and training patients in the cohort, and check that it suits them."""
    formulas = {OURS: signature} | {name: rival for name, rival in rivals.items() if isinstance(rival, Signature)}
    found = {name: find(formula, cohort.frame, cohort.origin, cohort.outcome) for name, formula in formulas.items()}
    shared = np.any([genes.seen for genes in found.values()], axis=0)
    warnings, notes = list(cohort.warnings), list(found[OURS].notes)
    if how.drop_shared and shared.any():
        who = _who(cohort, shared)
        if shared.all():
            raise InputError(f"{who} were in training, so none is left to score.")
        warnings.append(f"{who} were in training, and were left out.")
        cohort = cohort.without(shared, "Patients who were in training")
        found = {name: one._replace(genes=one.genes[~shared], seen=one.seen[~shared]) for name, one in found.items()}

    used: dict[str, Matched] = {}
    for name, formula in formulas.items():
        whose, seen = "" if name == OURS else f"{name}: ", found[name].seen
        scaling = how.scaling if name == OURS else _rival_scaling(formula, signature, how.scaling)
        try:
            used[name] = match(formula, found[name].genes, cohort.clinical, cohort.origin, scaling, how.allow_missing)
        except InputError as error:
            raise InputError(f"{whose}{error}") from error
        warnings += [whose + warning for warning in used[name].warnings]
        if seen.any():
            advice = "" if seen.all() else " --drop-shared (in Python, drop_shared=True) leaves them out."
            figures = "the figures" if name == OURS else "this rival's figures"
            so = "" if cohort.outcome is None else f", so {figures} are apparent"
            warnings.append(f"{whose}{_who(cohort, seen)} were in training{so}.{advice}")
    ours, others = used.pop(OURS), dict[str, Matched | np.ndarray](used)
    for name, column in rivals.items():
        if isinstance(column, str):
            others[name] = score_column(cohort.clinical, column, cohort.outcome, notes)
    return Scored(cohort, ours, others, {name: one.seen for name, one in found.items()}, warnings, notes + ours.notes)


def _rival_scaling(rival: Signature, signature: Signature, chosen: str) -> str:
    """A rival is scaled within the cohort if it has no other scale, or if the signature expects another platform."""
    if rival.scaling == "cohort" or (rival.scaling == "training" and signature.scaling == "cohort"):
        return "cohort"
    return chosen


def _who(cohort: NewCohort, flags: np.ndarray) -> str:
    return f"{flags.sum()} of the {len(flags)} patients ({listed(cohort.frame.index[flags], 5)})"


def score_column(clinical: pd.DataFrame, name: str, outcome: Outcome | None, notes: list[str]) -> np.ndarray:
    """A clinical score as a risk. Gaps take its mean, and ``notes`` gains their count."""
    if name not in clinical:
        raise InputError(
            f"The rival {name} is neither a file nor a clinical column. The columns: {listed(clinical, 30)}."
        )
    values = pd.to_numeric(clinical[name].astype(object), errors="coerce").astype(float)
    if values.count() < clinical[name].count() or not np.isfinite(values.mean()):
        raise InputError(f"The rival {name} must hold numbers, higher meaning riskier. Recode it.")
    if outcome is not None:
        require_known_at_start(values.to_frame(), outcome)
    if gaps := values.isna().sum():
        notes.append(f"The rival {name} is missing for {gaps} of the patients, who get its mean.")
    return values.fillna(values.mean()).to_numpy()


def predict(used: Matched, times: np.ndarray, own_times: np.ndarray | None = None) -> Prediction:
    """Survival is NaN where training has no baseline for a stratum, or did not follow patients so long."""
    signature, frame = used.signature, used.frame
    gene_score = signature.gene_score(frame)
    risk = gene_score + signature.clinical_score(frame)
    survival, own_survival = np.full((len(risk), len(times)), np.nan), np.full(len(risk), np.nan)
    for rows, baseline in signature.baselines_of(frame):
        if baseline is not None:
            survival[rows] = np.where(times <= baseline.follow_up, baseline.survival(risk[rows], times), np.nan)
            if own_times is not None:
                own_survival[rows] = baseline.own_survival(risk[rows], own_times[rows])
    return Prediction(
        risk, gene_score, percentiles(risk, risk), survival=survival, own_survival=own_survival, genes=signature.genes
    )


def predictions(scored: Scored, times: np.ndarray, with_probabilities: bool) -> dict[str, Prediction]:
    """Ours, the rivals' and those without genes. The last get a baseline from this cohort's own outcomes."""
    signature, outcome, stratum = scored.ours.signature, scored.outcome, scored.stratum
    said = {}
    for name, used in {OURS: scored.ours, **scored.rivals}.items():
        if isinstance(used, np.ndarray):
            said[name] = Prediction(used)
            continue
        said[name], theirs, ours = predict(used, times, outcome.time), used.signature.origin, signature.origin
        is_alike = (theirs.endpoint, theirs.time_unit) == (ours.endpoint, ours.time_unit)
        if not (with_probabilities and is_alike and used.signature.baselines):
            said[name] = replace(said[name], survival=None, own_survival=None)
    curves = np.empty((2, len(outcome), len(times)))
    weights = [term.coefficient_alone for term in signature.terms]
    alone = (code(scored.ours.frame, signature.terms) * weights).sum(axis=1)
    for label, baseline in estimate_baselines(alone, outcome, stratum).items():
        rows = stratum == label
        curves[0, rows] = baseline.survival(alone[rows], times)
        curves[1, rows] = survival_curve(outcome.event[rows], outcome.time[rows]).at(times)
    if signature.terms:
        said["clinical"] = Prediction(alone, survival=curves[0] if with_probabilities else None)
    if with_probabilities:
        said["kaplan_meier"] = Prediction(survival=curves[1])
    return said


def groups_of(signature: Signature, risk: np.ndarray, groups: int) -> tuple[np.ndarray, list[str]]:
    """Each patient's risk group. Where training fixed no cut-offs the cohort's own serve, and a note says so."""
    if (signature.cutoff if groups == 2 else signature.tertiles) is not None:
        return signature.group_of(risk, groups), []
    if len(risk) < FEWEST_TO_SCALE:
        return np.full(len(risk), "unknown"), ["Training fixed no cut-off, and these patients are too few to give one."]
    cutoff, tertiles = cutoffs(risk)
    own = "median" if groups == 2 else "tertiles"
    note = f"Training fixed no cut-off, so groups were split at the cohort's own {own}."
    return replace(signature, cutoff=cutoff, tertiles=tertiles).group_of(risk, groups), [note]


def adapted(scored: Scored, name: str) -> Signature:
    """The signature on this cohort's platform, with this cohort's baseline if it has outcomes."""
    cohort, used, frame = scored.cohort, scored.ours.signature, scored.ours.frame
    is_rescaled = scored.ours.within_cohort
    if used.scaling == "as written" and len(frame) >= FEWEST_TO_SCALE:
        # The cut-off and baseline will hold on this cohort's scale only, so later patients must be checked against it.
        center, scale = cohort_scaling(frame[used.genes].to_numpy())
        scale, is_rescaled = np.where(scale > 0, scale, 1.0), True
        coefficients = used.coefficients * scale / used.scales
        used = replace(used, coefficients=coefficients, centers=center, scales=scale, scaling="training")
    origin, baselines = replace(used.origin, preparation=cohort.origin.preparation), used.baselines
    event = time = None
    if cohort.outcome is not None and cohort.outcome.n_events:
        event, time = cohort.outcome.event, cohort.outcome.time
        baselines = estimate_baselines(used.predict(frame), cohort.outcome, scored.stratum)
        origin = replace(cohort.origin, name=origin.name, symbols=origin.symbols)
    if used.cutoff is None:
        cutoff, tertiles = cutoffs(used.predict(frame))
        used = replace(used, cutoff=cutoff, tertiles=tertiles)
    seen = Fingerprints.take(frame.index, frame[used.genes], event, time, first=used.genes)
    record = used.provenance.copy()
    record["adapted_to"] = [*record.get("adapted_to", []), name]
    if is_rescaled:
        record["scaled_on"] = len(frame)
        record["score_spread"] = float(used.gene_score(frame).std())
    return replace(
        used, baselines=baselines, origin=origin, provenance=record, fingerprints=used.fingerprints.joined(seen)
    )
