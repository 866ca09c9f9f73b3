"""Marine predators algorithm (MPA)."""

from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import Floats, Fraction, NonNegative, Optimizer, Proposals, Run
from survsel.optimizers.steps import keep_improved, levy, start


@dataclass(frozen=True)
class MPA(Optimizer):
    """Brownian steps give way to Levy flights over three stages, each step followed by an eddy.

    An iteration costs two evaluations per individual. A move to an equal loss is kept.

    Parameters
    ----------
    step : float
        Scale of a step (P).
    eddy_rate : float
        Chance of a long jump, and the share of coordinates it changes (FADs).
    """

    title = "Marine predators algorithm"
    citation = "Faramarzi et al. 2020, doi:10.1016/j.eswa.2020.113377"

    step: NonNegative = 0.5
    eddy_rate: Fraction = 0.2

    def __call__(self, run: Run) -> Proposals:
        prey, losses = yield from start(run)
        for t, total in run.iterations:
            elapsed = (t - 1) / total
            damping = (1 - elapsed) ** (2 * elapsed)  # CF
            hunted = self._hunt(run, prey, 3 * (t - 1) // total, damping)
            yield from keep_improved(prey, losses, hunted, ties_move=True)
            yield from keep_improved(prey, losses, self._eddy(run, prey, damping), ties_move=True)

    def _hunt(self, run: Run, prey: Floats, stage: int, damping: float) -> Floats:
        fleeing, chased = np.split(prey, [(len(prey), len(prey) // 2, 0)[stage]])
        flee = _motion(run, fleeing.shape, brownian=stage == 0)
        chase = _motion(run, chased.shape, brownian=stage == 1)
        return np.vstack(
            [
                fleeing + self.step * run.uniform(len(fleeing)) * flee * (run.best - flee * fleeing),
                run.best + self.step * damping * chase * (chase * run.best - chased),
            ]
        )

    def _eddy(self, run: Run, prey: Floats, damping: float) -> Floats:
        if run.rng.random() < self.eddy_rate:
            return prey + damping * run.uniform() * (run.uniform() < self.eddy_rate)
        r = run.rng.random()
        apart = prey[run.rng.permutation(len(prey))] - prey[run.rng.permutation(len(prey))]
        return prey + (self.eddy_rate * (1 - r) + r) * apart


def _motion(run: Run, shape: tuple[int, ...], *, brownian: bool) -> Floats:
    return run.rng.standard_normal(shape) if brownian else 0.05 * levy(shape, run.rng)
