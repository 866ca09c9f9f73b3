"""Shorter lists, with their held-out C, and genes that could stand in for the chosen ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survsel.errors import InputError, counted
from survsel.evaluation.held_out import OURS
from survsel.findings.added_value import AddedValue
from survsel.methods.cox_method import CoxMethod
from survsel.methods.projection import PANEL_SHARE, substitutes
from survsel.methods.training import Training
from survsel.metrics.accuracy import HARRELL
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, plot_of
from survsel.reporting.page import Plot, Section, Table
from survsel.reporting.style import Axes
from survsel.reporting.wording import evaluation_of, gene_names, in_a_row, side, with_interval

MOST_PANELS = 30
SUBSTITUTES_SHOWN = 3


@dataclass(eq=False, repr=False)
class Panels(Finding):
    """A panel is recommended only if the genes show a signal, since any list does as well as one that shows none."""

    source = "`validate` of a selector with a limit on the genes"

    panels: pd.DataFrame
    substitutes: pd.DataFrame
    longest: int
    size_curve: pd.DataFrame | None = None

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        selector, training, assessed = run.selector, run.training, run.assessment
        if training is None or not isinstance(selector, CoxMethod) or not selector.panels_:
            return None
        chosen = selector.panel_score(training, len(selector.genes_)).genes
        found = cls(
            run.origin,
            run.settings,
            _panel_rows(selector, training),
            substitutes(selector.projection(training), chosen),
            len(selector.genes_),
        )
        if assessed is None or not len(curve := assessed.variants(OURS)):
            return found
        found.size_curve = curve.rename(columns={"variant": "n_genes"}).drop(columns="note")
        found.panels["frequency"] = found.panels["gene"].map(assessed.frequencies()).fillna(0.0)
        found.panels = found.panels.merge(found.size_curve.rename(columns={"estimate": "harrell_c"}), how="left")
        has_signal = side(assessed.estimate(assessed.across_parts(OURS, HARRELL)), 0.5) > 0
        added = run.finding(AddedValue)
        adds = added is None or all(clause.tone != "doubtful" for clause in added.clauses())
        found.panels["recommended"] &= has_signal and adds
        return found

    @property
    def recommended(self) -> pd.DataFrame:
        return self.panels[self.panels["recommended"]]

    def sentences(self) -> list[str]:
        rows, size = self.recommended, len(self.recommended)
        if not 0 < size < self.longest or "harrell_c" not in rows:
            return []
        names = gene_names(rows.assign(symbol=rows["gene"].map(self.origin.symbols.get)))
        figure = f"cross-validated C {rows['harrell_c'].iloc[0]:.3f}; --panel {size}"
        return [f"A panel of {counted(size, 'gene')} may do about as well ({figure}): {', '.join(names)}."]

    def sections(self) -> list[Section]:
        section = Section("Panels and substitutes", self.sentences(), tables=[_panel_table(self.panels)])
        if self.size_curve is not None:
            caption = (
                "The panel of each size was found afresh in every split. The band is a pointwise 95% interval; the "
                "best point, picked by eye, is optimistic."
            )
            section.plots.append(Plot("size-curve", plot_size_curve(self), caption, "size_curve"))
        if len(self.substitutes):
            section.tables.append(_substitute_table(self.substitutes, self.origin.symbols))
        return [section]

    def methods(self) -> list[str]:
        return (
            [] if self.size_curve is None else ["The panel of each size was found and scored within the same splits."]
        )


def _panel_rows(selector: CoxMethod, training: Training) -> pd.DataFrame:
    rows = []
    for size in selector.panels_:
        score = selector.panel_score(training, size)
        values, scalings = training.standardised(training.columns_of(score), score.per_unit)
        center, scale = scalings.get("", (np.zeros(size), np.ones(size)))
        formula = zip(training.genes_of(score), training.complete(score, values)[0], center, scale, strict=True)
        rows += [(size, *gene, np.nan, size == selector.shortest_panel_) for gene in formula]
    return pd.DataFrame(rows, columns=["n_genes", "gene", "coefficient", "center", "scale", "frequency", "recommended"])


def _panel_table(panels: pd.DataFrame) -> Table:
    """Each panel as its change from the one before, since panels mostly nest."""
    lines, earlier = [], list[str]()
    for size, rows in list(panels.assign(name=gene_names(panels)).groupby("n_genes"))[:MOST_PANELS]:
        names, first = list(rows["name"]), rows.iloc[0]
        added, dropped = (
            [name for name in names if name not in earlier],
            [name for name in earlier if name not in names],
        )
        change = in_a_row(added) + (f", in place of {in_a_row(dropped)}" if dropped else "")
        line = {"Genes": f"{size} (recommended)" if first["recommended"] else size, "Adds to the panel above": change}
        if "harrell_c" in rows:
            line["Harrell's C"] = with_interval(first["harrell_c"], first["lower"], first["upper"])
        lines.append(line)
        earlier = names
    caption = "The best panel of each size; --panel N makes one the signature."
    if "harrell_c" in panels:
        caption += " C is cross-validated, with its 95% interval."
    if panels["recommended"].any():
        caption += (
            f" The recommended length is the shortest at which screening reproduced {PANEL_SHARE:.0%} as much of the "
            "all-gene model as at the longest. The held-out C had no part in that choice."
        )
    return Table(caption, pd.DataFrame(lines), ["Genes", "Adds to the panel above"], "panels")


def _substitute_table(substitutes: pd.DataFrame, symbols: Mapping[str, str]) -> Table:
    lines = []
    for gene, rows in substitutes.groupby("gene", sort=False):
        best = [
            f"{symbols.get(row.substitute, row.substitute)} ({row.correlation:.2f}; {row.likelihood_loss:z.2f})"
            for row in rows.head(SUBSTITUTES_SHOWN).itertuples()
        ]
        lines.append((symbols.get(gene, gene), ", ".join(best)))
    caption = (
        "Genes that could stand in for each chosen one. In brackets are their correlation with it, and the penalised "
        "log-likelihood that the swap loses (apparent)."
    )
    return Table(caption, pd.DataFrame(lines, columns=["Gene", "Substitutes"]), ["Gene", "Substitutes"], "substitutes")


@plot_of(Panels)
def plot_size_curve(result: Source, ax: Axes | None = None) -> Axes:
    """Held-out C of the panel of each size, with a pointwise 95% band and a ring around the recommended one."""
    found = Panels.of(result)
    if (curve := found.size_curve) is None:
        raise InputError("This plot needs the panels' held-out C, which comes from validate.")
    ax = style.new_axes(ax)
    if len(curve) > 1:
        ax.fill_between(curve["n_genes"], curve["lower"], curve["upper"], color=style.BLUE, **style.BAND)
    else:
        ax.vlines(curve["n_genes"], curve["lower"], curve["upper"], color=style.BLUE, linewidth=1.2)
    ax.plot(
        curve["n_genes"].to_numpy(), curve["estimate"].to_numpy(), "o-", color=style.BLUE, markersize=3, linewidth=1.4
    )
    ax.axhline(0.5, **style.REFERENCE)
    if size := len(found.recommended):
        point = curve[curve["n_genes"] == size]
        ring = ax.plot(point["n_genes"], point["estimate"], "o", color=style.HIGH, markersize=9, fillstyle="none")
        style.add_legend(ax, ring, [f"Recommended panel: {counted(size, 'gene')}"], "below")
    ax.set_xlim(0, curve["n_genes"].max() + 1)
    ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10], integer=True)
    ax.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    ylabel = style.concordance_label(found.origin)
    return style.labelled(ax, "Length of the list", evaluation_of(curve), "Genes", ylabel)
