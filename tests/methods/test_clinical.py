import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter

from survsel import CoxSelector, InputError, describe
from survsel.cohort.outcome import Outcome

ROLES = {"covariates": ["age", "stage"], "strata": "site", "iterations": 10}


def test_a_gene_that_echoes_a_covariate_or_stratum_is_not_chosen(make_clinical_cohort):
    X, y = make_clinical_cohort()
    noise = np.random.default_rng(1).normal(size=(2, len(X)))
    X = X.assign(echo=X["age"] / 10 - 6 + 0.1 * noise[0], local=(X["site"] == "north") + 0.05 * noise[1])
    genes = CoxSelector(**ROLES).fit(X, y).genes_
    assert set(genes[:2]) == {"g3", "g4"}
    assert not {"echo", "local"} & set(genes)
    assert {"echo", "local"} <= set(CoxSelector().fit(X.drop(columns=["age", "stage", "site"]), y).genes_)


def test_the_adjusted_fit_equals_lifelines(make_clinical_cohort):
    X, y = make_clinical_cohort()
    selector = CoxSelector(n_genes=3, penalizer=0.2, calibrate=False, **ROLES).fit(X, y)
    frame = pd.get_dummies(X[[*selector.genes_, "age", "stage"]], drop_first=True, dtype=float)
    frame = frame.assign(site=X["site"], t=y["time"], e=y["event"])
    model = CoxPHFitter(penalizer=np.array([0.2] * 3 + [0.0] * 3)).fit(frame, "t", "e", strata="site")
    signature = selector.signature_
    ours = [*(signature.coefficients / signature.scales), *(t.coefficient for t in signature.terms if t.level != "I")]
    assert ours == pytest.approx(model.params_.tolist(), abs=1e-4)
    time = 10  # a round time, where the signature keeps Breslow's value
    north = X["site"] == "north"
    expected = model.predict_survival_function(frame[north]).loc[:time].iloc[-1][X.index[north]]
    assert signature.survival(X[north], time)[time].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-3)


def test_the_default_fit_equals_coxph_with_the_gene_score_as_offset(make_clinical_cohort, run_r, tmp_path):
    X, y = make_clinical_cohort()
    selector = CoxSelector(**ROLES).fit(X, y)
    describe(selector, X, y).to_csv(tmp_path)
    code = """library(survival); d <- read.csv("model_data.csv"); d$score <- read.csv("risk_scores.csv")$gene_score
    cat(sprintf("%.12g", c(coef(coxph(Surv(time, event) ~ age + stage + offset(score) + strata(site), d)),
                           coef(coxph(Surv(time, event) ~ age + stage + strata(site), d)))))"""
    terms = [term for term in selector.signature_.terms if term.level != "I"]
    ours = [term.coefficient for term in terms] + [term.coefficient_alone for term in terms]
    assert ours == pytest.approx(list(map(float, run_r(code, tmp_path).split())), abs=1e-5)


def test_forced_genes_count_and_candidates_restrict(make_clinical_cohort):
    X, y = make_clinical_cohort()
    selector = CoxSelector(n_genes=2, include="g20", candidates=["g4", "g5", "g6", "BRCA1"], **ROLES).fit(X, y)
    assert selector.genes_ == ["g20", "g4"]
    assert "BRCA1" in selector.notes_[0]


@pytest.mark.parametrize("level", ["0", "IV"], ids=["as the reference", "as another level"])
def test_a_level_without_deaths_is_named_and_stays_finite(make_clinical_cohort, level):
    X, y = make_clinical_cohort()
    X.loc[X.index[~y["event"] & (y["time"] > 10)][:3], "stage"] = level
    selector = CoxSelector(**ROLES).fit(X, y)
    assert set(selector.genes_[:2]) == {"g3", "g4"}
    assert f"stage = {level}" in " ".join(selector.notes_)
    assert np.abs(selector.predict(X)).max() < 8


def test_missing_covariates_take_the_training_average(make_clinical_cohort):
    X, y = make_clinical_cohort()
    X.loc[X.index[:5], ["age", "stage"]] = np.nan
    selector = CoxSelector(**ROLES).fit(X, y)
    assert "age is missing for 5" in selector.notes_[0]
    assert selector.predict(X[:5]) == pytest.approx(selector.signature_.gene_score(X[:5]))


def test_unusable_clinical_values_are_named(make_clinical_cohort):
    X, y = make_clinical_cohort()
    with pytest.raises(InputError, match="site is missing for patients P0-3"):
        CoxSelector(**ROLES).fit(X.assign(site=X["site"].drop("P0-3")), y)
    with pytest.raises(InputError, match="cannot support"):
        CoxSelector(**ROLES).fit(X.assign(stage=X.index), y)
    with pytest.raises(InputError, match="age cannot be a predictor"):
        CoxSelector(**ROLES).fit(
            X.assign(age=y["time"].argsort().argsort()), Outcome(y["event"], y["time"].argsort().argsort()).as_array()
        )
    signature = CoxSelector(**ROLES).fit(X, y).signature_
    with pytest.raises(InputError, match="stage has the levels V"):
        signature.predict(X.assign(stage="V"))
    with pytest.raises(InputError, match="strata east"):
        signature.survival(X.assign(site="east"), 5)
