"""Columns of a large matrix, gathered and standardised in one pass. The result is that of `standardise`."""

import numpy as np

from survsel.compiling import kernel

ROWS_AT_ONCE = 128  # where a patient's values lie together; so many stay in the processor's cache


def standardised_columns(
    matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values (k, n), standardised within each run of ``rows`` between ``bounds``, and the centres and scales."""
    if matrix.strides[1] < matrix.strides[0]:
        return _gathered(matrix, rows, np.arange(len(rows)), ROWS_AT_ONCE, columns, bounds)
    places = np.argsort(rows)  # a gene's values come from memory sooner in the order in which they lie
    return _gathered(matrix, rows[places], places, len(matrix), columns, bounds)


@kernel
def _gathered(
    matrix: np.ndarray, rows: np.ndarray, places: np.ndarray, step: int, columns: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ``rows`` are read ``step`` at a time, and each goes to its place."""
    values = np.empty((len(columns), len(rows)))
    centers, scales = np.empty((len(bounds) - 1, len(columns))), np.empty((len(bounds) - 1, len(columns)))
    for first in range(0, len(rows), step):
        some, their_places = rows[first : first + step], places[first : first + step]
        for column in range(len(columns)):
            source = np.uint64(columns[column])  # unsigned, which spares a check
            for row in range(len(some)):
                values[column, np.uint64(their_places[row])] = matrix[np.uint64(some[row]), source]
    for column in range(len(columns)):
        for run in range(len(bounds) - 1):
            centers[run, column], scales[run, column] = _standardise(values[column, bounds[run] : bounds[run + 1]])
    return values, centers, scales


@kernel
def _standardise(values: np.ndarray) -> tuple[float, float]:
    total = squares = 0.0
    for place in range(len(values)):
        total += values[place]
    center = _fill_gaps(values) if np.isnan(total) else total / len(values)
    for place in range(len(values)):
        squares += (values[place] - center) ** 2
    scale = np.sqrt(squares / max(len(values) - 1, 1))
    scale = scale if scale > 1e-12 * abs(center) else 0.0
    factor = 1 / scale if scale > 0 else 0.0
    for place in range(len(values)):
        values[place] = (values[place] - center) * factor
    return center, scale


@kernel
def _fill_gaps(values: np.ndarray) -> float:
    """Give them the mean of the other values, and return it."""
    total, known = 0.0, 0.0
    for place in range(len(values)):
        total += 0.0 if np.isnan(values[place]) else values[place]
        known += 0.0 if np.isnan(values[place]) else 1.0
    center = total / max(known, 1.0)
    for place in range(len(values)):
        values[place] = center if np.isnan(values[place]) else values[place]
    return center
