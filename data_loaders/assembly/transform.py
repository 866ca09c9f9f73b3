"""Puts unlogged values on a log scale."""

from typing import cast

import numpy as np

from data_loaders.dataset import Account
from data_loaders.errors import DataError
from survsel.cohort.chance import LARGEST_LOG
from survsel.cohort.origin import Preparation
from survsel.errors import counted, listed

TRANSFORMS = {"none": "no transform", "log2": "log2(x + 1)", "logcpm": "log2(counts per million + 1)"}
# Unlogged values pass this.
_PLAINLY_UNLOGGED = 100
# Whole numbers this large are counts, even without a long right tail.
_PLAINLY_COUNTS = 1000
# In a long right tail the mean lies this far above the median.
_SKEW = 1.2
# A table has at most this many laboratory values beside its genes.
_MOST_STRAY_COLUMNS = 20


def apply_transform(
    values: np.ndarray, genes: list[str], transform: str, replay: Preparation | None, file: str, account: Account
) -> Preparation:
    """Transform the values in place, and return the preparation that repeats it."""
    why = "as asked"
    if transform == "auto" and replay:
        transform, why = replay.get("transform", "none"), "as in training"
    elif transform == "auto":
        transform, why = _detect(values, genes, file, account)
    if transform not in TRANSFORMS:
        raise DataError(f"There is no transform {transform!r}. Choose from: auto, {', '.join(TRANSFORMS)}.")
    preparation = cast(Preparation, {"transform": transform})
    if transform != "none" and (lowest := np.fmin.reduce(values, axis=None)) < 0:
        raise DataError(
            f"{file} has negative values (down to {lowest:g}), so {TRANSFORMS[transform]} cannot be applied {why}. "
            "If they are logged already, pass --transform none."
        )
    if transform == "logcpm":
        preparation["genes"] = values.shape[1]
        if replay and values.shape[1] < replay.get("genes", 0) / 2:
            raise DataError(
                f"{file} has {counted(values.shape[1], 'gene')}, but counts per million were taken over "
                f"{replay['genes']:,} in training. Give the whole count matrix."
            )
        totals = values.sum(axis=1, where=~np.isnan(values), keepdims=True)
        values *= 1e6 / np.where(totals > 0, totals, 1)
    if transform != "none":
        np.log2(np.add(values, 1, out=values), out=values)
    account.say(f"Applied {TRANSFORMS[transform]}, {why}.")
    return preparation


def _detect(values: np.ndarray, genes: list[str], file: str, account: Account) -> tuple[str, str]:
    peaks = np.fmax.reduce(values)
    highest = np.fmax.reduce(peaks)
    if not highest > _PLAINLY_UNLOGGED:
        return "none", "as the values are small enough to be logged already"
    high = np.flatnonzero(peaks > LARGEST_LOG)
    if len(high) <= min(_MOST_STRAY_COLUMNS, len(genes) / 5):
        account.warn(
            f"{file}: the values look logged, but those of {listed(genes[at] for at in high)} reach {highest:,.0f}. "
            "Correct them, or name them with --not-genes if they are no genes."
        )
        return "none", "as nearly all genes look logged already; --transform overrides this"
    sample = values[:: len(values) // 300 + 1, :: values.shape[1] // 5000 + 1]
    sample = np.append(sample[~np.isnan(sample)], highest)
    skewed = np.quantile(sample, 0.99) > LARGEST_LOG and sample.mean() > _SKEW * np.median(sample)
    counts = highest >= _PLAINLY_COUNTS and (sample == sample.round()).all()
    if (skewed or counts) and np.fmin.reduce(values, axis=None) >= 0:
        return "log2", f"as the values look unlogged (they reach {highest:,.0f}); --transform overrides this"
    return "none", f"though the values reach {highest:,.0f}; --transform overrides this"
