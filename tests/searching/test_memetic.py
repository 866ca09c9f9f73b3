from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from survsel import CoxObjective, InputError
from survsel.objectives import cox as cox_loss
from survsel.optimizers import OPTIMIZERS
from survsel.searching.memetic import best_subsets, polish


def one_gene(run):
    yield np.eye(1, run.n_features)


def all_lists(genes, size):
    return np.array([np.isin(np.arange(genes), members) for members in combinations(range(genes), size)])


@pytest.fixture(scope="module")
def hidden_pair(make_cohort):
    """Risk is the small difference of g38 and g39, so neither helps alone and no single swap leads to them."""
    X, y = make_cohort(150, 40, (1.2, 0.3, 0.3))
    signal = X.pop("g0")
    X["g38"], X["g39"], X["other"] = X["g38"] + signal / 40, X["g38"] - signal / 40, X["g39"]
    return CoxObjective(1e-5).bind(X, y)


@pytest.mark.parametrize(("seed", "penalizer"), list(product(range(4), [0.02, 4.0])))
def test_no_swap_helps_after_a_descent(make_cohort, seed, penalizer):
    X, y = make_cohort(100, 30, seed=seed)
    loss = CoxObjective(penalizer).bind(X.add(X["g9"], axis=0), y)
    mask, value = loss.descend(np.arange(30) >= 24, 6)
    neighbours = [mask ^ np.isin(np.arange(30), pair) for pair in product(*map(np.flatnonzero, (mask, ~mask)))]
    assert mask.sum() == 6
    assert -value == pytest.approx(loss.log_likelihood(mask)[0], abs=1e-6)
    assert loss.log_likelihood(np.array(neighbours)).max() <= -value + 1e-5


def test_without_swaps_a_list_gains_the_planted_genes_or_loses_the_others(make_cohort):
    loss = CoxObjective(0.1).bind(*make_cohort(200, 50))
    assert np.flatnonzero(loss.descend(np.arange(50) == 7, 4, tries=0)[0]).tolist() == [0, 1, 2, 7]
    assert np.flatnonzero(loss.descend(np.arange(50) < 9, 3, tries=0)[0]).tolist() == [0, 1, 2]


@given(st.integers(0, 999), st.integers(0, 2), st.sampled_from([0, 3]), st.sampled_from([1, -1]))
def test_a_descent_through_sizes_is_one_descent_after_another(make_cohort, seed, n_covariates, tries, direction):
    X, y = make_cohort(60, 14, (0.4,) * 6, seed)
    loss, sizes = CoxObjective(0.1).bind(X.iloc[:, 2:], y, X.iloc[:, :n_covariates]), [0, 1, 2, 5, 6, 12][::direction]
    mask = np.arange(12) % 3 == 0
    for size, reached, value in zip(sizes, *loss.descend_through(mask, sizes, tries), strict=True):
        mask = loss.descend(mask, size, tries)[0]
        assert reached.tolist() == mask.tolist()
        assert mask.sum() == size
        assert -value == pytest.approx(loss.fit(mask).log_likelihood, abs=1e-5)


@given(st.integers(0, 999), st.integers(1, 5), st.integers(0, 2), st.integers(1, 3), st.sampled_from([0.01, 0.1, 3]))
def test_it_equals_exhaustive_search(make_cohort, seed, size, n_covariates, n_strata, penalizer):
    X, y = make_cohort(60, 14, (0.4,) * 6, seed, 0.1)
    X = X.add(X["g13"], axis=0)
    loss = CoxObjective(penalizer).bind(X.iloc[:, 2:], y, X.iloc[:, :n_covariates], np.arange(60) % n_strata)
    found = best_subsets(loss, size, random_state=seed, patience=60)
    assert found.masks.sum(axis=1).tolist() == list(range(1, size + 1))
    losses = loss(found.masks)
    assert losses[-1] == pytest.approx(loss(all_lists(12, size)).min(), abs=1e-7)
    assert losses[0] == pytest.approx(loss(all_lists(12, 1)).min(), abs=1e-7)
    assert (np.diff(losses) < 1e-7).all()
    assert (np.diff(loss(np.array([*found.steps.values()]))) < 1e-7).all()


def test_the_shorter_lists_are_the_best_of_their_size(make_cohort):
    loss = CoxObjective(0.1).bind(*make_cohort(100, 14, (0.5,) * 8))
    best = [loss(all_lists(14, size)).min() for size in range(1, 7)]
    np.testing.assert_allclose(loss(best_subsets(loss, 6).masks), best)


def test_the_optimizer_finds_what_local_steps_alone_cannot(hidden_pair):
    best = hidden_pair(all_lists(40, 2)).min()
    assert hidden_pair(best_subsets(hidden_pair, 2, one_gene).masks)[-1] > best + 0.01
    runs = [best_subsets(hidden_pair, 2, population=3, random_state=seed, patience=100) for seed in range(5)]
    assert [hidden_pair(run.steps["search"])[0] for run in runs] == pytest.approx([best] * 5)
    assert any(hidden_pair(run.steps["local steps"])[0] > best + 0.01 for run in runs)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_every_optimizer_supplies_new_starts(make_cohort, name):
    loss = CoxObjective(0.1).bind(*make_cohort(60, 80, ()))
    found = best_subsets(loss, 4, name, population=12, iterations=12, patience=30)
    assert found.starts > 12
    assert loss(found.masks)[-1] <= loss(found.steps["local steps"])[0] < loss(found.steps["random start"])[0]


def test_the_optimizer_inherits_the_improved_lists(make_cohort):
    loss, kept = CoxObjective(0.1).bind(*make_cohort(200, 50)), []

    def watching(run):
        positions = run.uniform()
        yield positions
        kept.extend([*positions, run.best])

    best_subsets(loss, 3, watching, population=4)
    assert [sorted(position.argsort()[-3:]) for position in kept] == [[0, 1, 2]] * 5


def test_it_stops_when_it_stalls_and_repeats_with_its_seed(make_cohort):
    loss = CoxObjective(0.1).bind(*make_cohort(200, 50))
    assert [best_subsets(loss, 3, patience=patience).starts for patience in (2, 40)] == [3, 41]
    first, second = (best_subsets(loss, 8, random_state=5, patience=40) for _ in range(2))
    assert (first.starts, first.masks.tolist()) == (second.starts, second.masks.tolist())


def test_lifelines_scores_the_lists_when_it_is_the_engine(make_cohort, monkeypatch):
    X, y = make_cohort(80, 20)
    fitted, real = [], cox_loss.fit_with_lifelines
    monkeypatch.setattr(cox_loss, "fit_with_lifelines", lambda *given: fitted.append(real(*given)) or fitted[-1])
    loss = CoxObjective(0.1, "lifelines").bind(X, y)
    slow, fast = (best_subsets(each, 3, population=4, patience=50) for each in (loss, CoxObjective(0.1).bind(X, y)))
    assert (slow.masks == fast.masks).all()
    assert slow.search.loss in [fit.log_likelihood / loss.null_log_likelihood for fit in fitted]
    assert len(fitted) < 15


@pytest.mark.parametrize("penalizer", [0, 0.1])
def test_copies_and_constants_do_no_harm(make_cohort, penalizer):
    X, y = make_cohort(40, 6)
    X = X.assign(copy=X["g0"], constant=1.0, twin=-X["g0"])
    loss = CoxObjective(penalizer).bind(X, y)
    for size in (2, 9):
        found = best_subsets(loss, size, patience=10)
        assert found.masks.sum(axis=1).tolist() == list(range(1, size + 1))
        assert np.isfinite(loss(found.masks)[-1])
    with pytest.raises(InputError, match="cannot be chosen from 9"):
        best_subsets(loss, 10)


def test_polishing_exchanges_two_genes_at_once_where_no_single_swap_helps(make_cohort):
    X, y = make_cohort(300, 8, (1.0, 0.5, 0.5))
    signal = X.pop("g0")
    X["g6"], X["g7"] = X["g6"] + signal / 8, X["g6"] - signal / 8
    loss = CoxObjective(1e-4).bind(X[["g1", "g2", "g6", "g7", "g3"]], y)
    stuck = np.arange(5) < 2
    assert (loss.descend(stuck, 2, tries=50)[0] == stuck).all()
    assert np.flatnonzero(polish(loss, stuck)[0]).tolist() == [2, 3]
