"""The figures of a report as SVG, PNG and PDF. Each is laid out once, since measuring text is most of the cost."""

import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.text import Text
from PIL import Image

from survsel.reporting import style
from survsel.storage.files import whole_file

ALL_PLOTS = "all.pdf"
MARGIN = 0.06  # inches around a figure's outermost text
_NO_LAYOUT: Any = {"figure.autolayout": False, "figure.constrained_layout.use": False}


def write_figures(plots: Mapping[str, Axes], folder: Path | None, n_jobs: int | None = 1) -> dict[str, bytes]:
    """Return each plot as SVG and as PNG, by file name. A ``folder`` gets those, and all as the pages of one PDF."""
    with warnings.catch_warnings(), rc_context(style.FILE_SETTINGS | _NO_LAYOUT):
        # The browser sets the text of an SVG file, in a font that has the letter.
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        renderer = RendererAgg(1, 1, style.DPI)
        for ax in plots.values():
            fix_layout(ax, renderer)
        # Drawing holds the GIL, but compressing a PNG does not.
        with ThreadPoolExecutor(effective_n_jobs(n_jobs)) as pool:
            pending = {f"{name}.png": pool.submit(_png, _pixels(ax)) for name, ax in plots.items()}
            images = {f"{name}.svg": _svg(ax) for name, ax in plots.items()}
            if folder is not None and plots:
                _write_pdf(plots, folder / ALL_PLOTS)
    images |= {name: png.result() for name, png in pending.items()}
    if folder is not None:
        for name, image in images.items():
            with whole_file(folder / name) as unfinished:
                unfinished.write_bytes(image)
    return images


def fix_layout(ax: Axes, renderer: RendererAgg) -> None:
    """Size the only axes of a figure so that their text just fits, and pin the labels where they then are."""
    figure: Any = ax.figure
    figure.set_layout_engine(None)
    figure.set_dpi(style.DPI)
    figure.set_facecolor("white")
    with_text: Any = ax.get_tightbbox(renderer, for_layout_only=True)
    before: Any = ax.bbox.frozen()
    margin = MARGIN * style.DPI
    corner = margin + before.min - with_text.min
    size = figure.bbox.size - 2 * margin - (with_text.size - before.size)
    ax.set_position((*corner / figure.bbox.size, *size / figure.bbox.size))
    ax.xaxis.set_label_coords(0.5, (ax.xaxis.label.get_position()[1] - before.y0) / size[1])
    ax.yaxis.set_label_coords((ax.yaxis.label.get_position()[0] - before.x0) / size[0], 0.5)
    # Long row labels leave narrow axes, over whose right edge a title or the label may reach.
    titles = [text for text in ax.get_children() if isinstance(text, Text) and text.get_text() == ax.get_title("left")]
    for text in (ax.xaxis.label, *titles):
        excess = text.get_window_extent(renderer).x1 + margin - figure.bbox.x1
        if excess > 0:
            text.set_x(text.get_position()[0] - excess / size[0])


def _svg(ax: Axes) -> bytes:
    image = BytesIO()
    FigureCanvasSVG(ax.get_figure(root=True)).print_svg(image, metadata=style.UNDATED["svg"])
    return image.getvalue()


def _write_pdf(plots: Mapping[str, Axes], path: Path) -> None:
    """One file for all, because embedding the font is then done once."""
    from matplotlib.backends.backend_pdf import PdfPages

    with whole_file(path) as unfinished, PdfPages(unfinished, metadata=style.UNDATED["pdf"]) as pages:
        for ax in plots.values():
            pages.savefig(ax.get_figure(root=True), dpi=style.DPI, facecolor="white", bbox_inches=None)


def _pixels(ax: Axes) -> Image.Image:
    figure: Any = ax.figure
    width, height = map(round, figure.bbox.size)
    renderer = RendererAgg(width, height, style.DPI)
    figure.draw(renderer)
    return Image.fromarray(np.asarray(renderer.buffer_rgba()))


def _png(pixels: Image.Image) -> bytes:
    image = BytesIO()
    pixels.convert("RGB").save(image, "png", compress_level=4, dpi=(style.DPI, style.DPI))
    return image.getvalue()
