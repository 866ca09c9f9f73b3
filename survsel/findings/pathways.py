"""Which gene sets go with the outcome, and which the score stands for.

A set is tested as one variable, the mean of its standardised genes. The patients are then the units of the test, so it
holds however the genes are correlated.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from survsel.cox.scaling import standardise_in_place
from survsel.errors import counted
from survsel.findings.genes import FDR
from survsel.methods.each_gene import cox_tests, strongest_first
from survsel.methods.gene_matrix import blocks
from survsel.methods.knowledge import FEWEST_IN_A_SET
from survsel.methods.training import Training
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, plot_of
from survsel.reporting.page import Footnotes, Plot, Section, Table
from survsel.reporting.style import Axes
from survsel.reporting.wording import event_name, number, p_value

SHOWN = 10


@dataclass(eq=False, repr=False)
class Pathways(Finding):
    source = "`validate` or `describe`, with gene sets"
    paragraph = "signature"
    references: ClassVar = {
        "Liberzon et al. 2015": "The Molecular Signatures Database hallmark gene set collection. Cell Syst 1:417-425"
    }

    pathways: pd.DataFrame

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        if not run.gene_sets or (training := run.training) is None:
            return None
        tested = {name: genes for name, genes in run.gene_sets.items() if len(genes) >= FEWEST_IN_A_SET}
        scores = set_scores(training, list(tested.values()))
        table = cox_tests(training, (scores[:, part] for part in blocks(*scores.shape))).set_axis(list(tested))
        if run.signature is not None:
            columns = training.cohort.genes.get_indexer(run.signature.genes)
            gene_score = training.standardised(columns).values @ run.signature.coefficients
            lengths = np.sqrt(np.einsum("ij,ij->j", scores, scores)) * np.linalg.norm(gene_score)
            table.insert(6, "score_correlation", gene_score @ scores / np.where(lengths > 0, lengths, np.nan))
        table = table.reindex(list(run.gene_sets))
        table.loc[~table.index.isin(tested), "note"] = f"fewer than {FEWEST_IN_A_SET} of its genes were measured"
        table.insert(0, "n_genes", [len(genes) for genes in run.gene_sets.values()])
        return cls(run.origin, run.settings, strongest_first(table.rename_axis("set").reset_index()))

    def sentences(self) -> list[str]:
        rows = self.pathways
        passing = rows[rows["fdr"] < FDR]
        sentence = f"Gene sets that go with the outcome (FDR below {FDR}): {len(passing):,} of {rows['z'].count():,}"
        if len(passing):
            sentence += (
                f", led by {passing['set'].iloc[0]} ({'worse' if passing['z'].iloc[0] > 0 else 'better'} if high)"
            )
        return [f"{sentence}."]

    def sections(self) -> list[Section]:
        text = (
            "Each set is tested by the mean of its standardised genes, so one whose genes pull in opposite directions "
            "may be missed. Sets that share genes, or that rise and fall together, come up together."
        )
        caption = f"The sets with the smallest p-values, with 95% intervals. Pale ones have an FDR of {FDR} or more."
        plot, tables = Plot("pathways", plot_pathways(self), caption, "pathways", is_wide=True), []
        if "score_correlation" in self.pathways:
            rows = self.pathways.loc[self.pathways["score_correlation"].abs().nlargest(SHOWN).index]
            notes, rows = Footnotes(), rows.dropna(subset="score_correlation").assign(evaluation="apparent")
            columns = {
                "Gene set": rows["set"].str.replace("_", " "),
                "Genes": rows["n_genes"],
                "Correlation with the score": [number(value, "z.2f") for value in rows["score_correlation"]],
                "Hazard ratio per SD": notes.cells(rows, ".2f", "hazard_ratio"),
                "FDR": [p_value(fdr) for fdr in rows["fdr"]],
            }
            more = " A correlation describes the score, and is no evidence that it predicts."
            caption = notes.caption("What the gene score stands for: the sets that follow it most closely", rows, more)
            tables.append(Table(caption, pd.DataFrame(columns), ["Gene set"], "pathways"))
        return [Section("Pathways", [text], plots=[plot], tables=tables)]

    def methods(self) -> list[str]:
        rows = self.pathways
        source = " (Liberzon et al. 2015)" if rows["set"].str.startswith("HALLMARK_").all() else ""
        return [
            f"For {counted(rows['z'].count(), 'gene set')}{source} with at least {FEWEST_IN_A_SET} measured genes, the "
            "mean of the standardised genes was tested as a single gene was."
        ]


def set_scores(training: Training, sets: Sequence[Sequence[str]]) -> np.ndarray:
    """The mean (n, sets) of each set's standardised genes, itself standardised within each cohort."""
    from scipy.sparse import csc_array

    cohort = training.cohort
    columns, places = np.unique(cohort.genes.get_indexer([gene for own in sets for gene in own]), return_inverse=True)
    owners = np.repeat(np.arange(len(sets)), [len(own) for own in sets])
    members, scores = csc_array((np.ones(len(places)), (owners, places))), np.zeros((len(sets), len(cohort)))
    for part in blocks(len(cohort), len(columns), cells=2**23):  # large, since each adds to all the scores
        scores += members[:, part] @ training.standardised(columns[part]).values.T
    for name in cohort.studies:
        rows = np.flatnonzero(cohort.study == name)  # one run of the sorted patients
        standardise_in_place(scores.T[rows[0] : rows[-1] + 1])
    return scores.T


@plot_of(
    Pathways,
    example="""data = load("nsbcd")
    sets = {"first": data.X.columns[:20], "last": data.X.columns[-20:]}
    result = survsel.describe(survsel.CoxSelector().fit(data), data, gene_sets=sets)""",
)
def plot_pathways(result: Source, ax: Axes | None = None) -> Axes:
    """The hazard ratios of the gene sets with the smallest p-values."""
    found = Pathways.of(result)
    rows = found.pathways.dropna(subset="z").head(2 * SHOWN)
    ax = style.axes_or_new(ax, (style.SIZE[0], 1.4 + 0.16 * max(len(rows), 4)))
    colours, places = np.where(rows["fdr"] < FDR, style.BLUE, "#BBBBBB"), np.arange(len(rows))
    ax.hlines(places, rows["lower"], rows["upper"], color=colours, linewidth=1.3)
    ax.scatter(rows["hazard_ratio"], places, s=22, marker="s", color=colours)
    style.label_rows(
        ax, [style.shortened(name.removeprefix("HALLMARK_").replace("_", " "), 40) for name in rows["set"]]
    )
    style.ratio_axis(ax, found.origin)
    xlabel = f"Hazard ratio per SD of the set's mean\nfor {event_name(found.origin)}"
    return style.labelled(ax, "Gene sets and the outcome", "apparent", xlabel, grid=None)
