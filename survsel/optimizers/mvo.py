"""Multi-verse optimizer (MVO)."""

from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import Fraction, Optimizer, Positive, Proposals, Run
from survsel.optimizers.steps import start


@dataclass(frozen=True)
class MVO(Optimizer):
    """Universes copy coordinates from the best one, or tunnel to points near it.

    The article draws the donor by roulette. Its code spins on negated losses, which always gives
    the best universe, and pairs the sorted losses with unsorted universes; both are followed here.

    Parameters
    ----------
    wormhole_min, wormhole_max : float
        First and last chance that a coordinate tunnels (WEP).
    accuracy : float
        The larger, the sooner the tunnels get short (p).
    """

    title = "Multi-verse optimizer"
    citation = "Mirjalili, Mirjalili and Hatamlou 2016, doi:10.1007/s00521-015-1870-7"

    wormhole_min: Fraction = 0.2
    wormhole_max: Fraction = 1.0
    accuracy: Positive = 6.0

    def __call__(self, run: Run) -> Proposals:
        positions, losses = yield from start(run)
        for t, total in run.iterations:
            wormhole = self.wormhole_min + t / total * (self.wormhole_max - self.wormhole_min)
            travel = 1 - (t / total) ** (1 / self.accuracy)
            inflation = np.sort(losses) / (np.linalg.norm(losses) or 1)

            positions = np.where(run.uniform() < inflation[:, None], run.best, positions)
            tunnelled = run.best + travel * run.rng.uniform(-1, 1, positions.shape)
            positions = np.where(run.uniform() < wormhole, tunnelled, positions)
            positions[0] = run.best
            losses = yield positions
