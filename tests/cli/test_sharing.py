"""What the commands write for others to see names no patient."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from survsel import Signature
from survsel.cli.main import main


def run(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return " ".join(done.output.split())


def text_of(folder):
    body = (folder / "report.html").read_text(encoding="utf-8").split("<body>")[1]
    return " ".join(unescape(re.sub("<[^>]*>", " ", re.sub("</?span[^>]*>", "", body))).split())


@pytest.mark.parametrize("form", ["{}", "88{}", "Dr. Vos (ward {})", "jan de vries-{}"])
def test_no_message_brings_a_patient_into_the_report_or_the_signature(make_cohort, tmp_path, form):
    X, y = make_cohort(60, 30)
    ids = [form.format(number) for number in range(8801, 8861)]
    X, clinical = X.set_axis(ids) + 8, pd.DataFrame({"os_months": 30 * y["time"], "os_status": 1 * y["event"]}, ids)
    clinical["vital_status"] = np.where(y["event"], "dead", "alive")
    clinical.loc[ids[y["event"].argmax()], "vital_status"] = "alive"
    clinical["tissue"] = ["tumour"] * 59 + ["normal"]
    clinical.loc[ids[7], "os_months"], clinical.loc[ids[8], "os_months"] = np.nan, -1
    pd.concat([X[:10], X[11:], X[12:13] + 0.01]).rename_axis("sample").to_csv(tmp_path / "e.csv")
    clinical.drop(ids[9]).rename_axis("sample").to_csv(tmp_path / "c.csv")
    cohort = ["--expression", tmp_path / "e.csv", "--clinical", tmp_path / "c.csv", "--event", "os_status"]
    cohort.append("--drop-negative-times")
    said = run("select", *cohort, "--genes", 3, "--no-validate", "--out", tmp_path / "a")
    said += run("apply", tmp_path / "a", *cohort, "--out", tmp_path / "b")
    assert "samples left out" in said
    said += (tmp_path / "a/run.json").read_text()
    assert all(ids[row] in said for row in (7, 8, 9, 10, 12, 59))
    assert "Dropped 1 patient with no time or status." in text_of(tmp_path / "a")
    assert "Leave out normal tissue with --keep" in text_of(tmp_path / "a")
    assert "56 of the 56 patients were in training, so the figures are apparent." in text_of(tmp_path / "b")
    for folder in tmp_path / "a", tmp_path / "b":
        shared = text_of(folder) + (folder / "signature.json").read_text()
        assert re.findall(r"(?<![\w.])(?:88)?88\d\d\b|Vos|vries", shared) == []


def test_the_fault_of_privacy(faults, tmp_path):
    folder, a, b = faults / "privacy", tmp_path / "a", tmp_path / "b"
    training = ["--expression", folder / "a_e.csv", "--clinical", folder / "a_c.csv"]
    run("select", *training, "--repeats", 1, "--genes", 3, "--jobs", 1, "--out", a)
    clinical = pd.read_csv(folder / "a_c.csv", dtype=str)
    shared = text_of(a) + (a / "characteristics.csv").read_text() + (a / "signature.json").read_text()
    secrets = [*clinical["sample"], *clinical["remarks"].dropna(), "MRN", "birth_date"]
    assert [secret for secret in secrets if secret in shared] == []
    assert {"age", "sex", "stage"} <= set(pd.read_csv(a / "characteristics.csv")["variable"])

    summaries, marked = text_of(a).split("Files of this run")[-1].split("The files with patient-level data")
    private = {"risk_scores.csv", "model_data.csv", "run.json", "kaplan_meier.csv", "roc.csv"}
    for file in set(a.glob("*.*")) - {a / "report.html"}:
        assert f" {file.name}" in (marked if file.name in private or "patients" in file.name else summaries)

    run("apply", a, "--expression", folder / "b_e.csv", "--scaling", "cohort", "--save-adapted", "--out", b)
    assert [file.name for file in b.glob("*.patients.json")] == ["adapted_signature.patients.json"]
    kept = Signature.load(b / "adapted_signature.json").fingerprints
    assert [len(profiles.unpacked().time) for profiles in kept.cohorts] == [40]
    assert kept.is_incomplete
    assert not kept.ids
