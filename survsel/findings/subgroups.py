"""The gene score within the levels of a clinical column, and whether its effect differs between them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survsel.cohort.leaks import require_known_at_start
from survsel.cohort.outcome import Outcome
from survsel.evaluation.assessment import TEST_COLUMNS
from survsel.metrics.concordance import concordance
from survsel.metrics.cox_model import cox_model, per_sd
from survsel.model.covariates import compared_levels, complete_design, is_measurement
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, plot_of
from survsel.reporting.page import Footnotes, Plot, Section, Table
from survsel.reporting.style import Axes
from survsel.reporting.wording import evaluation_of, number, p_equals, p_value


@dataclass(eq=False, repr=False)
class Subgroups(Finding):
    source = "`apply`, or `validate` on left-out cohorts, given ``by``"

    subgroups: pd.DataFrame
    tests: pd.DataFrame

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        """All the cohorts together, each with its own baselines and its own standard deviation of the score."""
        assessed, by = run.evidence, run.settings.by
        if not by or assessed is None or not assessed.counted:
            return None
        patients = assessed.patients
        patients.require_facts([by])
        require_known_at_start(patients.facts[[by]], patients.outcome)
        score = pd.Series(assessed.means("gene_score")).groupby(patients.study).transform(per_sd).to_numpy()
        tables = in_subgroups(score, patients.facts[by], patients.outcome, patients.strata)
        return cls(run.origin, run.settings, *(table.assign(evaluation=assessed.label) for table in tables))

    def sentences(self) -> list[str]:
        if pd.isna(p := self.tests["p"].iloc[0]):
            return []
        differs = "differs" if p < 0.05 else "does not clearly differ"
        return [f"The gene score's effect {differs} by {self.settings.by} (interaction test, {p_equals(p)})."]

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
        return [f"The interaction of the gene score with {self.settings.by} had a likelihood-ratio test."]


def in_subgroups(
    score: np.ndarray, column: pd.Series, outcome: Outcome, strata: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The gene score within each level of a column, or on either side of a measurement's median.

    The interaction has a likelihood-ratio test.
    """
    name, column = str(column.name), column.reset_index(drop=True).infer_objects()
    if is_measurement(column):
        median = column.median()
        column = pd.cut(column, [-np.inf, median, np.inf], labels=[f"up to {median:g}", f"over {median:g}"])
    levels = compared_levels(column)
    main_effects = complete_design(levels.to_frame(name))
    known = main_effects.index
    products = main_effects.mul(score[known], axis=0)
    common = pd.concat((main_effects, pd.Series(score[known], known)), axis=1)
    smaller, larger = (
        cox_model(design, outcome[known], strata[known]) for design in (common, pd.concat((common, products), axis=1))
    )
    statistic, p, note = larger.likelihood_ratio(smaller)
    rows = []
    for level in levels.cat.categories:
        members = np.flatnonzero(levels.isin([level]))
        own = outcome[members], strata[members]
        _, *ratio, reason = cox_model(pd.DataFrame(score[members]), *own).table().iloc[0]
        harrell = concordance(score[members], *own).estimate
        rows.append((name, level, len(members), own[0].n_events, harrell, *ratio, p, reason))
    columns = ["variable", "level", "patients", "events", "harrell_c", "hazard_ratio", "lower", "upper", "p"]
    return (
        pd.DataFrame(rows, columns=[*columns, "interaction_p", "note"]),
        pd.DataFrame([("interaction", name, statistic, p, note)], columns=TEST_COLUMNS),
    )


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
    if pd.notna(p := found.tests["p"].iloc[0]):
        style.write_beside(ax, 0, f"interaction {p_equals(p)}")
    return style.labelled(ax, "Subgroups", evaluation_of(rows), style.ratio_axis(ax, found.origin), grid=None)
