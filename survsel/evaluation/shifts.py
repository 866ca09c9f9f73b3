"""Checks a new cohort's genes and covariates against training, before it is scored on the training scale.

A difference stops a run only if it is larger than patients differ between cohorts, by more than sampling explains.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from survsel.cohort.chance import LARGEST_LOG
from survsel.errors import listed

# In training standard deviations. Moving the score by 0.75 turns two equal risk groups into 77% and 23%, which is as
# far as a sicker mix of patients goes. One gene alone may differ more, as its subtype is commoner or rarer.
_CASE_MIX, _ONE_GENE = 0.75, 2.0
# A change of the score by this much sends a tenth of the patients across the cut-off.
_MATTERS = 0.25
_STRETCH = 2.0
# Standard errors allowed for sampling, which passes them in 3 cohorts of 1,000.
_NOISE = 3.0
# The fewest patients that show a spread, and the size assumed for a training cohort that is not stated.
_FEWEST, _SMALL_COHORT = 10, 50


class Shifts(NamedTuple):
    """``reasons`` are sentences, none if the cohort may be scored on the training scale. ``genes`` are the causes."""

    reasons: list[str]
    genes: list[str]


def find_shifts(
    values: np.ndarray,
    names: Sequence[str],
    centers: np.ndarray,
    scales: np.ndarray,
    coefficients: np.ndarray,
    training_size: int | None = None,
    score_sd: float | None = None,
) -> Shifts:
    """Compare ``values`` (patients, genes) with the training means and standard deviations."""
    if not values.size or not np.any(coefficients):
        return Shifts([], [])
    standard = (values - centers) / scales
    known = np.maximum((~np.isnan(standard)).sum(axis=0), 1)
    shift, score = _shift(standard), np.nan_to_num(standard) @ coefficients
    if not score_sd:
        spread = score.std() if len(score) >= _FEWEST else np.abs(coefficients).sum()
        score_sd = float(max(spread, np.linalg.norm(coefficients)))
    effect = coefficients * shift / score_sd
    noise = _NOISE * np.sqrt(1 / known + 1 / (training_size or _SMALL_COHORT))
    # Genes have long tails, which tell while the patients are too few for their median to hide them.
    tail = 8 * (1 + _skew(centers, scales) * (shift > 0)) / known**2

    is_far = np.abs(shift) > _ONE_GENE + noise + tail * np.sqrt(len(names))
    is_far &= max(abs(effect[is_far].sum()), np.linalg.norm(effect[is_far])) > _MATTERS
    beyond = np.abs(shift) - noise - tail / np.sqrt(len(names))
    moved = _shift(score[:, None] / score_sd)[0]
    reasons = []
    if np.quantile(beyond, 0.5, method="lower") > _CASE_MIX:
        reasons.append(
            f"The typical gene lies {np.median(np.abs(shift)):.1f} standard deviations from its training mean."
        )
        is_far = np.abs(shift) > _CASE_MIX
    elif not is_far.any() and abs(moved) > _CASE_MIX + np.median(noise + tail):
        reasons.append(f"The gene score lies {abs(moved):.1f} standard deviations from its training mean.")
        is_far = effect * np.sign(moved) >= np.abs(effect).mean() / 2
    if is_far.any():
        order = [gene for gene in np.argsort(-np.abs(effect)) if is_far[gene]]
        examples = [f"{names[g]} ({centers[g] + shift[g] * scales[g]:.3g} against {centers[g]:.3g})" for g in order]
        reasons.append(f"These genes lie far from their training means: {listed(examples)}.")
        return Shifts(reasons, [names[gene] for gene in order])
    return _stretched(standard, names, np.abs(coefficients) / score_sd, float(np.median(noise)))


def find_outliers(
    values: np.ndarray, names: Sequence[str], ids: Sequence[object], centers: np.ndarray, scales: np.ndarray
) -> list[str]:
    """A sentence for each gene with single values too far out to be measurements, such as -999."""
    if len(values) >= 3:
        # A gene that has moved as a whole is a shift; its single values are judged by its own spread.
        low, middle, high = quantiles(values, [0.1, 0.5, 0.9])
        has_moved = np.abs(middle - centers) > _ONE_GENE * scales
        centers, scales = np.where(has_moved, middle, centers), np.where(has_moved, np.fmax(high - low, scales), scales)
    reach = np.maximum(10 * scales, LARGEST_LOG)
    is_positive = (values < 0).mean() <= 0.1 or values.size < _FEWEST
    # Unlogged values are roughly log-normal.
    highest = np.maximum(centers + reach, is_positive * centers * np.exp(10 * _log_spread(centers, scales)))
    is_impossible = (values < 0) & ((centers > 10 * scales) | (is_positive & (centers > LARGEST_LOG)))
    far = (values > highest) | (values < centers - reach) | (is_impossible & (values <= -1))
    return [
        f"{names[gene]} is {values[far[:, gene], gene][0]:g} for {listed(np.array(ids, object)[far[:, gene]])}, where "
        f"values near {centers[gene]:.3g} are usual."
        for gene in np.flatnonzero(far.any(axis=0)).tolist()
    ]


def covariate_shifts(
    values: np.ndarray, names: Sequence[str], centers: np.ndarray, scales: np.ndarray, coefficients: np.ndarray
) -> list[str]:
    """A sentence for each numeric covariate that seems to be in another unit. ``scales`` are NaN if unknown."""
    reasons = []
    for column, name, center, scale, coefficient in zip(values.T, names, centers, scales, coefficients, strict=True):
        known = column[~np.isnan(column)]
        if len(known) and _has_other_unit(known, center, scale, abs(coefficient)):
            reasons.append(
                f"The covariate {name} is typically {np.median(known):.5g} here and was {center:.5g} in training, so "
                "it seems to be in another unit or coding."
            )
    return reasons


def _has_other_unit(values: np.ndarray, center: float, scale: float, coefficient: float) -> bool:
    """Older or sicker patients differ by a few standard deviations; another unit differs by a factor as well."""
    typical, noise = float(np.median(values)), _NOISE / np.sqrt(len(values))
    if np.isclose(scale**2, center * (1 - center), rtol=0.03):
        return bool(np.isin(values, (0, 1)).mean() < 0.9 and len(np.unique(values)) <= 2 and typical == round(typical))
    effect = coefficient * abs(typical - center)
    if np.isnan(scale):
        if len(values) < _FEWEST or center <= 0 or (values <= 0).any():
            # No fitted covariate makes a typical patient's hazard 50 times higher or lower.
            return effect > np.log(50)
        scale = center * values.std() / values.mean()
    if effect < _MATTERS / 10 or not scale > 0:
        return False
    if center <= scale / 2 or typical <= 0:
        tail = 8 * (typical > center) / len(values)
        return abs(typical - center) / scale > 2 * _ONE_GENE + noise + tail
    spread = _log_spread(np.array(center), np.array(scale))
    factor = abs(np.log(typical / center) + spread**2 / 2)
    # Pounds against kilograms are the closest of the usual units.
    return bool(factor > np.log(2) and factor / spread > _NOISE + noise)


def _stretched(standard: np.ndarray, names: Sequence[str], weights: np.ndarray, noise: float) -> Shifts:
    """Genes that spread far more widely or narrowly than in training, about the same mean."""
    if len(standard) < _FEWEST:
        return Shifts([], [])
    low, high = quantiles(standard, [0.1, 0.9])
    # A few extreme values can make a standard deviation large, but they cannot widen the middle 80%.
    wide, narrow = (high - low) / 2.56, np.nan_to_num(standard).std(axis=0)
    limit = _STRETCH * np.exp(noise / 2)
    is_odd = (wide > _STRETCH * limit) & (weights * wide > 1)
    if np.median(wide) > limit:
        is_odd = wide >= np.median(wide)
    elif len(names) >= 3 and np.median(narrow) < np.exp(-noise / np.sqrt(len(names))) / limit:
        is_odd = narrow < 1 / limit
    genes = [names[gene] for gene in np.flatnonzero(is_odd).tolist()]
    if not genes:
        return Shifts([], [])
    ratio = np.median(narrow[is_odd])
    return Shifts([f"These genes spread {ratio:.2g} times as widely as in training: {listed(genes)}."], genes)


def quantiles(values: np.ndarray, shares: list[float]) -> np.ndarray:
    """Like nanquantile, which is slow for many columns and warns of empty ones."""
    places = np.outer(shares, np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0))
    return np.take_along_axis(np.sort(values, axis=0), places.round().astype(int), axis=0)


def _shift(standard: np.ndarray) -> np.ndarray:
    """The mean or the median, whichever is nearer 0: extreme values move the one, and skew the other."""
    mean = np.nansum(standard, axis=0) / np.maximum((~np.isnan(standard)).sum(axis=0), 1)
    median = np.nan_to_num(quantiles(standard, [0.5])[0])
    return np.where(np.abs(mean) < np.abs(median), mean, median)


def _skew(centers: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The coefficient of variation, which a positive gene can only reach with a long upper tail."""
    return np.where(centers > scales / 10, scales / np.maximum(centers, scales / 10), 0.0)


def _log_spread(centers: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return np.sqrt(np.log1p(_skew(centers, scales) ** 2))
