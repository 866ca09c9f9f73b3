"""A report as plain parts, and how they become one HTML file and a folder of plots."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from survsel.reporting.style import Axes
from survsel.reporting.wording import evaluation_of, with_interval
from survsel.storage.files import PathName, whole_file
from survsel.storage.folder import record_report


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


class Footnotes:
    """A mark for each distinct reason why a figure of one table is missing or partial."""

    def __init__(self) -> None:
        self._marks: dict[str, str] = {}

    def cells(self, rows: pd.DataFrame, form: str = ".3f", estimate: str = "estimate") -> list[str]:
        """Each row's estimate and interval, with the mark of its note."""
        cells = []
        for row in rows.reindex(columns=[estimate, "lower", "upper", "note"]).itertuples(index=False):
            cell = with_interval(row[0], row.lower, row.upper, form)
            if isinstance(row.note, str) and row.note:
                cell += " " + self._marks.setdefault(row.note, f"[{len(self._marks) + 1}]")
            cells.append(cell)
        return cells

    def caption(self, subject: str, rows: pd.DataFrame, more: str = "") -> str:
        intervals = ", with 95% intervals" if rows["lower"].notna().any() else ""
        reasons = "".join(f" {mark} {note[0].upper()}{note[1:]}." for note, mark in self._marks.items())
        return f"{subject} ({evaluation_of(rows)}){intervals}.{more}{reasons}"


@dataclass
class Section:
    """An ``equation`` opens the section; the other parts follow in their order here."""

    heading: str
    paragraphs: list[str] = field(default_factory=list)
    points: list[str] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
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
    figures: Sequence[tuple[str, ...]] = ()
    names: Sequence[str] = ()
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    advice: str = ""
    overview: Table | None = None  # a small table right under the verdict

    def plots(self) -> Iterator[Plot]:
        return (plot for section in self.sections for plot in section.plots)


def write_page(page: Page, path: PathName, plots: PathName | None, n_jobs: int | None = 1) -> None:
    """Write the page whole, and its plots into the folder ``plots`` if there is one."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from survsel.reporting.figure_files import ALL_PLOTS, write_figures

    folder = None if plots is None else Path(plots).resolve()
    images = write_figures({plot.name: plot.ax for plot in page.plots()}, folder, n_jobs)
    templates = Environment(
        loader=PackageLoader("survsel.reporting", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    encoded = {name: b64encode(image).decode() for name, image in images.items()}
    html = templates.get_template("page.html").render(page=page, images=encoded)
    with whole_file(path) as partial:
        partial.write_text(html, encoding="utf-8")
    files = [ALL_PLOTS, *images] if images else []
    record_report(Path(path), [] if folder is None else [folder / file for file in files])
