"""Leaks, repeats and shifts, from files or frames to what the user is told."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from data_loaders import load
from survsel import CoxSelector, InputError, apply, fit_baseline
from survsel.cli.main import main


@pytest.fixture
def run_apply(faults, tmp_path):
    def run(fault, expression, *options):
        folder = faults / fault
        words = ["apply", folder / "signature.json", "--expression", folder / expression, "--out", tmp_path / "out"]
        if (folder / "c.csv").exists():
            words += ["--clinical", folder / "c.csv"]
        done = CliRunner().invoke(main, [*map(str, words), "--no-report", *options], catch_exceptions=False)
        return done.exit_code, " ".join(done.output.split())

    return run


@pytest.mark.parametrize(
    ("fault", "expression", "named"),
    [
        ("apply-scale-guard", "shift_e.csv", "GEN1 ("),
        ("apply-scale-guard", "zero_e.csv", "GEN0 (0 against 8.07)"),
        ("apply-covariate-unit", "e.csv", "covariate age"),
    ],
)
def test_a_shift_is_refused_by_name(run_apply, fault, expression, named):
    status, output = run_apply(fault, expression)
    assert status == 2
    assert named in output


def test_an_unshifted_cohort_is_scored(run_apply, tmp_path):
    assert run_apply("apply-scale-guard", "base_e.csv")[0] == 0
    assert (pd.read_csv(tmp_path / "out/risk_scores.csv")["risk_group"] == "high").sum() == 39


def test_training_patients_less_a_gene_are_apparent(run_apply, tmp_path):
    assert run_apply("apply-training-as-external", "e.csv", "--allow-missing")[0] == 0
    assert set(pd.read_csv(tmp_path / "out/validation.csv")["evaluation"]) == {"apparent"}


def test_a_baseline_knows_its_patients_rescaled_and_renamed(make_cohort):
    X, y = make_cohort(80, 200, ())
    disguised = (3 * X + 5).round(1).reset_index(drop=True)
    result = apply(fit_baseline("ridge", X, y), disguised, y, scaling="cohort")
    assert set(result.summary["evaluation"]) == {"apparent"}


def test_a_code_for_missing_is_refused(make_cohort):
    selector, X = CoxSelector(n_genes=3).fit(*make_cohort()), make_cohort(seed=1)[0]
    X.loc["P1-4", "g0"] = -999
    with pytest.raises(InputError, match="g0 is -999 for P1-4"):
        apply(selector.signature_, X)


def test_the_year_of_entry_may_be_a_covariate(make_cohort):
    X, y = make_cohort(300)
    entry = np.where(y["event"], np.random.default_rng(0).uniform(0, 5, 300), -y["time"])
    assert CoxSelector(n_genes=3, covariates=["entry"]).fit(X.assign(entry=entry), y).signature_.covariates == ["entry"]


@pytest.mark.parametrize("size", [3, 20])
def test_chop_applies_to_rchop(size):
    chop, rchop = load("chop"), load("rchop")
    result = apply(CoxSelector(n_genes=size).fit(chop.X, chop.y).signature_, rchop.X, rchop.y)
    assert set(result.summary["evaluation"]) == {"external"}


def test_another_platform_is_stopped(shared_data):
    freije, ducray = load("glioma_freije"), load("glioma_ducray")
    signature = CoxSelector().fit(freije.X[freije.X.columns.intersection(ducray.X.columns)], freije.y).signature_
    with pytest.raises(InputError, match="--scaling cohort"):
        apply(signature, ducray.X)
