"""Plots of the predictions at fixed horizons: ROC curves, calibration and net benefit."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from survsel.errors import InputError, listed
from survsel.reporting import plot_parts, style
from survsel.reporting.plot_parts import HELD_OUT, REFERENCE, evaluation_of, finish, new_axes
from survsel.reporting.results import Result
from survsel.reporting.wording import duration, endpoint_name, event_name

_MARKERS = "os^Dv"


def _by_horizon(result: Result, name: str, measured: str, time: float | None) -> dict[float, pd.DataFrame]:
    """The rows of a table for each horizon at which its column ``measured`` is known, or only those for ``time``."""
    rows = plot_parts.table(result, name, HELD_OUT)
    found = dict(list(rows[rows[measured].notna()].groupby("time")))
    if not found:
        raise InputError("This result has no figures at any horizon. Its notes say why.")
    if time is None:
        return found
    chosen = {horizon: rows for horizon, rows in found.items() if np.isclose(horizon, time, rtol=1e-4)}
    if not chosen:
        raise InputError(f"time must be one of this result's horizons: {listed([f'{t:g}' for t in found])}.")
    return chosen


def plot_roc(result: Result, ax: Axes | None = None, *, time: float | None = None) -> Axes:
    """The cumulative/dynamic ROC curve at each horizon, with its area.

    Parameters
    ----------
    result
        What `validate` returned, or `apply` on new patients with outcomes.
    ax : Axes, optional
        Where to draw; by default on a new figure.
    time : float, optional
        One of the result's horizons, in its unit of time; by default all of them.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> result = survsel.validate(survsel.CoxSelector(), load("nsbcd"), repeats=1)
    >>> ax = survsel.plot_roc(result)
    """
    curves, ax = _by_horizon(result, "roc", "true_positive_rate", time), new_axes(ax)
    lines, labels = [], []
    ax.plot([0, 1], [0, 1], **REFERENCE)
    for place, (horizon, curve) in enumerate(curves.items()):
        rates = curve["false_positive_rate"].to_numpy(), curve["true_positive_rate"].to_numpy()
        lines += ax.plot(*rates, **plot_parts.series_look(place))
        labels.append(f"{duration(horizon, result.origin.time_unit)} (area {np.trapezoid(rates[1], rates[0]):.2f})")
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    style.add_legend(ax, lines, labels, "lower right")
    title, evaluation = f"ROC curves for {event_name(result.origin)}", evaluation_of(result.tables["roc"])
    return finish(ax, title, evaluation, "1 \N{MINUS SIGN} specificity", "Sensitivity", "both")


def plot_calibration(result: Result, ax: Axes | None = None, *, time: float | None = None) -> Axes:
    """Observed against predicted survival at each horizon, in groups of like predictions, with 95% intervals.

    Parameters
    ----------
    result
        What `validate` returned, or `apply` on new patients with outcomes.
    ax : Axes, optional
        Where to draw; by default on a new figure.
    time : float, optional
        One of the result's horizons, in its unit of time; by default all of them.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> result = survsel.validate(survsel.CoxSelector(), load("nsbcd"), repeats=1)
    >>> ax = survsel.plot_calibration(result)
    """
    horizons, ax = _by_horizon(result, "calibration", "observed", time), new_axes(ax)
    ax.plot([0, 1], [0, 1], **REFERENCE)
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
    style.add_legend(ax, lines, [duration(horizon, result.origin.time_unit) for horizon in horizons], "below", 3)
    title, evaluation = f"Calibration of {endpoint_name(result.origin)}", evaluation_of(result.tables["calibration"])
    return finish(ax, title, evaluation, "Predicted probability", "Observed (Kaplan-Meier)", "both")


def plot_decision_curve(result: Result, ax: Axes | None = None, *, time: float | None = None) -> Axes:
    """The net benefit of treating by the model, beside the clinical model and treating everyone or no one.

    Parameters
    ----------
    result
        What `validate` returned, or `apply` on new patients with outcomes.
    ax : Axes, optional
        Where to draw; by default on a new figure.
    time : float, optional
        One of the result's horizons, in its unit of time; by default the middle one.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> result = survsel.validate(survsel.CoxSelector(), load("nsbcd"), repeats=1)
    >>> ax = survsel.plot_decision_curve(result)
    """
    horizons, ax = _by_horizon(result, "decision_curve", "net_benefit", time), new_axes(ax)
    horizon, rows = list(horizons.items())[(len(horizons) - 1) // 2]
    curves = dict(list(rows.groupby("method", sort=False)))
    policies = {"treat_all": {"color": style.MUTED, "linewidth": 1}, "treat_none": REFERENCE | {"color": style.INK}}
    lines = []
    for place, (method, curve) in enumerate(curves.items()):
        look = policies.get(method) or plot_parts.series_look(place)
        lines += ax.plot(curve["threshold"].to_numpy(), curve["net_benefit"].to_numpy(), **look)
    highest = max(rows["net_benefit"].max(), 0.01)
    last_useful = rows["threshold"][rows["net_benefit"] > 0].to_numpy().max(initial=0)
    ax.set(xlim=(0, min(last_useful + 0.15, 1)), ylim=(-0.15 * highest, 1.1 * highest))
    ax.locator_params(nbins=5, steps=[1, 2, 5, 10])
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    style.add_legend(ax, lines, map(plot_parts.method_label, curves), "upper right")
    title = f"Decision curve at {duration(horizon, result.origin.time_unit)}"
    return finish(ax, title, evaluation_of(rows), f"Threshold risk of {event_name(result.origin)}", "Net benefit")
