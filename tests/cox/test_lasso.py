from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from survsel.cox.lasso import cross_validated_lasso, lasso_path
from survsel.cox.risk_sets import RiskSets
from survsel.cox.scaling import standardise
from survsel.metrics.folds import stratified_folds

# glmnet scales the penalty factors to a mean of one, which the penalties here undo.
GLMNET = """
suppressMessages({{library(glmnet); library(survival)}}); glmnet.control(fdev = 0, devmax = 1, mxitnr = 1000)
d <- as.matrix(read.table("data.txt")); x <- d[, -(1:4)]; y <- Surv(d[, 1], d[, 2])
if (max(d[, 3]) > 0) y <- stratifySurv(y, d[, 3])
factors <- as.numeric(seq_len(ncol(x)) > {n_fixed})
settings <- list(x, y, "cox", alpha = {l1_ratio}, lambda = scan("penalties.txt", quiet = TRUE) * mean(factors),
                 penalty.factor = factors, standardize = FALSE, thresh = 1e-14, maxit = 1e7)
cat({result})
"""


@pytest.fixture
def problem(make_cohort):
    def make(patients=90, genes=120, n_fixed=0, n_strata=1, seed=0, ties="breslow", **options):
        X, y = make_cohort(patients, genes + n_fixed, seed=seed, **options)
        sets = RiskSets(y["event"], y["time"] + 1, np.arange(patients) % n_strata, ties)
        standard = standardise(X.add(X.iloc[:, -1] / 2, axis=0).to_numpy()[sets.order])[0]
        spread = np.random.default_rng(seed).uniform(0.5, 2, genes)
        values = (standard[:, n_fixed:] * spread).astype(np.float32)
        return values, spread, np.arange(genes), sets, standard[:, :n_fixed].T

    return make


def training_rows(sets):
    return [train for train, _ in stratified_folds(sets.event, 5, 0)]


def dense(point, genes):
    coefficients = np.zeros((len(point.coefficients), genes))
    coefficients[:, point.genes] = point.coefficients
    return coefficients


def ask_glmnet(run_r, folder, problem, path, l1_ratio, result):
    values, spread, _, sets, fixed = problem
    fold = np.ones(len(sets))
    for number, (_, test) in enumerate(stratified_folds(sets.event, 5, 0), 1):
        fold[test] = number
    columns = sets.time, sets.event, sets.strata, fold, fixed.T, values / spread
    np.savetxt(folder / "data.txt", np.column_stack(columns))
    np.savetxt(folder / "penalties.txt", [point.penalty for point in path])
    if run_r('cat(requireNamespace("glmnet", quietly = TRUE))', folder) != "TRUE":
        pytest.skip("R lacks glmnet")
    printed = run_r(GLMNET.format(n_fixed=len(fixed), l1_ratio=l1_ratio, result=result), folder)
    return np.array(printed.split(), float)


@pytest.mark.parametrize(
    ("l1_ratio", "options"),
    [(1, {}), (0.5, {"time_step": 0.3, "n_fixed": 2}), (1, {"n_strata": 3, "n_fixed": 1, "time_step": 0.1})],
)
def test_the_path_equals_glmnets(problem, run_r, tmp_path, l1_ratio, options):
    data = problem(**options)
    path = list(islice(lasso_path(*data, [np.arange(90)], l1_ratio, tolerance=1e-12), 20))
    theirs = ask_glmnet(run_r, tmp_path, data, path, l1_ratio, "as.matrix(do.call(glmnet, settings)$beta)")
    assert len(path[-1].genes) > 15
    ours = np.array([dense(point, 120)[0] for point in path])
    np.testing.assert_allclose(ours, theirs.reshape(20, -1)[:, len(data[-1]) :], atol=3e-4)


def test_cross_validation_chooses_the_model_that_glmnet_does(problem, run_r, tmp_path):
    data = problem()
    path = list(islice(lasso_path(*data, [np.arange(90)]), 30))
    result = 'as.matrix(coef(do.call(cv.glmnet, c(settings[1:2], family = "cox", settings[-(1:3)], '
    theirs = ask_glmnet(run_r, tmp_path, data, path, 1, result + 'list(foldid = d[, 4]))), s = "lambda.min"))')
    genes, coefficients = cross_validated_lasso(*data, training_rows(data[3]))
    assert genes.tolist() == np.flatnonzero(theirs).tolist()
    np.testing.assert_allclose(coefficients, theirs[genes], atol=2e-3)


def test_every_sample_is_at_its_optimum_even_where_the_strong_rule_misses(make_cohort):
    # The wide gene g1 corrects g0. Once that is in the model, g1's slope grows faster than the penalty falls.
    X, y = make_cohort(300, 30, (1.5,))
    X["g0"], X["g1"] = 3 * X["g0"] + X["g1"], 10 * X["g1"]
    sets = RiskSets(y["event"], y["time"])
    values, samples = X.to_numpy(np.float32)[sets.order], training_rows(sets)
    for point in lasso_path(values, np.ones(30), np.arange(30), sets, np.empty((0, 300)), samples, tolerance=1e-14):
        for rows, coefficients in zip(samples, dense(point, 30), strict=True):
            expected = sets.among(rows).evaluate(values[rows] @ coefficients)[1]
            slopes = (sets.event[rows] - expected) @ values[rows] / len(rows) / point.penalty
            assert np.abs(slopes).max() < 1.001
            np.testing.assert_allclose(slopes[coefficients != 0], np.sign(coefficients[coefficients != 0]), atol=1e-3)


@given(st.integers(0, 999), st.integers(15, 60), st.integers(1, 80), st.integers(1, 3), st.integers(0, 2))
def test_noise_still_gives_a_finite_model_of_usable_genes(make_cohort, seed, patients, genes, n_strata, n_fixed):
    X, y = make_cohort(patients, 2 * genes, (), seed, 0.2)
    sets = RiskSets(y["event"], y["time"], np.arange(patients) % n_strata)
    rare_levels = np.eye(n_fixed, patients)
    values, usable = X.to_numpy(np.float32), np.arange(genes) * 2
    chosen, coefficients = cross_validated_lasso(
        values, np.ones(2 * genes), usable, sets, rare_levels, training_rows(sets)
    )
    assert len(chosen) > 0
    assert set(chosen) <= set(usable)
    assert np.isfinite(coefficients).all()
