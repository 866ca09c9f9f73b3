"""A figure together with what each patient contributes to its error, from which intervals and differences follow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Measure(NamedTuple):
    """``influence`` (n,) has the variance of ``estimate`` as its sum of squares. ``note`` says why a figure is NaN."""

    estimate: float
    influence: np.ndarray
    note: str = ""

    @classmethod
    def missing(cls, patients: int, reason: str) -> "Measure":
        return cls(np.nan, np.zeros(patients), reason)

    @classmethod
    def means_of(cls, values: np.ndarray) -> list["Measure"]:
        """The mean of each row of ``values`` (m, n), which has one value for each patient."""
        means = values.mean(axis=1)
        return list(map(cls, means.tolist(), (values - means[:, None]) / values.shape[1]))

    @property
    def variance(self) -> float:
        return float(self.influence @ self.influence)

    def minus(self, other: "Measure") -> "Measure":
        """The paired difference, on the same patients."""
        return Measure(self.estimate - other.estimate, self.influence - other.influence, self.note or other.note)


def average(measures: Sequence[Measure], rows: Sequence[np.ndarray], patients: int, parts: str = "folds") -> Measure:
    """The mean over folds, whose ``rows`` may overlap: a patient held out again adds no new information."""
    known = [(measure, place) for measure, place in zip(measures, rows, strict=True) if not np.isnan(measure.estimate)]
    reason = next((measure.note for measure in measures if np.isnan(measure.estimate)), "")
    if not known:
        return Measure.missing(patients, reason)
    influence = np.zeros(patients)
    for measure, place in known:
        influence[place] += measure.influence / len(known)
    note = f"from {len(known)} of {len(measures)} {parts}; in the others, {reason}" if reason else ""
    return Measure(float(np.mean([measure.estimate for measure, _ in known])), influence, note)
