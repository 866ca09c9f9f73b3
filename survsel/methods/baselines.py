"""What a gene list is compared with. Each is fitted on the same patients, beside the same covariates and strata."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from survsel.cohort.intake import checked_cohort
from survsel.cox.ridge import fit_ridge
from survsel.errors import require_choice
from survsel.methods.cox_method import CoxMethod
from survsel.methods.freezing import freeze
from survsel.methods.lasso import lasso
from survsel.methods.many_genes import heavy_ridge
from survsel.methods.training import GeneScore, Training
from survsel.model.provenance import Provenance
from survsel.model.signature import Signature
from survsel.workers import one_thread

# From training patients, the size of the list to match, and a seed.
Baseline = Callable[[Training, int, int], GeneScore]


def univariate(training: Training, size: int, seed: int) -> GeneScore:
    """The genes with the largest score statistics, under the heavy ridge."""
    matrix = training.matrix
    slopes = matrix.products(matrix.sets.event - matrix.sets.evaluate(matrix.offset)[1])
    return _heavily_shrunk(training, matrix.best(slopes**2 / np.maximum(matrix.variance, 1e-6), size))


def all_gene_ridge(training: Training, size: int, seed: int) -> GeneScore:
    """Ridge on every gene, each scaled by the root of its spread, with the sum of their variances as the penalty."""
    matrix = training.matrix
    usable = matrix.usable
    ridge = matrix.spread[usable].sum() / matrix.spread[usable]
    return GeneScore(usable, fit_ridge(training.sets, matrix.take(usable), ridge, matrix.fixed, tolerance=1e-8).genes)


def random_lists(training: Training, size: int, seed: int, count: int) -> list[GeneScore]:
    """Lists drawn at random, under the heavy ridge. A seed gives the same lists among the same genes."""
    usable, rng = training.matrix.usable, np.random.default_rng(seed)
    return [_heavily_shrunk(training, rng.choice(usable, min(size, len(usable)), replace=False)) for _ in range(count)]


def _heavily_shrunk(training: Training, genes: np.ndarray) -> GeneScore:
    matrix = training.matrix
    return GeneScore(
        genes, fit_ridge(training.sets, matrix.take(genes), heavy_ridge(matrix)[genes], matrix.fixed).genes
    )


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
    X, y
        As in `CoxSelector.fit`.
    like : CoxSelector, optional
        The selector whose covariates, strata, cohorts and candidates it takes.
    n_genes : int
        The size of the univariate list.
    random_state : int

    Returns
    -------
    Signature

    Examples
    --------
    >>> from data_loaders import load
    >>> data = load("nsbcd")
    >>> len(fit_baseline("univariate", data.X, data.y, n_genes=3).genes)
    3
    """
    require_choice("name", name, BASELINES)
    method = like or CoxMethod()
    return baseline_signature(name, method.prepare(checked_cohort(X, y, method.roles())), n_genes, random_state)
