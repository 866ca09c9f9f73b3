"""One HTML file for any result."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.dataset import Dataset
from survsel.errors import InputError, counted
from survsel.reporting.anonymity import remove_patients
from survsel.reporting.closing_sections import closing_sections, files_section
from survsel.reporting.finding import Finding
from survsel.reporting.page import Page, Section, Table, write_page
from survsel.reporting.results import Application, Result, Selection
from survsel.reporting.wording import endpoint_name, gene_names, number, span
from survsel.storage.files import PathName
from survsel.storage.folder import RECORD, read_record

MOST_NAMES = 40


def write_report(
    result: Any,
    path: PathName,
    data: Any = None,
    *,
    plots: PathName | None = None,
    n_jobs: int | None = 1,
) -> Path:
    """Write a report that needs no other file and no network, and names no patient.

    Parameters
    ----------
    result
        What `validate`, `describe`, `apply`, `compare` or `reproduce` returned.
    path : path
        The HTML file. An earlier one is replaced once the new one is whole.
    data : Dataset or list of Dataset, optional
        From ``load`` or ``read_cohort``; adds the account of how it was read, and its citation.
    plots : path, optional
        A folder for the figures: each as SVG and as PNG at 300 dpi, and all as the pages of one PDF.
    n_jobs : int
        Threads that compress the PNG files; -1 is one for each core.

    Returns
    -------
    Path
        That of the page.

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> result = survsel.validate(survsel.CoxSelector(), load("nsbcd"), repeats=1)
    >>> survsel.write_report(result, "results/report.html", plots="results/plots").name
    'report.html'
    """
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Name the file, such as {Path(path, 'report.html')}.")
    datasets = [] if data is None else list(data) if isinstance(data, list | tuple) else [data]
    if not all(isinstance(one, Dataset) for one in datasets):
        raise InputError("data must be what load or read_cohort returned, or a list of such. It can be left out.")
    record = read_record(Path(path).parent)
    write_page(page_of(result, datasets, record.files if record else ()), path, plots, n_jobs)
    return Path(path)


def page_of(result: Any, datasets: Sequence[Dataset] = (), files: Sequence[str] = ()) -> Page:
    """``files`` are those that the run has written, which may be more than its tables."""
    page = _result_page(result, datasets) if isinstance(result, Result) else _study_page(result, datasets)
    others = [name for name in (*files, RECORD) if "/" not in name and name != "report.html"]
    page.sections.append(files_section(result.tables, others, getattr(result, "signature", None)))
    named = [table["sample"] for table in result.tables.values() if "sample" in table]
    named += [one.X.index for data in datasets for one in (data, *data.cohorts.values())]
    remove_patients(page, (name for names in named for name in np.ravel(names)))
    return page


def _study_page(result: Any, datasets: Sequence[Dataset]) -> Page:
    # Studies need scipy.stats, which the other reports should not wait for.
    from survsel.reporting.study_page import study_page
    from survsel.studies.results import Study

    if not isinstance(result, Study):
        raise InputError(
            f"A report is made from the result of validate, describe, apply, compare or reproduce, not from a "
            f"{type(result).__name__}. For a fitted CoxSelector, pass describe(selector, X, y)."
        )
    return study_page(result, datasets)


def _result_page(result: Result, datasets: Sequence[Dataset]) -> Page:
    """The verdict, the list and the headline figure, then what each finding shows and how it was measured."""
    evidence, paragraphs = list(result.evidence), ("patients", "signature", "performance")
    methods = [[text for one in evidence if one.paragraph == name for text in one.methods()] for name in paragraphs]
    if result.settings.scheme == "none":
        methods[-1].append("Its performance was not estimated in these patients.")
    sections = _sections(evidence)
    if isinstance(result, Selection) and result.tests is not None:
        tests = [one for one in result.tests.evidence if one.paragraph != "signature"]
        opening = "Test cohorts lent only the names of their genes to the selection."
        methods.append(
            [opening, *(text for one in sorted(tests, key=lambda one: one.paragraph) for text in one.methods())]
        )
        sections += map(_of_test_cohorts, _sections([one for one in tests if one.joined(one) is None]))
    sections += closing_sections(
        datasets, methods, {key: work for one in evidence for key, work in one.references.items()}
    )
    page = Page(*_heading(result), *result.verdict, result.highlights, sections)
    if not (overview := result.overview).empty:
        caption = (
            "Harrell's C, for which chance gives 0.5, with 95% intervals. A lead is this list's C less the other's."
        )
        page.overview = Table(
            caption, overview.rename_axis("Method").reset_index(), ["Method"], "validation differences"
        )
    if others := [sentence for sentence in result.findings if sentence not in result.highlights]:
        sections.insert(0, Section("The figures in words", points=others))
    page.notes, page.warnings, page.advice, figures = result.notes, result.warnings, result.advice, []
    if count := len(result.genes):
        page.names = gene_names(result.tables["genes"].head(MOST_NAMES))
        page.names += [f"and {count - MOST_NAMES:,} more"] if count > MOST_NAMES else []
        figures.append(tuple(counted(count, "feature" if "predictions" in result.tables else "gene").split()))
    if "validation" in result.tables and overview.empty:
        ours = result.summary.query("method == 'survsel' and metric in ('harrell_c', 'accuracy')").iloc[0]
        measure = "accuracy, {}" if ours.metric == "accuracy" else "Harrell's C, {} (0.5 is chance)"
        figures.append((number(ours.estimate), measure.format(ours.evaluation)))
        if pd.notna(ours.lower):
            figures.append((span(ours.lower, ours.upper), "its 95% interval"))
    page.figures = figures
    return page


def _heading(result: Result) -> tuple[str, str]:
    """The title and the line under it."""
    origin, name = result.origin, result.origin.name
    if "predictions" in result.tables:
        rows = result.tables["predictions"]
        size = f"{counted(len(rows), 'sample')} in {rows['label'].nunique()} classes"
        return f"Feature selection for {name}" if name else "Feature selection", size
    scores = result.tables["risk_scores"]
    if "cohort" in scores and scores["cohort"].nunique() > 1:
        name = counted(scores["cohort"].nunique(), "cohort")
    subject, joint = ("Gene list" if result.genes else "Survival model"), "for"
    if isinstance(result, Application):
        subject, joint = "Signature applied", "to"
    size = f"{counted(len(scores), 'patient')}, no outcomes"
    if "event" in scores:
        endpoint = endpoint_name(origin) if origin.endpoint else "endpoint not stated"
        unit = f"time in {origin.time_unit}" if origin.time_unit else "unit of time not stated"
        size = f"{counted(len(scores), 'patient')}, {counted(int(scores['event'].sum()), 'event')}; {endpoint}, {unit}"
    if isinstance(result, Application) and (source := result.signature.origin.name):
        size += f". Trained on {source}."
    return f"{subject} {joint} {name}" if name else subject, size


def _sections(evidence: Sequence[Finding]) -> list[Section]:
    sections: dict[str, Section] = {}
    for section in (section for finding in evidence for section in finding.sections()):
        if (first := sections.setdefault(section.heading, section)) is not section:
            first.paragraphs += section.paragraphs
            first.plots += section.plots
            first.tables += section.tables
    return [section for section in sections.values() if section.plots or section.tables]


def _of_test_cohorts(section: Section) -> Section:
    section.heading = f"Test cohorts: {section.heading.lower()}"
    for plot in section.plots:
        plot.name, plot.source = f"test-{plot.name}", f"test_{plot.source}"
    for table in section.tables:
        table.source = f"test_{table.source}"
    return section
