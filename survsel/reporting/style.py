"""The look of every plot. Nothing here leaves a change in matplotlib's global settings."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.text import Text

from survsel.storage.files import PathName, whole_file

# Okabe and Ito's colours, which stay distinct under colour blindness; their yellow is too pale for a line.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
INK, MUTED, GRID = "#222222", "#777777", "#E6E6E6"
DASHES = ("solid", (0, (5, 2)), (0, (1, 1.2)), (0, (6, 1.5, 1, 1.5)))
FONT_SIZE = 9
SIZE = (6.5, 4.0)  # inches: a journal's text width

# Text stays editable, in the TrueType form that journals ask for, and the same plot gives the same bytes.
_FILE_SETTINGS: Any = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "survsel"}
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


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
        return _NotebookFigure(figsize=size, layout="constrained").add_subplot(axes_class=_NotebookAxes)
    return ax


def add_legend(ax: Axes, handles: Iterable[Any], labels: Iterable[str], outside: bool = False) -> None:
    """A legend without a frame, in the emptiest corner or to the right of the axes."""
    place: Any = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)} if outside else {"loc": "best"}
    ax.legend(list(handles), list(labels), frameon=False, fontsize=FONT_SIZE - 1, handlelength=2.6, **place)


def finish(ax: Axes, title: str = "", xlabel: str = "", ylabel: str = "", grid: Any = "y") -> Axes:
    """Label and style ``ax``. Call it last: it makes all text literal, so that a name with ``$`` is no formula."""
    ax.set_title(title, loc="left", fontsize=FONT_SIZE + 1, color=INK, wrap=False)
    ax.set_xlabel(xlabel, fontsize=FONT_SIZE, color=INK)
    ax.set_ylabel(ylabel, fontsize=FONT_SIZE, color=INK)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=FONT_SIZE)
    ax.set_axisbelow(True)
    if grid:
        ax.grid(True, axis=grid, color=GRID, linewidth=0.6)
    for text in ax.findobj(Text):
        if r"\mathdefault" not in text.get_text():  # a logarithmic axis writes its own powers
            text.set(parse_math=False, usetex=False)
    return ax


def save(ax: Axes, path: PathName) -> None:
    """Write the figure of ``ax`` whole, in the format of the path's suffix: 300 dots an inch, or vector graphics."""
    figure: Any = ax.get_figure(root=True)
    with rc_context(_FILE_SETTINGS), whole_file(path) as partial:
        figure.savefig(partial, dpi=300, facecolor="white", metadata=_UNDATED.get(Path(path).suffix[1:]))


def svg_with_layout_fixed(ax: Axes) -> bytes:
    """The figure as SVG. It is laid out once and for all, which halves the cost of each save."""
    figure: Any = ax.get_figure(root=True)
    figure.get_layout_engine().execute(figure)
    image = BytesIO()
    with rc_context(_FILE_SETTINGS | {"figure.autolayout": False, "figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        figure.savefig(image, format="svg", dpi=300, facecolor="white", metadata=_UNDATED["svg"])
    return image.getvalue()


def save_pages(axes: Iterable[Axes], path: PathName) -> None:
    """Write a PDF with one figure on each page. Embedding the font, which is most of the cost, is then done once."""
    with rc_context(_FILE_SETTINGS), whole_file(path) as partial, PdfPages(partial, metadata=_UNDATED["pdf"]) as pages:
        for ax in axes:
            pages.savefig(ax.get_figure(root=True), dpi=300, facecolor="white")
