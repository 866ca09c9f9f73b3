"""A nomogram: the formula as rulers, from which a patient's survival can be read by hand."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from survsel.reporting import plot_parts, style
from survsel.reporting.results import Result
from survsel.reporting.wording import duration, endpoint_name

_SURVIVAL = "survival_at_"
_LETTER = 1.5  # a letter's width in points of the top ruler, which spans 100


class Ruler(NamedTuple):
    """``places`` are those of the marks along the top ruler."""

    name: str
    places: np.ndarray
    labels: list[str]


def plot_nomogram(result: Result, ax: Axes | None = None) -> Axes:
    """The gene score and each covariate as a ruler of points, and the survival that their total predicts.

    Parameters
    ----------
    result
        What `validate` or `describe` returned for a selector with covariates.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> data = load("nsbcd")
    >>> X = data.X.assign(age=[50, 60, 70, 80, 90] * 23)
    >>> result = survsel.describe(survsel.CoxSelector(covariates="age").fit(X, data.y), X, data.y)
    >>> ax = survsel.plot_nomogram(result)
    """
    rulers = _rulers(plot_parts.table(result, "nomogram", "a signature with covariates"), result.origin.time_unit)
    ax = style.axes_or_new(ax, (style.SIZE[0], 0.8 + 0.42 * len(rulers)))
    look: Any = {"ha": "center", "fontsize": style.FONT_SIZE - 2, "color": style.INK}
    strokes: list[list[tuple[float, float]]] = []
    for row, ruler in enumerate(rulers):
        strokes.append([(ruler.places.min(), row), (ruler.places.max(), row)])
        # A label goes above the ruler, or below it if there is no room, or else its mark is left out.
        used_to = {-1: -np.inf, 1: -np.inf}
        for place, label in sorted(zip(ruler.places, ruler.labels, strict=True)):
            half = _LETTER * (len(label) + 0.6) / 2
            side = next((side for side, end in used_to.items() if place - half >= end), None)
            if side is not None:
                used_to[side] = place + half
                strokes.append([(place, row), (place, row + 0.09 * side)])
                ax.text(place, row + 0.12 * side, label, va="bottom" if side < 0 else "top", **look)
    ax.add_collection(LineCollection(strokes, colors=style.INK, linewidths=0.8))
    ax.set(xlim=(-8, 108), xticks=[])
    plot_parts.label_rows(ax, [ruler.name for ruler in rulers])
    plot_parts.finish(ax, f"Nomogram for {endpoint_name(result.origin)}", "apparent", "", grid=None)
    ax.spines[["left", "bottom"]].set_visible(False)
    return ax


def _rulers(table: pd.DataFrame, time_unit: str | None) -> list[Ruler]:
    tens = np.arange(0, 101, 10)
    rulers = [Ruler("Points", tens, [str(ten) for ten in tens])]
    most = table["points"][table["variable"] == "total_points"].max()
    for variable, marks in table.groupby("variable", sort=False):
        name, places = style.shortened(str(variable), 20), marks["points"].to_numpy(float)
        labels = [style.shortened(value, 12) if isinstance(value, str) else f"{value:.4g}" for value in marks["value"]]
        if variable == "gene_score":
            name = "Gene score"
        elif variable == "total_points":
            name, places = "Total points", places * 100 / most
        elif variable.startswith(_SURVIVAL):
            time, _, stratum = variable.removeprefix(_SURVIVAL).partition(" ")
            name = f"Survival at {duration(float(time), time_unit)}\n{style.shortened(stratum, 20)}".rstrip()
            places = places * 100 / most
        rulers.append(Ruler(name, places, labels))
    return rulers
