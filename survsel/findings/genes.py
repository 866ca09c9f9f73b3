"""Every gene's own test, and all that supports each gene of the list."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from survsel.errors import counted, listed
from survsel.evaluation.held_out import OURS
from survsel.methods.each_gene import gene_table
from survsel.methods.training import Training
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, plot_of
from survsel.reporting.page import Plot, Section, Table
from survsel.reporting.style import Axes
from survsel.reporting.wording import event_name, gene_names, in_a_row, number, p_value

FDR = 0.05
CLOSE = 0.7  # the correlation at which a stand-in shares half of a gene's variance
WIDEST = 100  # upper over lower limit; a gene that hardly anyone expresses would squeeze the plot
_NO_FILTER = (
    "Do not filter genes by these p-values and then select or validate on the same patients: every figure would be "
    "optimistic. --filter-p repeats such a filter inside each fold."
)


@dataclass(eq=False, repr=False)
class Genes(Finding):
    source = "`validate` or `describe`"
    paragraph = "signature"
    references: ClassVar = {
        "Benjamini and Hochberg 1995": "Controlling the false discovery rate: a practical and powerful approach to "
        "multiple testing. J R Stat Soc B 57:289-300"
    }

    gene_tests: pd.DataFrame
    gene_support: pd.DataFrame
    adjusted_for: list[str]

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        if run.training is None or run.signature is None:
            return None
        cohort, genes = run.training.cohort, list(run.signature.genes)
        tests = gene_table(run.training) if run.gene_tests is None else run.gene_tests
        support = tests.loc[:, :"note"].set_index("gene").loc[genes].reset_index()
        if run.assessment is not None:
            lists = [part.held_out.predictions[OURS].genes or [] for part in run.assessment.parts]
            support["frequency"] = support["gene"].map(run.assessment.frequencies()).fillna(0.0)
            support["frequency_with_stand_ins"] = _with_stand_ins(run.training, genes, lists)
        if len(cohort.studies) > 1:
            is_absent = cohort.table(genes).notna().groupby(cohort.study).sum() == 0
            support["not_measured_in"] = [listed(is_absent.index[is_absent[gene]], len(is_absent)) for gene in genes]
        return cls(run.origin, run.settings, tests, support, list(cohort.roles.covariates))

    def sections(self) -> list[Section]:
        tests = self.gene_tests
        found = (
            f"Tested one at a time in all the patients, {(tests['fdr'] < FDR).sum():,} of "
            f"{counted(tests['z'].count(), 'gene')} go with the outcome at a false discovery rate (FDR) below {FDR}. "
            "The list's genes were chosen to predict together, so one may be useful although its own test is weak."
        )
        caption = f"Above a level dotted line, the FDR is below {FDR}. Genes with very wide intervals are not shown."
        plot = Plot("volcano", plot_volcano(self), caption, "gene_tests")
        return [Section("Each gene by itself", [found, _NO_FILTER], plots=[plot], tables=[self._support()])]

    def _support(self) -> Table:
        rows = self.gene_support.head(style.MOST_ROWS)
        columns = {"Gene": gene_names(rows)} | shown_tests(rows)
        caption = "The listed genes' own tests (apparent). These patients chose them, which overstates their effects."
        if "frequency" in rows:
            columns["Folds that chose it"] = [number(share, ".0%") for share in rows["frequency"]]
            columns["Or a stand-in"] = [number(share, ".0%") for share in rows["frequency_with_stand_ins"]]
            caption += f" A stand-in is a gene whose correlation with it is at least {CLOSE} in size."
        if "not_measured_in" in rows:
            columns["Cohorts that lack it"] = list(rows["not_measured_in"])
        return Table(caption, pd.DataFrame(columns), ["Gene", "Cohorts that lack it"], "gene_support")

    def methods(self) -> list[str]:
        adjusted = f", adjusted for {in_a_row(self.adjusted_for)}" if self.adjusted_for else ""
        return [
            f"Each gene was also tested in a Cox model of its own{adjusted}, by Wald's test, with false discovery "
            "rates after Benjamini and Hochberg 1995."
        ]


def shown_tests(rows: pd.DataFrame) -> dict[str, list[str]]:
    """Without intervals, which do not hold for rows that were picked by their results."""
    ratios = [number(ratio, ".2f") for ratio in rows["hazard_ratio"]]
    return {"Hazard ratio per SD": ratios, "FDR": [p_value(fdr) for fdr in rows["fdr"]]}


def _with_stand_ins(training: Training, genes: list[str], lists: list[list[str]]) -> np.ndarray:
    """For each gene, the share of the lists that hold it or a gene close to it."""
    seen = pd.Index(list(dict.fromkeys(gene for own in (genes, *lists) for gene in own)))
    values = training.standardised(training.cohort.genes.get_indexer(seen)).values
    values /= np.maximum(np.linalg.norm(values, axis=0), 1e-12)
    is_close = (np.abs(values[:, : len(genes)].T @ values) >= CLOSE) | np.eye(len(genes), len(seen), dtype=bool)
    return np.mean([is_close[:, seen.get_indexer(own)].any(axis=1) for own in lists], axis=0)


@plot_of(Genes)
def plot_volcano(result: Source, ax: Axes | None = None) -> Axes:
    """Every gene's own hazard ratio against its p-value, with the genes of the list marked."""
    found, ax = Genes.of(result), style.new_axes(ax)
    tests = found.gene_tests.dropna(subset="z")
    tests = tests[(tests["upper"] / tests["lower"] < WIDEST) | tests["gene"].isin(found.gene_support["gene"])]
    ratio = tests["hazard_ratio"].to_numpy()
    height = -(np.log(2) + log_ndtr(-tests["z"].abs().to_numpy())) / np.log(10)  # also where p rounds to 0
    is_listed = tests["gene"].isin(found.gene_support["gene"]).to_numpy()
    # Most genes lie on top of one another, and drawing one of them gives the same picture.
    across, up = (np.round(300 * values / np.abs(values).max(initial=1e-9)) for values in (np.log(ratio), height))
    shown = np.unique(across + 1j * up, return_index=True)[1]
    look: Any = {"markeredgewidth": 0, "linestyle": "none", "marker": "o"}
    others = ax.plot(ratio[shown], height[shown], color="#AAAAAA", markersize=2.5, rasterized=True, **look)
    chosen = ax.plot(ratio[is_listed], height[is_listed], color=style.HIGH, markersize=4, **look)
    if (passing := height[tests["fdr"] < FDR]).size:
        ax.axhline(passing.min(), **style.REFERENCE)
    style.ratio_axis(ax, found.origin)
    style.add_legend(ax, chosen + others, ["In the list", "Other genes"], "below", columns=2, label_lines=2)
    xlabel = f"Hazard ratio per SD of the gene\nfor {event_name(found.origin)}"
    return style.labelled(ax, "Every gene's own test", "apparent", xlabel, "\N{MINUS SIGN}log10 p")
