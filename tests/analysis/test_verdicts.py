"""A verdict never claims more than its evidence."""

import numpy as np
import pandas as pd
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis

from data_loaders import load, read_cohort
from survsel import CoxSelector, describe, validate
from survsel.cohort.cohort import Roles
from survsel.cohort.intake import training_cohort
from survsel.methods.gene_matrix import p_values
from survsel.methods.training import Training


@pytest.fixture(scope="module")
def filtered():
    """chop with shuffled outcomes, and the genes that pass a univariate test on them."""
    data = load("chop")
    y = np.random.default_rng(0).permutation(data.y)
    cohort = training_cohort(data.X, y, Roles())
    return data.X, y, list(cohort.genes[cohort.candidates][p_values(Training(cohort).matrix) < 0.01])


def test_the_univariate_test_equals_coxphs_score_test(make_clinical_cohort, run_r, tmp_path):
    X, y = make_clinical_cohort()
    X = X[["g3", "g7", "g8", "site"]]
    X.assign(time=y["time"], event=y["event"] * 1).to_csv(tmp_path / "d.csv")
    code = """library(survival); d <- read.csv("d.csv")
    for (g in c("g3", "g7", "g8")) cat(summary(coxph(Surv(time, event) ~ d[[g]] + strata(site), d))$sctest[3], "")"""
    ours = p_values(Training(training_cohort(X, y, Roles(strata=["site"]))).matrix)
    assert ours == pytest.approx(list(map(float, run_r(code, tmp_path).split())), rel=1e-3)


def test_genes_filtered_on_the_same_outcomes_are_not_called_prognostic(filtered):
    X, y, genes = filtered
    as_candidates, as_matrix = (
        validate(CoxSelector(candidates=genes), X, y, repeats=1),
        validate(CoxSelector(), X[genes], y, repeats=1),
    )
    for result in (as_candidates, as_matrix):
        assert result.harrell_c.lower > 0.5
        assert "predicts better than chance" not in str(result)
        assert result.verdict.tone == "doubtful"
        assert "--filter-p" in " ".join(result.warnings)


def test_the_filter_inside_the_folds_stays_at_chance(filtered):
    X, y, genes = filtered
    result = validate(CoxSelector(filter_p=0.01), X, y, repeats=1, baselines=None)
    assert set(result.genes) <= set(genes)
    assert result.harrell_c.lower < 0.5


def test_a_model_that_loses_to_random_lists_is_qualified(make_cohort):
    X, y = make_cohort(300, 1, (1.0,))
    noise = np.random.default_rng(1).normal(0, 2, (300, 200))
    genes = pd.DataFrame(X.to_numpy() * (np.arange(200) < 120) + noise, X.index).add_prefix("g")

    class OneGene(CoxPHSurvivalAnalysis):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return X["g0"].to_numpy()

        predict_survival_function = property()

    result = validate(OneGene(), genes, y, repeats=1, baselines="random", n_jobs=1)
    assert result.harrell_c.lower > 0.5
    assert "loses to random lists" in result.warnings[0]
    assert "predicts better than chance" not in str(result)


def test_a_batch_behind_both_outcome_and_score_is_named(make_cohort, tmp_path):
    X, y = make_cohort(160, 100, effects=())
    late = np.arange(160) % 2
    X += np.outer(late, np.random.default_rng(1).normal(size=100))
    X.assign(plate=np.where(late, "B", "A"), time=y["time"] * 6**late, event=y["event"]).to_csv(tmp_path / "t.csv")
    data = read_cohort(tmp_path / "t.csv")
    result = validate(CoxSelector(), data, repeats=1, baselines=None)
    assert "plate predicts both" in " ".join(result.warnings)
    assert "predicts better than chance" not in str(result)
    assert "No reliable signal" in validate(CoxSelector(strata="plate"), data, repeats=1, baselines=None).verdict.text


def test_placeholder_names_are_said_first():
    data = load("nsbcd")
    assert str(describe(CoxSelector().fit(data), data)).startswith(
        "Warning: The gene names in these data are placeholders"
    )


def test_the_nomogram_gives_the_signatures_survival(make_clinical_cohort):
    X, y = make_clinical_cohort()
    X = X.drop(columns="site")
    result = describe(CoxSelector(covariates=["age", "stage"]).fit(X, y), X, y)
    axes = dict(list(result.tables["nomogram"].groupby("variable")))

    def points(name, values):
        return np.interp(values, axes[name]["value"].astype(float), axes[name]["points"])

    total = points("age", X["age"]) + points("gene_score", result.signature.gene_score(X))
    total += X["stage"].map(axes["stage"].set_index("value")["points"]).to_numpy(float)
    name = next(name for name in axes if name.startswith("survival_at_"))
    line = np.polyfit(axes[name]["points"], np.log(-np.log(axes[name]["value"].astype(float))), 1)
    expected = result.signature.survival(X, float(name.removeprefix("survival_at_"))).iloc[:, 0]
    assert np.exp(-np.exp(np.polyval(line, total))) == pytest.approx(expected.to_numpy())


def test_a_panel_is_recommended_by_name_and_only_where_there_is_a_signal(make_cohort):
    signal, noise = (validate(CoxSelector(n_genes=10), *make_cohort(effects=e), repeats=1) for e in ((1, -1, 1), ()))
    panel = signal.tables["panels"].query("recommended")
    assert f"C {panel['harrell_c'].iloc[0]:.3f}; --panel {len(panel)}): {', '.join(panel['gene'])}." in " ".join(
        signal.highlights
    )
    assert not noise.tables["panels"]["recommended"].any()
    assert "panel" not in str(noise)
    assert "warning" not in str(noise)
