"""Forest plots: of cohorts with their random-effects summary, and of subgroups."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, NullLocator, StrMethodFormatter

from survsel.errors import require_choice
from survsel.evaluation.by_cohort import POOLED, RATIO
from survsel.evaluation.evidence import SHORTEST
from survsel.evaluation.held_out import OURS
from survsel.reporting import plot_parts, style
from survsel.reporting.plot_parts import BLUE, REFERENCE, evaluation_of, finish, new_axes
from survsel.reporting.results import Result
from survsel.reporting.wording import DASH, event_name, number, p_equals

_MARKERS = "o^vDP"


def plot_forest(result: Result, ax: Axes | None = None, *, metric: str = "harrell_c") -> Axes:
    """Each cohort's figure and its 95% interval, with those of any rivals beneath it.

    The diamond is the random-effects summary, and the black line through it the prediction interval for a new cohort.

    Parameters
    ----------
    result
        What `validate` or `apply` returned for several cohorts.
    ax : Axes, optional
        Where to draw; by default on a new figure.
    metric : {"harrell_c", "hazard_ratio_per_sd"}

    Returns
    -------
    Axes

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import read_cohorts
    >>> selector = survsel.CoxSelector(cohort="cohort")
    >>> result = survsel.validate(selector, read_cohorts(["chop", "rchop"]), repeats=1)
    >>> ax = survsel.plot_forest(result, metric="hazard_ratio_per_sd")
    """
    require_choice("metric", metric, ("harrell_c", RATIO))
    table = plot_parts.table(result, "by_cohort", "validate or apply on several cohorts")
    # Training and test cohorts each have a summary, so a row is known by its cohort and its evaluation.
    table = table[table["method"] != SHORTEST].set_index(["cohort", "evaluation"], drop=False)
    rows = table[table["metric"] == metric]
    ours = rows[rows["method"] == OURS]
    is_mixed, is_summary = ours["evaluation"].nunique() > 1, (ours["cohort"] == POOLED).to_numpy()
    ax = new_axes(ax, len(ours) + 1, per_row=0.6 if is_mixed else 0.45)
    handles = {OURS: _draw_estimates(ax, np.flatnonzero(~is_summary), ours[~is_summary])}
    handles |= _draw_rivals(ax, rows, ours.index, list(table.query("metric == 'harrell_c'")["method"].unique()))
    labels = []
    for place, (key, row) in enumerate(ours.iterrows()):
        name, size = style.shortened(str(row["cohort"]), 18), f"{_size(row)} events"
        if is_summary[place]:
            summary = table[table.index.isin([key]) & (table["method"] == OURS)].set_index("metric")
            handles |= _draw_summary(ax, place, summary, metric)
            spread = summary["estimate"]["i_squared" if metric == "harrell_c" else f"{metric}_i_squared"]
            name, size = "Random effects", f"I\N{SUPERSCRIPT TWO} = {number(spread, '.0%')}"
        if is_mixed:
            size += f"\n({row['evaluation']})"
        labels.append(f"{name}\n{size}")
    plot_parts.label_rows(ax, labels)
    ax.tick_params(axis="y", labelsize=style.FONT_SIZE - 1)
    _write_estimates(ax, np.arange(len(ours)), ours)
    if len(handles) > 1:
        style.add_legend(ax, handles.values(), map(plot_parts.method_label, handles), "below", 2, label_lines=2)
    if metric == "harrell_c":
        ax.axvline(0.5, **REFERENCE)
        ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
        xlabel = plot_parts.concordance_label(result.origin)
    else:
        xlabel = _ratio_axis(ax, result)
    return finish(ax, "Each cohort", evaluation_of(ours), xlabel, grid=None)


def plot_subgroups(result: Result, ax: Axes | None = None) -> Axes:
    """The hazard ratio of the score in each subgroup, with a test of whether the subgroups differ.

    Parameters
    ----------
    result
        What `apply` returned, given ``by``.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> new = load("rchop")
    >>> X = new.X.assign(half=["first"] * 116 + ["second"] * 117)
    >>> result = survsel.apply(survsel.CoxSelector().fit(load("chop")), X, new.y, by="half")
    >>> ax = survsel.plot_subgroups(result)
    """
    table = plot_parts.table(result, "subgroups", "apply with by=")
    table = table.rename(columns={"hazard_ratio": "estimate"})
    labels: list[str] = []
    places: list[int] = []
    headings = []
    for variable, levels in table.groupby("variable", sort=False):
        headings.append(len(labels))
        labels.append(style.shortened(str(variable), 16))
        places += range(len(labels), len(labels) + len(levels))
        labels += [f"{style.shortened(str(row['level']), 16)} ({_size(row)})" for _, row in levels.iterrows()]
    ax = new_axes(ax, len(labels), per_row=0.26)
    rows = pd.concat([levels for _, levels in table.groupby("variable", sort=False)])
    _draw_estimates(ax, np.array(places), rows)
    _write_estimates(ax, np.array(places), rows)
    plot_parts.label_rows(ax, labels)
    ax.tick_params(axis="y", labelsize=style.FONT_SIZE - 1)
    for place, p in zip(headings, rows.drop_duplicates("variable")["interaction_p"], strict=True):
        ax.yaxis.majorTicks[place].label1.set_fontweight("bold")
        if pd.notna(p):
            _write_beside(ax, place, f"interaction {p_equals(p)}")
    return finish(ax, "Subgroups", evaluation_of(table), _ratio_axis(ax, result), grid=None)


def _size(row: pd.Series) -> str:
    return f"{row['events']:,.0f}/{row['patients']:,.0f}"


def _draw_estimates(ax: Axes, places: np.ndarray, rows: pd.DataFrame) -> Any:
    ax.hlines(places, rows["lower"], rows["upper"], color=BLUE, linewidth=1.3)
    return ax.plot(rows["estimate"].to_numpy(), places, "s", color=BLUE, markersize=5)[0]


def _draw_rivals(ax: Axes, rows: pd.DataFrame, cohorts: pd.Index, methods: list[str]) -> dict[str, Any]:
    """Smaller marks under ours. A rival is not shown in a cohort that it was trained on."""
    rivals = rows[(rows["method"] != OURS) & (rows["evaluation"] != "apparent")].groupby("method", sort=False)
    handles = {}
    for place, (method, theirs) in enumerate(rivals):
        theirs = theirs.reindex(cohorts)
        heights = np.arange(len(cohorts)) + 0.2 + 0.26 * (place + 0.5) / len(rivals)
        look = methods.index(method)  # the same for every metric, though not every method has each
        colour, marker = style.line_style(look)["color"], _MARKERS[(look - 1) % len(_MARKERS)]
        ax.hlines(heights, theirs["lower"], theirs["upper"], color=colour, linewidth=0.6)
        handles[method] = ax.plot(theirs["estimate"].to_numpy(), heights, marker, color=colour, markersize=3)[0]
    return handles


def _draw_summary(ax: Axes, place: int, summary: pd.DataFrame, metric: str) -> dict[str, Any]:
    """A diamond as wide as the summary's interval, on a line as wide as the prediction interval if there is one."""
    estimate, lower, upper = summary.loc[metric, ["estimate", "lower", "upper"]]
    heights = place + np.array([0, -0.18, 0, 0.18])
    ax.fill([lower, estimate, upper, estimate], heights, color=BLUE, linewidth=0, zorder=3)
    ends = summary.loc[f"{metric}_prediction", ["lower", "upper"]].to_numpy(float)
    if np.isnan(ends).any():
        return {}
    _write_beside(ax, place + 0.35, f"new: {ends[0]:.2f}{DASH}{ends[1]:{'.2f' if ends[1] < 10 else '.3g'}}")
    # From three or four cohorts it can be so wide that everything else would shrink to a dot, so it may be cut off.
    line = ax.add_artist(Line2D(ends, [place, place], color=style.INK, linewidth=0.9))
    reach = 0.5 * (upper - lower)
    shown = np.clip(ends, max(lower - reach, 0.5 * lower), upper + reach)
    ax.update_datalim(np.column_stack([shown, [place, place]]))
    return {"Prediction interval": line}


def _write_estimates(ax: Axes, places: np.ndarray, rows: pd.DataFrame) -> None:
    for place, row in zip(places, rows.itertuples(), strict=True):
        interval = "" if pd.isna(row.lower) else f" ({row.lower:.2f}{DASH}{row.upper:.2f})"
        _write_beside(ax, place, DASH if pd.isna(row.estimate) else f"{row.estimate:.2f}{interval}")


def _write_beside(ax: Axes, place: float, text: str) -> None:
    look: Any = {"va": "center", "fontsize": style.FONT_SIZE - 1, "color": style.INK, "annotation_clip": False}
    ax.annotate(text, (1, place), (4, 0), xycoords=ax.get_yaxis_transform(), textcoords="offset points", **look)


def _ratio_axis(ax: Axes, result: Result) -> str:
    """Make the axis logarithmic, with a few plain numbers, and return its label."""
    ax.axvline(1, **REFERENCE)
    ax.set_xscale("log")
    ax.autoscale_view(scaley=False)
    low, high = np.log2(ax.get_xlim())
    step = np.ceil((high - low) / 4)
    ticks = [0.5, 0.7, 1, 1.5, 2, 3] if high - low < 2 else 2 ** (step * np.arange(-4, 5))
    ax.xaxis.set_major_locator(FixedLocator(list(ticks)))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:.3g}"))
    return f"Hazard ratio per SD of the score\nfor {event_name(result.origin)}"
