import json
import subprocess
import sys
import time

import pandas as pd
import pytest
from click.testing import CliRunner

from data_loaders import load
from survsel import compare
from survsel.cli.main import main
from survsel.storage.folder import stored_runs

QUICK = ["--optimizers", "aoa", "--population", "5", "--iterations", "3"]
ALONE = ["--jobs", "1"]


def run(*arguments, status=0):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments])
    assert result.exit_code == status, result.output
    return result.output


def timeless(path):
    return pd.read_csv(path).filter(regex="^(?!seconds)")


def test_the_command_writes_what_python_writes_and_guards_its_folder(tmp_path):
    out, data = tmp_path / "command", load("wine")
    command = ["compare", "--dataset", "wine", *QUICK, *ALONE, "--out", out]
    assert "Held-out accuracy" in run(*command, "--runs", 2)
    compare({"wine": (data.X, data.y)}, "aoa", 2, population=5, iterations=3).to_csv(tmp_path / "python")
    assert {path.name for path in out.glob("*.csv")} == {path.name for path in (tmp_path / "python").glob("*.csv")}
    for path in out.glob("*.csv"):
        pd.testing.assert_frame_equal(timeless(path), timeless(tmp_path / "python" / path.name))
    assert "plots/ranks-fitness.svg" in json.loads((out / "run.json").read_text())["files"]

    before = (out / "runs.csv").read_bytes()
    assert "seed was 0, is now 1" in run(*command, "--runs", 2, "--seed", 1, status=2)
    assert (out / "runs.csv").read_bytes() == before
    run(*command, "--seed", 1, "--runs", 1, "--overwrite")
    assert len(stored_runs(out)) == 2
    assert not (out / "plots" / "ranks-fitness.svg").exists()


def test_a_killed_command_resumes(tmp_path):
    command = ["compare", "--dataset", "wdbc", "--optimizers", "aoa", "--runs", "8", "--jobs", "1", "--out", tmp_path]
    with subprocess.Popen([sys.executable, "-m", "survsel", *command]) as process:
        while len(stored_runs(tmp_path)) < 2 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    kept = {path: path.read_bytes() for path in stored_runs(tmp_path)}
    assert len(kept) >= 2
    assert not (tmp_path / "runs.csv").exists()
    run(*command)
    assert len(pd.read_csv(tmp_path / "runs.csv")) == 16
    assert all(path.read_bytes() == content for path, content in kept.items())


def test_a_cluster_gives_the_results_of_one_process(tmp_path):
    distributed = pytest.importorskip("distributed")
    command = ["compare", "--dataset", "wine", *QUICK, "--runs", 1]
    run(*command, *ALONE, "--out", tmp_path / "alone")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        run(*command, "--jobs", -1, "--scheduler", cluster.scheduler_address, "--out", tmp_path / "spread")
        assert cluster.scheduler.n_tasks > 0
    pd.testing.assert_frame_equal(*(timeless(tmp_path / name / "runs.csv") for name in ("alone", "spread")))


def test_compare_reads_a_users_files(make_cohort, tmp_path):
    X, y = make_cohort()
    X.T.to_csv(tmp_path / "genes.csv", index_label="gene")
    pd.DataFrame(y, X.index).astype({"event": int}).to_csv(tmp_path / "clinical.csv", index_label="sample")
    files = ["--expression", tmp_path / "genes.csv", "--clinical", tmp_path / "clinical.csv"]
    run("compare", *files, *QUICK, *ALONE, "--runs", 1, "--genes", 4, "--evaluations", 33, "--out", tmp_path / "out")
    runs = pd.read_csv(tmp_path / "out" / "runs.csv")
    assert runs[["metric", "n_selected", "evaluations"]].drop_duplicates().to_numpy().tolist() == [
        ["held_out_c", 4, 33]
    ]


def test_reproduce_labels_both_protocols(tmp_path):
    printed = run("reproduce", "ibrahim2021-uci", "--datasets", "wine", "--runs", 1, "--jobs", 1, "--out", tmp_path)
    assert "Apparent accuracy" in printed
    assert "Held-out accuracy" in printed
    assert len(pd.read_csv(tmp_path / "leak.csv")) == 13
    assert len(pd.read_csv(tmp_path / "published.csv")) == 11 * 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare"], "--dataset"),
        (["compare", "--dataset", "wine", "--optimizers", "aoa,nope"], "nope"),
        (["compare", "--dataset", "wine", "--genes", "0"], "--genes"),
        (["reproduce", "ewees"], "ewees2021-uci"),
        (["reproduce", "ewees2021-cox", "--datasets", "wine"], "survival outcomes"),
    ],
)
def test_bad_input_leaves_a_message_and_no_folder(arguments, message, tmp_path):
    assert message in run(*arguments, "--out", tmp_path / "out", status=2)
    assert not (tmp_path / "out").exists()
