"""A patient's real risk, what the score adds, for whom, and whether its effect lasts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

from benchmarks.audit import SETTINGS, Setting, cohort
from survsel import CoxSelector, Signature, apply, plot_kaplan_meier, plot_treatment, validate

QUICK = {"repeats": 1, "baselines": None, "n_jobs": 1, "times": [12.0]}
MONTHS = {"time_unit": "months", "training_time_unit": "months"}


def patients(setting, seed=0, genes=20):
    X, y = cohort(replace(setting, genes=genes), setting.sizes[0], setting.effect, np.random.default_rng(seed))
    return X.drop(columns=["batch", "rival"]), y


@pytest.mark.parametrize("competing", [0.2, 2.0])
def test_predicted_incidence_is_the_true_one_and_r_recomputes_it(competing, run_r, tmp_path):
    setting = Setting("", (3000,), 0.7, competing=competing)
    (X, y), (new, outcome) = ((X.drop(columns="treatment"), y) for X, y in (patients(setting, seed) for seed in (0, 1)))
    trained = validate(CoxSelector(covariates="age", n_genes=5), X, y, **QUICK)
    trained.to_csv(tmp_path)
    result = apply(tmp_path, new, outcome, times=[12], **MONTHS)
    rng = np.random.default_rng(0)
    score, age = rng.normal(size=(2, 400_000))
    own, other = np.exp(0.7 * score + 0.4 * age) / 20, competing * np.exp(0.5 * age) / 20
    truth, said = own / (own + other) * -np.expm1(-12 * (own + other)), result.tables["risk_scores"]["incidence_at_12"]
    assert said.mean() == pytest.approx(truth.mean(), abs=0.02)
    assert said[new["age"] > 70].mean() == pytest.approx(truth[age > 1].mean(), abs=0.03)
    for found in (trained, result):
        assert found.tables["expected_events"]["ratio"].item() == pytest.approx(1, abs=0.1)
    assert result.tables["tests"]["test"][0] == "gray"
    assert "Cumulative incidence" in plot_kaplan_meier(result).get_ylabel()

    new.head(20).to_csv(tmp_path / "new.csv")
    code = """g <- read.csv("genes.csv"); k <- read.csv("covariates.csv"); d <- read.csv("new.csv")
    b <- subset(read.csv("baseline_survival.csv"), time <= 12)
    score <- scale(d[g$gene], g$center, g$scale) %*% g$coefficient; age <- d$age - k$center
    for (i in seq_along(score)) {
      a <- diff(c(0, b$cumulative_hazard)) * exp(score[i] + k$coefficient * age[i])
      o <- diff(c(0, b$competing_hazard)) * exp(b$competing_slope[1] * score[i] + k$coefficient_competing * age[i])
      cat(sum(-diff(c(1, cumprod(pmax(1 - a - o, 0)))) * a / (a + o), na.rm = TRUE), "") }"""
    assert said[:20].tolist() == pytest.approx(list(map(float, run_r(code, tmp_path).split())), abs=1e-6)


def test_probabilities_that_ignore_other_deaths_say_so(make_cohort):
    X, y = make_cohort()
    y.dtype.names = "dss_status", "dss_months"
    trained = validate(CoxSelector(), X, y, repeats=1, baselines=None)
    assert "ignore other deaths" in " ".join(str(trained).split())
    assert "ignoring other deaths" in plot_kaplan_meier(trained).get_ylabel()
    assert apply(trained, make_cohort(seed=1)[0], times=[1]).tables["risk_scores"]["ignores_other_deaths"].all()


def test_one_cohort_shows_what_the_score_adds_and_for_whom():
    X, y = patients(Setting("", (600,), 0.3, interaction=0.9))
    result = validate(CoxSelector(), X, y, adjust="age", by="treatment", **QUICK)
    assert "and the genes add to age" in result.verdict.text
    ratios = result.tables["subgroups"].set_index("level")
    assert ratios.lower["drug"] > ratios.upper["control"]
    assert ratios["interaction_p"].max() < 0.001
    effects = result.tables["treatment"].set_index("risk_group")
    assert effects.upper["low"] < 1 < effects.lower["high"]
    assert "only if treatment was randomised" in " ".join(result.findings)
    assert len(plot_treatment(result).get_legend().get_texts()) == 4
    assert set(result.tables["multivariable"]["evaluation"]) == {"cross-validated"}


def test_genes_that_echo_a_covariate_are_not_credited():
    X, y = patients(Setting("", (400,), echo=True))
    result = validate(CoxSelector(), X.drop(columns="treatment"), y, adjust="age", **QUICK)
    assert result.harrell_c.lower > 0.6
    assert "but the genes add nothing clear to age" in result.verdict.text


@pytest.mark.parametrize(("size", "late", "is_named"), [(800, -1.0, True), (12_000, 0.6, False)])
def test_an_effect_that_changes_is_named_unless_it_is_a_trifle(size, late, is_named):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(size, 4))).add_prefix("g").assign(er=rng.choice(["neg", "pos"], size))
    before, after = (np.exp(0.5 * X["g0"] + effect * (X["er"] == "pos")) for effect in (1.0, late))
    hazard = rng.exponential(size=size)
    time = np.where(hazard < 0.4 * before, hazard / before, 0.4 + (hazard - 0.4 * before) / after)
    result = validate(CoxSelector(covariates="er"), X, pd.DataFrame({"event": True, "time": time}), **QUICK)
    row = result.tables["proportional_hazards"].set_index("variable").loc["er"]
    assert row.p < 1e-4
    assert [row.early, row.late] == pytest.approx(np.exp([1.0, late]), rel=0.3)
    assert ("--strata er" in " ".join(result.warnings)) == is_named
    assert ("the genes add to er" in result.verdict.text) != is_named


def test_a_rival_with_gaps_is_compared_on_the_patients_who_have_it():
    X, y = cohort(SETTINGS["small"], 300, 0.7, np.random.default_rng(0))
    formula, known = Signature.from_coefficients({"g0": 1.0}), X["rival"].notna()
    whole, part = (apply(formula, X[rows], y[rows], rivals={"ipi": "rival"}) for rows in (X.index >= 0, known))
    ends = ["estimate", "lower", "upper"]
    assert whole.differences.loc[0, ends].tolist() == pytest.approx(part.differences.loc[0, ends].tolist())


class FirstGene(BaseEstimator):
    """Always the same score, on a scale of each fit's own if ``is_rescaled``."""

    def __init__(self, is_rescaled=False):
        self.is_rescaled = is_rescaled

    def fit(self, X, y):
        self.scale_ = np.exp(X["g1"].sum()) if self.is_rescaled else 1.0
        return self

    def predict(self, X):
        return self.scale_ * (X["g0"].to_numpy() + 5)


def test_hazard_ratios_do_not_depend_on_the_scale_of_each_fold():
    X, y = patients(Setting("", (300,), 0.7))
    plain, rescaled = (validate(FirstGene(flag), X, y, adjust="age", **QUICK).tables for flag in (False, True))
    external = apply(Signature.from_coefficients({"g0": 1.0}), X, y, adjust="age").tables
    for table in ("univariable", "multivariable"):
        ratios = [tables[table]["hazard_ratio"].tolist() for tables in (plain, rescaled, external)]
        assert ratios[0] == pytest.approx(ratios[1])
        assert ratios[0] == pytest.approx(ratios[2], rel=0.03)


def test_subgroups_of_held_out_scores_allow_for_shared_training():
    X, y = patients(Setting("", (600,), 0.3, interaction=0.9))
    formula = Signature.from_coefficients({"g0": 1.0})
    both = validate(FirstGene(), X, y, by="treatment", **QUICK).tables, apply(formula, X, y, by="treatment").tables
    held_out, external = (tables["tests"].set_index("test")["statistic"]["interaction"] for tables in both)
    assert held_out == pytest.approx(external / 1.5, rel=0.05)
    for name, widening in {"subgroups": 2, "treatment": 1.5}.items():
        held_out, external = (np.log(tables[name]["upper"] / tables[name]["lower"]).mean() for tables in both)
        assert (held_out / external) ** 2 == pytest.approx(widening, rel=0.05)
