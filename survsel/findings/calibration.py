"""Whether the survival probabilities are right, and of use in a decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd
from scipy.special import ndtri

from survsel.cohort.origin import Origin
from survsel.evaluation.assessment import Assessment, Estimate, stack
from survsel.evaluation.held_out import OURS, given
from survsel.metrics.calibration import calibration_table, decision_table, expected_events
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, by_horizon, plot_of
from survsel.reporting.page import Footnotes, Plot, Section, Table
from survsel.reporting.style import Axes
from survsel.reporting.wording import (
    FINEST,
    duration,
    endpoint_name,
    evaluation_of,
    event_name,
    number,
    other_deaths,
    span,
)

FEWEST_TO_CALIBRATE = 10  # events; with fewer, even twice the expected number passes as chance
_MARKERS = "os^Dv"


@dataclass(eq=False, repr=False)
class Calibration(Finding):
    """Errors in opposite directions cancel, so new cohorts also have their expected events one by one."""

    calibration: pd.DataFrame
    expected_events: pd.DataFrame
    decision_curve: pd.DataFrame
    expected_by_cohort: pd.DataFrame
    slope: Estimate
    is_competing: bool = False
    allows_for_it: bool = False

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        assessed, horizons = run.evidence, run.settings.times
        if assessed is None or assessed.means("own_survival") is None:
            return None
        outcome, groups, decisions = assessed.patients.outcome, [], []
        survival = {
            name: found for name in (OURS, "clinical") if (found := assessed.means("survival", name)) is not None
        }
        for horizon, place in zip(horizons, assessed.grid.searchsorted(horizons), strict=True):
            risks = {name: 1 - found[:, place] for name, found in survival.items()}
            groups.append(calibration_table(survival[OURS][:, place], outcome, horizon))
            decisions.append(decision_table(risks, outcome, horizon))
        cohorts = assessed.counted if assessed.scheme == "external" and len(assessed.counted) > 1 else {}
        each = [_expected(own, horizons).assign(cohort=name) for name, own in cohorts.items()]
        calibration, expected, decision, by_cohort = (
            stack(rows).assign(evaluation=assessed.label)
            for rows in (groups, [_expected(assessed, horizons)], decisions, each)
        )
        slope, is_competing = assessed.slope(OURS), bool(outcome.competing.any())
        allows = is_competing and run.signature is not None and run.signature.competing_slope is not None
        return cls(run.origin, run.settings, calibration, expected, decision, by_cohort, slope, is_competing, allows)

    def sentences(self) -> list[str]:
        """A claim that the probabilities are right covers every horizon, every cohort, and their spread."""
        pooled = self.expected_events.dropna(subset="ratio")
        if pooled.empty or self.settings.scheme != "external":
            return []
        rows, slope = stack([pooled, self.expected_by_cohort]).dropna(subset="ratio"), self.slope
        # How far each figure lies from 1, in standard errors. With so many looks, one may pass 1.96 by chance.
        rows["misfit"] = [_misfit(row.ratio, row.lower, row.upper) for row in rows.itertuples()]
        worst, of_slope = rows.loc[rows["misfit"].idxmax()], _misfit(*slope[:3])
        where = f" in {worst['cohort']}" if pd.notna(worst.get("cohort")) else ""
        figure = (
            f"by {duration(worst.time, self.origin.time_unit)}{where}, events are {worst.ratio:.2f} times those "
            f"expected ({span(worst.lower, worst.upper, '.2f')}; {worst.observed:.0f} against {worst.expected:.0f})"
        )
        if of_slope > max(worst.misfit, ndtri(0.975)):
            size = "too small" if slope.estimate > 1 else "too large" if slope.estimate > 0 else "the wrong way round"
            figure = (
                f"the differences between patients are {size} (calibration slope {slope.estimate:.2f}, "
                f"{span(slope.lower, slope.upper, '.2f')})"
            )
        elif worst.misfit > ndtri(1 - 0.025 / (len(rows) + 1)):
            figure += ". For such patients, use the adapted signature (apply --save-adapted), with their own baseline"
        if (misfit := max(worst.misfit, of_slope)) > ndtri(0.975):
            is_sure = misfit > ndtri(1 - 0.025 / (len(rows) + 1))
            return [f"The probabilities {'do not' if is_sure else 'may not'} carry over: {figure}."]
        if pooled["observed"].max() < FEWEST_TO_CALIBRATE or not pooled["ratio"].between(0.8, 1.25).all():
            return [f"The events are too few to tell whether the probabilities hold at every horizon: {figure}."]
        return [f"The probabilities are about right at every horizon. Where they fit least well, {figure}."]

    def sections(self) -> list[Section]:
        plots = []
        if self.calibration["observed"].count():
            caption = (
                "Patients are grouped by predicted survival. Each group's observed survival, with its 95% "
                "interval, lies on the dotted line if the predictions are right."
            ) + other_deaths(self.origin, self.allows_for_it)
            plots.append(Plot("calibration", plot_calibration(self), caption, "calibration"))
        if self.decision_curve["net_benefit"].count():
            caption = (
                "The net benefit of treating the patients whose predicted risk reaches a threshold. A model is of use "
                "at the thresholds where its curve lies above the others."
            ) + other_deaths(self.origin, self.allows_for_it)
            plots.append(Plot("decision-curve", plot_decision_curve(self), caption, "decision_curve"))
        tables = [_expected_table(self.expected_events, self.origin)] if plots else []
        return [Section("Survival probabilities", plots=plots, tables=tables)]

    def methods(self) -> list[str]:
        observed = "Aalen-Johansen" if self.is_competing else "Kaplan-Meier"
        return [
            f"Probabilities were assessed by the Brier score, by calibration against {observed} estimates, "
            "by observed against expected events, and by decision curves (Vickers et al. 2008)."
        ] * bool(len(self.calibration))


def _expected(assessed: Assessment, horizons: Sequence[float]) -> pd.DataFrame:
    own, survival = (given(assessed.means(name)) for name in ("own_survival", "survival"))
    places = zip(horizons, assessed.grid.searchsorted(horizons), strict=True)
    return stack([expected_events(own, survival[:, at], assessed.patients.outcome, time) for time, at in places])


def _misfit(estimate: float, lower: float, upper: float) -> float:
    """The distance from 1 in standard errors, as the interval's nearer arm shows them; 0 without an interval."""
    arm = estimate - lower if estimate > 1 else upper - estimate
    return float(ndtri(0.975) * round(abs(estimate - 1) / arm, FINEST)) if round(arm, FINEST) > 0 else 0.0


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
    observed = "Observed (1 \N{MINUS SIGN} cumulative incidence)" if found.is_competing else "Observed (Kaplan-Meier)"
    return style.labelled(ax, title, evaluation, "Predicted probability", observed, "both")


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
