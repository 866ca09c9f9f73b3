"""Binary grey wolf optimizer (bGWO)."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from survsel.optimizers.gwo import GWO
from survsel.optimizers.protocol import Floats, Positive, Run
from survsel.optimizers.steps import start_with_bits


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
