"""How often the folds chose each gene, and how alike their lists are."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survsel.evaluation.assessment import COLUMNS, figure_table
from survsel.evaluation.held_out import OURS
from survsel.metrics.folds import mean_jaccard, nogueira_index
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, plot_of
from survsel.reporting.page import Plot, Section
from survsel.reporting.style import Axes


@dataclass(eq=False, repr=False)
class Stability(Finding):
    source = "`validate`"

    _genes: pd.DataFrame
    frequencies: pd.DataFrame
    validation: pd.DataFrame

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        if run.assessment is None or run.cohort is None:
            return None
        shares, parts, cohort = run.assessment.frequencies(), run.assessment.parts, run.cohort
        genes = pd.DataFrame(columns=["gene", "frequency"]) if run.genes is None else run.genes
        table = (
            shares.rename_axis("gene").reset_index(name="frequency").assign(in_list=shares.index.isin(genes["gene"]))
        )
        # Forced genes come first in each list, and say nothing about stability.
        lists = [(part.held_out.predictions[OURS].genes or [])[len(cohort.forced) :] for part in parts]
        figures = []
        if len(lists) > 1 and all(lists):
            figures = [
                (OURS, "stability", nogueira_index(lists, len(cohort.candidates))),
                (OURS, "jaccard", mean_jaccard(lists)),
            ]
        figures += [
            (method, "n_genes", size) for method, size in pd.DataFrame(part.sizes() for part in parts).mean().items()
        ]
        rows = figure_table([dict(zip(COLUMNS, figure, strict=False)) for figure in figures])
        return cls(run.origin, run.settings, genes, table, rows.assign(evaluation="cross-validated"))

    @property
    def index(self) -> list[float]:
        """Nogueira's, if the folds have lists."""
        return list(self.validation["estimate"][self.validation["metric"] == "stability"])

    def highlights(self) -> list[str]:
        return []

    def sentences(self) -> list[str]:
        steady = int((self._genes["frequency"] >= 0.5).sum())
        return [
            f"Stability of the list: {index:z.2f} (0 is random, 1 always the same); {steady} of its genes came up in "
            "half the folds or more."
            for index in self.index
        ]

    def sections(self) -> list[Section]:
        if self._genes.empty:
            return []
        heading, source = ("The genes", "frequencies") if len(self.frequencies) else ("The features", "genes")
        caption = "Correlated ones stand in for each other, so a list can predict steadily while its members change."
        return [Section(heading, plots=[Plot("frequencies", plot_frequencies(self), caption, source)])]

    def methods(self) -> list[str]:
        return ["The stability of the list across splits is the index of Nogueira et al. 2018."] * len(self.index)


@plot_of(Stability)
def plot_frequencies(result: Source, ax: Axes | None = None) -> Axes:
    """The share of folds that chose each gene of the list, and its most frequent rivals in grey."""
    found = Stability.of(result)
    genes = found._genes
    shown = genes.nlargest(style.MOST_ROWS, "frequency").assign(in_list=True)
    if len(found.frequencies) and len(shown) < style.MOST_ROWS:
        rivals = found.frequencies.query("not in_list").head(min(5, style.MOST_ROWS - len(shown)))
        shown = pd.concat([shown, rivals]) if len(rivals) else shown
    shown = shown.sort_values("frequency", ascending=False, kind="stable").reset_index(drop=True)
    ax = style.new_axes(ax, len(shown))
    ax.barh(range(len(shown)), shown["frequency"], 0.7, color=np.where(shown["in_list"], style.BLUE, "#BBBBBB"))
    ax.set(xlim=(0, 1), xticks=[0, 0.5, 1])
    ax.xaxis.set_major_formatter("{x:.0%}")
    style.label_rows(ax, style.gene_labels(shown))
    xlabel = "Folds that chose it" + ("" if shown["in_list"].all() else "\n(grey: not in the final list)")
    title = "Selection frequency" + (f", top {style.MOST_ROWS}" if len(genes) > style.MOST_ROWS else "")
    return style.labelled(ax, title, "cross-validated", xlabel, grid="x")
