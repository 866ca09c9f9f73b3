"""Centres and scales learnt from training patients. A missing value takes the centre."""

from typing import NamedTuple

import numpy as np


class Scaling(NamedTuple):
    """Mean and standard deviation (divisor n - 1, after filling) of each column. A constant one has scale 0."""

    center: np.ndarray
    scale: np.ndarray

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Standardised values (n, p), with 0 for gaps and constant columns."""
        standard = (values - self.center) / np.where(self.scale > 0, self.scale, np.inf)
        return np.where(np.isnan(standard), 0.0, standard)


def standardise(values: np.ndarray) -> tuple[np.ndarray, Scaling]:
    """The standardised values (n, p), with 0 for gaps and constant columns, and their scaling."""
    values = np.array(values, float)
    center = values.mean(axis=0)
    values -= np.nan_to_num(center)
    gappy = np.isnan(center)
    if gappy.any():
        columns = values[:, gappy]
        center[gappy] = np.nansum(columns, axis=0) / np.maximum(np.isfinite(columns).sum(axis=0), 1)
        values[:, gappy] = np.nan_to_num(columns - center[gappy])
    scale = np.sqrt(np.einsum("ij,ij->j", values, values) / max(len(values) - 1, 1))
    scale = np.where(scale > 1e-12 * np.abs(center), scale, 0.0)
    values /= np.where(scale > 0, scale, np.inf)
    return values, Scaling(center, scale)
