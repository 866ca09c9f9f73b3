"""Short hashes by which a signature knows its training patients again, without holding their IDs or values."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

# Labels such as 7, P12 or sample_003 recur in unrelated studies.
_SERIAL = re.compile(r"\D*\d{1,4}")
_TCGA_PATIENT = re.compile(r"TCGA[A-Z\d]{6}")
GENES_THAT_IDENTIFY = 6


@dataclass(frozen=True)
class Fingerprints:
    """Hashes of patients' distinctive IDs, and of their values of the signature's genes.

    Where those values are too few or too coarse to tell patients apart, ``with_outcome`` says that the outcome is
    hashed with them.
    """

    ids: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    with_outcome: bool = False

    @classmethod
    def take(
        cls, ids: pd.Index, genes: pd.DataFrame, event: np.ndarray, time: np.ndarray, first: Sequence[str] = ()
    ) -> "Fingerprints":
        """``genes`` may be all the cohort's genes, of which ``first`` names the signature's."""
        values = genes[list(first) or genes.columns].to_numpy(float)
        marks = _value_marks(values)
        with_outcome = values.shape[1] < GENES_THAT_IDENTIFY or len(set(marks)) < len(marks)
        marks = _value_marks(np.column_stack((values, event, time))) if with_outcome else marks
        return cls(sorted(set(_id_marks(ids)) - {""}), sorted(set(marks)), with_outcome)

    def joined(self, other: "Fingerprints") -> "Fingerprints":
        """The patients of both."""
        return Fingerprints(sorted({*self.ids, *other.ids}), sorted({*self.values, *other.values}), self.with_outcome)

    def match(
        self,
        ids: pd.Index,
        genes: pd.DataFrame,
        event: np.ndarray | None,
        time: np.ndarray | None,
        formula: pd.DataFrame | None = None,
        death_times: np.ndarray | None = None,
    ) -> np.ndarray:
        """Which of these patients were in training. ``formula`` is the signature's gene table."""
        shared = pd.Index(_id_marks(ids)).isin(self.ids)
        values = (genes if formula is None else genes.reindex(columns=formula["gene"])).to_numpy(float)
        if self.with_outcome:
            if event is None or time is None:
                return shared
            values = np.column_stack((values, event, time))
        return shared | pd.Index(_value_marks(values)).isin(self.values)


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=6).hexdigest()


def _id_marks(ids: pd.Index) -> list[str]:
    """Punctuation, case and a leading X, which R changes, are ignored; a TCGA barcode stands for its patient."""
    marks = []
    for name in ids:
        bare = re.sub(r"^X(?=\d)|[\W_]", "", str(name).upper())
        barcode = _TCGA_PATIENT.match(bare)
        is_serial = not barcode and _SERIAL.fullmatch(bare)
        marks.append("" if is_serial else _digest((barcode[0] if barcode else bare).encode()))
    return marks


def _value_marks(values: np.ndarray) -> list[str]:
    # The edges of the bins avoid round numbers, where saving with fewer digits would put many values.
    bins = np.floor(np.nan_to_num(np.asarray(values, float), nan=-1e9) * 100 + 0.4567891) + 0.0
    return [_digest(row.tobytes()) for row in bins.astype("<f8", order="C")]
