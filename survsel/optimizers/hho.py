"""Harris hawks optimization (HHO)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from survsel.optimizers.protocol import Floats, NonNegative, Optimizer, Positive, Proposals, Run
from survsel.optimizers.steps import keep_improved, levy, start


@dataclass(frozen=True)
class HHO(Optimizer):
    """Hawks perch, besiege or dive as the prey's energy falls.

    The authors' code scores a diving hawk's own position again; the known loss is reused here, so
    an iteration costs one to two evaluations per hawk.

    Parameters
    ----------
    energy : float
        The prey's greatest energy at the start; hawks explore while it is at least 1.
    levy_scale : float
        Size of the flight in a second dive: 1 as in the authors' code, 0.01 in the article.
    """

    title = "Harris hawks optimization"
    citation = "Heidari et al. 2019, doi:10.1016/j.future.2019.02.028"

    energy: Positive = 2.0
    levy_scale: NonNegative = 1.0

    def __call__(self, run: Run) -> Proposals:
        positions, losses = yield from start(run)
        for t, total in run.iterations:
            energy = self.energy * (1 - (t - 1) / total) * (2 * run.uniform_each() - 1)
            first_branch = run.uniform_each() >= 0.5
            candidates = _moves(run, positions, energy, first_branch)
            found = yield candidates

            dives = (~first_branch & (np.abs(energy) < 1))[:, 0]
            missed = dives & (found >= losses)
            positions[~missed], losses[~missed] = candidates[~missed], found[~missed]

            hawks, their_losses = positions[missed], losses[missed]
            flight = self.levy_scale * run.uniform(len(hawks)) * levy(hawks.shape, run.rng)
            yield from keep_improved(hawks, their_losses, candidates[missed] + flight)
            positions[missed], losses[missed] = hawks, their_losses


def _moves(run: Run, x: Floats, energy: Floats, first_branch: NDArray[np.bool_]) -> Floats:
    best, mean = run.best, x.mean(axis=0)
    jump = 2 * (1 - run.uniform_each())
    r1, r2 = run.uniform_each(), run.uniform_each()
    other = x[run.rng.integers(len(x), size=len(x))]

    perch = np.where(first_branch, best - mean - r1 * r2, other - r1 * np.abs(other - 2 * r2 * x))
    soft = np.where(first_branch, best - x, best) - energy * np.abs(jump * best - x)
    hard = best - energy * np.abs(np.where(first_branch, best - x, jump * best - mean))
    return np.select([np.abs(energy) >= 1, np.abs(energy) >= 0.5], [perch, soft], hard)
