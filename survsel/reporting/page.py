"""A report as plain parts, and how they become one HTML file and a folder of plots."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes

from survsel.reporting.figure_files import ALL_PLOTS, write_figures
from survsel.storage.files import PathName, whole_file
from survsel.storage.record import record_report


@dataclass
class Plot:
    """``name`` is that of its files, and ``source`` that of the CSV file with its numbers."""

    name: str
    ax: Axes
    caption: str
    source: str = ""
    is_wide: bool = False


@dataclass
class Table:
    """Columns with a name in ``text`` are set flush left and may wrap; the others hold figures.

    ``source`` names the CSV files with its numbers, with spaces between them.
    """

    caption: str
    rows: pd.DataFrame
    text: Sequence[str] = ()
    source: str = ""


@dataclass
class Section:
    """An ``equation`` opens the section; the other parts follow in their order here."""

    heading: str
    paragraphs: Sequence[str] = ()
    points: Sequence[str] = ()
    plots: Sequence[Plot] = ()
    tables: Sequence[Table] = ()
    equation: str = ""


@dataclass
class Page:
    """``tone`` colours the ``verdict``: "found", "doubtful" or "neutral". ``figures`` are (value, what it is)."""

    title: str
    subtitle: str
    verdict: str
    tone: str
    findings: Sequence[str]
    sections: list[Section]
    figures: Sequence[tuple[str, str]] = ()
    names: Sequence[str] = ()
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    advice: str = ""

    def plots(self) -> Iterator[Plot]:
        return (plot for section in self.sections for plot in section.plots)


def write_page(page: Page, path: PathName, plots: PathName | None, use_two_cores: bool = False) -> None:
    """Write the page whole, and its plots into the folder ``plots`` if there is one."""
    folder = None if plots is None else Path(plots).resolve()
    images = write_figures({plot.name: plot.ax for plot in page.plots()}, folder, use_two_cores)
    # A link to a folder elsewhere would reveal its path, and break when the results are moved.
    home, link = Path(path).resolve().parent, None
    if folder is not None and folder.is_relative_to(home):
        link = quote(folder.relative_to(home).as_posix())
    templates = Environment(
        loader=PackageLoader("survsel.reporting", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    encoded = {name: f"data:image/svg+xml;base64,{b64encode(image).decode()}" for name, image in images.items()}
    html = templates.get_template("page.html").render(page=page, images=encoded, plots_folder=link)
    with whole_file(path) as partial:
        partial.write_text(html, encoding="utf-8")
    files = [ALL_PLOTS, *(f"{name}.{suffix}" for name in images for suffix in ("svg", "png"))] if images else []
    record_report(Path(path), [] if folder is None else [folder / file for file in files])
