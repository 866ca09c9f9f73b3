"""How far the signature leant on other patients' statistics, and whether those had seen the patients judged here."""

from dataclasses import dataclass
from typing import ClassVar, Self

import pandas as pd

from survsel.errors import about
from survsel.evaluation.held_out import OURS
from survsel.evaluation.matching import Matched
from survsel.methods.prior import require_unseen
from survsel.reporting.finding import Finding, Run, Verdict
from survsel.reporting.page import Section, Table
from survsel.reporting.wording import in_a_row, number


@dataclass(eq=False, repr=False)
class PriorKnowledge(Finding):
    paragraph = "signature"
    references: ClassVar = {
        "Anaya 2016": "OncoLnc: linking TCGA survival data to mRNAs, miRNAs, and lncRNAs. PeerJ Comput Sci 2:e67"
    }

    prior: pd.DataFrame

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        for study, scored in run.scored.items():
            for name, used in {OURS: scored.ours, **scored.rivals}.items():
                if isinstance(used, Matched) and scored.cohort.survival is not None and not scored.seen[name].any():
                    with about(study if name == OURS else f"{name} in {study}"):
                        require_unseen(used.signature.provenance.get("tuning", {}), scored.cohort)
        tuning = run.signature.provenance.get("tuning", {}) if run.signature else {}
        return cls(run.origin, run.settings, pd.DataFrame(tuning["prior"])) if "prior" in tuning else None

    def clauses(self) -> list[Verdict]:
        return [Verdict("only if the prior saw none of these patients, which cannot be fully checked", "neutral")]

    def sentences(self) -> list[str]:
        rows = self.prior.nlargest(3, "weight").itertuples()
        weights = in_a_row(f"{row.weight:.2f} for {row.table}" for row in rows)
        return [] if self.settings.scheme == "external" else [f"The prior's weight (log hazard per SD): {weights}."]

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
        source = (
            " TCGA's z-scores are those of Anaya 2016."
            if self.prior["table"].str.contains("^TCGA's|TCGA cancers").any()
            else ""
        )
        return [
            f"The reference model and the screening also drew on z-scores from {in_a_row(self.prior['table'])}. Each "
            "table gave a risk score, damped along the leading principal components, whose weight was estimated from "
            f"the training patients alone and could not be negative.{source}"
        ]
