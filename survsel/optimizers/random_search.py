"""Random search."""

from dataclasses import dataclass

from survsel.optimizers.protocol import Optimizer, Proposals, Run


@dataclass(frozen=True)
class RandomSearch(Optimizer):
    """Every candidate is a fresh uniform position: the control that an optimizer has to beat."""

    title = "Random search"
    citation = "the control for comparisons"

    def __call__(self, run: Run) -> Proposals:
        yield run.uniform()
        for _ in run.iterations:
            yield run.uniform()
