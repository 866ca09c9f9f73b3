"""Whale optimization algorithm (WOA)."""

from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import Fraction, NonNegative, Optimizer, Positive, Proposals, Run
from survsel.optimizers.steps import pick_rows, spiral, start


@dataclass(frozen=True)
class WOA(Optimizer):
    """Whales spiral towards the best position, or encircle it or another whale.

    As in the authors' code, the other whale is drawn anew for each coordinate, and the range of the
    spiral's turn widens from [-1, 1] to [-2, 1].

    Parameters
    ----------
    reach : float
        First value of the step factor a, which falls to 0.
    spiral_rate : float
        Chance that a whale spirals.
    tightness : float
        The constant of the logarithmic spiral (b).
    """

    title = "Whale optimization algorithm"
    citation = "Mirjalili and Lewis 2016, doi:10.1016/j.advengsoft.2016.01.008"

    reach: Positive = 2.0
    spiral_rate: Fraction = 0.5
    tightness: NonNegative = 1.0

    def __call__(self, run: Run) -> Proposals:
        whales, _ = yield from start(run)
        for t, total in run.iterations:
            elapsed = (t - 1) / total
            step = self.reach * (1 - elapsed) * (2 * run.uniform_each() - 1)  # A
            weight = 2 * run.uniform_each()  # C
            others = pick_rows(whales, run.rng.integers(run.population, size=whales.shape))
            target = np.where(np.abs(step) < 1, run.best, others)
            encircling = target - step * np.abs(weight * target - whales)

            turn = 1 - (2 + elapsed) * run.uniform_each()
            spiralling = run.best + spiral(run.best - whales, turn, self.tightness)
            whales = np.where(run.uniform_each() < self.spiral_rate, spiralling, encircling)
            yield whales
