"""The reports of a selection and of a signature applied to new cohorts."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from survsel.errors import counted
from survsel.reporting import evidence_sections, selection_methods, validation_methods
from survsel.reporting.closing_sections import closing_sections
from survsel.reporting.formula_section import formula_section, nomogram_section
from survsel.reporting.gene_sections import gene_sections, panel_sections
from survsel.reporting.page import Page, Section
from survsel.reporting.results import Application, Result, Selection, Validation
from survsel.reporting.wording import endpoint_name, gene_names, number

MOST_NAMES = 40


def selection_page(result: Selection, datasets: Sequence[Any]) -> Page:
    """The report of `validate`, or of `describe`, which holds no evidence."""
    name = "Gene list" if "genes" in result.tables else "Survival model"
    page = first_screen(result, _title(name, "for", result), _cohort(result))
    page.sections = _sections(result)
    if result.signature is None:
        selected = [f"The model was {validation_methods.estimator_in_words(result.selector)}."]
    else:
        selected = selection_methods.how_selected(result.signature, result.tables.get("steps"))
        if candidates := result.signature.provenance.get("tuning", {}).get("candidates"):
            page.subtitle += f"; {counted(candidates, 'candidate gene')}"
    methods = [selection_methods.patients(result), selected]
    if isinstance(result, Validation):
        methods.append(validation_methods.how_validated(result))
        if result.signature is not None and not result.signature.terms and "multivariable" not in result.tables:
            page.findings = [*page.findings, "No covariates were given, so it was not compared with a clinical model."]
    elif result.tests is None:
        selected.append("Its performance was not estimated.")
    if result.tests is not None:
        opening = "Test cohorts lent only the names of their genes to the selection."
        applied = validation_methods.how_applied(result.tests, result.tables)
        methods.append([opening, *selection_methods.patients(result.tests), *applied])
    page.sections += closing_sections(datasets, methods)
    return page


def application_page(result: Application, datasets: Sequence[Any]) -> Page:
    """The report of `apply`."""
    source = selection_methods.trained_on(result.signature)
    training = f"Trained on {source}" if source else "The signature does not record what it was trained on"
    page = first_screen(result, _title("Signature applied", "to", result), f"{_cohort(result)}. {training}.")
    methods = [
        validation_methods.training_of(result) + selection_methods.how_selected(result.signature),
        selection_methods.patients(result) + validation_methods.how_applied(result, result.tables),
    ]
    page.sections = _sections(result) + closing_sections(datasets, methods)
    return page


def first_screen(result: Result, title: str, subtitle: str, noun: str = "gene") -> Page:
    """A page with the verdict, the list and the headline figure, and as yet no sections."""
    page = Page(title, subtitle, *result.verdict, [*result.findings], [], notes=result.notes, warnings=result.warnings)
    page.advice, figures = result.advice, []
    if "genes" in result.tables:
        genes = result.tables["genes"]
        page.names = gene_names(genes.head(MOST_NAMES))
        if len(genes) > MOST_NAMES:
            page.names = [*page.names, f"and {len(genes) - MOST_NAMES:,} more"]
        figures.append((f"{len(genes):,}", noun if len(genes) == 1 else f"{noun}s"))
    if "validation" in result.tables:
        rows = result.tables["validation"]
        ours = rows[(rows["method"] == "survsel") & rows["metric"].isin(["harrell_c", "accuracy"])].iloc[0]
        measure = "accuracy, {}" if ours.metric == "accuracy" else "Harrell's C, {} (0.5 is chance)"
        figures.append((number(ours.estimate), measure.format(ours.evaluation)))
        if pd.notna(ours.lower):
            figures.append((f"{ours.lower:.3f} to {ours.upper:.3f}", "its 95% interval"))
    page.figures = figures
    return page


def _title(subject: str, joined_by: str, result: Result) -> str:
    scores = result.tables["risk_scores"]
    cohorts = scores["cohort"].nunique() if "cohort" in scores else 1
    name = counted(cohorts, "cohort") if cohorts > 1 else result.origin.name
    return f"{subject} {joined_by} {name}" if name else subject


def _cohort(result: Result) -> str:
    scores, origin = result.tables["risk_scores"], result.origin
    patients = counted(len(scores), "patient")
    if "event" not in scores:
        return f"{patients}, no outcomes"
    endpoint = endpoint_name(origin) if origin.endpoint else "endpoint not stated"
    unit = f"time in {origin.time_unit}" if origin.time_unit else "unit of time not stated"
    return f"{patients}, {counted(int(scores['event'].sum()), 'event')}; {endpoint}, {unit}"


def _sections(result: Result) -> list[Section]:
    sections = evidence_sections.cohort_sections(result)
    if "validation" in result.tables:
        sections.append(evidence_sections.ranking_section(result))
    sections += evidence_sections.adjustment_sections(result) + evidence_sections.subgroup_sections(result)
    if result.signature is not None:
        sections.append(formula_section(result, result.signature))
    if "nomogram" in result.tables:
        sections.append(nomogram_section(result))
    sections += evidence_sections.probability_sections(result) + evidence_sections.patient_sections(result)
    if isinstance(result, Selection) and result.tests is not None:
        sections += _test_sections(result.tests)
    return sections + gene_sections(result) + panel_sections(result)


def _test_sections(tests: Application) -> list[Section]:
    """The figures that test cohorts do not share with the training cohorts, under names of their own."""
    sections = [evidence_sections.ranking_section(tests)] if "validation" in tests.tables else []
    sections += evidence_sections.subgroup_sections(tests) + evidence_sections.probability_sections(tests)
    sections += evidence_sections.patient_sections(tests)
    for section in sections:
        section.heading = f"Test cohorts: {section.heading.lower()}"
        for plot in section.plots:
            plot.name, plot.source = f"test-{plot.name}", f"test_{plot.source}"
        for table in section.tables:
            table.source = f"test_{table.source}"
    return sections
