"""Manta ray foraging optimization (MRFO)."""

from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import Floats, NonNegative, Optimizer, Proposals, Run
from survsel.optimizers.steps import keep_improved, start


@dataclass(frozen=True)
class MRFO(Optimizer):
    """Rays forage in a chain or a cyclone, then somersault over the best position.

    As in the authors' code, both phases of an iteration use the best position from its start. An
    iteration costs two evaluations per ray.

    Parameters
    ----------
    somersault : float
        Range of a somersault (S).
    """

    title = "Manta ray foraging optimization"
    citation = "Zhao, Zhang and Wang 2020, doi:10.1016/j.engappai.2019.103300"

    somersault: NonNegative = 2.0

    def __call__(self, run: Run) -> Proposals:
        positions, losses = yield from start(run)
        for t, total in run.iterations:
            best = run.best
            yield from keep_improved(positions, losses, _forage(run, positions, t, total))
            turn = run.uniform_each() * best - run.uniform_each() * positions
            yield from keep_improved(positions, losses, positions + self.somersault * turn)


def _forage(run: Run, x: Floats, t: int, total: int) -> Floats:
    in_cyclone = run.uniform_each() < 0.5
    centre = np.where(in_cyclone & (t / total <= run.uniform_each()), run.uniform(), run.best)
    follow = run.uniform() * (np.vstack([centre[:1], x[:-1]]) - x)

    r = run.uniform_each()
    beta = 2 * np.exp(r * (total - t + 1) / total) * np.sin(2 * np.pi * r)
    alpha = 2 * run.uniform() * np.sqrt(-np.log(1 - run.uniform()))
    return follow + np.where(in_cyclone, centre + beta * (centre - x), x + alpha * (centre - x))
