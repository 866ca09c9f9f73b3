"""The compiled ridge solver: quasi-Newton steps on the partial likelihood. Arrays are laid out as in `kernels`."""

import numpy as np

from survsel.compiling import kernel
from survsel.cox.kernels import Sets, add, evaluate, information, inner

SCORING_TOLERANCE = 1e-7
LIFT = 1 + 1e-4  # of a diagonal, which keeps products summed in single precision positive definite
ROUNDS = 40
HOPELESS = 4.0  # times the gain that a step promises; the rest of a fit hardly ever adds as much
FEWEST_STEPS = 10  # between renewals of the information; longer lists, whose information costs more, take more


@kernel
def factorise(factor: np.ndarray, penalty: np.ndarray) -> None:
    """Turn an information matrix, with ``penalty`` added, into its Cholesky factor with the diagonal inverted.

    A variable that the ones before it determine gets zeros, so that it never moves.
    """
    for row in range(len(factor)):
        for column in range(row):
            overlap = 0.0
            for place in range(column):
                overlap += factor[row, place] * factor[column, place]
            factor[row, column] = (factor[row, column] - overlap) * factor[column, column]
        diagonal = factor[row, row] + penalty[row]
        pivot = diagonal - inner(factor[row], factor[row], row)
        factor[row, row] = 1 / np.sqrt(pivot) if pivot > 1e-11 * diagonal + 1e-13 else 0.0


@kernel
def solve(factor: np.ndarray, vector: np.ndarray) -> None:
    """Multiply ``vector`` by the inverse of the matrix that `factorise` turned into ``factor``."""
    for row in range(len(vector)):
        vector[row] = (vector[row] - inner(factor[row], vector, row)) * factor[row, row]
    for row in range(len(vector) - 1, -1, -1):
        solved = vector[row] * factor[row, row]
        vector[row] = solved
        for column in range(row):
            vector[column] -= solved * factor[row, column]


@kernel
def _direction(factor: np.ndarray, moves: np.ndarray, changes: np.ndarray, known: int, vector: np.ndarray) -> None:
    """Turn the gradient ``vector`` into a step: Newton's, corrected by BFGS for the ``known`` steps made since."""
    size = len(vector)
    for past in range(known - 1, -1, -1):
        # The last column keeps each pair's inner product and its weight between the two passes.
        changes[past, size] = inner(moves[past], vector, size) / moves[past, size]
        add(vector, -changes[past, size], changes[past])
    solve(factor, vector)
    for past in range(known):
        add(vector, changes[past, size] - inner(changes[past], vector, size) / moves[past, size], moves[past])


@kernel
def maximise(
    design: np.ndarray,
    penalty: np.ndarray,
    offset: np.ndarray,
    sets: Sets,
    tolerance: float,
    factor: np.ndarray,
    coefficients: np.ndarray,
    to_beat: float,
) -> float:
    """Maximum of l(offset + b @ design) - sum(penalty * b**2) / 2, or NaN if it is not reached.

    b starts from ``coefficients`` and is left there. The fit ends when a step promises under ``tolerance``.
    ``factor`` holds roughly the information, and is used up; if it is empty, the information is worked out.
    A fit that is plainly not going to pass ``to_beat`` ends early, with a value below it.
    """
    size, patients = design.shape
    work = np.empty((5, patients + 1))
    scores, shift = np.empty(patients), np.empty(patients)
    gradient, step = np.empty(size), np.empty(size)
    steps = FEWEST_STEPS + size // 10
    moves, changes = np.empty((steps, size + 1)), np.empty((steps, size + 1))
    for row in range(patients):
        scores[row] = offset[row]
    for variable in range(size):
        gradient[variable] = 0.0
        if coefficients[variable] != 0:
            add(scores, coefficients[variable], design[variable])
    value = evaluate(scores, sets, work)
    for variable in range(size):
        value -= penalty[variable] * coefficients[variable] * coefficients[variable] / 2
    if size == 0:
        return value
    for round_ in range(ROUNDS):
        if round_ > 0 or len(factor) == 0:
            factor = information(design, sets, work, round_ > 0)
        factorise(factor, penalty)
        known = np.int64(0)
        for attempt in range(steps):
            for row in range(patients):
                shift[row] = sets[0][row] - work[0, row]
            np.dot(design, shift, step)
            for variable in range(size):
                step[variable] -= penalty[variable] * coefficients[variable]
                changes[known, variable] = gradient[variable] - step[variable]
                gradient[variable] = step[variable]
            if attempt > 0:
                moves[known, size] = inner(moves[known], changes[known], size)
                if moves[known, size] > 0:
                    known += 1
            _direction(factor, moves, changes, known, step)
            promised = inner(gradient, step, size) / 2
            if attempt > 0 and value + HOPELESS * promised < to_beat:
                return value
            # A stale factor can understate what is left, so a fit that converges slowly ends on a fresh one.
            if promised < tolerance:
                if round_ == 0 or attempt == 0:
                    return value + promised
                break
            np.dot(step, design, shift)
            length, taken, reached = 1.0, 0.0, -np.inf
            no_worse = value - 1e-12 * (1 + abs(value))
            while not no_worse <= reached < np.inf:
                if length < 1e-12:
                    return np.nan
                add(scores, length - taken, shift)
                add(coefficients, length - taken, step)
                reached = evaluate(scores, sets, work)
                for variable in range(size):
                    reached -= penalty[variable] * coefficients[variable] ** 2 / 2
                taken, length = length, length / 3
            value = reached
            for variable in range(size):
                moves[known, variable] = taken * step[variable]
    return np.nan


@kernel
def _inner_products(rows: np.ndarray) -> np.ndarray:
    """The lower triangle of ``rows @ rows.T``, lifted. Four sums at a time beat BLAS on a short list."""
    products = np.empty((len(rows), len(rows)))
    for place in range(len(rows)):
        for first in range(0, place + 1, 4):
            second, third, fourth = min(first + 1, place), min(first + 2, place), min(first + 3, place)
            sum1 = sum2 = sum3 = sum4 = np.float32(0)
            for column in range(rows.shape[1]):
                sum1 += rows[place, column] * rows[first, column]
                sum2 += rows[place, column] * rows[second, column]
                sum3 += rows[place, column] * rows[third, column]
                sum4 += rows[place, column] * rows[fourth, column]
            products[place, first], products[place, second] = sum1, sum2
            products[place, third], products[place, fourth] = sum3, sum4
        products[place, place] *= LIFT
    return products


@kernel
def maximise_each(
    chosen: np.ndarray, bounds: np.ndarray, variables: np.ndarray, ridge: np.ndarray, offset: np.ndarray, sets: Sets
) -> np.ndarray:
    """`maximise` for each list ``chosen[bounds[i]:bounds[i + 1]]`` of ``variables``."""
    patients = len(offset)
    values, work = np.empty(len(bounds) - 1), np.empty((5, patients + 1))
    evaluate(offset, sets, work)
    roots, tolerance = work[0], np.float64(SCORING_TOLERANCE)
    for row in range(patients):
        roots[row] = np.sqrt(roots[row])
    for index in range(len(values)):
        members = chosen[bounds[index] : bounds[index + 1]]
        size = len(members)
        design, penalty = np.empty((size, patients)), np.empty(size)
        weighted = np.empty((size, patients), np.float32)  # the first information only guides the steps
        for place in range(size):
            penalty[place], source = ridge[members[place]], variables[members[place]]
            for row in range(patients):
                design[place, row] = source[row]
                weighted[place, row] = source[row] * roots[row]
        factor = _inner_products(weighted)
        values[index] = maximise(design, penalty, offset, sets, tolerance, factor, np.zeros(size), -np.inf)
    return values
