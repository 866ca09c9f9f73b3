"""Simple genetic algorithm (SGA)."""

from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import Fraction, Optimizer, Proposals, Run
from survsel.optimizers.steps import draw_parents, start_with_bits


@dataclass(frozen=True)
class SGA(Optimizer):
    """Roulette selection, one-point crossover and bit flips; children replace their parents.

    The best position so far takes the place of the worst child. The rates are ours.

    Parameters
    ----------
    crossover_rate : float
        Chance that two parents swap tails.
    mutation_rate : float, optional
        Chance that a bit flips; by default one over the number of features.
    """

    title = "Simple genetic algorithm"
    citation = "Holland 1975; Goldberg 1989"

    crossover_rate: Fraction = 0.8
    mutation_rate: Fraction | None = None

    def __call__(self, run: Run) -> Proposals:
        bits, losses = yield from start_with_bits(run)
        flip_rate = 1 / run.n_features if self.mutation_rate is None else self.mutation_rate
        for _ in run.iterations:
            mothers, fathers = draw_parents(bits, losses, run.rng)
            crosses = run.rng.random((len(mothers), 1)) < self.crossover_rate
            cuts = run.rng.integers(1, max(run.n_features, 2), size=(len(mothers), 1))
            swapped = crosses & (np.arange(run.n_features) >= cuts)
            children = np.vstack([np.where(swapped, fathers, mothers), np.where(swapped, mothers, fathers)])
            bits = np.abs(children[: run.population] - (run.uniform() < flip_rate))
            losses = yield bits
            worst = losses.argmax()
            bits[worst], losses[worst] = run.best, run.best_loss
