"""The figures of frozen scores in new cohorts that have outcomes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from survsel.analysis.scoring import some_genes
from survsel.cohort.outcome import Outcome
from survsel.evaluation import external
from survsel.evaluation.adjustment import ScoredPatients, adjustment_tables
from survsel.evaluation.batches import SAMPLED_GENES, Batch, find_batches
from survsel.evaluation.by_cohort import by_cohort
from survsel.evaluation.evidence import Evidence, Label, Scores, as_horizons, score
from survsel.evaluation.external import Scored
from survsel.evaluation.held_out import OURS, HeldOut, given
from survsel.evaluation.patient_tables import Tables, group_tables, horizon_tables, stack
from survsel.evaluation.regression import external_tests
from survsel.metrics.horizons import time_grid
from survsel.metrics.measure import Measure
from survsel.model.covariates import code
from survsel.reporting.results import ApplicationSettings


class Figures(NamedTuple):
    """The joint tables are of the external cohorts or, if there is none, of the apparent ones."""

    tables: Tables
    label: Label
    horizons: np.ndarray
    batches: list[Batch]
    notes: list[str]


def external_figures(scored: Mapping[str, Scored], settings: ApplicationSettings, times: Any, doubt: str) -> Figures:
    """``doubt`` says why survival probabilities cannot be judged, and is empty if they can."""
    unseen = {name: one for name, one in scored.items() if not one.seen[OURS].any()}
    label: Label = "external" if unseen else "apparent"
    counted = unseen or dict(scored)
    outcome, first = _joined([one.outcome for one in counted.values()]), next(iter(counted.values()))
    # Probabilities end where training's follow-up does, so the default horizons stay within it.
    end = np.inf if doubt else max(baseline.follow_up for baseline in first.ours.signature.baselines.values())
    followed = Outcome(outcome.event & (outcome.time <= end), np.minimum(outcome.time, end))
    horizons = as_horizons(times, followed, first.cohort.origin.time_unit)
    grid = time_grid(horizons, followed.time)

    parts, evidence, start = {}, {}, 0
    for name, one in (counted | dict(scored)).items():
        parts[name] = _scores(one, start, grid, doubt)
        start += len(one.outcome)
        evidence[name] = Evidence([parts[name]], "external" if name in unseen else "apparent", _having_seen([one]))
    together = Evidence([parts[name] for name in counted], label, _having_seen(list(counted.values())))
    tables = together.tables(horizons) | {"by_cohort": by_cohort(evidence)}
    if label == "apparent" or not outcome.n_events:
        return Figures(tables, label, horizons, [], [])

    tables |= horizon_tables([part.held_out for part in together.parts], outcome, grid, horizons, label)
    tables |= _group_figures(list(counted.values()), together, settings.risk_groups)
    patients = {}
    for name, one in counted.items():
        gene_score, strata = parts[name].held_out.predictions[OURS].gene_score, parts[name].observed.strata
        patients[name] = ScoredPatients(given(gene_score), one.cohort.clinical, one.outcome, strata)
    adjusted, notes = adjustment_tables(patients, settings.adjust, settings.by, label)
    if "tests" in adjusted:
        adjusted["tests"] = stack([tables["tests"], adjusted["tests"]])
    batches = []
    for name, (own, clinical, seen, _) in patients.items():
        apart = clinical.drop(columns=first.ours.signature.strata, errors="ignore")
        frame = counted[name].cohort.frame
        genes = some_genes(frame, frame.columns, SAMPLED_GENES).to_numpy(float)
        batches += find_batches(apart, own, seen.event, seen.time, genes)
    return Figures(tables | adjusted, label, horizons, batches, notes)


def _joined(outcomes: list[Outcome]) -> Outcome:
    return Outcome(np.concatenate([one.event for one in outcomes]), np.concatenate([one.time for one in outcomes]))


def _having_seen(cohorts: list[Scored]) -> set[str]:
    return {method for one in cohorts for method, seen in one.seen.items() if seen.any()}


def _scores(scored: Scored, start: int, grid: np.ndarray, doubt: str) -> Scores:
    """One cohort's measures, with its patients numbered from ``start``."""
    rows, said = np.arange(len(scored.outcome)), external.predictions(scored, grid, not doubt)
    scores = score(HeldOut(rows, said), scored.outcome, pd.factorize(scored.stratum)[0], grid, rows)
    scores.held_out = HeldOut(rows + start, said)
    if doubt:
        withheld = scores.observed.brier(np.zeros((len(rows), len(grid))))
        scores.measures[OURS] |= dict.fromkeys(withheld, Measure.missing(len(rows), doubt))
    return scores


def _group_figures(cohorts: list[Scored], evidence: Evidence, groups: int) -> Tables:
    """Risk groups and hazard ratios of all the cohorts together, each with its own baseline hazard."""
    (_, event, time, strata), signature = given(evidence.pooled(OURS)), cohorts[0].ours.signature
    tables = []
    for part in evidence.parts:
        said = part.held_out.predictions[OURS]
        own = pd.DataFrame({"risk": said.risk, "gene_score": said.gene_score})
        own_groups = {
            "risk_group": external.groups_of(signature, given(said.risk), groups)[0],
            "gene_group": external.groups_of(signature.genes_only(), given(said.gene_score), groups)[0],
        }
        # A standard deviation is that within a cohort, whatever the differences between platforms.
        tables.append(((own - own.mean()) / own.std().where(own.nunique() > 1, 1.0)).assign(**own_groups))
    scores = stack(tables)
    covariates = np.vstack([code(one.ours.frame, signature.terms) for one in cohorts])
    tests = external_tests(scores, covariates, event, time, strata)
    clinical = cohorts[0].cohort.clinical if len(cohorts) == 1 else stack([one.cohort.clinical for one in cohorts])
    gene_groups = scores["gene_group"].to_numpy(str) if signature.terms else None
    curves = group_tables(scores["risk_group"].to_numpy(str), gene_groups, clinical, Outcome(event, time), "external")
    return curves | {name: table.assign(evaluation="external") for name, table in tests.items()}
