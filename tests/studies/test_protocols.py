import numpy as np
import pytest
from sklearn.datasets import load_wine

from data_loaders.published.catalogue import CATALOGUE
from survsel import InputError, reproduce
from survsel.studies.protocols import EXPERIMENTS, paper_datasets, published_figures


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
    assert study.published["measure"].str.startswith("fitness").all()
    assert {"aoa-code", "random"} < set(runs["optimizer"])


def test_the_cox_experiment_has_no_size_limit(make_cohort):
    study = reproduce("ewees2021-cox", {"lung": make_cohort(patients=30, genes=150)}, runs=1)
    assert set(study.runs["metric"]) == {"held_out_c"}
    assert study.rows("runs", optimizer="random")["n_selected"].item() > 40
    assert set(study.rows("published", measure="fitness_mean")["flag"]) == {"other_scale"}


def test_the_wrong_experiment_or_kind_of_data_is_refused(make_cohort):
    with pytest.raises(InputError, match="ewees2021-cox"):
        reproduce("ewees", {})
    with pytest.raises(InputError, match="needs class labels"):
        reproduce("ewees2021-uci", {"cohort": make_cohort()})
