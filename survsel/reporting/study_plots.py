"""Plots of a `Study`. Each draws on the axes it is given, or on new ones, and returns them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from survsel.errors import InputError, require_choice
from survsel.reporting import style
from survsel.studies.comparison import CONTROL
from survsel.studies.results import PROTOCOL_NAMES, Study
from survsel.studies.tables import ALL_DATASETS, MEASURES
from survsel.studies.trials import HONEST


def _rows(study: Study, table: str, dataset: str, protocol: str) -> pd.DataFrame:
    require_choice("dataset", dataset, study.datasets)
    require_choice("protocol", protocol, study.protocols)
    return study.rows(table, dataset=dataset, protocol=protocol)


def _title(study: Study, place: str, protocol: str) -> str:
    place = style.shortened(place, 45)
    return place if len(study.protocols) == 1 else f"{place}, {PROTOCOL_NAMES[protocol].lower()}"


def _measure_name(study: Study, measure: str, **where: str) -> str:
    require_choice("measure", measure, MEASURES)
    return {"fitness": "Apparent fitness", "score": study.score_name(**where), "n_selected": "Features selected"}[
        measure
    ]


def plot_convergence(study: Study, dataset: str | None = None, protocol: str = HONEST, ax: Axes | None = None) -> Axes:
    """Each optimizer's mean best fitness against evaluations, on one data set: by default the first.

    Parameters
    ----------
    study
        What `compare` or `reproduce` returned.
    dataset : str, optional
        The name of one of the study's data sets.
    protocol : {"honest", "paper"}
        Which runs to show. Only `reproduce` has "paper", in which the test rows steer the search.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        Those that were drawn on.

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> data = load("nsbcd")
    >>> study = survsel.compare({"nsbcd": (data.X, data.y)}, ["aoa"], runs=3, iterations=5)
    >>> ax = survsel.plot_convergence(study)
    """
    dataset, ax = dataset or study.datasets[0], style.axes_or_new(ax)
    curves = dict(list(_rows(study, "convergence", dataset, protocol).groupby("optimizer", sort=False)))
    lines = []
    for place, (name, curve) in enumerate(curves.items()):
        look = {"color": style.INK, "linestyle": style.DASHES[2]} if name == CONTROL else style.line_style(place)
        marker = "o" if len(curve) == 1 else None
        lines += ax.plot(curve["evaluations_mean"], curve["fitness_mean"], linewidth=1.4, marker=marker, **look)
    ax.locator_params(nbins=5)
    style.add_legend(ax, lines, map(style.shortened, curves), "right")
    return style.finish(
        ax, _title(study, dataset, protocol), "Evaluations", "Mean best apparent fitness (lower is better)"
    )


def plot_boxes(
    study: Study, dataset: str | None = None, measure: str = "fitness", protocol: str = HONEST, ax: Axes | None = None
) -> Axes:
    """The spread over runs of ``fitness``, ``score`` or ``n_selected``, on one data set: by default the first.

    Parameters
    ----------
    study
        What `compare` or `reproduce` returned.
    dataset : str, optional
        The name of one of the study's data sets.
    measure : {"fitness", "score", "n_selected"}
        The loss that the search reached, the score on the test rows, or the length of the list.
    protocol : {"honest", "paper"}
        Which runs to show. Only `reproduce` has "paper", in which the test rows steer the search.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        Those that were drawn on.

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> data = load("nsbcd")
    >>> study = survsel.compare({"nsbcd": (data.X, data.y)}, ["aoa"], runs=3, iterations=5)
    >>> ax = survsel.plot_boxes(study)
    """
    dataset = dataset or study.datasets[0]
    runs = _rows(study, "runs", dataset, protocol)
    name = _measure_name(study, measure, dataset=dataset, protocol=protocol)
    groups = {label: values.dropna() for label, values in runs.groupby("optimizer", sort=False)[measure]}
    ax = style.axes_or_new(ax, (style.SIZE[0], 1.2 + 0.28 * len(groups)))
    outline = {"color": style.MUTED, "linewidth": 0.9}
    ax.boxplot(
        list(groups.values()),
        tick_labels=[style.shortened(label) for label in groups],
        orientation="horizontal",
        widths=0.6,
        showfliers=False,
        showcaps=False,
        boxprops=outline,
        whiskerprops=outline,
        medianprops={"color": style.INK, "linewidth": 1.6},
    )
    for row, (label, values) in enumerate(groups.items(), 1):
        heights = row + np.linspace(-0.18, 0.18, len(values) + 2)[1:-1]  # so that equal runs do not hide each other
        colour = style.MUTED if label == CONTROL else style.PALETTE[0]
        ax.scatter(values, heights, s=9, color=colour, alpha=0.75, linewidths=0, zorder=3)
    ax.set_ylim(len(groups) + 0.6, 0.4)
    ax.locator_params(axis="x", nbins=5)
    better = "higher" if MEASURES[measure] < 0 else "lower"
    return style.finish(ax, _title(study, dataset, protocol), f"{name} in each run ({better} is better)", grid="x")


def plot_critical_difference(
    study: Study, dataset: str | None = None, measure: str = "fitness", protocol: str = HONEST, ax: Axes | None = None
) -> Axes:
    """Mean ranks, with a bar under each group that Nemenyi's test cannot tell apart; by default over all data sets.

    Parameters
    ----------
    study
        What `compare` or `reproduce` returned.
    dataset : str, optional
        The name of one of the study's data sets.
    measure : {"fitness", "score", "n_selected"}
        The loss that the search reached, the score on the test rows, or the length of the list.
    protocol : {"honest", "paper"}
        Which runs to show. Only `reproduce` has "paper", in which the test rows steer the search.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        Those that were drawn on.

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> data = load("nsbcd")
    >>> study = survsel.compare({"nsbcd": (data.X, data.y)}, ["aoa"], runs=3, iterations=5)
    >>> ax = survsel.plot_critical_difference(study)
    """
    scope = {"dataset": dataset or study.widest_scope, "protocol": protocol, "measure": measure}
    name = _measure_name(
        study, measure, protocol=protocol, **({"dataset": dataset} if dataset in study.datasets else {})
    )
    ranks = study.rows("ranks", **scope).sort_values("mean_rank", kind="stable")
    if ranks.empty:
        raise InputError(f"The study has no ranks for {scope['dataset']}: they need at least two runs or data sets.")
    test, count = study.rows("friedman", **scope).iloc[0], len(ranks)
    groups = indistinct_groups(ranks["mean_rank"].to_numpy(), test["critical_difference"])
    left, first_label = (count + 1) // 2, 1.2 + 0.5 * len(groups)
    ax = style.axes_or_new(ax, (style.SIZE[0], 1.2 + 0.22 * (first_label + left)))

    for place, (label, rank) in enumerate(zip(ranks["optimizer"], ranks["mean_rank"], strict=True)):
        edge, side, row = (1, -1, place) if place < left else (count, 1, count - 1 - place)
        depth, end = first_label + row, edge + side * 0.03 * (count - 1)
        ax.plot([rank, rank, end], [0, depth, depth], color=style.MUTED, linewidth=0.9, clip_on=False)
        ax.annotate(
            f"{style.shortened(label)} ({rank:.2f})",
            (end, depth),
            xytext=(3 * side, 0),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            fontsize=style.FONT_SIZE,
            annotation_clip=False,
        )
    for row, span in enumerate(groups):
        ax.plot(
            span, [0.7 + 0.5 * row] * 2, color=style.PALETTE[0], linewidth=3.5, solid_capstyle="round", clip_on=False
        )
    ax.set(xlim=(1, count), ylim=(first_label + left - 0.5, 0), yticks=[])
    ax.xaxis.set_major_locator(MaxNLocator(nbins=13, integer=True))
    ax.xaxis.tick_top()
    across = scope["dataset"] == ALL_DATASETS
    place_name = f"{test['blocks']} data sets" if across else f"{test['blocks']} runs on {scope['dataset']}"
    note = (
        f"Friedman p = {test['p_value']:.2g}. A bar joins ranks closer than\n"
        f"the critical difference, {test['critical_difference']:.2f} (Nemenyi, 5%)."
    )
    style.finish(ax, f"{name}: mean rank (1 is best)\n{_title(study, place_name, protocol)}", note, grid=None)
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set(visible=True, color=style.MUTED)
    return ax


def indistinct_groups(ranks: np.ndarray, critical_difference: float) -> list[tuple[float, float]]:
    """The (first, last) of each longest stretch of sorted ranks that spans less than the critical difference."""
    ends = np.searchsorted(ranks, ranks + critical_difference) - 1
    starts = [start for start, end in enumerate(ends) if end > start and (start == 0 or end > ends[start - 1])]
    return [(ranks[start], ranks[ends[start]]) for start in starts]


class StudyPlot(NamedTuple):
    """``name`` is safe for a file, and ``dataset`` is None for a plot of the whole study."""

    name: str
    ax: Axes
    kind: str
    protocol: str
    dataset: str | None


def study_plots(study: Study) -> Iterator[StudyPlot]:
    """Every standard plot."""
    for protocol in study.protocols:
        suffix = f"-{protocol}" if len(study.protocols) > 1 else ""
        for measure in ("fitness", "score"):
            if len(study.rows("ranks", dataset=study.widest_scope, protocol=protocol, measure=measure)):
                ax = plot_critical_difference(study, None, measure, protocol)
                yield StudyPlot(f"ranks-{measure}{suffix}", ax, f"ranks-{measure}", protocol, None)
        for number, dataset in enumerate(study.datasets, 1):
            name = dataset if re.fullmatch(r"[a-z][a-z0-9_]{0,39}", dataset) else number
            kinds = {"convergence": plot_convergence(study, dataset, protocol)}
            kinds |= {
                f"boxes-{measure}": plot_boxes(study, dataset, measure, protocol) for measure in ("fitness", "score")
            }
            for kind, ax in kinds.items():
                yield StudyPlot(f"{kind}-{name}{suffix}", ax, kind, protocol, dataset)
