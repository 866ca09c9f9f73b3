"""The report of a selection for class labels."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from survsel.errors import counted
from survsel.optimizers import optimizer_name
from survsel.reporting.closing_sections import closing_sections, optimizer_in_words
from survsel.reporting.evidence_plots import plot_comparison
from survsel.reporting.formula_section import MOST_GENES
from survsel.reporting.gene_plots import plot_frequencies, plot_search
from survsel.reporting.page import Page, Plot, Section, Table
from survsel.reporting.results import Selection, Validation
from survsel.reporting.signature_page import first_screen
from survsel.reporting.validation_methods import splits_in_words
from survsel.reporting.wording import gene_names, in_a_row


def class_page(result: Selection, datasets: Sequence[Any]) -> Page:
    rows, name = result.tables["predictions"], result.origin.name
    size = f"{counted(len(rows), 'sample')} in {rows['label'].nunique()} classes"
    page = first_screen(result, f"Feature selection for {name}" if name else "Feature selection", size, "feature")
    caption = "The search on all samples. A lower loss need not predict better."
    search = Plot("search", plot_search(result), caption, "history")
    page.sections = [Section("The features", plots=[search], tables=[_feature_table(result.tables["genes"])])]
    if isinstance(result, Validation):
        compared = "Features were chosen afresh in each fold. Lines are 95% intervals."
        chosen = "How often the folds chose each feature of the final selection."
        plots = [
            Plot("comparison", plot_comparison(result), compared, "validation"),
            Plot("frequencies", plot_frequencies(result), chosen, "genes"),
        ]
        page.sections.insert(0, Section("How well it predicts", plots=plots))
    data = f"The data{f' ({name})' if name else ''} comprised {size}, with {result.selector.n_features_in_:,} features."
    page.sections += closing_sections(datasets, [[data, *_how_selected(result.selector)], _how_validated(result)])
    return page


def _feature_table(features: pd.DataFrame) -> Table:
    shown = features.head(MOST_GENES)
    columns = {"Feature": gene_names(shown)}
    if shown["frequency"].notna().any():
        columns["Folds that chose it"] = [f"{share:.0%}" for share in shown["frequency"]]
    caption = "The selection." if len(shown) == len(features) else f"The first {len(shown)} of {len(features):,}."
    return Table(caption, pd.DataFrame(columns), ["Feature"], "genes")


def _how_selected(selector: Any) -> list[str]:
    weight = selector.error_weight
    loss = f"the leave-one-out error rate of a {selector.n_neighbors}-nearest-neighbour classifier"
    if weight < 1:
        loss = f"{weight:g} times {loss}, plus {1 - weight:g} times the share of features kept"
    limit = f"of at most {counted(selector.max_features, 'feature')}" if selector.max_features else "of any size"
    return [
        "Each feature was scaled to its training range, and a missing value took the training mean.",
        f"Subsets {limit} were searched to minimise {loss}.",
        f"The optimizer was {optimizer_in_words(optimizer_name(selector.optimizer))}, with a population of "
        f"{selector.population} and {counted(selector.iterations, 'iteration')}. It evaluated "
        f"{counted(selector.search_.evaluations, 'subset')} and chose {counted(len(selector.features_), 'feature')}.",
    ]


def _how_validated(result: Selection) -> list[str]:
    if not isinstance(result, Validation):
        return ["Its performance was not estimated."]
    words = {"all_features": "the same classifier on every feature", "largest_class": "guessing the largest class"}
    rivals = [words.get(method, method) for method in result.tables["validation"]["method"] if method != "survsel"]
    return [
        f"Accuracy was estimated by {splits_in_words(result.settings, 'class')}, with the selection rerun each time.",
        f"It was compared with {in_a_row(rivals)}. The 95% intervals are Wilson's, and count each sample once.",
    ]
