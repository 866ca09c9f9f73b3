from io import StringIO

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

from survsel import CoxSelector, describe, gene_tests, plot_volcano, validate
from survsel.storage.tables import read_csv, write_csv

FIGURES = ["hazard_ratio", "lower", "upper", "z", "p"]


def from_r(run_r, folder, X, y, genes, terms="", ties="efron"):
    X.assign(time=y["time"], event=y["event"].astype(int)).to_csv(folder / "data.csv")
    code = f"""library(survival); d <- read.csv("data.csv")
    for (gene in c({", ".join(map(repr, genes))})) {{
      d$x <- d[[gene]]
      fit <- suppressWarnings(coxph(Surv(time, event) ~ x {terms}, d, ties = "{ties}", eps = 1e-11, iter.max = 99))
      s <- summary(fit)
      cat(gene, sprintf("%.12g", c(s$conf.int[1, c(1, 3, 4)], s$coefficients[1, 4:5])), "\\n")
    }}"""
    return pd.read_csv(StringIO(run_r(code, folder)), sep=r"\s+", names=FIGURES)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("is_adjusted", [False, True])
def test_the_tests_equal_coxph(run_r, tmp_path, make_clinical_cohort, ties, is_adjusted):
    X, y = make_clinical_cohort()
    y["time"] = np.ceil(y["time"] / 4)
    X["g5"] = np.exp(1.5 * X["g3"]) / 20  # so skewed that plain Newton steps overshoot
    X["g6"] = (X["g6"] > 1.5) * 1.0
    X.loc[X.index[~y["event"]][:5], "stage"] = "0"  # a level without events
    genes = list(X.filter(regex=r"^g\d"))
    X[genes] = (X[genes] - X[genes].mean()) / X[genes].std()
    ours = gene_tests(X, y, ["age", "stage"], "site", ties=ties) if is_adjusted else gene_tests(X[genes], y, ties=ties)
    theirs = from_r(run_r, tmp_path, X, y, genes, "+ age + stage + strata(site)" * is_adjusted, ties)
    np.testing.assert_allclose(ours.set_index("gene").loc[genes, FIGURES], theirs, rtol=1e-4)
    np.testing.assert_allclose(ours["fdr"], false_discovery_control(ours["p"]))
    assert ours["p"].is_monotonic_increasing


def test_cohorts_are_tested_together_and_each_alone(run_r, tmp_path, make_platforms):
    X, y = make_platforms()
    X.loc[X["cohort"] == "b", "g1"] = np.nan
    ours, genes = gene_tests(X, y, cohort="cohort").set_index("gene"), ["g0", "g1", "g9"]
    X[genes] = X.groupby("cohort")[genes].transform(lambda values: (values - values.mean()) / values.std())
    pooled = from_r(run_r, tmp_path, X, y, genes, "+ strata(cohort)")
    np.testing.assert_allclose(ours.loc[genes, FIGURES], pooled, rtol=1e-4)
    alone = from_r(run_r, tmp_path, X[120:], y[120:], genes)
    np.testing.assert_allclose(ours.loc[genes, [f"{name}_c" for name in FIGURES]], alone, rtol=1e-4)
    assert "not measured" in ours.loc["g1", "note_b"]


def test_genes_without_an_estimate_say_why(make_cohort):
    X, y = make_cohort()
    X["g5"], X["g6"], X["g7"], X["g8"] = 3.0, 0.0, np.nan, 2 * X["g9"] + 1
    X.loc[X.index[~y["event"]][:3], "g6"] = [0.2, 1.0, 6.0]
    X["g10"] = -y["time"]
    table = gene_tests(X, y, covariates="g9").set_index("gene")
    reasons = {"g5": "not vary", "g6": "separates", "g7": "missing", "g8": "covariates", "g10": "outcome"}
    assert set(table.index[table["note"].notna()]) == set(table.index[table["z"].isna()]) == set(reasons)
    assert table.loc[list(reasons), [*FIGURES, "fdr"]].isna().all(axis=None)
    assert all(reason in table.loc[gene, "note"] for gene, reason in reasons.items())


def test_p_values_and_intervals_hold(make_cohort):
    noise = gene_tests(*make_cohort(200, 4000, effects=()))
    assert (noise["p"] < 0.05).mean() == pytest.approx(0.05, abs=0.012)
    planted = [gene_tests(*make_cohort(150, 3, (0.5,), seed)).set_index("gene").loc["g0"] for seed in range(100)]
    assert 90 <= sum(row.lower < np.exp(0.5) < row.upper for row in planted) <= 99


def test_a_selection_shows_each_genes_support(make_platforms, tmp_path):
    X, y = make_platforms(patients=90)
    X["g3"] = X["g0"] + np.random.default_rng(0).normal(0, 0.1, len(X))
    X.loc[X["cohort"] == "b", "g1"] = np.nan
    result = validate(CoxSelector(n_genes=3, cohort="cohort"), X, y, cv=6, baselines=None, n_jobs=1, progress=False)
    result.to_csv(tmp_path)
    tests, support = read_csv(tmp_path / "gene_tests.csv"), read_csv(tmp_path / "gene_support.csv").set_index("gene")
    np.testing.assert_array_equal(tests["z"], gene_tests(X, y, cohort="cohort")["z"])
    [twin] = support.index.intersection(["g0", "g3"])
    assert support.loc[twin, "frequency"] < support.loc[twin, "frequency_with_stand_ins"] == 1
    assert support["not_measured_in"].to_dict() == {twin: "none", "g1": "b", "g2": "none"}
    ranks = pd.read_csv(tmp_path / "gene_tests.rnk", sep="\t", header=None, index_col=0)[1]
    assert (len(ranks), ranks.index[-1], ranks.is_monotonic_decreasing) == (40, "g1", True)


def test_a_forced_gene_is_tested_like_any_other_and_drawn(make_cohort):
    X, y = make_cohort()
    result = describe(CoxSelector(n_genes=3, include="g0").fit(X, y), X, y)
    pd.testing.assert_frame_equal(result.tables["gene_tests"], gene_tests(X, y))
    chosen = result.tables["gene_tests"].query("gene in @result.genes")
    np.testing.assert_allclose(plot_volcano(result).lines[1].get_xydata().T, [chosen.hazard_ratio, -np.log10(chosen.p)])


def test_floats_are_written_as_python_writes_them(tmp_path):
    rng = np.random.default_rng(0)
    values = [*(rng.normal(size=20000) * 10.0 ** rng.integers(-8, 20, 20000)).tolist(), 0.0, -0.0, 1.0, 1e-4, np.inf]
    write_csv(pd.DataFrame({"x": [*values, np.nan]}), tmp_path / "x.csv")
    assert (tmp_path / "x.csv").read_text().split() == ["x", *map(str, values), "NA"]
