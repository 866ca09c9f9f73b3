"""The risk groups' survival curves and, in a new cohort, their hazard ratios and tests."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from survsel.cohort.cohort import Cohort
from survsel.cohort.origin import Origin
from survsel.cohort.outcome import Outcome
from survsel.evaluation.assessment import TEST_COLUMNS
from survsel.evaluation.held_out import given
from survsel.metrics.cox_model import per_sd, proportional_hazards
from survsel.metrics.kaplan_meier import gray_test, log_rank_test, survival_curve
from survsel.metrics.meta_analysis import hazard_ratios
from survsel.model.covariates import code
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, plot_of
from survsel.reporting.page import Footnotes, Plot, Section, Table
from survsel.reporting.style import Axes
from survsel.reporting.wording import (
    TERM_NAMES,
    evaluation_of,
    event_name,
    has_other_deaths,
    other_deaths,
    p_equals,
    p_value,
    ratio_with_interval,
    survival_label,
    time_label,
)

CENSOR_PLACES = 300  # along the axis; marks any closer cannot be told apart
_RATIOS = {
    "high_vs_low": "of high against low risk",
    "middle_vs_low": "of middle against low risk",
    "risk_per_sd": "for each standard deviation of risk",
}


@dataclass(eq=False, repr=False)
class RiskGroups(Finding):
    """Folds share training patients, so their groups have a p-value ``p`` only from permutation."""

    kaplan_meier: pd.DataFrame
    p: float
    kaplan_meier_genes: pd.DataFrame | None = None
    hazard_ratios: pd.DataFrame | None = None
    tests: pd.DataFrame | None = None

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        if (assessed := run.evidence) is None:
            return None
        groups, patients = assessed.groups(run.settings.risk_groups), assessed.patients
        curves = group_curves(groups, patients.outcome, assessed.label)
        found = cls(run.origin, run.settings, curves, run.p_values.get("log_rank", np.nan))
        terms = run.signature.terms if run.signature and not run.settings.genes_only else []
        if terms:
            by_genes = assessed.groups(run.settings.risk_groups, of_genes=True)
            found.kaplan_meier_genes = group_curves(by_genes, patients.outcome, assessed.label)
        if assessed.label == "external":
            # A standard deviation is that within a cohort, whatever the differences between platforms.
            risk = pd.Series(assessed.means("risk")).groupby(patients.study).transform(per_sd)
            scores = pd.DataFrame({"risk": risk, "gene_score": assessed.gene_score, "risk_group": groups})
            found.hazard_ratios, found.tests = external_tests(scores, code(patients.clinical, terms), patients)
            found.p = found.tests["p"].iloc[0]
        return found

    @property
    def is_competing(self) -> bool:
        return "incidence" in self.kaplan_meier

    @property
    def test_name(self) -> str:
        return "permutation" if self.tests is None else "Gray's test" if self.is_competing else "log-rank"

    def _with_drifts(self) -> pd.DataFrame:
        drifts = given(self.tests).query("test == 'proportional_hazards'")
        return given(self.hazard_ratios).assign(drift=drifts["p"].to_numpy())

    def sentences(self) -> list[str]:
        if self.hazard_ratios is None:
            return []
        ratios = []
        for _, row in self.hazard_ratios.query(f"term in {list(_RATIOS)}").iterrows():
            ratio = f"none, since {row.note}" if pd.isna(row.hazard_ratio) else ratio_with_interval(row)
            ratios.append(f"{_RATIOS[row.term]}: {ratio}")
        return [f"Hazard ratio {'; '.join(ratios)}.{self._test()}"]

    def _test(self) -> str:
        return "" if np.isnan(self.p) else f" The groups' curves have a {self.test_name} {p_equals(self.p)}."

    def sections(self) -> list[Section]:
        caption = "Each patient was placed by models that never saw them. Ticks mark censoring. "
        if self.settings.scheme == "external":
            caption = "The cut-offs are under The formula. Bands are 95% intervals, and ticks mark censoring."
        elif self.settings.permutations:
            caption += "The p-value is for the upper against the lower half, from permutations that reran everything."
        else:
            caption += (
                "A test of the curves would be invalid, since folds share patients; --permutations gives a p-value."
            )
        caption += " The cohorts are pooled." if len(self.settings.cohorts) > 1 else ""
        if self.is_competing:
            caption += " The curves are cumulative incidences, which allow for the competing event."
        else:
            caption += other_deaths(self.origin, is_competing=False)
        plots = [Plot("kaplan-meier", plot_kaplan_meier(self), caption, "kaplan_meier")]
        if self.kaplan_meier_genes is not None:
            plots[0].caption = f"The score includes the covariates, so the gap is not all due to the genes. {caption}"
            alone = "The same patients, grouped by the gene score without the covariates."
            plots.append(
                Plot("kaplan-meier-genes", plot_kaplan_meier(self, genes_only=True), alone, "kaplan_meier_genes")
            )
        return [Section("Risk groups", plots=plots, tables=[] if self.tests is None else [self._ratio_table()])]

    def _ratio_table(self) -> Table:
        rows, notes = self._with_drifts(), Footnotes()
        columns = {
            "Term": rows["term"].map(TERM_NAMES),
            "Hazard ratio": notes.cells(rows, ".2f", "hazard_ratio"),
            "p": rows["p"].map(p_value),
            "Schoenfeld p": rows["drift"].map(p_value),
        }
        more = (
            " The first p tests whether the ratio differs from 1. The Schoenfeld p tests proportional hazards: a small "
            "one means that the ratio changes over time."
        )
        more += self._test()
        caption = notes.caption(f"Hazard ratios for {event_name(self.origin)}", rows, more)
        return Table(caption, pd.DataFrame(columns), ["Term"], "hazard_ratios")

    def methods(self) -> list[str]:
        if self.tests is not None:
            test, kind = "log-rank test", "Hazard"
            if self.is_competing:
                test, kind = "test of their cumulative incidences (Gray 1988)", "Cause-specific hazard"
            return [
                f"Risk groups were compared by the {test}. {kind} ratios come from Cox models (Cox 1972) with Wald "
                "intervals. All intervals are 95%."
            ]
        split = "median" if self.settings.risk_groups == 2 else "tertiles"
        return [
            "For risk groups and ROC curves, each held-out score was turned into a percentile of the training "
            f"patients' scores, and averaged over any repeats; groups were split at the {split} of that scale."
        ]


def group_curves(groups: np.ndarray, outcome: Outcome, label: str) -> pd.DataFrame:
    """Only external curves get a band, since folds share patients."""
    curves = []
    for group in np.unique(groups):
        curve = survival_curve(outcome[groups == group])
        lower, upper = curve.band() if label == "external" else (np.nan, np.nan)
        curves.append(pd.DataFrame({"risk_group": group, **curve._asdict(), "lower": lower, "upper": upper}))
    table = pd.concat(curves, ignore_index=True).assign(evaluation=label)
    return table.assign(incidence=1 - table["survival"]) if outcome.competing.any() else table.drop(columns="competing")


def external_tests(scores: pd.DataFrame, covariates: np.ndarray, patients: Cohort) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables hazard_ratios and tests, from risk, gene_score and risk_group, and coded ``covariates`` (n, terms)."""
    groups, outcome, strata = scores["risk_group"].to_numpy(str), patients.outcome, patients.strata
    compared, tests = ["high", "middle"] if "middle" in groups else ["high"], []
    for name, test in {"gray": gray_test, "log_rank": log_rank_test}.items():
        if name == "log_rank" or outcome.competing.any():
            statistic, p = test(groups, outcome, strata)
            note = "at every event, the patients at risk all fall into one risk group" if np.isnan(p) else None
            tests.append((name, "high_vs_low" if len(compared) == 1 else "risk_groups", statistic, p, note))
    # With nobody at low risk, the other groups must not be compared with each other under its name.
    by_group = {f"{group}_vs_low": (groups == group) & ("low" in groups) for group in compared}
    designs = [pd.DataFrame(by_group), pd.DataFrame({"risk_per_sd": scores["risk"]})]
    if covariates.shape[1]:
        designs.append(pd.DataFrame(covariates).assign(gene_score_per_sd_adjusted=scores["gene_score"]))
    ratios = []
    for design in designs:
        drifts = proportional_hazards(design, list(map(str, design)), outcome, strata)
        for row in hazard_ratios(design, outcome, strata, patients.study).itertuples(index=False):
            if row.term.isdigit():  # a covariate
                continue
            note = "no patient is in the low-risk group" if row.term in by_group and "low" not in groups else row.note
            ratios.append(row._replace(note=note))
            reason = note if pd.isna(row.p) else "the events are too few to show a change over time"
            tests.append(("proportional_hazards", row.term, *drifts[row.term], reason))
    table = pd.DataFrame(tests, columns=TEST_COLUMNS).assign(evaluation="external")
    return pd.DataFrame(ratios).assign(evaluation="external"), table.assign(note=table["note"].where(table["p"].isna()))


@plot_of(
    RiskGroups,
    options="genes_only : bool\n    If the score includes covariates, group the patients by the gene score alone.",
)
def plot_kaplan_meier(result: Source, ax: Axes | None = None, *, genes_only: bool = False) -> Axes:
    """Survival of the held-out or external risk groups or, with a competing event, their cumulative incidence.

    The numbers at risk stand under the ticks, and follow ``ax.set_xlim`` and ``ax.set_xticks``.
    """
    from survsel.reporting.artists import NumbersAtRisk

    found = RiskGroups.of(result)
    test = "" if np.isnan(found.p) else f"; {found.test_name} {p_equals(found.p)}"
    table, title = found.kaplan_meier, "Risk groups"
    if found.kaplan_meier_genes is not None:
        title = "Risk groups from genes and covariates"
        if genes_only:
            table, title, test = found.kaplan_meier_genes, "Risk groups from the genes alone", ""
    ax, end = style.new_axes(ax), table["time"].max() or 1.0
    by_group = dict(list(table.groupby("risk_group")))
    curves = {group: by_group[group] for group in reversed(style.GROUP_LOOKS) if group in by_group}
    lines = [draw_curve(ax, curve, end, style.GROUP_LOOKS[group]) for group, curve in curves.items()]
    ylabel = curve_axes(ax, table, found.origin)
    ax.add_artist(NumbersAtRisk(curves))
    ends_high = max(curve["survival"][curve["time"] <= 0.65 * end].min() for curve in curves.values()) > 0.7
    corner = "upper left" if found.is_competing else "lower left" if ends_high else "upper right"
    labels = [f"{group.capitalize()} risk" for group in curves]
    style.add_legend(ax, lines, labels, corner)
    evaluation = evaluation_of(table) + test
    return style.labelled(ax, title, evaluation, time_label(found.origin), ylabel)


def curve_axes(ax: Axes, table: pd.DataFrame, origin: Origin) -> str:
    """Set the axes for the curves of this table, and return the label of the upright one."""
    style.time_axis(ax, table["time"].max() or 1.0, origin)
    ax.set(ylim=(0, 1.02), yticks=[0, 0.25, 0.5, 0.75, 1])
    if "incidence" in table:
        return f"Cumulative incidence of\n{event_name(origin)}"
    return survival_label(origin) + "\n(ignoring other deaths)" * has_other_deaths(origin)


def draw_curve(ax: Axes, curve: pd.DataFrame, end: float, look: dict[str, Any]) -> Any:
    heights, start = curve[["survival", "lower", "upper"]].to_numpy(float).T, 1.0
    if "incidence" in curve:
        heights, start = 1 - heights, 0.0
    (height, lower, upper), time, events = heights, curve["time"].to_numpy(), curve["events"].to_numpy()
    steps = (events > 0) | (time == time.max())
    censored = np.flatnonzero(-np.diff(curve["at_risk"], append=0) > events + curve.get("competing", 0))
    censored = censored[np.unique(np.round(time[censored] / end * CENSOR_PLACES), return_index=True)[1]]
    if not np.isnan(lower).all():
        ax.fill_between(time[steps], lower[steps], upper[steps], step="post", color=look["color"], **style.BAND)
    ax.plot(time[censored], height[censored], "|", color=look["color"], markersize=4, markeredgewidth=0.6)
    return ax.step(np.append(0, time[steps]), np.append(start, height[steps]), where="post", linewidth=1.4, **look)[0]
