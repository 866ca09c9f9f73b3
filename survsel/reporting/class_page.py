"""The report of a selection for class labels."""

from collections.abc import Sequence
from typing import Any

from survsel.errors import counted
from survsel.reporting.evidence_plots import plot_comparison
from survsel.reporting.gene_plots import plot_frequencies, plot_search
from survsel.reporting.page import Page, Plot, Section, with_interval
from survsel.reporting.panels import METHOD_NAMES
from survsel.reporting.provenance import closing_sections, data_name, optimizer_in_words
from survsel.reporting.results import Selection, Validation
from survsel.reporting.signature_tables import gene_names, gene_table


def class_page(result: Selection, datasets: Sequence[Any]) -> Page:
    features, rows = result.tables["genes"], result.tables["predictions"]
    apparent = (rows["label"] == rows["apparent_prediction"]).mean()
    search = Plot("search", plot_search(result), "The search on all rows. A lower loss need not predict better.")
    chosen = Section("The features", plots=[search], tables=[gene_table(features, "The selection.", "Feature")])
    page = Page(
        f"Feature selection{data_name(datasets, 'for')}",
        f"{counted(len(rows), 'row')} in {rows['label'].nunique()} classes",
        "This selection was not validated, and may be no better than guessing.",
        "doubtful",
        [f"Apparent accuracy is {apparent:.3f}. It is optimistic, since the same rows chose the features."],
        [chosen],
        [(f"{len(features):,}", "feature" if len(features) == 1 else "features")],
        gene_names(features),
    )
    if "validation" in result.tables:
        _add_evidence(page, result)
    settings = result.selector.get_params()
    page.sections += closing_sections(datasets, _methods(result), settings)
    return page


def _add_evidence(page: Page, result: Selection) -> None:
    figures = result.tables["validation"].set_index("method")
    ours = figures.loc["survsel"]
    if ours.lower > figures.estimate["largest_class"]:
        page.verdict, page.tone = "The features classify held-out rows better than guessing the largest class.", "found"
    else:
        page.verdict = "No reliable signal was found: the features do not clearly beat guessing the largest class."
    interval = (f"{ours.lower:.3f} to {ours.upper:.3f}", "its 95% interval")
    page.figures = [*page.figures, (f"{ours.estimate:.3f}", "accuracy, cross-validated"), interval]
    page.findings = [
        f"{METHOD_NAMES[method]}: cross-validated accuracy {with_interval(row.estimate, row.lower, row.upper)}."
        for method, row in figures.iterrows()
    ] + list(page.findings)
    plots = [
        Plot(
            "comparison", plot_comparison(result), "Features were chosen afresh in each fold. Lines are 95% intervals."
        ),
        Plot("frequencies", plot_frequencies(result), "How often the folds chose each feature of the final selection."),
    ]
    page.sections.insert(0, Section("How well it predicts", plots=plots))


def _methods(result: Selection) -> list[str]:
    settings = result.selector.get_params()
    search = (
        "Features were selected to minimise a weighted sum of the leave-one-out error of a nearest-neighbour "
        f"classifier and the share of features used. Subsets were searched with "
        f"{optimizer_in_words(settings['optimizer'].lower())}, using a population of {settings['population']} for "
        f"{counted(settings['iterations'], 'iteration')}."
    )
    if not isinstance(result, Validation):
        return [search, "Its performance was not estimated."]
    return [
        search,
        f"Accuracy was estimated by {counted(result.settings.repeats, 'repeat')} of stratified "
        f"{result.settings.folds}-fold "
        "cross-validation that reran the selection in each fold, with Wilson 95% intervals that count each row once.",
    ]
