"""Kaplan-Meier curves of the risk groups, with the numbers at risk under them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

from survsel.reporting import plot_parts, style
from survsel.reporting.plot_parts import BAND, GROUP_LOOKS, HELD_OUT
from survsel.reporting.results import Result
from survsel.reporting.wording import p_equals, survival_label, time_label

CENSOR_PLACES = 300  # along the axis; marks any closer cannot be told apart


def plot_kaplan_meier(result: Result, ax: Axes | None = None, *, genes_only: bool = False) -> Axes:
    """Survival of the held-out or external risk groups.

    The numbers at risk stand under the ticks, and follow ``ax.set_xlim`` and ``ax.set_xticks``.

    Parameters
    ----------
    result
        What `validate` returned, or `apply` on new patients with outcomes.
    ax : Axes, optional
        Where to draw; by default on a new figure.
    genes_only : bool
        If the score includes covariates, group the patients by the gene score alone.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> result = survsel.validate(survsel.CoxSelector(), load("nsbcd"), repeats=1)
    >>> ax = survsel.plot_kaplan_meier(result)
    >>> ax.set_xlim(0, 10)
    (0.0, 10.0)
    """
    table, title, test = plot_parts.table(result, "kaplan_meier", HELD_OUT), "Risk groups", _log_rank(result)
    if "kaplan_meier_genes" in result.tables:
        title = "Risk groups from genes and covariates"
        if genes_only:
            table, title, test = result.tables["kaplan_meier_genes"], "Risk groups from the genes alone", ""
    ax, end = plot_parts.new_axes(ax), table["time"].max() or 1.0
    by_group = dict(list(table.groupby("risk_group")))
    curves = {group: by_group[group] for group in reversed(GROUP_LOOKS) if group in by_group}
    lines = [_draw_curve(ax, curve, end, GROUP_LOOKS[group]) for group, curve in curves.items()]
    plot_parts.time_axis(ax, end, result.origin)
    ax.set(ylim=(0, 1.02), yticks=[0, 0.25, 0.5, 0.75, 1])
    ax.add_artist(NumbersAtRisk(curves))
    ends_high = max(curve["survival"][curve["time"] <= 0.65 * end].min() for curve in curves.values()) > 0.7
    labels = [f"{group.capitalize()} risk" for group in curves]
    style.add_legend(ax, lines, labels, "lower left" if ends_high else "upper right")
    evaluation = plot_parts.evaluation_of(table) + test
    return plot_parts.finish(ax, title, evaluation, time_label(result.origin), survival_label(result.origin))


def _draw_curve(ax: Axes, curve: pd.DataFrame, end: float, look: dict[str, Any]) -> Artist:
    time, survival, events = (curve[name].to_numpy() for name in ("time", "survival", "events"))
    steps = (events > 0) | (time == time.max())
    censored = np.flatnonzero(-np.diff(curve["at_risk"], append=0) > events)
    censored = censored[np.unique(np.round(time[censored] / end * CENSOR_PLACES), return_index=True)[1]]
    if curve["lower"].notna().any():
        ax.fill_between(
            time[steps], curve["lower"][steps], curve["upper"][steps], step="post", color=look["color"], **BAND
        )
    ax.plot(time[censored], survival[censored], "|", color=look["color"], markersize=4, markeredgewidth=0.6)
    return ax.step(np.append(0, time[steps]), np.append(1, survival[steps]), where="post", linewidth=1.4, **look)[0]


def _log_rank(result: Result) -> str:
    """Folds share training patients, so their groups have a p-value only from permutation."""
    tables = result.tables
    if plot_parts.evaluation_of(tables["kaplan_meier"]) == "external":
        name, p = "log-rank", tables["tests"]["p"][tables["tests"]["test"] == "log_rank"]
    else:
        figures = tables["validation"]
        name, p = "permutation", figures["estimate"][figures["metric"] == "permutation_p_log_rank"]
    return "" if p.isna().all() else f"; {name} {p_equals(p.iloc[0])}"


class NumbersAtRisk(Artist):
    """A table under the axes with a column for each tick in view. Layouts leave room for it."""

    def __init__(self, curves: dict[str, pd.DataFrame]) -> None:
        super().__init__()
        self.set_clip_on(False)
        self._curves = curves
        self._times: list[float] | None = None
        self._cells: list[Artist] = []

    def get_children(self) -> list[Artist]:
        """The cells, made anew whenever the ticks have changed."""
        ax: Any = self.axes
        start, end = sorted(ax.get_xlim())
        slack = 1e-9 * (end - start)
        times = [time for time in ax.get_xticks() if max(start, 0) - slack <= time <= end + slack]
        if times != self._times:
            self._times, self._cells = times, [self._cell("At risk", None, 0, style.INK)]
            for row, (group, curve) in enumerate(self._curves.items(), 1):
                colour = GROUP_LOOKS[group]["color"]
                counts = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], np.subtract(times, slack))]
                self._cells.append(self._cell(group.capitalize(), None, row, colour))
                self._cells += [self._cell(f"{n:,}", time, row, colour) for time, n in zip(times, counts, strict=True)]
        return self._cells

    def _cell(self, text: str, time: float | None, row: int, colour: str) -> Artist:
        """Without a time, the head of its row."""
        ax: Any = self.axes
        down = -33 - 11 * row
        if time is None:
            place: Any = {"xy": (0, 0), "xycoords": ax.transAxes, "xytext": (-16, down), "ha": "right"}
        else:
            place = {"xy": (time, 0), "xycoords": ax.get_xaxis_transform(), "xytext": (0, down), "ha": "center"}
        look: Any = {"va": "top", "color": colour, "fontsize": style.FONT_SIZE - 1, "annotation_clip": False}
        cell = Annotation(text, textcoords="offset points", **place, **look)
        cell.set_figure(ax.figure)
        cell.axes = ax
        return cell

    def get_window_extent(self, renderer: Any = None) -> Bbox:
        return Bbox.union([cell.get_window_extent(renderer) for cell in self.get_children()])

    def draw(self, renderer: Any) -> None:
        if self.get_visible():
            for cell in self.get_children():
                cell.draw(renderer)
