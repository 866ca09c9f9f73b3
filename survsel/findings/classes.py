"""How well the features chosen for class labels classify."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from survsel.errors import counted
from survsel.evaluation.held_out import OURS
from survsel.findings.accuracy import Comparison, plot_comparison
from survsel.findings.formula import MOST_GENES
from survsel.optimizers import optimizer_name
from survsel.reporting.closing_sections import optimizer_in_words
from survsel.reporting.finding import Verdict, splits_in_words
from survsel.reporting.page import Plot, Section, Table
from survsel.reporting.wording import (
    METHOD_NAMES,
    gene_names,
    in_a_row,
)


@dataclass(eq=False, repr=False)
class Classes(Comparison):
    """``validation`` has no rows if nothing was held out."""

    genes: pd.DataFrame
    predictions: pd.DataFrame

    def verdict(self, doubts: Sequence[str], clauses: Sequence[Verdict]) -> Verdict | None:
        if self.validation.empty:
            return None
        figures = self.validation.set_index("method")
        if figures.lower[OURS] > figures.estimate["largest_class"]:
            return Verdict("The features classify held-out rows better than guessing the largest class.", "found")
        sentence = "No reliable signal was found: the features do not clearly beat guessing the largest class."
        return Verdict(sentence, "doubtful")

    def sentences(self) -> list[str]:
        names = METHOD_NAMES | {OURS: "Selected features"}
        apparent = (self.predictions["label"] == self.predictions["apparent_prediction"]).mean()
        return [
            f"{names.get(row.method, row.method)}: cross-validated accuracy {row.estimate:.3f} ({row.lower:.3f} to "
            f"{row.upper:.3f})."
            for row in self.validation.itertuples()
        ] + [f"Apparent accuracy is {apparent:.3f}. It is optimistic, since the same rows chose the features."]

    def sections(self) -> list[Section]:
        caption = "Features were chosen afresh in each fold. Lines are 95% intervals."
        plots = [Plot("comparison", plot_comparison(self), caption, "validation")] if len(self.validation) else []
        return [
            Section("How well it predicts", plots=plots),
            Section("The features", tables=[_feature_table(self.genes)]),
        ]

    def methods(self) -> list[str]:
        if self.validation.empty:
            return []
        words = {"all_features": "the same classifier on every feature", "largest_class": "guessing the largest class"}
        rivals = [words.get(method, method) for method in self.validation["method"] if method != OURS]
        return [
            f"Accuracy was estimated by {splits_in_words(self.settings, 'class')}, with the selection rerun each time.",
            f"It was compared with {in_a_row(rivals)}. The 95% intervals are Wilson's, and count each sample once.",
        ]


def _feature_table(features: pd.DataFrame) -> Table:
    shown = features.head(MOST_GENES)
    columns = {"Feature": gene_names(shown)}
    if shown["frequency"].notna().any():
        columns["Folds that chose it"] = [f"{share:.0%}" for share in shown["frequency"]]
    caption = "The selection." if len(shown) == len(features) else f"The first {len(shown)} of {len(features):,}."
    return Table(caption, pd.DataFrame(columns), ["Feature"], "genes")


def how_chosen(selector: Any, labels: pd.Series) -> list[str]:
    weight = selector.error_weight
    loss = f"the leave-one-out error rate of a {selector.n_neighbors}-nearest-neighbour classifier"
    if weight < 1:
        loss = f"{weight:g} times {loss}, plus {1 - weight:g} times the share of features kept"
    limit = f"of at most {counted(selector.max_features, 'feature')}" if selector.max_features else "of any size"
    return [
        f"The data comprised {counted(len(labels), 'sample')} in {labels.nunique()} classes, with "
        f"{selector.n_features_in_:,} features.",
        "Each feature was scaled to its training range, and a missing value took the training mean.",
        f"Subsets {limit} were searched to minimise {loss}.",
        f"The optimizer was {optimizer_in_words(optimizer_name(selector.optimizer))}, with a population of "
        f"{selector.population} and {counted(selector.iterations, 'iteration')}. It evaluated "
        f"{counted(selector.search_.evaluations, 'subset')} and chose {counted(len(selector.features_), 'feature')}.",
    ]


def accuracies(correct: pd.DataFrame) -> pd.DataFrame:
    """Wilson intervals that count each row once, however often it was held out."""
    from scipy.stats import binomtest

    rows = []
    for method, shares in correct.items():
        counts = int(np.floor(shares.sum())), int(np.ceil(shares.sum()))
        lower, upper = (binomtest(count, len(shares)).proportion_ci(method="wilson") for count in counts)
        rows.append((method, "accuracy", shares.mean(), lower.low, upper.high, "cross-validated"))
    return pd.DataFrame(rows, columns=["method", "metric", "estimate", "lower", "upper", "evaluation"])
