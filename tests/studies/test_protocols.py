import numpy as np
import pytest
from lifelines import CoxPHFitter
from sklearn.datasets import load_wine

from data_loaders.published.catalogue import CATALOGUE
from survsel import InputError, compare, reproduce
from survsel.studies.protocols import EXPERIMENTS, paper_datasets, published_figures
from survsel.studies.trials import ScaledRidgeLoss


@pytest.mark.parametrize(("name", "count"), [("ewees2021-uci", 20), ("ewees2021-cox", 2), ("ibrahim2021-uci", 18)])
def test_an_experiment_has_the_data_and_methods_of_its_paper(name, count):
    assert len(paper_datasets(name)) == count
    assert set(paper_datasets(name)) <= set(CATALOGUE)
    assert set(EXPERIMENTS[name].optimizers.split(",")) == set(published_figures(name)["optimizer"])


def test_the_papers_protocol_finds_signal_in_noise_and_the_honest_one_does_not():
    X, y = np.random.default_rng(0).normal(size=(100, 30)), np.arange(100) % 2
    study = reproduce("ibrahim2021-uci", {"noise": (X, y)}, runs=3)
    assert study.leak["paper_protocol_accuracy"].mean() > 0.8
    assert study.leak["honest_accuracy"].mean() < 0.6
    assert study.published.empty
    runs = study.rows("runs", protocol="paper")
    assert set(runs["metric"]) == {"apparent_accuracy"}
    np.testing.assert_allclose(runs["fitness"], 0.9 * (1 - runs["score"]) + 0.1 * runs["n_selected"] / 30)
    assert set(study.rows("runs", optimizer="efoaoa")["evaluations"]) == {20 * 51}


def test_ewees_fitness_is_the_rmse_on_a_quarter_of_the_rows():
    X, y = load_wine(return_X_y=True)
    study = reproduce("ewees2021-uci", {"wdbc": (X[:, :3], y == 1)}, runs=1)
    runs = study.rows("runs", protocol="paper")
    np.testing.assert_allclose(runs["fitness"] ** 2, 1 - runs["score"], atol=1e-12)
    np.testing.assert_allclose(runs["score"] * 44, (runs["score"] * 44).round())
    row = study.rows("published", optimizer="aoaga", measure="fitness_mean").iloc[0]
    assert (row["ours"], row["published"], row["table"]) == (runs["fitness"].iloc[0], 0.0968, 2)
    assert set(study.published["protocol"]) == {"paper"}
    beside = study.rows("published", optimizer="aoaga").set_index("measure")[["ours", "published", "table"]]
    assert beside.loc["accuracy_mean"].tolist() == [runs["score"].iloc[0], 0.9905, 6]
    assert beside.loc["n_selected_mean"].tolist() == [runs["n_selected"].iloc[0], 10.5, 7]
    assert {"aoa-code", "random"} < set(runs["optimizer"])


def test_the_cox_experiment_has_no_size_limit(make_cohort):
    study = reproduce("ewees2021-cox", {"lung": make_cohort(patients=30, genes=150)}, runs=1)
    assert set(study.runs["metric"]) == {"held_out_c"}
    assert study.rows("runs", optimizer="random")["n_selected"].item() > 40
    assert set(study.rows("published", measure="fitness_mean")["flag"]) == {"other_scale"}


def test_length_pays_under_a_fixed_ridge_and_not_under_a_scaled_one(make_cohort):
    cohorts = {"lung": make_cohort(patients=30, genes=40)}
    study = reproduce("ewees2021-cox-scaled", cohorts, runs=1)
    assert (study.runs["fitness"] < study.runs["fitness_all_features"]).all()
    assert "does not gain by its length" in study.method()
    X, y = make_cohort(patients=30, genes=3000)
    fixed = compare({"lung": (X, y)}, "ga", 1, iterations=2, max_features=None)
    assert (fixed.runs["fitness"] > fixed.runs["fitness_all_features"]).all()
    assert f"a fitness of {fixed.runs['fitness_all_features'][0]:.4f}" in fixed.findings()[-1]


def test_the_scaled_ridge_equals_lifelines_and_is_blind_to_copies(make_cohort):
    X, y = make_cohort(genes=10)
    values, mask = X.to_numpy(), np.arange(10) < 3
    loss = ScaledRidgeLoss(values, y, 8.0, 0.9)
    table = X.loc[:, mask].assign(time=y["time"], event=y["event"])
    model = CoxPHFitter(penalizer=8 * y["event"].mean() * 0.3).fit(table, "time", "event")
    null = CoxPHFitter().fit(table[["time", "event"]], "time", "event")
    assert loss(mask) == pytest.approx(0.9 * model.log_likelihood_ / null.log_likelihood_ + 0.1 * 0.3)
    assert loss.risk(mask, values) == pytest.approx(model.predict_log_partial_hazard(table).to_numpy(), abs=1e-3)
    once, twice = ScaledRidgeLoss(np.tile(values, 2), y, 8.0, 1.0)(np.array([[*mask, *mask & False], [*mask, *mask]]))
    assert once == pytest.approx(twice)


def test_the_wrong_experiment_or_kind_of_data_is_refused(make_cohort):
    with pytest.raises(InputError, match="ewees2021-cox"):
        reproduce("ewees", {})
    with pytest.raises(InputError, match="needs class labels"):
        reproduce("ewees2021-uci", {"cohort": make_cohort()})
