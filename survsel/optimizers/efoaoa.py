"""Electric fish optimization with arithmetic steps (EFOAOA)."""

from dataclasses import dataclass, field

import numpy as np

from survsel.optimizers.aoa import AOA
from survsel.optimizers.efo import EFO, School
from survsel.optimizers.protocol import Floats, Fraction, Run
from survsel.optimizers.steps import Indices


@dataclass(frozen=True)
class EFOAOA(EFO):
    """EFO in which a passive fish may take an arithmetic step from the best position (Eq 21).

    The article's Eq 18 would start every position outside the box; the start here is uniform. It
    does not say whether the choice of move is made per coordinate; here it is made per fish.

    Parameters
    ----------
    memory, guides
        As in `EFO`.
    aoa_share : float
        Chance that a passive fish takes the arithmetic step.
    aoa : AOA
        Parameters of that step.
    """

    title = "Electric fish-based arithmetic optimization"
    citation = "Ibrahim et al. 2021, doi:10.3390/e23091189"

    aoa_share: Fraction = 0.5
    aoa: AOA = field(default_factory=AOA)

    def passive_moves(self, run: Run, school: School, passive: Indices, elapsed: float) -> Floats:
        """Give each `passive` fish either its usual move or an arithmetic step."""
        arithmetic = run.rng.random(len(passive)) < self.aoa_share
        moved = np.empty((len(passive), run.n_features))
        moved[arithmetic] = self.aoa.candidates(run, elapsed, int(arithmetic.sum()))
        moved[~arithmetic] = super().passive_moves(run, school, passive[~arithmetic], elapsed)
        return moved
