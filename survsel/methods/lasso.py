"""The lasso and the elastic net, tuned by cross-validated partial likelihood."""

from survsel.cox.lasso import cross_validated_lasso
from survsel.methods.training import GeneScore, Training
from survsel.metrics.folds import stratified_folds

INNER_FOLDS = 5


def lasso(training: Training, size: int, seed: int, l1_ratio: float) -> GeneScore:
    matrix, sets = training.matrix, training.sets
    folds = [train for train, _ in stratified_folds(sets.event, INNER_FOLDS, seed)]
    return GeneScore(
        *cross_validated_lasso(matrix.values, matrix.spread, matrix.usable, sets, matrix.fixed, folds, l1_ratio)
    )
