"""Each kind of survival method, as the held-out loop calls it."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from survsel.cohort.cohort import Cohort
from survsel.evaluation.held_out import OURS, Earlier, Prediction, percentiles, standardised
from survsel.methods.baselines import Baseline, random_lists
from survsel.methods.cox_method import CoxMethod
from survsel.methods.prior import Prior
from survsel.methods.projection import Projection
from survsel.methods.shared_products import SharedProducts
from survsel.methods.training import NO_GENES, GeneScore, Training
from survsel.metrics.folds import Fold
from survsel.model.covariates import code, unseen_levels
from survsel.model.survival import Baselines, estimate_baselines, survival_at
from survsel.workers import RandomState, cached

WITHOUT_PRIOR = "without_prior"
RANDOM_LISTS = 40
USUAL_SIZE = 20  # of the lists set beside an estimator that names no genes


@dataclass
class SurvivalFold:
    """One split of a cohort. Its genes are prepared once, as ``like`` asks, for all the methods that need them."""

    cohort: Cohort
    like: CoxMethod
    times: np.ndarray
    split: Fold
    with_panels: bool = True
    shared: SharedProducts | None = None

    @cached
    def test(self) -> Cohort:
        return self.cohort.among(self.split.test)

    @cached
    def training(self) -> Training:
        seen = self.cohort.among(self.split.train)
        for name in set(self.test.studies) - set(seen.studies):
            # A left-out cohort lends the names of its genes, as a test cohort does, and nothing else.
            is_measured = ~np.isnan(seen.matrix[self.test.rows[self.test.study == name]]).all(axis=0)
            seen = replace(seen, candidates=seen.candidates[is_measured[seen.candidates]])
        return self.like.prepare(seen, self.shared)

    @cached
    def projection(self) -> Projection:
        return self.like.plain_projection(self.training)

    @cached
    def _terms(self) -> np.ndarray:
        """The coded covariates of the training patients, then of the test patients."""
        sides = self.training.cohort, self.test
        return np.vstack([code(side.clinical, self.training.terms, new_levels="average") for side in sides])

    def _scores(self, scores: list[GeneScore]) -> list[tuple[np.ndarray, np.ndarray]]:
        """The gene score and the risk that each signature would give, ordered as `_terms`."""
        training, columns = self.training, [self.training.columns_of(score) for score in scores]
        union = np.unique(np.concatenate(columns))
        seen, scalings = training.standardised(union, scores[0].per_unit)
        values, found = np.vstack((seen, training.scaled_like(self.test, union, scalings, scores[0].per_unit))), []
        for score, own in zip(scores, columns, strict=True):
            genes = values.take(union.searchsorted(own), axis=1)
            coefficients, per_unit = training.complete(score, genes[: len(seen)])
            # Unlike a matrix product, these sums round alike for equal patients.
            gene_score = (genes * coefficients).sum(axis=1)
            found.append((gene_score, gene_score + (self._terms * per_unit).sum(axis=1)))
        return found

    def risks(self, scores: Mapping[int, GeneScore]) -> dict[int, np.ndarray]:
        """The test patients' risks under each gene score."""
        found = self._scores(list(scores.values())) if scores else []
        return {key: risk[len(self.training.cohort) :] for key, (_, risk) in zip(scores, found, strict=True)}

    def predict(self, score: GeneScore) -> Prediction:
        """All that the signature of a gene score would say of the test patients."""
        [(gene_score, risk)] = self._scores([score])
        seen = len(self.training.cohort)
        weights = self.training.competing_weights(gene_score[:seen])
        other = None if weights is None else np.column_stack((gene_score, self._terms)) @ weights
        baselines = self._baselines(risk[:seen], None if other is None else other[:seen])
        return Prediction(
            risk=risk[seen:],
            gene_score=standardised(gene_score[seen:], gene_score[:seen]),
            percentile=percentiles(risk[seen:], risk[:seen]),
            gene_percentile=percentiles(gene_score[seen:], gene_score[:seen]),
            survival=survival_at(baselines, risk[seen:], self.times, None if other is None else other[seen:]),
            own_survival=survival_at(baselines, risk[seen:], self.test.outcome.time[:, None])[:, 0],
            genes=self.training.genes_of(score),
        )

    def _baselines(self, risk: np.ndarray, competing_risk: np.ndarray | None) -> Baselines:
        seen, test, found = self.training.cohort, self.test, Baselines()
        for name in test.studies:
            # A cohort that training lacks gets the baseline of all the others together.
            alike = seen.study == name if name in seen.studies else np.ones(len(seen), bool)
            other = None if competing_risk is None else competing_risk[alike]
            own = estimate_baselines(risk[alike], seen.outcome[alike], seen.stratum[alike], other)
            found += [((test.study == name) & (test.stratum == label), baseline) for label, baseline in own.items()]
        return found

    def seed(self, reseed: bool) -> RandomState:
        """Under the user's own splits, the selector keeps its seed, as in scikit-learn."""
        return self.split.seed if reseed else deepcopy(self.like.random_state)

    def size_of(self, earlier: Earlier) -> int:
        """How many genes a baseline chooses to match our list."""
        genes = earlier[OURS].genes
        return USUAL_SIZE if genes is None else len(genes) - len(self.cohort.forced)


def selection(reseed: bool, prior: Prior | None, fold: SurvivalFold, earlier: Earlier) -> Prediction:
    """survsel's own list, with its panels."""
    choice = fold.like.choose(fold.projection.with_prior(prior), fold.seed(reseed), fold.with_panels)
    phrase = unseen_levels(fold.test.clinical, fold.training.terms)
    notes = [f"In a fold, {phrase}: those patients got the average."] if phrase else []
    return replace(
        fold.predict(choice.score), variants=fold.risks(choice.panels), shortest=choice.shortest, notes=notes
    )


def without_prior(reseed: bool, fold: SurvivalFold, earlier: Earlier) -> Prediction:
    return fold.predict(fold.like.choose(fold.projection, fold.seed(reseed), with_panels=False).score)


def baseline(learn: Baseline, fold: SurvivalFold, earlier: Earlier) -> Prediction:
    return fold.predict(learn(fold.training, fold.size_of(earlier), fold.split.seed))


def at_random(seed: int, fold: SurvivalFold, earlier: Earlier) -> Prediction:
    lists = random_lists(fold.training, fold.size_of(earlier), seed, RANDOM_LISTS)
    return Prediction(variants=fold.risks(dict(enumerate(lists, 1))), genes=fold.training.genes_of(lists[0]))


def without_genes(fold: SurvivalFold, earlier: Earlier) -> Prediction:
    """The covariates alone or, where there are none, one survival curve for everybody."""
    if len(fold.cohort.forced):
        fold = replace(fold, cohort=replace(fold.cohort, forced=np.arange(0)))
    said = fold.predict(NO_GENES)
    risk = said.risk if fold.training.terms else None
    return Prediction(risk=risk, survival=said.survival, own_survival=said.own_survival)


def fixed(prediction: Prediction, fold: SurvivalFold, earlier: Earlier) -> Prediction:
    """A rival that learns nothing, such as a published signature. Its ``prediction`` covers the whole cohort."""
    return prediction.among(fold.split.test)
