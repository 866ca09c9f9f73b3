"""Arithmetic optimization algorithm (AOA)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from survsel.optimizers.protocol import Floats, Fraction, Optimizer, Positive, Proposals, Run
from survsel.optimizers.steps import EPS, pick_rows, start


@dataclass(frozen=True)
class AOA(Optimizer):
    """Each coordinate of the best position is divided, multiplied, lowered or raised.

    A candidate depends on the best position alone, so no population is kept: the article's greedy
    replacement would change nothing.

    Parameters
    ----------
    alpha : float
        How quickly the step factor MOP falls.
    mu : float
        Scale of a step.
    moa_min, moa_max : float
        First and last value of the switch MOA.
    """

    title = "Arithmetic optimization algorithm"
    citation = "Abualigah et al. 2021, doi:10.1016/j.cma.2020.113609"

    alpha: Positive = 5.0
    mu: Fraction = 0.5
    moa_min: Fraction = 0.2
    moa_max: Fraction = 0.9

    def __call__(self, run: Run) -> Proposals:
        yield from start(run)
        for t, total in run.iterations:
            yield from self.iterate(run, t / total)

    def iterate(self, run: Run, elapsed: float) -> Proposals:
        """Score one population of candidates, a share `elapsed` of the way through the run."""
        yield self.candidates(run, elapsed, run.population)

    def candidates(self, run: Run, elapsed: float, count: int) -> Floats:
        """Draw `count` positions around the best one."""
        moa = self.moa_min + elapsed * (self.moa_max - self.moa_min)
        mop = 1 - elapsed ** (1 / self.alpha)
        best, step = run.best, mop * self.mu
        outcomes = np.array([best - step, best + step, best * (self.mu / (mop + EPS)), best * step])
        operator = 2 * self.explores(run.uniform(count), moa) + (run.uniform(count) >= 0.5)
        return pick_rows(outcomes, operator)

    def explores(self, draws: Floats, moa: float) -> NDArray[np.bool_]:
        """Which coordinates are divided or multiplied, rather than lowered or raised."""
        return draws > moa


@dataclass(frozen=True)
class CodedAOA(AOA):
    """AOA as its authors' MATLAB code runs it.

    The code explores when a draw is below MOA, the reverse of the article. It also updates the best
    position after each individual, and has other defaults for `mu` and `moa_max`.
    """

    title = "Arithmetic optimization, as its authors coded it"

    mu: Fraction = 0.499
    moa_max: Fraction = 1.0

    def iterate(self, run: Run, elapsed: float) -> Proposals:
        for _ in range(run.population):
            yield self.candidates(run, elapsed, 1)

    def explores(self, draws: Floats, moa: float) -> NDArray[np.bool_]:
        return draws < moa
