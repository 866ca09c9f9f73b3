"""Arithmetic optimization boosted by genetic operators (AOAGA)."""

from dataclasses import dataclass, field

from survsel.optimizers.aoa import AOA
from survsel.optimizers.ga import GA
from survsel.optimizers.protocol import Fraction, Optimizer, Proposals, Run
from survsel.optimizers.steps import start


@dataclass(frozen=True)
class AOAGA(Optimizer):
    """Genetic generations first, then arithmetic steps from the best position they found (Eq 13).

    The arithmetic schedules count from the start of the run, not from the hand-over; the article
    does not say. Ten iterations or fewer leave no genetic phase under the default share.

    Parameters
    ----------
    ga_share : float
        Iteration t is genetic while t / total is below this.
    ga : GA
    aoa : AOA
        The two parts, with their own parameters.
    """

    title = "Arithmetic optimization with genetic operators"
    citation = "Ewees et al. 2021, doi:10.3390/math9182321"

    ga_share: Fraction = 0.1
    ga: GA = field(default_factory=GA)
    aoa: AOA = field(default_factory=AOA)

    def __call__(self, run: Run) -> Proposals:
        parents = yield from start(run)
        for t, total in run.iterations:
            if t / total < self.ga_share:
                parents = yield from self.ga.generation(run, parents)
            else:
                yield from self.aoa.iterate(run, t / total)
