"""Whether the genes on offer may have been chosen with these patients' outcomes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survsel.cohort.chance import evenly
from survsel.errors import counted
from survsel.methods.gene_matrix import GeneMatrix, p_values
from survsel.reporting.finding import Finding, Run

# Even the strongest real signals leave most genes without an effect. A filter on p leaves none.
FILTERED_SHARE, FEWEST_TO_JUDGE, MOST_TO_JUDGE = 0.8, 20, 500
_FILTER = "To filter genes by outcome, give all of them and use --filter-p, which repeats the filter inside each fold."


@dataclass(eq=False, repr=False)
class Candidates(Finding):
    reason: str

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        if run.training is None or run.assessment is None:
            return None
        training, offered = run.training, run.training.cohort.candidates
        if training.cohort.roles.candidates is not None:
            reason = (
                f"The search was restricted to {counted(len(offered), 'candidate gene')}. If they were chosen with "
                "these patients' outcomes, every figure here is optimistic."
            )
            return cls(run.origin, run.settings, reason)
        if len(offered) < FEWEST_TO_JUDGE:
            return None
        matrix = GeneMatrix.read(training.standardised, evenly(offered, MOST_TO_JUDGE), training.sets, training.fixed)
        share = np.mean(p_values(matrix) < 0.05)
        reason = (
            f"{share:.0%} of the genes are prognostic by themselves (p < 0.05), so they seem to have been chosen with "
            "these patients' outcomes, which makes every figure here optimistic."
        )
        return cls(run.origin, run.settings, reason) if share >= FILTERED_SHARE else None

    def doubts(self) -> list[str]:
        return ["it is evidence only if the candidates were chosen without these patients' outcomes"]

    def warnings(self) -> list[str]:
        return [f"{self.reason} {_FILTER}"]
