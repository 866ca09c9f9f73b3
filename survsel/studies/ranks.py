"""Rank statistics of methods measured on the same blocks, as Demšar (2006) recommends."""

from typing import NamedTuple

import numpy as np
from scipy import stats

LEVEL = 0.05
_DECIMALS = 12  # means that differ by rounding alone are ties


class Ranking(NamedTuple):
    """Friedman's test, corrected for ties, and Nemenyi's post-hoc test of each pair."""

    mean_ranks: np.ndarray
    statistic: float
    p_value: float
    critical_difference: float
    pair_p_values: np.ndarray


def rank_methods(losses: np.ndarray) -> Ranking:
    """Rank the methods (columns) within each block (row). The lowest loss has rank 1, and ties share their ranks."""
    blocks, methods = losses.shape
    centre = (methods + 1) / 2
    ranks = stats.rankdata(losses.round(_DECIMALS), axis=1)
    mean_ranks, spread = ranks.mean(axis=0), np.square(ranks - centre).sum()
    statistic = (methods - 1) * blocks**2 * np.square(mean_ranks - centre).sum() / spread if spread else 0.0
    unit = np.sqrt(methods * (methods + 1) / (12 * blocks))
    gaps = np.abs(mean_ranks[:, None] - mean_ranks)
    distinct, places = np.unique(gaps, return_inverse=True)
    return Ranking(
        mean_ranks,
        float(statistic),
        float(stats.chi2.sf(statistic, methods - 1)),
        float(unit * stats.studentized_range.isf(LEVEL, methods, np.inf)),
        stats.studentized_range.sf(distinct / unit, methods, np.inf)[places].reshape(gaps.shape),
    )


def signed_rank_test(gains: np.ndarray) -> tuple[int, int, int, float]:
    """The counts of positive, zero and negative paired differences, and Wilcoxon's two-sided p-value."""
    gains = gains.round(_DECIMALS)
    decided = gains[gains != 0]
    # Beyond 50, "auto" is the normal approximation, whose own name differs between versions of SciPy.
    method = "exact" if len(decided) <= 50 else "auto"
    p_value = float(stats.wilcoxon(decided, method=method).pvalue) if len(decided) else 1.0
    return int((gains > 0).sum()), len(gains) - len(decided), int((gains < 0).sum()), p_value


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjustment for testing all of them."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1.0)
