"""What assay the values come from, and putting them on a log scale on which higher means more expression."""

from typing import cast

import numpy as np
import pandas as pd

from survsel.cohort.chance import LARGEST_LOG, evenly
from survsel.cohort.frames import as_numbers
from survsel.cohort.leaks import find_non_genes
from survsel.cohort.origin import TRANSFORMS, Preparation
from survsel.errors import InputError, counted

# Unlogged values pass this.
PLAINLY_UNLOGGED = 100
# Whole numbers this large are counts, even without a long right tail.
_PLAINLY_COUNTS = 1000
# In a long right tail the mean lies this far above the median.
_SKEW = 1.2
# The total of fewer genes says more about those genes than about depth.
FEWEST_FOR_DEPTH = 30
# In log2, between the shallow and the deep samples; normalised values differ far less.
_UNEVEN_DEPTH = 1
_MOST_CYCLES = 60
CT_DOUBT = (
    "The values look like qPCR's Ct, where a higher value means less expression, so every gene's effect would be "
    "reversed. Read them with --transform ct (in a table in Python, give minus Ct). If they are logged intensities, "
    "confirm that with --transform none."
)
# So many rows and columns show the scale of a table.
_ROWS, _COLUMNS, _FEWEST_TO_JUDGE = 100, 2000, 20


def most_strays(columns: int) -> float:
    """How many laboratory values a table may have beside its genes."""
    return min(20, columns / 5)


def sample_of(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return matrix[np.ix_(evenly(rows, _ROWS), evenly(columns, _COLUMNS))]


def looks_like_ct(sample: np.ndarray) -> bool:
    """Whether the values lie where qPCR's cycles do. So do the logged intensities of a mass spectrometer."""
    known = sample[~np.isnan(sample)]
    if sample.shape[1] >= _COLUMNS or (known == known.round()).all():
        return False
    low, middle, high = np.quantile(known, [0.1, 0.5, 0.9])
    return bool(low > 12 and middle > 19 and high <= 45)


def are_counts(sample: np.ndarray) -> bool:
    """Whether unlogged values still carry each sample's depth. Estimated counts have fractions, but not everywhere."""
    positive = sample[sample > 0]
    if positive.min() > _PLAINLY_COUNTS:
        return False
    if np.mean(positive == positive.round()) > 0.25:
        return True
    logs = pd.DataFrame(np.log2(np.where(sample > 0, sample, np.nan)))
    low, high = (logs - logs.mean()).median(axis=1).quantile([0.1, 0.9])
    return bool(high - low > _UNEVEN_DEPTH and sample.shape[1] >= FEWEST_FOR_DEPTH)


def choose_transform(sample: np.ndarray, replay: Preparation | None, is_file: bool = False) -> tuple[str, str]:
    """The transform that these values need, and the reason. ``replay`` is what training's values got.

    A file comes as it was measured, but a table in Python may have had training's transform already.
    """
    known, highest = sample[~np.isnan(sample)], np.fmax.reduce(sample)
    trained, is_ct = (replay or {}).get("transform"), looks_like_ct(sample)
    is_high = (highest > LARGEST_LOG).sum() > most_strays(sample.shape[1]) and not is_ct
    if "self_normalising" in (replay or {}):  # logs may lie at any level, but never so far apart within a sample
        is_high = np.nanmedian(np.fmax.reduce(sample, axis=1) - np.fmin.reduce(sample, axis=1)) > LARGEST_LOG
        if not is_high and trained != "ct":
            return "none", ""
    if trained == "ct" and not is_ct and (is_file or is_high):
        raise InputError(
            "The signature was trained on Ct values, and these do not look like them. Say what they are: --transform "
            "ct for Ct or delta Ct, none for logged expression, or log2 or logcpm for counts."
        )
    if trained == "ct":
        return ("ct", "as in training") if is_ct else ("none", "")
    is_raw = is_file and trained != "logcpm" and "if_unlogged" not in (replay or {})
    if trained and (is_high or is_raw):
        return trained, "as in training"
    if not is_high or known.max() <= PLAINLY_UNLOGGED:
        return "none", ""
    is_skewed = np.quantile(known, 0.99) > LARGEST_LOG and known.mean() > _SKEW * np.median(known)
    are_whole = known.max() >= _PLAINLY_COUNTS and (known == known.round()).all()
    if known.min() < 0 or not (is_skewed or are_whole):
        return "none", "as the values are large but do not look like counts or intensities"
    if known.min() == 0 and known[known > 0].min() > _PLAINLY_COUNTS:
        raise InputError(
            f"The values are 0 or above {_PLAINLY_COUNTS:,}, so 0 seems to mean not measured. Write NA for each 0 or, "
            "if the zeros are true values, pass --transform log2."
        )
    if (~np.isnan(highest)).sum() >= FEWEST_FOR_DEPTH and are_counts(sample):
        return "logcpm", "as the values look like counts, which depend on each sample's depth"
    return "log2", "as the values look unlogged"


def transform_in_place(
    values: np.ndarray, is_gene: np.ndarray, transform: str, replay: Preparation | None, is_asked: bool = False
) -> Preparation:
    """Transform the columns that are genes, and return the preparation that repeats it."""
    preparation = cast(Preparation, {"transform": transform})
    if transform == "none":
        return preparation
    lowest, added = np.fmin.reduce(values)[is_gene], 1
    if transform == "ct":
        _refuse_codes(values[:, is_gene])
        np.negative(values, out=values)
        return preparation
    if (lowest < 0).any():
        raise InputError(
            f"There are negative values (down to {np.nanmin(lowest):g}), so {TRANSFORMS[transform]} cannot be applied. "
            "If they are logged already, pass --transform none."
        )
    genes = int((~np.isnan(lowest)).sum())
    trained = (replay or {}).get("genes", genes)
    if "self_normalising" in (replay or {}) and genes < trained / 2:
        preparation["transform"] = "log2"
    elif transform == "logcpm":
        preparation["genes"] = genes
        # Beyond a panel, further genes are mostly faint and add little to the total.
        if genes < trained / 2 or (genes > 2 * trained and trained < _COLUMNS):
            raise InputError(
                f"These data have {counted(genes, 'gene')}, but counts per million were taken over {trained:,} in "
                "training. Give the whole count matrix, with the genes that training had."
            )
        totals = values.sum(axis=1, where=is_gene & ~np.isnan(values), keepdims=True)
        if replay:
            added = replay.get("added", 1)
        elif not is_asked:
            added = _added_to(sample_of(values, np.arange(len(values)), np.flatnonzero(is_gene)), totals)
        if added > 1:
            preparation["added"] = added
        values *= 1e6 / np.where(totals > 0, totals, 1)
    with np.errstate(invalid="ignore", divide="ignore"):  # in the columns that are no genes
        np.log2(np.add(values, added, out=values), out=values)
    return preparation


def _added_to(counts: np.ndarray, totals: np.ndarray) -> int:
    """What is added before the log. The log of a faint gene falls with depth unless that is worth two reads or more.

    A power of ten lets like cohorts agree.
    """
    if np.mean(counts <= 2) < 0.01 or not totals.any():
        return 1
    return int(10 ** max(np.ceil(np.log10(2e6 / np.quantile(totals[totals > 0], 0.1))), 0))


def require_per_million(values: np.ndarray, replay: Preparation, is_file: bool) -> None:
    """Refuse logged values that may still carry their depth, if training's were counts per million."""
    if "self_normalising" in replay:
        return
    totals = np.nansum(np.exp2(np.minimum(values, LARGEST_LOG)) - replay.get("added", 1), axis=1)
    if (is_file or values.shape[1] >= replay["genes"] / 2) and (
        np.abs(np.log2(np.maximum(totals, 1) / 1e6)) > 0.3
    ).any():
        raise InputError(
            "These values were logged already, but they do not add up to a million, as training's counts per million "
            "did. Give the raw counts of all genes or, if these are log counts per million, pass --transform none."
        )


def _refuse_codes(cycles: np.ndarray) -> None:
    """Instruments write 0 or 999 for a well with no signal. Only differences of Ct, which are small, may be 0."""
    if len(
        odd := cycles[(cycles > _MOST_CYCLES) | ((cycles <= 0) & looks_like_ct(np.where(cycles > 0, cycles, np.nan)))]
    ):
        raise InputError(
            f"{odd[0]:g} is no Ct value. Write Undetermined for a well with no signal, or NA for one that failed. If "
            "these are not Ct values, choose another --transform."
        )


def prepared_genes(table: pd.DataFrame, genes: list[str], replay: Preparation | None) -> np.ndarray:
    """The values of these genes in a table that has not been admitted, transformed if it is unlogged."""
    table = (
        table.select_dtypes("number") if table[genes].select_dtypes("number").shape[1] == len(genes) else table[genes]
    )
    # In a small table a few clinical values could pass for a scale, so there only the genes asked for tell.
    judged = table[genes] if table.shape[1] < _FEWEST_TO_JUDGE else table
    sample = judged.iloc[evenly(np.arange(len(judged)), _ROWS), evenly(np.arange(judged.shape[1]), _COLUMNS)]
    transform = choose_transform(as_numbers(sample.drop(columns=_no_genes(sample, genes))), replay)[0]
    table = table.drop(columns=_no_genes(table, genes)) if transform == "logcpm" else table[genes]
    values = np.array(as_numbers(table), float)
    transform_in_place(values, np.ones(table.shape[1], bool), transform, replay)
    return values[:, table.columns.get_indexer(genes)]


def _no_genes(table: pd.DataFrame, genes: list[str]) -> list[str]:
    return [
        column.name
        for column in find_non_genes(np.empty((0, table.shape[1])), list(table), None)
        if column.name not in genes
    ]
