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
from survsel.cohort.outcome import outcome_array
from survsel.methods import many_genes
from survsel.metrics.calibration import risk_slope


@pytest.fixture(scope="module")
def dlbcl():
    return load("dlbcl")


def pathway_cohort(patients, seed):
    """The first 60 of 400 genes are noisy readings of one hidden risk."""
    rng = np.random.default_rng(seed)
    hidden, values = rng.normal(size=patients), rng.normal(size=(patients, 400))
    values[:, :60] += 0.6 * hidden[:, None]
    return pd.DataFrame(values).add_prefix("g"), outcome_array(
        rng.random(patients) < 0.8, rng.exponential(np.exp(-hidden))
    )


def test_a_few_planted_genes_are_found_and_calibrated(make_cohort):
    effects = (0.8, -0.8, 0.8, 0.8, -0.8)
    selector = CoxSelector().fit(*make_cohort(250, 2000, effects))
    X, y = make_cohort(3000, 2000, effects, seed=1)
    assert set(selector.genes_) == {"g0", "g1", "g2", "g3", "g4"}
    assert risk_slope(selector.predict(X), y["event"], y["time"], np.zeros(3000))[0] == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("largest_block", [600, 70])
def test_a_diffuse_signal_gives_twenty_of_its_genes(monkeypatch, largest_block):
    monkeypatch.setattr(many_genes, "LARGEST_BLOCK", largest_block)
    selector, (X, y) = CoxSelector().fit(*pathway_cohort(200, 0)), pathway_cohort(2000, 1)
    assert selector.tuning_["signal"] == "many weak genes"
    assert selector.get_support()[:60].sum() == len(selector.genes_) == 20
    assert risk_slope(selector.predict(X), y["event"], y["time"], np.zeros(2000))[0] == pytest.approx(1, abs=0.25)


def test_without_signal_the_scores_are_small(make_cohort):
    cohorts = [make_cohort(100, 300, (), seed) for seed in range(8)]
    fits = [CoxSelector(iterations=5).fit(X, y) for X, y in cohorts]
    floored = [(fit, X) for fit, (X, _) in zip(fits, cohorts, strict=True) if "floor" in "".join(fit.notes_)]
    assert len(floored) >= 3
    assert [fit.predict(X).std() for fit, X in floored] == pytest.approx([0.05] * len(floored))


@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize("size", [1, 10, 35])
def test_a_size_is_met_exactly(make_cohort, size, refine):
    assert len(CoxSelector(n_genes=size, refine=refine, iterations=5).fit(*make_cohort()).genes_) == size


def test_dlbcl_with_the_default_budget(dlbcl):
    selector = CoxSelector().fit(dlbcl.X, dlbcl.y)
    assert len(selector.genes_) == 20
    assert selector.search_.evaluations == 25 * 101
    assert selector.steps_["step"].tolist() == ["no genes", "random start", "search", "fill", "swap"]
    start, found = selector.steps_["apparent_log_likelihood"][1:3] / selector.steps_["apparent_log_likelihood"][0]
    assert [start, found] == pytest.approx(selector.search_.history["loss"].iloc[[0, -1]].tolist())
    order = np.random.default_rng(0).permutation(240)
    for X, y in [(dlbcl.X + 10, dlbcl.y), (dlbcl.X.iloc[order, ::-1], dlbcl.y[order])]:
        assert CoxSelector().fit(X, y).genes_ == selector.genes_


def test_aoaga_beats_random_search_on_the_same_pool(dlbcl):
    X, settings = dlbcl.X.iloc[:, :2000], {"n_genes": 20, "penalizer": 4.0, "pool_size": 60, "calibrate": False}
    means = [
        np.mean(
            [
                CoxSelector(name, refine=False, random_state=seed, **settings).fit(X, dlbcl.y).search_.loss
                for seed in range(20)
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


def test_both_engines_choose_the_same_genes(make_cohort):
    X, y = make_cohort(60, 12)
    fits = [CoxSelector(population=5, iterations=4, engine=engine).fit(X, y) for engine in ("fast", "lifelines")]
    assert fits[0].genes_ == fits[1].genes_
    assert fits[0].predict(X) == pytest.approx(fits[1].predict(X), abs=1e-5)


def test_every_optimizer_can_drive_it(make_cohort):
    X, y = make_cohort()
    for optimizer in OPTIMIZERS.values():
        assert set(CoxSelector(optimizer, n_genes=3, iterations=3, calibrate=False).fit(X, y).genes_) == {
            "g0",
            "g1",
            "g2",
        }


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
    separated = CoxSelector().fit(X.assign(clock=-y["time"].argsort().argsort()), y)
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
        (lambda X, y: (X, outcome_array(y["event"] & False, y["time"])), "no events"),
        (lambda X, y: (X, outcome_array(np.arange(120) < 3, y["time"])), "Too few events"),
        (
            lambda X, y: (X, outcome_array(y["event"], y["time"] - (np.arange(120) == 4) * 99)),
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
