"""Local improvement of one mask, for a loss that can forecast which changes are worth scoring."""

from typing import Protocol

import numpy as np

SWAPS_SCORED = 16


class ForecastingLoss(Protocol):
    def __call__(self, masks: np.ndarray) -> np.ndarray: ...

    def additions(self, mask: np.ndarray, count: int) -> list[int]: ...

    def swap_gains(self, mask: np.ndarray) -> np.ndarray: ...


def fill(loss: ForecastingLoss, mask: np.ndarray, size: int) -> np.ndarray:
    """The mask with features added until it holds ``size``."""
    filled = mask.copy()
    if (lacking := size - int(mask.sum())) > 0:
        filled[loss.additions(mask, lacking)] = True
    return filled


def swap(loss: ForecastingLoss, mask: np.ndarray) -> np.ndarray:
    """The mask after making the best of the most promising swaps, again and again until none of them helps."""
    best = loss(mask[None])[0]
    while mask.any() and not mask.all():
        gains = loss.swap_gains(mask)
        count = min(SWAPS_SCORED, int(mask.sum() * (~mask).sum()))
        leaving, entering = np.unravel_index(np.argpartition(-gains, count - 1, axis=None)[:count], gains.shape)
        neighbours = np.tile(mask, (count, 1))
        neighbours[np.arange(count), np.flatnonzero(mask)[leaving]] = False
        neighbours[np.arange(count), entering] = True
        losses = loss(neighbours)
        if not losses.min() < best - 1e-9:
            break
        mask, best = neighbours[losses.argmin()], losses.min()
    return mask
