"""Grasshopper optimisation algorithm (GOA)."""

from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import Floats, NonNegative, Optimizer, Positive, Proposals, Run
from survsel.optimizers.steps import EPS, start

_BLOCK = 512  # pairs of coordinates at a time, so that the work stays in the processor's cache


@dataclass(frozen=True)
class GOA(Optimizer):
    """Grasshoppers gather round the best position, displaced by the forces between them.

    As in version 1.0 of the authors' code, distances are taken within consecutive pairs of
    coordinates. An odd last coordinate is paired with a constant. The time of an iteration grows
    with the square of the population.

    Parameters
    ----------
    comfort_max, comfort_min : float
        First and last value of the shrinking factor c. The last is the code's; the article has 1e-5.
    attraction, attraction_length : float
        Strength (f) and range (l) of the attraction.
    """

    title = "Grasshopper optimisation algorithm"
    citation = "Saremi, Mirjalili and Lewis 2017, doi:10.1016/j.advengsoft.2017.01.004"

    comfort_max: NonNegative = 1.0
    comfort_min: NonNegative = 4e-5
    attraction: NonNegative = 0.5
    attraction_length: Positive = 1.5

    def __call__(self, run: Run) -> Proposals:
        positions, _ = yield from start(run)
        for t, total in run.iterations:
            comfort = self.comfort_max - t / total * (self.comfort_max - self.comfort_min)
            positions = run.best + comfort**2 / 2 * self._forces(positions)
            yield positions

    def _forces(self, positions: Floats) -> Floats:
        size, n_features = positions.shape
        pairs = np.pad(positions, [(0, 0), (0, n_features % 2)]).reshape(size, -1, 2)
        forces = np.empty_like(pairs)
        for first in range(0, pairs.shape[1], _BLOCK):
            block = slice(first, first + _BLOCK)
            planes = np.ascontiguousarray(pairs[:, block].transpose(2, 0, 1))
            forces[:, block] = self._forces_in_planes(planes).transpose(1, 2, 0)
        return forces.reshape(size, -1)[:, :n_features]

    def _forces_in_planes(self, points: Floats) -> Floats:
        """Sum the forces on `points` (2, population, planes); each is worked out once per couple."""
        forces = np.zeros_like(points)
        for one in range(points.shape[1] - 1):
            apart = points[:, one + 1 :] - points[:, one, None]
            distance = np.sqrt(apart[0] ** 2 + apart[1] ** 2)
            mapped = -2 - distance  # the code's 2 + (distance mod 2), negated: no distance reaches 2
            social = self.attraction * np.exp(mapped * (1 / self.attraction_length)) - np.exp(mapped)
            apart *= social / (distance + EPS)
            forces[:, one] += apart.sum(axis=1)
            forces[:, one + 1 :] -= apart
        return forces
