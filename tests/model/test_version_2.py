"""Signatures that release 0.2.0 wrote give the risks and survival that it gave. expected.csv is from that release."""

from pathlib import Path

import pandas as pd
import pytest

from survsel import Signature, apply

FOLDER = Path(__file__).parent / "version_2"


@pytest.mark.parametrize("kind", ["single", "covariates", "pooled", "adapted", "unlogged"])
def test_a_stored_signature_predicts_as_it_did(kind, make_clinical_cohort):
    signature, expected = Signature.load(FOLDER / f"{kind}.json"), pd.read_csv(FOLDER / "expected.csv")
    X, expected = make_clinical_cohort(15, seed=9)[0], expected[expected["kind"] == kind]
    if kind == "unlogged":
        X = 2 ** (8 + X.filter(regex=r"^g\d"))
    scores = apply(signature, X, times=[5], scaling="cohort" if kind == "pooled" else "training").tables["risk_scores"]
    for risk, survival in (
        scores[["risk", "survival_at_5"]].T.values,
        (signature.predict(X), signature.survival(X, 5)[5]),
    ):
        assert list(risk) == pytest.approx(list(expected["risk"]), abs=1e-12)
        assert list(survival) == pytest.approx(list(expected["survival"]), abs=1e-12)


def test_its_file_of_patients_still_recognises_a_few_of_them(make_clinical_cohort):
    X, y = make_clinical_cohort(60)
    disguised = (2 * X.filter(regex=r"^g\d")[:20] + 3).round(2).reset_index(drop=True)
    assert apply(FOLDER / "single.json", disguised, y[:20], scaling="cohort").evaluation == "apparent"
