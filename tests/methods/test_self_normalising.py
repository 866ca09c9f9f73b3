"""A panel whose weights sum to zero: how it is chosen, and how it travels to another platform."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from lifelines import CoxPHFitter

from survsel import CoxSelector, InputError, Signature, apply, validate
from survsel.cli.main import main

PLANTED = ["g0", "g1", "g2", "g3"]


@pytest.fixture(scope="module")
def logs(make_cohort):
    def make(seed=0, patients=200):
        X, y = make_cohort(patients, 80, (0.9, 0.9, -0.9, -0.9), seed)
        return X * np.r_[np.ones(4), np.linspace(0.6, 1.8, 76)] + np.linspace(8, 12, 80), y

    return make


@pytest.fixture(scope="module")
def trained(logs):
    return validate(CoxSelector(self_normalising=True), *logs(), repeats=1, baselines=None, time_unit="years")


def test_a_constant_added_to_a_sample_changes_no_risk_at_any_panel_size(trained, logs):
    X = logs(1)[0]
    X.iloc[:5, 0] = np.nan
    shifted = X.add(np.random.default_rng(0).normal(0, 40, len(X)), axis=0)
    assert list(trained.selector.panels_) == list(range(2, 21))
    assert set(trained.panel(4).genes) == set(PLANTED)
    for panel in map(trained.panel, trained.selector.panels_):
        assert panel.predict(shifted[panel.genes]) == pytest.approx(panel.predict(X), abs=1e-9)
    for lacking in (0, 1):
        moved, plain = (apply(trained, table[trained.genes[lacking:]], allow_missing=True) for table in (shifted, X))
        assert moved.tables["risk_scores"]["risk"].to_numpy() == pytest.approx(plain.tables["risk_scores"]["risk"])


def test_the_weights_are_lifelines_fit_of_differences_between_the_genes(logs):
    X, y = logs()
    signature = CoxSelector(n_genes=5, penalizer=0, calibrate=False, self_normalising=True).fit(X, y).signature_
    *others, last = signature.genes
    table = X[others].sub(X[last], axis=0).assign(time=y["time"], event=y["event"])
    expected = CoxPHFitter().fit(table, "time", "event").params_
    assert (signature.coefficients / signature.scales)[:4] == pytest.approx(expected.to_numpy(), abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_the_search_adds_steady_genes_to_balance_those_that_all_rise(make_cohort, seed):
    X, y = make_cohort(300, 60, (1.0, 1.0), seed)
    X.iloc[:, 50:55] *= 0.4
    X.iloc[:, 55:] *= 0.01  # as good as constant, so they could not follow the amount of RNA
    genes = set(CoxSelector(n_genes=5, self_normalising=True).fit(X, y).genes_)
    assert genes > {"g0", "g1"}
    assert not genes & set(X.columns[55:])
    new, outcome = make_cohort(2000, 60, (1.0, 1.0), 99)
    new.iloc[:, 50:55] *= 0.4
    shifted = new.add(np.random.default_rng(0).normal(0, 1.5, 2000), axis=0)
    free, balanced = (CoxSelector(n_genes=5, self_normalising=flag).fit(X, y) for flag in (False, True))
    assert balanced.score(shifted, outcome) > free.score(shifted, outcome) + 0.08


def test_several_cohorts_share_one_set_of_weights(make_platforms):
    X, y = make_platforms()
    result = validate(CoxSelector(cohort="cohort", self_normalising=True), X, y, baselines=None)
    assert result.harrell_c.estimate > 0.65
    shifted = X.drop(columns="cohort").add(np.arange(len(X)) / 9, axis=0).assign(cohort=X["cohort"])
    assert result.signature.predict(shifted) == pytest.approx(result.tables["risk_scores"]["risk"].to_numpy())
    assert result.tables["risk_scores"].groupby("cohort")["risk"].mean().abs().max() < 1e-9
    assert apply(result, X[result.genes].head(1)).tables["risk_scores"]["risk_group"].item() == "unknown"


@pytest.mark.parametrize("settings", [{"n_genes": 1}, {"panel": 1}, {"include": ["g0"]}])
def test_what_cannot_sum_to_zero_is_refused(logs, settings):
    with pytest.raises(InputError, match="self-normalising list"):
        CoxSelector(self_normalising=True, **settings).fit(*logs())


def test_counts_logs_and_ct_of_the_panel_alone_give_the_same_risks(logs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, (X, y), (new, _) = np.random.default_rng(0), logs(), logs(1, 40)

    def run(line):
        done = CliRunner().invoke(main, f"{line} --no-report --overwrite".split(), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return pd.read_csv(f"{line.split()[-1]}/risk_scores.csv")

    def counts(values):
        return np.exp2(values.add(rng.uniform(-1, 3, len(values)), axis=0)).round().rename_axis("id")

    counts(X).assign(os_years=y["time"], os_event=y["event"] * 1).to_csv("train.csv")
    run("select --expression train.csv --self-normalising --genes 6 --no-validate --out trained")
    genes = Signature.load("trained").genes
    ct = (36 - new[genes].add(rng.normal(0, 1, 40), axis=0) + rng.normal(0, 1.5, 6)).rename_axis("id")
    files = {"all": counts(new), "counts": counts(new)[genes], "logs": new[genes] - 5, "ct": ct, "one": ct.tail(1)}
    for name, table in files.items():
        table.rename_axis("id").to_csv(f"{name}.csv")
    whole = run("apply trained --expression all.csv --times 1 --out whole")
    for name in ("counts", "logs"):
        found = run(f"apply trained --expression {name}.csv --times 1 --out new")
        assert found["survival_at_1"].tolist() == pytest.approx(whole["survival_at_1"].tolist(), abs=0.01)

    ranks = run("apply trained --expression ct.csv --transform ct --times 1 --out new")
    assert set(ranks["risk_group"]) == {"unknown"}
    assert (ranks["risk"] - whole["risk"]).std() < 0.02 < abs(ranks["risk"] - whole["risk"]).mean()
    whole.head(4).to_csv("known.csv")
    for anchor, error in (("--bridge known.csv", 0.02), ("", 0.5)):
        run(f"apply trained --expression ct.csv --transform ct {anchor} --save-adapted --out lab")
        one = run("apply lab/adapted_signature.json --expression one.csv --times 1 --out one")
        assert one["risk"].item() == pytest.approx(whole["risk"].iloc[-1], abs=error)
        assert one["survival_at_1"].notna().all()
