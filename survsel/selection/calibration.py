"""The one factor that turns shrunken or overfitted coefficients into log hazard ratios that hold for new patients."""

import numpy as np

from survsel.cox.ridge import fit_ridge
from survsel.cox.risk_sets import RiskSets
from survsel.errors import InputError
from survsel.selection.tuning import Plan

INNER_FOLDS = 5
SMALLEST_SPREAD = 0.05  # of the gene score, in log hazard
GUARD_RIDGE = 0.25  # keeps the slope finite when the score orders every death


def calibration_slope(plan: Plan, size: int, scores: np.ndarray) -> tuple[float, bool]:
    """The Cox slope of scores held out in inner folds, and whether it was raised to its floor.

    ``scores`` are the final list's, on the training patients.
    """
    matrix, sets = plan.matrix, plan.matrix.sets
    # Deaths and the censored are dealt out in order of time: the folds are alike, and need no seed.
    fold_of = np.empty(len(sets), int)
    fold_of[np.argsort(sets.event, kind="stable")] = np.arange(len(sets)) % INNER_FOLDS
    held_out = np.zeros(len(sets))
    for fold in range(INNER_FOLDS):
        try:
            genes, coefficients = plan.among(np.flatnonzero(fold_of != fold)).quick_list(size)
        except InputError:  # the fold held every informative death, so it has no score
            continue
        held_out[fold_of == fold] = (coefficients @ matrix.take(genes))[fold_of == fold]
    pooled = RiskSets(sets.event, sets.time, sets.strata * INNER_FOLDS + fold_of, sets.ties)
    variables = pooled.centred(np.vstack((held_out, matrix.fixed))[:, pooled.order])
    slope = fit_ridge(pooled, variables[:1], GUARD_RIDGE * held_out.var(), variables[1:], tolerance=1e-10).genes[0]
    floor = SMALLEST_SPREAD / spread if (spread := scores.std()) > 0 else 1.0
    return (float(slope), False) if slope > floor else (float(floor), True)
