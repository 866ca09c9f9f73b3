"""A signature moved to the platform and the patients of a new cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd

from survsel.cohort.chance import FEWEST_SHOWN
from survsel.cohort.frames import as_numbers
from survsel.errors import InputError
from survsel.evaluation.external import Scored
from survsel.evaluation.matching import NEW_PLATFORM, Matched
from survsel.model.fingerprints import Fingerprints
from survsel.model.rounding import rounded_baselines, rounded_cutoffs, shareable
from survsel.model.signature import FEWEST_TO_SCALE, Signature, cohort_scaling

FEWEST_BRIDGES = 3
ROUGH = 0.25  # standard deviations of the score; such an error sends a tenth of the patients across the cut-off


def adapted(scored: Scored, name: str) -> Signature:
    """The signature on this cohort's platform, with this cohort's baseline if it has outcomes.

    It stays with this cohort's owners, so it keeps nothing of the training patients.
    """
    cohort, used, frame = scored.cohort, shareable(scored.ours.signature), scored.ours.frame
    is_rescaled = scored.ours.within_cohort or bool(scored.ours.bridges)
    if used.is_self_normalising and not scored.ours.is_anchored:
        if len(frame) < FEWEST_TO_SCALE:  # it has no scale here yet, and goes on ranking
            return replace(used, scaling="cohort", fingerprints=Fingerprints(is_incomplete=True))
        used, is_rescaled = replace(used, centers=frame[used.genes].mean().to_numpy()), True
    if used.scaling == "as written" and len(frame) >= FEWEST_TO_SCALE:
        # The cut-off and baseline will hold on this cohort's scale only, so later patients must be checked against it.
        center, scale = cohort_scaling(frame[used.genes].to_numpy(), used.genes)
        scale, is_rescaled = np.where(scale > 0, scale, 1.0), True
        coefficients = used.coefficients * scale / used.scales
        used = replace(used, coefficients=coefficients, centers=center, scales=scale, scaling="training")
    origin, baselines = replace(used.origin, preparation=cohort.origin.preparation), used.baselines
    outcome = cohort.survival if cohort.survival and cohort.survival.n_events else None
    if outcome and len(frame) >= FEWEST_SHOWN:
        if not outcome.competing.any():
            used = replace(used, competing_slope=None)
        elif used.competing_slope is None:
            used = replace(used, competing_slope=0.0)
        risk, unit = used.predict(frame), cohort.origin.time_unit
        baselines = rounded_baselines(risk, outcome, cohort.stratum, used.competing_risk(frame), unit)
        origin = replace(cohort.origin, name=origin.name, symbols=origin.symbols)
    if used.cutoff is None and len(frame) >= FEWEST_SHOWN:
        cutoff, tertiles = rounded_cutoffs(used.predict(frame))
        used = replace(used, cutoff=cutoff, tertiles=tertiles)
    seen = Fingerprints.take(frame.index, frame[used.genes], outcome, first=used.genes)
    record = used.provenance.copy()
    record["adapted_to"] = [*record.get("adapted_to", []), name]
    if is_rescaled:
        record["scaled_on"] = len(frame)
    if is_rescaled and not scored.ours.bridges:
        record["score_spread"] = float(used.gene_score(frame).std())
    seen = replace(seen, is_incomplete=used.fingerprints != Fingerprints())
    return replace(used, baselines=baselines, origin=origin, provenance=record, fingerprints=seen)


def bridged(scored: Scored, known: pd.DataFrame) -> Scored:
    """A self-normalising panel's constant on a new platform, from samples whose scores on the old one are ``known``.

    That table is a risk_scores.csv, and a sample has the same ID on both platforms.
    """
    panel, frame, account = scored.ours.signature, scored.ours.frame, scored.cohort.account
    column = "gene_score" if "gene_score" in known or panel.terms else "risk"
    if not panel.is_self_normalising or not {"sample", column} <= set(known):
        raise InputError("A bridge needs a self-normalising signature, and a risk_scores.csv of the first platform.")
    scores = pd.Series(as_numbers(known[[column]])[:, 0], known["sample"].astype(str))
    before = scores.groupby(level=0).mean().reindex(frame.index.astype(str)).to_numpy()
    if (count := int((is_both := np.isfinite(before)).sum())) < FEWEST_BRIDGES:
        raise InputError(
            f"A bridge needs {FEWEST_BRIDGES} samples with the same ID on both platforms, and there are {count}."
        )
    # The genes take this platform's means, moved along the score until the two platforms agree on average.
    panel = replace(panel, centers=frame[panel.genes].mean().to_numpy())
    gaps, weights = (panel.gene_score(frame) - before)[is_both], panel.coefficients
    panel = replace(panel, centers=panel.centers + gaps.mean() * panel.scales * weights / (weights @ weights))
    error = gaps.std(ddof=1) / np.sqrt(count)
    account.warnings = [warning for warning in account.warnings if warning != NEW_PLATFORM]
    is_rough = error > ROUGH * panel.provenance.get("score_spread", np.inf)
    (account.warn if is_rough else account.note)(
        f"The constant between the platforms was fixed by {count} bridging samples, with a standard error of "
        f"{error:.2g} in risk.{' That can move many patients between groups, so measure more.' * int(is_rough)}"
    )
    return replace(scored, ours=Matched(panel, frame, within_cohort=False, is_anchored=True, bridges=count))
