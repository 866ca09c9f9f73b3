"""Compiled partial likelihood and ridge solver. docs/cox.md derives the formulas.

Patients are sorted as `RiskSets` sorts them, and a design holds one variable in each row. ``sets`` is
``RiskSets.arrays``. With ``total[i]`` the sum of relative hazards over a stratum's rows before row ``i``, death ``d``
has the denominator ``(1 - share[d]) * total[upper[d]] + share[d] * total[lower[d]]``.
"""

import numpy as np

from survsel.compiling import kernel

Sets = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]

SCORING_TOLERANCE = 1e-8
ROUNDS = 40
STEPS_PER_ROUND = 10


@kernel
def _cumulate(values: np.ndarray, sets: Sets, total: np.ndarray, per_death: np.ndarray) -> None:
    """Sum ``values`` over each death's risk set, with Efron's discount for tied deaths."""
    _, bounds, upper, lower, share = sets
    total[0] = 0.0
    for stratum in range(len(bounds) - 1):
        running = 0.0
        for row in range(bounds[stratum], bounds[stratum + 1]):
            running += values[row]
            total[row + np.uint64(1)] = running
    for death in range(len(share)):
        per_death[death] = (1 - share[death]) * total[upper[death]] + share[death] * total[lower[death]]


@kernel
def _distribute(per_death: np.ndarray, hazard: np.ndarray, sets: Sets, total: np.ndarray, result: np.ndarray) -> None:
    """The reverse of `_cumulate`: each patient's hazard times the sum over the deaths for which they are at risk."""
    _, bounds, upper, lower, share = sets
    for row in range(len(total)):
        total[row] = 0.0
    for death in range(len(share)):
        total[upper[death]] += (1 - share[death]) * per_death[death]
        total[lower[death]] += share[death] * per_death[death]
    for stratum in range(len(bounds) - 1):
        running = 0.0
        for back in range(bounds[stratum + 1] - bounds[stratum]):
            row = bounds[stratum + 1] - np.uint64(back)
            running += total[row]
            result[row - np.uint64(1)] = running * hazard[row - np.uint64(1)]


@kernel
def evaluate(scores: np.ndarray, sets: Sets, work: np.ndarray) -> float:
    """Partial log-likelihood of risk ``scores``, in O(n).

    ``work`` (5, n + 1) is left holding expected events, relative hazards, and one over each death's denominator.
    """
    event, share = sets[0], sets[4]
    expected, hazard, inverse, total = work[0], work[1], work[2], work[3]
    highest = -np.inf
    for row in range(len(scores)):
        highest = scores[row] if scores[row] > highest else highest
    value = 0.0
    for row in range(len(scores)):
        value += event[row] * (scores[row] - highest)
        # exp(x) as a Taylor series at x / 1024, squared ten times: unlike libm's, it vectorises.
        small = max(scores[row] - highest, -700.0) / 1024
        power = 1.0
        for term in range(13, 0, -1):
            power = 1 + power * small * (1 / term)
        for _ in range(10):
            power *= power
        hazard[row] = power
    _cumulate(hazard, sets, total, inverse)
    product = 1.0
    for death in range(len(share)):
        inverse[death] = 1 / inverse[death]
    for death in range(len(share)):
        product *= inverse[death]
        if not 1e-50 < product < 1e50:  # one logarithm serves many deaths
            value += np.log(product)
            product = 1.0
    _distribute(inverse, hazard, sets, total, expected)
    return value + np.log(product)


@kernel
def curve(variable: np.ndarray, sets: Sets, work: np.ndarray, result: np.ndarray) -> None:
    """How fast each patient's expected events change as ``variable`` is added to the scores last evaluated."""
    expected, hazard, inverse, total, per_death = work[0], work[1], work[2], work[3], work[4]
    for row in range(len(variable)):
        result[row] = variable[row] * hazard[row]
    _cumulate(result, sets, total, per_death)
    for death in range(len(sets[4])):
        per_death[death] = per_death[death] * inverse[death] * inverse[death]
    _distribute(per_death, hazard, sets, total, result)
    for row in range(len(variable)):
        result[row] = variable[row] * expected[row] - result[row]


@kernel
def inner(left: np.ndarray, right: np.ndarray, length: int) -> float:
    total = 0.0
    for place in range(length):
        total += left[place] * right[place]
    return total


@kernel
def add(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for place in range(len(target)):
        target[place] += factor * source[place]


@kernel
def information(design: np.ndarray, sets: Sets, work: np.ndarray, exact: bool) -> np.ndarray:
    """The information matrix at the scores last evaluated.

    Unless ``exact``, the risk-set means are left out: that bounds it from above at half the cost.
    """
    size, patients = design.shape
    weighted = np.empty((size, patients))
    for variable in range(size):
        for row in range(patients):
            weighted[variable, row] = design[variable, row] * work[0, row]
    matrix = np.dot(weighted, design.T)
    if exact:
        means = np.empty((size, len(sets[4])))
        for variable in range(size):
            for row in range(patients):
                weighted[variable, row] = design[variable, row] * work[1, row]
            _cumulate(weighted[variable], sets, work[3], means[variable])
            for death in range(means.shape[1]):
                means[variable, death] *= work[2, death]
        correction = np.dot(means, means.T)
        for variable in range(size):
            add(matrix[variable], -1.0, correction[variable])
    return matrix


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
) -> float:
    """Maximum of l(offset + b @ design) - sum(penalty * b**2) / 2, or NaN if it is not reached.

    b starts from ``coefficients`` and is left there. The fit ends when a step promises under ``tolerance``.
    ``factor`` holds the information at b = 0, and is used up; if it is empty, the information is worked out.
    """
    size, patients = design.shape
    work = np.empty((5, patients + 1))
    scores, shift = np.empty(patients), np.empty(patients)
    gradient, step = np.empty(size), np.empty(size)
    moves, changes = np.empty((STEPS_PER_ROUND, size + 1)), np.empty((STEPS_PER_ROUND, size + 1))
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
        for attempt in range(STEPS_PER_ROUND):
            for row in range(patients):
                shift[row] = sets[0][row] - work[0, row]
            np.dot(design, shift, step)
            for variable in range(size):
                step[variable] -= penalty[variable] * coefficients[variable]
                changes[known, variable] = gradient[variable] - step[variable]
                gradient[variable] = step[variable]
            if attempt > 0:
                moves[known, size] = inner(moves[known], changes[known], size)
                known += moves[known, size] > 0
            _direction(factor, moves, changes, known, step)
            promised = inner(gradient, step, size) / 2
            # A stale factor can understate what is left, so a fit that converges slowly ends on a fresh one.
            if promised < tolerance:
                if round_ == 0 or attempt == 0:
                    return value + promised
                break
            np.dot(step, design, shift)
            length, taken, reached = 1.0, 0.0, -np.inf
            while not value - 1e-12 * (1 + abs(value)) <= reached < np.inf:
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
def maximise_each(
    chosen: np.ndarray,
    bounds: np.ndarray,
    variables: np.ndarray,
    ridge: np.ndarray,
    offset: np.ndarray,
    known: np.ndarray,
    sets: Sets,
) -> np.ndarray:
    """`maximise` for each list ``chosen[bounds[i]:bounds[i + 1]]`` of ``variables``.

    ``known`` is the information of all the variables at ``offset``, or empty.
    """
    values = np.empty(len(bounds) - 1)
    for index in range(len(values)):
        members = chosen[bounds[index] : bounds[index + 1]]
        size = len(members)
        design, penalty = np.empty((size, len(offset))), np.empty(size)
        factor = np.empty((size if len(known) else 0, size))
        for place in range(size):
            penalty[place], source = ridge[members[place]], variables[members[place]]
            for row in range(len(offset)):
                design[place, row] = source[row]
        for place in range(len(factor)):
            for other in range(place + 1):
                factor[place, other] = known[members[place], members[other]]
        values[index] = maximise(design, penalty, offset, sets, np.float64(SCORING_TOLERANCE), factor, np.zeros(size))
    return values
