"""A Cox fitness under which a list gains nothing by its length alone."""

import numpy as np

from survsel.cox.newton import SCORING_TOLERANCE
from survsel.cox.ridge import Fit, fit_ridge
from survsel.cox.risk_sets import RiskSets
from survsel.cox.scaling import Scaling, standardise


class ScaledRidgeLoss:
    """weight x (penalised likelihood / null likelihood) + (1 - weight) x share of genes, for masks (m, n_genes).

    The ridge is ``ridge`` x events x that share. Under a fixed ridge every added gene raises the likelihood; under
    this one the prior variance of the risk score is the same for a list of any length.
    """

    def __init__(self, values: np.ndarray, y: np.ndarray, ridge: float, weight: float):
        self._sets = RiskSets(y["event"], y["time"])
        standard, self._scaling = standardise(values[self._sets.order])
        self._genes = np.ascontiguousarray(standard.T)
        self._ridge, self._weight = ridge * y["event"].sum(), weight
        self._null = self._sets.evaluate(np.zeros(len(y)))[0]

    def _fit(self, mask: np.ndarray) -> Fit:
        ridge = self._ridge * mask.mean()
        return fit_ridge(self._sets, self._genes[mask], ridge, self._genes[:0], tolerance=SCORING_TOLERANCE)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        masks = np.atleast_2d(masks)
        ratios = np.array([self._fit(mask).log_likelihood for mask in masks]) / self._null
        return np.where(np.isnan(ratios), np.inf, self._weight * ratios + (1 - self._weight) * masks.mean(axis=1))

    def risk(self, mask: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Gene scores of other patients under the model of one mask."""
        chosen = Scaling(self._scaling.center[mask], self._scaling.scale[mask])
        return chosen.apply(values[:, mask]) @ self._fit(mask).genes
