"""Teaching-learning-based optimization (TLBO)."""

from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import Optimizer, Proposals, Run
from survsel.optimizers.steps import keep_improved, start


@dataclass(frozen=True)
class TLBO(Optimizer):
    """Learners move by the gap between the best and the mean, then learn from a classmate.

    It has no parameters. An iteration costs two evaluations per learner.
    """

    title = "Teaching-learning-based optimization"
    citation = "Rao, Savsani and Vakharia 2011, doi:10.1016/j.cad.2010.12.015"
    smallest_population = 2

    def __call__(self, run: Run) -> Proposals:
        size = run.population
        positions, losses = yield from start(run)
        for _ in run.iterations:
            teaching_factor = run.rng.integers(1, 3, size=(size, 1))
            lesson = run.best - teaching_factor * positions.mean(axis=0)
            yield from keep_improved(positions, losses, positions + run.uniform() * lesson)

            classmate = (np.arange(size) + run.rng.integers(1, size, size=size)) % size
            away = np.where(losses < losses[classmate], 1, -1)[:, None]
            lesson = away * (positions - positions[classmate])
            yield from keep_improved(positions, losses, positions + run.uniform() * lesson)
