"""What the permutation test found."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from survsel.errors import counted
from survsel.evaluation.assessment import figure_table
from survsel.evaluation.held_out import OURS
from survsel.reporting.finding import Finding, Run


@dataclass(eq=False, repr=False)
class Permutation(Finding):
    permutations: pd.DataFrame
    validation: pd.DataFrame

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        if run.shuffles is None:
            return None
        rows = figure_table([{"metric": f"permutation_p_{name}", "estimate": p} for name, p in run.p_values.items()])
        return cls(run.origin, run.settings, run.shuffles, rows.assign(method=OURS, evaluation="cross-validated"))

    @property
    def smallest(self) -> float:
        return 1 / (self.settings.permutations + 1)

    def doubts(self) -> list[str]:
        p = self.validation["estimate"][0]
        # Too few shuffles alone are no evidence against the list.
        return [f"the permutation test does not rule out chance (p = {p:.2g})"] if p > max(0.05, self.smallest) else []

    def sentences(self) -> list[str]:
        of_c, of_groups = self.validation["estimate"]
        return [
            f"Against {counted(self.settings.permutations, 'shuffle')} of the genes, p = {of_c:.3g} for C and "
            f"p = {of_groups:.3g} for the risk groups' log-rank statistic."
            + (f" With so few, p cannot fall below {self.smallest:.3g}." if self.smallest > 0.05 else "")
        ]

    def methods(self) -> list[str]:
        return [
            f"One-sided p-values come from {counted(self.settings.permutations, 'permutation')} of the expression "
            "profiles among the patients, each of which reran the whole validation."
        ]
