"""How far the signature leant on other patients' statistics, and whether those had seen the patients judged here."""

from dataclasses import dataclass
from typing import ClassVar, Self

import pandas as pd

from survsel.errors import DataError, InputError, about
from survsel.evaluation.held_out import OURS
from survsel.evaluation.matching import Matched
from survsel.methods.overlap import has_barcodes
from survsel.methods.prior import require_unseen
from survsel.reporting.finding import Finding, Run
from survsel.reporting.page import Section, Table
from survsel.reporting.wording import in_a_row, number


@dataclass(eq=False, repr=False)
class PriorKnowledge(Finding):
    paragraph = "signature"
    references: ClassVar = {
        "Anaya 2016": "OncoLnc: linking TCGA survival data to mRNAs, miRNAs, and lncRNAs. PeerJ Comput Sci 2:e67"
    }

    prior: pd.DataFrame
    uses_tcga: bool
    is_checked: bool

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        is_checked = _check_new_cohorts(run)
        tuning = run.signature.provenance.get("tuning", {}) if run.signature else {}
        if "prior" not in tuning:
            return None
        return cls(
            run.origin, run.settings, pd.DataFrame(tuning["prior"]), bool(tuning["prior_record"]["tcga"]), is_checked
        )

    def caveats(self) -> list[str]:
        why = "a small overlap cannot be detected" if self.is_checked else "TCGA's tables were not at hand to check"
        return [f"That holds only if the prior saw none of these patients: {why}."]

    def sentences(self) -> list[str]:
        if self.settings.scheme == "external":
            return []
        rows = self.prior.nlargest(3, "weight").itertuples()
        weights = in_a_row(f"{row.weight:.2f} for {row.table}" for row in rows)
        return [f"The prior's weight, as a log hazard ratio per SD of its score: {weights}."]

    def sections(self) -> list[Section]:
        rows = self.prior
        columns = {"Table": rows["table"], "Genes matched": [number(count, ",") for count in rows["n_genes"]]}
        columns["Weight"] = [number(weight, ".2f") for weight in rows["weight"]]
        columns["Log Bayes factor"] = [number(factor, "z.1f") for factor in rows["log_bayes_factor"]]
        caption = (
            "The weight that each table got in all the training patients (apparent): the log hazard ratio for one SD "
            "of its score. A log Bayes factor above 0 means that their outcomes bore the table out."
        )
        text = (
            "The signature borrowed from z-scores of other patients. The tables were searched for signs that they had "
            "seen the patients judged here, but values cannot reveal a small overlap. Check where each comes from."
        )
        return [Section("Prior knowledge", [text], tables=[Table(caption, pd.DataFrame(columns), ["Table"], "prior")])]

    def methods(self) -> list[str]:
        source = " TCGA's z-scores are those of Anaya 2016." if self.uses_tcga else ""
        return [
            f"The reference model and the screening also drew on z-scores from {in_a_row(self.prior['table'])}. Each "
            "table gave a risk score, damped along the leading principal components, whose weight was estimated from "
            f"the training patients alone and could not be negative.{source}"
        ]


def _check_new_cohorts(run: Run) -> bool:
    """Refuse those that the prior of the signature or of a rival saw. False if that could not be found out."""
    is_checked = True
    for study, scored in run.scored.items():
        for name, used in {OURS: scored.ours, **scored.rivals}.items():
            if not isinstance(used, Matched) or scored.cohort.survival is None or scored.seen[name].any():
                continue
            if record := used.signature.provenance.get("tuning", {}).get("prior_record"):
                try:
                    with about(study if name == OURS else f"{name} in {study}"):
                        require_unseen(record, scored.cohort)
                except InputError as error:
                    if not isinstance(error.__cause__, DataError) or has_barcodes(scored.cohort):
                        raise
                    is_checked = False
                    run.warnings.append(f"The prior could not be checked against these patients. {error.__cause__}")
    return is_checked
