"""What the plots of a gene list share: their size, labels and colours, and the line that says who was measured."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from survsel.cohort.origin import Origin
from survsel.errors import InputError
from survsel.reporting import style
from survsel.reporting.results import Result
from survsel.reporting.wording import endpoint_name, in_a_row, method_name

# Near a journal's single column, and still legible on a phone.
WIDTH, HEIGHT = 4.2, 3.5
MOST_ROWS = 30
BLUE, HIGH, LOW = style.PALETTE[0], style.PALETTE[1], style.PALETTE[0]
REFERENCE: dict[str, Any] = {"color": style.MUTED, "linewidth": 0.9, "linestyle": style.DASHES[2]}
BAND: dict[str, Any] = {"alpha": 0.15, "linewidth": 0}
GROUP_LOOKS: dict[str, dict[str, Any]] = {
    "low": {"color": LOW, "linestyle": style.DASHES[0]},
    "middle": {"color": style.PALETTE[2], "linestyle": style.DASHES[3]},
    "high": {"color": HIGH, "linestyle": style.DASHES[1]},
}
HELD_OUT = "validate, or apply on new patients with outcomes"


def table(result: Result, name: str, source: str) -> pd.DataFrame:
    """One of a result's tables, or a refusal that names the ``source`` of results that have it."""
    if name not in getattr(result, "tables", ()):
        raise InputError(f"This plot needs the table {name!r}, which comes from {source}.")
    return result.tables[name]


def evaluation_of(rows: pd.DataFrame) -> str:
    """Whether these figures are apparent, cross-validated or external."""
    return in_a_row(rows["evaluation"].unique())


def new_axes(ax: Axes | None, rows: int | None = None, per_row: float = 0.16) -> Axes:
    """``ax``, or new axes that are tall enough for this many labelled rows."""
    return style.axes_or_new(ax, (WIDTH, HEIGHT if rows is None else 1.25 + per_row * max(rows, 4)))


def finish(ax: Axes, title: str, evaluation: str, xlabel: str, ylabel: str = "", grid: str | None = "y") -> Axes:
    """`style.finish`, with the evaluation under the title so that it travels with the file."""
    return style.finish(ax, f"{title}\n({evaluation})", xlabel, ylabel, grid)


def method_label(method: str) -> str:
    return style.shortened(method_name(method), 20)


def label_rows(ax: Axes, labels: list[str]) -> None:
    """Name the rows 0, 1, ... from the top down."""
    ax.tick_params(axis="y", left=False, pad=0)
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)


def gene_labels(genes: pd.DataFrame) -> list[str]:
    """Symbols where known, with the probe only if two share one."""
    names = genes["gene"].astype(str)
    if "symbol" in genes:
        symbols = genes["symbol"].astype(object)
        names = symbols.where(~symbols.duplicated(keep=False), symbols + " " + names).fillna(names)
    return [style.shortened(name, 20) for name in names]


def series_look(place: int) -> dict[str, Any]:
    """The colour and dashes of a curve. Only the first is solid, so that it stands out in grey too."""
    dashes = style.DASHES[1 + (place - 1) % 3] if place else style.DASHES[0]
    return {"color": style.line_style(place)["color"], "linestyle": dashes, "linewidth": 1.4}


def time_axis(ax: Axes, end: float, origin: Origin) -> None:
    """Follow-up from 0 to ``end``. Months are ticked at whole years where they can be."""
    steps = [1, 1.2, 2.4, 3.6, 6, 10] if origin.time_unit == "months" and end > 24 else [1, 2, 5, 10]
    ax.xaxis.set_major_locator(MaxNLocator(7, steps=steps))
    ax.set_xlim(0, end * 1.03)


def concordance_label(origin: Origin) -> str:
    return f"Harrell's C (0.5 is chance)\nfor {endpoint_name(origin)}"
