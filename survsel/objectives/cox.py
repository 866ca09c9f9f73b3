"""The Cox objective: gene subsets scored by ridge-penalised partial log-likelihood."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.frames import as_frame, as_numbers, paired
from survsel.cohort.outcome import as_outcome
from survsel.cox.risk_sets import TIES, RiskSets
from survsel.cox.scaling import Scaling, standardise
from survsel.errors import InputError, require_choice
from survsel.objectives.cox_loss import ENGINES, CoxLoss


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
