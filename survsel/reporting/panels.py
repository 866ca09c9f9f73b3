"""What the plots of a gene list share: their size, labels and colours, and the line that says who was measured."""

from typing import Any, Protocol

import pandas as pd
from matplotlib.axes import Axes

from survsel.errors import InputError
from survsel.reporting import style

# Near a journal's single column, and still legible on a phone.
WIDTH, HEIGHT = 4.2, 3.5
MOST_ROWS = 30
OURS, HIGH, LOW = style.PALETTE[0], style.PALETTE[1], style.PALETTE[0]
REFERENCE: dict[str, Any] = {"color": style.MUTED, "linewidth": 0.9, "linestyle": style.DASHES[2]}
METHOD_NAMES = {
    "survsel": "survsel",
    "lasso": "Lasso",
    "clinical": "Clinical model",
    "elastic_net": "Elastic net",
    "univariate": "Top univariate",
    "ridge": "Ridge, all genes",
    "random": "Random lists",
    "all_features": "Every feature",
    "largest_class": "Largest class",
}


class Tabled(Protocol):
    """A result of `validate`, `describe` or `apply`."""

    tables: dict[str, pd.DataFrame]


def table(result: Tabled, name: str, source: str) -> pd.DataFrame:
    """One of a result's tables, or a refusal that names the ``source`` of results that have it."""
    if name not in getattr(result, "tables", ()):
        raise InputError(f"This plot needs the table {name!r}, which comes from {source}.")
    return result.tables[name]


def evaluation_of(rows: pd.DataFrame) -> str:
    """Whether these figures are apparent, cross-validated or external."""
    return rows["evaluation"].iloc[0] if "evaluation" in rows else "cross-validated"


def new_axes(ax: Axes | None, rows: int | None = None, per_row: float = 0.16) -> Axes:
    """``ax``, or new axes that are tall enough for this many labelled rows."""
    return style.axes_or_new(ax, (WIDTH, HEIGHT if rows is None else 1.25 + per_row * max(rows, 4)))


def finish(ax: Axes, title: str, evaluation: str, xlabel: str, ylabel: str = "", grid: str | None = "y") -> Axes:
    """`style.finish`, with the evaluation under the title so that it travels with the file."""
    return style.finish(ax, f"{title}\n({evaluation})", xlabel, ylabel, grid)


def method_label(method: str) -> str:
    return style.shortened(METHOD_NAMES.get(method, str(method)), 20)


def label_rows(ax: Axes, labels: list[str]) -> None:
    """Name the rows 0, 1, ... from the top down."""
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def gene_labels(genes: pd.DataFrame) -> list[str]:
    """Symbols where known, with the probe only if two share one."""
    names = genes["gene"].astype(str)
    if "symbol" in genes:
        symbols = genes["symbol"].astype(object)
        names = symbols.where(~symbols.duplicated(keep=False), symbols + " " + names).fillna(names)
    return [style.shortened(name, 20) for name in names]
