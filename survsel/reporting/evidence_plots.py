"""Plots of how well a list predicts. Each draws on the axes it is given, or on new ones, and returns them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survsel.errors import counted
from survsel.reporting import plot_parts, style
from survsel.reporting.plot_parts import BAND, BLUE, HELD_OUT, REFERENCE, evaluation_of, finish, new_axes
from survsel.reporting.results import Result
from survsel.reporting.wording import event_name, time_label

_BLANK = {"facecolor": "white", "linewidth": 0, "pad": 0.5}


def plot_comparison(result: Result, ax: Axes | None = None) -> Axes:
    """Harrell's C of the list and of each baseline, with 95% intervals and a grey dot for each random list.

    Parameters
    ----------
    result
        What `validate` returned, or `apply` on new patients with outcomes.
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
    >>> ax = survsel.plot_comparison(result)
    """
    figures = plot_parts.table(result, "validation", HELD_OUT)
    rows = figures[figures["metric"].isin(["harrell_c", "accuracy"])]
    ax, places = new_axes(ax, len(rows), per_row=0.4), np.arange(len(rows))
    colours = np.where(rows["method"] == "survsel", BLUE, style.INK)
    ax.hlines(places, rows["lower"], rows["upper"], color=colours, linewidth=1.4)
    ax.scatter(rows["estimate"], places, s=25, color=colours, zorder=3)
    above: Any = {"textcoords": "offset points", "ha": "center", "fontsize": style.FONT_SIZE - 1, "bbox": _BLANK}
    for place, row in enumerate(rows.itertuples()):
        if row.method == "random" and "random_lists" in result.tables:
            lists = result.tables["random_lists"]["harrell_c"]
            heights = place + np.linspace(0.12, 0.36, len(lists))
            ax.plot(lists, heights, "o", markersize=2.6, color=style.MUTED, alpha=0.6, markeredgewidth=0)
        if pd.notna(row.estimate):
            ax.annotate(f"{row.estimate:.3f}", (row.estimate, place), (0, 5), color=colours[place], **above)
    evaluation, labels = evaluation_of(rows.head(1)), []
    for method, own in zip(rows["method"], rows["evaluation"], strict=True):
        labels.append(plot_parts.method_label(method) + ("" if own == evaluation else f"\n({own})"))
    plot_parts.label_rows(ax, labels)
    xlabel = "Accuracy"
    if (rows["metric"] == "harrell_c").any():
        ax.axvline(0.5, **REFERENCE)
        xlabel = plot_parts.concordance_label(result.origin)
    ax.margins(x=0.1)
    ax.locator_params(axis="x", nbins=5)
    title = "Against the alternatives" if len(rows) > 1 else "Against chance"
    return finish(ax, title, evaluation, xlabel, grid="x")


def plot_auc(result: Result, ax: Axes | None = None) -> Axes:
    """The cumulative/dynamic AUC of each method over time, with the list's pointwise 95% band.

    Parameters
    ----------
    result
        What `validate` returned, or `apply` on new patients with outcomes.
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
    >>> ax = survsel.plot_auc(result)
    """
    rows, ax = plot_parts.table(result, "over_time", HELD_OUT), new_axes(ax)
    rows = rows[rows["metric"] == "auc"]
    rows = rows[rows["evaluation"] == rows["evaluation"].iloc[0]]  # a rival may have seen these patients
    curves = dict(list(rows.groupby("method", sort=False)))
    lines = []
    for place, (method, curve) in enumerate(curves.items()):
        look = plot_parts.series_look(place)
        if method == "survsel":
            ax.fill_between(curve["time"], curve["lower"], curve["upper"], color=look["color"], **BAND)
            look |= {"marker": "o", "markersize": 2.5, "zorder": 3}
        lines += ax.plot(curve["time"].to_numpy(), curve["estimate"].to_numpy(), **look)
    ax.axhline(0.5, **REFERENCE)
    lowest = np.nanmin([0.45, rows["estimate"].min(), curves["survsel"]["lower"].min()])
    plot_parts.time_axis(ax, rows["time"][rows["estimate"].notna()].to_numpy().max(initial=0) or 1.0, result.origin)
    ax.set_ylim(max(lowest - 0.03, 0), 1)
    ax.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    if len(lines) > 1:
        style.add_legend(ax, lines, map(plot_parts.method_label, curves), "below", 2 if len(lines) > 3 else 3)
    title = f"AUC over time for {event_name(result.origin)}"
    return finish(ax, title, evaluation_of(rows), time_label(result.origin), "AUC (0.5 is chance)")


def plot_size_curve(result: Result, ax: Axes | None = None) -> Axes:
    """Held-out C of the panel of each size, with a pointwise 95% band and a ring around the recommended one.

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
    >>> ax = survsel.plot_size_curve(result)
    """
    curve, ax = plot_parts.table(result, "size_curve", "validate, with a limit on the genes"), new_axes(ax)
    if len(curve) > 1:
        ax.fill_between(curve["n_genes"], curve["lower"], curve["upper"], color=BLUE, **BAND)
    else:
        ax.vlines(curve["n_genes"], curve["lower"], curve["upper"], color=BLUE, linewidth=1.2)
    ax.plot(curve["n_genes"].to_numpy(), curve["estimate"].to_numpy(), "o-", color=BLUE, markersize=3, linewidth=1.4)
    ax.axhline(0.5, **REFERENCE)
    if "panels" in result.tables and result.tables["panels"]["recommended"].any():
        panels = result.tables["panels"]
        size = panels["n_genes"][panels["recommended"]].iloc[0]
        point = curve[curve["n_genes"] == size]
        ring = ax.plot(point["n_genes"], point["estimate"], "o", color=plot_parts.HIGH, markersize=9, fillstyle="none")
        style.add_legend(ax, ring, [f"Recommended panel: {counted(size, 'gene')}"], "below")
    ax.set_xlim(0, curve["n_genes"].max() + 1)
    ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10], integer=True)
    ax.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    ylabel = plot_parts.concordance_label(result.origin)
    return finish(ax, "Length of the list", evaluation_of(curve), "Genes", ylabel)
