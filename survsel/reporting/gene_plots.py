"""Plots of what is in a list and how it was found. Each draws on the axes it is given, or on new ones."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter

from survsel.errors import InputError
from survsel.reporting import plot_parts, style
from survsel.reporting.plot_parts import MOST_ROWS
from survsel.reporting.results import Result
from survsel.reporting.wording import event_name

SELECTED = "validate or describe"
MOST_COLUMNS = 500
COLOUR_LIMIT = 2.5  # standard deviations
_SIGNS = (plot_parts.HIGH, plot_parts.LOW)
# With fewer than 50 shades, matplotlib keeps the colour bar as vectors, which is quicker.
_DIVERGING = LinearSegmentedColormap.from_list("survsel", [plot_parts.LOW, "#F7F7F7", plot_parts.HIGH], 41)


def _strongest(genes: pd.DataFrame) -> pd.DataFrame:
    """The genes with the largest coefficients that fit in a plot, from the most harmful to the most protective."""
    return genes.loc[genes["coefficient"].abs().nlargest(MOST_ROWS).index].sort_values("coefficient", ascending=False)


def _share_shown(shown: int, total: int) -> str:
    return f"; top {shown} of {total:,}" if shown < total else ""


def plot_coefficients(result: Result, ax: Axes | None = None) -> Axes:
    """The largest 30 coefficients. They have no intervals, since the same patients chose the genes.

    Parameters
    ----------
    result
        What `validate`, `describe` or `apply` returned.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> result = survsel.validate(survsel.CoxSelector(), load("nsbcd"), repeats=1)
    >>> ax = survsel.plot_coefficients(result)
    """
    genes = plot_parts.table(result, "genes", "validate, describe or apply")
    if "coefficient" not in genes:
        raise InputError("This plot needs a signature's coefficients, which another estimator does not give.")
    shown = _strongest(genes)
    ax = plot_parts.new_axes(ax, len(shown))
    ax.barh(range(len(shown)), shown["coefficient"], 0.7, color=np.where(shown["coefficient"] > 0, *_SIGNS))
    ax.axvline(0, color=style.MUTED, linewidth=0.9)
    ax.locator_params(axis="x", nbins=4)
    plot_parts.label_rows(ax, plot_parts.gene_labels(shown))
    evaluation = "apparent" + _share_shown(len(shown), len(genes))
    is_standardised = result.signature is not None and result.signature.scaling == "cohort"
    unit = "unit" if (genes["scale"] == 1).all() and not is_standardised else "SD"
    xlabel = f"Log hazard ratio per {unit}\nfor {event_name(result.origin)}"
    return plot_parts.finish(ax, "Coefficients", evaluation, xlabel, grid="x")


def plot_frequencies(result: Result, ax: Axes | None = None) -> Axes:
    """The share of folds that chose each gene of the list, and its most frequent rivals in grey.

    Parameters
    ----------
    result
        What `validate` returned.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> result = survsel.validate(survsel.CoxSelector(), load("nsbcd"), repeats=1)
    >>> ax = survsel.plot_frequencies(result)
    """
    genes = plot_parts.table(result, "genes", "validate")
    if "frequency" not in genes or genes["frequency"].isna().all():
        raise InputError("This plot needs the lists of the folds, which come from validate.")
    shown = genes.nlargest(MOST_ROWS, "frequency").assign(in_list=True)
    evaluation = "cross-validated"
    if "frequencies" in result.tables and len(shown) < MOST_ROWS:
        rivals = result.tables["frequencies"].query("not in_list").head(min(5, MOST_ROWS - len(shown)))
        shown = pd.concat([shown, rivals]) if len(rivals) else shown
    shown = shown.sort_values("frequency", ascending=False, kind="stable").reset_index(drop=True)
    ax = plot_parts.new_axes(ax, len(shown))
    ax.barh(range(len(shown)), shown["frequency"], 0.7, color=np.where(shown["in_list"], plot_parts.BLUE, "#BBBBBB"))
    ax.set(xlim=(0, 1), xticks=[0, 0.5, 1])
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    plot_parts.label_rows(ax, plot_parts.gene_labels(shown))
    xlabel = "Folds that chose it" + ("" if shown["in_list"].all() else "\n(grey: not in the final list)")
    title = "Selection frequency" + (f", top {MOST_ROWS}" if len(genes) > MOST_ROWS else "")
    return plot_parts.finish(ax, title, evaluation, xlabel, grid="x")


def plot_heat_map(result: Result, ax: Axes | None = None) -> Axes:
    """Standardised expression of up to 30 genes, with patients ordered by risk; past 500, neighbours are averaged.

    Parameters
    ----------
    result
        What `validate` or `describe` returned.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> result = survsel.validate(survsel.CoxSelector(), load("nsbcd"), repeats=1)
    >>> ax = survsel.plot_heat_map(result)
    """
    data, genes = plot_parts.table(result, "model_data", SELECTED), result.tables["genes"]
    shown = _strongest(genes)
    # By position, since a gene may be called "time" or "sample".
    values = data.iloc[:, data.shape[1] - len(genes) + genes.index.get_indexer(shown.index)].to_numpy(float)
    order = np.argsort(result.tables["risk_scores"]["risk"].to_numpy(), kind="stable")
    standardised = (values[order] - shown["center"].to_numpy()) / shown["scale"].to_numpy()
    columns = [part.mean(axis=0) for part in np.array_split(standardised, min(len(order), MOST_COLUMNS))]
    ax = plot_parts.new_axes(ax, len(shown))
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
    height = min(0.8, 8 / len(shown))
    bar = figure.colorbar(image, cax=ax.inset_axes((1.03, 0.5 - height / 2, 0.04, height)), ticks=[-2, 0, 2])
    bar.ax.tick_params(labelsize=style.FONT_SIZE - 1, color=style.MUTED)
    bar.ax.set_title("SD", y=1, fontsize=style.FONT_SIZE - 1)
    bar.solids.set_edgecolor("face")
    bar.outline.set_visible(False)
    ax.locator_params(axis="x", nbins=3, integer=True)
    plot_parts.label_rows(ax, plot_parts.gene_labels(shown))
    ax.set_ylim(len(shown) - 0.5, -0.5)
    evaluation = "apparent" + _share_shown(len(shown), len(genes))
    return plot_parts.finish(ax, "Expression", evaluation, "Patients, low to high risk", grid=None)


def plot_search(result: Result, ax: Axes | None = None) -> Axes:
    """The best loss so far against evaluations, in the search on all the patients.

    If the search stalled within its first population, there is no curve, and the plot shows each step's gain.

    Parameters
    ----------
    result
        What `validate` or `describe` returned.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> result = survsel.validate(survsel.CoxSelector(), load("nsbcd"), repeats=1)
    >>> ax = survsel.plot_search(result)
    """
    history = plot_parts.table(result, "history", SELECTED)
    if len(history) == 1 and "steps" in result.tables:
        return _plot_steps(result.tables["steps"][1:], ax)
    ax = plot_parts.new_axes(ax)
    look: Any = {"color": plot_parts.BLUE, "linewidth": 1.4, "marker": "o", "markersize": 4, "markevery": [-1]}
    ax.step(history["evaluations"], history["loss"], where="post", **look)
    ax.set_xlim(left=0)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.locator_params(nbins=5)
    return plot_parts.finish(ax, "Convergence of the search", "apparent", "Evaluations", "Best loss (lower is better)")


def _plot_steps(steps: pd.DataFrame, ax: Axes | None) -> Axes:
    ax = plot_parts.new_axes(ax, len(steps), per_row=0.3)
    bars = ax.barh(range(len(steps)), steps["gain"], 0.6, color=plot_parts.BLUE)
    ax.bar_label(bars, fmt="{:z.2f}", padding=3, fontsize=style.FONT_SIZE - 1)
    ax.margins(x=0.25)
    ax.locator_params(axis="x", nbins=4)
    plot_parts.label_rows(ax, list(steps["step"].str.capitalize()))
    return plot_parts.finish(ax, "Steps of the search", "apparent", "Gain in penalised log-likelihood", grid="x")


def plot_risks(result: Result, ax: Axes | None = None) -> Axes:
    """A histogram of the risk scores, coloured by risk group.

    Parameters
    ----------
    result
        What `validate`, `describe` or `apply` returned.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> result = survsel.validate(survsel.CoxSelector(), load("nsbcd"), repeats=1)
    >>> ax = survsel.plot_risks(result)
    """
    scores, ax = plot_parts.table(result, "risk_scores", "validate, describe or apply"), plot_parts.new_axes(ax)
    if "risk" not in scores:
        raise InputError("This plot needs a signature's risk scores, which another estimator does not give.")
    edges = np.histogram_bin_edges(scores["risk"], 24)
    below, areas = np.zeros(len(edges) - 1), {}
    for group, risks in scores.groupby("risk_group")["risk"]:
        above = below + np.histogram(risks, edges)[0]
        colour = plot_parts.GROUP_LOOKS.get(group, plot_parts.REFERENCE)["color"]
        areas[f"{group.capitalize()} risk"] = ax.stairs(above, edges, baseline=below, fill=True, color=colour)
        below = above
    ax.set_ylim(0, 1.3 * below.max())
    ax.locator_params(axis="x", nbins=6)
    ax.locator_params(axis="y", nbins=5, integer=True)
    style.add_legend(ax, areas.values(), areas, "upper right")
    is_new = "in_training" in scores and not scores["in_training"].any()
    evaluation = "external" if is_new else "apparent"
    return plot_parts.finish(ax, "Risk scores", evaluation, "Risk (log relative hazard)", "Patients")
