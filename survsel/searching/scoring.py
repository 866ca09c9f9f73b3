"""From positions to losses: each is decoded to a mask, scored once, and put on the optimizers' scale."""

import hashlib
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from survsel.errors import InputError
from survsel.optimizers.protocol import Floats

Masks = NDArray[np.bool_]
Loss = Callable[[Masks], ArrayLike]

_DIGEST_BYTES = 32


def decode(positions: Floats, max_features: int | None, rng: np.random.Generator) -> Masks:
    """Select each position's coordinates above 0.5, the largest first, up to the size limit.

    A position with no such coordinate selects its largest. Ties are drawn by lot, and the outcome
    is written into `positions`, so that a position decodes to the same mask from then on and its
    offspring inherit what was scored. One fixed order of precedence would not do: under a limit,
    a string of bits would only ever reach the features at the front of that order.

    Parameters
    ----------
    positions : ndarray of shape (m, n_features)
        Changed in place where a lot is drawn.
    max_features : int or None
    rng : numpy.random.Generator

    Returns
    -------
    ndarray of bool, shape (m, n_features)
    """
    if max_features is None or max_features >= positions.shape[1]:
        masks = positions > 0.5
    else:
        masks = _largest(positions, max_features, rng)
    filled = masks.any(axis=1)
    if not filled.all():
        for row in np.flatnonzero(~filled):
            masks[row, _single_largest(positions[row], rng)] = True
    return masks


def _largest(positions: Floats, limit: int, rng: np.random.Generator) -> Masks:
    # A full sort, because partitioning is slower than it where most coordinates are equal.
    ranked = np.sort(positions, axis=1)
    first_out, last_in = ranked[:, -limit - 1], ranked[:, -limit]
    masks = positions > np.maximum(first_out, 0.5)[:, None]
    contested = (first_out == last_in) & (first_out > 0.5)
    if contested.any():
        tied = positions == np.where(contested, first_out, np.nan)[:, None]
        rows, columns = np.divmod(np.flatnonzero(tied), positions.shape[1])
        columns = columns[np.argsort(rows + rng.random(len(rows)) / 2)]  # shuffled within each row
        place_in_row = np.arange(len(rows)) - np.searchsorted(rows, rows)
        wins = place_in_row < (limit - masks.sum(axis=1))[rows]
        masks[rows, columns] = wins
        positions[rows, columns] *= wins
    return masks


def _single_largest(position: Floats, rng: np.random.Generator) -> int:
    largest = np.flatnonzero(position == position.max())
    if len(largest) == 1:
        return int(largest[0])
    winner = int(largest[rng.integers(len(largest))])
    position[winner] = 1.0
    return winner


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
