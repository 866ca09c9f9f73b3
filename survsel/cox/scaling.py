"""Centres and scales learnt from training patients. A missing value takes the centre."""

from typing import NamedTuple

import numpy as np


class Scaling(NamedTuple):
    """Mean and standard deviation (divisor n - 1, after filling) of each column. A constant one has scale 0."""

    center: np.ndarray
    scale: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray) -> "Scaling":
        """From values (n, p) that may hold NaN."""
        values = np.asarray(values, float)
        known = ~np.isnan(values)
        center = values.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
        scale = np.sqrt(np.square(values - center).sum(axis=0, where=known) / max(len(values) - 1, 1))
        return cls(center, np.where(scale > 1e-12 * np.abs(center), scale, 0.0))

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Standardised values (n, p), with 0 for gaps and constant columns."""
        standard = values - self.center
        standard /= np.where(self.scale > 0, self.scale, np.inf)
        standard[np.isnan(standard)] = 0.0
        return standard
