"""The sections on how well a score predicts, in held-out patients or in other cohorts."""

import pandas as pd

from survsel.evaluation.by_cohort import POOLED, RATIO
from survsel.evaluation.evidence import harrell_rows
from survsel.evaluation.held_out import OURS
from survsel.reporting import evidence_plots, evidence_tables, forest_plots, horizon_plots
from survsel.reporting.page import Plot, Section
from survsel.reporting.plot_parts import evaluation_of
from survsel.reporting.results import Result, Validation
from survsel.reporting.survival_plots import plot_kaplan_meier

_INTRODUCTIONS = {
    "cross-validated": (
        "The whole method was rerun on part of the patients and scored on the rest, many times. The figures "
        "therefore estimate how a model found this way does in new patients like these."
    ),
    "cohorts": (
        "Each cohort was left out in turn, and scored by a model that was found afresh in the others. The figures "
        "therefore estimate how a model found this way does in a new cohort."
    ),
    "external": "The signature was fixed on other patients, and nothing was refitted to these outcomes.",
    "apparent": (
        "These patients include some who chose the genes, so the figures are optimistic. They have no intervals, "
        "p-values or survival curves, which would mislead."
    ),
}


def _has(result: Result, table: str, column: str) -> bool:
    return table in result.tables and result.tables[table][column].notna().any()


def ranking_section(result: Result) -> Section:
    tables, plots = result.tables, _curves(result)
    evaluation = evaluation_of(tables["validation"].head(1))
    if pd.notna(harrell_rows(tables["validation"]).estimate[OURS]):
        caption = "C is the chance that, of two patients, the one with the earlier event has the higher risk."
        if evaluation != "apparent":
            caption += " Lines are 95% intervals."
        if "random_lists" in tables:
            caption += " Each grey dot is one random list of the same size."
        plots.append(Plot("comparison", evidence_plots.plot_comparison(result), caption, "validation"))
    over_time = tables["over_time"]
    if over_time["estimate"][over_time["metric"] == "auc"].notna().any():
        caption = "How well risk separates those who have had the event by each time from those who have not."
        if evaluation != "apparent":
            caption += " The band is survsel's pointwise 95% interval."
        plots.append(Plot("auc", evidence_plots.plot_auc(result), caption, "over_time"))
    if _has(result, "roc", "true_positive_rate"):
        caption = (
            "Of those who have had the event by each horizon, the share above a cut-off, against that share of those "
            "who have not. The curves pool all the patients, so their areas can differ from the table's AUC."
        )
        plots.append(Plot("roc", horizon_plots.plot_roc(result), caption, "roc"))
    is_left_out = isinstance(result, Validation) and result.settings.scheme == "cohorts"
    introduction = _INTRODUCTIONS["cohorts" if is_left_out else evaluation]
    if (tables["validation"]["method"] == "clinical").any():
        introduction += " Risk includes the covariates, so only the gap to the clinical model is due to the genes."
    shown = [evidence_tables.methods_table(tables), evidence_tables.measures_table(tables, result.origin)]
    if "hazard_ratios" in tables:
        shown.insert(1, evidence_tables.hazard_ratio_table(tables, result.origin))
    return Section("How well it predicts", [introduction], plots=plots, tables=shown)


def _curves(result: Result) -> list[Plot]:
    if "kaplan_meier" not in result.tables:
        return []
    if not isinstance(result, Validation):
        caption = "The cut-offs are under The formula. Bands are 95% intervals, and ticks mark censoring."
    else:
        caption = "Each patient was placed by models that never saw them. Ticks mark censoring. "
        if result.p_values:
            caption += "The p-value is for the upper against the lower half, from permutations that reran everything."
        else:
            caption += "A log-rank test would be invalid, since folds share patients; --permutations gives a p-value."
    if "cohort" in result.tables["risk_scores"]:
        caption += " The cohorts are pooled."
    if "kaplan_meier_genes" not in result.tables:
        return [Plot("kaplan-meier", plot_kaplan_meier(result), caption, "kaplan_meier")]
    caption = f"The score includes the covariates, so the gap is not all due to the genes. {caption}"
    alone = "The same patients, grouped by the gene score without the covariates."
    return [
        Plot("kaplan-meier", plot_kaplan_meier(result), caption, "kaplan_meier"),
        Plot("kaplan-meier-genes", plot_kaplan_meier(result, genes_only=True), alone, "kaplan_meier_genes"),
    ]


def probability_sections(result: Result) -> list[Section]:
    plots = []
    if _has(result, "calibration", "observed"):
        caption = (
            "Patients are grouped by predicted survival. Each group's Kaplan-Meier estimate, with its 95% interval, "
            "lies on the dotted line if the predictions are right."
        )
        plots.append(Plot("calibration", horizon_plots.plot_calibration(result), caption, "calibration"))
    if _has(result, "decision_curve", "net_benefit"):
        caption = (
            "The net benefit of treating the patients whose predicted risk reaches a threshold. A model is of use at "
            "the thresholds where its curve lies above the others."
        )
        plots.append(Plot("decision-curve", horizon_plots.plot_decision_curve(result), caption, "decision_curve"))
    if not plots:
        return []
    table = evidence_tables.expected_table(result.tables["expected_events"], result.origin)
    return [Section("Survival probabilities", plots=plots, tables=[table])]


def cohort_sections(result: Result) -> list[Section]:
    table = result.tables.get("by_cohort")
    if table is None or table["cohort"].nunique() < 2:
        return []
    caption = "Lines are 95% intervals."
    if (table["cohort"] == POOLED).any():
        caption += (
            " The diamond is the random-effects summary. From three cohorts on, a black line through it shows where a "
            "new cohort's figure should lie; its ends are written beside it."
        )
    plots = [Plot("forest", forest_plots.plot_forest(result), caption, "by_cohort")]
    if table["estimate"][table["metric"] == RATIO].notna().any():
        ax = forest_plots.plot_forest(result, metric=RATIO)
        caption = "The same for the hazard ratio, per standard deviation of the score within each cohort."
        plots.append(Plot("forest-hazard-ratio", ax, caption, "by_cohort"))
    return [Section("Each cohort", plots=plots, tables=[evidence_tables.cohort_table(table)])]


def adjustment_sections(result: Result) -> list[Section]:
    tables = result.tables
    if "multivariable" not in tables:
        return []
    shown = [evidence_tables.regression_table(tables, result.origin), evidence_tables.gain_table(tables)]
    return [Section("Beside clinical variables", tables=shown)]


def subgroup_sections(result: Result) -> list[Section]:
    if "subgroups" not in result.tables:
        return []
    caption = (
        "Lines are 95% intervals, with events and patients in brackets. Only the interaction test says "
        "whether the subgroups really differ."
    )
    plot = Plot("subgroups", forest_plots.plot_subgroups(result), caption, "subgroups")
    return [Section("Subgroups", plots=[plot], tables=[evidence_tables.subgroup_table(result.tables["subgroups"])])]


def patient_sections(result: Result) -> list[Section]:
    tables, shown = result.tables, []
    if "characteristics" in tables:
        shown.append(evidence_tables.characteristics_table(tables["characteristics"], result.origin))
    if len(tables.get("exclusions", ())) > 1:
        shown.append(evidence_tables.exclusion_table(tables["exclusions"]))
    elif shown and "exclusions" in tables:
        shown[0].caption += " No sample that was given to the analysis was left out."
    return [Section("The patients", tables=shown)] if shown else []
