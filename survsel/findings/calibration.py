"""Whether the survival probabilities are right, and of use in a decision."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from survsel.cohort.origin import Origin
from survsel.evaluation.assessment import stack
from survsel.evaluation.held_out import OURS
from survsel.metrics.calibration import calibration_table, decision_table, expected_events
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, by_horizon, plot_of
from survsel.reporting.page import Footnotes, Plot, Section, Table
from survsel.reporting.style import Axes
from survsel.reporting.wording import duration, endpoint_name, evaluation_of, event_name, number

FEWEST_TO_CALIBRATE = 10  # events; with fewer, even twice the expected number passes as chance
_MARKERS = "os^Dv"


@dataclass(eq=False, repr=False)
class Calibration(Finding):
    calibration: pd.DataFrame
    expected_events: pd.DataFrame
    decision_curve: pd.DataFrame

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        assessed = run.evidence
        if assessed is None or (own_survival := assessed.means("own_survival")) is None:
            return None
        outcome, pieces = assessed.patients.outcome, []
        survival = {
            name: found for name in (OURS, "clinical") if (found := assessed.means("survival", name)) is not None
        }
        for horizon, place in zip(run.settings.times, assessed.grid.searchsorted(run.settings.times), strict=True):
            ours, risks = survival[OURS][:, place], {name: 1 - found[:, place] for name, found in survival.items()}
            expected = expected_events(own_survival, ours, outcome, horizon)
            pieces.append(
                (calibration_table(ours, outcome, horizon), expected, decision_table(risks, outcome, horizon))
            )
        tables = (stack(rows).assign(evaluation=assessed.label) for rows in zip(*pieces, strict=True))
        return cls(run.origin, run.settings, *tables)

    def sentences(self) -> list[str]:
        rows, origin = self.expected_events.dropna(subset="ratio"), self.origin
        if rows.empty or self.settings.scheme != "external":
            return []
        row = rows.iloc[len(rows) // 2]
        comparison = (
            f"it predicts {row.predicted_survival:.0%} {endpoint_name(origin)} at "
            f"{duration(row.time, origin.time_unit)}, where {row.observed_survival:.0%} is seen ({row.observed:.0f} "
            f"events against {row.expected:.0f} expected)"
        )
        if row.lower <= 1 <= row.upper:
            if row.observed < FEWEST_TO_CALIBRATE or not 0.8 <= row.ratio <= 1.25:
                return [f"The events are too few to tell whether the survival probabilities hold: {comparison}."]
            return [f"The survival probabilities are about right on average: {comparison}."]
        advice = "For such patients, use the adapted signature (apply --save-adapted), which has their own baseline."
        return [f"The probabilities do not carry over: {comparison}. {advice}"]

    def sections(self) -> list[Section]:
        plots = []
        if self.calibration["observed"].count():
            caption = (
                "Patients are grouped by predicted survival. Each group's Kaplan-Meier estimate, with its 95% "
                "interval, lies on the dotted line if the predictions are right."
            )
            plots.append(Plot("calibration", plot_calibration(self), caption, "calibration"))
        if self.decision_curve["net_benefit"].count():
            caption = (
                "The net benefit of treating the patients whose predicted risk reaches a threshold. A model is of use "
                "at the thresholds where its curve lies above the others."
            )
            plots.append(Plot("decision-curve", plot_decision_curve(self), caption, "decision_curve"))
        tables = [_expected_table(self.expected_events, self.origin)] if plots else []
        return [Section("Survival probabilities", plots=plots, tables=tables)]

    def methods(self) -> list[str]:
        return [
            "Survival probabilities were assessed by the Brier score, by calibration against Kaplan-Meier estimates, "
            "by observed against expected events, and by decision curves (Vickers et al. 2008)."
        ] * bool(len(self.calibration))


def _expected_table(rows: pd.DataFrame, origin: Origin) -> Table:
    notes = Footnotes()
    columns = {
        "Horizon": [duration(time, origin.time_unit) for time in rows["time"]],
        "Events seen / expected": [f"{row.observed:,} / {number(row.expected, ',.1f')}" for row in rows.itertuples()],
        "Ratio": notes.cells(rows, ".2f", "ratio"),
        "Survival seen / predicted": [
            f"{number(row.observed_survival, '.0%')} / {number(row.predicted_survival, '.0%')}"
            for row in rows.itertuples()
        ],
    }
    caption = notes.caption(
        "Observed against expected events", rows, " The ratio is 1 if predictions are right on average."
    )
    return Table(caption, pd.DataFrame(columns), ["Horizon"], "expected_events")


@plot_of(
    Calibration,
    options="time : float, optional\n    One of the result's horizons, in its unit of time; by default all of them.",
)
def plot_calibration(result: Source, ax: Axes | None = None, *, time: float | None = None) -> Axes:
    """Observed against predicted survival at each horizon, in groups of like predictions, with 95% intervals."""
    found = Calibration.of(result)
    horizons, ax = by_horizon(found.calibration, "observed", time), style.new_axes(ax)
    ax.plot([0, 1], [0, 1], **style.REFERENCE)
    lines = []
    for place, groups in enumerate(horizons.values()):
        colour, marker = style.line_style(place)["color"], _MARKERS[place % len(_MARKERS)]
        predicted, observed = groups["predicted"].to_numpy(), groups["observed"].to_numpy()
        ax.vlines(predicted, groups["lower"], groups["upper"], color=colour, linewidth=0.8, alpha=0.6)
        lines += ax.plot(predicted, observed, marker=marker, color=colour, markersize=4, linewidth=1)
    shown = pd.concat(horizons.values())[["predicted", "observed", "lower", "upper"]]
    span = (max(shown.min(axis=None) - 0.05, -0.02), min(shown.max(axis=None) + 0.05, 1.02))
    ax.set(xlim=span, ylim=span)
    ax.locator_params(nbins=5, steps=[1, 2, 5, 10])
    style.add_legend(ax, lines, [duration(horizon, found.origin.time_unit) for horizon in horizons], "below", 3)
    title, evaluation = f"Calibration of {endpoint_name(found.origin)}", evaluation_of(found.calibration)
    return style.labelled(ax, title, evaluation, "Predicted probability", "Observed (Kaplan-Meier)", "both")


@plot_of(
    Calibration,
    options="time : float, optional\n    One of the result's horizons, in its unit of time; by default the middle one.",
)
def plot_decision_curve(result: Source, ax: Axes | None = None, *, time: float | None = None) -> Axes:
    """The net benefit of treating by the model, beside the clinical model and treating everyone or no one."""
    found = Calibration.of(result)
    horizons, ax = by_horizon(found.decision_curve, "net_benefit", time), style.new_axes(ax)
    horizon, rows = list(horizons.items())[(len(horizons) - 1) // 2]
    curves = dict(list(rows.groupby("method", sort=False)))
    policies = {
        "treat_all": {"color": style.MUTED, "linewidth": 1},
        "treat_none": style.REFERENCE | {"color": style.INK},
    }
    lines = []
    for place, (method, curve) in enumerate(curves.items()):
        look = policies.get(method) or style.series_look(place)
        lines += ax.plot(curve["threshold"].to_numpy(), curve["net_benefit"].to_numpy(), **look)
    highest = max(rows["net_benefit"].max(), 0.01)
    last_useful = rows["threshold"][rows["net_benefit"] > 0].to_numpy().max(initial=0)
    ax.set(xlim=(0, min(last_useful + 0.15, 1)), ylim=(-0.15 * highest, 1.1 * highest))
    ax.locator_params(nbins=5, steps=[1, 2, 5, 10])
    ax.xaxis.set_major_formatter("{x:.0%}")
    style.add_legend(ax, lines, map(style.method_label, curves), "upper right")
    title = f"Decision curve at {duration(horizon, found.origin.time_unit)}"
    return style.labelled(
        ax, title, evaluation_of(rows), f"Threshold risk of {event_name(found.origin)}", "Net benefit"
    )
