"""What the gene score adds to clinical variables, in patients who had no part in choosing it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from survsel.cohort.leaks import require_known_at_start
from survsel.cohort.outcome import Outcome
from survsel.errors import counted, listed
from survsel.evaluation.assessment import POOLED, TEST_COLUMNS, stack
from survsel.findings.hazards import unsteady_covariates
from survsel.metrics.concordance import Measure, concordance
from survsel.metrics.cox_model import CoxModel, cox_model, per_sd
from survsel.metrics.meta_analysis import FEWEST_FOR_AN_INTERVAL, random_effects
from survsel.model.covariates import complete_design
from survsel.reporting.finding import Finding, Run, Verdict
from survsel.reporting.page import Footnotes, Section, Table
from survsel.reporting.wording import (
    DASH,
    TERM_NAMES,
    event_name,
    in_a_row,
    number,
    p_equals,
    p_value,
    ratio_with_interval,
)


@dataclass(eq=False, repr=False)
class AddedValue(Finding):
    """One test says whether the genes add: the likelihood ratio's or, for several cohorts, that of their summary."""

    univariable: pd.DataFrame
    multivariable: pd.DataFrame
    gain_in_c: pd.DataFrame
    tests: pd.DataFrame
    adjust: list[str]
    unsteady: list[str]

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        adjust, assessed = run.adjust, run.evidence
        if not adjust or assessed is None:
            return None
        assessed.patients.require_facts(adjust)
        cohorts = assessed.counted or {run.origin.name or "all": assessed}
        pieces, complete = [], []
        for name, own in cohorts.items():
            columns = own.patients.facts.reindex(columns=adjust).dropna(axis=1, how="all")
            require_known_at_start(columns, own.patients.outcome)
            if lacking := [column for column in adjust if column not in columns]:
                run.notes.append(
                    f"{name} lacks {listed(lacking)}, so it is not adjusted for that, nor pooled with those that are."
                )
            else:
                complete.append(name)
            if gaps := columns.isna().any(axis=1).sum():
                whose = f" of {name}" if len(cohorts) > 1 else ""
                run.notes.append(
                    f"The adjusted model leaves out {counted(gaps, 'patient')}{whose} with a missing value."
                )
            tables = adjusted(own.gene_score, columns, own.patients.outcome, own.patients.strata, own.widening)
            pieces.append([pd.DataFrame({"cohort": name}, rows.index).join(rows) for rows in tables])
        alone, together, gain, tests = map(stack, zip(*pieces, strict=True))
        if len(cohorts) > 1:
            alone, together = (
                stack([alone, _pooled(alone, list(cohorts), assessed.widening)]),
                stack([together, _pooled(together, complete, assessed.widening)]),
            )
        alone, together, tests = (rows.assign(evaluation=assessed.label) for rows in (alone, together, tests))
        return cls(run.origin, run.settings, alone, together, gain, tests, adjust, unsteady_covariates(run))

    def joined(self, tests: Self) -> Self:
        both: dict[str, Any] = {name: stack([table, tests.tables()[name]]) for name, table in self.tables().items()}
        return replace(self, adjust=list(dict.fromkeys(self.adjust + tests.adjust)), **both)

    @property
    def gene_score(self) -> pd.Series:
        """Its row of the multivariable table: the summary, if there are several cohorts."""
        return self.multivariable.query("term == 'gene_score'").iloc[-1]

    def clauses(self) -> list[Verdict]:
        row, each, names = self.gene_score, self.multivariable.query("term == 'gene_score'"), in_a_row(self.adjust)
        if self.unsteady:
            wrong = f"the clinical model is wrong about {in_a_row(self.unsteady)}"
            return [Verdict(f"{wrong}, so the genes cannot be credited with what they seem to add to it", "doubtful")]
        is_clear = (self.tests["p"] < 0.05).all() and (each["hazard_ratio"] > 1).all()
        if row["cohort"] == POOLED and row["p"] < 0.05 and row["hazard_ratio"] > 1:
            return [Verdict(f"the genes add to {names}", "found")]
        if is_clear:  # a few cohorts say little about cohorts at large, even where each of them is clear
            return [Verdict(f"the genes add to {names}{' in each cohort' * (len(each) > 1)}", "found")]
        return [Verdict(f"the genes add nothing clear to {names}", "doubtful")]

    def sentences(self) -> list[str]:
        row = self.gene_score
        opening = f"Adjusted for {in_a_row(self.adjust)}, the hazard ratio per standard deviation of the gene score"
        if pd.isna(row["hazard_ratio"]):
            return [f"{opening} cannot be estimated."]
        if row["cohort"] == POOLED:
            return [f"{opening} is {ratio_with_interval(row)}, pooled {row['note']} ({p_equals(row['p'])})."]
        return [f"{opening} is {ratio_with_interval(row)}; likelihood-ratio test, {p_equals(self.tests['p'].iloc[0])}."]

    def sections(self) -> list[Section]:
        adjusted_cohorts = list(self.multivariable.query("term != 'gene_score'")["cohort"].unique())
        tables = [self._regression_table(adjusted_cohorts), self._gain_table(adjusted_cohorts)]
        return [Section("Beside clinical variables", tables=tables)]

    def _regression_table(self, adjusted_cohorts: list[str]) -> Table:
        """The univariable and the multivariable hazard ratios side by side."""
        keys, notes = ["cohort", "evaluation", "term"], Footnotes()
        together = self.multivariable
        alone = together[keys].merge(self.univariable, how="left", on=keys)

        def cells(rows: pd.DataFrame) -> pd.Series:
            ratios = zip(notes.cells(rows, ".2f", "hazard_ratio"), rows["p"], strict=True)
            return pd.Series(
                [ratio if pd.isna(p) else f"{ratio},\n{p_equals(p)}" for ratio, p in ratios], together.index
            )

        cohorts = together["cohort"].replace({POOLED: "Summary"})
        if together["evaluation"].nunique() > 1:
            cohorts += " (" + together["evaluation"] + ")"
        columns = {
            "Cohort": cohorts.mask(together.duplicated(keys[:2]), ""),
            "Term": together["term"].replace(TERM_NAMES),
            "Univariable": cells(alone),
            "Multivariable": cells(together).where(together["cohort"].isin([POOLED, *adjusted_cohorts]), DASH),
        }
        more = " The p-values are Wald's. A level is compared with its variable's first, and a number counts per unit."
        if together["cohort"].nunique() == 1:
            del columns["Cohort"]
        caption = notes.caption(
            f"Hazard ratios for {event_name(self.origin)}, alone and in one Cox model", together, more
        )
        return Table(caption, pd.DataFrame(columns), ["Cohort", "Term"], "univariable multivariable")

    def _gain_table(self, adjusted_cohorts: list[str]) -> Table:
        """What the gene score adds to the clinical variables in each cohort."""
        figures = self.gain_in_c.set_index("cohort").loc[adjusted_cohorts]
        without, together, gain = (
            figures[figures["model"] == name] for name in ("clinical", "clinical_and_genes", "gain")
        )
        columns = {
            "Cohort": list(gain.index),
            "C without genes": [number(value) for value in without["estimate"]],
            "C with them": [number(value) for value in together["estimate"]],
            "Gain": Footnotes().cells(gain.drop(columns="note"), "+z.3f"),
            "Likelihood-ratio p": list(self.tests.set_index("cohort")["p"][gain.index].map(p_value)),
        }
        caption = (
            "What the gene score adds to the clinical variables. These values of C are apparent, since the weights of "
            "the score and the variables were fitted in the same cohort; the test allows for that."
        )
        return Table(caption, pd.DataFrame(columns), ["Cohort"], "gain_in_c")

    def methods(self) -> list[str]:
        is_folds = self.settings.scheme in ("folds", "given")
        score = "Each patient's mean held-out gene score" if is_folds else "In each cohort, the gene score"
        return [
            f"{score}, per standard deviation, was entered into Cox models alone and with {in_a_row(self.adjust)}, in "
            "the patients with complete values, and its contribution was tested by the likelihood ratio."
        ] + [
            "Held-out scores share training patients, which can double the variance (Höfling and Tibshirani 2008), so "
            "that of the score's coefficient was doubled and the chi-squared halved."
        ] * is_folds


def adjusted(
    gene_score: np.ndarray, clinical: pd.DataFrame, outcome: Outcome, strata: np.ndarray, widening: float = 1.0
) -> list[pd.DataFrame]:
    """Cox models of the gene score, per standard deviation, and of each column of ``clinical``: alone and together.

    As in R, a model leaves out the patients who lack one of its own covariates. ``widening`` multiplies the
    variance of whatever rests on the score.
    """
    clinical, score = clinical.reset_index(drop=True), pd.DataFrame({"gene_score": per_sd(gene_score)})

    def fit(design: pd.DataFrame) -> CoxModel:
        model = cox_model(design, outcome[design.index], strata[design.index])
        return model.widened(widening) if "gene_score" in design else model

    def table(name: str, model: CoxModel, rows: pd.Index) -> pd.DataFrame:
        counted = model.table().assign(patients=len(rows), events=outcome[rows].n_events)
        counted.insert(0, "model", name)
        return counted

    alone = [score, *(complete_design(clinical[[name]]) for name in clinical)]
    univariable = pd.concat([table("univariable", fit(design), design.index) for design in alone], ignore_index=True)
    covariates = complete_design(clinical)
    rows = covariates.index
    # Fitted last, the gene score is the term that goes without an estimate if the covariates determine it.
    without, together = fit(covariates), fit(pd.concat((covariates, score.loc[rows]), axis=1))
    multivariable = table("multivariable", together, rows)
    multivariable = multivariable.iloc[np.roll(multivariable.index, 1)].reset_index(drop=True)
    test = ("likelihood_ratio", "gene_score", *together.likelihood_ratio(without, widening))

    before, after = (concordance(model.risk, outcome[rows], strata[rows]) for model in (without, together))
    if np.isnan(together.log_likelihood + without.log_likelihood):
        before = after = Measure.missing(len(rows), str(test[-1]))
    gap = after.minus(before)
    measures = {
        "clinical": before,
        "clinical_and_genes": after,
        "gain": gap._replace(influence=gap.influence * widening**0.5),
    }
    gain = pd.DataFrame([_refitted(name, measure) for name, measure in measures.items()])
    return [univariable, multivariable, gain, pd.DataFrame([test], columns=TEST_COLUMNS)]


def _refitted(model: str, measure: Measure) -> dict[str, object]:
    reach = ndtri(0.975) * np.sqrt(measure.variance)
    return {
        "model": model,
        "estimate": measure.estimate,
        "lower": max(measure.estimate - reach, -1.0 if model == "gain" else 0.0),
        "upper": min(measure.estimate + reach, 1.0),
        "evaluation": "apparent",
        "note": measure.note or "the weights of the gene score and the covariates were fitted on this cohort",
    }


def _pooled(table: pd.DataFrame, cohorts: list[str], widening: float) -> pd.DataFrame:
    """The random-effects summary of the gene score in these cohorts."""
    rows = table[(table["term"] == "gene_score") & table["cohort"].isin(cohorts)].dropna(subset="hazard_ratio")
    rows = rows[rows["events"] >= FEWEST_FOR_AN_INTERVAL]
    note = f"from {listed(rows['cohort'], 30)}" if len(rows) else "no cohort has an estimate with all the variables"
    logs = np.log(rows[["hazard_ratio", "lower", "upper"]].to_numpy(float))
    variances = ((logs[:, 2] - logs[:, 1]) / (2 * ndtri(0.975))) ** 2
    summary = random_effects(logs[:, 0], variances, np.exp, widening=widening)
    figures = {"hazard_ratio": summary.estimate, "lower": summary.lower, "upper": summary.upper, "p": summary.p}
    counts = {"patients": rows["patients"].sum(), "events": rows["events"].sum(), "note": note}
    return pd.DataFrame([{"cohort": POOLED, "model": table["model"].iloc[0], "term": "gene_score"} | figures | counts])
