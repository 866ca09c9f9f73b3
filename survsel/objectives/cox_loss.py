"""The Cox loss over masks of standardised genes, and local steps that improve a mask."""

from functools import cached_property

import numpy as np

from survsel.cox.descent import Pool, descend
from survsel.cox.reference import fit_with_lifelines
from survsel.cox.ridge import Fit, SubsetFitter, fit_ridge
from survsel.cox.risk_sets import RiskSets
from survsel.errors import InputError
from survsel.objectives.masks import as_masks

ENGINES = ("fast", "lifelines")


class CoxLoss:
    """A function from masks (m, n_genes) to losses (m,), lower being better.

    The loss is w x (penalised likelihood / null likelihood) + (1 - w) x share of genes. ``genes`` (p, n) and the
    unpenalised ``fixed`` variables (f, n) are sorted as ``sets``; ``ridge`` (p,) is each gene's penalty.
    """

    def __init__(
        self,
        sets: RiskSets,
        genes: np.ndarray,
        ridge: np.ndarray,
        fixed: np.ndarray,
        engine: str = "fast",
        weight: float = 1.0,
    ):
        self.sets, self.ridge, self.engine, self.weight = sets, ridge, engine, weight
        self.n_features, self.n_samples = len(genes), len(sets)
        self.null_log_likelihood = sets.evaluate(np.zeros(len(sets)))[0]
        if self.null_log_likelihood > -1e-9:
            raise InputError(
                "No event happens while another patient (of its stratum) is at risk: nothing can be fitted."
            )
        self._likelihoods = SubsetFitter(sets, genes, ridge, fixed)
        self.genes, self.fixed = self._likelihoods.genes, self._likelihoods.fixed

    def fit(self, mask: np.ndarray) -> Fit:
        """The model of one mask, on the standardised scale."""
        solve = fit_ridge if self.engine == "fast" else fit_with_lifelines
        return solve(self.sets, self.genes[mask], self.ridge[mask], self.fixed)

    def log_likelihood(self, masks: np.ndarray) -> np.ndarray:
        """lifelines' penalised ``log_likelihood_`` for each mask; NaN where the fit fails."""
        masks = as_masks(masks, self.n_features)
        if self.engine == "fast":
            return self._likelihoods(masks)
        return np.array([self.fit(mask).log_likelihood for mask in masks])

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        losses = self.log_likelihood(masks) / self.null_log_likelihood
        if self.weight < 1:
            losses = self.weight * losses + (1 - self.weight) * as_masks(masks, self.n_features).mean(axis=1)
        return np.where(np.isnan(losses), np.inf, losses)

    def descend(self, mask: np.ndarray, size: int, tries: int = 8) -> tuple[np.ndarray, float]:
        """The mask grown or cut to ``size`` genes, and improved by swaps until the ``tries`` most promising all fail.

        With it comes a guide to its loss: minus its likelihood. The compiled solver is used whatever the engine.
        """
        n_fixed = len(self.fixed)
        start = np.concatenate((np.arange(n_fixed), np.flatnonzero(mask) + n_fixed))
        members, log_likelihood = descend(self._pool, start, size + n_fixed, tries)
        improved = np.zeros(self.n_features, bool)
        improved[members[n_fixed:] - n_fixed] = True
        return improved, -log_likelihood

    @cached_property
    def _pool(self) -> Pool:
        variables, penalty = self._likelihoods.variables, self._likelihoods.penalty
        squares = np.einsum("ij,ij->i", variables, variables)
        rough, weight = variables.astype(np.float32), float(self.sets.event.mean())
        return Pool(variables, penalty, len(self.fixed), rough, squares, weight, self.sets.arrays)


def unexplained(variables: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """The residuals of ``variables`` (k, n) from least squares on ``fixed`` (f, n)."""
    return variables - variables @ np.linalg.pinv(fixed, rcond=1e-9) @ fixed if len(fixed) else variables
