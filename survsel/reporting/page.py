"""A report as plain parts, and how they become one HTML file and a folder of plots."""

import warnings
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes

from survsel.reporting import style
from survsel.storage.files import PathName, whole_file
from survsel.storage.record import record_report

ALL_PLOTS = "all.pdf"


@dataclass
class Plot:
    """``name`` is that of its file."""

    name: str
    ax: Axes
    caption: str


@dataclass
class Table:
    """Columns with a name in ``text`` are set flush left and may wrap; the others hold figures."""

    caption: str
    rows: pd.DataFrame
    text: Sequence[str] = ()


@dataclass
class Section:
    heading: str
    paragraphs: Sequence[str] = ()
    points: Sequence[str] = ()
    plots: Sequence[Plot] = ()
    tables: Sequence[Table] = ()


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

    def plots(self) -> Iterator[Plot]:
        return (plot for section in self.sections for plot in section.plots)


def number(value: Any, form: str = ".3f") -> str:
    return "\N{EN DASH}" if pd.isna(value) else format(value, form)


def with_interval(estimate: float, lower: float, upper: float, form: str = ".3f") -> str:
    """Such as ``0.624 (0.557 to 0.690)``. The line break shows only on a phone."""
    return number(estimate, form) + ("" if pd.isna(lower) else f"\n({lower:{form}} to {upper:{form}})")


def write_page(page: Page, path: PathName, plots: PathName | None) -> None:
    """Write the page whole, and its plots into the folder ``plots`` if there is one."""
    with warnings.catch_warnings():
        # The browser sets the text of an SVG file, in a font that has the letter.
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        images = {plot.name: style.svg_with_layout_fixed(plot.ax) for plot in page.plots()}
        if plots is not None:
            for name, image in images.items():
                with whole_file(Path(plots, f"{name}.svg")) as partial:
                    partial.write_bytes(image)
            style.save_pages([plot.ax for plot in page.plots()], Path(plots, ALL_PLOTS))
    templates = Environment(
        loader=PackageLoader("survsel.reporting", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    encoded = {name: b64encode(image).decode() for name, image in images.items()}
    with whole_file(path) as partial:
        partial.write_text(templates.get_template("page.html").render(page=page, images=encoded), encoding="utf-8")
    files = [ALL_PLOTS, *(f"{name}.svg" for name in images)]
    record_report(Path(path), [] if plots is None else [Path(plots, file) for file in files])
