"""A fold's inner products from the whole cohort's, beside those of its own genes."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from survsel import CoxSelector, validate
from survsel.methods.shared_products import SharedProducts
from survsel.methods.training import Training

ROLES = [{}, {"covariates": ["age"]}, {"strata": ["site"]}, {"include": ["g9"], "strata": ["site"]}]


def awkward(make_cohort, seed):
    """Genes of every spread, some with gaps, one that is constant, and one that varies in a single patient."""
    X, y = make_cohort(60, 80, seed=seed)
    rng = np.random.default_rng(seed)
    X = X * rng.lognormal(0, 0.8, 80) / 4 + 8
    X.iloc[:, 70:] = X.iloc[:, 70:].mask(rng.random((60, 10)) < 0.1)
    return X.assign(g60=7.0, g61=7.0 + 3 * (np.arange(60) == 0), g62=(X["g62"] - 8) / 1e4 + 8), y


@given(st.integers(0, 999), st.sampled_from(ROLES))
def test_they_are_those_of_the_folds_own_genes(make_cohort, make_training, seed, roles):
    (X, y), rng = awkward(make_cohort, seed), np.random.default_rng(seed)
    clinical = {"age": rng.normal(size=60), "site": rng.choice(["a", "b"], 60)}
    used = [name for names in roles.values() for name in names if name in clinical]
    whole = make_training(X.assign(**{name: clinical[name] for name in used}), y, **roles)
    shared = SharedProducts.of(whole.cohort, whole.matrix)
    shuffled = replace(whole.cohort, rows=rng.permutation(whole.cohort.rows))
    fold = Training(shuffled.among(rng.permutation(60)[:45]), shared=shared).matrix
    own = fold.values.astype(float) @ fold.values.T
    assert 0.5 < shared.is_summed.mean() < 0.9
    assert fold.gram == pytest.approx(own, abs=1e-5 * own.max())


def test_they_are_not_shared_where_few_genes_would_gain(make_cohort, make_platforms, make_training):
    X, y = make_cohort(60, 30)
    gappy, several = make_training(X.mask(np.eye(60, 30) > 0), y), make_training(*make_platforms(), cohort="cohort")
    assert [SharedProducts.of(one.cohort, one.matrix) for one in (gappy, several)] == [None, None]


@pytest.mark.parametrize("seed", range(4))
def test_shuffles_give_the_same_figures_without_them(make_cohort, monkeypatch, seed):
    def shuffles():
        result = validate(CoxSelector(n_genes=3), *awkward(make_cohort, seed), repeats=1, baselines=[], permutations=5)
        return result.tables["permutations"].to_numpy()

    used, gram = [], SharedProducts.gram
    monkeypatch.setattr(SharedProducts, "gram", lambda *given: used.append(True) or gram(*given))
    shared = shuffles()
    monkeypatch.setattr(SharedProducts, "of", lambda *_: None)
    assert shared == pytest.approx(shuffles())
    assert len(used) == 25
