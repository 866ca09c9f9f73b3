"""The Cox objective: gene subsets scored by ridge-penalised partial log-likelihood, and local steps on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.frames import as_frame, as_numbers, as_outcome, paired
from survsel.cox.descent import Pool, descend
from survsel.cox.reference import fit_with_lifelines
from survsel.cox.ridge import Fit, SubsetFitter, fit_ridge
from survsel.cox.risk_sets import TIES, RiskSets
from survsel.cox.scaling import Scaling, standardise
from survsel.errors import InputError, require_choice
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
        self.solve = fit_ridge if engine == "fast" else fit_with_lifelines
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
        return self.solve(self.sets, self.genes[mask], self.ridge[mask], self.fixed)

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
        masks, values = self.descend_through(mask, [size], tries)
        return masks[0], values[0]

    def descend_through(self, mask: np.ndarray, sizes: Sequence[int], tries: int) -> tuple[np.ndarray, np.ndarray]:
        """`descend` to each of these rising or falling sizes, from the list of the one before."""
        masks, log_likelihoods = descend(self._pool, mask, np.array(sizes), tries)
        return masks, -log_likelihoods

    @cached_property
    def _pool(self) -> Pool:
        variables, penalty = self._likelihoods.variables, self._likelihoods.penalty
        squares = np.einsum("ij,ij->i", variables, variables)
        rough, weight = variables.astype(np.float32), float(self.sets.event.mean())
        return Pool(variables, penalty, len(self.fixed), rough, squares, weight, self.sets.arrays)


def unexplained(variables: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """The residuals of ``variables`` (k, n) from least squares on ``fixed`` (f, n)."""
    return variables - variables @ np.linalg.pinv(fixed, rcond=1e-9) @ fixed if len(fixed) else variables


class BoundCoxLoss(CoxLoss):
    """A `CoxLoss` that remembers how the genes were scaled, and so can score other patients."""

    scaling: Scaling

    def risk(self, mask: np.ndarray, X: Any) -> np.ndarray:
        """Gene scores of the patients in X, which has the training columns, under the model of one mask."""
        chosen = Scaling(self.scaling.center[mask], self.scaling.scale[mask])
        return chosen.apply(as_numbers(as_frame(X).loc[:, mask])) @ self.fit(mask).genes


@dataclass(frozen=True)
class CoxObjective:
    """Scores gene subsets by l(b) - n x penalizer / 2 x sum(b^2) on standardised genes, as lifelines does.

    Parameters
    ----------
    penalizer : float
        lifelines' ``penalizer``.
    engine : {"fast", "lifelines"}
        The compiled solver, or ``CoxPHFitter`` itself. They give the same numbers.
    ties : {"efron", "breslow"}
        lifelines has Efron's rule only.
    likelihood_weight : float
        Below 1, the rest of the loss is the share of genes selected.

    Examples
    --------
    >>> from data_loaders import load
    >>> from survsel import search
    >>> data = load("nsbcd")
    >>> loss = CoxObjective().bind(data.X, data.y)
    >>> search(loss, data.X.shape[1], max_features=3).mask.shape
    (549,)
    """

    penalizer: float = 0.1
    engine: str = "fast"
    ties: str = "efron"
    likelihood_weight: float = 1.0

    def __post_init__(self) -> None:
        require_choice("engine", self.engine, ENGINES)
        require_choice("ties", self.ties, TIES)
        if self.engine == "lifelines" and self.ties == "breslow":
            raise InputError('lifelines has no Breslow ties. Use ties="efron", or engine="fast".')
        if not isinstance(self.penalizer, Real) or not 0 <= self.penalizer < np.inf:
            raise InputError(f"penalizer must be a number of at least 0, not {self.penalizer!r}.")
        if not 0 < self.likelihood_weight <= 1:
            raise InputError(f"likelihood_weight must be above 0 and at most 1, not {self.likelihood_weight!r}.")

    def bind(self, X: Any, y: Any, covariates: Any = None, strata: Any = None) -> BoundCoxLoss:
        """The loss on these patients.

        Parameters
        ----------
        X : DataFrame or array (n, n_genes)
            Gaps take the gene's mean.
        y : structured array (n,) of (event, time)
            Whether each patient had the event, and when it came or follow-up ended.
        covariates : DataFrame or array (n, f), optional
            In every model, without penalty.
        strata : array (n,), optional
            Each stratum has its own baseline hazard.

        Returns
        -------
        callable
            The loss for `search`. Its ``log_likelihood(masks)`` gives the penalised log-likelihoods.
        """
        frame = as_frame(X)
        outcome = as_outcome(y, X)
        outcome.require_events(1, "a Cox model")
        event, time = outcome.event, outcome.time
        covariates, strata = paired(covariates, X, "covariates"), paired(strata, X, "strata")
        for name, extra in (("covariates", covariates), ("strata", strata)):
            if extra is not None and len(extra) != len(frame):
                raise InputError(f"The lengths differ: X has {len(frame)} patients, but {name} has {len(extra)}.")
        sets = RiskSets(event, time, None if strata is None else pd.factorize(np.asarray(strata))[0], self.ties)
        genes, scaling = standardise(as_numbers(frame)[sets.order])
        fixed = np.empty((len(frame), 0)) if covariates is None else as_numbers(pd.DataFrame(covariates))
        ridge = np.full(frame.shape[1], len(frame) * float(self.penalizer))
        loss = BoundCoxLoss(
            sets, genes.T, ridge, standardise(fixed[sets.order])[0].T, self.engine, self.likelihood_weight
        )
        loss.scaling = scaling
        return loss
