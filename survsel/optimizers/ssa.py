"""Salp swarm algorithm (SSA)."""

from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import Fraction, Optimizer, Proposals, Run
from survsel.optimizers.steps import start


@dataclass(frozen=True)
class SSA(Optimizer):
    """Leaders jump around the best position; each follower moves halfway to the salp ahead.

    Parameters
    ----------
    leader_share : float
        Share of the chain that leads: a half as in the authors' code. The article has one leader,
        which a share of 0 gives.
    """

    title = "Salp swarm algorithm"
    citation = "Mirjalili et al. 2017, doi:10.1016/j.advengsoft.2017.07.002"

    leader_share: Fraction = 0.5

    def __call__(self, run: Run) -> Proposals:
        positions, _ = yield from start(run)
        leaders = max(1, int(self.leader_share * run.population))
        for t, total in run.iterations:
            reach = 2 * np.exp(-((4 * t / total) ** 2))  # c1
            positions[:leaders] = run.best + reach * run.rng.uniform(-1, 1, (leaders, run.n_features))
            for salp in range(leaders, run.population):
                positions[salp] = (positions[salp] + positions[salp - 1]) / 2
            yield positions
