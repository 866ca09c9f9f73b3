"""Finds the samples that come from one patient, by their values and outcome."""

from typing import Literal

import numpy as np
import pandas as pd

from survsel.cox.scaling import standardise

REPLICATES = ("mean", "first", "refuse", "separate")


def _profiles(values: np.ndarray) -> np.ndarray:
    return standardise(values[:, :: max(values.shape[1] // 256, 1)])[0]


def find_repeats(values: np.ndarray, event: np.ndarray | None, time: np.ndarray | None) -> np.ndarray:
    """For each row of ``values`` (samples, genes), the first row of the same patient."""
    if values.shape[1] < 12 or event is None or time is None:
        return np.arange(len(values))
    profiles = _profiles(values)
    same = (np.corrcoef(profiles) > 0.95) & (event[:, None] == event) & (time[:, None] == time)
    return (same | np.eye(len(values), dtype=bool)).argmax(axis=1)


def are_replicates(values: np.ndarray, first_rows: np.ndarray) -> np.ndarray:
    """For each row, whether it is so close to its patient's first row that the two may be averaged."""
    profiles = _profiles(values)
    return ((profiles - profiles[first_rows]) ** 2).mean(axis=1) < 2 / 3


def merge_repeats(
    values: np.ndarray, first_rows: np.ndarray, how: Literal["mean", "first"]
) -> tuple[np.ndarray, np.ndarray]:
    """Each patient's first row, and one row of values for each: the first, or the mean of those that are known."""
    kept, sizes = np.unique(first_rows, return_counts=True)
    if len(kept) == len(values):
        return kept, values
    merged = values[kept].astype(np.result_type(values, np.float32), copy=False)
    if how == "mean":
        for place in np.flatnonzero(sizes > 1):
            samples = values[first_rows == kept[place]]
            with np.errstate(invalid="ignore"):
                merged[place] = np.nansum(samples, axis=0) / (~np.isnan(samples)).sum(axis=0)
    return kept, merged


def find_shared(
    a: pd.DataFrame, a_event: np.ndarray, a_time: np.ndarray, b: pd.DataFrame, b_event: np.ndarray, b_time: np.ndarray
) -> np.ndarray:
    """(pairs, 2): the rows of ``a`` and of ``b`` that are the same patient. Times are in one unit."""
    genes = a.columns.intersection(b.columns)
    if len(genes) < 12:
        return np.empty((0, 2), int)
    ours, theirs = _profiles(a[genes].to_numpy(float)), _profiles(b[genes].to_numpy(float))
    alike = np.corrcoef(ours, theirs)[: len(a), len(a) :] > 0.8
    return np.argwhere(alike & (a_event[:, None] == b_event) & np.isclose(a_time[:, None], b_time, rtol=0.01))
