"""One outer fold: the whole selection and its baselines on the training patients, scored on the others."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from survsel.evaluation.baselines import MODELS, random_lists
from survsel.evaluation.evaluation import OURS, Scores
from survsel.methods.cox_selector import CoxSelector
from survsel.methods.training import Model, Training
from survsel.metrics.accuracy import HARRELL, Observed
from survsel.metrics.folds import Fold
from survsel.metrics.kaplan_meier import censoring_curve
from survsel.metrics.measure import Measure, average
from survsel.model.clinical import unseen_levels

RANDOM_LISTS = 40
SIZES = (1, 2, 3, 5, 10, 15, 20)


class Cohort(NamedTuple):
    """All the patients. ``strata`` holds a number for each."""

    frame: pd.DataFrame
    y: np.ndarray
    strata: np.ndarray


@dataclass
class FoldResult:
    """What one fold found. Arrays run over its held-out patients."""

    scores: Scores
    percentile: np.ndarray
    survival: np.ndarray
    genes: list[str]
    sizes: dict[str, int]
    notes: list[str]
    by_size: dict[int, Measure] = field(default_factory=dict)
    random_lists: list[Measure] = field(default_factory=list)


def select_in_fold(selector: CoxSelector, cohort: Cohort, fold: Fold) -> tuple[CoxSelector, pd.DataFrame, np.ndarray]:
    """The selector fitted on the fold's training patients, their table, and the others' percentiles among them."""
    seen = cohort.frame.iloc[fold.train]
    fitted = clone(selector).set_params(random_state=fold.seed).fit(seen, cohort.y[fold.train])
    risk = fitted.signature_.predict(cohort.frame, new_levels="average")
    ranked = np.sort(risk[fold.train])
    below = ranked.searchsorted(risk[fold.test], "left") + ranked.searchsorted(risk[fold.test], "right")
    return fitted, seen, 50 * below / len(ranked)


def run_fold(
    selector: CoxSelector, cohort: Cohort, times: np.ndarray, baselines: Sequence[str], list_seed: int, fold: Fold
) -> FoldResult:
    fitted, seen, percentile = select_in_fold(selector, cohort, fold)
    unseen, y_seen, y_unseen = cohort.frame.iloc[fold.test], cohort.y[fold.train], cohort.y[fold.test]
    censoring = censoring_curve(y_seen["event"], y_seen["time"])
    observed = Observed(
        y_unseen["event"], y_unseen["time"], cohort.strata[fold.test], censoring, times, cohort.y["time"]
    )
    scores = Scores(fold.test, observed)
    survival = scores.add(OURS, fitted.signature_, unseen)
    result = FoldResult(scores, percentile, survival, fitted.genes_, {OURS: len(fitted.genes_)}, [])
    if phrase := unseen_levels(unseen, fitted.signature_.terms):
        result.notes.append(f"In a fold, {phrase}: those patients got the average.")

    training = fitted.training(seen, y_seen)
    size = len(fitted.genes_) - len(training.forced)
    for name in (name for name in baselines if name in MODELS):
        try:
            signature = training.freeze(*MODELS[name](training, size, fold.seed))
        except ArithmeticError:  # Coxnet's weights overflowed; the summary counts the folds that are left
            scores.measures[name] = {HARRELL: Measure.missing(len(fold.test), "its fit failed")}
            continue
        scores.add(name, signature, unseen)
        result.sizes[name] = len(signature.genes)

    def harrell(models: list[Model]) -> list[Measure]:
        return list(map(observed.harrell, training.risks(models, unseen)))

    if "random" in baselines:
        result.random_lists = harrell(random_lists(training, size, list_seed, RANDOM_LISTS))
        everyone = [np.arange(len(fold.test))] * RANDOM_LISTS
        scores.measures["random"] = {HARRELL: average(result.random_lists, everyone, len(fold.test))}
        result.sizes["random"] = len(fitted.genes_)
    plan = fitted.tune(training).plan
    if lists := {size + len(training.forced): plan.quick_list(size) for size in SIZES if size <= len(plan.pool)}:
        result.by_size = dict(zip(lists, harrell(list(lists.values())), strict=True))
    without_genes = Training(seen, y_seen, fitted.covariates, fitted.strata, candidates=[], ties=fitted.ties)
    name = "clinical" if without_genes.terms else "kaplan_meier"
    scores.add(name, without_genes.freeze(np.arange(0), np.zeros(0)), unseen)
    return result
