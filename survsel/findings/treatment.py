"""Each risk group by arm of treatment, where the column of subgroups is one."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from survsel.cohort.vocabulary import plain
from survsel.evaluation.assessment import stack
from survsel.findings.risk_groups import curve_axes, draw_curve, group_curves
from survsel.metrics.cox_model import cox_model
from survsel.model.covariates import compared_levels, complete_design, is_measurement
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, plot_of
from survsel.reporting.page import Footnotes, Plot, Section, Table
from survsel.reporting.style import Axes
from survsel.reporting.wording import evaluation_of, in_a_row, time_label

_TREATMENT = re.compile(
    r"treat|therap|chemo|radiat|hormon|tamox|adjuvant|regimen|placebo|randomi|interven|(^|_)(arm|drug|rx|tx|trt)(_|$)"
)
_OF_THE_TUMOUR = re.compile(r"receptor|respon|resist|sensitiv")
_RANDOMISED = "This shows who benefits only if treatment was randomised; otherwise it may show who was chosen for it."


@dataclass(eq=False, repr=False)
class Treatment(Finding):
    """The groups are those of the genes alone, since a score that includes the treatment would sort the arms."""

    source = "`validate` or `apply`, given a column of treatment as ``by``"

    treatment: pd.DataFrame
    kaplan_meier_by_arm: pd.DataFrame
    adjust: list[str]

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        assessed, by = run.evidence, run.settings.by
        if assessed is None or not by or not _TREATMENT.search(plain(by)) or _OF_THE_TUMOUR.search(plain(by)):
            return None
        facts, adjust = assessed.patients.facts.reset_index(drop=True), [name for name in run.adjust if name != by]
        if is_measurement(facts[by]) or not 2 <= facts[by].nunique() <= len(style.DASHES):
            return None
        arms, groups = compared_levels(facts[by]), assessed.groups(run.settings.risk_groups, of_genes=True)
        outcome, strata, effects = assessed.patients.outcome, assessed.patients.strata, []
        for group in np.unique(groups):
            design = complete_design(facts[adjust].assign(**{by: arms})[groups == group])
            model = cox_model(design, outcome[design.index], strata[design.index])
            table = replace(model, variances=model.variances * assessed.contrast_widening).table()
            counts = {"risk_group": group, "patients": len(design), "events": outcome[design.index].n_events}
            own = table[table["term"].isin([f"{by} = {arm}" for arm in arms.cat.categories])]
            effects.append(pd.DataFrame(counts, own.index).join(own))
        curves = [
            group_curves(groups[arms == arm], outcome[arms == arm], assessed.label).assign(arm=arm)
            for arm in arms.cat.categories
        ]
        return cls(run.origin, run.settings, stack(effects).assign(evaluation=assessed.label), stack(curves), adjust)

    def sentences(self) -> list[str]:
        return [f"Each risk group's arms are compared in treatment.csv. {_RANDOMISED}"]

    def sections(self) -> list[Section]:
        rows, notes = self.treatment, Footnotes()
        columns = {
            "Risk group": rows["risk_group"].str.capitalize(),
            "Arm": rows["term"],
            "Events / patients": [f"{row.events:,} / {row.patients:,}" for row in rows.itertuples()],
            "Hazard ratio": notes.cells(rows, ".2f", "hazard_ratio"),
        }
        subject = f"Each arm against {self.kaplan_meier_by_arm['arm'].iloc[0]}, within each risk group"
        about = notes.caption(subject + (f" and adjusted for {in_a_row(self.adjust)}" if self.adjust else ""), rows)
        caption = f"The risk groups of the gene score, by arm and with no adjustment. {_RANDOMISED}"
        plot = Plot("treatment", plot_treatment(self), caption, "kaplan_meier_by_arm")
        table = Table(about, pd.DataFrame(columns), ["Risk group", "Arm"], "treatment")
        return [Section("Subgroups", plots=[plot], tables=[table])]


@plot_of(
    Treatment,
    example="""data = load("nsbcd")
    X = data.X.assign(treatment=["control", "drug"] * 57 + ["control"])
    result = survsel.validate(survsel.CoxSelector(), X, data.y, repeats=1, by="treatment")""",
)
def plot_treatment(result: Source, ax: Axes | None = None) -> Axes:
    """The curves of each risk group, in its colour, with a kind of line for each arm of treatment."""
    found = Treatment.of(result)
    table, ax, lines = found.kaplan_meier_by_arm.assign(lower=np.nan, upper=np.nan), style.new_axes(ax), {}
    dashes = dict(zip(table["arm"].unique(), style.DASHES, strict=False))
    for (group, arm), curve in table.groupby(["risk_group", "arm"]):
        label = f"{group.capitalize()} risk, {style.shortened(str(arm), 10)} ({curve['at_risk'].iloc[0]:,})"
        look = style.GROUP_LOOKS.get(group, style.REFERENCE)["color"], dashes[arm]
        lines[label] = draw_curve(ax, curve, table["time"].max() or 1.0, {"color": look[0], "linestyle": look[1]})
    ylabel = curve_axes(ax, table, found.origin)
    style.add_legend(ax, lines.values(), lines, "below", 2)
    title = f"Risk groups by {style.shortened(str(found.settings.by), 20)}"
    return style.labelled(ax, title, evaluation_of(table), time_label(found.origin), ylabel)
