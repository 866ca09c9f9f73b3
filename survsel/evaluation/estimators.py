"""Any scikit-learn-style survival estimator, as a method of the held-out loop."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from survsel.cohort.cohort import Cohort
from survsel.errors import InputError
from survsel.evaluation.held_out import Earlier, Prediction, percentiles, standardised
from survsel.evaluation.predictors import SurvivalFold
from survsel.methods.cox_method import CoxMethod


@dataclass(frozen=True)
class Estimator:
    """``X`` is the user's own table or array, so that the estimator's preprocessing runs inside each fold."""

    estimator: Any
    X: pd.DataFrame | np.ndarray
    columns: pd.Index

    def __post_init__(self) -> None:
        if not all(hasattr(self.estimator, name) for name in ("fit", "predict", "get_params")):
            raise InputError(
                f"validate takes estimators with fit, predict and get_params, such as CoxSelector() or a Pipeline, "
                f"not {self.estimator!r}."
            )

    def __call__(self, fold: SurvivalFold, earlier: Earlier) -> Prediction:
        seen = fold.cohort.among(fold.split.train)
        fitted, test = self.fit(seen), fold.test
        risk, trained = risk_of(fitted, self.take(test.rows)), risk_of(fitted, self.take(seen.rows))
        percentile = percentiles(risk, trained)
        survival = own_survival = None
        if hasattr(fitted, "predict_survival_function"):
            survival, own_survival = _curves(fitted, self.take(test.rows), fold.times, test.outcome.time)
        return Prediction(
            risk,
            gene_score=standardised(risk, trained),
            percentile=percentile,
            gene_percentile=percentile,
            survival=survival,
            own_survival=own_survival,
            genes=self.genes_of(fitted),
        )

    def take(self, rows: np.ndarray) -> pd.DataFrame | np.ndarray:
        return self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]

    def fit(self, cohort: Cohort) -> Any:
        outcome = cohort.outcome  # only survsel's own selector knows what to do with competing events
        is_ours = isinstance(_last_step(self.estimator), CoxMethod) and bool(outcome.competing.any())
        y = outcome.as_array(with_competing=is_ours)
        return clone(self.estimator).fit(self.take(cohort.rows), y)

    def genes_of(self, fitted: Any) -> list[str] | None:
        """The columns of X that a selector chose, alone or at the end of a Pipeline that keeps their names."""
        if not hasattr(_last_step(fitted), "genes_"):
            return None
        try:
            genes = list(fitted.get_feature_names_out(self.columns))
        except (AttributeError, ValueError):
            return None
        return genes if set(genes) <= set(self.columns) else None


def risk_of(fitted: Any, X: Any) -> np.ndarray:
    """Higher is riskier, also for scikit-survival's models that predict a time."""
    predicted = np.asarray(fitted.predict(X), float).ravel()
    if len(predicted) != len(X) or np.isnan(predicted).any():
        raise InputError(f"{type(fitted).__name__}.predict must give one number for each patient.")
    # This is the flag by which scikit-survival's own `score` turns a predicted time around.
    return predicted if getattr(_last_step(fitted), "_predict_risk_score", True) else -predicted


def _last_step(fitted: Any) -> Any:
    if isinstance(fitted, Pipeline):
        return _last_step(fitted[-1])
    return _last_step(fitted.best_estimator_) if hasattr(fitted, "best_estimator_") else fitted


def _curves(fitted: Any, X: Any, times: np.ndarray, own_times: np.ndarray) -> tuple[Any, Any]:
    try:
        curves = fitted.predict_survival_function(X)
    except (ValueError, NotImplementedError):  # such as Coxnet without fit_baseline_model
        return None, None
    heights = np.empty((len(curves), len(times) + 1))
    for row, curve in enumerate(curves):
        steps = np.searchsorted(curve.x, np.append(times, own_times[row]), side="right")
        heights[row] = np.append(1.0, curve.a * curve.y + curve.b)[steps]
    return heights[:, :-1], heights[:, -1]
