"""The Cox lasso and elastic net: a path of penalties, and the choice among them by cross-validation."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from survsel.compiling import kernel
from survsel.cox.kernels import Sets, add, curve, evaluate, inner
from survsel.cox.ridge import fit_ridge
from survsel.cox.risk_sets import RiskSets

STEP = 0.9  # each penalty as a share of the one before
PATH_LENGTH = 44  # down to a hundredth of the first penalty, as in glmnet
CLEAR_FALL = 3.0  # in cross-validated log-likelihood; the rest of the path hardly ever recovers from it
TOLERANCE = 1e-7  # per patient: a fit ends when no coefficient's move is worth more log-likelihood than this
FIXED_RIDGE = 1e-3  # too small to move a fit, but it keeps finite a level that has no event in some fold
NEWTON_STEPS, SWEEPS = 50, 1000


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
            design = values.take(genes, axis=1).T / spread[genes, None]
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
        slopes = self._residuals.astype(values.dtype) @ values
        slopes *= scale
        return np.abs(slopes, out=slopes)

    def fit(
        self, genes: np.ndarray, design: np.ndarray, penalty: float, l1_ratio: float, tolerance: float
    ) -> PathPoint:
        """Fit every model on ``genes``, which are sorted and include the active ones, with values ``design`` (k, n)."""
        n_fixed = len(self._fixed)
        design = np.ascontiguousarray(np.concatenate((self._fixed, design)))
        is_gene = np.arange(len(design)) >= n_fixed
        coefficients = np.zeros((len(self._samples), len(design)))
        coefficients[:, :n_fixed] = self._fixed_coefficients
        coefficients[:, n_fixed + genes.searchsorted(self.active_genes)] = self._coefficients
        log_likelihoods = np.empty(len(self._samples))
        for sample, (rows, sets) in enumerate(self._samples):
            lasso = np.where(is_gene, len(rows) * penalty * l1_ratio, 0.0)
            ridge = np.where(is_gene, len(rows) * penalty * (1 - l1_ratio), FIXED_RIDGE)
            own, residuals = design.take(rows, axis=1), np.empty(len(rows))
            log_likelihoods[sample] = _maximise(
                own, lasso, ridge, sets.arrays, len(rows) * tolerance, coefficients[sample], residuals
            )
            self._residuals[sample, rows] = residuals / len(rows)
        self._fixed_coefficients, of_genes = coefficients[:, :n_fixed], coefficients[:, n_fixed:]
        active = of_genes.any(axis=0)
        self.active_genes, self._coefficients = genes[active], of_genes[:, active]
        return PathPoint(penalty, self.active_genes, self._coefficients, coefficients @ design, log_likelihoods)


@kernel
def _maximise(
    design: np.ndarray,
    lasso: np.ndarray,
    ridge: np.ndarray,
    sets: Sets,
    tolerance: float,
    coefficients: np.ndarray,
    residuals: np.ndarray,
) -> float:
    """Move ``coefficients`` to the maximum of l(b) - sum(lasso * |b| + ridge * b**2 / 2) by Newton steps.

    Returns l there, and leaves each patient's observed less expected events in ``residuals``.
    """
    size, patients = design.shape
    work, scores, last = np.empty((5, patients + 1)), np.empty(patients), np.empty(size)
    reached, steps, settled = -np.inf, 0, False
    while True:
        cost = 0.0
        for row in range(patients):
            scores[row] = 0.0
        for variable in range(size):
            coefficient = coefficients[variable]
            if coefficient != 0:
                add(scores, coefficient, design[variable])
                cost += lasso[variable] * abs(coefficient) + ridge[variable] * coefficient * coefficient / 2
        value = evaluate(scores, sets, work)
        for row in range(patients):
            residuals[row] = sets[0][row] - work[0, row]
        steps += 1
        if settled or steps > NEWTON_STEPS:
            return value
        if steps > 1 and not value - cost >= reached - tolerance:  # the step was too long
            for variable in range(size):
                coefficients[variable] = (coefficients[variable] + last[variable]) / 2
            continue
        reached = value - cost
        for variable in range(size):
            last[variable] = coefficients[variable]
        settled = _descend(design, lasso, ridge, sets, tolerance, coefficients, residuals, work) <= 1


@kernel
def _descend(
    design: np.ndarray,
    lasso: np.ndarray,
    ridge: np.ndarray,
    sets: Sets,
    tolerance: float,
    coefficients: np.ndarray,
    residuals: np.ndarray,
    work: np.ndarray,
) -> int:
    """Coordinate descent on the likelihood's exact second-order expansion. Returns the number of sweeps.

    The first sweep visits every variable, and later ones those that have moved or are not zero.
    """
    size, patients = design.shape
    curved, curvature = np.empty((size, patients)), np.empty(size)
    for sweep in range(SWEEPS):
        largest = 0.0
        for variable in range(size):
            if sweep > 0 and curvature[variable] == 0:
                continue
            slope, before = inner(design[variable], residuals, patients), coefficients[variable]
            if sweep == 0:
                curvature[variable] = 0.0
                if before == 0 and abs(slope) <= lasso[variable]:
                    continue
                curve(design[variable], sets, work, curved[variable])
                curvature[variable] = max(inner(design[variable], curved[variable], patients), 1e-9)
            pull = slope + curvature[variable] * before
            after = np.copysign(max(abs(pull) - lasso[variable], 0.0), pull) / (curvature[variable] + ridge[variable])
            if after != before:
                coefficients[variable] = after
                add(residuals, before - after, curved[variable])
                largest = max(largest, (curvature[variable] + ridge[variable]) * (after - before) * (after - before))
        if largest < tolerance:
            break
    return sweep + 1
