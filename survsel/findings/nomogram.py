"""A nomogram: the formula as rulers, from which a patient's survival can be read by hand."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from survsel.model.signature import Signature
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, plot_of
from survsel.reporting.page import Plot, Section
from survsel.reporting.style import Axes
from survsel.reporting.wording import duration, endpoint_name, other_deaths

NOMOGRAM_SURVIVAL = (0.95, 0.9, 0.8, 0.7, 0.5, 0.3, 0.1)
_SURVIVAL = "survival_at_"
_LETTER = 1.5  # a letter's width in points of the top ruler, which spans 100


@dataclass(eq=False, repr=False)
class Nomogram(Finding):
    source = "`validate` or `describe` of a selector with covariates"

    nomogram: pd.DataFrame
    is_competing: bool

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        if run.cohort is None or run.signature is None or not run.signature.terms:
            return None
        gene_score = run.scores["gene_score"].to_numpy()
        table = _points(run.signature, gene_score, run.cohort.clinical, np.array(run.settings.times))
        return cls(run.origin, run.settings, table, run.signature.competing_slope is not None)

    def sections(self) -> list[Section]:
        caption = (
            "The gene score is the formula's sum over the genes alone, without the covariates: gene_score in "
            "risk_scores.csv, and not risk. Read the points for each predictor off the top ruler, add them, and read "
            "survival under the total. It restates the formula, and is no evidence that the formula predicts."
        ) + other_deaths(self.origin, self.is_competing)
        if self.is_competing:
            caption += " The rulers are for an average hazard of that event; the formula gives each patient's own."
        return [Section("Nomogram", plots=[Plot("nomogram", plot_nomogram(self), caption, "nomogram", is_wide=True)])]


def _points(signature: Signature, gene_score: np.ndarray, frame: pd.DataFrame, horizons: np.ndarray) -> pd.DataFrame:
    """Points for each value of each predictor, from 0 to 100 for the strongest, and survival by the total points."""
    ticks = _round_values(gene_score)
    axes: dict[str, dict[object, float]] = {"gene_score": {tick: tick for tick in ticks}}
    for term in signature.terms:
        if term.level is None:
            ticks = _round_values(frame[term.covariate].dropna().to_numpy(float))
            axes[term.covariate] = {tick: term.coefficient * (tick - term.center) for tick in ticks}
        else:
            average = sum(t.coefficient * t.center for t in signature.terms if t.covariate == term.covariate)
            axes.setdefault(term.covariate, {})[term.level] = term.coefficient - average
    lowest = {name: min(risks.values()) for name, risks in axes.items()}
    ranges = [max(risks.values()) - lowest[name] for name, risks in axes.items()]
    per_risk = 100 / (max(ranges) or 1.0)
    rows = [(name, value, (risk - lowest[name]) * per_risk) for name in axes for value, risk in axes[name].items()]
    totals = _round_values(np.array([0, sum(ranges) * per_risk]))
    rows += [("total_points", total, total) for total in totals]
    for stratum, baseline in signature.baselines.items():
        for horizon, hazard in zip(horizons, baseline.at(horizons), strict=True):
            if hazard == 0 or horizon > baseline.follow_up:
                continue
            name = f"survival_at_{horizon:g} {stratum}".rstrip()
            # On this scale, survival is a straight line in the risk unless there is a competing event.
            risks = np.linspace(-4, 3, 141) - np.log(hazard)
            survival = baseline.survival(risks, np.array([horizon]), np.zeros(len(risks)))[:, 0].clip(1e-12)
            places = np.interp(np.log(-np.log(NOMOGRAM_SURVIVAL)), np.log(-np.log(survival)), risks, np.nan, np.nan)
            points = (places - sum(lowest.values())) * per_risk
            rows += [
                (name, *tick) for tick in zip(NOMOGRAM_SURVIVAL, points, strict=True) if 0 <= tick[1] <= totals[-1]
            ]
    return pd.DataFrame(rows, columns=["variable", "value", "points"])


def _round_values(values: np.ndarray) -> list[float]:
    """About six round numbers that span the values, or the values themselves if they are that few."""
    if len(values) > 2 and len(distinct := np.unique(values)) <= 6:
        return distinct.round(3).tolist()
    rough = (np.ptp(values) or 1.0) / 6
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[steps >= rough][0]
    return (np.arange(np.floor(values.min() / step), np.ceil(values.max() / step) + 1) * step).round(10).tolist()


class Ruler(NamedTuple):
    """``places`` are those of the marks along the top ruler."""

    name: str
    places: np.ndarray
    labels: list[str]


@plot_of(
    Nomogram,
    example="""data = load("nsbcd")
    X = data.X.assign(age=[50, 60, 70, 80, 90] * 23)
    result = survsel.describe(survsel.CoxSelector(covariates="age").fit(X, data.y), X, data.y)""",
)
def plot_nomogram(result: Source, ax: Axes | None = None) -> Axes:
    """The gene score and each covariate as a ruler of points, and the survival that their total predicts."""
    from matplotlib.collections import LineCollection

    found = Nomogram.of(result)
    rulers = _rulers(found.nomogram, found.origin.time_unit)
    ax = style.axes_or_new(ax, (style.SIZE[0], 0.8 + 0.42 * len(rulers)))
    look: Any = {"ha": "center", "fontsize": style.FONT_SIZE - 2, "color": style.INK}
    strokes: list[list[tuple[float, float]]] = []
    for row, ruler in enumerate(rulers):
        strokes.append([(ruler.places.min(), row), (ruler.places.max(), row)])
        # A label goes above the ruler, or below it if there is no room, or else its mark is left out.
        used_to = {-1: -np.inf, 1: -np.inf}
        for place, label in sorted(zip(ruler.places, ruler.labels, strict=True)):
            half = _LETTER * (len(label) + 0.6) / 2
            side = next((side for side, end in used_to.items() if place - half >= end), None)
            if side is not None:
                used_to[side] = place + half
                strokes.append([(place, row), (place, row + 0.09 * side)])
                ax.text(place, row + 0.12 * side, label, va="bottom" if side < 0 else "top", **look)
    ax.add_collection(LineCollection(strokes, colors=style.INK, linewidths=0.8))
    ax.set(xlim=(-8, 108), xticks=[])
    style.label_rows(ax, [ruler.name for ruler in rulers])
    style.labelled(ax, f"Nomogram for {endpoint_name(found.origin)}", "apparent", "", grid=None)
    ax.spines[["left", "bottom"]].set_visible(False)
    return ax


def _rulers(table: pd.DataFrame, time_unit: str | None) -> list[Ruler]:
    tens = np.arange(0, 101, 10)
    rulers = [Ruler("Points", tens, [str(ten) for ten in tens])]
    most = table["points"][table["variable"] == "total_points"].max()
    for variable, marks in table.groupby("variable", sort=False):
        name, places = style.shortened(str(variable), 20), marks["points"].to_numpy(float)
        labels = [style.shortened(value, 12) if isinstance(value, str) else f"{value:.4g}" for value in marks["value"]]
        if variable == "gene_score":
            name = "Gene score\n(genes alone)"
        elif variable == "total_points":
            name, places = "Total points", places * 100 / most
        elif variable.startswith(_SURVIVAL):
            time, _, stratum = variable.removeprefix(_SURVIVAL).partition(" ")
            name = f"Survival at {duration(float(time), time_unit)}\n{style.shortened(stratum, 20)}".rstrip()
            places = places * 100 / most
        rulers.append(Ruler(name, places, labels))
    return rulers
