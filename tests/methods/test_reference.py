"""The reference model's approximations, each beside the slow and exact way."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter
from scipy.special import logsumexp

from survsel import fit_baseline
from survsel.cox.ridge import fit_ridge
from survsel.methods import gene_matrix, reference
from survsel.methods.gene_matrix import principal_factors
from survsel.methods.projection import screen
from survsel.methods.reference import fit_reference, leave_one_out_shifts, weigh


@given(st.integers(5, 60), st.integers(1, 90), st.integers(0, 999))
def test_in_a_small_cohort_the_factors_are_the_genes(patients, genes, seed):
    rng = np.random.default_rng(seed)
    spread, standard = rng.uniform(0.5, 2, genes), rng.normal(size=(patients, genes))
    standard -= standard.mean(axis=0)
    values = standard * spread
    found = principal_factors(values.astype(np.float32), spread, 64)
    products = values @ values.T / np.square(values).sum(axis=1).mean()
    assert found.scores.T @ found.scores == pytest.approx(products, abs=0.02)
    assert found.loadings.T @ found.loadings == pytest.approx(standard.T @ standard / (patients - 1), abs=0.02)


@pytest.mark.parametrize("multiple", [2, 4])
def test_landmarks_find_the_leading_component_of_a_large_cohort(make_pathway_cohort, multiple):
    values = make_pathway_cohort(multiple * gene_matrix.LANDMARKS, 0)[0].to_numpy()
    values = values - values.mean(axis=0)
    found = principal_factors(values.astype(np.float32), np.ones(400), 64)
    directions, strengths, _ = np.linalg.svd(values, full_matrices=False)
    assert abs(np.corrcoef(found.scores[0], directions[:, 0])[0, 1]) > 0.99
    assert found.sizes[0] * found.scale == pytest.approx(strengths[0] ** 2, rel=0.01)


@pytest.mark.parametrize("strong", [[], [0], [0, 3]])
def test_the_evidence_is_the_likelihood_averaged_over_the_prior(make_cohort, make_training, strong):
    matrix = make_training(*make_cohort(60, 4, (0.5, 0.2, -0.2), seed=1)).matrix
    rng, draws, genes = np.random.default_rng(0), 20_000, matrix.take(np.arange(4))
    shared = reference.SHARED_VARIANCE * np.exp(reference.SHARED_VARIANCE_SPREAD * rng.normal(size=draws))
    effects = rng.normal(size=(draws, 4)) * np.sqrt(shared[:, None] / 4) * matrix.spread
    effects[:, strong] += rng.normal(size=(draws, len(strong))) * np.sqrt(reference.STRONG_VARIANCE)
    gains = np.array([matrix.sets.evaluate(b @ genes)[0] for b in effects]) - matrix.sets.evaluate(np.zeros(60))[0]
    prior_odds = {0: 1, 1: 1 / 20 / 4, 2: 1 / 20 / 6}[len(strong)]

    found = weigh(matrix, matrix.factors.scores, np.array(strong, int))[0]
    assert found.log_evidence == pytest.approx(logsumexp(gains) + np.log(prior_odds / draws), abs=0.35)
    assert found.log_variance == pytest.approx(np.average(np.log(shared), weights=np.exp(gains)), abs=0.15)


def test_left_out_scores_are_those_of_refitting_without_the_patient(make_cohort, make_training):
    matrix = make_training(*make_cohort(70, 30, (0.4,) * 6)).matrix
    sets, variables = matrix.sets, matrix.factors.scores
    fitted = fit_ridge(sets, variables, 1.0, variables[:0]).genes @ variables
    exact = np.empty(70)
    for patient in range(70):
        rest = np.delete(np.arange(70), patient)
        exact[patient] = (
            fit_ridge(sets.among(rest), variables[:, rest], 1.0, variables[:0, rest]).genes @ variables[:, patient]
        )
    expected = sets.evaluate(fitted)[1]
    left_out = fitted - leave_one_out_shifts(variables, 1.0, expected, sets.event - expected)
    assert np.linalg.norm(left_out - exact) < 0.25 * np.linalg.norm(fitted - exact)


@pytest.mark.parametrize(("patients", "error"), [(60, 0.001), (200, 0.001), (900, 0.2)])
def test_the_coefficients_give_the_fitted_scores(make_pathway_cohort, make_training, patients, error):
    X, y = make_pathway_cohort(patients, 0)
    matrix = make_training(X * np.linspace(2, 0.5, 400), y).matrix
    reference = fit_reference(matrix)
    assert (reference.coefficients @ matrix.take(np.arange(400)) - reference.fitted).std() < error


def test_a_strong_gene_and_a_pathway_are_seen_together(make_pathway_cohort, make_training):
    X, y = make_pathway_cohort(300, 0)
    y["time"] *= np.exp(-0.9 * X["g399"])
    reference = fit_reference(make_training(X, y).matrix)
    assert reference.probability[399] > 0.99 > 0.5 > reference.probability[60:399].max()
    assert (reference.coefficients[:60] > 0).mean() > 0.8


def test_screening_is_forward_selection_under_the_factor_covariance(make_pathway_cohort, make_training):
    matrix = make_training(*make_pathway_cohort(100, 0)).matrix
    coefficients, ridge = fit_reference(matrix).coefficients, np.linspace(10, 40, 400)
    sizes, loadings = matrix.factors.sizes, matrix.factors.loadings.astype(float)
    covariance = loadings.T * (sizes / (sizes + 1)) @ loadings
    np.fill_diagonal(covariance, 1)
    target, penalised = covariance @ coefficients, covariance + np.diag(ridge / matrix.sets.event.sum())

    def reproduced(genes):
        return target[genes] @ np.linalg.solve(penalised[np.ix_(genes, genes)], target[genes])

    chosen = []
    for _ in range(8):
        chosen.append(max(set(range(400)) - set(chosen), key=lambda gene: reproduced([*chosen, gene])))
    found = screen(matrix, matrix.covariance(coefficients), ridge, 8)
    assert found.pool.tolist() == chosen
    assert found.reproduced[7] == pytest.approx(reproduced(chosen), rel=1e-4)


def test_the_ridge_baseline_is_lifelines_ridge_at_the_variance_found(make_cohort, make_training):
    X, y = make_cohort(80, 30, (0.3,) * 10)
    X = (X - X.mean()) / X.std()
    matrix = make_training(X, y).matrix
    variance = np.exp(weigh(matrix, matrix.factors.scores, np.arange(0))[0].log_variance)
    model = CoxPHFitter(penalizer=np.square(X).sum(axis=1).mean() / variance / 80).fit(
        X.assign(t=y["time"], e=y["event"]), "t", "e"
    )
    assert fit_baseline("ridge", X, y).coefficients == pytest.approx(model.params_.to_numpy(), abs=5e-4)
