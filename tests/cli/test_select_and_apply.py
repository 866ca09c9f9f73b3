import gzip
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from data_loaders import read_cohort
from survsel import CoxSelector, InputError, Signature, apply, validate
from survsel.cli.main import COMMANDS, main


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture
def files(make_clinical_cohort, tmp_path, monkeypatch):
    """Two cohorts of unlogged counts, a and b, in the current folder."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("ab"):
        X, y = make_clinical_cohort(120, seed)
        (2 ** (X.filter(regex=r"^g\d") * 2 + 9)).T.rename_axis("gene").to_csv(f"{name}.tsv", sep="\t")
        X[["age", "stage", "site"]].assign(time=y["time"], event=y["event"]).rename_axis("id").to_csv(f"{name}.csv")
    return tmp_path


SELECT = "select --expression a.tsv --clinical a.csv --iterations 5 --jobs 1 --no-report"


def test_risk_can_be_recomputed_by_hand_in_both_cohorts(files):
    assert "not validated" in run(f"{SELECT} --no-validate --out first")
    assert "External, 1 cohort" in run(
        "apply first --expression b.tsv --clinical b.csv --times 5 --no-report --out second"
    )
    genes = pd.read_csv("first/genes.csv", index_col="gene")
    for cohort, folder in (("a", "first"), ("b", "second")):
        values = np.log2(pd.read_csv(f"{cohort}.tsv", sep="\t", index_col=0).T[genes.index] + 1)
        scores = pd.read_csv(f"{folder}/risk_scores.csv", index_col="sample")
        by_hand = (values - genes["center"]) / genes["scale"] @ genes["coefficient"]
        assert (by_hand - scores["risk"]).abs().max(skipna=False) < 1e-8
    assert scores["survival_at_5"].corr(scores["risk"], "spearman") == pytest.approx(-1)


def test_python_writes_the_same_files(files):
    output = run(f"{SELECT} --covariates age,stage --strata site --folds 3 --repeats 1 --seed 5 --out shell")
    assert "Clinical model 0." in " ".join(output.split())
    data = read_cohort("a.tsv", "a.csv")
    selector = CoxSelector(iterations=5, random_state=5, covariates=["age", "stage"], strata=["site"])
    validate(selector, data, None, 3, 1, 5, 1).to_csv("python")
    record = json.loads((files / "shell/run.json").read_text())
    assert sorted(path.name for path in (files / "python").iterdir()) == record["files"]
    assert json.loads((files / "python/run.json").read_text())["sha256"] == record["sha256"]
    assert [len(entry["sha256"]) for entry in record["inputs"]["a.tsv"]["files"]] == [64, 64]


def test_one_patient_with_low_counts_gets_the_training_transform(files):
    run(f"{SELECT} --no-validate --out first")
    signature = Signature.load("first/signature.json")
    pd.DataFrame({"gene": signature.genes, "new": 15.0}).to_csv("one.csv", index=False)
    run("apply first/signature.json --expression one.csv --no-report --out second")
    expected = (4 - signature.centers) / signature.scales @ signature.coefficients
    assert pd.read_csv("second/risk_scores.csv")["risk"].item() == pytest.approx(expected)
    with pytest.raises(InputError, match=r"preparation=signature\.replay"):
        apply(signature, read_cohort("b.tsv", "b.csv", transform="none"))


@pytest.mark.parametrize("text", ["g4\r\ng9\r\n\r\n", "g4, g9", '"","x"\n"1","g4"\n"2","g9"\n'])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_candidates_come_from_a_file(files, text, encoding):
    (files / "list.txt").write_bytes(text.encode(encoding))
    run(f"{SELECT} --no-validate --candidates list.txt --include g7 --genes 3 --out out")
    assert pd.read_csv("out/genes.csv")["gene"].tolist() == ["g7", "g4", "g9"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{SELECT} --covariates weight", "weight"),
        (f"{SELECT} --optimizer best", "no optimizer"),
        (f"{SELECT} --genes many", "--genes"),
        (f"{SELECT} --times -1", "not negative"),
        (f"{SELECT} --no-validate --permutations 9", "--permutations"),
        (f"{SELECT} --engine lifelines --ties breslow", "Breslow"),
        (f"{SELECT} --candidates a.csv", "one on each line"),
        ("select", "--dataset"),
        ("apply a.csv --expression b.tsv", "one named coefficient"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing(files, line, cause):
    assert cause in run(f"{line} --out out", status=2)
    assert not (files / "out").exists()


def test_a_damaged_candidates_file_is_refused(files):
    (files / "list.gz").write_bytes(gzip.compress(b"g4\ng9\n")[:-9])
    assert "list.gz cannot be read" in run(f"{SELECT} --candidates list.gz --out out", status=2)


def test_a_console_without_greek_letters_does_not_stop_it(files):
    (files / "a.tsv").write_text((files / "a.tsv").read_text().replace("g3\t", "TGF\u03b2\t"), encoding="utf-8")
    command = [sys.executable, "-m", "survsel", "inspect", "--expression", "a.tsv", "--clinical", "a.csv"]
    assert rb"TGF\u03b2" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})


def test_help_imports_no_heavy_library():
    code = (
        "import sys; from survsel.cli.main import main\n"
        f"for name in {[[]] + [[name] for name in COMMANDS]}: main([*name, '--help'], standalone_mode=False)\n"
        "print(sorted({'numpy', 'pandas', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("[]\n")
