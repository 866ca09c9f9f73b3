"""The classes that extend matplotlib's. They stand apart so that a run which draws nothing need not import it."""

from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

from survsel.reporting import style


class NotebookFigure(Figure):
    """Jupyter shows a plain figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


class NotebookAxes(Axes):
    """Lets a cell that ends in a plot function show the plot."""

    def _repr_png_(self) -> bytes:
        figure: Any = self.figure
        return figure._repr_png_()


class NumbersAtRisk(Artist):
    """A table under the axes with a column for each tick in view. Layouts leave room for it."""

    def __init__(self, curves: dict[str, pd.DataFrame]) -> None:
        super().__init__()
        self.set_clip_on(False)
        self._curves = curves
        self._times: list[float] | None = None
        self._cells: list[Artist] = []

    def get_children(self) -> list[Artist]:
        """The cells, made anew whenever the ticks have changed."""
        ax: Any = self.axes
        start, end = sorted(ax.get_xlim())
        slack = 1e-9 * (end - start)
        times = [time for time in ax.get_xticks() if max(start, 0) - slack <= time <= end + slack]
        if times != self._times:
            self._times, self._cells = times, [self._cell("At risk", None, 0, style.INK)]
            for row, (group, curve) in enumerate(self._curves.items(), 1):
                colour = style.GROUP_LOOKS[group]["color"]
                counts = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], np.subtract(times, slack))]
                self._cells.append(self._cell(group.capitalize(), None, row, colour))
                self._cells += [self._cell(f"{n:,}", time, row, colour) for time, n in zip(times, counts, strict=True)]
        return self._cells

    def _cell(self, text: str, time: float | None, row: int, colour: str) -> Artist:
        """Without a time, the head of its row."""
        ax: Any = self.axes
        down = -33 - 11 * row
        if time is None:
            place: Any = {"xy": (0, 0), "xycoords": ax.transAxes, "xytext": (-16, down), "ha": "right"}
        else:
            place = {"xy": (time, 0), "xycoords": ax.get_xaxis_transform(), "xytext": (0, down), "ha": "center"}
        look: Any = {"va": "top", "color": colour, "fontsize": style.FONT_SIZE - 1, "annotation_clip": False}
        cell = Annotation(text, textcoords="offset points", **place, **look)
        cell.set_figure(ax.figure)
        cell.axes = ax
        return cell

    def get_window_extent(self, renderer: Any = None) -> Bbox:
        return Bbox.union([cell.get_window_extent(renderer) for cell in self.get_children()])

    def draw(self, renderer: Any) -> None:
        if self.get_visible():
            for cell in self.get_children():
                cell.draw(renderer)
