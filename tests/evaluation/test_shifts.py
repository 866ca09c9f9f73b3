import numpy as np
import pytest

from survsel.evaluation.shifts import covariate_shifts, find_outliers, find_shifts

NAMES, CENTERS, SCALES = list("ABCDE"), np.full(5, 8.0), np.ones(5)
COEFFICIENTS = np.array([0.5, -0.5, 0.3, -0.3, 0.001])


def genes(patients=80):
    return np.random.default_rng(0).normal(8, 1, (patients, 5))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda x: x, ""),
        (lambda x: x + 0.3 * np.sign(COEFFICIENTS), ""),
        (lambda x: x * [1, 1, 1, 1, 0], ""),
        (lambda x: x + 1.5, "ABCDE"),
        (lambda x: x + 0.9 * np.sign(COEFFICIENTS), "ABCD"),
        (lambda x: x * [1, 1, 0.5, 1, 1], "C"),
        (lambda x: x * [0, 1, 1, 1, 1], "A"),
        (lambda x: (x - 8) * [1, 8, 1, 1, 1] + 8, "B"),
        (lambda x: (x - 8) / 5 + 8, "ABCDE"),
        (lambda x: 2 ** x[:1], "ABCDE"),
    ],
)
def test_shifts_that_move_the_score_name_their_genes(change, named):
    shifts = find_shifts(change(genes()), NAMES, CENTERS, SCALES, COEFFICIENTS, 150)
    assert sorted(shifts.genes) == list(named)
    assert bool(shifts.reasons) == bool(named)


@pytest.mark.parametrize("skewed", [False, True])
def test_cohorts_like_the_training_one_pass(skewed):
    rng, stopped = np.random.default_rng(0), []
    for _ in range(500):
        old, new, size = rng.choice([50, 200]), rng.choice([1, 2, 5, 12, 50, 300]), rng.choice([1, 3, 20])
        values = 0.7 * (rng.normal(size=(old + new, size)) + rng.normal(size=(old + new, 1)))
        values = np.exp(values) if skewed else values
        training = values[:old].mean(axis=0), values[:old].std(axis=0)
        reasons = find_shifts(values[old:], range(size), *training, rng.normal(size=size), old).reasons
        stopped.append(bool(reasons or find_outliers(values[old:], range(size), range(new), *training)))
    assert np.mean(stopped) < 0.02


@pytest.mark.parametrize(("value", "offset", "unit"), [(-999, 0, 1), (99, 0, 1), (-999, 50, 1), (-999, 0, 1000)])
def test_a_code_for_missing_is_named_with_its_patient(value, offset, unit):
    values, ids = genes() * unit + offset, [f"P{row}" for row in range(80)]
    assert find_outliers(values, NAMES, ids, CENTERS * unit, SCALES * unit) == []
    values[7, 1] = value
    (sentence,) = find_outliers(values, NAMES, ids, CENTERS * unit, SCALES * unit)
    assert sentence.startswith(f"B is {value} for P7,")


@pytest.mark.parametrize("scale", [10, np.nan])
@pytest.mark.parametrize(
    ("patients", "mean", "unit", "is_refused"),
    [(80, 60, 365, True), (1, 60, 365, True), (80, 60, 0.1, True), (80, 80, 1, False), (1, 90, 1, False)],
)
def test_another_unit_is_refused_and_an_older_cohort_is_not(scale, patients, mean, unit, is_refused):
    age = np.random.default_rng(0).normal(mean, 8, (patients, 1)) * unit
    assert bool(covariate_shifts(age, ["age"], np.array([60.0]), np.array([scale]), np.array([0.02]))) == is_refused


def test_a_yes_or_no_recoded_as_1_and_2_is_refused():
    male, training = np.resize([0.0, 1, 1], (30, 1)), (np.array([0.5]), np.array([0.502]), np.array([0.4]))
    assert not covariate_shifts(male, ["male"], *training)
    assert covariate_shifts(male + 1, ["male"], *training)
