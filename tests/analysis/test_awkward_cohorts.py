"""Cohorts that overlap, lack outcomes or events, or differ from training, and what is said of them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, cross_val_score
from sksurv.linear_model import CoxPHSurvivalAnalysis

from data_loaders import read_cohort, read_cohorts
from survsel import CoxSelector, InputError, Signature, apply, describe, validate
from survsel.cli.options import read_signature

FORMULA = Signature.from_coefficients({"g0": 1.0, "g1": -1.0, "g2": 1.0})
YEARS = {"time_unit": "years", "training_time_unit": "years"}


def methods_of(result):
    return [sentence for finding in result.evidence for sentence in finding.methods()]


def test_a_patient_in_two_new_cohorts_counts_once(make_cohort):
    (X, y), (other, outcome) = make_cohort(80, 200), make_cohort(60, 200, seed=1)
    second = pd.concat([other, 2 * X[:15].rename(index="again-{}".format) + 5]), np.concatenate([outcome, y[:15]])
    result = apply(FORMULA, {"a": (X, y), "b": second})
    assert list(result.tables["risk_scores"]["sample"]) == [*X.index, *other.index]
    assert "b shares 15 patients with a" in " ".join(result.warnings)
    with pytest.raises(InputError, match="Every patient of b is in a"):
        apply(FORMULA, {"a": (X, y), "b": (X, y)})
    with pytest.raises(InputError, match="Rename"):
        apply(FORMULA, {"a": (X, y), "pooled": (other, outcome)})


def test_a_cohort_without_events_is_not_said_to_support_the_figures(make_clinical_cohort):
    cohorts = {name: make_clinical_cohort(80, seed) for seed, name in enumerate("abc")}
    cohorts["c"][1]["event"] = False
    cohorts["a"][0].iloc[:7, cohorts["a"][0].columns.get_loc("age")] = np.nan
    result = apply(Signature.from_coefficients({"g3": 1.0, "g4": -1.0}), cohorts, adjust="age")
    assert "in each of these 2 cohorts" in result.verdict.text
    assert result.findings[0].endswith("as the summary of a and b.")
    assert result.harrell_c.note.startswith("from 2 of 3 cohorts")
    assert list(result.tables["multivariable"].iloc[-1][["patients", "note"]]) == [153, "from a, b"]
    assert "The adjusted model leaves out 7 patients of a with a missing value." in result.notes


def test_an_adapted_formula_keeps_its_groups_and_checks_later_patients(make_cohort):
    X, y = make_cohort(100)
    first = apply(FORMULA, X + 8, y)
    [adapted] = first.adapted.values()
    risk = (X["g0"] - X["g1"] + X["g2"]).to_numpy()
    assert adapted.predict(X + 8) == pytest.approx(risk - risk.mean())
    assert list(adapted.risk_group(X + 8)) == list(first.tables["risk_scores"]["risk_group"])
    with pytest.raises(InputError, match="another scale"):
        apply(adapted, make_cohort(60, seed=1)[0] + 10)


def test_accepting_the_genes_scale_still_warns_of_a_covariates_unit(make_clinical_cohort):
    selector = CoxSelector(covariates=["age", "stage"], strata="site").fit(*make_clinical_cohort())
    X, _ = make_clinical_cohort(seed=1)
    assert not apply(selector, X, scaling="training").warnings
    [warning] = apply(selector, X.assign(age=365 * X["age"]), scaling="training").warnings
    assert "age is typically" in warning


def test_a_covariate_that_nobody_has_is_left_out_of_the_adjustment(make_clinical_cohort):
    selector = CoxSelector(covariates=["age", "stage"], strata="site").fit(*make_clinical_cohort())
    X, y = make_clinical_cohort(seed=1)
    result = apply(selector, X.assign(age=np.nan), y)
    assert result.settings.adjust == ["stage"]
    assert "age is missing for 200" in " ".join(result.notes)


def test_a_formula_says_what_it_cannot_know_and_names_a_dead_gene(make_cohort):
    X, y = make_cohort()
    result = apply(FORMULA, X.assign(g1=0.0), y)
    assert result.warnings == ["g1 does not vary in this cohort, so it adds nothing to the score."]
    assert "external only if" in " ".join(result.notes)


def test_a_runs_table_of_genes_knows_its_training_patients(make_cohort, tmp_path):
    X, y = make_cohort()
    describe(CoxSelector().fit(X, y), X, y).to_csv(tmp_path)
    assert apply(read_signature(tmp_path / "genes.csv"), X, y).evaluation == "apparent"


def test_signatures_come_from_folders_paths_and_columns_of_a_table(make_cohort, tmp_path):
    trained, (X, y) = describe(CoxSelector().fit(*make_cohort()), *make_cohort()), make_cohort(seed=1)
    trained.to_csv(tmp_path)
    table = trained.tables["genes"].set_index("gene")
    copy = Signature.from_coefficients(table["coefficient"], table["center"], table["scale"])
    result = apply(tmp_path, X, y, rivals={"file": str(tmp_path / "signature.json"), "table": copy})
    assert copy.predict(X) == pytest.approx(result.tables["risk_scores"]["risk"].to_numpy())
    assert list(result.differences.query("metric == 'harrell_c'")["estimate"]) == [0, 0]


def test_a_rival_from_several_cohorts_keeps_its_own_scaling(make_cohort, make_platforms):
    rival, (X, y) = CoxSelector(cohort="cohort").fit(*make_platforms()), make_cohort(seed=7)
    figures = apply(FORMULA, X, y, scaling="training", rivals={"other": rival}).summary
    assert figures.query("method == 'other'")["estimate"].iloc[0] == pytest.approx(rival.score(X, y))


def test_a_few_events_do_not_vouch_for_the_probabilities(make_cohort):
    trained = describe(CoxSelector().fit(*make_cohort()), *make_cohort())
    findings = " ".join(apply(trained, *make_cohort(20, seed=3), times=[0.2], **YEARS).findings)
    assert "too few to tell whether the probabilities hold" in findings


def test_apply_finds_a_batch_under_any_name(make_cohort, tmp_path):
    X, y = make_cohort(160, 100, effects=())
    late = np.arange(160) % 2
    X += 2 * np.outer(late, np.resize([1, -1], 100))
    X.assign(kiste=np.where(late, "B", "A"), time=y["time"] / 6**late, event=y["event"]).to_csv(tmp_path / "t.csv")
    assert "kiste predicts both" in " ".join(apply(FORMULA, read_cohort(tmp_path / "t.csv")).warnings)


@pytest.fixture
def with_test_cohort(make_clinical_cohort, tmp_path):
    """Describe a selection on the cohort a, with the test cohort b changed as given."""

    def select(change):
        for seed, name in enumerate("ab"):
            X, y = make_clinical_cohort(80, seed)
            table = X.assign(os_months=y["time"], os_event=y["event"] * 1).rename_axis("patient")
            (change(table) if name == "b" else table).to_csv(tmp_path / f"{name}.csv")
        (tmp_path / "cohorts.csv").write_text("name,expression,role\na,a.csv,train\nb,b.csv,test\n")
        data = read_cohorts(tmp_path / "cohorts.csv")
        return describe(CoxSelector(cohort="cohort", covariates=["age", "stage"]).fit(data), data)

    return select


def test_a_test_cohort_without_outcomes_is_scored(with_test_cohort):
    result = with_test_cohort(lambda table: table.drop(columns=["os_months", "os_event"]))
    assert result.tests.evaluation is None
    assert result.tables["test_risk_scores"]["risk"].count() == 80
    assert "not validated" in result.verdict.text


def test_a_test_cohort_with_a_new_level_is_scored_by_its_genes(with_test_cohort):
    result = with_test_cohort(lambda table: table.replace({"stage": {"III": "IV"}}))
    assert result.tests.settings.genes_only
    assert "in b, the covariate stage has the levels IV" in " ".join(result.warnings)
    with pytest.raises(InputError, match=r"test cohorts \(b\) cannot be scored.*age"):
        with_test_cohort(lambda table: table.assign(age=table["age"] * 365))


def test_leaving_one_out_is_not_blamed_on_the_cohort(make_cohort):
    result = validate(CoxSelector(n_genes=1), *make_cohort(25, 5), cv=LeaveOneOut(), baselines=None, n_jobs=1)
    assert "Hold out more at a time" in result.verdict.text


@pytest.mark.parametrize(("p", "tone"), [(1 / 3, "found"), (2 / 3, "doubtful")])
def test_the_verdict_heeds_the_permutation_test(make_cohort, monkeypatch, p, tone):
    monkeypatch.setattr("survsel.analysis.validation.p_value", lambda observed, shuffles: p)
    result = validate(CoxSelector(), *make_cohort(), repeats=1, baselines=None, permutations=2, n_jobs=1)
    assert result.verdict.tone == tone
    assert "p cannot fall below 0.333" in " ".join(result.findings)


def test_the_methods_do_not_describe_a_users_rival_as_a_built_in_one(make_cohort):
    rivals = {"lasso": CoxPHSurvivalAnalysis(alpha=5), "wide": "ridge"}
    methods = " ".join(methods_of(validate(CoxSelector(), *make_cohort(), repeats=1, baselines=rivals, n_jobs=1)))
    assert "with lasso and with a ridge Cox model of all genes" in methods


def test_the_methods_name_only_the_horizons_that_have_a_figure(make_cohort):
    result = apply(FORMULA, *make_cohort(), times=[1, 500], **YEARS)
    assert "AUC at 1 year." in " ".join(methods_of(result))


def test_any_estimator_can_be_a_rival_in_left_out_cohorts(make_cohort, tmp_path):
    for seed, name in enumerate("abc"):
        X, y = make_cohort(60, 8, seed=seed)
        X.assign(os_years=y["time"], os_event=y["event"]).rename(index=f"{name}{{}}".format).to_csv(tmp_path / name)
    (tmp_path / "cohorts.csv").write_text("name,expression\na,a\nb,b\nc,c\n")
    data, rival = read_cohorts(tmp_path / "cohorts.csv"), CoxPHSurvivalAnalysis()
    rivals = {"cox": rival, "short": CoxSelector(n_genes=2, cohort="cohort")}
    figures = validate(CoxSelector(cohort="cohort"), data, baselines=rivals).tables["by_cohort"]
    expected = cross_val_score(rival, data.X, data.y, groups=data.clinical["cohort"], cv=LeaveOneGroupOut())
    assert figures.query("method == 'cox' and metric == 'harrell_c'")["estimate"][:3].tolist() == pytest.approx(
        expected
    )
