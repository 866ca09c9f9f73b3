"""What `survsel select` does with class labels: KNN selection, and its nested cross-validated accuracy."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.base import clone

from survsel.cohort.frames import as_numbers
from survsel.errors import InputError, listed, require_count
from survsel.methods.knn_selector import KNNSelector
from survsel.metrics.folds import Fold, repeated_folds
from survsel.objectives.knn import KNNObjective, as_classes
from survsel.optimizers import optimizer_name
from survsel.storage.tables import write_tables
from survsel.workers import child_seeds, run_tasks

if TYPE_CHECKING:
    from data_loaders import Dataset

METHODS = {"survsel": "selected features", "all_features": "every feature", "largest_class": "always the largest class"}


def select_labelled(
    data: "Dataset",
    folder: Path,
    *,
    optimizer: str,
    n_features: int | str | None,
    population: int,
    iterations: int,
    seed: int,
    jobs: int,
    folds: int,
    repeats: int,
    validate: bool,
) -> tuple[str, dict[str, pd.DataFrame]]:
    """Write the CSV files into ``folder``; return the summary and tables. None or "auto" sets no size limit."""
    limit = None if n_features in (None, "auto") else require_count("The number of features", n_features, 1)
    selector = KNNSelector(
        optimizer, max_features=limit, population=population, iterations=iterations, random_state=seed
    )
    classes, codes = as_classes(data.y, data.X.index)
    tasks = _fold_tasks(codes, folds, repeats, seed) if validate else []
    selector.fit(data.X, codes)
    left_out = KNNObjective().bind(data.X, codes).predictions(selector.support_)[0]
    genes = pd.DataFrame({"gene": selector.features_, "frequency": np.nan})
    if data.symbols:
        genes.insert(1, "symbol", genes["gene"].map(data.symbols))
    rows = pd.DataFrame({"sample": data.X.index, "label": classes[codes], "apparent_prediction": classes[left_out]})
    tables = {"genes": genes, "predictions": rows, "history": selector.search_.history}
    lines = [
        f"{optimizer_name(optimizer)} selected {len(genes):,} of {data.X.shape[1]:,} features in "
        f"{selector.search_.evaluations:,} evaluations: {listed(selector.features_, 20)}.",
        f"Apparent accuracy: {np.mean(left_out == codes):.3f} (leave-one-out on the rows that chose the features, "
        "so optimistic).",
    ]
    if validate:
        shared = (as_numbers(data.X), codes, clone(selector))
        masks, verdicts = zip(*run_tasks(_held_out, tasks, shared, jobs, "Validating"), strict=True)
        correct = np.zeros((len(METHODS), len(codes)))
        for (_, test, _), verdict in zip(tasks, verdicts, strict=True):
            correct[:, test] += verdict
        genes["frequency"] = np.mean(masks, axis=0)[selector.support_]
        rows["held_out_correct"] = correct[0] / repeats
        tables["validation"] = _accuracies(correct / repeats)
        lines.append(f"Cross-validated accuracy ({repeats} x {folds} folds, selecting afresh in each; 95% intervals):")
        lines += [
            f"  {METHODS[row.method]:26}{row.estimate:.3f} ({row.lower:.3f} to {row.upper:.3f})"
            for row in tables["validation"].itertuples()
        ]
    write_tables(tables, folder)
    return "\n".join(lines), tables


def _fold_tasks(codes: np.ndarray, folds: int, repeats: int, seed: int) -> list[Fold]:
    if require_count("folds", folds, 2) > len(codes):
        raise InputError(f"There are more folds ({folds}) than rows ({len(codes)}).")
    return repeated_folds(codes, folds, child_seeds(seed, require_count("repeats", repeats, 1)))


def _held_out(
    values: np.ndarray, codes: np.ndarray, selector: KNNSelector, task: Fold
) -> tuple[np.ndarray, np.ndarray]:
    """The mask chosen on a fold's training rows, and whether each of `METHODS` gets each of its test rows right."""
    train, test, seed = task
    fitted = clone(selector).set_params(random_state=seed).fit(values[train], codes[train])
    masks = np.array([fitted.support_, np.ones_like(fitted.support_)])
    predicted = KNNObjective().bind(values, codes, split=(train, test)).predictions(masks)
    largest = np.full(len(test), np.bincount(codes[train]).argmax())
    return fitted.support_, np.vstack([predicted, largest]) == codes[test]


def _accuracies(correct: np.ndarray) -> pd.DataFrame:
    """Wilson intervals that count each row once, however often it was held out."""
    rows = []
    for method, shares in zip(METHODS, correct, strict=True):
        counts = int(np.floor(shares.sum())), int(np.ceil(shares.sum()))
        lower, upper = (binomtest(count, len(shares)).proportion_ci(method="wilson") for count in counts)
        rows.append((method, "accuracy", shares.mean(), lower.low, upper.high))
    return pd.DataFrame(rows, columns=["method", "metric", "estimate", "lower", "upper"])
