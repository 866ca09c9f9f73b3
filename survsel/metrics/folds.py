"""Cross-validation folds that share out each class evenly."""

import numpy as np


def stratified_folds(classes: np.ndarray, folds: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """(train, test) row numbers for each fold. Unlike scikit-learn's splitter, it accepts classes rarer than folds."""
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    dealt = shuffled[np.argsort(np.asarray(classes)[shuffled], kind="stable")]
    fold_of = np.empty(len(classes), int)
    fold_of[dealt] = np.arange(len(classes)) % folds
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(folds)]
