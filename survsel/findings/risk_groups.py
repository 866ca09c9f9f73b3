"""The risk groups' survival curves and, in a new cohort, their hazard ratios and tests."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from survsel.cohort.cohort import Cohort
from survsel.cohort.outcome import Outcome
from survsel.evaluation.assessment import (
    TEST_COLUMNS,
)
from survsel.evaluation.held_out import given
from survsel.metrics.cox_model import cox_model, per_sd
from survsel.metrics.kaplan_meier import log_rank_test, survival_curve
from survsel.model.covariates import code
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, plot_of
from survsel.reporting.page import Footnotes, Plot, Section, Table
from survsel.reporting.style import Axes
from survsel.reporting.wording import (
    TERM_NAMES,
    evaluation_of,
    event_name,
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
        curves = _curves(groups, patients.outcome, assessed.label)
        found = cls(run.origin, run.settings, curves, run.p_values.get("log_rank", np.nan))
        terms = run.signature.terms if run.signature and not run.settings.genes_only else []
        if terms:
            by_genes = assessed.groups(run.settings.risk_groups, of_genes=True)
            found.kaplan_meier_genes = _curves(by_genes, patients.outcome, assessed.label)
        if assessed.label == "external":
            said = pd.DataFrame({name: assessed.means(name) for name in ("risk", "gene_score")})
            # A standard deviation is that within a cohort, whatever the differences between platforms.
            scores = said.groupby(patients.study).transform(per_sd).assign(risk_group=groups)
            found.hazard_ratios, found.tests = external_tests(scores, code(patients.clinical, terms), patients)
            found.p = found.tests["p"].iloc[0]
        return found

    def _with_drifts(self) -> pd.DataFrame:
        drifts = given(self.tests).query("test == 'proportional_hazards'")
        return given(self.hazard_ratios).assign(drift=drifts["p"].to_numpy())

    def sentences(self) -> list[str]:
        sentences = []
        for _, row in (
            self._with_drifts().query(f"term in {list(_RATIOS)}").iterrows() if self.tests is not None else ()
        ):
            ratio = f"none, since {row.note}" if pd.isna(row.hazard_ratio) else ratio_with_interval(row)
            sentence = f"Hazard ratio {_RATIOS[row.term]}: {ratio}."
            if row.drift < 0.05:
                sentence += f" It seems to change over time (test of proportional hazards, {p_equals(row.drift)})."
            sentences.append(sentence)
        return sentences

    def sections(self) -> list[Section]:
        caption = "Each patient was placed by models that never saw them. Ticks mark censoring. "
        if self.settings.scheme == "external":
            caption = "The cut-offs are under The formula. Bands are 95% intervals, and ticks mark censoring."
        elif self.settings.permutations:
            caption += "The p-value is for the upper against the lower half, from permutations that reran everything."
        else:
            caption += "A log-rank test would be invalid, since folds share patients; --permutations gives a p-value."
        caption += " The cohorts are pooled." if len(self.settings.cohorts) > 1 else ""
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
            "Wald p": rows["p"].map(p_value),
            "Schoenfeld p": rows["drift"].map(p_value),
        }
        more = (
            " The Wald p tests whether the ratio differs from 1. The Schoenfeld p tests proportional hazards: a small "
            "one means that the ratio changes over time."
        )
        caption = notes.caption(f"Hazard ratios for {event_name(self.origin)}", rows, more)
        return Table(caption, pd.DataFrame(columns), ["Term"], "hazard_ratios")

    def methods(self) -> list[str]:
        if self.tests is not None:
            return [
                "Risk groups were compared by the log-rank test. Hazard ratios come from Cox models (Cox 1972) with "
                "Wald intervals, and proportional hazards were tested on Schoenfeld residuals. All intervals are 95%."
            ]
        split = "median" if self.settings.risk_groups == 2 else "tertiles"
        return [
            "For risk groups and ROC curves, each held-out score was turned into a percentile of the training "
            f"patients' scores, and averaged over any repeats; groups were split at the {split} of that scale."
        ]


def _curves(groups: np.ndarray, outcome: Outcome, label: str) -> pd.DataFrame:
    """Only external curves get a band, since folds share patients."""
    curves = []
    for group in np.unique(groups):
        curve = survival_curve(outcome[groups == group])
        lower, upper = curve.band() if label == "external" else (np.nan, np.nan)
        curves.append(pd.DataFrame({"risk_group": group, **curve._asdict(), "lower": lower, "upper": upper}))
    return pd.concat(curves, ignore_index=True).assign(evaluation=label)


def external_tests(scores: pd.DataFrame, covariates: np.ndarray, patients: Cohort) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables hazard_ratios and tests, from risk, gene_score and risk_group, and coded ``covariates`` (n, terms)."""
    groups = scores["risk_group"].to_numpy(str)
    compared = ["high", "middle"] if "middle" in groups else ["high"]
    statistic, p = log_rank_test(groups, patients.outcome, patients.strata)
    note = "at every event, the patients at risk all fall into one risk group" if np.isnan(p) else None
    tests = [("log_rank", "high_vs_low" if len(compared) == 1 else "risk_groups", statistic, p, note)]
    # With nobody at low risk, the other groups must not be compared with each other under its name.
    by_group = {f"{group}_vs_low": (groups == group) & ("low" in groups) for group in compared}
    designs = [pd.DataFrame(by_group), pd.DataFrame({"risk_per_sd": scores["risk"]})]
    if covariates.shape[1]:
        designs.append(pd.DataFrame(covariates).assign(gene_score_per_sd_adjusted=scores["gene_score"]))
    ratios = []
    for design in designs:
        model = cox_model(design, patients.outcome, patients.strata)
        for row, drift in zip(model.table().itertuples(index=False), model.schoenfeld, strict=True):
            if row.term.isdigit():  # a covariate
                continue
            note = "no patient is in the low-risk group" if row.term in by_group and "low" not in groups else row.note
            ratios.append(row._replace(note=note))
            if np.isnan(drift) and pd.isna(note):
                note = "the events all happened at one time"
            tests.append(("proportional_hazards", row.term, drift, chdtrc(1, drift), note))
    return pd.DataFrame(ratios).assign(evaluation="external"), pd.DataFrame(tests, columns=TEST_COLUMNS).assign(
        evaluation="external"
    )


@plot_of(
    RiskGroups,
    options="genes_only : bool\n    If the score includes covariates, group the patients by the gene score alone.",
)
def plot_kaplan_meier(result: Source, ax: Axes | None = None, *, genes_only: bool = False) -> Axes:
    """Survival of the held-out or external risk groups.

    The numbers at risk stand under the ticks, and follow ``ax.set_xlim`` and ``ax.set_xticks``.
    """
    from survsel.reporting.artists import NumbersAtRisk

    found = RiskGroups.of(result)
    test = "" if np.isnan(found.p) else f"; {'permutation' if found.tests is None else 'log-rank'} {p_equals(found.p)}"
    table, title = found.kaplan_meier, "Risk groups"
    if found.kaplan_meier_genes is not None:
        title = "Risk groups from genes and covariates"
        if genes_only:
            table, title, test = found.kaplan_meier_genes, "Risk groups from the genes alone", ""
    ax, end = style.new_axes(ax), table["time"].max() or 1.0
    by_group = dict(list(table.groupby("risk_group")))
    curves = {group: by_group[group] for group in reversed(style.GROUP_LOOKS) if group in by_group}
    lines = [_draw_curve(ax, curve, end, style.GROUP_LOOKS[group]) for group, curve in curves.items()]
    style.time_axis(ax, end, found.origin)
    ax.set(ylim=(0, 1.02), yticks=[0, 0.25, 0.5, 0.75, 1])
    ax.add_artist(NumbersAtRisk(curves))
    ends_high = max(curve["survival"][curve["time"] <= 0.65 * end].min() for curve in curves.values()) > 0.7
    labels = [f"{group.capitalize()} risk" for group in curves]
    style.add_legend(ax, lines, labels, "lower left" if ends_high else "upper right")
    evaluation = evaluation_of(table) + test
    return style.labelled(ax, title, evaluation, time_label(found.origin), survival_label(found.origin))


def _draw_curve(ax: Axes, curve: pd.DataFrame, end: float, look: dict[str, Any]) -> Any:
    time, survival, events = (curve[name].to_numpy() for name in ("time", "survival", "events"))
    steps = (events > 0) | (time == time.max())
    censored = np.flatnonzero(-np.diff(curve["at_risk"], append=0) > events)
    censored = censored[np.unique(np.round(time[censored] / end * CENSOR_PLACES), return_index=True)[1]]
    if curve["lower"].notna().any():
        ax.fill_between(
            time[steps], curve["lower"][steps], curve["upper"][steps], step="post", color=look["color"], **style.BAND
        )
    ax.plot(time[censored], survival[censored], "|", color=look["color"], markersize=4, markeredgewidth=0.6)
    return ax.step(np.append(0, time[steps]), np.append(1, survival[steps]), where="post", linewidth=1.4, **look)[0]
