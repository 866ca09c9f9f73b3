"""Puts unlogged values on a log scale."""

from typing import cast

import numpy as np

from data_loaders.dataset import Account
from data_loaders.errors import DataError
from survsel.cohort.origin import Preparation
from survsel.errors import counted

TRANSFORMS = {"none": "no transform", "log2": "log2(x + 1)", "logcpm": "log2(counts per million + 1)"}


def apply_transform(
    values: np.ndarray, transform: str, replay: Preparation | None, file: str, account: Account
) -> Preparation:
    """Transform the values in place, and return the preparation that repeats it."""
    why = "as asked"
    if transform == "auto" and replay is not None:
        transform, why = replay.get("transform", "none"), "as in training"
    elif transform == "auto":
        transform, why = _detect(values)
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


def _detect(values: np.ndarray) -> tuple[str, str]:
    highest = np.fmax.reduce(values, axis=None)
    if not highest > 100:
        return "none", "as the values are small enough to be logged already"
    sample = values[:: len(values) // 300 + 1, :: values.shape[1] // 5000 + 1]
    sample = np.append(sample[~np.isnan(sample)], highest)
    skewed = np.quantile(sample, 0.99) > 30 and sample.mean() > 1.2 * np.median(sample)
    counts = highest >= 1000 and (sample == sample.round()).all()
    if (skewed or counts) and np.fmin.reduce(values, axis=None) >= 0:
        return "log2", f"as the values look unlogged (they reach {highest:,.0f}); --transform overrides this"
    return "none", f"though the values reach {highest:,.0f}; --transform overrides this"
