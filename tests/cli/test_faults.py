"""The small faulty inputs that pass through `select` and `apply`, from the files to the written figures."""

import pandas as pd
import pytest
from click.testing import CliRunner

from survsel import Signature
from survsel.cli.main import main


@pytest.fixture
def run(faults, tmp_path, monkeypatch):
    """Run a command whose words that name a file of this fault stand for it. Gives the status and the output."""
    monkeypatch.chdir(tmp_path)

    def run(fault, line):
        words = [str(faults / fault / word) if (faults / fault / word).is_file() else word for word in line.split()]
        done = CliRunner().invoke(main, words, catch_exceptions=False)
        return done.exit_code, " ".join(done.output.split())

    return run


TRAIN = "--no-validate --no-report --out trained"
APPLY = "--no-report --out applied"


def harrell():
    return pd.read_csv("applied/validation.csv")["estimate"][0]


def test_apply_reads_the_endpoint_of_training(run):
    fault = "apply-other-endpoint"
    run(fault, f"select --expression a_ex.tsv --clinical a_surv.tsv --time PFI.time --event PFI {TRAIN}")
    run(fault, f"apply trained --expression b_ex.tsv --clinical b_surv.tsv {APPLY}")
    assert harrell() == pytest.approx(0.68, abs=0.03)
    line = f"apply trained --expression b_ex.tsv --clinical b_surv.tsv --time OS.time --event OS {APPLY} --overwrite"
    assert "Warning: The signature was trained on progression-free interval" in run(fault, line)[1]


def test_a_late_horizon_is_na_with_its_reason(run):
    fault = "one-late-horizon-stops-the-run"
    run(fault, f"select --expression train.tsv --clinical train_clinical.tsv --time-unit days {TRAIN}")
    line = f"apply trained --expression expression.tsv --clinical clinical.tsv --times 365,1095,1825 {APPLY}"
    assert run(fault, line)[0] == 0
    aucs = pd.read_csv("applied/validation.csv").query("metric == 'auc'").set_index("time")
    assert aucs["estimate"].notna()[[365, 1825]].tolist() == [True, False]
    assert "follow-up had ended" in aucs["note"][1825]


def test_edited_signatures_are_used_or_refused(run, faults):
    data = f"--expression {faults}/apply-scale-guard/base_e.csv --genes-only --out applied"
    assert run("signature-edits", f"apply no-settings.json {data}")[0] == 0
    status, output = run("signature-edits", f"apply null-hashes.json {data} --overwrite")
    assert status == 2
    assert "training_patients" in output


@pytest.mark.parametrize("data", ["expression.tsv --symbols symbols.tsv", "id_and_name.tsv"])
def test_probes_are_matched_through_their_symbols(run, data):
    fault = "probes-not-matched-by-symbols"
    run(fault, f"select --expression train.tsv --clinical train_clinical.tsv {TRAIN}")
    assert "Patients scored: 30" in run(fault, f"apply trained --expression {data} --clinical clinical.tsv {APPLY}")[1]


def test_a_zero_twin_changes_no_risk(run):
    fault, scores = "zero-twin-halves-a-gene", []
    for training in ("train.tsv", "train_single.tsv"):
        run(fault, f"select --expression {training} --clinical train_clinical.tsv --include CD99 {TRAIN} --overwrite")
        assert pd.read_csv("trained/genes.csv")["center"][0] == pytest.approx(6.954, abs=1e-3)
        run(fault, f"apply trained --expression expression.tsv --clinical clinical.tsv {APPLY} --overwrite")
        scores.append(pd.read_csv("applied/risk_scores.csv"))
    pd.testing.assert_frame_equal(*scores)
    assert 25 < (scores[0]["risk_group"] == "high").sum() < 45


def test_levels_in_two_letter_cases_are_one(run):
    run("covariate-level-case", f"select --expression e.csv --clinical c.csv --covariates stage {TRAIN}")
    levels = pd.read_csv("trained/covariates.csv")["level"]
    assert levels.str.lower().is_unique
    assert "ii" in set(levels.str.lower())


def test_candidates_and_forced_genes_match_their_respelling(run):
    line = f"select --expression cohort.csv --candidates genes.txt --include HLA-DRA {TRAIN}"
    assert "lack" not in run("candidates-respelt-by-r", line)[1]
    assert Signature.load("trained/signature.json").genes[0] == "HLA.DRA"
