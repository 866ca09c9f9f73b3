"""The public file tells of no single patient. version_2/numbered.json is what release 0.2.0 wrote for `numbered`."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from survsel import CoxSelector, InputError, Signature, apply, describe
from survsel.cohort.outcome import Outcome
from survsel.model.rounding import rounded_baselines, rounded_cutoffs
from survsel.model.survival import cutoffs, estimate_baselines, risk_groups

HERE = Path(__file__).parent
OLD = HERE / "version_2" / "numbered.json"


@pytest.fixture(scope="module")
def numbered(make_cohort):
    X, y = make_cohort(60, 8)
    return X.set_axis([str(700_000 + 317 * row) for row in range(60)]) + 8, y


def guessed_ids(path):
    text = path.read_text()
    words = set(text.split('"'))
    return [n for n in range(700_000, 720_000) if hashlib.blake2b(b"%d" % n, digest_size=6).hexdigest() in words]


def recovered(path, X, y):
    """How many patients' risks follow from the baseline's steps, and how many of its times are a patient's."""
    baseline = json.loads(path.read_text())["baselines"][""]
    with np.errstate(all="ignore"):
        at_risk = 1 / np.diff(baseline["cumulative_hazard"], prepend=0)
        guesses = np.log(np.append(at_risk[:-1] - at_risk[1:], at_risk[-1]))
    risks = np.isclose(Signature.load(path).predict(X)[:, None], guesses, rtol=0, atol=1e-5).any(axis=1)
    return risks.sum(), np.isclose(y["time"][:, None], [*baseline["times"], baseline["follow_up"]], 1e-6, 0).sum()


def test_version_2_gave_away_ids_risks_and_times(numbered):
    assert len(guessed_ids(OLD)) == 60
    assert min(recovered(OLD, *numbered)) > 20


@pytest.mark.parametrize("kind", ["fitted", "old", "adapted", "old and adapted"])
def test_version_3_gives_away_none(numbered, make_cohort, tmp_path, kind):
    X, y = numbered
    twice = pd.concat([X, X[:1]]), np.concatenate([y, y[:1]])  # which makes a note that names the patient
    signature = Signature.load(OLD) if "old" in kind else CoxSelector(n_genes=3).fit(*twice).signature_
    if kind == "adapted":
        [signature] = apply(signature, X, y).adapted.values()
    elif "adapted" in kind:
        [signature] = apply(signature, make_cohort(30, 8, seed=5)[0] + 8).adapted.values()
    signature.save(path := tmp_path / "s.json")
    assert guessed_ids(path) == []
    assert recovered(path, X, y) == (0, 0)
    assert not any(f" {name}" in path.read_text() for name in X.index)
    assert os.name != "posix" or (tmp_path / "s.patients.json").stat().st_mode & 0o777 == 0o600


def test_the_public_file_depends_on_no_id(numbered, tmp_path):
    X, y = numbered
    CoxSelector(n_genes=3).fit(X, y).signature_.save(tmp_path / "a.json")
    CoxSelector(n_genes=3).fit(X.set_axis("B" + X.index), y).signature_.save(tmp_path / "b.json", with_patients=False)
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()


@pytest.mark.parametrize("name", ["single", "covariates", "pooled", "adapted"])
def test_an_old_signature_is_saved_exactly_only_with_its_private_file(name, make_clinical_cohort, tmp_path):
    old, X = Signature.load(HERE / "version_2" / f"{name}.json"), make_clinical_cohort(15, seed=9)[0]
    old.save(tmp_path / "both.json")
    old.save(tmp_path / "alone.json", with_patients=False)
    both, alone = Signature.load(tmp_path / "both.json"), Signature.load(tmp_path / "alone.json")
    assert (tmp_path / "both.json").read_bytes() == (tmp_path / "alone.json").read_bytes()
    assert both.survival(X, [1, 5]).equals(old.survival(X, [1, 5]))
    assert (both.cutoff, both.fingerprints, both.provenance) == (old.cutoff, old.fingerprints, old.provenance)
    assert (alone.predict(X) == old.predict(X)).all()
    assert 0 < (alone.survival(X, [1, 5]) - old.survival(X, [1, 5])).abs().mean(axis=None) < 0.05
    assert alone.cutoff == round(old.cutoff, 2)
    assert alone.fingerprints.is_incomplete


def test_an_old_signature_knows_its_patients_without_their_file(numbered, tmp_path):
    X, y = numbered
    Signature.load(OLD).save(tmp_path / "s.json")
    for path in OLD, tmp_path / "s.json":
        for values, outcome in ((X[:30], y[:30]), (X * 2 + 3, y), (X.round(1), y)):
            assert apply(path, values.reset_index(drop=True), outcome, scaling="cohort").evaluation == "apparent"


@pytest.mark.parametrize("content", ["", "[1]", '{"belongs_to": 1}', "other"])
def test_a_private_file_that_is_damaged_or_anothers_is_not_used(content, tmp_path):
    shutil.copy(HERE / "version_3" / "single.json", tmp_path / "s.json")
    Signature.load(OLD.with_name("single.json")).save(tmp_path / "other.json")
    (tmp_path / "s.patients.json").write_text(content)
    if content == "other":
        (tmp_path / "other.patients.json").replace(tmp_path / "s.patients.json")
    assert Signature.load(tmp_path / "s.json").fingerprints.is_incomplete


def test_the_stored_sample_predicts_by_its_own_numbers_and_knows_its_patients(numbered):
    path, (X, y) = HERE / "version_3" / "single.json", numbered
    stored = json.loads(path.read_text())
    risk = sum(gene["coefficient"] * (X[gene["gene"]] - gene["center"]) / gene["scale"] for gene in stored["genes"])
    baseline = stored["baselines"][""]
    hazard = baseline["cumulative_hazard"][baseline["times"].index(1)]
    assert list(Signature.load(path).survival(X, 1)[1]) == pytest.approx(list(np.exp(-hazard * np.exp(risk))))
    assert apply(path, X[:20], y[:20]).evaluation == "apparent"


@pytest.mark.parametrize(("unit", "year"), [("years", 1), ("months", 12), ("days", 365), (None, 1)])
@pytest.mark.parametrize("patients", [60, 2000])
def test_each_slope_of_either_hazard_rests_on_five_events_and_a_round_time_keeps_its_value(patients, unit, year):
    rng = np.random.default_rng(0)
    risk, cause = rng.normal(size=patients), rng.choice(3, patients, p=[0.2, 0.5, 0.3])
    outcome = Outcome(cause == 1, 2 * year * rng.exponential(np.exp(-risk)), cause == 2)
    stratum = np.full(patients, "")
    ours, exact = (
        rounded_baselines(risk, outcome, stratum, risk, unit)[""],
        estimate_baselines(risk, outcome, stratum, risk)[""],
    )
    assert ours.at(year) == pytest.approx(exact.at(year), rel=1e-3)
    assert exact.follow_up < ours.follow_up <= 1.1 * exact.follow_up
    assert len(ours.times) >= 200
    for hazard, event in (ours.cumulative_hazard, outcome.event), (ours.competing_hazard, outcome.competing):
        slopes = np.diff(hazard, prepend=0) / np.diff(ours.times, prepend=0)
        # The slope at each event is shared by at least four others.
        own = slopes[np.searchsorted(ours.times, outcome.time[event])]
        assert np.isclose(own[:, None], own, rtol=0.02).sum(axis=1).min() >= 5


def test_a_stratum_of_one_patient_does_not_give_their_risk_or_time():
    rng = np.random.default_rng(0)
    risk, outcome = rng.normal(size=40), Outcome(np.ones(40, bool), rng.exponential(size=40))
    found = rounded_baselines(risk, outcome, np.array(["rare"] + ["usual"] * 39), None, None)["rare"]
    together = rounded_baselines(risk, outcome, np.full(40, ""), None, None)[""]
    assert found.cumulative_hazard.tolist() == together.cumulative_hazard.tolist()


@pytest.mark.parametrize("self_normalising", [False, True])
def test_a_cohort_of_one_patient_is_kept_private(make_platforms, tmp_path, self_normalising):
    X, y = (part[:121] for part in make_platforms())
    selector = CoxSelector(n_genes=3, cohort="cohort", self_normalising=self_normalising).fit(X, y)
    selector.signature_.save(tmp_path / "s.json")
    assert Signature.load(tmp_path / "s.json").predict(X).tolist() == selector.predict(X).tolist()
    public = json.loads((tmp_path / "s.json").read_text())
    assert set(public["cohorts"]) == set(describe(selector, X, y).tables["scaling"]["cohort"]) == {"a", "b"}
    others = X[:120].groupby("cohort")[selector.genes_].mean().mean() * self_normalising
    assert [gene["center"] for gene in public["genes"]] == pytest.approx(others.tolist())


@pytest.mark.parametrize("measured", [1, 2, 4, 5])
def test_a_gene_that_few_patients_of_a_cohort_have_counts_as_not_measured_there(make_platforms, measured):
    X, y = make_platforms()
    X.iloc[120 + measured :, 0] = np.nan
    without, before = X.assign(g0=X["g0"].where((X["cohort"] != "c").to_numpy())), X.copy()
    ours, theirs = (CoxSelector(n_genes=4, cohort="cohort", include="g0").fit(table, y) for table in (X, without))
    center = ours.signature_.cohorts["c"].scaling.center[0]
    if measured < 5:
        assert center == 0
        assert ours.predict(X).tolist() == theirs.predict(without).tolist()
        assert any("counts as not measured" in note for note in ours.notes_)
    else:
        assert center == pytest.approx(X["g0"][120:].mean())
    assert X.equals(before)


@pytest.mark.parametrize("role", ["include", "covariates"])
def test_a_forced_gene_or_a_covariate_that_few_patients_have_is_refused(make_cohort, role):
    X, y = make_cohort(60, 20)
    X.iloc[4:, 5] = np.nan
    with pytest.raises(InputError, match="Fewer than 5 patients have a value of g5"):
        CoxSelector(**{role: "g5"}).fit(X, y)


def test_a_gene_that_few_new_patients_have_is_not_scaled_by_them(make_cohort):
    signature, (X, _) = CoxSelector(n_genes=3).fit(*make_cohort(100, 20)).signature_, make_cohort(40, 20, seed=1)
    X.iloc[2:, 0] = np.nan
    assert apply(signature, X).tables["risk_scores"]["risk"].tolist() == pytest.approx(signature.predict(X).tolist())
    with pytest.raises(InputError, match="Fewer than 5 patients have a value of g0"):
        apply(signature, X, scaling="cohort")


@pytest.mark.parametrize("digits", [0, 1, 15])
@pytest.mark.parametrize("patients", [1, 7, 60, 5001])
def test_a_cut_off_is_nobodys_risk_and_moves_nobody(patients, digits):
    risk = np.random.default_rng(patients).normal(size=patients).round(digits)
    for ours, exact in zip(rounded_cutoffs(risk), cutoffs(risk), strict=True):
        assert (risk_groups(risk, np.atleast_1d(ours)) == risk_groups(risk, np.atleast_1d(exact))).all()
        assert not np.isin(ours, risk).any()
        assert (np.round(ours, 6) == ours).all()
