"""Grey wolf optimizer (GWO), and its binary form (BGWO)."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from survsel.optimizers.protocol import Floats, Optimizer, Positive, Proposals, Run
from survsel.optimizers.steps import fittest, start, start_with_bits


@dataclass(frozen=True)
class GWO(Optimizer):
    """Each wolf moves to the mean of three points, one near each of the three best positions so far.

    Parameters
    ----------
    reach : float
        First value of the step factor a, which falls to 0.
    """

    title = "Grey wolf optimizer"
    citation = "Mirjalili, Mirjalili and Lewis 2014, doi:10.1016/j.advengsoft.2013.12.007"
    smallest_population = 3

    reach: Positive = 2.0

    def __call__(self, run: Run) -> Proposals:
        wolves, losses = yield from self.first_pack(run)
        leaders = fittest(3, (wolves, losses))
        for t, total in run.iterations:
            a = self.reach * (1 - (t - 1) / total)
            points = (
                leader - a * (2 * run.uniform() - 1) * np.abs(2 * run.uniform() * leader - wolves)
                for leader in leaders[0]
            )
            wolves = self.settle(run, sum(points, np.zeros_like(wolves)) / 3)
            leaders = fittest(3, leaders, (wolves, (yield wolves)))

    def first_pack(self, run: Run) -> Generator[Floats, Floats, tuple[Floats, Floats]]:
        """Score the first population."""
        return start(run)

    def settle(self, run: Run, targets: Floats) -> Floats:
        """Turn the points that the wolves aim at into their new positions."""
        return targets


@dataclass(frozen=True)
class BGWO(GWO):
    """GWO on bits: a sigmoid turns each coordinate of its move into the chance of a 1.

    This is the second of the article's two variants.

    Parameters
    ----------
    reach : float
        As in `GWO`.
    steepness : float
        Slope of the sigmoid.
    """

    title = "Binary grey wolf optimizer"
    citation = "Emary, Zawbaa and Hassanien 2016, doi:10.1016/j.neucom.2015.06.083"

    steepness: Positive = 10.0

    def first_pack(self, run: Run) -> Generator[Floats, Floats, tuple[Floats, Floats]]:
        """Score a first population of bits."""
        return start_with_bits(run)

    def settle(self, run: Run, targets: Floats) -> Floats:
        """Draw bits whose chances rise with `targets`."""
        chance = (1 + np.tanh(self.steepness / 2 * (targets - 0.5))) / 2  # a sigmoid that cannot overflow
        return (run.uniform() <= chance).astype(float)
