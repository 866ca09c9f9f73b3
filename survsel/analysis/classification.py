"""`describe` and `validate` for class labels."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from survsel.cohort.frames import as_frame, is_dataset
from survsel.cohort.intake import origin_of_data
from survsel.cohort.outcome import own_outcome
from survsel.evaluation import classes
from survsel.evaluation.fold_tables import gene_frequencies
from survsel.evaluation.held_out import OURS, Method, hold_out
from survsel.evaluation.splits import Splitting
from survsel.methods.knn_selector import KNNSelector
from survsel.objectives.knn import KNNObjective, as_classes
from survsel.reporting import findings, verdicts
from survsel.reporting.results import Selection, Validation, ValidationSettings


def describe_classifier(selector: KNNSelector, X: Any, y: Any) -> Selection:
    frame = as_frame(X)
    labels, codes = as_classes(own_outcome(X, y), X)
    left_out = KNNObjective(selector.n_neighbors).bind(frame, codes).predictions(selector.support_)[0]
    rows = pd.DataFrame({"sample": frame.index, "label": labels[codes], "apparent_prediction": labels[left_out]})
    genes = pd.DataFrame({"gene": selector.features_, "frequency": np.nan})
    tables = {"genes": genes, "predictions": rows, "history": selector.search_.history}
    return Selection(
        verdict=verdicts.NOT_VALIDATED,
        tables=tables,
        origin=origin_of_data(X, None),
        warnings=list(X.account.warnings) if is_dataset(X) else [],
        findings=findings.classification(tables),
        selector=selector,
    )


def validate_classifier(
    selector: KNNSelector,
    X: Any,
    y: Any,
    splitting: Splitting,
    rivals: dict[str, Any],
    n_jobs: int | None,
    progress: bool,
) -> Validation:
    y, frame = own_outcome(X, y), as_frame(X)
    labels, codes = as_classes(y, X)
    splits = splitting.splits(X, codes, codes)
    described = describe_classifier(clone(selector).fit(X, labels[codes]), X, y)
    methods: dict[str, Method[classes.ClassFold]] = {
        OURS: partial(classes.classifier, selector, splitting.cv is None),
        "all_features": partial(classes.all_features, selector.n_neighbors),
        "largest_class": classes.largest_class,
    }
    methods |= {name: partial(classes.classifier, rival, False) for name, rival in rivals.items()}
    parts = hold_out(
        methods, partial(classes.ClassFold, frame, codes), splits, n_jobs, "Validating" if progress else None
    )

    correct, tables = classes.shares_correct(parts, codes), described.tables
    frequency = gene_frequencies(parts, described.genes).set_index("gene")["frequency"]
    tables["genes"]["frequency"] = frequency.reindex(described.genes, fill_value=0.0).to_numpy()
    tables["predictions"]["held_out_correct"] = correct[OURS]
    tables["validation"] = classes.accuracies(correct)
    settings = ValidationSettings(*splitting.scheme(splits), splitting.random_state, splitting.groups is not None)
    verdict = verdicts.class_verdict(tables["validation"])
    described = replace(described, verdict=verdict, findings=findings.classification(tables))
    return Validation(**vars(described), settings=settings)
