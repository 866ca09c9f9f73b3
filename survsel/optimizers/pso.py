"""Particle swarm optimization (PSO)."""

from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import NonNegative, Optimizer, Positive, Proposals, Run
from survsel.optimizers.steps import keep_improved, start


@dataclass(frozen=True)
class PSO(Optimizer):
    """Particles accelerate towards their own best position and the swarm's.

    The falling inertia is Shi and Eberhart's (1998). Published settings vary; these are ours.

    Parameters
    ----------
    inertia_max, inertia_min : float
        First and last share of the velocity that is kept (w).
    cognitive, social : float
        Pull of the particle's own best (c1) and the swarm's best (c2).
    max_speed : float
        Limit on each coordinate of the velocity.
    """

    title = "Particle swarm optimization"
    citation = "Kennedy and Eberhart 1995, doi:10.1109/ICNN.1995.488968"

    inertia_max: NonNegative = 0.9
    inertia_min: NonNegative = 0.4
    cognitive: NonNegative = 2.0
    social: NonNegative = 2.0
    max_speed: Positive = 1.0

    def __call__(self, run: Run) -> Proposals:
        positions, own_losses = yield from start(run)
        own_best, velocity = positions.copy(), np.zeros_like(positions)
        for t, total in run.iterations:
            velocity *= self.inertia_max - t / total * (self.inertia_max - self.inertia_min)
            velocity += self.cognitive * run.uniform() * (own_best - positions)
            velocity += self.social * run.uniform() * (run.best - positions)
            positions += velocity.clip(-self.max_speed, self.max_speed, out=velocity)
            yield from keep_improved(own_best, own_losses, positions)
