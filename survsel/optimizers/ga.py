"""Real-coded genetic algorithm (GA)."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import Floats, Fraction, NonNegative, Optimizer, Proposals, Run
from survsel.optimizers.steps import Scored, draw_parents, fittest, start


@dataclass(frozen=True)
class GA(Optimizer):
    """Roulette selection, blend crossover and Gaussian mutation: Ewees et al.'s Eqs 7 to 9.

    Two printed equations are corrected. Eq 7 subtracts the margin from the upper end of the
    crossover interval; it is added here. Eq 9 gives the largest loss the largest chance; here the
    chance grows with the distance from the worst loss. The article gives no rates: these are ours.

    Parameters
    ----------
    crossover_rate : float
        Chance that two parents are blended rather than copied.
    blend : float
        Margin around the parents in which a child may fall, as a share of their distance.
    mutation_rate : float
        Chance that a coordinate mutates.
    mutation_scale : float
        Standard deviation of a mutation, relative to the coordinate.
    """

    title = "Real-coded genetic algorithm"
    citation = "as in Ewees et al. 2021, doi:10.3390/math9182321"

    crossover_rate: Fraction = 0.8
    blend: NonNegative = 0.5
    mutation_rate: Fraction = 0.1
    mutation_scale: NonNegative = 0.1

    def __call__(self, run: Run) -> Proposals:
        parents = yield from start(run)
        for _ in run.iterations:
            parents = yield from self.generation(run, parents)

    def generation(self, run: Run, parents: Scored) -> Generator[Floats, Floats, Scored]:
        """Breed and score children; return the best of parents and children."""
        mothers, fathers = draw_parents(*parents, run.rng)
        crosses = run.rng.random(len(mothers)) < self.crossover_rate
        children = np.stack([mothers, fathers])
        low = np.minimum(mothers[crosses], fathers[crosses])
        gap = np.abs(mothers[crosses] - fathers[crosses])
        share = run.rng.uniform(-self.blend, 1 + self.blend, (2, *gap.shape))
        children[:, crosses] = low + share * gap  # Eq 7
        children = children.reshape(-1, run.n_features)[: run.population]

        mutates = run.uniform() < self.mutation_rate
        children[mutates] *= 1 + self.mutation_scale * run.rng.standard_normal(mutates.sum())  # Eq 8
        return fittest(run.population, parents, (children, (yield children)))
