"""Patients to learn from, prepared once for every method, and how a gene score learnt on them becomes a signature."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from survsel import __version__
from survsel.cohort.chance import evenly
from survsel.cohort.cohort import Cohort
from survsel.cohort.outcome import Outcome
from survsel.cox.columns import standardised_columns
from survsel.cox.ridge import fit_ridge, fit_unpenalised
from survsel.cox.risk_sets import RiskSets
from survsel.cox.scaling import Scaling, standardise
from survsel.errors import InputError, listed
from survsel.methods.gene_matrix import GeneMatrix, passes_filter
from survsel.methods.reference import Reference, fit_reference
from survsel.methods.shared_products import SharedProducts
from survsel.metrics.cox_model import cox_model
from survsel.model.covariates import Term, code, gap_notes, is_reference, learn_terms
from survsel.model.fingerprints import Fingerprints
from survsel.model.rounding import rounded_baselines, rounded_cutoffs, shareable_cohorts
from survsel.model.signature import FEWEST_TO_SCALE, Provenance, Signature, TrainingCohort
from survsel.model.survival import Baseline
from survsel.workers import cached

FEWEST_EVENTS = 5
# A fit has run away if one variable alone puts patients this many log hazards apart; it then gets a weak normal prior.
RUNAWAY, PRIOR_SPREAD = 12.0, 2.5
OTHER_GENES = 60
FEWEST_COMPETING = 10  # events; with fewer, every patient gets the same hazard of the competing event


class GeneScore(NamedTuple):
    """What every method learns: genes, numbered within the candidates, and their standardised coefficients.

    A self-normalising score of several cohorts has the same weights in each, and so is ``per_unit`` of the log values.
    """

    genes: np.ndarray
    coefficients: np.ndarray
    per_unit: bool = False


NO_GENES = GeneScore(np.arange(0), np.zeros(0))


class Standardised(NamedTuple):
    """Genes (n, k) standardised within each cohort, with 0 for gaps, and each cohort's scaling by its name."""

    values: np.ndarray
    scalings: dict[str, Scaling]


class Training:
    """A cohort, sorted as its risk ``sets`` sort it. Every array over patients here is in that order.

    ``fixed`` (f, n) holds the standardised variables that are never penalised: covariates' terms, then forced genes.
    ``filter_p`` keeps only the candidates whose own Cox test has a smaller p-value.
    """

    def __init__(
        self, cohort: Cohort, ties: str = "efron", filter_p: float | None = None, shared: SharedProducts | None = None
    ):
        cohort.outcome.require_events(FEWEST_EVENTS, "selecting genes")
        order = RiskSets(cohort.outcome.event, cohort.outcome.time, cohort.strata, ties).order
        self.cohort, self.filter_p, self._shared = cohort.among(order), filter_p, shared
        self.sets = RiskSets(self.cohort.outcome.event, self.cohort.outcome.time, self.cohort.strata, ties)
        self.terms = learn_terms(cohort.clinical, cohort.roles.covariates)
        self._estimated = ~is_reference(self.terms)
        coded = self.coded = code(self.cohort.clinical, self.terms)
        covariates, self._covariate_scaling = standardise(coded[:, self._estimated])
        self.fixed = np.hstack((covariates, self.standardised(cohort.forced).values)).T
        self._fixed_names = [
            term.name for term, is_fitted in zip(self.terms, self._estimated, strict=True) if is_fitted
        ]
        self._fixed_names += list(cohort.genes[cohort.forced])
        if len(self.fixed) >= cohort.outcome.n_events:
            raise InputError(
                f"{cohort.outcome.n_events} events cannot support {len(self.fixed)} unpenalised terms "
                f"({listed(self._fixed_names)}). Merge rare levels, or use fewer covariates and forced genes."
            )
        self.notes = gap_notes(cohort.clinical, cohort.roles.covariates)
        for term, values in zip(self.terms, coded.T, strict=True):
            if term.level is not None and term.center < 1 and not self.sets.event[values > 0].any():
                self.notes.append(f"No patient with {term.name} has an event.")

    @cached
    def matrix(self) -> GeneMatrix:
        """Every candidate, prepared for tuning and screening."""
        if len(self.fixed) and not fit_unpenalised(self.sets, self.fixed).log_likelihood < -1e-3:
            raise InputError(
                f"The deaths are put in perfect order by {listed(self._fixed_names)}, which leaves nothing for genes "
                "to explain. Leave out whatever was derived from the outcome."
            )
        matrix = GeneMatrix.read(self.standardised, self.cohort.candidates, self.sets, self.fixed)
        if not matrix.n_usable:
            raise InputError("No candidate gene varies between patients, beyond what covariates and strata explain.")
        if self._shared is not None:
            matrix = replace(matrix, gram=self._shared.gram(matrix, self.cohort.rows))
        if self.filter_p is None:
            return matrix
        return replace(matrix, variance=matrix.variance * passes_filter(matrix, self.filter_p))

    @cached
    def reference(self) -> Reference:
        return fit_reference(self.matrix)

    @cached
    def _studies(self) -> tuple[list[str], np.ndarray]:
        """Their names and bounds. Strata are numbered by cohort first, so each is one run of the sorted patients."""
        names, starts = np.unique(self.cohort.study, return_index=True)
        return list(names), np.append(starts, len(self.cohort))

    def standardised(self, columns: np.ndarray, per_unit: bool = False) -> Standardised:
        """These columns of the cohort's matrix. With ``per_unit``, they are only centred."""
        names, bounds = self._studies
        values, centers, scales = standardised_columns(self.cohort.matrix, self.cohort.rows, columns, bounds)
        if per_unit:
            values, scales = values * np.repeat(scales, np.diff(bounds), axis=0).T, np.ones_like(scales)
        return Standardised(values.T, dict(zip(names, map(Scaling, centers, scales), strict=True)))

    def genes_of(self, score: GeneScore) -> list[str]:
        """The names of the forced genes, then of the score's."""
        return list(self.cohort.genes[self.columns_of(score)])

    def columns_of(self, score: GeneScore) -> np.ndarray:
        return np.concatenate((self.cohort.forced, self.cohort.candidates[score.genes]))

    def complete(self, score: GeneScore, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of the forced and chosen genes, and of the terms, fitted with the score as an offset.

        ``values`` are the standardised `columns_of` the score.
        """
        forced = len(self.cohort.forced)
        fixed = self._fit_fixed(self.fixed, values[:, forced:] @ score.coefficients)
        n_terms = len(fixed) - forced
        return np.append(fixed[n_terms:], score.coefficients), self._per_unit(fixed[:n_terms])

    @cached
    def clinical_terms(self) -> list[Term]:
        """The terms, with the coefficients of the model without genes."""
        alone = self._per_unit(self._fit_fixed(self.fixed[: self._estimated.sum()], None))
        return [replace(term, coefficient_alone=float(b)) for term, b in zip(self.terms, alone, strict=True)]

    def competing_weights(self, gene_score: np.ndarray) -> np.ndarray | None:
        """Cox coefficients for the competing event, of the gene score and then each term; None without that event."""
        outcome = Outcome(self.cohort.outcome.competing, self.cohort.outcome.time)
        if not outcome.n_events:
            return None
        weights, is_fitted = np.zeros(1 + len(self.terms)), np.append(True, self._estimated)
        if outcome.n_events >= FEWEST_COMPETING:
            design = pd.DataFrame(np.column_stack((gene_score, self.coded))[:, is_fitted])
            weights[is_fitted] = np.nan_to_num(cox_model(design, outcome, self.cohort.strata).coefficients)
        return weights

    def scaled_like(
        self, others: Cohort, columns: np.ndarray, scalings: dict[str, Scaling], per_unit: bool = False
    ) -> np.ndarray:
        """Other patients' genes, scaled as their cohort was in training. A cohort that was not is scaled by itself."""
        values = others.values(columns)
        for name in others.studies:
            rows = others.study == name
            if name not in scalings and rows.sum() < FEWEST_TO_SCALE:
                raise InputError(f"The cohort {name} has too few patients ({rows.sum()}) to be scaled by itself.")
            scaling = scalings.get(name) or standardise(values[rows])[1]
            if per_unit:
                scaling = scaling._replace(scale=np.ones(len(columns)))
            values[rows] = scaling.apply(values[rows])
        return values

    def _per_unit(self, standardised: np.ndarray) -> np.ndarray:
        coefficients, scale = np.zeros(len(self.terms)), self._covariate_scaling.scale
        coefficients[self._estimated] = standardised / np.where(scale > 0, scale, np.inf)
        return coefficients

    def _fit_fixed(self, fixed: np.ndarray, offset: np.ndarray | None) -> np.ndarray:
        if not len(fixed):
            return np.zeros(0)
        fit = fit_unpenalised(self.sets, fixed, offset)
        # An indicator, whose third value is a filled gap, is judged by its whole step; any other by one deviation.
        step = np.array([np.ptp(variable) if len(np.unique(variable)) <= 3 else 1.0 for variable in fixed])
        runaway = np.abs(fit.fixed) * step > RUNAWAY
        if not runaway.any():
            if np.isfinite(fit.log_likelihood):
                return fit.fixed
            runaway[:] = True
        note = (
            f"There is no finite hazard ratio for {listed(np.array(self._fixed_names[: len(fixed)])[runaway])}, so a "
            "weak prior was used. Consider merging rare levels."
        )
        if note not in self.notes:
            self.notes.append(note)
        ridge = (step / PRIOR_SPREAD) ** 2 * runaway
        return fit_ridge(self.sets, self.sets.centred(fixed), ridge, fixed[:0], offset).genes


def freeze(training: Training, score: GeneScore, provenance: Provenance) -> Signature:
    """Complete a gene score with its covariates, baselines and cut-offs, and record the patients that it saw."""
    cohort, genes = training.cohort, training.genes_of(score)
    values, scalings = training.standardised(training.columns_of(score), score.per_unit)
    coefficients, per_unit = training.complete(score, values)
    gene_score = values @ coefficients
    coded, weights = training.coded, training.competing_weights(gene_score)
    risk = gene_score + coded @ per_unit
    terms = [replace(term, coefficient=float(b)) for term, b in zip(training.clinical_terms, per_unit, strict=True)]
    competing_risk = None
    if weights is not None:
        competing_risk = np.column_stack((gene_score, coded)) @ weights
        terms = [replace(term, coefficient_competing=float(b)) for term, b in zip(terms, weights[1:], strict=True)]

    def baselines_of(rows: np.ndarray | slice) -> dict[str, Baseline]:
        other = None if competing_risk is None else competing_risk[rows]
        return rounded_baselines(risk[rows], cohort.outcome[rows], cohort.stratum[rows], other, cohort.origin.time_unit)

    # A short list cannot tell patients apart by itself, so the fingerprints get other genes to draw on.
    others = cohort.genes[evenly(cohort.candidates, OTHER_GENES)]
    table = cohort.table(list(dict.fromkeys([*genes, *others])))
    fingerprints, cohorts = Fingerprints(), {}
    for name in scalings:
        rows = cohort.study == name
        outcome = cohort.outcome[rows]
        seen = Fingerprints.take(cohort.ids[rows], table[rows], outcome, first=genes)
        fingerprints = fingerprints.joined(seen)
        if cohort.roles.cohort:
            cohorts[name] = TrainingCohort(len(outcome), outcome.n_events, scalings[name], baselines_of(rows))
    center, scale = Scaling(np.zeros(len(genes)), np.ones(len(genes))) if cohorts else scalings[""]
    if score.per_unit:
        center = np.mean([one.scaling.center for one in (shareable_cohorts(cohorts) or cohorts).values()], axis=0)

    record = Provenance(survsel=__version__, patients=len(cohort), events=cohort.outcome.n_events)
    record["score_spread"] = float(gene_score.std())
    if cohort.array_columns:
        record["array_columns"] = cohort.array_columns
    symbols = {gene: cohort.origin.symbols[gene] for gene in genes if gene in cohort.origin.symbols}
    (cutoff, tertiles), (gene_cutoff, gene_tertiles) = rounded_cutoffs(risk), rounded_cutoffs(gene_score)
    return Signature(
        genes=genes,
        coefficients=coefficients,
        centers=center,
        scales=np.where(scale > 0, scale, 1.0),
        terms=terms,
        strata=list(cohort.roles.strata),
        baselines=baselines_of(slice(None)),
        cutoff=cutoff,
        tertiles=tertiles,
        gene_cutoff=gene_cutoff,
        gene_tertiles=gene_tertiles,
        scaling="cohort" if cohorts else "training",
        competing_slope=None if weights is None else float(weights[0]),
        origin=replace(cohort.origin, symbols=symbols),
        cohort_column=cohort.roles.cohort,
        cohorts=cohorts,
        provenance=record | provenance,
        fingerprints=fingerprints,
    )
