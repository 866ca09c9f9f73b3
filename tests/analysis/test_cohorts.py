"""Training on several cohorts, and validating in several."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from lifelines import CoxPHFitter
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score

from data_loaders import read_cohorts
from survsel import CoxSelector, InputError, Signature, apply, validate
from survsel.cli.main import main
from survsel.storage.tables import read_csv

POOLING = CoxSelector(cohort="cohort")


def run(line):
    done = CliRunner().invoke(main, f"{line} --no-report".split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return " ".join(done.output.split())


def harrell(table):
    return table.query("method == 'survsel' and metric == 'harrell_c'").set_index("cohort")


@pytest.fixture
def files(make_platforms, tmp_path, monkeypatch):
    """Cohorts a, b and c for training and d for testing, in cohorts.csv. Only d counts its time in years."""
    monkeypatch.chdir(tmp_path)
    X, y = make_platforms(4)
    rng = np.random.default_rng(0)
    clinical = pd.DataFrame({"os_months": y["time"] * 12, "os_status": y["event"] * 1}, X.index.rename("id"))
    clinical = clinical.assign(age=rng.integers(40, 80, 240), grade=rng.choice(["II", "III", "IV"], 240))
    for name, genes in X.groupby("cohort"):
        genes.drop(columns="cohort").T.rename_axis("gene").to_csv(f"{name}.tsv", sep="\t")
        own = clinical.loc[genes.index]
        (own.assign(os_years=own["os_months"] / 12).drop(columns="os_months") if name == "d" else own).to_csv(
            f"{name}.csv"
        )
    rows = [f"{name},{name}.tsv,{name}.csv,{'test' if name == 'd' else 'train'}" for name in "abcd"]
    (tmp_path / "cohorts.csv").write_text("\n".join(["name,expression,clinical,role", *rows]))
    return tmp_path


def test_the_pooled_fit_equals_lifelines_on_values_scaled_within_cohorts(make_platforms):
    X, y = make_platforms()
    selector = CoxSelector(n_genes=3, penalizer=0.0, calibrate=False, cohort="cohort").fit(X, y)
    scaled = X.groupby("cohort")[selector.genes_].transform(lambda gene: (gene - gene.mean()) / gene.std())
    model = CoxPHFitter().fit(scaled.assign(c=X["cohort"], t=y["time"], e=y["event"]), "t", "e", strata="c")
    assert set(selector.genes_) == {"g0", "g1", "g2"}
    assert selector.signature_.coefficients == pytest.approx(model.params_.to_numpy(), abs=1e-3)
    assert selector.predict(X) == pytest.approx((scaled @ model.params_).to_numpy(), abs=1e-2)


def test_three_cohorts_are_left_out_in_turn(make_platforms):
    X, y = make_platforms()
    selector = CoxSelector(n_genes=3, cohort="cohort")
    result = validate(selector, X, y)
    by_hand = cross_val_score(selector, X, y, groups=X["cohort"], cv=LeaveOneGroupOut())
    assert harrell(result.tables["by_cohort"])["estimate"][list("abc")].tolist() == pytest.approx(by_hand.tolist())
    assert result.harrell_c[:3] == tuple(
        harrell(result.tables["by_cohort"]).loc["pooled", ["estimate", "lower", "upper"]]
    )
    assert {"lasso", "random"} <= set(result.tables["by_cohort"].query("cohort == 'pooled'")["method"])


def test_two_cohorts_get_folds(make_platforms):
    result = validate(POOLING, *make_platforms(2, 120), repeats=1, baselines=None)
    assert (result.settings.scheme, result.settings.folds) == ("folds", 5)
    assert (harrell(result.tables["by_cohort"])["estimate"] > 0.7).all()


def test_cohorts_that_differ_only_in_platform_and_prognosis_give_no_signal(make_platforms):
    figures = [validate(POOLING, *make_platforms(4, 80, (), seed), baselines=None).harrell_c for seed in range(8)]
    assert np.mean([figure.estimate for figure in figures]) == pytest.approx(0.5, abs=0.02)


def test_a_gene_need_not_be_in_every_cohort(make_platforms):
    X, y = make_platforms(4)
    X.loc[X["cohort"] == "d", X.columns[1:30]] = np.nan
    result = validate(POOLING, X, y, baselines=None)
    assert {"g0", "g1", "g2"} <= set(result.genes)
    assert harrell(result.tables["by_cohort"])["estimate"]["d"] > 0.6


def test_a_patient_in_two_cohorts_counts_once(make_platforms):
    X, y = make_platforms()
    X.iloc[60:70, :40] = (X.iloc[:10, :40] - X.iloc[:60, :40].mean()) / X.iloc[:60, :40].std() * X.iloc[
        60:120, :40
    ].std() + X.iloc[60:120, :40].mean()
    y[60:70] = y[:10]
    assert POOLING.fit(X, y).signature_.provenance["patients"] == 170


def test_a_test_cohort_has_no_say_in_the_formula(files):
    assert "better than chance in this external cohort" in run("select --cohorts cohorts.csv --out first")
    figures = harrell(pd.read_csv("first/by_cohort.csv"))["evaluation"].to_dict()
    assert figures == dict.fromkeys(["a", "b", "c", "pooled"], "cross-validated") | {"d": "external"}
    genes, clinical = pd.read_csv("d.tsv", sep="\t", index_col=0), pd.read_csv("d.csv", index_col=0)
    (genes[::-1].set_axis(genes.index) / 2).to_csv("d.tsv", sep="\t")
    clinical[::-1].set_axis(clinical.index).to_csv("d.csv")
    assert "No reliable signal was found: in this external cohort" in run("select --cohorts cohorts.csv --out second")
    assert (files / "first/signature.json").read_text() == (files / "second/signature.json").read_text()


def test_r_recomputes_risks_survival_and_adjusted_figures_from_the_files(files, run_r):
    run("select --cohorts cohorts.csv --out trained")
    run("apply trained --expression d.tsv --clinical d.csv --adjust age,grade --times 12 --rival lasso --out applied")
    code = """library(survival); genes <- read.csv("trained/genes.csv"); d <- read.csv("d.csv")
    d$risk <- drop(scale(t(read.delim("d.tsv", row.names = 1))[, genes$gene]) %*% genes$coefficient)
    base <- read.csv("trained/baseline_survival.csv"); y <- Surv(d$os_years, d$os_status)
    with <- coxph(y ~ scale(risk) + age + grade, d); without <- coxph(y ~ age + grade, d)
    cat(sprintf("%.12g", c(d$risk, tail(base$survival[base$time <= 12], 1)^exp(d$risk), exp(coef(with)),
        exp(confint(with))[1, ], anova(without, with)[2, 4])))"""
    scores, terms, tests = (pd.read_csv(f"applied/{name}.csv") for name in ("risk_scores", "multivariable", "tests"))
    ours = [*scores["risk"], *scores["survival_at_12"], *terms["hazard_ratio"], terms["lower"][0], terms["upper"][0]]
    ours.append(tests.query("test == 'likelihood_ratio'")["p"].item())
    assert ours == pytest.approx(list(map(float, run_r(code, files).split())), rel=1e-5)
    assert "lasso" in set(pd.read_csv("applied/differences.csv")["method"])


def test_the_summary_over_cohorts_equals_metafor(files, run_r):
    (files / "formula.csv").write_text("gene,coefficient\ng0,0.5\ng5,0.4\n")
    run("apply formula.csv --cohorts cohorts.csv --out applied")
    code = """library(survival); suppressMessages(library(metafor)); d <- read.csv("applied/risk_scores.csv")
    fits <- lapply(split(d, d$cohort), function(own) coxph(Surv(time, event) ~ scale(risk), own))
    model <- rma(sapply(fits, coef), sapply(fits, vcov), method = "PM", test = "knha", control = list(tol = 1e-10))
    cat(sprintf("%.12g", exp(c(sapply(fits, coef), model$b, model$ci.lb, model$ci.ub))))"""
    ratios = pd.read_csv("applied/by_cohort.csv").query("metric == 'hazard_ratio_per_sd'")
    ours = [*ratios["estimate"], ratios["lower"].iloc[-1], ratios["upper"].iloc[-1]]
    assert ours == pytest.approx(list(map(float, run_r(code, files).split())), rel=1e-5)
    genes = pd.read_csv("a.tsv", sep="\t", index_col=0).T
    assert pd.read_csv("applied/risk_scores.csv")["risk"][:60].tolist() == pytest.approx(
        (genes["g0"] * 0.5 + genes["g5"] * 0.4).tolist()
    )


def test_training_cohorts_are_apparent_and_stay_out_of_the_summary(files):
    run("select --cohorts cohorts.csv --no-validate --out trained")
    run("apply trained --cohorts cohorts.csv --out applied")
    figures = harrell(pd.read_csv("applied/by_cohort.csv"))
    assert figures["evaluation"].to_dict() == dict.fromkeys("abc", "apparent") | {"d": "external"}
    assert pd.read_csv("applied/validation.csv")["estimate"][0] == pytest.approx(figures["estimate"]["d"])


def test_an_adapted_signature_scores_one_patient_and_knows_its_cohort(files):
    run("select --cohorts cohorts.csv --no-validate --out trained")
    run("apply trained --expression d.tsv --clinical d.csv --save-adapted --out applied")
    genes, scores = pd.read_csv("d.tsv", sep="\t", index_col=0).T, read_csv("applied/risk_scores.csv")
    with pytest.raises(InputError, match="at least 10 patients"):
        apply("trained/signature.json", genes[:1])
    adapted = Signature.load("applied/adapted_signature.json")
    assert apply(adapted, genes[7:8]).tables["risk_scores"]["risk"].item() == pytest.approx(scores["risk"][7])
    # At a round time, the baseline is Breslow's in this cohort.
    hazards, deaths = np.exp(scores["risk"]), scores["time"][(scores["event"] == 1) & (scores["time"] <= 12)]
    breslow = sum(1 / hazards[scores["time"] >= time].sum() for time in deaths)
    assert adapted.baselines[""].at(12) == pytest.approx(breslow, rel=1e-3)
    assert "no validation" in run(
        "apply applied/adapted_signature.json --expression d.tsv --clinical d.csv --out again"
    )


def test_a_cohort_without_the_covariate_is_not_pooled_as_adjusted(files):
    pd.read_csv("a.csv").drop(columns="age").to_csv("a.csv", index=False)
    assert "pooled from b, c (" in run("select --cohorts cohorts.csv --adjust age --out trained")
    assert pd.read_csv("trained/multivariable.csv").query("cohort == 'pooled'")["patients"].item() == 120


def test_a_test_cohort_without_the_covariates_is_scored_by_its_genes(files):
    pd.read_csv("d.csv").drop(columns="age").to_csv("d.csv", index=False)
    assert "scored by the genes alone" in run("select --cohorts cohorts.csv --covariates age --out trained")
    assert harrell(pd.read_csv("trained/by_cohort.csv"))["estimate"]["d"] > 0.7


def test_a_cohort_that_no_split_holds_out_only_trains(make_platforms):
    X, y = make_platforms()
    result = validate(CoxSelector(n_genes=3, cohort="cohort"), X, y, cv=[(np.arange(120), np.arange(120, 180))])
    assert set(result.tables["by_cohort"]["cohort"]) == {"c"}


@pytest.mark.parametrize("training", ["ab", "abc"])
def test_a_column_that_only_the_test_cohort_has_is_used_there(files, training):
    for name in training:
        pd.read_csv(f"{name}.csv").drop(columns="age").to_csv(f"{name}.csv", index=False)
    listing = pd.read_csv("cohorts.csv")
    listing[listing["name"].isin([*training, "d"])].to_csv("cohorts.csv", index=False)
    run("select --cohorts cohorts.csv --repeats 1 --adjust age,grade --by age --out out")
    terms = read_csv(files / "out" / "multivariable.csv").groupby("evaluation")["term"].agg(set)
    assert "age" in terms["external"] - terms["cross-validated"]
    assert "grade = III" in terms["external"] & terms["cross-validated"]
    assert set(read_csv(files / "out" / "test_subgroups.csv")["variable"]) == {"age"}
    with pytest.raises(InputError, match="no clinical column weight"):
        validate(POOLING, read_cohorts("cohorts.csv"), adjust="weight")
