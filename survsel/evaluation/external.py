"""A frozen signature on a new cohort: risks for anyone, and external figures where outcomes are known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.frames import as_frame, as_numbers
from survsel.cohort.outcome import as_outcome
from survsel.errors import InputError, listed
from survsel.evaluation.evaluation import (
    OURS,
    Evaluated,
    Evaluation,
    Scores,
    as_horizons,
    group_curves,
    require_one_row_each,
    verdicts,
)
from survsel.evaluation.matching import match
from survsel.evaluation.regression import external_tests
from survsel.methods.result import risk_table
from survsel.metrics.accuracy import Observed
from survsel.metrics.calibration import calibration_table
from survsel.metrics.horizons import time_grid
from survsel.metrics.kaplan_meier import censoring_curve
from survsel.metrics.measure import Measure
from survsel.model.clinical import code, gap_notes, stratum_labels
from survsel.model.signature import Signature
from survsel.storage.files import PathName


@dataclass(eq=False, repr=False)
class Application(Evaluated):
    """``evaluation`` is "external", "apparent" if any patient was in training, or None without outcomes.

    ``signature`` is the one given; ``tables["genes"]`` is the formula as it was used on this cohort.
    """

    evaluation: str | None


def apply(
    signature: Signature | PathName,
    X: Any,
    y: Any = None,
    *,
    times: Sequence[float] | None = None,
    scaling: str = "auto",
    allow_missing: bool = False,
    drop_shared: bool = False,
    rivals: Mapping[str, Signature] | None = None,
) -> Application:
    """Score a cohort with no refit.

    Parameters
    ----------
    signature : Signature or path
    X : DataFrame (n, columns)
        Genes, covariates and strata are found by name, and values are not transformed.
    y : structured array (n,) of (event, time), optional
    times : list of float, optional
        Times, in the training unit, of each patient's survival probability and of the AUC and Brier score.
    scaling : {"auto", "training", "cohort"}
        Whose centres and scales to use. "auto" uses training's, and stops if the values plainly do not fit them.
    allow_missing : bool
        Go on without signature genes that X lacks.
    drop_shared : bool
        Leave out patients who were in training, so that the figures are external.
    rivals : dict, optional
        Other signatures, by name, to compare on the same patients.
    """
    if not isinstance(signature, Signature | str | PathLike):
        raise InputError(f"apply takes a Signature, such as selector.signature_, or its file; not {signature!r}.")
    given = signature if isinstance(signature, Signature) else Signature.load(signature)
    frame = as_frame(X)
    if y is not None:
        require_one_row_each(frame)
    outcome = None if y is None else np.column_stack(as_outcome(y, frame.index))
    event, time = (None, None) if outcome is None else outcome.T
    genes = pd.DataFrame(as_numbers(frame.reindex(columns=given.genes)), columns=given.genes)
    shared = given.fingerprints.match(frame.index, genes, event, time, given.gene_table())
    notes = []
    if shared.any():
        who = f"{shared.sum()} of the {len(frame)} patients ({listed(frame.index[shared], 5)}) were in training"
        if drop_shared and shared.all():
            raise InputError(f"{who}, so none is left to score.")
        if drop_shared:
            frame, outcome, shared = frame[~shared], None if outcome is None else outcome[~shared], shared[~shared]
        advice = "" if shared.all() else " --drop-shared (in Python, drop_shared=True) leaves them out."
        notes.append(f"{who}, and were left out." if drop_shared else f"{who}, so any figure here is apparent.{advice}")
    used, changes = match(given, frame, scaling, allow_missing)
    notes += changes
    scores = risk_table(used, frame)
    notes += gap_notes(frame, used.covariates)
    if times is not None:
        for horizon, survival in used.survival(frame, times).items():
            scores[f"survival_at_{horizon:g}"] = survival.to_numpy()
    tables = {"genes": used.gene_table(), "risk_scores": scores.assign(in_training=shared)}
    if used.terms:
        tables["covariates"] = used.covariate_table()
    high = int((scores["risk_group"] == "high").sum())
    findings = [
        f"Patients scored: {len(frame)} ({high} high risk and {len(frame) - high} low, by the training cut-off)."
    ]
    if outcome is None:
        return Application(given, tables, findings, notes, None)

    event, time, label = outcome[:, 0] == 1, outcome[:, 1], "apparent" if shared.any() else "external"
    tables["risk_scores"] = tables["risk_scores"].assign(time=time, event=event.astype(int))
    others = {
        name: match(rival, frame, scaling, allow_missing)[0] for name, rival in (rivals or {}).items() if rival.genes
    }
    tables |= _figures(used, dict(rivals or {}) | others, frame, tables["risk_scores"], times, label, notes)
    findings = verdicts(tables) + findings + _group_findings(tables)
    return Application(given, tables, findings, notes, label)


def _figures(
    signature: Signature,
    rivals: dict[str, Signature],
    frame: pd.DataFrame,
    risks: pd.DataFrame,
    times: Sequence[float] | None,
    label: str,
    notes: list[str],
) -> dict[str, pd.DataFrame]:
    event, time = risks["event"].to_numpy(bool), risks["time"].to_numpy()
    horizons, strata = as_horizons(times, event, time), pd.factorize(stratum_labels(frame, signature.strata))[0]
    observed = Observed(event, time, strata, censoring_curve(event, time), time_grid(horizons))
    scores = Scores(np.arange(len(frame)), observed)
    survival = scores.add(OURS, signature, frame)
    for name, rival in rivals.items():
        scores.add(name, rival, frame)
    covariates = code(frame, signature.terms)
    if signature.terms:
        scores.measures["clinical"] = observed.discrimination(
            (covariates * [term.coefficient_alone for term in signature.terms]).sum(axis=1)
        )
    if doubt := _doubt_about_times(signature, time, horizons):
        notes.append(f"There are no Brier scores or calibration groups: {doubt}. C and AUC do not depend on the unit.")
        survival[:] = np.nan
        for measures in scores.measures.values():
            measures |= {key: Measure.missing(len(frame), doubt) for key in measures if key[0].endswith("brier")}
    tables = Evaluation([scores], event, label).tables(horizons)
    if label == "external" and event.any():
        middle = horizons[len(horizons) // 2]
        predicted = survival[:, observed.times == middle][:, 0]
        tables["calibration"] = calibration_table(predicted, event, time, middle).assign(evaluation=label)
        tables["kaplan_meier"] = group_curves(risks["risk_group"].to_numpy(), event, time, label)
        tests = external_tests(risks, covariates, event, time, strata)
        tables |= {name: table.assign(evaluation=label) for name, table in tests.items()}
    return tables


def _doubt_about_times(signature: Signature, time: np.ndarray, horizons: np.ndarray) -> str:
    """Why the training baseline may not speak of these times; empty if it does."""
    longest = max(baseline.follow_up for baseline in signature.baselines.values())
    # Years, months and days differ at least twelvefold.
    if horizons.max() > longest or not 1 / 6 < time.max() / longest < 6:
        return f"follow-up runs to {time.max():g} here and to {longest:g} in training, so the units may differ"
    return ""


def _group_findings(tables: dict[str, pd.DataFrame]) -> list[str]:
    if "tests" not in tables:
        return []
    words = {
        "high_vs_low": "of high against low risk",
        "risk_per_sd": "for each standard deviation of risk",
        "gene_score_per_sd_adjusted": "for each standard deviation of the gene score, beside the covariates",
    }
    tests = tables["tests"].set_index(["test", "term"])["p"]
    sentences = []
    for row in tables["hazard_ratios"].itertuples():
        opening = f"Hazard ratio {words[row.term]}"
        if np.isnan(row.hazard_ratio):
            sentences.append(f"{opening}: none, since {row.note}.")
            continue
        log_rank = f"; log-rank p = {tests['log_rank', row.term]:.2g}" if row.term == "high_vs_low" else ""
        drift = tests["proportional_hazards", row.term]
        warning = f" It seems to change over time (proportional hazards p = {drift:.2g})." * bool(drift < 0.05)
        sentences.append(f"{opening}: {row.hazard_ratio:.2f} ({row.lower:.2f} to {row.upper:.2f}{log_rank}).{warning}")
    return sentences
