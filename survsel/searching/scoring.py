"""Calls to the loss: each mask scored once, and its value put on the optimizers' scale."""

import hashlib
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from survsel.errors import InputError
from survsel.optimizers.protocol import Floats
from survsel.searching.decoding import Masks

Loss = Callable[[Masks], ArrayLike]

_DIGEST_BYTES = 32


class CachedLoss:
    """A loss that is asked about each mask once, and whose failures are infinite."""

    def __init__(self, loss: Loss) -> None:
        self._loss = loss
        self._known: dict[bytes, float] = {}

    def __len__(self) -> int:
        return len(self._known)

    def __call__(self, masks: Masks) -> Floats:
        keys = _keys(masks)
        fresh = {key: row for row, key in enumerate(keys) if key not in self._known}
        if fresh:
            self._known.update(zip(fresh, self._score(masks[list(fresh.values())]), strict=True))
        return np.array([self._known[key] for key in keys])

    def _score(self, masks: Masks) -> list[float]:
        losses = np.asarray(self._loss(masks), dtype=float)
        if losses.shape != (len(masks),):
            raise InputError(
                f"The loss must return one number per mask: for masks of shape {masks.shape} "
                f"that is shape ({len(masks)},), but it returned shape {losses.shape}."
            )
        return list(np.where(np.isfinite(losses), losses, np.inf).tolist())


def _keys(masks: Masks) -> list[bytes]:
    packed = np.ascontiguousarray(np.packbits(masks, axis=1))
    if packed.shape[1] > _DIGEST_BYTES:
        return [hashlib.sha256(row.data).digest() for row in packed]
    return list(packed.view(f"V{packed.shape[1]}").ravel().tolist())


class LossScale:
    """One increasing map for a whole run, from any losses to numbers between 0 and `FAILED`.

    Some optimizers use the size of a loss and not only its rank, and expect it to be of order 1.
    The map is fixed by the first losses that did not fail. If those are non-negative and typically
    between 0.001 and 2, losses from 0 to 2 pass unchanged. Otherwise they are divided by their typical
    size, and raised by 1 if some are negative. Values beyond the ends are squeezed in along hyperbolas.
    """

    FAILED = 5.0
    _CEILING = 2.0
    _TINY = 1e-3

    def __init__(self) -> None:
        self._unit: float | None = None
        self._offset = 0.0
        self._floor = 1e-100

    def __call__(self, losses: Floats) -> Floats:
        if self._unit is None:
            self._calibrate(losses[np.isfinite(losses)])
        with np.errstate(over="ignore"):
            scaled = losses / (self._unit or 1.0) + self._offset
        if scaled.min() < self._floor:
            low = scaled < self._floor
            scaled[low] = self._floor**2 / (2 * self._floor - scaled[low])
        if scaled.max() > self._CEILING:
            high = scaled > self._CEILING
            scaled[high] = 2 * self._CEILING - self._CEILING**2 / scaled[high]
            scaled[np.isinf(losses)] = self.FAILED
        return scaled

    def _calibrate(self, losses: Floats) -> None:
        if len(losses) == 0:
            return
        typical = float(np.sort(np.abs(losses))[(len(losses) - 1) // 2])
        if losses.min() < 0:
            self._offset = self._floor = 1.0
            self._unit = typical or -float(losses.min())
        else:
            self._unit = typical if typical > self._CEILING or 0 < typical < self._TINY else 1.0
