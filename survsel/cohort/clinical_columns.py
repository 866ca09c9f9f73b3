"""Finds the columns whose values belong with the clinical facts, not with the genes around them."""

import re
from collections.abc import Sequence
from string import digits
from typing import NamedTuple

import numpy as np
from scipy.special import chdtr

from survsel.cohort.chance import FALSE_ALARM, LARGEST_LOG, evenly
from survsel.cohort.hgnc import is_symbol

# With fewer columns or patients, nothing shows what a gene is like.
FEWEST = 10
# Whole numbers stand out even in a small panel.
_FEWEST_IN_PANEL = 4
MOST_LEVELS = 6
# Words, as opposed to gene symbols and probe IDs.
_WORDS = re.compile(r"[A-Z]?[a-z]{3,}|[A-Za-z]{2,}([ _.][A-Za-z(][A-Za-z)]*)+")


class Summary(NamedTuple):
    """Of each column in a sample of patients: its 10th, 50th and 90th percentile, and its kind of values."""

    low: np.ndarray
    median: np.ndarray
    high: np.ndarray
    levels: np.ndarray
    is_whole: np.ndarray
    known: np.ndarray

    @classmethod
    def of(cls, sample: np.ndarray) -> "Summary":
        ordered = np.sort(np.ascontiguousarray(sample.T), axis=1)
        known = len(sample) - np.isnan(ordered).sum(axis=1)
        places = (np.maximum(known - 1, 0)[:, None] * [0.1, 0.5, 0.9]).round().astype(int)
        low, median, high = np.take_along_axis(ordered, places, axis=1).T
        levels = 1 + (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)
        return cls(low, median, high, levels, ~(ordered > np.floor(ordered)).any(axis=1), known)

    @property
    def is_judged(self) -> np.ndarray:
        return (self.known >= FEWEST) & (self.levels > 1)

    @property
    def are_continuous(self) -> bool:
        """Whether most columns take many values, unlike mutations, copy numbers or a handful of covariates."""
        return bool(2 * (self.levels > MOST_LEVELS).sum() > self.is_judged.sum() >= FEWEST)


def find_clinical(values: np.ndarray, names: Sequence[str], rows: np.ndarray, summary: Summary) -> dict[int, str]:
    """By column, why its values in these rows are not a gene's."""
    judged = np.flatnonzero(summary.is_judged)
    if len(judged) < _FEWEST_IN_PANEL or 2 * (summary.levels > MOST_LEVELS).sum() <= len(judged):
        return {}
    found = dict.fromkeys(_far_out(summary, judged), "its values lie far outside those of all the genes")
    whole, fractional = judged[summary.is_whole[judged]], judged[~summary.is_whole[judged]]
    if len(whole) < len(fractional):
        pool = values[np.ix_(evenly(rows, 50), evenly(fractional, 400))].ravel()
        for column in whole:
            if _chance_of_whole_numbers(values[rows, column], pool) < FALSE_ALARM / len(judged):
                found[column] = "it holds whole numbers, and the genes do not"
        few = judged[summary.levels[judged] <= 3 * MOST_LEVELS]
        if len(few) < FEWEST <= len(judged) and (summary.levels[few] <= MOST_LEVELS).all():
            graded = (column for column in few if summary.median[column] > summary.low[column])
            found = dict.fromkeys(graded, "it takes only a few values, and the genes take many") | found
        for column in _mutations(names, summary, whole, fractional):
            found.pop(column, None)
    elif len(judged) >= FEWEST:
        found |= _unlike_counts(values, rows, summary, whole, fractional)
    return found


def _mutations(names: Sequence[str], summary: Summary, whole: np.ndarray, fractional: np.ndarray) -> list[int]:
    """The columns of 0 and 1 named as a mutation or a human gene, or several numbered in a series with the genes."""
    flags = whole[(summary.levels[whole] == 2) & (summary.low[whole] >= 0) & (summary.high[whole] <= 1)]
    stems = [names[column].rstrip(digits) for column in evenly(fractional, 100)]
    series = {stem for stem in stems if stems.count(stem) > len(stems) / 2}
    numbered = [column for column in flags if names[column].rstrip(digits) in series]
    called = [column for column in flags if "mut" in names[column].lower() or is_symbol(names[column])]
    return called + numbered if len(numbered) > 1 else called


def find_beside_genes(names: Sequence[str], summary: Summary, found: Sequence[int]) -> dict[int, str]:
    """The columns before or after the genes that show two of three signs.

    Their values lie apart from the genes', they are named in words, or they stand between columns already ``found``.
    """
    judged = summary.is_judged
    if judged.sum() < FEWEST:
        return {}
    lowest, highest = np.quantile(summary.low[judged], 0.2), np.quantile(summary.high[judged], 0.8)
    is_apart = ((summary.low > highest) | (summary.high < lowest)) & (summary.median > summary.low)
    beside = {}
    for inwards in (range(len(names) // 2), range(len(names) - 1, len(names) // 2, -1)):
        for column in inwards:
            if column in found:
                continue
            is_enclosed = column - 1 in found and column + 1 in found
            signs = [is_enclosed, is_apart[column], is_worded_unlike_genes(names[column], names)]
            if np.count_nonzero(signs) < 2:
                break
            beside[column] = "it stands beside the genes, and is unlike them"
    return beside


def is_worded_unlike_genes(name: str, names: Sequence[str]) -> bool:
    """Whether a name is in plain words, and few of the other ``names`` are."""

    def style(text: str) -> tuple[bool, bool]:
        return bool(_WORDS.fullmatch(text)), len(text) > 10

    others = [names[column] for column in evenly(np.arange(len(names)), 100)]
    # A platform's control probes end as the others do.
    alike = [style(other) == style(name) or other[-3:] == name[-3:] for other in others]
    return style(name)[0] and sum(alike) < len(alike) / 5


def _far_out(summary: Summary, judged: np.ndarray) -> np.ndarray:
    """The few columns above a gap in size that the tail of the genes' own sizes cannot explain."""
    sizes = np.maximum(np.abs(summary.low), np.abs(summary.high))
    order = judged[np.argsort(-sizes[judged])]
    order = order[sizes[order] > 0]
    for above in range(min(len(order) // 4, 20, len(order) - FEWEST + 1), 0, -1):
        tail = sizes[order[above : above + max(len(order) // 10, 2 * FEWEST)]]
        gap = np.log(sizes[order[above - 1]] / tail[0])
        # Under a Pareto tail, each step between log sizes, times its rank, is exponential with one mean.
        steps = -np.diff(np.log(tail)) @ np.arange(1, len(tail))
        if gap > np.log(2) and (1 + gap / max(steps, 1e-12)) ** (1 - len(tail)) < 10 * FALSE_ALARM:
            columns = order[:above]
            # A gene that is on in some patients and off in others may be large, but it overlaps the rest.
            return columns[(sizes[columns] > LARGEST_LOG) | (summary.low[columns] > tail[0])]
    return order[:0]


def _chance_of_whole_numbers(column: np.ndarray, pool: np.ndarray) -> float:
    """That a gene's values would all be whole, if as often as other genes' values of their size."""
    levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if (levels != np.floor(levels)).any():
        return 1.0
    # Zero, or a floor, is whole for its own reasons.
    pool = pool[(pool != 0) & (pool != levels[0]) & ~np.isnan(pool)]
    similar = pool[(pool > levels[0]) & (pool <= levels[-1])]
    share = max(np.mean(part == np.floor(part)) for part in (pool, similar) if len(part))
    # Logged counts are often whole: log2(1 + 1) and log2(3 + 1).
    return 1.0 if share > 0.25 else max(share, 0.01) ** (counts.sum() - counts.max())


def _unlike_counts(
    values: np.ndarray, rows: np.ndarray, summary: Summary, whole: np.ndarray, fractional: np.ndarray
) -> dict[int, str]:
    found = {}
    # Estimated counts have fractions too, but in many genes.
    if len(fractional) <= min(FEWEST, len(whole) // 5):
        for column in fractional:
            known = values[rows, column][~np.isnan(values[rows, column])]
            if len(np.unique(known[known != np.floor(known)])) > MOST_LEVELS:
                found[column] = "it holds fractions, and the genes are counts"
    # Counts vary at least as much as Poisson's law says, and codes such as stages 1 to 4 vary less.
    codes = whole[(summary.levels[whole] <= 2 * MOST_LEVELS) & (summary.high[whole] > 0)]
    coded = values[np.ix_(evenly(rows, 500), codes)]
    mean, known = np.nanmean(coded, axis=0), (~np.isnan(coded)).sum(axis=0)
    dispersion = np.nansum((coded - mean) ** 2, axis=0) / np.where(mean > 0, mean, np.nan)
    chance = chdtr(known - 1, dispersion)
    # Rounded intensities are whole too, but obey no such law; then many columns are steady.
    if (chance < 0.01).sum() <= min(FEWEST, len(whole) // 5) + len(codes) / 100:
        steady = codes[(chance < FALSE_ALARM / max(len(codes), 1)) & (summary.high[codes] <= MOST_LEVELS)]
        found |= dict.fromkeys(steady, "it varies less than a count can, like a code")
    return found
