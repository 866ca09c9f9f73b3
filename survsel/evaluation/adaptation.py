"""A signature moved to the platform and the patients of a new cohort."""

from dataclasses import replace

import numpy as np

from survsel.evaluation.external import Scored
from survsel.model.fingerprints import Fingerprints
from survsel.model.rounding import FEWEST_SHOWN, rounded_baselines, rounded_cutoffs, shareable
from survsel.model.signature import FEWEST_TO_SCALE, Signature, cohort_scaling


def adapted(scored: Scored, name: str) -> Signature:
    """The signature on this cohort's platform, with this cohort's baseline if it has outcomes.

    It stays with this cohort's owners, so it keeps nothing of the training patients.
    """
    cohort, used, frame = scored.cohort, shareable(scored.ours.signature), scored.ours.frame
    is_rescaled = scored.ours.within_cohort
    if used.scaling == "as written" and len(frame) >= FEWEST_TO_SCALE:
        # The cut-off and baseline will hold on this cohort's scale only, so later patients must be checked against it.
        center, scale = cohort_scaling(frame[used.genes].to_numpy())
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
        record["score_spread"] = float(used.gene_score(frame).std())
    seen = replace(seen, is_incomplete=used.fingerprints != Fingerprints())
    return replace(used, baselines=baselines, origin=origin, provenance=record, fingerprints=seen)
