import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
from scipy import stats
from sklearn.datasets import load_wine

from survsel import InputError, compare
from survsel.optimizers import AOA
from survsel.studies.trials import split_rows
from survsel.workers import child_seeds

WINE = {"wine": load_wine(return_X_y=True)}
QUICK = {"population": 6, "iterations": 5}


@given(st.lists(st.integers(0, 3), min_size=8, max_size=200), st.sampled_from([0.2, 0.25, 0.3]), st.integers(0, 999))
def test_a_split_shares_out_each_class(classes, share, seed):
    classes = np.array(classes)
    train, test = split_rows(classes, share, seed)
    assert sorted([*train, *test]) == list(range(len(classes)))
    assert len(test) == round(share * len(classes))
    due = np.bincount(classes, minlength=4) * len(test) / len(classes)
    assert np.abs(np.bincount(classes[test], minlength=4) - due).max() < 1


def test_a_survival_run_equals_lifelines_on_the_same_split(make_cohort):
    X, y = make_cohort()
    study = compare({"cohort": (X, y)}, "ga", runs=1, max_features=3)
    genes = study.rows("features", optimizer="ga")["feature"].tolist()
    assert genes == ["g0", "g1", "g2"]
    train, test = split_rows(y["event"], 0.3, child_seeds(child_seeds(0, 1)[0], 2)[0])
    table = X[genes].assign(time=y["time"], event=y["event"])
    model = CoxPHFitter(penalizer=8 * y["event"][train].mean()).fit(table.iloc[train], "time", "event")
    null = CoxPHFitter().fit(table.iloc[train][["time", "event"]], "time", "event")
    held_out = concordance_index(y["time"][test], -model.predict_partial_hazard(table.iloc[test]), y["event"][test])
    run = study.runs.iloc[0]
    assert (run["metric"], run["score"]) == ("held_out_c", pytest.approx(held_out))
    assert run["fitness"] == pytest.approx(model.log_likelihood_ / null.log_likelihood_)


def test_survival_has_a_size_limit_unless_it_is_lifted(make_cohort):
    cohorts = {"cohort": make_cohort(genes=200)}
    assert set(compare(cohorts, "ga", 1, **QUICK).runs["n_selected"]) == {20}
    assert compare(cohorts, "ga", 1, max_features=None, **QUICK).runs["n_selected"].min() > 50


def test_a_copy_of_the_time_and_repeats_of_patients_change_nothing_but_the_warnings(make_cohort):
    X, y = make_cohort(genes=200)
    clean = compare({"cohort": (X, y)}, "ga", 1, **QUICK)
    leaky = pd.concat([X, X[:30].rename(index="copy-{}".format)]).assign(g200=np.r_[y["time"], y["time"][:30]])
    datasets = {"cohort": (leaky, np.r_[y, y[:30]])}
    study = compare(datasets, "ga", 1, **QUICK)
    pd.testing.assert_frame_equal(study.runs.drop(columns="seconds"), clean.runs.drop(columns="seconds"))
    assert clean.warnings == []
    assert "g200" in repr(study)
    assert "30 patients had several samples" in repr(study)
    forced = compare(datasets, "ga", 1, as_genes="g200", replicates="separate", **QUICK)
    assert set(forced.runs["n_features"]) == {201}
    assert "30 patients had several samples" not in repr(forced)


def test_tables_agree_with_the_runs():
    study = compare(WINE, ["ga", "aoa"], 6, **QUICK)
    assert study.summary["optimizer"].tolist() == ["ga", "aoa", "random"]
    fitness, score = (study.runs.pivot(index="run", columns="optimizer", values=name) for name in ("fitness", "score"))
    row, ga = study.summary.iloc[0], fitness["ga"].to_numpy()
    assert row["fitness_mean":"fitness_std"].tolist() == pytest.approx([ga.mean(), ga.min(), ga.max(), ga.std(ddof=1)])
    assert study.rows("convergence", optimizer="ga")["fitness_mean"].iloc[-1] == pytest.approx(ga.mean())
    assert study.rows("features", optimizer="ga")["frequency"].sum() == pytest.approx(row["n_selected_mean"])
    assert study.rows("friedman", measure="fitness")["p_value"].item() == pytest.approx(
        stats.friedmanchisquare(*fitness.round(12).to_numpy().T).pvalue
    )
    ranks = study.rows("ranks", measure="score").set_index("optimizer")["mean_rank"]
    assert ranks.to_dict() == pytest.approx(score.rank(axis=1, ascending=False).mean().to_dict())
    assert study.rows("head_to_head", measure="score", rival="aoa")["wins"].item() == (score["ga"] > score["aoa"]).sum()
    assert (study.runs.groupby("run")["score_all_features"].nunique() == 1).all()  # the splits are shared


def test_across_data_sets_each_is_one_block(make_cohort):
    study = compare(WINE | {"cohort": make_cohort()}, "aoa", 3, **QUICK)
    assert study.rows("friedman", measure="score").set_index("dataset")["blocks"].to_dict() == {
        "(all)": 2,
        "wine": 3,
        "cohort": 3,
    }


def test_budgets_are_equal_in_iterations_or_in_evaluations():
    assert compare(WINE, "tlbo", 1, **QUICK).runs["evaluations"].tolist() == [66, 36]
    study = compare(WINE, ["tlbo", "hho"], 3, population=6, max_evaluations=100)
    assert set(study.runs["evaluations"]) == {100}
    assert set(study.convergence.groupby("optimizer")["evaluations_mean"].last()) == {100}


def test_results_depend_on_neither_workers_nor_company(make_cohort):
    alone = compare(WINE, [AOA(alpha=3)], 3, **QUICK).runs
    together = compare({"cohort": make_cohort()} | WINE, ["ga", AOA(alpha=3)], 4, n_jobs=2, **QUICK).runs
    shared = together.query("dataset == 'wine' and optimizer != 'ga' and run <= 3").reset_index(drop=True)
    pd.testing.assert_frame_equal(alone.drop(columns="seconds"), shared.drop(columns="seconds"), check_exact=True)


def test_the_notebook_view_keeps_names_as_text():
    page = compare({"<b>wine</b>": WINE["wine"]}, "aoa", 2, **QUICK)._repr_html_()
    assert "&lt;b&gt;wine" in page
    assert "<b>" not in page
    assert "Held-out accuracy" in page


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"datasets": WINE["wine"]}, "must map"),
        ({"datasets": WINE | {"flat": (np.eye(9), [1] * 9)}}, "flat: There is only one class"),
        ({"optimizers": ["aoa", "AOA"]}, "aoa repeats"),
        ({"optimizers": []}, "at least one"),
        ({"optimizers": ["aoa", "tlbo"], "population": 1}, "tlbo needs a population"),
        ({"runs": 0}, "runs"),
        ({"test_share": 1}, "test_share"),
        ({"max_features": "few"}, "max_features"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_stored(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        compare(**{"datasets": WINE, "folder": tmp_path} | settings)
    assert not list(tmp_path.iterdir())
