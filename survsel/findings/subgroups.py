"""The gene score within the levels of a clinical column, and whether its effect differs between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from survsel.cohort.cohort import Cohort
from survsel.cohort.leaks import require_known_at_start
from survsel.evaluation.assessment import TEST_COLUMNS
from survsel.metrics.concordance import concordance
from survsel.metrics.cox_model import cox_model
from survsel.metrics.meta_analysis import hazard_ratios
from survsel.model.covariates import compared_levels, complete_design, is_measurement
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, plot_of
from survsel.reporting.page import Footnotes, Plot, Section, Table
from survsel.reporting.style import Axes
from survsel.reporting.wording import evaluation_of, in_a_row, number, p_equals, p_value


@dataclass(eq=False, repr=False)
class Subgroups(Finding):
    source = "`validate` or `apply`, given ``by``"

    subgroups: pd.DataFrame
    tests: pd.DataFrame
    adjust: list[str]

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        """All the cohorts together, each with its own baselines and its own standard deviation of the score."""
        assessed, by = run.evidence, run.settings.by
        if not by or assessed is None:
            return None
        patients = assessed.patients
        adjust = [name for name in run.adjust if name != by]
        patients.require_facts([by, *adjust])
        require_known_at_start(patients.facts[[by]], patients.outcome)
        if not assessed.counted:  # cohorts that share their folds are one sample
            patients = replace(patients, study=np.zeros(len(patients)), stratum=patients.strata)
        tables = in_subgroups(assessed.gene_score, patients, by, adjust, assessed.widening, assessed.contrast_widening)
        subgroups, tests = (table.assign(evaluation=assessed.label) for table in tables)
        return cls(run.origin, run.settings, subgroups, tests, adjust)

    @property
    def p(self) -> float:
        """That of the interaction, which is adjusted if there is anything to adjust for."""
        return float(self.tests["p"].iloc[-1])

    @property
    def _adjusted(self) -> str:
        return f", adjusted for {in_a_row(self.adjust)}" if self.adjust else ""

    def sentences(self) -> list[str]:
        if pd.isna(p := self.p):
            return []
        differs = "differs" if p < 0.05 else "does not clearly differ"
        test = f"interaction test{self._adjusted}, {p_equals(p)}"
        return [f"The gene score's effect {differs} by {self.settings.by} ({test})."]

    def sections(self) -> list[Section]:
        rows, notes = self.subgroups, Footnotes()
        columns = {
            "Subgroup": rows["variable"].astype(str) + ": " + rows["level"].astype(str),
            "Events / patients": [f"{row.events:,} / {row.patients:,}" for row in rows.itertuples()],
            "Harrell's C": rows["harrell_c"].map(number),
            "Hazard ratio per SD": notes.cells(rows, ".2f", "hazard_ratio"),
            "Wald p": rows["p"].map(p_value),
        }
        about = notes.caption("The gene score in each subgroup", rows)
        caption = (
            "Lines are 95% intervals, with events and patients in brackets. Only the interaction test says whether the "
            "subgroups really differ."
        )
        plot = Plot("subgroups", plot_subgroups(self), caption, "subgroups")
        return [
            Section("Subgroups", plots=[plot], tables=[Table(about, pd.DataFrame(columns), ["Subgroup"], "subgroups")])
        ]

    def methods(self) -> list[str]:
        return [
            f"The interaction of the gene score with {self.settings.by} had a likelihood-ratio test{self._adjusted}."
        ] + [
            "Since held-out scores share training patients, the variance of the score's effect in a subgroup was "
            "doubled, and that of a contrast between subgroups or arms of treatment was raised by half."
        ] * (self.settings.scheme != "external")


def in_subgroups(
    score: np.ndarray, patients: Cohort, by: str, adjust: Sequence[str] = (), widening: float = 1, of_test: float = 1
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The gene score within each level of a column, or on either side of a measurement's median, and the interaction.

    ``widening`` multiplies each level's variance, and ``of_test`` divides the test's chi-squared.
    """
    facts, outcome, strata = patients.facts.reset_index(drop=True).infer_objects(), patients.outcome, patients.strata
    if is_measurement(facts[by]):
        median = facts[by].median()
        facts[by] = pd.cut(facts[by], [-np.inf, median, np.inf], labels=[f"up to {median:g}", f"over {median:g}"])
    levels = facts[by] = compared_levels(facts[by])
    # Where the column varies within cohorts, their own differences in the score's effect are not put down to it.
    is_within = levels.groupby(patients.study).nunique().max() > 1
    slopes = pd.get_dummies(patients.study if is_within else np.zeros(len(score))).mul(score, axis=0)
    tests = []
    for test, others in {"interaction": [], **({"adjusted_interaction": adjust} if adjust else {})}.items():
        common = complete_design(facts[[by, *others]])
        known = common.index
        products = complete_design(facts.loc[known, [by]]).mul(score[known], axis=0)
        designs = (pd.concat([common, slopes.loc[known], *more], axis=1) for more in ([], [products]))
        smaller, larger = (cox_model(design, outcome[known], strata[known]) for design in designs)
        tests.append((test, by, *larger.likelihood_ratio(smaller, of_test)))
    rows = []
    for level in levels.cat.categories:
        members = np.flatnonzero(levels.isin([level]))
        own = outcome[members], strata[members]
        _, *ratio, reason = hazard_ratios(pd.DataFrame(score[members]), *own, patients.study[members], widening).iloc[0]
        harrell = concordance(score[members], *own).estimate
        rows.append((by, level, len(members), own[0].n_events, harrell, *ratio, tests[-1][3], reason))
    columns = ["variable", "level", "patients", "events", "harrell_c", "hazard_ratio", "lower", "upper", "p"]
    return pd.DataFrame(rows, columns=[*columns, "interaction_p", "note"]), pd.DataFrame(tests, columns=TEST_COLUMNS)


@plot_of(
    Subgroups,
    example="""new = load("rchop")
    X = new.X.assign(half=["first"] * 116 + ["second"] * 117)
    result = survsel.apply(survsel.CoxSelector().fit(load("chop")), X, new.y, by="half")""",
)
def plot_subgroups(result: Source, ax: Axes | None = None) -> Axes:
    """The hazard ratio of the score in each subgroup, with a test of whether the subgroups differ."""
    found = Subgroups.of(result)
    rows = found.subgroups.rename(columns={"hazard_ratio": "estimate"})
    labels = [f"{style.shortened(str(row.level), 16)} ({row.events:,}/{row.patients:,})" for row in rows.itertuples()]
    ax, places = style.new_axes(ax, len(rows) + 1, per_row=0.26), 1 + np.arange(len(rows))
    style.draw_estimates(ax, places, rows)
    style.write_estimates(ax, places, rows)
    style.label_rows(ax, [style.shortened(str(found.settings.by), 16), *labels])
    ax.tick_params(axis="y", labelsize=style.FONT_SIZE - 1)
    ax.yaxis.majorTicks[0].label1.set_fontweight("bold")
    if pd.notna(p := found.p):
        style.write_beside(ax, 0, f"{'adjusted ' * bool(found.adjust)}interaction {p_equals(p)}")
    return style.labelled(ax, "Subgroups", evaluation_of(rows), style.ratio_axis(ax, found.origin), grid=None)
