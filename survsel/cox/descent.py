"""Compiled local search among gene lists: a second-order forecast ranks the moves, and exact fits decide.

A list is an array of ``members``, rows of the `Pool`, with the fixed variables first. The forecast takes information
to be the variables' inner products times the share of patients with an event; docs/cox.md gives the formulas.
"""

from typing import NamedTuple

import numpy as np

from survsel.compiling import kernel
from survsel.cox.kernels import Sets, add, evaluate
from survsel.cox.newton import LIFT, SCORING_TOLERANCE, factorise, maximise

LEAST_GAIN = 10 * SCORING_TOLERANCE  # in log-likelihood; less could be the error of the two fits


class Pool(NamedTuple):
    """The ``variables`` (f + p, n) that lists are made of, fixed ones first, and the ``penalty`` of each.

    ``rough`` holds them in single precision, and ``squares`` their sums of squares. ``weight`` turns an inner
    product into information.
    """

    variables: np.ndarray
    penalty: np.ndarray
    n_fixed: int
    rough: np.ndarray
    squares: np.ndarray
    weight: float
    sets: Sets


@kernel
def descend(pool: Pool, start: np.ndarray, sizes: np.ndarray, tries: int) -> tuple[np.ndarray, np.ndarray]:
    """From the mask ``start``, reach each of the ``sizes``, and there swap until ``tries`` swaps in a row do not help.

    The sizes rise or fall. Returns a mask for each, and their penalised log-likelihoods: minus infinity if a fit fails.
    """
    width, n_fixed = len(pool.variables), pool.n_fixed
    masks, values = np.zeros((len(sizes), len(start)), np.bool_), np.empty(len(sizes))
    members, count = np.empty(width, np.int64), n_fixed
    for variable in range(width):
        if variable < n_fixed:
            members[variable] = variable
        elif start[variable - n_fixed]:
            members[count] = variable
            count += 1
    coefficients = np.zeros(max(count, n_fixed + sizes[0], n_fixed + sizes[-1]))
    shared = np.empty((len(coefficients), width), np.float32)  # each member's inner products with every variable
    for place in range(count):
        np.dot(pool.rough, pool.rough[members[place]], shared[place])
    value = _fit(pool, members[:count], coefficients[:count], shared, count, -np.inf)
    gains, drops = _forecast(pool, members[:count], coefficients[:count], shared[:count])
    for step in range(len(sizes)):
        size = n_fixed + sizes[step]
        while count != size or size > n_fixed:
            if count > size:
                place = _best(drops, n_fixed, count)
                count -= 1
                members[place], coefficients[place] = members[count], coefficients[count]
                value = _fit(pool, members[:count], coefficients[:count], shared, place, -np.inf)
            elif count < size:
                place = count
                count += 1
                members[place], coefficients[place] = _best(gains[place], n_fixed, width), 0.0
                value = _fit(pool, members[:count], coefficients[:count], shared, place, -np.inf)
            else:
                place, value = _swap(pool, members[:count], coefficients[:count], shared, gains, value, tries)
                if place < 0:
                    break
            np.dot(pool.rough, pool.rough[members[place]], shared[place])
            gains, drops = _forecast(pool, members[:count], coefficients[:count], shared[:count])
        values[step] = value
        for place in range(n_fixed, count):
            masks[step, members[place] - n_fixed] = True
    return masks, values


@kernel
def _swap(
    pool: Pool,
    members: np.ndarray,
    coefficients: np.ndarray,
    shared: np.ndarray,
    gains: np.ndarray,
    value: float,
    tries: int,
) -> tuple[int, float]:
    """Make the first swap that helps, in order of forecast gain. Returns its place, or -1, and the likelihood."""
    width, flat, trial = gains.shape[1], gains.ravel(), np.empty(len(members))
    for _ in range(tries):
        move = _best(flat, pool.n_fixed * width, len(members) * width)
        if flat[move] == -np.inf:
            break
        flat[move] = -np.inf
        place = move // width
        leaving, members[place] = members[place], move % width
        for other in range(len(members)):
            trial[other] = coefficients[other]
        trial[place] = 0.0
        reached = _fit(pool, members, trial, shared, place, value)
        if reached > value + LEAST_GAIN:
            for other in range(len(members)):
                coefficients[other] = trial[other]
            return place, reached
        members[place] = leaving
    return -1, value


@kernel
def _best(values: np.ndarray, start: int, stop: int) -> int:
    """The place of the largest of ``values[start:stop]``."""
    best, largest = start, values[start]
    for place in range(start + 1, stop):
        if values[place] > largest:
            best, largest = place, values[place]
    return best


@kernel
def _information(pool: Pool, members: np.ndarray, shared: np.ndarray, newcomer: int) -> np.ndarray:
    """The forecast's information among the members. The row of ``shared`` at place ``newcomer`` is not read."""
    matrix = np.empty((len(members), len(members)))
    for place in range(len(members)):
        for other in range(place):
            product = shared[other, members[place]] if place == newcomer else shared[place, members[other]]
            matrix[place, other] = pool.weight * product
        matrix[place, place] = pool.weight * pool.squares[members[place]] * LIFT + 1e-6
    return matrix


@kernel
def _fit(
    pool: Pool, members: np.ndarray, coefficients: np.ndarray, shared: np.ndarray, newcomer: int, to_beat: float
) -> float:
    """The exact fit of the members, from ``coefficients`` and into them, unless it plainly falls short."""
    patients = pool.variables.shape[1]
    design, penalty = np.empty((len(members), patients)), np.empty(len(members))
    for place in range(len(members)):
        penalty[place], source = pool.penalty[members[place]], pool.variables[members[place]]
        for row in range(patients):
            design[place, row] = source[row]
    factor, tolerance = _information(pool, members, shared, newcomer), np.float64(SCORING_TOLERANCE)
    value = maximise(design, penalty, np.zeros(patients), pool.sets, tolerance, factor, coefficients, to_beat)
    if value < np.inf:
        return value
    for place in range(len(members)):
        coefficients[place] = 0.0
    return -np.inf


@kernel
def _forecast(
    pool: Pool, members: np.ndarray, coefficients: np.ndarray, shared: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Twice the forecast change in likelihood from each move.

    The first array (members + 1, variables) is for putting a variable in each member's place or, in the last row,
    beside them all. The second is for dropping each member.
    """
    count, (width, patients) = len(members), pool.variables.shape
    scores, work, penalty = np.zeros(patients), np.empty((5, patients + 1)), np.empty(count)
    for place in range(count):
        add(scores, coefficients[place], pool.variables[members[place]])
        penalty[place] = pool.penalty[members[place]]
    evaluate(scores, pool.sets, work)
    residuals, slopes = np.empty(patients, np.float32), np.empty(width, np.float32)
    for row in range(patients):
        residuals[row] = pool.sets[0][row] - work[0, row]
    np.dot(pool.rough, residuals, slopes)

    factor = _information(pool, members, shared, count)
    factorise(factor, penalty)
    root = np.zeros((count, count), np.float32)  # the inverse of the factor
    for place in range(count):
        root[place, place] = np.sqrt(pool.weight) * factor[place, place]
        for other in range(place):
            multiple = np.float32(factor[place, other] * factor[place, place])
            for column in range(count):
                root[place, column] -= multiple * root[other, column]
    inverse = np.dot(root.T, root)
    overlaps = np.dot(inverse, shared)  # the regression of every variable on the members

    gains, drops = np.empty((count + 1, width), np.float32), np.empty(count, np.float32)
    weight = np.float32(pool.weight)
    left = np.empty(width, np.float32)  # the curvature that the members leave
    for variable in range(width):
        left[variable] = pool.weight * pool.squares[variable] * LIFT + pool.penalty[variable] + 1e-6
    for place in range(count):
        for variable in range(width):
            left[variable] -= weight * overlaps[place, variable] * shared[place, variable]
    for variable in range(width):
        gains[count, variable] = slopes[variable] * slopes[variable] / left[variable]
    for place in range(count):
        precision, coefficient = weight / inverse[place, place], np.float32(coefficients[place])
        drop = -coefficient * coefficient * precision
        drops[place] = drop
        for variable in range(width):
            overlap = overlaps[place, variable]
            slope = slopes[variable] + overlap * coefficient * precision
            gains[place, variable] = drop + slope * slope / (left[variable] + overlap * overlap * precision)
    for place in range(count + 1):
        for member in members:
            gains[place, member] = -np.inf
    return gains, drops
