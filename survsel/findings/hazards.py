"""Whether the effects of the gene score and of each covariate stay the same over time, as a Cox model assumes."""

from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from survsel.cohort.outcome import Outcome
from survsel.metrics.cox_model import cox_model, per_sd, proportional_hazards
from survsel.model.covariates import code, is_reference, learn_terms
from survsel.reporting.finding import Finding, Run
from survsel.reporting.page import Section, Table
from survsel.reporting.wording import TERM_NAMES, duration, evaluation_of, p_equals, p_value, with_interval

SCORE = "gene_score"
# A large cohort shows any trifle, so an effect must also double or halve between early and late.
LEVEL, MATTERS = 0.01, np.log(2)


@dataclass(eq=False, repr=False)
class Hazards(Finding):
    proportional_hazards: pd.DataFrame

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        if assessed := run.evidence:
            patients, score, label = assessed.patients, assessed.gene_score, assessed.label
        elif run.cohort is not None and "risk" in run.scores:
            patients, score, label = run.cohort, per_sd(run.scores.get(SCORE, run.scores["risk"])), "apparent"
        else:
            return None
        terms = run.signature.terms if run.signature and not run.settings.genes_only else []
        others = [name for name in run.adjust if name not in {term.covariate for term in terms}]
        if assessed:
            patients.require_facts(others)
            terms = terms + learn_terms(patients.facts, others)
        is_fitted = ~is_reference(terms)
        fitted = list(compress(terms, is_fitted))
        values = np.column_stack((score, code(patients.clinical, terms)[:, is_fitted]))
        design = pd.DataFrame(values, columns=[SCORE, *(term.name for term in fitted)])
        table = early_and_late(design, [SCORE, *(term.covariate for term in fitted)], patients.outcome, patients.strata)
        # Wald's interval is too narrow for a score that was learnt from these patients, or that varies by cohort.
        if label != "external" or len(patients.studies) > 1:
            table.loc[0, ["early_lower", "early_upper", "late_lower", "late_upper"]] = np.nan
        return cls(run.origin, run.settings, table.assign(evaluation=label))

    def warnings(self) -> list[str]:
        warnings = []
        for row in self.proportional_hazards.query("matters").drop_duplicates("variable").itertuples():
            name, way_out = row.term, f"Select with --strata {row.variable} instead, in groups if it is a number."
            if row.variable == SCORE:
                name, way_out = "the gene score", "Report both ratios, and read the AUC and calibration by horizon."
            warnings.append(
                f"The effect of {name} changes over time: its hazard ratio is {row.early:.3g} up to "
                f"{duration(row.split, self.origin.time_unit)} and {row.late:.3g} after (test of proportional hazards, "
                f"{p_equals(row.p)}), where the model assumes one. {way_out}"
            )
        return warnings

    def sections(self) -> list[Section]:
        rows = self.proportional_hazards
        split = duration(rows["split"].iloc[0], self.origin.time_unit)
        columns = {"Term": list(rows["term"].replace(TERM_NAMES))}
        for heading, period in {f"Up to {split}": "early", "After": "late"}.items():
            figures = rows[[period, f"{period}_lower", f"{period}_upper"]].to_numpy()
            columns[heading] = [with_interval(ratio, lower, upper, ".2f") for ratio, lower, upper in figures]
        columns["p"] = list(rows["p"].map(p_value).mask(rows["variable"].duplicated(), ""))
        caption = (
            f"Hazard ratios in early and late follow-up, from one Cox model each ({evaluation_of(rows)}). A small p "
            "means that a variable's effect changes over time."
        )
        return [
            Section(
                "Change over time", tables=[Table(caption, pd.DataFrame(columns), ["Term"], "proportional_hazards")]
            )
        ]

    def methods(self) -> list[str]:
        return ["Proportional hazards were tested for each term of the model (Grambsch and Therneau 1994)."]


def unsteady_covariates(run: Run) -> list[str]:
    """Those whose effect changes so much over time that the clinical model is wrong."""
    if (found := run.finding(Hazards)) is None:
        return []
    return [name for name in found.proportional_hazards.query("matters")["variable"].unique() if name != SCORE]


def early_and_late(design: pd.DataFrame, variables: list[str], outcome: Outcome, strata: np.ndarray) -> pd.DataFrame:
    """Each term's hazard ratios on either side of about half the events, with the test of its variable."""
    split = float(f"{np.median(outcome.time[outcome.event]):.2g}")
    is_late, tests = outcome.time > split, proportional_hazards(design, variables, outcome, strata)
    early = cox_model(design, outcome.until(split), strata)
    late = cox_model(design[is_late], outcome[is_late], strata[is_late])
    table = pd.DataFrame({"variable": variables, "term": design.columns, "split": split})
    table[["statistic", "p"]] = [tests[name] for name in variables]
    for period, model in {"early": early, "late": late}.items():
        table[[period, f"{period}_lower", f"{period}_upper"]] = model.table()[["hazard_ratio", "lower", "upper"]]
    # Two standard deviations of a number are about the step between two levels.
    step = np.where(design.nunique() <= 3, np.ptp(design.to_numpy(), axis=0), 2 * design.std())
    change = np.abs(early.coefficients - late.coefficients)
    is_large = (change * step > MATTERS) & (change > 2 * np.sqrt(early.variances + late.variances))
    return table.assign(matters=is_large & (table["p"] < LEVEL))
