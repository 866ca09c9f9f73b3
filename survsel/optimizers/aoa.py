"""Arithmetic optimization algorithm (AOA)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from survsel.optimizers.protocol import Allowed, Floats, Fraction, Optimizer, Positive, Proposals, Run
from survsel.optimizers.steps import EPS, start

Variant = Annotated[str, Allowed("'paper' or 'code'", lambda value: value in ("paper", "code"))]


@dataclass(frozen=True)
class AOA(Optimizer):
    """Each coordinate of the best position is divided, multiplied, lowered or raised.

    A candidate depends on the best position alone, so no population is kept: the article's greedy
    replacement would change nothing.

    Parameters
    ----------
    alpha : float
        How quickly the step factor MOP falls.
    mu : float, optional
        Scale of a step: 0.5, or 0.499 in the code variant.
    moa_min, moa_max : float
        First and last value of the switch MOA: 0.2 to 0.9, or to 1 in the code variant.
    variant : {"paper", "code"}
        The article explores when a draw exceeds MOA. Its authors' MATLAB code explores when the
        draw is below MOA, and updates the best position after each individual.
    """

    title = "Arithmetic optimization algorithm"
    citation = "Abualigah et al. 2021, doi:10.1016/j.cma.2020.113609"

    alpha: Positive = 5.0
    mu: Fraction | None = None
    moa_min: Fraction = 0.2
    moa_max: Fraction | None = None
    variant: Variant = "paper"

    def __call__(self, run: Run) -> Proposals:
        yield from start(run)
        for t, total in run.iterations:
            yield from self.iterate(run, t / total)

    def iterate(self, run: Run, elapsed: float) -> Proposals:
        """Score one population of candidates, a share `elapsed` of the way through the run."""
        batch = 1 if self.variant == "code" else run.population
        for _ in range(run.population // batch):
            yield self.candidates(run, elapsed, batch)

    def candidates(self, run: Run, elapsed: float, count: int) -> Floats:
        """Draw `count` positions around the best one."""
        as_coded = self.variant == "code"
        mu, moa_max = (0.499, 1.0) if as_coded else (0.5, 0.9)
        mu = mu if self.mu is None else self.mu
        moa_max = moa_max if self.moa_max is None else self.moa_max
        moa = self.moa_min + elapsed * (moa_max - self.moa_min)
        mop = 1 - elapsed ** (1 / self.alpha)

        best, step = run.best, mop * mu
        outcomes = np.array([best - step, best + step, best * (mu / (mop + EPS)), best * step])
        switch = run.uniform(count)
        explores = switch < moa if as_coded else switch > moa
        operator = 2 * explores + (run.uniform(count) >= 0.5)
        return outcomes.take(operator * run.n_features + np.arange(run.n_features))
