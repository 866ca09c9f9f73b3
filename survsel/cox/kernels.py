"""The compiled partial likelihood and its derivatives. docs/cox.md derives the formulas.

Patients are sorted as `RiskSets` sorts them, and a design holds one variable in each row. ``sets`` is
``RiskSets.arrays``. With ``total[i]`` the sum of relative hazards over a stratum's rows before row ``i``, death ``d``
has the denominator ``(1 - share[d]) * total[upper[d]] + share[d] * total[lower[d]]``.
"""

import numpy as np

from survsel.compiling import kernel

Sets = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@kernel
def exponential(score: float) -> float:
    """exp(x) as a Taylor series at x / 1024, squared ten times: unlike libm's, it vectorises."""
    small = max(score, -700.0) / 1024
    power = 1.0
    for term in range(13, 0, -1):
        power = 1 + power * small * (1 / term)
    for _ in range(10):
        power *= power
    return power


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
        hazard[row] = exponential(scores[row] - highest)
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
