"""What a gene list is compared with. Each is fitted on the same patients, beside the same covariates and strata."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from survsel.cohort.intake import training_cohort
from survsel.cox.lasso import cross_validated_lasso
from survsel.cox.ridge import fit_ridge
from survsel.errors import require_choice
from survsel.methods.cox_method import CoxMethod
from survsel.methods.gene_matrix import LANDMARKS, GeneMatrix, principal_factors, score_statistics
from survsel.methods.reference import weigh
from survsel.methods.training import GeneScore, Training, freeze
from survsel.metrics.folds import stratified_folds
from survsel.model.signature import Provenance, Signature
from survsel.workers import one_thread

# Lists that are fitted to the observed events predict best under heavy shrinkage, which makes them fair rivals.
RIDGE_PER_EVENT, MOST_EVENTS = 8.0, 100
INNER_FOLDS = 5
# From training patients, the size of the list to match, and a seed.
Baseline = Callable[[Training, int, int], GeneScore]


def lasso(training: Training, size: int, seed: int, l1_ratio: float) -> GeneScore:
    """The lasso or the elastic net, tuned by cross-validated partial likelihood."""
    matrix, sets = training.matrix, training.sets
    folds = [train for train, _ in stratified_folds(sets.event, INNER_FOLDS, seed)]
    return GeneScore(
        *cross_validated_lasso(matrix.values, matrix.spread, matrix.usable, sets, matrix.fixed, folds, l1_ratio)
    )


def univariate(training: Training, size: int, seed: int) -> GeneScore:
    """The genes with the largest score statistics, under a heavy ridge."""
    matrix = training.matrix
    return _shrunk(matrix, [matrix.best(score_statistics(matrix), size)])[0]


def all_gene_ridge(training: Training, size: int, seed: int) -> GeneScore:
    """Ridge on every gene, with the penalty chosen by marginal likelihood. Genes that vary little pay more."""
    from scipy.optimize import minimize

    matrix, sets, count = training.matrix, training.sets, len(training.fixed)
    factors = principal_factors(matrix.values, matrix.spread, LANDMARKS)
    variance = np.exp(weigh(matrix, factors.scores, np.arange(0))[0].log_variance) / factors.scale
    prior_spread = np.sqrt(variance) * matrix.spread * (matrix.variance > 0)
    fixed = matrix.fixed / np.sqrt(len(sets))  # on a scale like the genes', which speeds up the fit

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        genes = (weights[count:] * prior_spread / matrix.spread).astype(np.float32)
        log_likelihood, expected = sets.evaluate(matrix.offset + weights[:count] @ fixed + matrix.values @ genes)
        residuals = sets.event - expected
        gradient = np.concatenate((fixed @ residuals, matrix.products(residuals) * prior_spread - weights[count:]))
        return weights[count:] @ weights[count:] / 2 - log_likelihood, -gradient

    weights = minimize(loss, np.zeros(count + len(prior_spread)), jac=True, method="L-BFGS-B").x
    return GeneScore(matrix.usable, (weights[count:] * prior_spread)[matrix.usable])


def random_lists(training: Training, size: int, seed: int, count: int) -> list[GeneScore]:
    """Lists drawn at random, under the same ridge. A seed gives the same lists among the same genes."""
    usable, rng = training.matrix.usable, np.random.default_rng(seed)
    return _shrunk(training.matrix, [rng.choice(usable, min(size, len(usable)), replace=False) for _ in range(count)])


def _shrunk(matrix: GeneMatrix, lists: list[np.ndarray]) -> list[GeneScore]:
    ridge = RIDGE_PER_EVENT * min(matrix.sets.event.sum(), MOST_EVENTS) / matrix.spread**2
    fits = (fit_ridge(matrix.sets, matrix.take(genes), ridge[genes], matrix.fixed, tolerance=1e-9) for genes in lists)
    return [GeneScore(genes, fit.genes) for genes, fit in zip(lists, fits, strict=True)]


BASELINES: dict[str, Baseline] = {
    "lasso": partial(lasso, l1_ratio=1.0),
    "elastic_net": partial(lasso, l1_ratio=0.5),
    "univariate": univariate,
    "ridge": all_gene_ridge,
}


def baseline_signature(name: str, training: Training, size: int, seed: int) -> Signature:
    with one_thread():
        return freeze(training, BASELINES[name](training, size, seed), Provenance(method=name))


def fit_baseline(
    name: str, X: Any, y: Any = None, like: CoxMethod | None = None, n_genes: int = 20, random_state: int = 0
) -> Signature:
    """Fit one baseline, for `apply` to set beside your own signature.

    Parameters
    ----------
    name : {"lasso", "elastic_net", "univariate", "ridge"}
        The method to fit.
    X
        The training patients, as in `CoxSelector.fit`.
    y
        Their outcome. A Dataset brings its own.
    like : CoxSelector, optional
        The selector whose covariates, strata, cohorts and candidates it takes.
    n_genes : int
        The size of the univariate list.
    random_state : int
        The seed. The same seed gives the same result.

    Returns
    -------
    Signature
        The baseline's frozen formula.

    Examples
    --------
    >>> from data_loaders import load
    >>> data = load("nsbcd")
    >>> len(fit_baseline("univariate", data.X, data.y, n_genes=3).genes)
    3
    """
    require_choice("name", name, BASELINES)
    method = like or CoxMethod()
    return baseline_signature(name, method.prepare(training_cohort(X, y, method.roles())), n_genes, random_state)
