"""The look of every plot. Nothing here leaves a change in matplotlib's global settings."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from survsel.cohort.origin import Origin
from survsel.reporting.wording import DASH, endpoint_name, event_name, method_name, span
from survsel.storage.files import PathName, whole_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes
else:  # matplotlib takes a third of a second to import, so that waits for the first plot
    Axes = Any

# Okabe and Ito's colours, which stay distinct under colour blindness; their yellow is too pale for a line.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
INK, MUTED, GRID = "#222222", "#777777", "#E6E6E6"
DASHES = ("solid", (0, (5, 2)), (0, (1, 1.2)), (0, (6, 1.5, 1, 1.5)))
FONT_SIZE = 9
SIZE = (6.5, 4.0)  # inches: a journal's text width
DPI = 300
# Near a journal's single column, and still legible on a phone.
WIDTH, HEIGHT = 4.2, 3.5
MOST_ROWS = 30
BLUE, HIGH, LOW = PALETTE[0], PALETTE[1], PALETTE[0]
REFERENCE: dict[str, Any] = {"color": MUTED, "linewidth": 0.9, "linestyle": DASHES[2]}
BAND: dict[str, Any] = {"alpha": 0.15, "linewidth": 0}
GROUP_LOOKS: dict[str, dict[str, Any]] = {
    "low": {"color": LOW, "linestyle": DASHES[0]},
    "middle": {"color": PALETTE[2], "linestyle": DASHES[3]},
    "high": {"color": HIGH, "linestyle": DASHES[1]},
}

# Text stays editable, in the TrueType form that journals ask for, and the same plot gives the same bytes.
FILE_SETTINGS: Any = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "survsel"}
UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def shortened(name: str, most: int = 24) -> str:
    """``name`` on one line, cut short if it would crowd out the plot."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)  # SVG allows no control characters
    return name if len(name) <= most else f"{name[: most - 1]}…"


def line_style(place: int) -> dict[str, Any]:
    """The colour and dashes of the series at this place; the first 24 all differ."""
    lap, colour = divmod(place, len(PALETTE))
    return {"color": PALETTE[colour], "linestyle": DASHES[lap % len(DASHES)]}


def axes_or_new(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    """``ax``, or the axes of a new figure that needs no screen and that pyplot does not keep alive."""
    from survsel.reporting.artists import NotebookAxes, NotebookFigure

    if ax is None:
        ax = NotebookFigure(figsize=size, layout="constrained").add_subplot(axes_class=NotebookAxes)
    # Before there are ticks, so that each is made in this style and not restyled.
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=FONT_SIZE, grid_color=GRID, grid_linewidth=0.6)
    return ax


def add_legend(
    ax: Axes, handles: Iterable[Any], labels: Iterable[str], place: str, columns: int = 1, label_lines: int = 1
) -> None:
    """A legend without a frame: in a corner as matplotlib names it, or "right" of the axes, or "below" their label."""
    from matplotlib.transforms import offset_copy

    where: dict[str, Any] = {"loc": place}
    if place == "right":
        where = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}
    elif place == "below":
        under_label = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-18 - 11 * label_lines, units="points")
        where = {"loc": "upper center", "bbox_to_anchor": (0.45, 0), "bbox_transform": under_label}
    look: Any = {"frameon": False, "fontsize": FONT_SIZE - 1, "handlelength": 2.2, "columnspacing": 1, "ncols": columns}
    ax.legend(list(handles), list(labels), **look | where)


def finish(ax: Axes, title: str = "", xlabel: str = "", ylabel: str = "", grid: Any = "y") -> Axes:
    """Label and style ``ax``. Call it last: it makes all text literal, so that a name with ``$`` is no formula."""
    from matplotlib.ticker import FixedLocator

    # A title at a stated height saves matplotlib from measuring the axes at every draw.
    pad = 22 if ax.xaxis.get_tick_params().get("labeltop") else 8
    texts = [
        ax.set_title(title, loc="left", y=1, pad=pad, fontsize=FONT_SIZE + 1, color=INK),
        ax.set_xlabel(xlabel, fontsize=FONT_SIZE, color=INK),
        ax.set_ylabel(ylabel, fontsize=FONT_SIZE, color=INK),
        *ax.texts,
    ]
    if isinstance(ax.yaxis.get_major_locator(), FixedLocator):  # rows with names
        texts += [tick.label1 for tick in ax.yaxis.get_major_ticks()]
    legend = ax.get_legend()
    if legend is not None:
        texts += legend.get_texts()
    for text in texts:
        text.set_parse_math(False)
        text.set_usetex(False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.set_axisbelow(True)
    if grid:
        ax.grid(True, axis=grid)
    return ax


def save(ax: Axes, path: PathName) -> None:
    """Write the figure of ``ax`` whole, in the format of the path's suffix: 300 dots an inch, or vector graphics."""
    from matplotlib import rc_context

    figure: Any = ax.get_figure(root=True)
    with rc_context(FILE_SETTINGS), whole_file(path) as partial:
        figure.savefig(partial, dpi=DPI, facecolor="white", metadata=UNDATED.get(Path(path).suffix[1:]))


def new_axes(ax: Axes | None, rows: int | None = None, per_row: float = 0.16) -> Axes:
    """``ax``, or new axes that are tall enough for this many labelled rows."""
    return axes_or_new(ax, (WIDTH, HEIGHT if rows is None else 1.25 + per_row * max(rows, 4)))


def labelled(ax: Axes, title: str, evaluation: str, xlabel: str, ylabel: str = "", grid: str | None = "y") -> Axes:
    """`finish`, with the evaluation under the title so that it travels with the file."""
    return finish(ax, f"{title}\n({evaluation})", xlabel, ylabel, grid)


def method_label(method: str) -> str:
    return shortened(method_name(method), 20)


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
    return [shortened(name, 20) for name in names]


def series_look(place: int) -> dict[str, Any]:
    """The colour and dashes of a curve. Only the first is solid, so that it stands out in grey too."""
    dashes = DASHES[1 + (place - 1) % 3] if place else DASHES[0]
    return {"color": line_style(place)["color"], "linestyle": dashes, "linewidth": 1.4}


def time_axis(ax: Axes, end: float, origin: Origin) -> None:
    """Follow-up from 0 to ``end``. Months are ticked at whole years where they can be."""
    steps = [1, 1.2, 2.4, 3.6, 6, 10] if origin.time_unit == "months" and end > 24 else [1, 2, 5, 10]
    ax.locator_params(axis="x", nbins=7, steps=steps)
    ax.set_xlim(0, end * 1.03)


def concordance_label(origin: Origin) -> str:
    return f"Harrell's C (0.5 is chance)\nfor {endpoint_name(origin)}"


def draw_estimates(ax: Axes, places: np.ndarray, rows: pd.DataFrame) -> Any:
    ax.hlines(places, rows["lower"], rows["upper"], color=BLUE, linewidth=1.3)
    return ax.plot(rows["estimate"].to_numpy(), places, "s", color=BLUE, markersize=5)[0]


def write_estimates(ax: Axes, places: np.ndarray, rows: pd.DataFrame) -> None:
    for place, row in zip(places, rows.itertuples(), strict=True):
        interval = "" if pd.isna(row.lower) else f" ({span(row.lower, row.upper, '.2f', DASH)})"
        write_beside(ax, place, DASH if pd.isna(row.estimate) else f"{row.estimate:.2f}{interval}")


def write_beside(ax: Axes, place: float, text: str) -> None:
    look: Any = {"va": "center", "fontsize": FONT_SIZE - 1, "color": INK, "annotation_clip": False}
    ax.annotate(text, (1, place), (4, 0), xycoords=ax.get_yaxis_transform(), textcoords="offset points", **look)


def ratio_axis(ax: Axes, origin: Origin) -> str:
    """Make the axis logarithmic, with a few plain numbers, and return its label."""
    ax.axvline(1, **REFERENCE)
    ax.set_xscale("log")
    ax.autoscale_view(scaley=False)
    low, high = np.log2(ax.get_xlim())
    step = np.ceil((high - low) / 4)
    ticks = [0.5, 0.7, 1, 1.5, 2, 3] if high - low < 2 else 2 ** (step * np.arange(-4, 5))
    ax.set_xticks([tick for tick in ticks if low <= np.log2(tick) <= high])
    ax.set_xticks([], minor=True)
    ax.xaxis.set_major_formatter("{x:.3g}")
    return f"Hazard ratio per SD of the score\nfor {event_name(origin)}"
