"""Other people's estimators and splitters in `validate`, and ours in their tools."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sksurv import metrics
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.svm import FastSurvivalSVM

from survsel import CoxSelector, InputError, Signature, validate

RIDGE = make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis(alpha=5.0))
GROUPS = np.arange(120) // 4


@pytest.mark.parametrize("estimator", [RIDGE, CoxSelector(n_genes=4, refine=False, iterations=2, random_state=3)])
@pytest.mark.parametrize(
    "splits",
    [{"cv": 3}, {"cv": ShuffleSplit(3, test_size=0.3, random_state=1)}, {"cv": GroupKFold(3), "groups": GROUPS}],
)
def test_harrells_c_equals_cross_val_score(make_cohort, estimator, splits):
    X, y = make_cohort()
    result = validate(estimator, X, y, baselines=None, n_jobs=1, **splits)
    assert result.harrell_c.estimate == pytest.approx(cross_val_score(estimator, X, y, **splits).mean())


def test_preprocessing_runs_inside_the_folds(make_cohort):
    def follow_up_correlation(values, outcome):
        return np.abs(np.corrcoef(values.T, outcome["time"].argsort().argsort())[-1, :-1])

    pipeline = make_pipeline(SelectKBest(follow_up_correlation, k=10), CoxPHSurvivalAnalysis(alpha=1.0))
    held_out = []
    for seed in range(8):
        X, y = make_cohort(80, 300, (), seed)
        result = validate(pipeline, X, y, repeats=1, baselines=None, n_jobs=1)
        assert result.selector.score(X, y) > 0.65
        held_out.append(result.harrell_c.estimate)
    assert np.mean(held_out) == pytest.approx(0.5, abs=0.05)


def test_a_pipeline_may_code_its_own_text_columns(make_clinical_cohort):
    coding = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    result = validate(make_pipeline(coding, RIDGE), *make_clinical_cohort(), repeats=1, n_jobs=1)
    assert result.harrell_c.estimate > 0.7
    assert (result.signature, result.genes) == (None, [])
    assert {"lasso", "random"} <= set(result.differences["method"])


def test_what_a_method_cannot_give_is_left_out(make_cohort, tmp_path):
    X, y = make_cohort()
    predicts_time = FastSurvivalSVM(rank_ratio=0.0, fit_intercept=True, random_state=0, max_iter=100)
    result = validate(predicts_time, X, y, cv=3, baselines=None, n_jobs=1)
    assert result.harrell_c.estimate == pytest.approx(cross_val_score(predicts_time, X, y, cv=3).mean())
    assert "brier" not in set(result.summary.query("method == 'survsel'")["metric"])
    assert not {"genes", "calibration", "decision_curve"} & set(result.tables)
    result.to_csv(tmp_path)
    assert (tmp_path / "roc.csv").exists()


def test_a_pipeline_that_ends_in_the_selector_names_its_genes(make_cohort):
    pipeline = make_pipeline(StandardScaler(), CoxSelector(n_genes=3))
    assert validate(pipeline, *make_cohort(), cv=3, baselines=None, n_jobs=1).genes == ["g0", "g1", "g2"]


def test_rivals_of_every_kind_are_paired_on_the_same_splits(make_cohort):
    X, y = make_cohort()
    formula, cv = Signature.from_coefficients({"g0": 1.0, "g1": -1.0}), KFold(3)
    rivals = {"ridge pipeline": RIDGE, "published": formula, "index": "ipi", "l1": "lasso"}
    result = validate(CoxSelector(), X.assign(ipi=X["g2"].round()), y, cv=cv, baselines=rivals, n_jobs=1)
    figures = result.summary.query("metric == 'harrell_c'").set_index("method")["estimate"]

    def mean_c(risk):
        return np.mean(
            [metrics.concordance_index_censored(y["event"][r], y["time"][r], risk[r])[0] for _, r in cv.split(X)]
        )

    assert figures["published"] == pytest.approx(mean_c((X["g0"] - X["g1"]).to_numpy()))
    assert figures["index"] == pytest.approx(mean_c(X["g2"].round().to_numpy()))
    assert figures["ridge pipeline"] == pytest.approx(
        cross_val_score(RIDGE, X.assign(ipi=X["g2"].round()), y, cv=cv).mean()
    )
    gaps = result.differences.query("metric == 'harrell_c'").set_index("method")["estimate"]
    assert gaps[list(rivals)].tolist() == pytest.approx((figures["survsel"] - figures[list(rivals)]).tolist())
    assert "ipi" not in result.genes


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"cv": [(np.arange(90), np.arange(80, 120))]}, "both sides"),
        ({"cv": StratifiedKFold(3), "groups": np.arange(120) % 7}, "both sides"),
        ({"groups": GROUPS[1:]}, "one label for each"),
        ({"baselines": {"survsel": RIDGE}}, "name of its own"),
        ({"baselines": {"mine": 3}}, "fit, predict"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_splits_and_rivals_that_would_mislead_are_refused(make_cohort, settings, cause):
    with pytest.raises(InputError, match=cause):
        validate(CoxSelector(), *make_cohort(), **settings)


def test_a_rival_that_saw_these_patients_is_refused(make_cohort):
    X, y = make_cohort()
    with pytest.raises(InputError, match="trained on some of these patients"):
        validate(CoxSelector(), X, y, baselines={"old": CoxSelector().fit(X, y).signature_})


def test_groups_stay_together_in_the_default_folds(make_cohort):
    X, y = make_cohort()

    class Spy(CoxPHSurvivalAnalysis):
        def fit(self, X, y):
            assert set(pd.Series(GROUPS, make_cohort()[0].index)[X.index].value_counts()) == {4}
            return super().fit(X, y)

    assert validate(Spy(alpha=5.0), X, y, groups=GROUPS, baselines=None, n_jobs=1).settings.grouped


def test_survival_functions_serve_scikit_survivals_scorers(make_cohort):
    (X, y), (new, new_y) = make_cohort(300), make_cohort(60, seed=1)
    new, new_y = new[new_y["time"] < y["time"].max()], new_y[new_y["time"] < y["time"].max()]
    selector, times = CoxSelector().fit(X, y), np.array([0.2, 0.5, 1.0])
    expected = selector.signature_.survival(new, times).to_numpy()
    curves = selector.predict_survival_function(new)
    assert np.array([curve(times) for curve in curves]) == pytest.approx(expected)
    assert curves[0](0) == 1
    assert selector.predict_survival_function(new, return_array=True)[3] == pytest.approx(
        curves[3](selector.unique_times_)
    )
    scorer = metrics.as_integrated_brier_score_scorer(CoxSelector(), times).fit(X, y)
    assert -scorer.score(new, new_y) == pytest.approx(metrics.integrated_brier_score(y, new_y, expected, times))
    assert metrics.as_concordance_index_ipcw_scorer(CoxSelector(), tau=1.0).fit(X, y).score(new, new_y) > 0.7


def test_coefficients_and_cumulative_hazards_are_as_in_scikit_survival(make_cohort):
    X, y = make_cohort()
    X = X * np.linspace(0.5, 3, 40)
    ours = CoxSelector(n_genes=3, penalizer=0, calibrate=False).fit(X, y)
    theirs = CoxPHSurvivalAnalysis(ties="efron").fit(ours.transform(X), y)
    assert ours.coef_[ours.get_support()] == pytest.approx(theirs.coef_, abs=1e-4)
    assert not ours.coef_[~ours.get_support()].any()
    pairs = zip(
        ours.predict_cumulative_hazard_function(X),
        theirs.predict_cumulative_hazard_function(ours.transform(X)),
        strict=True,
    )
    assert all(one(1.0) == pytest.approx(other(1.0), rel=0.01) for one, other in pairs)
