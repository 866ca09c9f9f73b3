"""The one way in which a gene score becomes a `Signature`."""

from dataclasses import replace

import numpy as np

from survsel import __version__
from survsel.cohort.chance import evenly
from survsel.cox.scaling import Scaling
from survsel.methods.training import GeneScore, Training
from survsel.model.calibration import cutoffs, estimate_baselines
from survsel.model.covariates import code
from survsel.model.fingerprints import Fingerprints
from survsel.model.provenance import Provenance
from survsel.model.signature import Signature, TrainingCohort

OTHER_GENES = 60


def freeze(training: Training, score: GeneScore, provenance: Provenance) -> Signature:
    """Complete a gene score with its covariates, baselines and cut-offs, and record the patients that it saw."""
    cohort, genes = training.cohort, training.genes_of(score)
    values, scalings = training.standardised(training.columns_of(score))
    coefficients, per_unit = training.complete(score, values)
    gene_score = values @ coefficients
    risk = gene_score + code(cohort.clinical, training.terms) @ per_unit

    # A short list cannot tell patients apart by itself, so the fingerprints get other genes to draw on.
    others = cohort.genes[evenly(cohort.candidates, OTHER_GENES)]
    table = cohort.table(list(dict.fromkeys([*genes, *others])))
    fingerprints, cohorts = Fingerprints(), {}
    for name in scalings:
        rows = cohort.study == name
        outcome = cohort.outcome[rows]
        seen = Fingerprints.take(cohort.ids[rows], table[rows], outcome.event, outcome.time, first=genes)
        fingerprints = fingerprints.joined(seen)
        if cohort.roles.cohort:
            baselines = estimate_baselines(risk[rows], outcome, cohort.stratum[rows])
            cohorts[name] = TrainingCohort(len(outcome), outcome.n_events, scalings[name], baselines)
    center, scale = Scaling(np.zeros(len(genes)), np.ones(len(genes))) if cohorts else scalings[""]

    record = Provenance(survsel=__version__, patients=len(cohort), events=cohort.outcome.n_events)
    record["score_spread"] = float(gene_score.std())
    if cohort.array_columns:
        record["array_columns"] = cohort.array_columns
    symbols = {gene: cohort.origin.symbols[gene] for gene in genes if gene in cohort.origin.symbols}
    (cutoff, tertiles), (gene_cutoff, gene_tertiles) = cutoffs(risk), cutoffs(gene_score)
    return Signature(
        genes=genes,
        coefficients=coefficients,
        centers=center,
        scales=np.where(scale > 0, scale, 1.0),
        terms=[replace(term, coefficient=float(b)) for term, b in zip(training.clinical_terms, per_unit, strict=True)],
        strata=list(cohort.roles.strata),
        baselines=estimate_baselines(risk, cohort.outcome, cohort.stratum),
        cutoff=cutoff,
        tertiles=tertiles,
        gene_cutoff=gene_cutoff,
        gene_tertiles=gene_tertiles,
        scaling="cohort" if cohorts else "training",
        origin=replace(cohort.origin, symbols=symbols),
        cohort_column=cohort.roles.cohort,
        cohorts=cohorts,
        provenance=record | provenance,
        fingerprints=fingerprints,
    )
