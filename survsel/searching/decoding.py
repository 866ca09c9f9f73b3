"""From positions in [0, 1] to masks of features."""

import numpy as np
from numpy.typing import NDArray

from survsel.optimizers.protocol import Floats

Masks = NDArray[np.bool_]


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
