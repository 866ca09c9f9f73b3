"""Finds training patients among new ones by a few genes and the outcome, on whatever scale they now come."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from survsel.cohort.chance import (
    FALSE_ALARM,
    beyond_chance,
    centred_ranks,
    dimension,
    evenly,
    is_common,
    nearest,
    resolution,
)
from survsel.cox.scaling import standardise

# Between days, weeks, months and years, as people convert them.
_FACTORS = np.array([7, 12, 30, 30.4375, 52.18, 365.25])
_UNITS = np.concatenate(([1], _FACTORS, 1 / _FACTORS))
# Patients compared at once, and the most that are used to learn a change of scale.
_BLOCK = 500
_FEWEST_PAIRS = 5


class Patients(NamedTuple):
    """``values`` is (n, genes). ``time`` is NaN where the outcome is not known."""

    values: np.ndarray
    event: np.ndarray
    time: np.ndarray


def recognise(training: Patients, new: Patients) -> np.ndarray:
    """Which of the ``new`` patients lie closer to one of ``training`` than chance allows."""
    if len(training.values) < 4 or not new.values.size:
        return np.zeros(len(new.values), bool)
    agreement = _agreement(training, new)
    scale = _scaling(training.values)[1]
    blur = np.linalg.norm([_blur(gene) / spread for gene, spread in zip(training.values.T, scale, strict=True)], axis=0)
    found = _are_copies(training.values, new.values, agreement, blur)
    if not found.all():
        for values, error in _rescalings(training.values, new.values, agreement):
            copies = _are_copies(training.values, values, agreement, np.maximum(blur, error))
            # A scale can always be chosen to make two or three patients fit.
            found |= copies & (copies.sum() >= _FEWEST_PAIRS)
    return found


def are_namesakes_alike(training: Patients, rows: list[int], new: Patients, places: np.ndarray) -> bool:
    """Whether the training ``rows`` and the new ``places``, which have the same IDs, agree in outcome or in values."""
    agrees = _agreement(training, new).of(places)
    same = agrees[np.arange(len(places)), rows]
    # An outcome that many have, as at the end of a study, says nothing of who is who.
    telling = same[~same | ~is_common(agrees.sum(axis=1), len(training.time))]
    if telling.sum() > len(telling) / 2 or not new.values.size:
        return bool(telling.sum() > len(telling) / 2)
    ours = standardise(training.values)[0]
    theirs = standardise(new.values if len(new.time) >= 10 else np.vstack((new.values, training.values)))[0]
    # Between different patients the mean product is 0, with an error that the genes' correlations give.
    error = np.sqrt(np.mean((ours.T @ ours / len(ours)) ** 2) / len(rows))
    return bool(np.mean(ours[rows] * theirs[places]) > min(0.5, -ndtri(FALSE_ALARM) * error))


class _Agreement(NamedTuple):
    """The outcomes of both cohorts, in the training unit and signed by status."""

    training: np.ndarray
    new: np.ndarray
    tolerance: np.ndarray

    def of(self, rows: np.ndarray, widen: float = 1.0) -> np.ndarray:
        return np.abs(self.new[rows, None] - self.training) <= widen * self.tolerance[rows, None]


def _agreement(training: Patients, new: Patients) -> _Agreement:
    """Under the time unit in which most outcomes recur, beyond those that nearly do."""
    ours, options, excesses = np.where(training.event, 1, -1) * training.time, [], []
    rows = evenly(np.arange(len(new.time)), _BLOCK)
    for unit in _UNITS:
        rounding = max(_rounding(training.time), _rounding(new.time) * unit)
        tolerance = 0.51 * rounding + new.time * unit * (1e-6 if unit == 1 else 1e-3)
        agreement = _Agreement(ours, np.where(new.event, 1, -1) * new.time * unit, tolerance)
        by_chance = np.minimum(agreement.of(rows, 5).sum(axis=1) / 6, 1).sum()
        options.append(agreement)
        excesses.append(agreement.of(rows).any(axis=1).sum() - by_chance)
    return options[np.argmax(excesses)]


def _rounding(numbers: np.ndarray) -> float:
    known = numbers[~np.isnan(numbers)]
    return next((10.0**-digits for digits in range(5) if np.allclose(known, known.round(digits), 2e-7, 0)), 0.0)


def _scaling(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    center = np.nansum(values, axis=0) / known
    scale = np.sqrt(np.nansum((values - center) ** 2, axis=0) / known)
    return center, np.where(scale > 0, scale, 1.0)


def _distances(new: np.ndarray, training: np.ndarray) -> np.ndarray:
    """In training standard deviations, over the genes that each new patient has. Long tails are drawn in."""
    center, scale = _scaling(training)
    new, training = np.arcsinh((new - center) / scale), np.arcsinh((training - center) / scale)
    distances = np.empty((len(new), len(training)))
    patterns, kinds = np.unique(~np.isnan(new), axis=0, return_inverse=True)
    for kind, genes in enumerate(patterns):
        rows = kinds.ravel() == kind
        distances[rows] = cdist(new[rows][:, genes], np.nan_to_num(training[:, genes])) if genes.any() else 1.0
    return distances


def _rescalings(training: np.ndarray, new: np.ndarray, agreement: _Agreement) -> Iterator[tuple[np.ndarray, float]]:
    """Guesses at what the new values would be on the training scale, each with its error."""
    rows = evenly(np.arange(len(new)), _BLOCK)
    by_rank = _distances(centred_ranks(new)[rows], centred_ranks(training))
    for allowed in (np.ones_like(by_rank, bool), agreement.of(rows)):
        distances = by_rank
        # The closest pairs give a first scale, under which more of the true pairs are the closest.
        for share in (0.1, 0.3, 0.5):
            seeds, targets = _closest_pairs(np.where(allowed, distances, np.inf), share)
            if len(seeds) < _FEWEST_PAIRS:
                break
            values = _fitted(new, rows[seeds], training[targets])
            distances = _distances(values[rows], training)
        else:
            # A line passes through some of its own points, which must not count as matches for that.
            yield values, float(np.median(distances[seeds, targets]))


def _closest_pairs(distances: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of up to 40 from the closest ``share`` of pairs, with no column twice."""
    targets, gaps = distances.argmin(axis=1), distances.min(axis=1)
    rows = np.argsort(gaps)[: np.isfinite(gaps).sum()]
    rows = rows[np.sort(np.unique(targets[rows], return_index=True)[1])]
    rows = evenly(rows[: max(int(share * len(rows)), 8)], 40)
    return rows, targets[rows]


def _fitted(new: np.ndarray, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """``new`` after the line for each gene, with or without a log, that best takes these rows to ``targets``."""
    with np.errstate(all="ignore"):
        options = (
            (new, targets, np.positive),
            (np.log1p(new), targets, np.positive),
            (np.log(new), targets, np.positive),
            (new, np.log1p(targets), np.expm1),
            (new, np.log(targets), np.exp),
        )
        fits = []
        for x, y, back in options:
            # Theil and Sen's line, which wrong pairs do not sway.
            slopes = (y[:, None] - y) / (x[rows, None] - x[rows])
            slope = _median(slopes.reshape(-1, new.shape[1]))
            fit = back(_median(y - slope * x[rows]) + slope * x)
            is_usable = (slope > 0) & (np.isfinite(fit) | np.isnan(new)).all(axis=0)
            fits.append(np.where(is_usable, fit, np.nan))
        errors = [np.nan_to_num(_median(np.abs(fit[rows] - targets)), nan=np.inf) for fit in fits]
    return np.take_along_axis(np.array(fits), np.argmin(errors, axis=0)[None, None], axis=0)[0]


def _median(values: np.ndarray) -> np.ndarray:
    """Of each column's finite values."""
    is_finite = np.isfinite(values)
    ordered = np.sort(np.where(is_finite, values, np.nan), axis=0)
    return ordered[is_finite.sum(axis=0) // 2 % len(values), np.arange(values.shape[1])]


def _are_copies(training: np.ndarray, new: np.ndarray, agreement: _Agreement, blur: np.ndarray) -> np.ndarray:
    parts = []
    for rows in np.array_split(np.arange(len(new)), len(new) // _BLOCK + 1):
        distances = np.hypot(_distances(new[rows], training), blur)
        agrees = agreement.of(rows)
        # The chance of an equal outcome, from how many patients have nearly the same, or the very same.
        alike = np.maximum((agreement.of(rows, 20).sum(axis=1) + 1) / 10, agrees.sum(axis=1) - 1)
        to_same_outcome = np.where(agrees, distances, np.inf).min(axis=1)
        as_close = (distances <= to_same_outcome[:, None]).sum(axis=1) - 1
        parts.append((nearest(distances)[1], to_same_outcome, as_close, alike / len(training)))
    closest, to_same_outcome, as_close, share = map(np.concatenate, zip(*parts, strict=True))
    genes = np.maximum((~np.isnan(new)).sum(axis=1), 1)
    power = np.minimum(dimension(closest, new.shape[1]), genes)
    # So many patients are expected as close as this one, going by the distance to the third nearest.
    with np.errstate(over="ignore"):
        by_values, by_both = (3 * (distance / closest[:, 2]) ** power for distance in (closest[:, 0], to_same_outcome))
    # Blur evens out the distances, so that this can expect fewer than there plainly are.
    p = np.minimum(2 * np.minimum(by_values, np.maximum(by_both, as_close) * share), 1)
    return beyond_chance(np.where(np.isnan(new).all(axis=1), 1.0, p))


def _blur(gene: np.ndarray) -> np.ndarray:
    """How far each value stands for others: rounded values and counts can be equal by chance."""
    levels, place, counts = np.unique(gene, return_inverse=True, return_counts=True)
    blur = np.full(len(gene), _rounding(gene))
    if len(levels) > 1 and counts[~np.isnan(levels)].max(initial=0) > 1:
        steps = np.fmin(np.diff(levels, prepend=-np.inf), np.diff(levels, append=np.inf))
        blur = np.where(counts[place] > 1, steps[place], resolution(gene))
    return np.nan_to_num(blur, posinf=0) / 2 + 1e-6 * np.abs(np.nan_to_num(gene)) + 1e-12
