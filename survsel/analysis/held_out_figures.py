"""The figures of held-out predictions, and what could make them mean less than they seem."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from survsel.cohort.chance import evenly
from survsel.cohort.cohort import Cohort
from survsel.evaluation.adjustment import ScoredPatients, adjustment_tables
from survsel.evaluation.batches import SAMPLED_GENES, Batch, find_batches
from survsel.evaluation.by_cohort import by_cohort
from survsel.evaluation.evidence import Evidence, Label, Scores, score
from survsel.evaluation.fold_tables import fold_tables, gene_frequencies, list_figures
from survsel.evaluation.held_out import OURS, HeldOut, given, patient_means
from survsel.evaluation.patient_tables import Tables, group_tables, horizon_tables, stack
from survsel.methods.gene_matrix import GeneMatrix
from survsel.methods.training import Training
from survsel.methods.univariate import p_values
from survsel.metrics.folds import Fold
from survsel.model.signature import risk_groups
from survsel.reporting.results import Selection, ValidationSettings
from survsel.reporting.verdicts import Doubts

LABEL: Label = "cross-validated"
# Even the strongest real signals leave most genes without an effect. A filter on p leaves none.
FILTERED_SHARE, FEWEST_TO_JUDGE, MOST_TO_JUDGE = 0.8, 20, 500


class Figures(NamedTuple):
    tables: Tables
    batches: list[Batch]
    notes: list[str]


def doubts_about(training: Training) -> Doubts:
    """Whether the genes on offer may have been chosen with these patients' outcomes."""
    cohort = training.cohort
    if cohort.roles.candidates is not None:
        return Doubts(candidates=len(cohort.candidates))
    if len(cohort.candidates) < FEWEST_TO_JUDGE:
        return Doubts()
    some = evenly(cohort.candidates, MOST_TO_JUDGE)
    matrix = GeneMatrix.read(training.standardised, some, training.sets, training.fixed)
    share = float(np.mean(p_values(matrix) < 0.05))
    return Doubts(share_significant=share if share >= FILTERED_SHARE else None)


def held_out_figures(
    parts: Sequence[HeldOut],
    splits: Sequence[Fold],
    cohort: Cohort,
    selection: Selection,
    settings: ValidationSettings,
    grid: np.ndarray,
) -> Figures:
    """The selection's tables, with those of the held-out predictions added."""
    horizons, is_left_out = np.array(settings.times), settings.scheme == "cohorts"
    # A left-out cohort has its own pattern of censoring; a fold's is best known from the training patients.
    weighing = [split.test if is_left_out else split.train for split in splits]
    scores = [
        score(part, cohort.outcome, cohort.strata, grid, rows) for part, rows in zip(parts, weighing, strict=True)
    ]
    evidence = Evidence(scores, LABEL)
    tables = selection.tables | evidence.tables(horizons) | fold_tables(evidence, settings.folds)
    tables |= horizon_tables(parts, cohort.outcome, grid, horizons, LABEL)
    tables |= _group_tables(parts, cohort, tables["risk_scores"], settings.risk_groups)
    if "genes" in tables:
        tables |= _gene_tables(parts, tables)
    lists = list_figures(evidence, tables["folds"], len(cohort.forced), len(cohort.candidates))
    tables["validation"] = stack([tables["validation"], lists])
    notes = [note for part in parts for note in part.predictions[OURS].notes]
    if is_left_out:
        named = dict(zip(cohort.studies, scores, strict=True))
        tables["by_cohort"] = by_cohort({name: Evidence([own], LABEL, independent=True) for name, own in named.items()})
        patients = {name: _scored_patients(own, cohort) for name, own in named.items()}
        adjusted, lacking = adjustment_tables(patients, settings.adjust, settings.by, LABEL)
        tables, notes = tables | adjusted, notes + lacking
    elif len(cohort.studies) > 1:
        tables["by_cohort"] = by_cohort({name: _within(name, parts, cohort, grid) for name in cohort.studies})
    return Figures(tables, _batches(parts, cohort), notes)


def _group_tables(parts: Sequence[HeldOut], cohort: Cohort, scores: pd.DataFrame, groups: int) -> Tables:
    percentile = given(patient_means(parts, OURS, "percentile", len(cohort)))
    rows, cutoffs = ~np.isnan(percentile), 100 * np.arange(1, groups) / groups
    by_risk, by_genes = risk_groups(percentile, cutoffs), None
    if cohort.roles.covariates:
        by_genes = risk_groups(given(patient_means(parts, OURS, "gene_percentile", len(cohort))), cutoffs)[rows]
    tables = group_tables(by_risk[rows], by_genes, cohort.clinical[rows], cohort.outcome[rows], LABEL)
    return tables | {
        "risk_scores": scores.assign(held_out_risk=percentile, held_out_group=pd.Series(by_risk).where(rows))
    }


def _gene_tables(parts: Sequence[HeldOut], tables: Tables) -> Tables:
    frequencies = gene_frequencies(parts, list(tables["genes"]["gene"]))
    shares = frequencies.set_index("gene")["frequency"]
    added = {"frequencies": frequencies}
    for name in {"genes", "panels"} & set(tables):
        added[name] = tables[name].assign(frequency=shares.reindex(tables[name]["gene"], fill_value=0.0).to_numpy())
    if "panels" in added and "size_curve" in tables:
        curve = tables["size_curve"].rename(columns={"estimate": "harrell_c"})
        added["panels"] = added["panels"].merge(curve, on="n_genes", how="left")
    return added


def _scored_patients(scores: Scores, cohort: Cohort) -> ScoredPatients:
    said, own = scores.held_out.predictions[OURS], cohort.among(scores.held_out.rows)
    return ScoredPatients(given(said.gene_score), own.clinical, own.outcome, own.strata)


def _within(name: str, parts: Sequence[HeldOut], cohort: Cohort, grid: np.ndarray) -> Evidence:
    """The folds' evidence from one cohort's patients."""
    members = np.flatnonzero(cohort.study == name)
    own = [part.among(cohort.study[part.rows] == name) for part in parts]
    return Evidence(
        [score(part, cohort.outcome, cohort.strata, grid, members) for part in own if len(part.rows)], LABEL
    )


def _batches(parts: Sequence[HeldOut], cohort: Cohort) -> list[Batch]:
    """Technical columns that predict both the outcome and the held-out score, within any one cohort."""
    clinical = cohort.clinical.drop(columns=cohort.roles.clinical)
    ranking = patient_means(parts, OURS, "gene_percentile", len(cohort))
    ranking = given(patient_means(parts, OURS, "percentile", len(cohort)) if ranking is None else ranking)
    found = {}
    for name in cohort.studies if len(clinical.columns) else ():
        places = np.flatnonzero((cohort.study == name) & ~np.isnan(ranking))
        own = cohort.among(places)
        genes = own.values(evenly(own.candidates, SAMPLED_GENES))
        for batch in find_batches(clinical.iloc[places], ranking[places], own.outcome.event, own.outcome.time, genes):
            found[batch.column] = batch
    return list(found.values())
