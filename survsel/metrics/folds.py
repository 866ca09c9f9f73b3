"""Cross-validation folds that share out each class evenly, and how alike the lists chosen in them are."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from survsel.workers import child_seeds


class Fold(NamedTuple):
    """Row numbers, and the seed of whatever is fitted on ``train``."""

    train: np.ndarray
    test: np.ndarray
    seed: int


def stratified_folds(classes: np.ndarray, folds: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """(train, test) row numbers for each fold. Unlike scikit-learn's splitter, it accepts classes rarer than folds."""
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    dealt = shuffled[np.argsort(np.asarray(classes)[shuffled], kind="stable")]
    fold_of = np.empty(len(classes), int)
    fold_of[dealt] = np.arange(len(classes)) % folds
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(folds)]


def repeated_folds(classes: np.ndarray, folds: int, seeds: Sequence[int]) -> list[Fold]:
    """One round of `stratified_folds` for each seed."""
    return [
        Fold(*split, fold_seed)
        for seed in seeds
        for split, fold_seed in zip(stratified_folds(classes, folds, seed), child_seeds(seed, folds), strict=True)
    ]


def nogueira_index(lists: Sequence[Sequence[str]], candidates: int) -> float:
    """1 for identical lists, about 0 for random ones (Nogueira, Sechidis and Brown 2018)."""
    shares = np.array(list(Counter(gene for genes in lists for gene in genes).values())) / len(lists)
    by_chance = shares.sum() * (1 - shares.sum() / candidates)
    observed = (shares * (1 - shares)).sum() * len(lists) / (len(lists) - 1)
    return float(1 - observed / by_chance) if by_chance > 0 else 1.0


def mean_jaccard(lists: Sequence[Sequence[str]]) -> float:
    """The mean, over pairs of lists, of the genes in both as a share of the genes in either."""
    return float(np.mean([len(a & b) / len(a | b) for a, b in combinations(map(set, lists), 2)]))
