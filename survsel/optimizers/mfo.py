"""Moth-flame optimization (MFO)."""

from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import NonNegative, Optimizer, Proposals, Run
from survsel.optimizers.steps import fittest, spiral, start


@dataclass(frozen=True)
class MFO(Optimizer):
    """Moths spiral around the best positions so far, of which ever fewer stay alight.

    As in the author's code, a moth whose flame has gone out circles the last one alight but still
    measures its distance to its own.

    Parameters
    ----------
    tightness : float
        The constant of the logarithmic spiral (b).
    """

    title = "Moth-flame optimization"
    citation = "Mirjalili 2015, doi:10.1016/j.knosys.2015.07.006"

    tightness: NonNegative = 1.0

    def __call__(self, run: Run) -> Proposals:
        size = run.population
        moths, losses = yield from start(run)
        flames, flame_losses = fittest(size, (moths, losses))
        for t, total in run.iterations:
            alight = int(size - t * (size - 1) / total + 0.5)
            turn = 1 - (2 + t / total) * run.uniform()
            centres = flames[np.minimum(np.arange(size), alight - 1)]
            moths = centres + spiral(flames - moths, turn, self.tightness)
            losses = yield moths
            flames, flame_losses = fittest(size, (flames, flame_losses), (moths, losses))
