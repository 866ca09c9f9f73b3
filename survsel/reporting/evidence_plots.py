"""Plots of how well a list predicts. Each draws on the axes it is given, or on new ones, and returns them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from survsel.errors import InputError
from survsel.reporting import panels, style
from survsel.reporting.panels import Tabled

HELD_OUT = "validate, or apply on new patients with outcomes"
CENSOR_PLACES = 300  # along the axis; marks any closer cannot be told apart
_BLANK = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
_BAND: dict[str, Any] = {"alpha": 0.15, "linewidth": 0}


def plot_kaplan_meier(result: Tabled, ax: Axes | None = None) -> Axes:
    """Survival of the held-out or external risk groups, with numbers at risk below the axes."""
    table, ax = panels.table(result, "kaplan_meier", HELD_OUT), panels.new_axes(ax)
    end = table["time"].max() or 1.0
    ticks = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, end)
    ticks = [tick for tick in ticks if tick <= end]
    lines, labels = [], []
    _below(ax, "At risk", None, 0, style.INK)
    for row, (group, curve) in enumerate(table.groupby("risk_group"), 1):
        colour, dashes = (panels.HIGH, style.DASHES[1]) if group == "high" else (panels.LOW, style.DASHES[0])
        lines += _draw_curve(ax, curve, end, colour, dashes)
        labels.append(f"{group.capitalize()} risk")
        at_risk = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], ticks)]
        _below(ax, group.capitalize(), None, row, colour)
        for tick, count in zip(ticks, at_risk, strict=True):
            _below(ax, f"{count:,}", tick, row, colour)
    ax.set(xlim=(0, end * 1.03), ylim=(0, 1.02), xticks=ticks)
    style.add_legend(ax, lines, labels)
    evaluation = panels.evaluation_of(table) + _log_rank(result)
    return panels.finish(ax, "Survival by risk group", evaluation, "Follow-up time", "Share without the event")


def _draw_curve(ax: Axes, curve: pd.DataFrame, end: float, colour: str, dashes: Any) -> list[Any]:
    steps = curve[(curve["events"] > 0) | (curve["time"] == curve["time"].max())]
    censored = curve[-np.diff(curve["at_risk"], append=0) > curve["events"]]
    censored = censored[~(censored["time"] / end * CENSOR_PLACES).round().duplicated()]
    if steps["lower"].notna().any():
        ax.fill_between(steps["time"], steps["lower"], steps["upper"], step="post", color=colour, **_BAND)
    ax.plot(censored["time"], censored["survival"], "|", color=colour, markersize=4, markeredgewidth=0.6)
    times, heights = np.append(0, steps["time"]), np.append(1, steps["survival"])
    return ax.step(times, heights, where="post", color=colour, linestyle=dashes, linewidth=1.4)


def _below(ax: Axes, text: str, time: float | None, row: int, colour: str) -> None:
    """A cell of the table under the axes; without a time, the head of its row."""
    ax.annotate(
        text,
        (time or 0, 0),
        (-18 * (time is None), -33 - 11 * row),
        xycoords=ax.get_xaxis_transform(),
        textcoords="offset points",
        ha="right" if time is None else "center",
        va="top",
        color=colour,
        fontsize=style.FONT_SIZE - 1,
        annotation_clip=False,
    )


def _log_rank(result: Tabled) -> str:
    """Folds share training patients, so their groups have a p-value only from permutation."""
    if "tests" in result.tables:
        name, p = "log-rank", result.tables["tests"].query("test == 'log_rank'")["p"]
    else:
        name, p = "permutation", result.tables["validation"].query("metric == 'permutation_p_log_rank'")["estimate"]
    if p.isna().all():
        return ""
    return f"; {name} p {'< 0.0001' if p.iloc[0] < 1e-4 else f'= {p.iloc[0]:.2g}'}"


def plot_comparison(result: Tabled, ax: Axes | None = None) -> Axes:
    """Harrell's C of the list and of each baseline, with 95% intervals and a grey dot for each random list."""
    figures = panels.table(result, "validation", HELD_OUT)
    rows = figures[figures["metric"].isin(["harrell_c", "accuracy"])]
    ax = panels.new_axes(ax, len(rows), per_row=0.4)
    for place, row in enumerate(rows.itertuples()):
        colour = panels.OURS if row.method == "survsel" else style.INK
        if row.method == "random" and "random_lists" in result.tables:
            lists = result.tables["random_lists"]["harrell_c"]
            heights = place + np.linspace(0.12, 0.36, len(lists))
            ax.scatter(lists, heights, s=7, color=style.MUTED, alpha=0.6, linewidths=0)
        ax.plot([row.lower, row.upper], [place, place], color=colour, linewidth=1.4)
        ax.plot(row.estimate, place, "o", color=colour, markersize=5)
        above: Any = {"textcoords": "offset points", "ha": "center", "fontsize": style.FONT_SIZE - 1, "color": colour}
        ax.annotate(f"{row.estimate:.3f}", (row.estimate, place), (0, 5), bbox=_BLANK, **above)
    panels.label_rows(ax, list(map(panels.method_label, rows["method"])))
    is_concordance = (rows["metric"] == "harrell_c").any()
    if is_concordance:
        ax.axvline(0.5, **panels.REFERENCE)
    ax.margins(x=0.1)
    ax.locator_params(axis="x", nbins=5)
    xlabel = "Harrell's C (0.5 is chance)" if is_concordance else "Accuracy"
    title = "Against the alternatives" if len(rows) > 1 else "Against chance"
    return panels.finish(ax, title, panels.evaluation_of(rows), xlabel, grid="x")


def plot_auc(result: Tabled, ax: Axes | None = None) -> Axes:
    """The cumulative/dynamic AUC of each method over time, with the list's pointwise 95% band."""
    rows, ax = panels.table(result, "over_time", HELD_OUT).query("metric == 'auc'"), panels.new_axes(ax)
    curves = dict(list(rows.groupby("method", sort=False)))
    lines = []
    for place, (method, curve) in enumerate(curves.items()):
        look: Any = style.line_style(place) | {"linestyle": style.DASHES[place and 1 + (place - 1) % 3]}
        if method == "survsel":
            ax.fill_between(curve["time"], curve["lower"], curve["upper"], color=look["color"], **_BAND)
            look |= {"marker": "o", "markersize": 2.5, "zorder": 3}
        lines += ax.plot(curve["time"], curve["estimate"], linewidth=1.4, **look)
    ax.axhline(0.5, **panels.REFERENCE)
    lowest = np.nanmin([0.45, rows["estimate"].min(), curves["survsel"]["lower"].min()])
    ax.set(xlim=(0, None), ylim=(max(lowest - 0.03, 0), 1))
    ax.locator_params(axis="x", nbins=6)
    if len(lines) > 1:
        below: Any = {"loc": "upper center", "bbox_to_anchor": (0.45, -0.2), "ncols": 2 if len(lines) > 3 else 3}
        labels = list(map(panels.method_label, curves))
        ax.legend(lines, labels, frameon=False, fontsize=style.FONT_SIZE - 1, columnspacing=1, **below)
    evaluation = panels.evaluation_of(rows)
    return panels.finish(ax, "Time-dependent AUC", evaluation, "Follow-up time", "AUC (0.5 is chance)")


def plot_calibration(result: Tabled, ax: Axes | None = None) -> Axes:
    """Observed against predicted survival at the middle horizon, in groups of like predictions."""
    groups = panels.table(result, "calibration", HELD_OUT).dropna(subset=["predicted", "observed"])
    if groups.empty:
        raise InputError("This result has no survival probabilities to calibrate. Its notes say why.")
    ax = panels.new_axes(ax)
    ax.axline((0, 0), (1, 1), **panels.REFERENCE)
    ax.vlines(groups["predicted"], groups["lower"], groups["upper"], color=panels.OURS, linewidth=1.2)
    ax.plot(groups["predicted"], groups["observed"], "o", color=panels.OURS, markersize=5)
    shown = groups[["predicted", "observed", "lower", "upper"]]
    span = (max(shown.min(axis=None) - 0.05, -0.02), min(shown.max(axis=None) + 0.05, 1.02))
    ax.set(xlim=span, ylim=span)
    ax.locator_params(nbins=6)
    title, evaluation = f"Calibration at time {groups['time'].iloc[0]:g}", panels.evaluation_of(groups)
    return panels.finish(ax, title, evaluation, "Predicted survival", "Observed survival", "both")


def plot_size_curve(result: Tabled, ax: Axes | None = None) -> Axes:
    """Held-out C of shorter lists, with a pointwise 95% band."""
    curve, ax = panels.table(result, "size_curve", "validate, with screening"), panels.new_axes(ax)
    if len(curve) > 1:
        ax.fill_between(curve["n_genes"], curve["lower"], curve["upper"], color=panels.OURS, **_BAND)
    else:
        ax.vlines(curve["n_genes"], curve["lower"], curve["upper"], color=panels.OURS, linewidth=1.2)
    ax.plot(curve["n_genes"], curve["estimate"], "o-", color=panels.OURS, markersize=4, linewidth=1.4)
    ax.axhline(0.5, **panels.REFERENCE)
    ax.set_xlim(0, curve["n_genes"].max() + 1)
    ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10], integer=True)
    evaluation = panels.evaluation_of(curve)
    return panels.finish(ax, "Length of the list", evaluation, "Genes", "Harrell's C (0.5 is chance)")
