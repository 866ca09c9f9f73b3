import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lifelines import CoxPHFitter
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis

from data_loaders import load
from survsel import OPTIMIZERS, CoxObjective, CoxSelector, InputError, search
from survsel.cohort.outcome import Outcome
from survsel.metrics.calibration import risk_slope
from survsel.metrics.concordance import harrell_c


@pytest.fixture(scope="module")
def dlbcl():
    return load("dlbcl")


def one_gene(run):
    """An optimizer that does nothing: it proposes the pool's last gene, and stops."""
    yield np.eye(run.n_features)[-1:]


def test_a_few_planted_genes_are_found_and_calibrated(make_cohort):
    effects = (0.8, -0.8, 0.8, 0.8, -0.8)
    selector = CoxSelector().fit(*make_cohort(250, 2000, effects))
    X, y = make_cohort(3000, 2000, effects, seed=1)
    assert set(selector.genes_) == {"g0", "g1", "g2", "g3", "g4"}
    assert risk_slope(selector.predict(X), Outcome.of(y), np.zeros(3000))[0] == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("patients", [200, 700])
def test_a_diffuse_signal_gives_a_long_list_of_its_genes(make_pathway_cohort, patients):
    selector, (X, y) = CoxSelector().fit(*make_pathway_cohort(patients, 0)), make_pathway_cohort(2000, 1)
    assert selector.tuning_["strong_genes"] == 0
    assert len(selector.genes_) >= 18
    assert selector.get_support()[:60].sum() >= 15
    assert selector.score(X, y) > harrell_c(X.iloc[:, :60].mean(axis=1), Outcome.of(y)) - 0.02
    assert risk_slope(selector.predict(X), Outcome.of(y), np.zeros(2000))[0] == pytest.approx(1, abs=0.25)


def test_an_overfitted_list_is_calibrated_too(make_pathway_cohort):
    selector = CoxSelector(n_genes=20, penalizer=0.01).fit(*make_pathway_cohort(100, 0))
    X, y = make_pathway_cohort(2000, 1)
    assert selector.slope_ < 0.6
    assert risk_slope(selector.predict(X), Outcome.of(y), np.zeros(2000))[0] == pytest.approx(1, abs=0.35)


def test_without_signal_the_scores_are_small(make_cohort):
    cohorts = [make_cohort(100, 300, (), seed) for seed in range(16)]
    fits = [CoxSelector().fit(X, y) for X, y in cohorts]
    spreads = [fit.predict(X).std() for fit, (X, _) in zip(fits, cohorts, strict=True)]
    assert sum("no effect" in "".join(fit.notes_) for fit in fits) >= 11
    assert np.median(spreads) == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize("size", [1, 10, 35])
def test_a_size_is_met_exactly(make_cohort, size, refine):
    assert len(CoxSelector(n_genes=size, refine=refine, iterations=5).fit(*make_cohort()).genes_) == size


def test_dlbcl_with_the_default_budget(dlbcl):
    selector = CoxSelector().fit(dlbcl.X, dlbcl.y)
    assert 15 <= len(selector.genes_) <= 20
    order = np.random.default_rng(0).permutation(240)
    for X, y in [(dlbcl.X + 10, dlbcl.y), (dlbcl.X.iloc[order, ::-1], dlbcl.y[order])]:
        assert CoxSelector().fit(X, y).genes_ == selector.genes_


def test_each_step_is_credited_with_its_own_gain(dlbcl):
    alone = CoxSelector(refine=False).fit(dlbcl.X, dlbcl.y)
    assert alone.search_.evaluations == 25 * 101
    assert alone.steps_["step"].tolist() == ["no genes", "random start", "search"]
    start, found = alone.steps_["apparent_log_likelihood"][1:] / alone.steps_["apparent_log_likelihood"][0]
    assert [start, found] == pytest.approx(alone.search_.history["loss"].iloc[[0, -1]].tolist())
    gains = CoxSelector(one_gene).fit(dlbcl.X, dlbcl.y).steps_.set_index("step")["gain"]
    assert gains["search"] == 0 < gains["local steps"]


def test_the_optimizer_finds_what_local_steps_alone_miss(dlbcl):
    X, settings = dlbcl.X.iloc[:, :600], {"n_genes": 10, "penalizer": 0.1, "pool_size": None}
    searched, idle = (CoxSelector(optimizer, **settings).fit(X, dlbcl.y).steps_ for optimizer in ("aoaga", one_gene))
    assert searched["apparent_log_likelihood"].iloc[-1] > idle["apparent_log_likelihood"].iloc[-1] + 0.1


def test_aoaga_beats_random_search_on_the_same_pool(dlbcl):
    X, settings = dlbcl.X.iloc[:, :2000], {"n_genes": 20, "penalizer": 4.0, "pool_size": 60, "calibrate": False}
    means = [
        np.mean(
            [
                CoxSelector(name, refine=False, random_state=seed, **settings).fit(X, dlbcl.y).search_.loss
                for seed in range(6)
            ]
        )
        for name in ("aoaga", "random")
    ]
    assert means[0] < means[1]


def test_the_plain_wrapper_is_the_search_and_nothing_else(make_cohort):
    X, y = make_cohort()
    selector = CoxSelector(n_genes=None, penalizer=0.1, pool_size=None, iterations=20, random_state=3).fit(X, y)
    found = search(CoxObjective(0.1, likelihood_weight=0.9).bind(X, y), 40, iterations=20, random_state=3)
    assert (selector.get_support() == found.mask).all()
    assert selector.slope_ == 1


def test_a_given_penalizer_gives_the_coefficients_of_lifelines(make_cohort):
    X, y = make_cohort(time_step=0.2)
    selector = CoxSelector(n_genes=6, penalizer=0.3).fit(X, y)
    frame = X[selector.genes_].assign(t=y["time"], e=y["event"])
    model = CoxPHFitter(penalizer=0.3).fit(frame, "t", "e")
    assert selector.predict(X) == pytest.approx(selector.slope_ * model.predict_log_partial_hazard(X), abs=1e-3)
    assert selector.steps_["apparent_log_likelihood"].iloc[-1] == pytest.approx(model.log_likelihood_, abs=1e-5)


def test_both_engines_choose_the_same_genes(make_cohort, monkeypatch):
    X, y = make_cohort(60, 6)
    fast = CoxSelector(population=5, iterations=4).fit(X, y)
    fit, calls = CoxPHFitter.fit, []
    monkeypatch.setattr(CoxPHFitter, "fit", lambda *given, **named: calls.append(1) or fit(*given, **named))
    slow = CoxSelector(population=5, iterations=4, engine="lifelines").fit(X, y)
    assert len(calls) > slow.search_.distinct_masks + len(slow.panels_)
    assert fast.genes_ == slow.genes_
    assert fast.predict(X) == pytest.approx(slow.predict(X), abs=1e-5)
    assert fast.steps_["gain"].tolist() == pytest.approx(slow.steps_["gain"].tolist(), abs=1e-5)


def test_every_optimizer_can_drive_it(make_cohort):
    X, y = make_cohort(genes=30)

    def gain(optimizer):
        """What the optimizer adds to its first population, over five seeds."""
        fits = [
            CoxSelector(optimizer, 5, refine=False, random_state=seed, iterations=20).fit(X, y) for seed in range(5)
        ]
        return sum(fit.steps_.set_index("step")["gain"]["search"] for fit in fits)

    assert [name for name in OPTIMIZERS if not gain(name) > 0] == []
    assert gain(one_gene) == 0
    for name in OPTIMIZERS:
        assert set(CoxSelector(name, n_genes=3).fit(X, y).genes_) == {"g0", "g1", "g2"}


def test_it_works_in_scikit_learn(make_cohort):
    X, y = make_cohort()
    selector = CoxSelector(iterations=5)
    grid = GridSearchCV(selector, {"n_genes": [1, 3]}, cv=3).fit(X, y)
    assert grid.best_params_ == {"n_genes": 3}
    assert make_pipeline(clone(selector), CoxPHSurvivalAnalysis()).fit(X, y).score(X, y) > 0.75
    assert make_pipeline(StandardScaler(), clone(selector)).fit(X, y).score(X, y) > 0.75
    fitted = pickle.loads(pickle.dumps(grid.best_estimator_))
    assert fitted.get_feature_names_out().tolist() == ["g0", "g1", "g2"]
    assert fitted.set_output(transform="pandas").transform(X).equals(X[["g0", "g1", "g2"]])
    assert (fitted.predict(X[["g2", "g9", "g1", "g0"]]) == grid.predict(X)).all()
    assert (fitted.predict(X.to_numpy()) == grid.predict(X)).all()


def test_an_outcome_table_is_joined_by_name(make_cohort):
    X, y = make_cohort()
    assert set(CoxSelector(n_genes=3).fit(X, pd.DataFrame(y, X.index)[::-1]).genes_) == {"g0", "g1", "g2"}


def test_awkward_genes_do_not_stop_it(make_cohort):
    X, y = make_cohort(150, 20)
    X = X.assign(flat=3.0, empty=np.nan, copy=X["g0"], mirror=-2 * X["g1"])
    X.iloc[::9, 2] = np.nan
    selector = CoxSelector(n_genes=8).fit(X, y)
    chosen = set(selector.genes_)
    assert "g2" in chosen
    assert [len(chosen & group) for group in ({"g0", "copy"}, {"g1", "mirror"}, {"flat", "empty"})] == [1, 1, 0]
    assert selector.predict(X) == pytest.approx(selector.predict(X.fillna({"g2": X["g2"].mean()})))
    separated = CoxSelector(as_genes=["clock"]).fit(X.assign(clock=-y["time"].argsort().argsort()), y)
    assert separated.genes_[0] == "clock"
    assert np.isfinite(separated.signature_.coefficients).all()


@settings(max_examples=60)
@given(st.integers(8, 40), st.integers(1, 70), st.sampled_from([None, 0.5, 5.0]), st.booleans(), st.integers(0, 999))
def test_any_small_cohort_gets_a_usable_list_or_a_reason(make_cohort, patients, genes, time_step, coarse, seed):
    X, y = make_cohort(patients, genes, (1.0,), seed, time_step)
    X = (X > 1).astype(int) if coarse else X
    if y["event"].sum() < 5 or (X.nunique() == 1).all():
        with pytest.raises(InputError, match=r"events|varies"):
            CoxSelector().fit(X, y)
        return
    selector = CoxSelector(iterations=2).fit(X, y)
    assert 1 <= len(selector.genes_) <= 20
    assert np.isfinite(selector.predict(X)).all()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda X, y: (X, y[:-1]), "lengths differ"),
        (lambda X, y: (X, Outcome(y["event"] & False, y["time"]).as_array()), "no events"),
        (lambda X, y: (X, Outcome(np.arange(120) < 3, y["time"]).as_array()), "Too few events"),
        (
            lambda X, y: (X, Outcome(y["event"], y["time"] - (np.arange(120) == 4) * 99).as_array()),
            "negative for patients P0-4",
        ),
        (lambda X, y: (X, pd.DataFrame(y, X.index).rename(index={"P0-5": "Q"})), "same patients, once each: P0-5, Q"),
        (lambda X, y: (X, y["time"]), "structured array"),
        (lambda X, y: (X.assign(stage="II"), y), "not numbers: stage"),
        (lambda X, y: (X.assign(g7=np.inf), y), "infinite value: g7"),
    ],
)
def test_bad_data_are_refused_by_cause(make_cohort, spoil, cause):
    with pytest.raises(InputError, match=cause):
        CoxSelector().fit(*spoil(*make_cohort()))


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"n_genes": 0}, "n_genes"),
        ({"n_genes": 41}, "only 40"),
        ({"penalizer": -1}, "penalizer"),
        ({"penalizer": "high"}, "penalizer"),
        ({"optimizer": "nope"}, "no optimizer 'nope'"),
        ({"engine": "lifelines", "ties": "breslow"}, "Breslow"),
        ({"covariates": ["age"]}, "age"),
        ({"include": ["BRCA1"]}, "BRCA1"),
        ({"candidates": ["BRCA1"]}, "BRCA1"),
    ],
)
def test_bad_settings_are_refused_by_name(make_cohort, setting, cause):
    with pytest.raises(InputError, match=cause):
        CoxSelector(**setting).fit(*make_cohort())


def test_a_large_cohort_gets_the_largest_of_many_separate_effects(make_cohort):
    effects = np.linspace(0.35, 0.05, 40)
    selector, (X, y) = CoxSelector().fit(*make_cohort(1200, 500, effects)), make_cohort(3000, 500, effects, seed=1)
    best_twenty = X.iloc[:, :20] @ effects[:20]
    assert selector.score(X, y) > harrell_c(best_twenty, Outcome.of(y)) - 0.015
    assert risk_slope(selector.predict(X), Outcome.of(y), np.zeros(3000))[0] == pytest.approx(1, abs=0.2)


def test_a_gene_that_most_cohorts_lack_yields_to_one_that_all_measure(make_pathway_cohort):
    X, y = make_pathway_cohort(300, 0)
    X["cohort"] = np.repeat(["a", "b", "c"], 100)
    X.iloc[100:, :30] = np.nan
    chosen = CoxSelector(n_genes=20, cohort="cohort").fit(X, y).get_support()
    assert chosen[:30].sum() <= 2 < 12 <= chosen[30:60].sum()
