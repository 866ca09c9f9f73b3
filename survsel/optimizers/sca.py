"""Sine cosine algorithm (SCA)."""

from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import Optimizer, Positive, Proposals, Run
from survsel.optimizers.steps import start


@dataclass(frozen=True)
class SCA(Optimizer):
    """Each coordinate swings by a random sine or cosine times its distance from the best position.

    Parameters
    ----------
    reach : float
        First value of the amplitude a, which falls to 0.
    """

    title = "Sine cosine algorithm"
    citation = "Mirjalili 2016, doi:10.1016/j.knosys.2015.12.022"

    reach: Positive = 2.0

    def __call__(self, run: Run) -> Proposals:
        positions, _ = yield from start(run)
        for t, total in run.iterations:
            # A quarter turn more makes the sine a cosine.
            turns = run.uniform() + 0.25 * (run.uniform() >= 0.5)
            distance = np.abs(2 * run.uniform() * run.best - positions)
            positions += self.reach * (1 - t / total) * np.sin(2 * np.pi * turns) * distance
            yield positions
