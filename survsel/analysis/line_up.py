"""The methods that one validation compares: the user's, its rivals, and the model without genes."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

import numpy as np

from survsel.cohort.cohort import Cohort, Roles
from survsel.cohort.frames import as_frame, as_names, has_names, with_annotations
from survsel.cohort.new_cohorts import NewCohort
from survsel.errors import InputError, require_choice
from survsel.evaluation import external, predictors
from survsel.evaluation.held_out import OURS, Method, Prediction
from survsel.evaluation.predictors import SurvivalFold
from survsel.methods.baselines import BASELINES
from survsel.methods.cox_method import CoxMethod
from survsel.model.signature import Signature

BUILT_IN = (*BASELINES, "random")


def named_rivals(baselines: Any) -> dict[str, Any]:
    """Each rival by its name in the tables."""
    if isinstance(baselines, Mapping):
        external.require_own_names(baselines)
        return dict(baselines)
    names = list(BUILT_IN) if as_names(baselines) == ["all"] else as_names(baselines)
    for name in names:
        require_choice("A baseline", name, BUILT_IN)
    return {name: name for name in names}


@dataclass
class LineUp:
    """``notes`` gathers what was done to score the rivals."""

    selector: Any
    rivals: dict[str, Any]
    notes: list[str] = field(default_factory=list)

    @property
    def is_ours(self) -> bool:
        return isinstance(self.selector, CoxMethod)

    @property
    def like(self) -> CoxMethod:
        """The settings under which a fold's genes are prepared."""
        return self.selector if self.is_ours else CoxMethod(replicates="first")

    @property
    def built_in(self) -> dict[str, str]:
        return {name: rival for name, rival in self.rivals.items() if isinstance(rival, str) and rival in BUILT_IN}

    @property
    def frozen(self) -> dict[str, Signature | str]:
        """The rivals that learn nothing here: signatures, and columns of scores."""
        others = {name: rival for name, rival in self.rivals.items() if name not in self.built_in}
        return {name: rival for name, rival in others.items() if isinstance(rival, Signature | str)}

    @property
    def short_baselines(self) -> list[str]:
        return [name for name, kind in self.built_in.items() if name == kind and kind not in ("ridge", "random")]

    @property
    def suits_threads(self) -> bool:
        """survsel's kernels let threads run side by side. Other code may not, and gets worker processes."""
        is_compiled = self.is_ours and self.like.engine == "fast"
        return is_compiled and len(self.built_in) + len(self.frozen) == len(self.rivals)

    def roles(self) -> Roles:
        scores = [rival for rival in self.frozen.values() if isinstance(rival, str)]
        return replace(self.like.roles(), scores=scores)

    def fresh_copy(self) -> CoxMethod:
        """An unfitted selector with the same settings."""
        settings = {one.name: deepcopy(getattr(self.selector, one.name)) for one in fields(CoxMethod)}
        return type(self.selector)(**settings)

    def methods(self, X: Any, cohort: Cohort, seed: int, reseed: bool) -> dict[str, Method[SurvivalFold]]:
        methods: dict[str, Method[SurvivalFold]] = {
            OURS: partial(predictors.selection, reseed) if self.is_ours else _estimator(self.selector, X, cohort)
        }
        for name, rival in self.rivals.items():
            if name in self.frozen:
                methods[name] = partial(predictors.fixed, Prediction(self._risks(name, X, cohort)))
            elif name not in self.built_in:
                methods[name] = _estimator(rival, X, cohort)
            elif rival == "random":
                methods[name] = partial(predictors.at_random, seed)
            else:
                methods[name] = partial(predictors.baseline, BASELINES[rival])
        return methods | {"clinical" if cohort.roles.covariates else "kaplan_meier": predictors.without_genes}

    def _risks(self, name: str, X: Any, cohort: Cohort) -> np.ndarray:
        """A frozen rival's risks. A signature is scaled within each of several cohorts, and must have seen nobody."""
        rival = self.frozen[name]
        if isinstance(rival, str):
            return external.score_column(cohort.clinical, rival, cohort.outcome, self.notes)
        frame, risk = as_frame(X), np.empty(len(cohort))
        is_rescaled = cohort.roles.cohort and rival.scaling == "training"
        how = external.Matching("cohort" if is_rescaled else "auto", allow_missing=True)
        for study in cohort.studies:
            own = cohort.among(np.flatnonzero(cohort.study == study))
            new = NewCohort(frame.iloc[own.rows], own.clinical, own.outcome, own.origin, [])
            try:
                scored = external.matched(rival, {}, new, how)
            except InputError as error:
                raise InputError(f"The rival {name}: {error}") from error
            if scored.seen[OURS].any():
                raise InputError(f"The rival {name} was trained on some of these patients, so it cannot be compared.")
            self.notes += [f"{name} in {study or 'this cohort'}: {warning}" for warning in scored.warnings]
            risk[cohort.study == study] = scored.ours.signature.predict(scored.ours.frame)
        return risk


def _estimator(estimator: Any, X: Any, cohort: Cohort) -> Method[SurvivalFold]:
    """It gets X as the user gave it, less any column that repeats the outcome."""
    from survsel.evaluation.estimators import Estimator

    # A data set keeps the cohorts' names apart from the genes, and most estimators could not read them.
    settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
    takes_cohort = any(name.endswith("cohort") for name in settings)
    frame = with_annotations(X, [name for name in cohort.roles.clinical if takes_cohort or name != cohort.roles.cohort])
    if cohort.set_aside:
        frame = frame.drop(columns=cohort.set_aside)
    return Estimator(estimator, frame if has_names(X) else frame.to_numpy(), frame.columns)
