"""The Cox lasso and elastic net: a path of penalties, and the choice among them by cross-validation."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from survsel.compiling import kernel
from survsel.cox.kernels import Sets, add, evaluate, inner
from survsel.cox.ridge import fit_ridge
from survsel.cox.risk_sets import RiskSets

STEP = 0.9  # each penalty as a share of the one before
PATH_LENGTH = 44  # down to a hundredth of the first penalty, as in glmnet
CLEAR_FALL = 3.0  # in cross-validated log-likelihood; the rest of the path hardly ever recovers from it
TOLERANCE = 1e-7  # per patient: a fit ends when no coefficient's move is worth more log-likelihood than this
FIXED_RIDGE = 1e-3  # too small to move a fit, but it keeps finite a level that has no event in some fold
STEPS, SWEEPS = 100, 1000
ENTRANTS = 20  # at a time, or half as many as are in, since the first that enter make most other candidates idle


class PathPoint(NamedTuple):
    """The models of all samples at one penalty.

    ``coefficients`` (samples, k) belong to ``genes`` (k,), and may be zero. ``scores`` (samples, n) are each model's
    risk scores for every patient, and ``log_likelihoods`` (samples,) their likelihood in the model's own sample.
    """

    penalty: float
    genes: np.ndarray
    coefficients: np.ndarray
    scores: np.ndarray
    log_likelihoods: np.ndarray


def cross_validated_lasso(
    values: np.ndarray,
    spread: np.ndarray,
    usable: np.ndarray,
    sets: RiskSets,
    fixed: np.ndarray,
    folds: Sequence[np.ndarray],
    l1_ratio: float = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Genes and standardised coefficients at the penalty with the best cross-validated partial likelihood.

    ``folds`` holds each fold's training rows; the other arguments are those of `lasso_path`. An empty model, which
    would be too easy a rival, is returned only if no gene has any slope.
    """
    best, best_merit = (np.empty(0, int), np.empty(0)), -np.inf
    for point in lasso_path(values, spread, usable, sets, fixed, [np.arange(len(sets)), *folds], l1_ratio):
        # Verweij and van Houwelingen's: what the held-out patients add to the likelihood.
        merit = sum(sets.evaluate(scores)[0] for scores in point.scores[1:]) - point.log_likelihoods[1:].sum()
        chosen = np.flatnonzero(point.coefficients[0])
        if len(chosen) and merit > best_merit:
            best, best_merit = (point.genes[chosen], point.coefficients[0, chosen]), merit
        if not merit >= best_merit - CLEAR_FALL:
            break
    return best


def lasso_path(
    values: np.ndarray,
    spread: np.ndarray,
    usable: np.ndarray,
    sets: RiskSets,
    fixed: np.ndarray,
    samples: Sequence[np.ndarray],
    l1_ratio: float = 1.0,
    tolerance: float = TOLERANCE,
) -> Iterator[PathPoint]:
    """Maximise l(b) / patients - penalty * (l1_ratio * |b| + (1 - l1_ratio) * b**2 / 2) for falling penalties.

    ``values`` (n, p), sorted as ``sets``, holds each standardised gene times its ``spread`` (p,), and only the
    ``usable`` columns may enter. ``fixed`` (f, n) is not penalised. Each of the ``samples`` (rows, in rising order)
    has its own model, and one product with ``values`` checks them all. The path starts one step below the penalty
    at which a gene enters the first sample's model.
    """
    scale = np.zeros(len(spread), values.dtype)
    scale[usable] = 1 / spread[usable]
    models = _Models(sets, fixed, samples)
    slopes = models.slopes(values, scale)
    penalty = float(slopes[0].max()) / l1_ratio
    if penalty < 1e-9:
        return
    for _ in range(PATH_LENGTH):
        # The strong rule of Tibshirani et al. guesses which genes will enter; the slopes afterwards show any it missed.
        threshold = (2 * STEP - 1) * penalty * l1_ratio
        penalty *= STEP
        genes = np.union1d(models.active_genes, np.flatnonzero(slopes.max(axis=0) > threshold))
        while True:
            design = values.T[genes]
            design *= scale[genes, None]
            point = models.fit(genes, design, penalty, l1_ratio, tolerance)
            slopes = models.slopes(values, scale)
            missed = np.setdiff1d(np.flatnonzero(slopes.max(axis=0) > penalty * l1_ratio), genes, assume_unique=True)
            if not len(missed):
                break
            genes = np.union1d(genes, missed)
        yield point


class _Models:
    """One model for each sample of the patients. Each fit starts from the last."""

    def __init__(self, sets: RiskSets, fixed: np.ndarray, samples: Sequence[np.ndarray]):
        self._samples = [(rows, sets.among(rows)) for rows in samples]
        # Only the span of the fixed variables matters, and coordinate descent is quickest on an orthogonal basis.
        _, lengths, basis = np.linalg.svd(sets.centred(fixed), full_matrices=False)
        self._fixed = basis[lengths > 1e-7 * lengths.max(initial=0)] * np.sqrt(len(sets))
        self._fixed_coefficients = np.array(
            [fit_ridge(own, self._fixed[:, rows], FIXED_RIDGE, fixed[:0, rows]).genes for rows, own in self._samples]
        )
        self.active_genes, self._coefficients = np.empty(0, int), np.empty((len(samples), 0))
        self._residuals = np.zeros((len(samples), len(sets)))
        self.fit(self.active_genes, fixed[:0], 0.0, 1.0, TOLERANCE)

    def slopes(self, values: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """(samples, p): the size of each gene's gradient, per patient."""
        slopes = _products(self._residuals.astype(values.dtype), values.T)
        slopes *= scale
        return np.abs(slopes, out=slopes)

    def fit(
        self, genes: np.ndarray, design: np.ndarray, penalty: float, l1_ratio: float, tolerance: float
    ) -> PathPoint:
        """Fit every model on ``genes``, which are sorted and include the active ones, with values ``design`` (k, n)."""
        n_fixed = len(self._fixed)
        design = (
            np.concatenate((self._fixed, design), dtype=np.float32)
            if n_fixed
            else design.astype(np.float32, copy=False)
        )
        is_gene = np.arange(len(design)) >= n_fixed
        coefficients = np.zeros((len(self._samples), len(design)))
        coefficients[:, :n_fixed] = self._fixed_coefficients
        coefficients[:, n_fixed + genes.searchsorted(self.active_genes)] = self._coefficients
        log_likelihoods, scores = np.empty(len(self._samples)), np.empty_like(self._residuals)
        for sample, (rows, sets) in enumerate(self._samples):
            lasso = np.where(is_gene, len(rows) * penalty * l1_ratio, 0.0)
            ridge = np.where(is_gene, len(rows) * penalty * (1 - l1_ratio), FIXED_RIDGE)
            found = coefficients[sample], scores[sample], self._residuals[sample]
            log_likelihoods[sample] = _maximise(design, rows, lasso, ridge, sets.arrays, len(rows) * tolerance, *found)
            self._residuals[sample] /= len(rows)
        self._fixed_coefficients, of_genes = coefficients[:, :n_fixed], coefficients[:, n_fixed:]
        active = of_genes.any(axis=0)
        self.active_genes, self._coefficients = genes[active], of_genes[:, active]
        return PathPoint(penalty, self.active_genes, self._coefficients, scores, log_likelihoods)


@kernel
def _products(residuals: np.ndarray, genes: np.ndarray) -> np.ndarray:
    """``residuals @ genes.T``. For so few rows, BLAS takes longer to rearrange the genes than to multiply them."""
    products, last = np.empty((len(residuals), len(genes)), genes.dtype), len(genes) - 1
    for a in range(0, len(genes), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for sample in range(len(residuals)):
            of_a = of_b = of_c = of_d = np.float32(0)
            for row in range(genes.shape[1]):
                residual = residuals[sample, row]
                of_a, of_b = of_a + genes[a, row] * residual, of_b + genes[b, row] * residual
                of_c, of_d = of_c + genes[c, row] * residual, of_d + genes[d, row] * residual
            products[sample, a], products[sample, b], products[sample, c], products[sample, d] = of_a, of_b, of_c, of_d
    return products


@kernel
def _maximise(
    design: np.ndarray,
    rows: np.ndarray,
    lasso: np.ndarray,
    ridge: np.ndarray,
    sets: Sets,
    tolerance: float,
    coefficients: np.ndarray,
    scores: np.ndarray,
    residuals: np.ndarray,
) -> float:
    """Move ``coefficients`` to the maximum of l(b) - sum(lasso * |b| + ridge * b**2 / 2) in the patients ``rows``.

    Returns l there, and leaves every patient's risk in ``scores``, and observed less expected events in ``residuals``.
    """
    size, work = len(design), np.empty((5, len(rows) + 1))
    value = _evaluate(design, rows, sets, coefficients, scores, residuals, work)
    for attempt in range(STEPS):
        slopes = np.dot(design, residuals.astype(np.float32))
        is_member, excess = (coefficients != 0) | (lasso == 0), np.abs(slopes) - lasso
        entrants, most = 0, max(ENTRANTS, is_member.sum() // 2)
        while entrants < most:
            best = -1
            for one in range(size):
                if not is_member[one] and excess[one] > 0 and (best < 0 or excess[one] > excess[best]):
                    best = one
            if best < 0 or (attempt > 0 and excess[best] ** 2 < tolerance * len(rows) / 4):
                break
            is_member[best], entrants = True, entrants + 1
        if (attempt > 0 and not entrants) or not is_member.any():
            break
        members = np.flatnonzero(is_member)
        value = _fit(design, members, rows, lasso, ridge, sets, tolerance, coefficients, scores, residuals, work, value)
    return value


@kernel
def _fit(
    design: np.ndarray,
    members: np.ndarray,
    rows: np.ndarray,
    lasso: np.ndarray,
    ridge: np.ndarray,
    sets: Sets,
    tolerance: float,
    coefficients: np.ndarray,
    scores: np.ndarray,
    residuals: np.ndarray,
    work: np.ndarray,
    value: float,
) -> float:
    """The same among the ``members``. The slopes are exact, but one rough curvature serves every step."""
    size = len(members)
    weighted, roots = np.empty((size, len(rows)), np.float32), np.sqrt(work[0])
    for one in range(size):
        for place in range(len(rows)):
            weighted[one, place] = design[members[one], rows[place]] * roots[place]
    curvature, slopes, last = np.dot(weighted, weighted.T), np.empty(size), np.empty(size)
    cost = _cost(coefficients, lasso, ridge)
    for _ in range(STEPS):
        for one in range(size):
            slopes[one], last[one] = inner(design[members[one]], residuals, len(residuals)), coefficients[members[one]]
        reached, sweeps = value - cost, _descend(curvature, slopes, members, lasso, ridge, tolerance, coefficients)
        for _ in range(STEPS):
            value = _evaluate(design, rows, sets, coefficients, scores, residuals, work)
            cost = _cost(coefficients, lasso, ridge)
            if value - cost >= reached - tolerance:
                break
            for one in range(size):  # the step was too long
                coefficients[members[one]] = (coefficients[members[one]] + last[one]) / 2
        if sweeps <= 1:
            break
    return value


@kernel
def _cost(coefficients: np.ndarray, lasso: np.ndarray, ridge: np.ndarray) -> float:
    cost = 0.0
    for one in range(len(coefficients)):
        cost += lasso[one] * abs(coefficients[one]) + ridge[one] * coefficients[one] ** 2 / 2
    return cost


@kernel
def _evaluate(
    design: np.ndarray,
    rows: np.ndarray,
    sets: Sets,
    coefficients: np.ndarray,
    scores: np.ndarray,
    residuals: np.ndarray,
    work: np.ndarray,
) -> float:
    own = np.empty(len(rows))
    for row in range(len(scores)):
        scores[row] = 0.0
    for one in range(len(design)):
        if coefficients[one] != 0:
            add(scores, coefficients[one], design[one])
    for place in range(len(rows)):
        own[place] = scores[rows[place]]
    value = evaluate(own, sets, work)
    for place in range(len(rows)):
        residuals[rows[place]] = sets[0][place] - work[0, place]
    return value


@kernel
def _descend(
    curvature: np.ndarray,
    slopes: np.ndarray,
    members: np.ndarray,
    lasso: np.ndarray,
    ridge: np.ndarray,
    tolerance: float,
    coefficients: np.ndarray,
) -> int:
    """Coordinate descent on the quadratic with this curvature and these slopes. Returns the number of sweeps."""
    for sweep in range(1, SWEEPS):
        largest = 0.0
        for place in range(len(members)):
            one, own = members[place], max(curvature[place, place], 1e-9)
            before, pull = coefficients[one], slopes[place] + own * coefficients[one]
            coefficients[one] = np.copysign(max(abs(pull) - lasso[one], 0.0), pull) / (own + ridge[one])
            if coefficients[one] != before:
                add(slopes, before - coefficients[one], curvature[place])
                largest = max(largest, (own + ridge[one]) * (coefficients[one] - before) ** 2)
        if largest < tolerance:
            return sweep
    return SWEEPS
