"""Slime mould algorithm (SMA)."""

from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import Fraction, Optimizer, Proposals, Run
from survsel.optimizers.steps import EPS, pick_rows, start


@dataclass(frozen=True)
class SMA(Optimizer):
    """Coordinates either oscillate around the best position or shrink towards zero.

    Shrinking dominates when losses lie close together, so masks tend to collapse. A restart draws
    every coordinate; the authors' code draws one number for all, which selects all or nothing.

    Parameters
    ----------
    restart_rate : float
        Chance that an individual restarts at a random position (z).
    """

    title = "Slime mould algorithm"
    citation = "Li et al. 2020, doi:10.1016/j.future.2020.03.055"

    restart_rate: Fraction = 0.03

    def __call__(self, run: Run) -> Proposals:
        positions, losses = yield from start(run)
        rng, shape = run.rng, positions.shape
        for t, total in run.iterations:
            left = 1 - t / total
            rank = np.argsort(np.argsort(losses, kind="stable"))
            sign = np.where(rank < run.population // 2, 1, -1)
            smell = np.log10(1 + (losses - losses.min()) / (np.ptp(losses) + EPS))
            weight = 1 + (sign * smell)[:, None] * run.uniform()

            first, second = pick_rows(positions, rng.integers(run.population, size=(2, *shape)))
            swing = np.arctanh(left) * rng.uniform(-1, 1, shape)
            approach = run.best + swing * (weight * first - second)
            shrink = left * rng.uniform(-1, 1, shape) * positions
            approaches = run.uniform() < np.tanh(np.abs(losses - run.best_loss))[:, None]
            positions = np.where(approaches, approach, shrink)

            restarts = rng.random(run.population) < self.restart_rate
            positions[restarts] = run.uniform(int(restarts.sum()))
            losses = yield positions
