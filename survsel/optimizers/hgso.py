"""Henry gas solubility optimization (HGSO)."""

from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import Count, Floats, NonNegative, Optimizer, Proposals, Run
from survsel.optimizers.steps import Indices, keep_improved, start


@dataclass(frozen=True)
class HGSO(Optimizer):
    """Gases move by their group's best and their solubility; each group's worst then restart.

    Copies of the code differ. Here Henry's coefficient carries over between iterations, and each gas
    has its own solubility. An iteration costs about 1.2 evaluations per gas.

    Parameters
    ----------
    groups : int
        Number of groups, or the population if that is smaller.
    henry, pressure, enthalpy : float
        Upper ends of the random first values of Henry's coefficient, the partial pressure and the
        temperature constant (l1, l2, l3).
    """

    title = "Henry gas solubility optimization"
    citation = "Hashim et al. 2019, doi:10.1016/j.future.2019.07.015"

    groups: Count = 5
    henry: NonNegative = 0.005
    pressure: NonNegative = 100.0
    enthalpy: NonNegative = 0.01

    def __call__(self, run: Run) -> Proposals:
        positions, losses = yield from start(run)
        groups = np.array_split(np.arange(run.population), min(self.groups, run.population))
        group_of = np.repeat(np.arange(len(groups)), [len(members) for members in groups])
        henry = self.henry * run.rng.random(len(groups))
        enthalpy = self.enthalpy * run.rng.random(len(groups))
        pressure = self.pressure * run.uniform_each()
        for t, total in run.iterations:
            henry *= np.exp(-enthalpy * (np.exp(t / total) - 1 / 298.15))
            solubility = henry[group_of, None] * pressure
            leaders = np.array([members[losses[members].argmin()] for members in groups])
            gamma = np.exp(-(run.best_loss + 0.05) / (losses[:, None] + 0.05))
            step = run.uniform() * gamma * (positions[leaders[group_of]] - positions)
            step += run.uniform() * (solubility * run.best - positions)
            direction = np.where(run.uniform_each() < 0.5, -1, 1)
            yield from keep_improved(positions, losses, positions + direction * step)

            worst = np.concatenate([_worst(run, members, losses) for members in groups])
            restarted = run.uniform(len(worst))
            losses[worst] = yield restarted
            positions[worst] = restarted


def _worst(run: Run, members: Indices, losses: Floats) -> Indices:
    count = int(len(members) * run.rng.uniform(0.1, 0.2) + 0.5)
    return members[np.argsort(losses[members], kind="stable")[::-1][:count]]
