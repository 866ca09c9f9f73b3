import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from survsel import Signature
from survsel.cohort.outcome import Outcome
from survsel.model.fingerprints import Fingerprints


def cohort(patients, genes, seed, digits=4):
    rng = np.random.default_rng(seed)
    values = (8 + rng.normal(size=(patients, genes)) + rng.normal(size=(patients, 1))).round(digits)
    frame = pd.DataFrame(values, [f"P{row}" for row in range(patients)], [f"G{gene}" for gene in range(genes)])
    return frame, rng.random(patients) < 0.6, np.ceil(rng.exponential(900, patients))


DISGUISES = {
    "none": lambda X: X,
    "rounded": lambda X: X.round(1),
    "rescaled": lambda X: X * np.linspace(0.5, 3, X.shape[1]) + 4,
    "standardised": lambda X: ((X - X.mean()) / X.std()).round(2),
    "unlogged": lambda X: 2**X - 1,
    "logged": lambda X: np.log2(X + 1),
    "less genes": lambda X: X.iloc[:, ::2].round(2),
}


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize(("old", "new"), [(100, 0), (15, 0), (25, 150)])
@pytest.mark.parametrize(("genes", "has_outcome"), [(40, False), (5, True)])
def test_training_patients_are_recognised(disguise, old, new, genes, has_outcome):
    X, event, time = cohort(100 + new, genes, 0)
    marks = Fingerprints.take(X.index[:100], X[:100], Outcome(event[:100], time[:100]))
    rows = np.arange(100 - old, 100 + new)
    outcome = Outcome(event[rows], (time[rows] / 30.4375).round(2)) if has_outcome else None
    shared = marks.match(X.index[rows], DISGUISES[disguise](X.iloc[rows]), outcome)
    assert shared.tolist() == (rows < 100).tolist()


@pytest.mark.parametrize("disguise", ["none", "rounded", "rescaled", "logged"])
@pytest.mark.parametrize("genes", [1, 2])
def test_a_gene_or_two_are_enough_for_a_whole_cohort(disguise, genes):
    X, event, time = cohort(100, genes, 0)
    assert (
        Fingerprints.take(X.index, X, Outcome(event, time))
        .match(X.index, DISGUISES[disguise](X), Outcome(event, time))
        .all()
    )


def test_one_patient_is_recognised():
    X, event, time = cohort(100, 30, 0)
    assert Fingerprints.take(X.index, X, Outcome(event, time)).match(X.index[:1], X[:1].round(1), None).all()


@pytest.mark.parametrize("digits", [0, 2, 8])
@pytest.mark.parametrize("genes", [1, 2, 5, 30])
def test_new_patients_with_the_same_serial_ids_are_not(genes, digits):
    X, event, time = cohort(200, genes, 0, digits)
    marks = Fingerprints.take(X.index, X, Outcome(event, np.ceil(time / 365)))
    for patients in (6, 200, 2000):
        X, event, time = cohort(patients, genes, patients + 1, digits)
        assert not marks.match(X.index, X, Outcome(event, np.ceil(time / 365))).any()


def test_a_huge_training_cohort_has_a_like_outcome_for_anybody_and_that_is_no_match():
    def patients(count, seed):
        X, event, _ = cohort(count, 5, seed)
        return X.index, X, Outcome(event, np.random.default_rng(seed).exponential(20, count))

    marks = Fingerprints.take(*patients(20_000, 0))
    assert [marks.match(*patients(50, seed)).sum() for seed in range(1, 13)] == [0] * 12


def test_joined_cohorts_and_ids_without_outcomes():
    (a, *_), (b, *_) = cohort(50, 30, 0), cohort(50, 30, 1)
    barcodes = pd.Index([f"TCGA-AB-{row:04}" for row in range(50)])
    marks = Fingerprints.take(barcodes, a, None).joined(Fingerprints.take(b.index, b * 9, None))
    assert marks.match(b.index, b, None).all()
    assert marks.match(barcodes.str.replace("-", ".") + ".01A", cohort(50, 30, 2)[0], None).all()


def test_the_file_is_small_and_shows_no_id_or_value():
    X, event, time = cohort(100, 3000, 0)
    text = json.dumps(asdict(Fingerprints.take(X.index + "_Leiden_20190", X, Outcome(event, time), list(X.columns))))
    assert len(text) < 17_000
    assert "Leiden" not in text
    assert str(X.iloc[0, 0]) not in text


@pytest.mark.parametrize("disguise", ["none", "rounded", "rescaled"])
def test_version_1_knows_its_cohort_less_a_gene(faults, disguise):
    folder = faults / "apply-training-as-external"
    signature, clinical = Signature.load(folder / "signature.json"), pd.read_csv(folder / "c.csv")
    X, event, time = pd.read_csv(folder / "e.csv", index_col=0).T, *clinical[["event", "time"]].to_numpy().T
    event = event == 1
    known = signature.gene_table(), signature.baselines[""].times
    assert signature.fingerprints.match(X.index, DISGUISES[disguise](X), Outcome(event, time), *known).all()
    assert signature.fingerprints.match(X.index, X, None, *known).all()
    assert not signature.fingerprints.match(X.index, X + np.cos(X), Outcome(event, time + np.arange(60)), *known).any()
