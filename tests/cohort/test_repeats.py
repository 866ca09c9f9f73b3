import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from survsel.cohort.cohort import Cohort, Roles
from survsel.cohort.intake import admit
from survsel.cohort.outcome import Outcome
from survsel.cohort.repeats import Compared, are_replicates, find_repeats, find_shared


def cohort(patients=80, genes=200, seed=0, years=False):
    """Three strong subtypes, of which one is censored on one day."""
    rng = np.random.default_rng(seed)
    subtype = rng.integers(0, 3, patients)
    values = 8 + rng.normal(size=(patients, genes)) + rng.normal(size=(3, genes))[subtype]
    time = np.ceil(rng.exponential(900, patients))
    limit = np.where(subtype == 0, 700, 3000)
    event, time = time < limit, np.minimum(time, limit)
    return values, event, np.ceil(time / 365) if years else time, rng


@pytest.mark.parametrize(
    ("genes", "copied", "noise", "years"),
    [(12, 1, 0, False), (20, 80, 0.15, False), (50, 80, 0.3, True), (200, 1, 0.5, False), (200, 10, 0.5, True)],
)
def test_replicates_are_found_despite_gaps(genes, copied, noise, years):
    values, event, time, rng = cohort(genes=genes, years=years)
    rows = np.append(np.arange(80), np.arange(copied))
    values = values[rows] + rng.normal(0, noise, (len(rows), genes))
    if noise:
        values[rng.random(values.shape) < 0.02] = np.nan
    first_rows = find_repeats(values, Outcome(event[rows], time[rows]))
    assert first_rows.tolist() == rows.tolist()
    assert are_replicates(values, first_rows).all()


def test_triplicates_need_no_outcome():
    values, _, _, rng = cohort(30)
    rows = np.tile(np.arange(30), 3)
    assert find_repeats(values[rows] + rng.normal(0, 0.1, (90, 200)), None).tolist() == rows.tolist()


@pytest.mark.parametrize(("normals", "kinship"), [(80, 0.7), (10, 0.7), (25, 0.0), (80, 0.0)])
def test_normals_are_paired_with_their_tumours_but_are_no_replicates(normals, kinship):
    values, event, _, rng = cohort()
    time = rng.permutation(2000)[:80] + 1.0
    normal = 8 + kinship * (values[:normals] - 8) + rng.normal(0, 0.7, (normals, 200)) + rng.normal(0, 3, 200)
    rows, values = np.append(np.arange(80), np.arange(normals)), np.vstack((values, normal))
    first_rows = find_repeats(values, Outcome(event[rows], time[rows]))
    assert first_rows.tolist() == rows.tolist()
    assert not are_replicates(values, first_rows)[80:].any()


def test_outcomes_that_all_come_twice_are_pairs():
    values, event, time, _ = cohort()
    rows = np.tile(np.arange(40), 2)
    assert len(set(find_repeats(values, Outcome(event[rows], time[rows])))) == 40


@given(st.sampled_from([1, 9, 40, 150, 500]), st.sampled_from([1, 6, 12, 60]), st.integers(0, 10**6), st.booleans())
def test_different_patients_are_not_joined(patients, genes, seed, years):
    values, event, time, rng = cohort(patients, genes, seed, years)
    for matrix in (values, rng.poisson(np.exp(values - 9)).astype(float), np.ones_like(values)):
        assert find_repeats(matrix, Outcome(event, time)).tolist() == list(range(patients))


@pytest.mark.parametrize(("how", "merged"), [("mean", [2, 4]), ("first", [1, np.nan])])
def test_merging_by_hand(how, merged):
    values, ids = np.array([[1, np.nan], [5, 6], [3, 4.0]]), pd.DataFrame(index=["a", "b", "a"])
    found = admit(Cohort.of(values, ["g", "h"], ids, None, roles=Roles(replicates=how)), only_scored=True).frame()
    np.testing.assert_array_equal(found.loc[["a", "b"]], [merged, [5, 6]])
    assert np.isnan(values[0, 1])


@pytest.mark.parametrize("shared", [0, 1, 30])
def test_patients_are_found_on_another_platform(shared):
    values, event, time, rng = cohort(160)
    rows = np.arange(100 - shared, 160)
    other = 2 ** ((values[rows] + rng.normal(0, 0.6, (len(rows), 200))) * rng.uniform(0.5, 2, 200))
    a, b = pd.DataFrame(values[:100]), pd.DataFrame(other).iloc[:, ::-1].drop(columns=range(20))
    outcomes = Outcome(event[:100], time[:100]), Outcome(event[rows], (time[rows] / 30.44).round() * 30.44)
    cohorts = (Cohort.of(X.to_numpy(), X.columns, X[[]], y) for X, y in zip((a, b), outcomes, strict=True))
    pairs = find_shared(*map(Compared, cohorts))
    assert pairs.tolist() == [[100 - shared + row, row] for row in range(shared)]
