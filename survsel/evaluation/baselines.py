"""What a gene list is compared with. Each is fitted on the same patients, beside the same covariates and strata."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from survsel.cohort.frames import as_frame
from survsel.cohort.outcome import outcome_array
from survsel.cox.ridge import fit_ridge
from survsel.cox.risk_sets import RiskSets
from survsel.errors import require_choice
from survsel.methods.cox_selector import CoxSelector
from survsel.methods.many_genes import heavy_ridge
from survsel.methods.training import Model, Training
from survsel.metrics.folds import stratified_folds
from survsel.model.signature import Signature
from survsel.workers import one_thread

INNER_FOLDS = 5
PATH_LENGTH = 30
PATH_ENDS = (0.2, 0.04, 0.008)  # the smallest penalty as a share of the largest; the next is tried if the end wins


def coxnet(training: Training, size: int, seed: int, l1_ratio: float) -> Model:
    """scikit-survival's Coxnet, tuned by cross-validated partial likelihood. Strata enter as unpenalised indicators."""
    from sksurv.linear_model import CoxnetSurvivalAnalysis

    sets, usable = training.sets, training.matrix.usable
    indicators = sets.strata == np.unique(sets.strata)[1:, None]
    design = np.concatenate((training.standardised(usable)[0], training.fixed, indicators)).T
    factors = (np.arange(design.shape[1]) < len(usable)).astype(float)
    make = partial(CoxnetSurvivalAnalysis, l1_ratio=l1_ratio, penalty_factor=factors)
    y, everyone = outcome_array(sets.event, sets.time), RiskSets(sets.event, sets.time)
    best = np.zeros(design.shape[1])
    for end in PATH_ENDS:
        try:
            with warnings.catch_warnings(action="ignore"):
                path = make(n_alphas=PATH_LENGTH, alpha_min_ratio=end).fit(design, y)
                merit = np.zeros(len(path.alphas_))
                for rows, _ in stratified_folds(sets.event, INNER_FOLDS, seed):
                    scores = (design @ make(alphas=path.alphas_).fit(design[rows], y[rows]).coef_).T
                    inner = RiskSets(sets.event[rows], sets.time[rows])
                    # Verweij and van Houwelingen's: what the held-out patients add to the likelihood.
                    merit[: len(scores)] += [
                        everyone.evaluate(s[everyone.order])[0] - inner.evaluate(s[rows][inner.order])[0]
                        for s in scores
                    ]
                    merit[len(scores) :] = -np.inf
        except ArithmeticError:
            if end == PATH_ENDS[0]:
                raise
            break
        # An empty model would score 0.5, which makes the comparison too easy.
        merit[~path.coef_[: len(usable)].any(axis=0)] = -np.inf
        winner = int(np.nan_to_num(merit, nan=-np.inf).argmax())
        best = path.coef_[:, winner]
        if winner < len(merit) - 1:
            break
    chosen = np.flatnonzero(best[: len(usable)])
    return usable[chosen], best[chosen]


def univariate(training: Training, size: int, seed: int) -> Model:
    """The genes with the largest score statistics, under the heavy ridge."""
    matrix = training.matrix
    slopes = matrix.products(matrix.sets.event - matrix.sets.evaluate(matrix.offset)[1])
    return _heavily_shrunk(training, matrix.best(slopes**2 / np.maximum(matrix.variance, 1e-6), size))


def all_gene_ridge(training: Training, size: int, seed: int) -> Model:
    """Ridge on every gene, each scaled by the root of its spread, with the sum of their variances as the penalty."""
    matrix = training.matrix
    usable = matrix.usable
    ridge = matrix.spread[usable].sum() / matrix.spread[usable]
    return usable, fit_ridge(training.sets, matrix.take(usable), ridge, matrix.fixed, tolerance=1e-8).genes


def random_lists(training: Training, size: int, seed: int, count: int) -> list[Model]:
    """Lists drawn at random, under the heavy ridge. A seed gives the same lists among the same genes."""
    usable, rng = training.matrix.usable, np.random.default_rng(seed)
    return [_heavily_shrunk(training, rng.choice(usable, size, replace=False)) for _ in range(count)]


def _heavily_shrunk(training: Training, genes: np.ndarray) -> Model:
    matrix = training.matrix
    return genes, fit_ridge(training.sets, matrix.take(genes), heavy_ridge(matrix)[genes], matrix.fixed).genes


MODELS: dict[str, Callable[[Training, int, int], Model]] = {
    "lasso": partial(coxnet, l1_ratio=1.0),
    "elastic_net": partial(coxnet, l1_ratio=0.5),
    "univariate": univariate,
    "ridge": all_gene_ridge,
}


def fit_baseline(
    name: str, X: Any, y: Any, like: CoxSelector | None = None, n_genes: int = 20, random_state: int = 0
) -> Signature:
    """One baseline as a signature, for `apply` to set beside yours. It takes the covariates and strata of ``like``."""
    require_choice("name", name, MODELS)
    with one_thread():
        training = (like or CoxSelector()).training(as_frame(X), y)
        return training.freeze(*MODELS[name](training, n_genes, random_state))
