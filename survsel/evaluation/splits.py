"""Who is held out: repeated folds, each cohort in turn, or the user's own splits."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd

from survsel.cohort.cohort import Cohort
from survsel.cohort.frames import as_frame, as_outcome, paired
from survsel.errors import InputError, listed, require_count
from survsel.metrics.folds import Fold, repeated_folds
from survsel.workers import RandomState, child_seeds

# Repeated folds, each cohort left out in turn, the user's own splits, new cohorts, or nothing held out.
Scheme = Literal["folds", "cohorts", "given", "external", "none"]
FEWEST_COHORTS_TO_LEAVE_OUT = 3  # with two, each model would learn from one cohort, unlike the final model


class Splitting:
    """How the user asked for rows to be held out, and the seeds that follow from it."""

    def __init__(self, folds: int, repeats: int, random_state: RandomState, cv: Any, groups: Any):
        self.folds, self.repeats = require_count("folds", folds, 2), require_count("repeats", repeats, 1)
        self.random_state, self.cv, self.groups = random_state, cv, groups
        self.list_seed, self.shuffle_seed, *self._seeds = child_seeds(random_state, 2 + self.repeats)

    def scheme(self, splits: Sequence[Fold], cohorts: int = 1) -> tuple[Scheme, int, int]:
        """The kind of splits, with the number in each round and the number of rounds."""
        if self.cv is not None:
            return "given", len(splits), 1
        return ("cohorts", cohorts, 1) if self._leaves_out(cohorts) else ("folds", self.folds, self.repeats)

    def _leaves_out(self, cohorts: int) -> bool:
        return self.cv is None and self.groups is None and cohorts >= FEWEST_COHORTS_TO_LEAVE_OUT

    def of_classes(self, X: Any, y: np.ndarray) -> list[Fold]:
        """Splits of the rows of X. Folds get equal shares of each class."""
        groups = self._group_numbers(X, len(y))
        if self.cv is None:
            return folds_of(y, groups, self.folds, self._seeds)
        return given_splits(self.cv, as_frame(X), y, groups, self._seeds[0])

    def of_cohort(self, X: Any, y: Any, cohort: Cohort) -> list[Fold]:
        """Splits of the admitted patients. The user's own splits name rows of X, and lose those that repeat one."""
        if self._leaves_out(len(cohort.studies)):
            return left_out_cohorts(cohort.study, self._seeds[0])
        groups = self._group_numbers(X, len(cohort.matrix))
        if self.cv is None:
            classes = 2 * pd.factorize(cohort.study)[0] + cohort.outcome.event
            return folds_of(classes, None if groups is None else groups[cohort.rows], self.folds, self._seeds)
        splits = given_splits(self.cv, as_frame(X), as_outcome(y, X).as_array(), groups, self._seeds[0])
        return restricted(splits, cohort.rows)

    def _group_numbers(self, X: Any, rows: int) -> np.ndarray | None:
        if self.groups is None:
            return None
        labels = np.asarray(paired(self.groups, X, "groups"))
        if labels.shape != (rows,) or pd.isna(labels).any():
            raise InputError(f"groups must hold one label for each of the {rows} rows of X, with none missing.")
        return pd.factorize(labels, sort=True)[0]


def folds_of(classes: np.ndarray, groups: np.ndarray | None, folds: int, seeds: Sequence[int]) -> list[Fold]:
    """A round of folds for each seed, with the classes shared out evenly and each group kept together."""
    member_of = np.arange(len(classes)) if groups is None else np.unique(groups, return_inverse=True)[1]
    if folds > member_of.max() + 1:
        raise InputError(f"There are more folds ({folds}) than rows or groups ({member_of.max() + 1}). Ask for fewer.")
    class_of = np.zeros(member_of.max() + 1, int)
    np.maximum.at(class_of, member_of, classes)
    held_out = [(np.isin(member_of, test), seed) for _, test, seed in repeated_folds(class_of, folds, seeds)]
    return [Fold(np.flatnonzero(~is_test), np.flatnonzero(is_test), seed) for is_test, seed in held_out]


def left_out_cohorts(study: np.ndarray, seed: int) -> list[Fold]:
    names = list(dict.fromkeys(study))
    return [
        Fold(np.flatnonzero(study != name), np.flatnonzero(study == name), own_seed)
        for name, own_seed in zip(names, child_seeds(seed, len(names)), strict=True)
    ]


def given_splits(cv: Any, X: Any, y: np.ndarray, groups: np.ndarray | None, seed: int) -> list[Fold]:
    """The splits of a number of folds, a splitter or a list, as scikit-learn would make them, checked for overlap."""
    from sklearn.model_selection import GroupKFold, check_cv

    is_survival = y.dtype.names is not None
    if isinstance(cv, Integral) and groups is not None:
        cv = GroupKFold(cv)
    try:
        splitter = check_cv(cv, None if is_survival else y, classifier=not is_survival)
        # scikit-learn's own splitters cannot stratify by a survival outcome, but can by its events.
        is_standard = type(splitter).__module__.startswith("sklearn.")
        target = y["event"] if is_survival and is_standard else y
        rows = np.arange(len(y))
        pairs = [(rows[train], rows[test]) for train, test in splitter.split(X, target, groups)]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"cv gives no usable splits: {error}") from error
    if not pairs or not all(len(train) and len(test) for train, test in pairs):
        raise InputError("cv must give at least one split, each with training rows and test rows.")
    apart = rows if groups is None else groups
    for train, test in pairs:
        if len(both := test[np.isin(apart[test], apart[train])]):
            raise InputError(
                f"A split of cv has a patient or group on both sides (rows {listed(both, 3)}), so its test rows are "
                "not held out. With groups, use a splitter that respects them, such as GroupKFold."
            )
    return [Fold(*pair, own_seed) for pair, own_seed in zip(pairs, child_seeds(seed, len(pairs)), strict=True)]


def restricted(splits: Sequence[Fold], kept: np.ndarray) -> list[Fold]:
    """The splits among the rows ``kept``, which rise, numbered anew."""

    def renumbered(rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(kept, rows[np.isin(rows, kept)])

    among = [Fold(renumbered(train), renumbered(test), seed) for train, test, seed in splits]
    return [split for split in among if len(split.test)]
