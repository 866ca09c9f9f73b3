"""Baselines and cut-offs that tell of no single patient.

Each step of Breslow's baseline is 1 over the summed hazards of those at risk, so two steps give away the risk of the
patient who died between them, and when. A signature therefore keeps the baseline only at round times with several
events between them, and runs straight from one to the next.
"""

from bisect import bisect
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from survsel.cohort.chance import FEWEST_SHOWN
from survsel.cohort.origin import DAYS_IN
from survsel.cohort.outcome import Outcome
from survsel.model.signature import Signature, TrainingCohort
from survsel.model.survival import Baseline, cutoffs, estimate_baselines

_MOST_KNOTS = 40
_CUTOFF_DIGITS = 12


class Rounded(Baseline):
    """A baseline that may be published."""


def rounded_baselines(
    risk: np.ndarray, outcome: Outcome, stratum: np.ndarray, competing_risk: np.ndarray | None, unit: str | None
) -> dict[str, Baseline]:
    """Each stratum's baseline. One of very few patients would describe them, so it gets that of all together."""
    baselines = {}
    for label in sorted(set(stratum)):
        rows = (stratum == label) | ((stratum == label).sum() < FEWEST_SHOWN)
        own, other = outcome[rows], None if competing_risk is None else competing_risk[rows]
        exact = estimate_baselines(risk[rows], own, np.full(len(own), ""), other)[""]
        baselines[label] = _rounded(exact, unit, [own.time[own.event], own.time[own.competing]])
    return baselines


def rounded_cutoffs(risk: np.ndarray) -> tuple[float, tuple[float, float]]:
    """`cutoffs`, with as few digits as keep every patient in their group, and clear of the nearest one's risk."""

    def shortest(exact: float) -> float:
        room = 0.8 * np.abs(risk - exact).min() if (risk > exact).any() else 0.0
        options = (round(exact, digits) for digits in range(1, _CUTOFF_DIGITS))
        return next((one for one in options if abs(one - exact) < room), round(exact + 0.1, 1))

    median, (low, high) = cutoffs(risk)
    return shortest(median), (shortest(low), shortest(high))


def shareable_cohorts(cohorts: Mapping[str, TrainingCohort]) -> dict[str, TrainingCohort]:
    """Those whose means and baseline may be shared. One of very few patients would give away their values."""
    return {name: one for name, one in cohorts.items() if one.patients >= FEWEST_SHOWN}


def shareable(signature: Signature) -> Signature:
    """Without its notes and its tiniest cohorts, and rounded if it is of a format that kept every digit."""

    def baselines(own: dict[str, Baseline]) -> dict[str, Baseline]:
        unit = signature.origin.time_unit
        return {label: one if isinstance(one, Rounded) else _rounded(one, unit) for label, one in own.items()}

    def cut(value: float) -> float:
        return value if round(value, _CUTOFF_DIGITS) == value else round(value, 2)

    record = signature.provenance.copy()
    record.pop("notes", None)
    return replace(
        signature,
        baselines=baselines(signature.baselines),
        cohorts={
            name: replace(one, baselines=baselines(one.baselines))
            for name, one in shareable_cohorts(signature.cohorts).items()
        },
        cutoff=signature.cutoff and cut(signature.cutoff),
        gene_cutoff=signature.gene_cutoff and cut(signature.gene_cutoff),
        tertiles=(pair := signature.tertiles) and (cut(pair[0]), cut(pair[1])),
        gene_tertiles=(pair := signature.gene_tertiles) and (cut(pair[0]), cut(pair[1])),
        provenance=record,
    )


def _rounded(exact: Baseline, unit: str | None, events: list[np.ndarray] | None = None) -> Baseline:
    """``events`` are the times of the event and of the competing one. Without them, each step counts as one."""
    hazards = [one for one in (exact.cumulative_hazard, exact.competing_hazard) if one is not None]
    events = events or [exact.times[np.diff(hazard, prepend=0) > 0] for hazard in hazards]
    end, lines, grids = _round_up(exact.follow_up, unit), [], []
    for hazard, own in zip(hazards, events, strict=False):
        is_sparse = len(own) < FEWEST_SHOWN
        knots = np.array([0, end]) if is_sparse else _knots(np.sort(own), end, unit)
        heights = exact._replace(cumulative_hazard=hazard).at(knots[1:])
        lines.append((knots, np.append(0, _digits(heights, 1 if is_sparse else 4))))
        # Small steps, so that it is looked up like any other baseline. Twelfths of a round span are mostly round.
        grids.append(np.linspace(knots[:-1], knots[1:], 12 * -(-20 // (len(knots) - 1)) + 1)[1:].ravel())
    times = np.unique(_digits(np.concatenate(grids), 7))
    own, *competing = (_digits(np.interp(times, *line), 6) for line in lines)
    return Rounded(times, own, end, *competing)


def _knots(events: np.ndarray, end: float, unit: str | None) -> np.ndarray:
    """From 0 to past the last of these sorted times. The roundest come first, while enough events lie between."""
    knots, counts = [0.0, min(_round_up(events[-1], unit), end)], [0, len(events)]
    fewest, spans = max(FEWEST_SHOWN, len(events) / _MOST_KNOTS), _round_spans(unit)
    for span in spans[spans >= (np.median(events) or knots[1]) / 20]:
        near = _digits(np.union1d(events // span, events // span + 1) * span, 7)
        near = np.floor(near) if span > 1 else near  # a year is asked for as 365 days
        for time, count in zip(near, np.searchsorted(events, near, side="right"), strict=True):
            place = bisect(knots, time)
            if place == len(knots) or time == knots[place - 1]:
                continue
            # A stretch without events may stand alone, if its ends are too coarse to date those beside it.
            fewer = min(count - counts[place - 1], counts[place] - count)
            if fewer >= fewest or (not fewer and span >= end / 10):
                knots.insert(place, time)
                counts.insert(place, count)
    return np.array(knots)


def _round_spans(unit: str | None) -> np.ndarray:
    """From long to short. Where the unit is known, they are years and parts of a year."""
    decimals = np.outer(10.0 ** np.arange(15, -10, -1), [5, 1]).ravel()
    if unit is None:
        return decimals
    years = np.append(decimals[decimals >= 1], [1 / 2, 1 / 4, 1 / 12]) * DAYS_IN["years"] / DAYS_IN[unit]
    return np.append(years, decimals[decimals < 0.9 * years[-1]])


def _round_up(time: float, unit: str | None) -> float:
    """By at most a tenth."""
    spans = _round_spans(unit)
    span = spans[spans <= max(time / 10, spans[-1])][0]
    return max(float(_digits(np.array([max(np.ceil(time / span - 1e-9), 1) * span]), 7)[0]), float(time))


def _digits(values: np.ndarray, digits: int) -> np.ndarray:
    return np.array([float(f"{value:.{digits}g}") for value in values])
