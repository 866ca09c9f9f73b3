"""The look of every plot. Nothing here leaves a change in matplotlib's global settings."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import offset_copy

from survsel.storage.files import PathName, whole_file

# Okabe and Ito's colours, which stay distinct under colour blindness; their yellow is too pale for a line.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
INK, MUTED, GRID = "#222222", "#777777", "#E6E6E6"
DASHES = ("solid", (0, (5, 2)), (0, (1, 1.2)), (0, (6, 1.5, 1, 1.5)))
FONT_SIZE = 9
SIZE = (6.5, 4.0)  # inches: a journal's text width
DPI = 300

# Text stays editable, in the TrueType form that journals ask for, and the same plot gives the same bytes.
FILE_SETTINGS: Any = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "survsel"}
UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


class _NotebookFigure(Figure):
    """Jupyter shows a plain figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


class _NotebookAxes(Axes):
    """Lets a cell that ends in a plot function show the plot."""

    def _repr_png_(self) -> bytes:
        figure: Any = self.figure
        return figure._repr_png_()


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
    if ax is None:
        ax = _NotebookFigure(figsize=size, layout="constrained").add_subplot(axes_class=_NotebookAxes)
    # Before there are ticks, so that each is made in this style and not restyled.
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=FONT_SIZE, grid_color=GRID, grid_linewidth=0.6)
    return ax


def add_legend(
    ax: Axes, handles: Iterable[Any], labels: Iterable[str], place: str, columns: int = 1, label_lines: int = 1
) -> None:
    """A legend without a frame: in a corner as matplotlib names it, or "right" of the axes, or "below" their label."""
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
    figure: Any = ax.get_figure(root=True)
    with rc_context(FILE_SETTINGS), whole_file(path) as partial:
        figure.savefig(partial, dpi=DPI, facecolor="white", metadata=UNDATED.get(Path(path).suffix[1:]))
