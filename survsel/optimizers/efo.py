"""Electric fish optimization (EFO)."""

from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import Count, Floats, Fraction, Optimizer, Proposals, Run
from survsel.optimizers.steps import Indices, keep_improved, roulette, start


@dataclass(frozen=True)
class EFO(Optimizer):
    """Good fish are active and search nearby; poor fish are passive and drift towards them.

    This follows the account of Ibrahim et al. 2021, who give no parameter values: these are ours.
    All fish move at once, from the positions at the start of the iteration.

    Parameters
    ----------
    memory : float
        Weight of the old amplitude when it is blended with the new frequency.
    guides : int, optional
        Active fish that a passive one draws; by default a third of the population.
    """

    title = "Electric fish optimization"
    citation = "Yilmaz and Sen 2020, doi:10.1007/s00521-019-04641-8"

    memory: Fraction = 0.99999
    guides: Count | None = None

    def __call__(self, run: Run) -> Proposals:
        positions, losses = yield from start(run)
        amplitude = frequency = _frequency(run, losses)
        for t, total in run.iterations:
            is_active = frequency > run.rng.random(run.population)
            active, passive = np.flatnonzero(is_active), np.flatnonzero(~is_active)
            school = School(positions, frequency, amplitude, _distances(positions), active)
            candidates = np.empty_like(positions)
            candidates[active] = _active_moves(run, school)
            candidates[passive] = self.passive_moves(run, school, passive, t / total)
            yield from keep_improved(positions, losses, candidates)
            frequency = _frequency(run, losses)
            amplitude = self.memory * amplitude + (1 - self.memory) * frequency

    def passive_moves(self, run: Run, school: "School", passive: Indices, elapsed: float) -> Floats:
        """Move the `passive` fish towards centres of active ones, then perhaps redraw a coordinate."""
        moved = school.positions[passive]
        amplitude = school.amplitude[school.active]
        if amplitude.sum() > 0:
            count = min(self.guides or max(1, round(run.population / 3)), len(amplitude))
            pull = np.zeros((len(passive), len(amplitude)))
            for row, distances in zip(pull, school.distances[passive][:, school.active], strict=True):
                guides = roulette(amplitude / (distances + 1e-6), count, run.rng)
                np.add.at(row, guides, amplitude[guides])
            centres = pull / pull.sum(axis=1, keepdims=True) @ school.positions[school.active]
            changes = run.uniform(len(passive)) > school.frequency[passive, None]
            moved += changes * run.rng.uniform(-1, 1, moved.shape) * (centres - moved)

        restless = np.flatnonzero(run.rng.random(len(passive)) < run.rng.random(len(passive)))
        columns = run.rng.integers(run.n_features, size=len(restless))
        moved[restless, columns] = run.rng.random(len(restless))
        return moved


@dataclass(frozen=True)
class School:
    """The fish at the start of an iteration."""

    positions: Floats
    frequency: Floats
    amplitude: Floats
    distances: Floats
    active: Indices


def _frequency(run: Run, losses: Floats) -> Floats:
    if losses.std() < 1e-5:
        return run.rng.random(len(losses))
    return (losses.max() - losses) / np.ptp(losses)


def _distances(positions: Floats) -> Floats:
    products = positions @ positions.T
    squares = products.diagonal()
    distances = np.sqrt(np.maximum(squares[:, None] + squares - 2 * products, 0))
    np.fill_diagonal(distances, np.inf)  # no fish is its own neighbour
    return distances


def _active_moves(run: Run, school: School) -> Floats:
    """Change one coordinate of each active fish, towards a neighbour if one is within reach."""
    moved, reach = school.positions[school.active], school.amplitude[school.active]
    fish = np.arange(len(moved))
    columns = run.rng.integers(run.n_features, size=len(moved))
    near = school.distances[school.active] < reach[:, None]
    neighbours = np.where(near, run.rng.random(near.shape), -1).argmax(axis=1)
    towards = school.positions[neighbours, columns] - moved[fish, columns]
    step = np.where(near.any(axis=1), towards, reach)
    moved[fish, columns] += run.rng.uniform(-1, 1, len(moved)) * step
    return moved
