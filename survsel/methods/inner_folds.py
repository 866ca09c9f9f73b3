"""A plan rehearsed in inner folds: how well it predicts, and the factor that calibrates its coefficients."""

from typing import NamedTuple

import numpy as np

from survsel.cox.ridge import fit_ridge, fit_unpenalised
from survsel.cox.risk_sets import RiskSets
from survsel.errors import InputError
from survsel.methods.plan import Plan

INNER_FOLDS = 5
ENOUGH_EVENTS = 1000  # once this many have been held out, further folds would only cost time
GUARD_RIDGE = 0.25  # keeps the slope finite when the score orders every death


class Rehearsal(NamedTuple):
    """The Cox slope of the held-out gene scores, shrunk for its noise, and the log-likelihood that they gain."""

    slope: float
    gain: float


def rehearse(plan: Plan, size: int) -> Rehearsal:
    """Screen and choose ``size`` genes afresh in each inner fold."""
    matrix, sets = plan.matrix, plan.matrix.sets
    # Deaths and the censored are dealt out in order of time: the folds are alike, and need no seed.
    fold_of = np.empty(len(sets), int)
    fold_of[np.argsort(sets.event, kind="stable")] = np.arange(len(sets)) % INNER_FOLDS
    folds = min(INNER_FOLDS, int(np.ceil(INNER_FOLDS * ENOUGH_EVENTS / sets.event.sum())))
    held_out = np.zeros(len(sets))
    for fold in range(folds):
        try:
            genes, coefficients = plan.among(np.flatnonzero(fold_of != fold)).quick_list(size)
        except InputError:  # the fold held every informative death, so it has no score
            continue
        held_out[fold_of == fold] = (coefficients @ matrix.take(genes))[fold_of == fold]
    pooled = RiskSets(sets.event, sets.time, sets.strata * INNER_FOLDS + fold_of, sets.ties)
    variables = pooled.centred(np.vstack((held_out, matrix.fixed))[:, pooled.order])
    fit = fit_ridge(pooled, variables[:1], GUARD_RIDGE * held_out.var(), variables[1:], tolerance=1e-10)
    gain = fit.log_likelihood - fit_unpenalised(pooled, variables[1:]).log_likelihood
    if not (fit.genes[0] > 0 and gain > 0):
        return Rehearsal(0.0, 0.0)
    # The gain is the slope's squared signal-to-noise ratio, once its variance is doubled for folds that share patients.
    return Rehearsal(float(fit.genes[0] * gain / (gain + 1)), float(gain))
