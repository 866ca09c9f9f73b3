import numpy as np
import pandas as pd
import pytest

from data_loaders import load
from survsel import CoxSelector, InputError, Signature, apply, fit_baseline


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


@pytest.mark.parametrize("change", [lambda X: 40 * X, lambda X: X - 8, lambda X: (X - 8) / 5 + 8])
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


def in_unit(y, unit, factor=1.0, endpoint="os"):
    """The outcome, under names that show its endpoint and unit."""
    prefix = f"{endpoint}_" if endpoint else ""
    return np.rec.fromarrays([y["event"], y["time"] * factor], names=[f"{prefix}event", f"{prefix}{unit or 'time'}"])


def test_times_are_converted_to_the_unit_of_training(trained, new):
    signature = CoxSelector().fit(trained[1], in_unit(trained[2], "years")).signature_
    usual, converted = (apply(signature, new[0], in_unit(new[1], *unit)) for unit in [("years",), ("months", 12)])
    assert usual.summary.query("metric == 'brier'")["estimate"].notna().all()
    pd.testing.assert_frame_equal(usual.summary, converted.summary)
    assert (converted.origin.time_unit, converted.warnings) == ("years", [])


@pytest.mark.parametrize(
    ("training", "applied", "doubt"),
    [
        (("months", 12), (None,), "--time-unit"),
        ((None,), ("years",), "--training-time-unit"),
        (("years", 1, "pfs"), ("years",), "trained on progression-free survival"),
        (("years", 1, "pfs"), ("years", 1, None), "an unnamed endpoint"),
    ],
)
def test_an_unsure_unit_or_endpoint_is_said_first_and_withholds_probabilities(trained, new, training, applied, doubt):
    result = apply(CoxSelector().fit(trained[1], in_unit(trained[2], *training)), new[0], in_unit(new[1], *applied))
    assert doubt in result.warnings[0]
    assert str(result).startswith("Warning")
    assert result.harrell_c.estimate > 0.7
    assert result.summary.query("metric == 'brier'")["estimate"].isna().all()
    assert not {"calibration", "expected_events", "decision_curve"} & set(result.tables)


def test_stated_units_bring_the_probabilities_back(trained, new):
    result = apply(trained[0], *new, time_unit="years", training_time_unit="years")
    brier = result.summary.query("metric == 'integrated_brier'").set_index("method")["estimate"]
    assert brier["survsel"] < brier["kaplan_meier"]
    assert "probabilities are about right" in str(result)


def test_chop_ranks_rchop_but_does_not_give_its_probabilities():
    result = apply(CoxSelector().fit(load("chop")), load("rchop"), times=[3, 10, 99])
    assert "The probabilities do not carry over" in " ".join(result.findings)
    assert result.tables["expected_events"]["observed_survival"][0] == pytest.approx(0.73, abs=0.01)
    late = result.summary.query("time >= 10")
    assert len(late) > 0
    assert late["estimate"].isna().all()
    assert "only 1 patient remained at risk" in set(late["note"].str.split(" after").str[0])
    assert result.tables["risk_scores"]["survival_at_99"].isna().all()


def test_baselines_and_rivals_know_their_training_patients(trained, new, make_cohort):
    noise = make_cohort(100, 300, effects=(), seed=5)
    assert apply(fit_baseline("ridge", *noise), *noise).evaluation == "apparent"
    result = apply(trained[0], *new, rivals={"theirs": fit_baseline("ridge", *new)})
    assert result.summary.groupby("method")["evaluation"].first().to_dict() == {
        "survsel": "external",
        "theirs": "apparent",
    }
    assert "cannot be compared with theirs" in " ".join(result.findings)
    with pytest.raises(InputError, match="name of its own"):
        apply(trained[0], *new, rivals={"survsel": trained[0]})


def test_the_lost_share_of_the_score_is_stated(new):
    formula = Signature.from_coefficients({"g0": 0.6, "absent": -0.2})
    assert "25% of the score's weight" in apply(formula, *new, allow_missing=True).warnings[0]


def test_a_published_formula_never_takes_a_gap_for_zero(new):
    X = new[0].copy()
    X.iloc[0, 0] = np.nan
    risk = apply(Signature.from_coefficients({"g0": 1.0, "g1": -1.0}), X).tables["risk_scores"]["risk"]
    assert risk[0] == pytest.approx(X["g0"].mean() - X["g1"].iloc[0])


def test_genes_only_serves_a_cohort_without_the_covariates(make_clinical_cohort):
    signature = CoxSelector(covariates=["age", "stage"], strata="site").fit(*make_clinical_cohort()).signature_
    X, y = make_clinical_cohort(seed=1)
    genes = X.filter(regex=r"^g\d")
    with pytest.raises(InputError, match="--genes-only"):
        apply(signature, genes, y)
    scores = apply(signature, genes, y, genes_only=True).tables["risk_scores"]
    assert scores["risk"].to_numpy() == pytest.approx(signature.gene_score(X))
    assert (scores["risk_group"] == "high").mean() == pytest.approx(0.5, abs=0.1)


def test_adjustment_can_overturn_the_verdict_and_subgroups_show_an_interaction(trained, new):
    X, y = new
    grade = X["g0"] - X["g1"] + X["g2"]
    result = apply(trained[0], X.assign(grade=grade), y, adjust="grade")
    assert "add nothing clear to grade" in result.verdict.text
    treated = np.arange(100) % 2 == 0
    y = y.copy()
    y[treated] = np.random.default_rng(0).permutation(y[treated])
    found = apply(trained[0], X.assign(arm=np.where(treated, "drug", "none")), y, by="arm").tables["subgroups"]
    assert found["interaction_p"][0] < 0.01
    assert found.set_index("level")["harrell_c"].idxmax() == "none"


def test_three_risk_groups_are_the_training_tertiles(trained):
    signature, X, _ = trained
    scores = apply(signature, X, risk_groups=3).tables["risk_scores"]
    assert scores.sort_values("risk")["risk_group"].tolist() == ["low"] * 50 + ["middle"] * 50 + ["high"] * 50
