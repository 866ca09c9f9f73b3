"""The reports of a selection and of a signature applied to a cohort."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from survsel.errors import counted
from survsel.evaluation.evidence import harrell_rows
from survsel.reporting import evidence_plots, gene_plots, signature_methods, signature_tables
from survsel.reporting.page import Page, Plot, Section, number
from survsel.reporting.panels import evaluation_of
from survsel.reporting.provenance import closing_sections, data_name
from survsel.reporting.results import Application, Result, Selection, Validation

_INTRODUCTIONS = {
    "cross-validated": (
        "The whole selection was rerun on part of the patients and scored on the rest, many times. The figures "
        "therefore estimate how a list found this way does in new patients like these."
    ),
    "external": "The signature was fixed on other patients, and nothing was refitted to these outcomes.",
    "apparent": (
        "These patients include some who chose the genes, so the figures are optimistic. They have no intervals, "
        "p-values or survival curves, which would mislead."
    ),
}


def selection_page(result: Selection, datasets: Sequence[Any]) -> Page:
    """The report of `validate`, or of `describe`, which holds no evidence."""
    signature, settings = result.signature, result.signature.provenance["settings"]
    methods = signature_methods.how_selected(signature)
    sections = [_genes_section(result), _search_section(result)]
    if isinstance(result, Validation):
        sections.insert(0, _evidence_section(result))
        methods += signature_methods.how_validated(vars(result.settings), bool(signature.terms))
        settings = settings | {name: value for name, value in vars(result.settings).items() if name != "random_state"}
        settings["seed of the folds"] = vars(result.settings)["random_state"]
        verdict = result.verdict
    else:
        methods.append("Its performance was not estimated.")
        verdict = "This list was not validated, and may be no better than chance.", "doubtful"
    page = _page(result, f"Gene list{data_name(datasets, 'for')}", verdict, sections)
    page.subtitle += f", {counted(signature.provenance['tuning']['candidates'], 'candidate gene')}"
    if isinstance(result, Validation) and not signature.terms:
        page.findings = [*page.findings, "No covariates were given, so it was not compared with a clinical model."]
    page.sections += closing_sections(datasets, methods, settings)
    return page


def application_page(result: Application, datasets: Sequence[Any]) -> Page:
    """The report of `apply`."""
    risks = Plot("risks", gene_plots.plot_risks(result), "The dotted line is the median risk of the training patients.")
    sections = [Section("The signature", plots=[risks, _coefficients(result)])]
    sections[0].tables = signature_tables.formula_tables(result.tables)
    verdict = "The patients were scored. Without outcomes, nothing here shows how well.", "neutral"
    if result.evaluation:
        sections.insert(0, _evidence_section(result))
        verdict = result.verdict
    page = _page(result, f"Signature applied{data_name(datasets, 'to')}", verdict, sections)
    methods = signature_methods.how_selected(result.signature)
    methods += signature_methods.how_applied(result)
    page.sections += closing_sections(datasets, methods, {})
    return page


def _page(result: Result, title: str, verdict: tuple[str, str], sections: list[Section]) -> Page:
    genes, patients = result.tables["genes"], result.tables["risk_scores"]
    events = counted(patients["event"].sum(), "event") if "event" in patients else "no outcomes"
    figures = [(f"{len(genes):,}", "gene" if len(genes) == 1 else "genes")]
    if "validation" in result.tables:
        ours = harrell_rows(result.tables["validation"]).loc["survsel"]
        figures.append((number(ours.estimate), f"Harrell's C, {ours.evaluation} (0.5 is chance)"))
        if pd.notna(ours.lower):
            figures.append((f"{ours.lower:.3f} to {ours.upper:.3f}", "its 95% interval"))
    subtitle, names = f"{counted(len(patients), 'patient')}, {events}", signature_tables.gene_names(genes)
    return Page(title, subtitle, *verdict, result.findings, sections, figures, names, result.warnings + result.notes)


def _evidence_section(result: Result) -> Section:
    tables, plots = result.tables, []
    evaluation = evaluation_of(tables["validation"])
    band = "" if evaluation == "apparent" else " The band is survsel's pointwise 95% interval."
    if "kaplan_meier" in tables:
        plots.append(Plot("kaplan-meier", evidence_plots.plot_kaplan_meier(result), _curves_caption(result)))
    if pd.notna(harrell_rows(result.tables["validation"]).estimate["survsel"]):
        caption = "C is the chance that, of two patients, the one with the earlier event has the higher risk."
        caption += " Lines are 95% intervals." * (evaluation != "apparent")
        caption += " Each grey dot is one random list of the same size." * ("random_lists" in tables)
        plots.append(Plot("comparison", evidence_plots.plot_comparison(result), caption))
    if tables["over_time"].query("metric == 'auc'")["estimate"].notna().any():
        caption = f"How well risk separates those who have had the event by each time from those who have not.{band}"
        plots.append(Plot("auc", evidence_plots.plot_auc(result), caption))
    if "calibration" in tables and tables["calibration"]["observed"].notna().any():
        caption = (
            "Patients are grouped by predicted survival. Each group's Kaplan-Meier estimate, with its 95% interval, "
            "lies on the dotted line if the predictions are right."
        )
        plots.append(Plot("calibration", evidence_plots.plot_calibration(result), caption))
    introduction = _INTRODUCTIONS[evaluation]
    if result.signature.terms:
        introduction += " Risk includes the covariates, so only the gap to the clinical model is due to the genes."
    shown = [
        *signature_tables.methods_table(tables),
        *signature_tables.hazard_ratio_table(tables),
        signature_tables.measures_table(tables),
    ]
    return Section("How well it predicts", [introduction], plots=plots, tables=shown)


def _curves_caption(result: Result) -> str:
    if not isinstance(result, Validation):
        return "Groups are split at the cut-off fixed in training. Bands are 95% intervals, and ticks mark censoring."
    test = (
        "The p-value comes from permutations that reran the whole selection."
        if result.p_values
        else "A log-rank test would be invalid, since folds share training patients; --permutations gives a p-value."
    )
    return f"Each patient was placed by models that never saw them. Ticks mark censoring. {test}"


def _coefficients(result: Result) -> Plot:
    caption = (
        "Orange genes raise the risk as they rise, and blue ones lower it. There are no intervals or p-values, since "
        "the training patients also chose the genes."
    )
    return Plot("coefficients", gene_plots.plot_coefficients(result), caption)


def _genes_section(result: Selection) -> Section:
    plots = [_coefficients(result)]
    if isinstance(result, Validation):
        caption = "Correlated genes stand in for each other, so a list can predict steadily while its members change."
        plots.append(Plot("frequencies", gene_plots.plot_frequencies(result), caption))
    caption = "The order is computed from these genes, so even noise shows a gradient. It is no evidence of prediction."
    if len(result.tables["risk_scores"]) > gene_plots.MOST_COLUMNS:
        caption += " Each column is the mean of neighbouring patients."
    plots.append(Plot("heat-map", gene_plots.plot_heat_map(result), caption))
    if "size_curve" in result.tables:
        caption = (
            "Lists of each length were grown by forward selection inside every fold. The band is a pointwise 95% "
            "interval; the best point, picked by eye, is optimistic."
        )
        plots.append(Plot("size-curve", evidence_plots.plot_size_curve(result), caption))
    return Section("The genes", plots=plots, tables=signature_tables.formula_tables(result.tables))


def _search_section(result: Selection) -> Section:
    caption = "The search on all patients, before any refinement. A better fit need not predict better."
    plot = Plot("search", gene_plots.plot_search(result), caption)
    return Section("The search", plots=[plot], tables=[signature_tables.steps_table(result.tables)])
