"""How a frozen signature was fitted to new cohorts."""

from dataclasses import dataclass
from typing import Self

from survsel.model.signature import Signature
from survsel.reporting.finding import Finding, Run
from survsel.reporting.wording import transform_of


@dataclass(eq=False, repr=False)
class Scoring(Finding):
    """``lacking`` counts, by cohort, the signature's genes that were not measured."""

    signature: Signature
    lacking: dict[str, int]
    bridges: int

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        if not run.scored or run.signature is None:
            return None
        lacking = {name: len(run.signature.genes) - len(one.ours.signature.genes) for name, one in run.scored.items()}
        return cls(
            run.origin, run.settings, run.signature, lacking, sum(one.ours.bridges for one in run.scored.values())
        )

    def methods(self) -> list[str]:
        settings, signature = self.settings, self.signature
        sentences = ["The signature was applied as it stood, with no refit of its coefficients."]
        if settings.genes_only and signature.terms:
            sentences.append("Only its gene score was used, without the covariates.")
        for name, lacking in self.lacking.items():
            if lacking:
                cohort = f"The cohort {name}" if len(self.lacking) > 1 else "The cohort"
                sentences.append(f"{cohort} lacked {lacking} of its genes, and was scored by the others.")
        if (transform := transform_of(self.origin.preparation)) and len(settings.cohorts) == 1:
            sentences.append(f"Expression was taken as {transform}.")
        if self.bridges:
            sentences.append(f"The score was aligned by {self.bridges} samples that were measured on both platforms.")
        elif settings.within_cohort and signature.is_self_normalising:
            sentences.append("Genes were centred on each cohort's own means.")
        elif settings.within_cohort:
            sentences.append("Genes were standardised by each cohort's own means and standard deviations.")
        elif signature.scaling == "training":
            sentences.append("Genes were standardised by the means and standard deviations stored in the signature.")
        formula = signature.genes_only() if settings.genes_only else signature
        split, cutoffs = ("median", formula.cutoff) if settings.risk_groups == 2 else ("tertiles", formula.tertiles)
        whose = "each cohort's own scores" if cutoffs is None else "the scores on which the signature was fixed"
        sentences.append(f"Risk groups were split at the {split} of {whose}.")
        return sentences
