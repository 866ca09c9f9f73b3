import numpy as np
import pandas as pd
import pytest

from data_loaders import load
from survsel import CoxSelector, InputError, apply


@pytest.fixture(scope="module")
def trained(make_cohort):
    X, y = make_cohort(150)
    X.index = [f"TCGA-AB-{row:04}-01A" for row in range(150)]
    return CoxSelector(n_genes=8).fit(X + 8, y).signature_, X + 8, y


@pytest.fixture
def new(make_cohort):
    X, y = make_cohort(100, seed=1)
    return X + 8, y


def test_chop_to_rchop_equals_r(run_r, tmp_path):
    chop, rchop = load("chop"), load("rchop")
    result = apply(CoxSelector().fit(chop.X, chop.y).signature_, rchop.X, rchop.y)
    result.to_csv(tmp_path)
    code = """library(survival); d <- read.csv("risk_scores.csv"); y <- Surv(d$time, d$event)
    high <- d$risk_group == "high"
    cat(sprintf("%.12g", c(concordance(y ~ d$risk, reverse = TRUE)$concordance, survdiff(y ~ high)$chisq,
        summary(coxph(y ~ high))$conf.int[c(1, 3, 4)], exp(coef(coxph(y ~ scale(d$risk)))))))"""
    ratios = result.tables["hazard_ratios"]
    ours = [
        result.summary["estimate"][0],
        result.tables["tests"]["statistic"][0],
        *ratios.iloc[0, 1:4],
        ratios.iloc[1, 1],
    ]
    assert ours == pytest.approx(list(map(float, run_r(code, tmp_path).split())), rel=1e-6)
    assert ours[0] >= 0.60
    assert set(result.summary["evaluation"]) == {"external"}


def test_the_adjusted_hazard_ratio_equals_r(make_clinical_cohort, run_r, tmp_path):
    signature = CoxSelector(covariates=["age", "stage"], strata="site").fit(*make_clinical_cohort()).signature_
    X, y = make_clinical_cohort(seed=1)
    result = apply(signature, X, y)
    X.assign(score=signature.gene_score(X), time=y["time"], event=y["event"] * 1).to_csv(tmp_path / "d.csv")
    code = """library(survival); d <- read.csv("d.csv")
    cat(sprintf("%.12g", exp(coef(coxph(Surv(time, event) ~ scale(score) + age + stage + strata(site), d))[1])))"""
    assert result.tables["hazard_ratios"]["hazard_ratio"][2] == pytest.approx(float(run_r(code, tmp_path)), rel=1e-6)
    assert result.differences.query("method == 'clinical'")["lower"].iloc[0] > 0


def test_one_patient_gets_the_score_it_has_in_the_cohort(trained, new):
    everyone = apply(trained[0], new[0], times=[1]).tables["risk_scores"]
    alone = apply(trained[0], new[0].iloc[[5], ::-1], times=[1]).tables["risk_scores"]
    assert alone.iloc[0].equals(everyone.iloc[5].rename(0))
    assert np.isnan(apply(trained[0], new[0][:1], new[1][:1]).summary["estimate"][0])


def test_missing_genes_are_refused_by_name_unless_allowed(trained, new):
    signature, X = trained[0], new[0]
    for lacking in (X.drop(columns="g1"), X.assign(g1=np.nan)):
        with pytest.raises(InputError, match="genes: g1"):
            apply(signature, lacking)
        risk = apply(signature, lacking, allow_missing=True).tables["risk_scores"]["risk"]
        assert risk.to_numpy() == pytest.approx(signature.predict(X.assign(g1=trained[1]["g1"].mean())))


@pytest.mark.parametrize("change", [lambda X: 2**X, lambda X: X - 8, lambda X: (X - 8) / 5 + 8])
def test_another_scale_stops_for_a_choice(trained, new, change):
    signature, (X, y) = trained[0], new
    with pytest.raises(InputError, match="--scaling cohort"):
        apply(signature, change(X), y)
    chosen = change(X)[signature.genes]
    expected = (chosen - chosen.mean()) / chosen.std() @ signature.coefficients
    assert apply(signature, change(X), y, scaling="cohort").tables["risk_scores"]["risk"].tolist() == pytest.approx(
        expected.tolist()
    )


def test_one_risk_group_still_gives_c_and_auc(trained, new):
    signature, (X, y) = trained[0], new
    result = apply(signature, X.assign(g0=X["g0"] + 20), y, scaling="training")
    assert set(result.tables["risk_scores"]["risk_group"]) == {"high"}
    assert (result.summary.query("metric in ['harrell_c', 'auc']")["estimate"] > 0.7).all()
    assert "one risk group" in result.tables["tests"]["note"][0]


@pytest.mark.parametrize(
    "disguise",
    [
        lambda X: X.reset_index(drop=True).astype("float32"),
        lambda X: (X * 1.01).rename(index=lambda name: name[:12].replace("-", ".")),
    ],
    ids=["renamed", "renormalised"],
)
def test_training_patients_are_never_called_external(trained, new, disguise):
    signature, X, y = trained
    mixed, outcomes = pd.concat([disguise(X[:20]), new[0]]), np.concatenate([y[:20], new[1]])
    result = apply(signature, mixed, outcomes)
    assert result.tables["risk_scores"]["in_training"].tolist() == [True] * 20 + [False] * 100
    assert set(result.summary["evaluation"]) == {"apparent"}
    assert result.summary["lower"].isna().all()
    assert not {"tests", "hazard_ratios", "kaplan_meier"} & set(result.tables)
    assert apply(signature, mixed, outcomes, drop_shared=True).summary.equals(apply(signature, *new).summary)


def test_cohorts_that_both_count_their_patients_from_one_are_distinct(make_cohort, new):
    X, y = make_cohort(100)
    signature = CoxSelector().fit((X + 8).set_axis(new[0].index), y).signature_
    assert apply(signature, *new).evaluation == "external"
