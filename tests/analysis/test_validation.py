import numpy as np
import pandas as pd
import pytest
from sksurv.metrics import concordance_index_censored

from data_loaders import load
from survsel import CoxSelector, InputError, validate
from survsel.metrics.folds import repeated_folds
from survsel.workers import child_seeds

QUICK = CoxSelector(iterations=3)


def harrell(table, method="survsel"):
    return table.query("metric == 'harrell_c'").set_index("method").loc[method]


def test_the_figures_are_those_of_a_loop_by_hand(make_cohort):
    X, y = make_cohort(100, 60, (0.5, 0.5))
    result = validate(QUICK, X, y, folds=3, repeats=2, random_state=4, n_jobs=1, baselines=None)
    scores, lists, percentile = [], [], np.zeros(100)
    for train, test, seed in repeated_folds(y["event"], 3, child_seeds(4, 4)[2:]):
        fitted = CoxSelector(iterations=3, random_state=seed).fit(X.iloc[train], y[train])
        risk = fitted.predict(X)
        scores.append(concordance_index_censored(y["event"][test], y["time"][test], risk[test])[0])
        lists.append(fitted.genes_)
        percentile[test] += 100 * (risk[test, None] > risk[train]).mean(axis=1) / 2
    assert harrell(result.summary).estimate == pytest.approx(np.mean(scores))
    assert result.tables["risk_scores"]["held_out_risk"].to_numpy() == pytest.approx(percentile)
    frequencies = [np.mean([gene in genes for genes in lists]) for gene in result.selector.genes_]
    assert result.tables["genes"]["frequency"].tolist() == pytest.approx(frequencies)
    assert not hasattr(QUICK, "genes_")


def test_workers_change_nothing(make_cohort):
    X, y = make_cohort(80, 2000)
    alone, shared = (validate(QUICK, X, y, 3, 1, n_jobs=jobs, permutations=2) for jobs in (1, 2))
    for name, table in alone.tables.items():
        pd.testing.assert_frame_equal(table, shared.tables[name], check_exact=True)


def test_shuffled_outcomes_score_one_half_and_are_called_chance():
    data, figures, admitted = load("nsbcd"), [], 0
    for seed in range(36):
        y = np.random.default_rng(seed).permutation(data.y)
        result = validate(CoxSelector(iterations=1, calibrate=False), data.X, y, 3, 1, seed, 1, baselines=None)
        figures.append(harrell(result.summary))
        admitted += "no better than chance" in str(result)
    assert np.mean([figure.estimate for figure in figures]) == pytest.approx(0.5, abs=0.03)
    assert np.mean([figure.lower < 0.5 < figure.upper for figure in figures]) >= 0.9
    assert admitted >= 34


def test_baselines_are_paired_on_the_same_folds(make_cohort):
    result = validate(QUICK, *make_cohort(120, 150), 3, 1, n_jobs=1, baselines="all")
    by_fold = result.tables["folds"].pivot(index="fold", columns="method", values="harrell_c")
    for method in ("lasso", "elastic_net", "univariate", "ridge", "random"):
        assert harrell(result.differences, method).estimate == pytest.approx(
            (by_fold["survsel"] - by_fold[method]).mean()
        )
    assert harrell(result.summary, "lasso").estimate > 0.75
    assert harrell(result.summary, "random").estimate == pytest.approx(0.5, abs=0.05)
    assert "It is better than random lists" in " ".join(result.findings)
    curve = result.tables["size_curve"].set_index("n_genes")["estimate"]
    assert curve[1] < curve[2] < curve[3] > curve[20] - 0.01


def test_covariates_reach_every_method(make_clinical_cohort):
    X, y = make_clinical_cohort()
    X.loc["P0-0", "stage"] = "rare"
    selector = CoxSelector(iterations=3, covariates=["age", "stage"], strata="site")
    result = validate(selector, X, y, 3, 1, n_jobs=1, baselines="all")
    clinical = harrell(result.summary, "clinical").estimate
    assert clinical > 0.62
    assert harrell(result.differences, "clinical").lower > 0
    assert (result.summary.query("metric == 'harrell_c'")["estimate"] >= clinical).all()
    assert "levels rare" in " ".join(result.notes)


def test_permutation_keeps_covariates_with_the_outcome(make_clinical_cohort):
    X, y = make_clinical_cohort(150)
    original, selector = X.copy(), CoxSelector(iterations=1, covariates=["age", "stage"], strata="site")
    result = validate(selector, X, y, 2, 1, n_jobs=1, baselines=None, permutations=9)
    assert result.p_values["harrell_c"] == 0.1
    clinical = harrell(result.summary, "clinical").estimate
    assert result.tables["permutations"]["harrell_c"].mean() == pytest.approx(clinical, abs=0.04)
    assert X.equals(original)


def test_few_events_ties_and_time_zero(make_cohort):
    X, y = make_cohort(30, 20, time_step=0.5)
    y["event"][np.flatnonzero(y["event"])[7:]] = False
    summary = validate(QUICK, X, y, n_jobs=1).summary
    assert np.isfinite(harrell(summary).estimate)
    assert summary.loc[summary["estimate"].isna(), "note"].notna().all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"folds": 1}, "folds"),
        ({"folds": 100}, "Too few events"),
        ({"times": [-1]}, "not negative"),
        ({"baselines": "x"}, "lasso"),
    ],
)
def test_bad_settings_are_refused(make_cohort, options, cause):
    with pytest.raises(InputError, match=cause):
        validate(QUICK, *make_cohort(), **options)


def test_a_patient_with_two_rows_is_refused(make_cohort):
    X, y = make_cohort()
    with pytest.raises(InputError, match="P0-1 is there 2 times"):
        validate(QUICK, X.rename(index={"P0-2": "P0-1"}), y)


@pytest.mark.parametrize("name", ["dlbcl", "lung"])
def test_the_papers_cohorts_give_a_short_list_that_predicts(request, name):
    if name == "lung":
        request.getfixturevalue("shared_data")
    data = load(name)
    result = validate(CoxSelector(), data.X, data.y, n_jobs=1, baselines=None)
    assert len(result.selector.genes_) <= 20
    assert 0.56 < harrell(result.summary).estimate < 0.72


def test_a_long_permutation_test_gives_the_same_shuffles_in_processes(make_cohort, monkeypatch):
    monkeypatch.setattr("survsel.analysis.validation._FOLDS_WORTH_PROCESSES", 1)
    settings = {"folds": 2, "repeats": 1, "baselines": [], "permutations": 3}
    one, two = (validate(CoxSelector(), *make_cohort(), n_jobs=jobs, **settings) for jobs in (1, 2))
    assert one.tables["permutations"].equals(two.tables["permutations"])
