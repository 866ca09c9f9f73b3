"""Checks a new cohort's genes and covariates against training, before it is scored on the training scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from survsel.errors import listed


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
    shift = np.nan_to_num((values - centers) / scales).mean(axis=0)
    genes = [name for name, is_far in zip(names, np.abs(shift) > 1 + 4 / np.sqrt(len(values)), strict=True) if is_far]
    return Shifts([f"The genes {listed(genes)} lie on another scale than in training."] if genes else [], genes)


def find_outliers(
    values: np.ndarray, names: Sequence[str], ids: Sequence[object], centers: np.ndarray, scales: np.ndarray
) -> list[str]:
    """A sentence for each gene with single values too far out to be measurements."""
    far = np.abs(values - centers) > 50 * scales
    return [
        f"{names[gene]} is {values[far[:, gene], gene][0]:g} for {listed(np.array(ids)[far[:, gene]])}, out of range."
        for gene in np.flatnonzero(far.any(axis=0))
    ]


def covariate_shifts(
    values: np.ndarray, names: Sequence[str], centers: np.ndarray, scales: np.ndarray, coefficients: np.ndarray
) -> list[str]:
    """A sentence for each numeric covariate that seems to be in another unit. ``scales`` are NaN if unknown."""
    moved = np.abs(np.nan_to_num(values - centers).mean(axis=0) * coefficients)
    return [f"{names[column]} seems to be in another unit than in training." for column in np.flatnonzero(moved > 3)]
