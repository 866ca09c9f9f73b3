"""Plots of what is in a list and how it was found. Each draws on the axes it is given, or on new ones."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from survsel.errors import InputError
from survsel.reporting import panels, style
from survsel.reporting.panels import MOST_ROWS, Tabled

SELECTED = "validate or describe"
MOST_COLUMNS = 500
COLOUR_LIMIT = 2.5  # standard deviations
_SIGNS = (panels.HIGH, panels.LOW)
# With fewer than 50 shades, matplotlib keeps the colour bar as vectors, which is quicker.
_DIVERGING = LinearSegmentedColormap.from_list("survsel", [panels.LOW, "#F7F7F7", panels.HIGH], 41)


def _strongest(genes: pd.DataFrame) -> pd.DataFrame:
    """The genes with the largest coefficients that fit in a plot, from the most harmful to the most protective."""
    return genes.loc[genes["coefficient"].abs().nlargest(MOST_ROWS).index].sort_values("coefficient", ascending=False)


def _share_shown(shown: int, total: int) -> str:
    return f"; top {shown} of {total:,}" if shown < total else ""


def plot_coefficients(result: Tabled, ax: Axes | None = None) -> Axes:
    """The largest 30 coefficients. They have no intervals, since the same patients chose the genes."""
    genes = panels.table(result, "genes", "validate, describe or apply")
    shown = _strongest(genes)
    ax = panels.new_axes(ax, len(shown))
    ax.barh(range(len(shown)), shown["coefficient"], 0.7, color=np.where(shown["coefficient"] > 0, *_SIGNS))
    ax.axvline(0, color=style.MUTED, linewidth=0.9)
    ax.locator_params(axis="x", nbins=4)
    panels.label_rows(ax, panels.gene_labels(shown))
    evaluation = "apparent" + _share_shown(len(shown), len(genes))
    return panels.finish(ax, "Coefficients", evaluation, "Log hazard ratio per SD", grid="x")


def plot_frequencies(result: Tabled, ax: Axes | None = None) -> Axes:
    """The share of folds that chose each gene of the list, and its most frequent rivals in grey."""
    genes = panels.table(result, "genes", "validate")
    if "frequency" not in genes or genes["frequency"].isna().all():
        raise InputError("This plot needs the lists of the folds, which come from validate.")
    shown = genes.nlargest(MOST_ROWS, "frequency").assign(in_list=True)
    evaluation = "cross-validated"
    if "frequencies" in result.tables and len(shown) < MOST_ROWS:
        rivals = result.tables["frequencies"].query("not in_list").head(min(5, MOST_ROWS - len(shown)))
        shown = pd.concat([shown, rivals]) if len(rivals) else shown
    shown = shown.sort_values("frequency", ascending=False, kind="stable").reset_index(drop=True)
    ax = panels.new_axes(ax, len(shown))
    ax.barh(range(len(shown)), shown["frequency"], 0.7, color=np.where(shown["in_list"], panels.OURS, "#BBBBBB"))
    ax.set(xlim=(0, 1), xticks=[0, 0.5, 1])
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    panels.label_rows(ax, panels.gene_labels(shown))
    xlabel = "Folds that chose it" + ("" if shown["in_list"].all() else "\n(grey: not in the final list)")
    title = "Selection frequency" + (f", top {MOST_ROWS}" if len(genes) > MOST_ROWS else "")
    return panels.finish(ax, title, evaluation, xlabel, grid="x")


def plot_heat_map(result: Tabled, ax: Axes | None = None) -> Axes:
    """Standardised expression of up to 30 genes, with patients ordered by risk; past 500, neighbours are averaged."""
    data, genes = panels.table(result, "model_data", SELECTED), result.tables["genes"]
    shown = _strongest(genes)
    # By position, since a gene may be called "time" or "sample".
    values = data.iloc[:, data.shape[1] - len(genes) + genes.index.get_indexer(shown.index)].to_numpy(float)
    order = np.argsort(result.tables["risk_scores"]["risk"].to_numpy(), kind="stable")
    standardised = (values[order] - shown["center"].to_numpy()) / shown["scale"].to_numpy()
    columns = [part.mean(axis=0) for part in np.array_split(standardised, min(len(order), MOST_COLUMNS))]
    ax = panels.new_axes(ax, len(shown))
    image = ax.imshow(
        np.transpose(columns),
        cmap=_DIVERGING,
        vmin=-COLOUR_LIMIT,
        vmax=COLOUR_LIMIT,
        aspect="auto",
        interpolation="none",
        extent=(0, len(order), len(shown) - 0.5, -0.5),
    )
    figure: Any = ax.figure
    bar = figure.colorbar(image, ax=ax, ticks=[-2, 0, 2], shrink=min(1, 10 / len(shown)), aspect=14, pad=0.03)
    bar.ax.tick_params(labelsize=style.FONT_SIZE - 1, color=style.MUTED)
    bar.ax.set_title("SD", fontsize=style.FONT_SIZE - 1)
    bar.solids.set_edgecolor("face")
    bar.outline.set_visible(False)
    ax.locator_params(axis="x", nbins=3, integer=True)
    panels.label_rows(ax, panels.gene_labels(shown))
    ax.set_ylim(len(shown) - 0.5, -0.5)
    evaluation = "apparent" + _share_shown(len(shown), len(genes))
    return panels.finish(ax, "Expression", evaluation, "Patients, low to high risk", grid=None)


def plot_search(result: Tabled, ax: Axes | None = None) -> Axes:
    """The best loss so far against evaluations, in the search on all the patients."""
    history, ax = panels.table(result, "history", SELECTED), panels.new_axes(ax)
    look: Any = {"color": panels.OURS, "linewidth": 1.4, "marker": "o", "markersize": 4, "markevery": [-1]}
    ax.step(history["evaluations"], history["loss"], where="post", **look)
    ax.set_xlim(left=0)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.locator_params(nbins=5)
    return panels.finish(ax, "Convergence of the search", "apparent", "Evaluations", "Best loss (lower is better)")


def plot_risks(result: Any, ax: Axes | None = None) -> Axes:
    """A histogram of the risk scores, split at the cut-off that training fixed."""
    scores, ax = panels.table(result, "risk_scores", "validate, describe or apply"), panels.new_axes(ax)
    risk, cutoff = scores["risk"].to_numpy(), result.signature.cutoff
    width = (np.ptp(np.append(risk, cutoff)) or 1.0) / 24
    # Bins that close on the right and meet at the cut-off, as the groups do.
    bins, counts = np.unique(np.ceil((risk - cutoff) / width), return_counts=True)
    ax.bar(cutoff + (bins - 0.5) * width, counts, 0.9 * width, color=np.where(bins > 0, *_SIGNS))
    ax.axvline(cutoff, **panels.REFERENCE)
    ax.locator_params(axis="x", nbins=6)
    ax.locator_params(axis="y", integer=True)
    ax.margins(y=0.22)
    style.add_legend(ax, [Patch(color=colour) for colour in _SIGNS], ["High risk", "Low risk"])
    is_new = "in_training" in scores and not scores["in_training"].any()
    evaluation = "external" if is_new else "apparent"
    return panels.finish(ax, "Risk scores", evaluation, "Risk (log relative hazard)", "Patients")
