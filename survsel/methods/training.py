"""The training patients, with each column in its role, and the freezing of a gene score learnt on them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.frames import as_numbers, columns_named
from survsel.cohort.outcome import as_outcome, require_events
from survsel.cox.baseline import Baseline
from survsel.cox.ridge import fit_ridge, fit_unpenalised
from survsel.cox.risk_sets import RiskSets
from survsel.cox.scaling import Scaling, standardise
from survsel.errors import InputError, listed
from survsel.methods.gene_matrix import GeneMatrix
from survsel.model.clinical import Names, as_names, code, gap_notes, is_reference, learn_terms, stratum_labels
from survsel.model.signature import Signature

Model = tuple[np.ndarray, np.ndarray]  # genes, and their standardised coefficients
FEWEST_EVENTS = 5
# A fit has run away if one variable alone puts patients this many log hazards apart; it then gets a weak normal prior.
RUNAWAY, PRIOR_SPREAD = 12.0, 2.5


class Training:
    """Patients to learn from. Arrays over patients are sorted as ``sets``; genes are numbered within ``candidates``."""

    def __init__(
        self,
        frame: pd.DataFrame,
        y: Any,
        covariates: Names = None,
        strata: Names = None,
        include: Names = None,
        candidates: Names = None,
        ties: str = "efron",
    ):
        self.frame, self.strata, self.forced = frame, as_names(strata), as_names(include)
        self.notes: list[str] = []
        self.event, self.time = as_outcome(y, frame.index)
        require_events(self.event, FEWEST_EVENTS, "selecting genes")
        covariates = as_names(covariates)
        given = pd.Index([*covariates, *self.strata, *self.forced])
        if not given.is_unique:
            raise InputError(f"Give {listed(given[given.duplicated()])} one role: covariate, stratum or forced gene.")
        self.labels = stratum_labels(frame, self.strata)
        self.sets = RiskSets(self.event, self.time, np.unique(self.labels, return_inverse=True)[1], ties)
        self.terms = learn_terms(frame, covariates)
        self.candidates = self._candidate_columns(given, candidates)

        self._estimated = ~is_reference(self.terms)
        fixed, self._fixed_scaling = standardise(self._fixed_values(frame)[self.sets.order])
        self.fixed = fixed.T
        self._fixed_names = [
            term.covariate if term.level is None else f"{term.covariate} = {term.level}"
            for term, estimated in zip(self.terms, self._estimated, strict=True)
            if estimated
        ] + self.forced
        if len(self.fixed) >= self.event.sum():
            raise InputError(
                f"{self.event.sum()} events cannot support {len(self.fixed)} unpenalised terms "
                f"({listed(self._fixed_names)}). Merge rare levels, or use fewer covariates and forced genes."
            )
        self.notes += gap_notes(frame, covariates)
        for term, values in zip(self.terms, code(frame, self.terms).T, strict=True):
            if term.level is not None and term.center < 1 and not self.event[values > 0].any():
                self.notes.append(f"No patient with {term.covariate} = {term.level} has an event.")

    def _candidate_columns(self, given: pd.Index, candidates: Names) -> np.ndarray:
        is_candidate = np.ones(self.frame.shape[1], bool)
        if candidates is not None:
            wanted = pd.Index(as_names(candidates))
            is_candidate, absent = self.frame.columns.isin(wanted), wanted.difference(self.frame.columns, sort=False)
            if len(absent) and not is_candidate.any():
                raise InputError(
                    f"None of the candidates ({listed(absent)}) is among the genes ({listed(self.frame, 3)})."
                )
            if len(absent):
                self.notes.append(f"The data lack {len(absent)} of the candidates: {listed(absent)}.")
        is_candidate[self.frame.columns.get_indexer(given.intersection(self.frame.columns))] = False
        for name in ("time", "event"):
            # Both forms of y hold these; among the genes they would predict themselves.
            if name in self.frame.columns and is_candidate[self.frame.columns.get_loc(name)]:
                raise InputError(f"X has a column {name!r}, which would be taken for a gene. Drop it from X.")
        return np.flatnonzero(is_candidate)

    def _fixed_values(self, frame: pd.DataFrame) -> np.ndarray:
        coded = code(frame, self.terms, new_levels="average")[:, self._estimated]
        return (
            np.hstack((coded, as_numbers(columns_named(frame, self.forced, "forced genes")))) if self.forced else coded
        )

    @cached_property
    def matrix(self) -> GeneMatrix:
        if len(self.fixed) and not fit_unpenalised(self.sets, self.fixed).log_likelihood < -1e-3:
            raise InputError(
                f"The deaths are put in perfect order by {listed(self._fixed_names)}, which leaves nothing for genes "
                "to explain. Leave out whatever was derived from the outcome."
            )
        return GeneMatrix.read(self.frame, self.candidates, self.sets, self.fixed)

    def standardised(self, genes: np.ndarray) -> tuple[np.ndarray, Scaling]:
        """These genes (k, n) in full precision, and their scaling."""
        values, scaling = standardise(as_numbers(self.frame.iloc[:, self.candidates[genes]])[self.sets.order])
        return values.T, scaling

    def freeze(self, genes: np.ndarray, coefficients: np.ndarray) -> Signature:
        """The signature of a gene score. Covariates, forced genes and baselines are fitted with it as an offset."""
        values, scaling = self.standardised(genes)
        offset = coefficients @ values
        fixed = self._fit_fixed(self.fixed, offset)
        n_terms = len(self.fixed) - len(self.forced)
        per_unit = np.zeros((2, len(self.terms)))
        scale = self._fixed_scaling.scale[:n_terms]
        per_unit[:, self._estimated] = [fixed[:n_terms], self._fit_fixed(self.fixed[:n_terms], None)]
        per_unit[:, self._estimated] /= np.where(scale > 0, scale, np.inf)
        risk = self.sets.unsorted(offset + fixed @ self.fixed)
        scales = np.append(self._fixed_scaling.scale[n_terms:], scaling.scale)
        return Signature(
            genes=[*self.forced, *self.frame.columns[self.candidates[genes]]],
            coefficients=np.append(fixed[n_terms:], coefficients),
            centers=np.append(self._fixed_scaling.center[n_terms:], scaling.center),
            scales=np.where(scales > 0, scales, 1.0),
            terms=[
                replace(term, coefficient=float(beside_genes), coefficient_alone=float(alone))
                for term, beside_genes, alone in zip(self.terms, *per_unit, strict=True)
            ],
            strata=self.strata,
            baselines={
                label: Baseline.estimate(*(array[self.labels == label] for array in (risk, self.event, self.time)))
                for label in np.unique(self.labels)
            },
            cutoff=_gap_at_median(risk),
            preparation=dict(self.frame.attrs.get("preparation", {})),
        )

    def risks(self, models: Sequence[Model], others: pd.DataFrame) -> Iterator[np.ndarray]:
        """What each model's signature would predict for ``others``, who have the same columns, at a small cost."""
        union = np.unique(np.concatenate([genes for genes, _ in models]))
        values, scaling = self.standardised(union)
        their_values = scaling.apply(as_numbers(others.iloc[:, self.candidates[union]]))
        their_fixed = self._fixed_scaling.apply(self._fixed_values(others))
        for genes, coefficients in models:
            places = union.searchsorted(genes)
            fixed = self._fit_fixed(self.fixed, coefficients @ values[places])
            yield (their_values[:, places] * coefficients).sum(axis=1) + (their_fixed * fixed).sum(axis=1)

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
        self.notes += [note] * (note not in self.notes)
        ridge = (step / PRIOR_SPREAD) ** 2 * runaway
        return fit_ridge(self.sets, self.sets.centred(fixed), ridge, fixed[:0], offset).genes


def _gap_at_median(risk: np.ndarray) -> float:
    """Halfway from the median to the next higher risk, so that rounding moves no training patient between groups."""
    median = np.quantile(risk, 0.5, method="lower")
    higher = risk[risk > median + 1e-9]
    return float((median + higher.min()) / 2 if len(higher) else median + 1e-9)
