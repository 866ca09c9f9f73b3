"""The small faulty inputs that pass through `select` and `apply`, from the files to the written figures."""

import pandas as pd
import pytest
from click.testing import CliRunner

from survsel import Signature
from survsel.cli.main import main
from survsel.errors import InputError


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


SELECT = "--no-report --out selected"


def test_a_cohort_with_one_event_does_not_decide_the_headline(run):
    output = run("small-cohort-inflates-c", f"select --cohorts cohorts.csv {SELECT}")[1]
    assert "No reliable signal" in output
    assert pd.read_csv("selected/validation.csv")["estimate"][0] == pytest.approx(0.471, abs=0.02)


def test_rivals_with_gaps_or_that_run_backwards_are_not_beaten(run):
    run("rival-imputed", f"select --expression a_e.csv --clinical a_c.csv {TRAIN}")
    line = f"apply trained --expression n_e.csv --clinical n_c.csv --rival ipi --rival karnofsky {APPLY}"
    output = run("rival-imputed", line)[1]
    assert "karnofsky runs backwards" in output
    assert "better than ipi" not in output
    assert "better than karnofsky" not in output


def test_a_score_that_runs_backwards_is_called_so(run):
    run("qpcr-ct", f"select --cohorts cohorts.csv {TRAIN}")
    line = f"apply trained --expression new_Ct.tsv --clinical new_clinical.csv --transform none {APPLY}"
    assert "The score runs backwards" in run("qpcr-ct", line)[1]


def test_one_test_decides_what_the_genes_add(run):
    run("verdict-vs-lrt", f"select --expression expression.tsv --clinical clinical.csv --covariates age {TRAIN}")
    line = f"apply trained --expression new_expression.tsv --clinical new_clinical.csv --adjust age {APPLY}"
    assert "the genes add to age" in run("verdict-vs-lrt", line)[1]
    assert pd.read_csv("applied/tests.csv").query("test == 'likelihood_ratio'")["p"].item() < 0.05


def test_c_within_centres_is_that_of_the_whole_model(run):
    line = f"select --expression expression.tsv --clinical clinical.csv --covariates age {SELECT}"
    assert "Within its levels, C is 0.698" in run("centre-warning", line)[1]


def test_scaling_within_a_cohort_gives_ranks_unless_the_user_vouches_for_it(run, faults):
    run("all-high-risk", f"select --cohorts cohorts.csv {TRAIN}")
    line = f"apply trained --expression n_e.csv --times 36 {APPLY} --overwrite"
    assert "only ranks its patients" in run("all-high-risk", line)[1]
    ranks = pd.read_csv("applied/risk_scores.csv")
    assert set(ranks["risk_group"]) == {"unknown"}
    assert ranks["survival_at_36"].isna().all()
    run("all-high-risk", f"{line} --scaling cohort")
    vouched = pd.read_csv("applied/risk_scores.csv")
    assert vouched["risk"].equals(ranks["risk"])
    signature, new = Signature.load("trained"), pd.read_csv(faults / "all-high-risk/n_e.csv", index_col=0)
    with pytest.raises(InputError, match="only ranks its patients"):
        signature.survival(new, 36)
    assert signature.survival(new, 36, "cohort")[36].tolist() == pytest.approx(vouched["survival_at_36"].tolist())


def test_other_deaths_lower_the_risk_of_dying_of_the_disease(run):
    data = "--expression a_e.csv --clinical a_c.csv"
    run("competing-deaths", f"select {data} {TRAIN}")
    run("competing-deaths", f"apply trained {data} --times 60 {APPLY}")
    assert pd.read_csv("applied/risk_scores.csv")["incidence_at_60"].mean() == pytest.approx(0.38, abs=0.015)


def test_an_effect_that_reverses_is_named_and_the_genes_get_no_credit(run):
    output = run("non-ph", f"select --expression expression.tsv --clinical clinical.csv --covariates er {SELECT}")[1]
    assert "Warning: The effect of er = pos changes over time" in output
    assert "cannot be credited" in output
    assert pd.read_csv("selected/proportional_hazards.csv")["statistic"][1] == pytest.approx(174, abs=5)


def test_probabilities_that_fail_at_the_first_horizon_are_not_called_right(run, shared_data):
    names = ["ducray", "joo", "nutt", "phillips", "vital", "freije"]
    stems = pd.Series([f"{shared_data}/cohorts/glioma_{name}" for name in names])
    files = {"expression": stems + ".expression.tsv.gz", "clinical": stems + ".clinical.csv"}
    pd.DataFrame({"name": names, **files, "role": ["train"] * 5 + ["test"]}).to_csv("glioma.csv", index=False)
    output = run("", f"select --cohorts glioma.csv {TRAIN}")[1]
    assert "The probabilities do not carry over: by 1 year, events are 1.66 times those expected" in output
