import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from survsel import CoxSelector, InputError, Signature, apply

VERSION_1 = Path(__file__).with_name("signature_version_1.json")


def test_saving_and_loading_changes_no_prediction(make_clinical_cohort, tmp_path):
    X, y = make_clinical_cohort()
    X = X.rename(columns={"g3": "007", "g4": "=é<b>"})
    signature = CoxSelector(n_genes=2, covariates=["age", "stage"], strata="site").fit(X, y).signature_
    signature.save(tmp_path / "s.json")
    loaded = Signature.load(tmp_path / "s.json")
    assert set(loaded.genes) == {"007", "=é<b>"}
    assert (loaded.predict(X) == signature.predict(X)).all()
    assert loaded.survival(X, [1, 10]).equals(signature.survival(X, [1, 10]))
    assert (loaded.risk_group(X) == "high").sum() == 100
    assert loaded.predict(X.iloc[7]) == signature.predict(X)[7]
    assert "P0-1" not in (tmp_path / "s.json").read_text(encoding="utf-8")


def test_format_version_1_gives_the_values_worked_by_hand():
    signature = Signature.load(VERSION_1)
    X = pd.DataFrame(
        {"MYC": [9.0, np.nan], "TP53": [4.0, 5.0], "age": [70, 60], "stage": ["II", "I"], "site": ["a", "b"]}
    )
    risk = [0.5 * 1 / 2 - 0.25 * -1 / 0.5 + 0.02 * 10 + 0.6 * 0.5, 0.6 * -0.5]
    assert signature.predict(X) == pytest.approx(risk)
    assert signature.risk_group(X).tolist() == ["high", "low"]
    assert signature.survival(X, 3)[3].tolist() == pytest.approx(np.exp(-np.array([0.1, 0.4]) * np.exp(risk)))
    with pytest.raises(InputError, match="from 0 to 10"):
        signature.survival(X[:1], 365)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: content.update(version=4), "newer"),
        (lambda content: content.update(format="other"), "not a survsel signature"),
        (lambda content: content.pop("cutoff"), "missing required field `cutoff`"),
        (lambda content: content["genes"][0].update(coefficient=None), r"genes\[0\].coefficient"),
        (lambda content: content["genes"][0].update(scale=0), "scale"),
        (lambda content: content["genes"][0].update(gene="TP53"), "repeated"),
        (lambda content: content["covariates"][0].update(center="60"), r"covariates\[0\].center"),
        (lambda content: content["baselines"]["a"]["times"].pop(), "cut short"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, spoil, cause):
    content = json.loads(VERSION_1.read_text())
    spoil(content)
    (tmp_path / "s.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=cause):
        Signature.load(tmp_path / "s.json")


def test_a_file_cut_anywhere_is_refused(tmp_path):
    whole = VERSION_1.read_bytes().rstrip()
    for length in range(0, len(whole), 37):
        (tmp_path / "s.json").write_bytes(whole[:length])
        with pytest.raises(InputError, match="damaged"):
            Signature.load(tmp_path / "s.json")


def test_the_patients_values_are_stored_apart_from_the_signature(make_cohort, tmp_path):
    (X, y), new = make_cohort(), make_cohort(seed=1)
    signature = CoxSelector(n_genes=8).fit(X + 8, y).signature_
    signature.save(tmp_path / "s.json")
    assert signature.fingerprints.cohorts[0].packed not in (tmp_path / "s.json").read_text()
    mixed = (pd.concat([X[:30], new[0]]) * 2 + 3).round(1), np.concatenate([y[:30], new[1]])
    assert apply(tmp_path / "s.json", *mixed, scaling="cohort").tables["risk_scores"]["in_training"].sum() == 30

    assert not Signature.load(tmp_path / "s.json").fingerprints.is_incomplete
    (tmp_path / "s.patients.json").unlink()
    warnings = apply(tmp_path / "s.json", X + 8, y).warnings
    assert "could not check whether these patients were in training" in " ".join(warnings)
