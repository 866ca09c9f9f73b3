"""`describe` and `validate` for class labels, with a classifier and two references in the held-out loop."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from survsel.analysis.conclusion import conclude
from survsel.cohort.dataset import Dataset
from survsel.cohort.frames import as_frame
from survsel.cohort.origin import Origin
from survsel.evaluation.assessment import figure_table
from survsel.evaluation.held_out import OURS, Earlier, HeldOut, Method, Prediction, gene_frequencies, hold_out
from survsel.evaluation.splits import Splitting
from survsel.findings.classes import Classes, accuracies, how_chosen
from survsel.findings.search import Search
from survsel.findings.stability import Stability
from survsel.methods.knn_selector import KNNSelector
from survsel.metrics.folds import Fold
from survsel.objectives.knn import KNNObjective, as_classes
from survsel.reporting.finding import Finding, Run, Settings
from survsel.reporting.results import Selection, Validation


def describe_classifier(selector: KNNSelector, X: Any, y: Any) -> Selection:
    return Selection(**_concluded(selector, X, y, Settings(), []))


def validate_classifier(
    selector: KNNSelector,
    X: Any,
    y: Any,
    splitting: Splitting,
    rivals: dict[str, Any],
    n_jobs: int | None,
    progress: bool,
) -> Validation:
    labels, codes = as_classes(y, X)
    splits, fitted = splitting.of_classes(X, codes), clone(selector).fit(X, labels[codes])
    methods: dict[str, Method[ClassFold]] = {
        OURS: partial(classifier, selector, splitting.cv is None),
        "all_features": partial(all_features, selector.n_neighbors),
        "largest_class": largest_class,
    }
    methods |= {name: partial(classifier, rival, False) for name, rival in rivals.items()}
    parts = hold_out(
        methods, partial(ClassFold, as_frame(X), codes), splits, n_jobs, "Validating" if progress else None
    )
    settings = Settings(*splitting.scheme(splits), splitting.random_state, splitting.groups is not None)
    return Validation(**_concluded(fitted, X, y, settings, parts))


def _concluded(selector: KNNSelector, X: Any, y: Any, settings: Settings, parts: list[HeldOut]) -> dict[str, Any]:
    frame, (labels, codes) = as_frame(X), as_classes(y, X)
    left_out = KNNObjective(selector.n_neighbors).bind(frame, codes).predictions(selector.support_)[0]
    rows = pd.DataFrame({"sample": frame.index, "label": labels[codes], "apparent_prediction": labels[left_out]})
    genes, nothing = pd.DataFrame({"gene": selector.features_, "frequency": np.nan}), pd.DataFrame()
    run = Run(origin=Origin(), settings=settings, scores=rows, genes=genes)
    if isinstance(X, Dataset):
        run.origin, run.warnings = X.origin, list(X.account.warnings)
    classes = Classes(run.origin, settings, nothing, genes, rows)
    evidence: list[Finding] = [
        classes,
        Search(run.origin, settings, how_chosen(selector, rows["label"]), selector.search_.history),
    ]
    if parts:
        verdicts = [
            pd.DataFrame({name: own.label == codes[held] for name, own in said.items()}, held) for held, said in parts
        ]
        correct = pd.concat(verdicts).groupby(level=0).mean()
        rows["held_out_correct"], classes.validation = correct[OURS], accuracies(correct)
        genes["frequency"] = genes["gene"].map(gene_frequencies(parts)).fillna(0.0)
        evidence.append(Stability(run.origin, settings, genes, nothing, figure_table([])))
    return conclude(run, evidence) | {"selector": selector}


class ClassFold(NamedTuple):
    """One split of a table whose classes are numbered."""

    frame: pd.DataFrame
    codes: np.ndarray
    split: Fold


def classifier(estimator: Any, reseed: bool, fold: ClassFold, earlier: Earlier) -> Prediction:
    train, test, seed = fold.split
    fitted = clone(estimator).set_params(random_state=seed) if reseed else clone(estimator)
    fitted.fit(fold.frame.iloc[train], fold.codes[train])
    return Prediction(label=fitted.predict(fold.frame.iloc[test]), genes=getattr(fitted, "features_", None))


def all_features(n_neighbors: int, fold: ClassFold, earlier: Earlier) -> Prediction:
    loss = KNNObjective(n_neighbors).bind(fold.frame, fold.codes, split=fold.split[:2])
    return Prediction(label=loss.predictions(np.ones(fold.frame.shape[1], bool))[0])


def largest_class(fold: ClassFold, earlier: Earlier) -> Prediction:
    return Prediction(label=np.full(len(fold.split.test), np.bincount(fold.codes[fold.split.train]).argmax()))
