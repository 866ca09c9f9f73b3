from io import StringIO
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter

from survsel.cohort.outcome import Outcome
from survsel.errors import InputError
from survsel.findings.added_value import adjusted
from survsel.findings.risk_groups import external_tests
from survsel.findings.subgroups import in_subgroups
from survsel.metrics.cox_model import cox_model, per_sd

FIGURES = ["hazard_ratio", "lower", "upper", "p"]
IN_R = """library(survival); d <- read.csv("d.csv", na.strings = ""); d$z <- d$score / sd(d$score)
fit <- function(terms, data = d) coxph(as.formula(paste("Surv(time, event) ~ strata(site) +", terms)), data)
show <- function(fit) write.table(cbind(summary(fit)$conf.int[, -2, drop = FALSE], coef(summary(fit))[, 5]),
    row.names = FALSE, col.names = FALSE)
"""


def patients(outcome, strata, facts=None):
    return SimpleNamespace(outcome=outcome, strata=strata, study=np.zeros(len(strata)), facts=facts)


@pytest.fixture
def cohort(make_clinical_cohort, tmp_path):
    X, y = make_clinical_cohort()
    frame = X[["age", "stage", "site"]].assign(score=X["g3"] - X["g4"] / 2, event=y["event"] * 1, time=y["time"] // 1)
    frame.loc[frame.index[:7], "age"] = frame.loc[frame.index[5:15], "stage"] = np.nan
    frame.to_csv(tmp_path / "d.csv")
    return frame, (Outcome.of(frame), pd.factorize(frame["site"])[0])


def test_adjusted_tables_equal_r(cohort, run_r, tmp_path):
    frame, outcome = cohort
    code = """for (terms in c("z", "age", "stage", "z + age + stage")) show(fit(terms))
    small <- fit("age + stage"); large <- fit("age + stage + z"); test <- anova(small, large)
    both <- concordance(small, large); gain <- diff(coef(both)); error <- sqrt(c(-1, 1) %*% vcov(both) %*% c(-1, 1))
    cat(test$Chisq[2], test[2, 4], large$n, large$nevent, "\n", coef(both), gain, gain - qnorm(0.975) * error)"""
    expected = np.loadtxt(StringIO(run_r(IN_R + code, tmp_path)))
    alone, together, gain, tests = adjusted(frame["score"].to_numpy(), frame[["age", "stage"]], *outcome)
    for table, rows in ((alone, expected[:4]), (together, expected[4:8])):
        assert table["term"].tolist() == ["gene_score", "age", "stage = II", "stage = III"]
        np.testing.assert_allclose(table[FIGURES], rows, rtol=1e-4)
    assert alone["patients"].tolist() == [200, 193, 190, 190]
    test, counts = tests.loc[0, ["statistic", "p"]], together.loc[0, ["patients", "events"]]
    np.testing.assert_allclose([*test, *counts], expected[8], rtol=1e-4)
    np.testing.assert_allclose([*gain["estimate"], gain["lower"][2]], expected[9], rtol=1e-4)


def test_subgroups_and_their_interaction_equal_r(cohort, run_r, tmp_path):
    frame, outcome = cohort
    code = """for (level in c("I", "II", "III")) show(fit("z", subset(d, stage == level)))
    d$old <- d$age > median(d$age, na.rm = TRUE)
    for (by in c("stage", "old")) cat(unlist(anova(fit(paste("z +", by)), fit(paste("z *", by)))[2, c(2, 4)]), "")"""
    expected = np.loadtxt(StringIO(run_r(IN_R + code, tmp_path)))
    by_stage, by_age = (in_subgroups(per_sd(frame["score"]), patients(*outcome, frame), by) for by in ("stage", "age"))
    np.testing.assert_allclose(by_stage[0][FIGURES], expected[:3], rtol=1e-4)
    tests = pd.concat((by_stage[1], by_age[1]))
    np.testing.assert_allclose(tests[["statistic", "p"]].to_numpy().ravel(), expected[3], rtol=1e-4)
    assert by_age[0]["patients"].tolist() == [97, 96]
    code = """cat(unlist(anova(fit("age + z + stage"), fit("age + z * stage"))[2, c(2, 4)]))"""
    adjusted = in_subgroups(per_sd(frame["score"]), patients(*outcome, frame), "stage", ["age"])[1].iloc[-1]
    assert [adjusted.statistic, adjusted.p] == pytest.approx(
        np.loadtxt(StringIO(run_r(IN_R + code, tmp_path))), rel=1e-4
    )


@pytest.mark.parametrize("strata", [None, "site"])
def test_three_risk_groups_equal_lifelines(cohort, strata):
    frame, (outcome, site) = cohort
    groups = pd.qcut(frame["score"], 3, ["low", "middle", "high"])
    scores = pd.DataFrame({"risk": frame["score"], "risk_group": groups})
    ratios = external_tests(scores, np.empty((200, 0)), patients(outcome, site * bool(strata)))[0]
    data = frame[["time", "event", "site"]].assign(high=groups == "high", middle=groups == "middle")
    data = data if strata else data.drop(columns="site")
    model = CoxPHFitter().fit(data, "time", "event", strata=strata, fit_options={"precision": 1e-10})
    assert ratios["term"].tolist() == ["high_vs_low", "middle_vs_low", "risk_per_sd"]
    np.testing.assert_allclose(ratios["hazard_ratio"][:2], model.hazard_ratios_, rtol=1e-4)


def test_without_low_risk_patients_no_group_is_compared_with_them(cohort):
    frame, outcome = cohort
    scores = pd.DataFrame({"risk": frame["score"], "risk_group": np.where(frame["score"] > 0, "high", "middle")})
    ratios = external_tests(scores, np.empty((200, 0)), patients(*outcome))[0]
    assert ratios["hazard_ratio"].isna().tolist() == [True, True, False]
    assert "low-risk group" in ratios["note"][0]


def test_terms_without_an_estimate_say_why_and_spoil_no_other(make_cohort):
    X, y = make_cohort()
    spared = ~y["event"] & (np.arange(120) < 30)
    design = X[["g0"]].assign(same=0.1, double=2 * X["g0"] + 1, spared=spared)
    model = cox_model(design, Outcome.of(y))
    rest = CoxPHFitter().fit(X[["g0"]].assign(t=y["time"], e=y["event"])[~spared], "t", "e")
    assert model.coefficients == pytest.approx([rest.params_["g0"], np.nan, np.nan, np.nan], rel=1e-4, nan_ok=True)
    assert model.variances[0] == pytest.approx(rest.standard_errors_["g0"] ** 2, rel=1e-4)
    for note, words in zip(model.notes[1:], ["the same for every", "determine it", "separates"], strict=True):
        assert words in note


@pytest.mark.parametrize(
    ("values", "dtype", "term"),
    [
        ([True, None, False, True], object, "x"),
        ([1, None, 2, 3], "Int64", "x"),
        ([1.5, np.inf, 2, 3], float, "x"),
        ([1, None, "1", "a"], object, "x = a"),
        (["II", None, "ii", "I"], object, "x = II"),
        (["z", None, "a", "a"], pd.CategoricalDtype(["z", "unused", "a"]), "x = a"),
    ],
)
def test_covariates_of_any_type_are_coded_with_their_gaps_left_out(cohort, values, dtype, term):
    frame, outcome = cohort
    table = adjusted(frame["score"], pd.Series(values * 50, dtype=dtype).to_frame("x"), *outcome)[1]
    assert table[["term", "patients"]].to_numpy().tolist() == [["gene_score", 150], [term, 150]]
    assert table["p"].notna().all()


def test_a_column_of_names_is_refused(cohort):
    frame, outcome = cohort
    with pytest.raises(InputError, match="200 different values"):
        adjusted(frame["score"].to_numpy(), pd.DataFrame({"id": frame.index}), *outcome)


@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.sampled_from(["a", "b", None]), st.booleans(), st.integers(0, 4)), min_size=1
    )
)
def test_any_cohort_gets_a_figure_or_a_reason(rows):
    frame = pd.DataFrame(rows, columns=["risk", "kind", "event", "time"])
    score, outcome = frame["risk"].to_numpy(), (Outcome.of(frame), np.zeros(len(frame), int))
    scores = frame.assign(gene_score=score, risk_group=np.where(score > 1, "high", "low"))
    tables = [
        *(table for table in adjusted(score, frame[["kind"]], *outcome) if "p" in table),
        *in_subgroups(score, patients(*outcome, frame), "kind"),
        *external_tests(scores, (frame[["kind"]] == "a").to_numpy(float), patients(*outcome)),
    ]
    for table in tables:
        assert (table["p"].isna() == table["note"].notna()).all()
