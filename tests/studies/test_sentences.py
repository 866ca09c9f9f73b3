import numpy as np
import pytest
from sklearn.datasets import load_wine

from survsel import compare
from survsel.studies.results import Study
from survsel.studies.tables import study_tables


def planted(fitness, datasets=("one",)):
    """A study with this fitness in each run, in which the optimizers take turns to predict best."""
    records = [
        {
            "dataset": dataset,
            "protocol": "honest",
            "optimizer": optimizer,
            "run": run,
            "fitness": value,
            "metric": "held_out_accuracy",
            "score": (place + run) % len(fitness),
            "n_selected": 1,
            "selected": ["a"],
            "history": {"evaluations": [1], "loss": [value]},
        }
        for dataset in datasets
        for place, (optimizer, values) in enumerate(fitness.items())
        for run, value in enumerate(values)
    ]
    return Study("Planted", {}, study_tables(records))


def test_a_lead_counts_only_against_those_it_clearly_beats():
    study = planted({"ga": [1, 2] * 5 + [1] * 2, "aoa": [1.5] * 12, "random": [3] * 12})
    assert study.verdict() == (
        "Searching (apparent fitness): ga leads; by Holm-adjusted Wilcoxon tests, ga is clearly ahead of random "
        "search (p = 0.00098). "
        "Predicting (held-out score): the optimizers are level."
    )
    assert "ga leads, but by no more than chance" in planted({"ga": [1, 1, 3] * 4, "random": [2] * 12}).verdict()


@pytest.mark.parametrize(
    ("runs", "datasets", "words"),
    [(1, "a", "too few runs to rank"), (5, "a", "5 runs are too few"), (9, "abc", "3 data sets are too few")],
)
def test_winning_a_handful_of_blocks_does_not_count(runs, datasets, words):
    verdict = planted({"ga": [1] * runs, "random": [2] * runs}, datasets).verdict()
    assert words in verdict
    assert "clearly" not in verdict


def test_winning_six_runs_counts():
    assert "ga is clearly ahead of random search (p = 0.031)." in planted({"ga": [1] * 6, "random": [2] * 6}).verdict()
    behind = planted({"ga": [3] * 6, "random": [2] * 6}).verdict()
    assert "random search leads; by Holm-adjusted Wilcoxon tests, ga is clearly behind random search" in behind


def test_five_runs_decide_nothing_however_many_optimizers_there_are():
    verdict = planted({name: [place] * 5 for place, name in enumerate(["aoa", "ga", "pso", "random"])}).verdict()
    assert "clearly" not in verdict
    assert verdict.endswith("Use at least 7.")


def test_the_verdict_claims_what_its_table_shows():
    rng, claims = np.random.default_rng(0), []
    for _ in range(12):
        study = planted({name: rng.normal(rng.uniform(0, 2), size=12) for name in ["aoa", "ga", "random"]})
        shown = study.rows("head_to_head", measure="fitness")["p_holm"]
        claims.append(study.verdict().split("Predicting")[0].count("(p = "))
        assert claims[-1] == (shown < 0.05).sum()
    assert set(claims) == {0, 1, 2}


def test_the_method_names_what_was_minimised(make_cohort):
    datasets = {"wine": load_wine(return_X_y=True), "cohort": make_cohort()}
    study = compare(datasets, "aoa", 1, population=4, max_evaluations=9, ridge=3, weight=0.8, n_neighbors=np.int64(7))
    for words in [
        "population of 4 and 9 evaluations",
        "it minimised the ratio of the ridge-penalised Cox partial log-likelihood",
        "at most 20 genes",
        "3 times the number of events",
        "0.8 times the leave-one-out error rate of a 7-nearest-neighbour",
        "plus 0.2 times the share of features kept, over lists of any length",
    ]:
        assert words in study.method()
    assert study.verdict() in repr(study)
    assert not hasattr(study, "leak")
