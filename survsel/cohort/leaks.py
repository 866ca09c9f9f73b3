"""Finds the columns among the genes that are none: outcomes under any name, and clinical measurements."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from survsel.cohort import vocabulary


class NonGene(NamedTuple):
    """A column to set aside. ``reason`` completes the sentence "It was set aside because ..."."""

    name: str
    kind: Literal["outcome", "clinical"]
    reason: str


def find_non_genes(
    values: np.ndarray,
    names: Sequence[str],
    event: np.ndarray | None,
    time: np.ndarray | None,
    cohorts: np.ndarray | None = None,
) -> list[NonGene]:
    """The columns of ``values`` (patients, columns) that are no genes, in their order."""
    tracks = np.zeros(len(names), bool)
    if event is not None and time is not None and len(values) >= 20:
        for start in range(0, len(names), 1000):
            block = np.nan_to_num(values[:, start : start + 1000]).clip(-1e100, 1e100)
            block = block - block.mean(axis=0)
            lengths = np.linalg.norm(block, axis=0)
            for outcome in (time, np.log1p(time), event * 1.0):
                centred = outcome - outcome.mean()
                tracks[start : start + 1000] |= (
                    np.abs(centred @ block) > 0.95 * np.linalg.norm(centred) * lengths + 1e-9
                )
    found = []
    for name, is_tracking in zip(map(str, names), tracks, strict=True):
        if is_tracking:
            found.append(NonGene(name, "outcome", "it tracks the outcome as no gene can"))
        elif name not in ("EFS", "Efs") and vocabulary.could_be_word(name) and vocabulary.outcome_name(name):
            found.append(NonGene(name, "outcome", "its name is that of an outcome"))
    return found
