import itertools
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import survsel
from survsel import InputError
from survsel.storage.files import write_json
from survsel.storage.folder import digest, results_folder, stored_runs


def write_run(folder, names, overwrite=False, command="select", failure=None, **more):
    with results_folder(folder, overwrite, command, **more) as staging:
        for name in names:
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(" ".join(names))
        if failure:
            raise failure


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_earlier_results_survive_everything_but_a_finished_overwrite(tmp_path):
    write_run(tmp_path, ["a", "b"])
    (tmp_path / "mine").write_text("notes")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="add --overwrite"):
        write_run(tmp_path, ["c"])
    with pytest.raises(InputError, match="survsel select"):
        write_run(tmp_path, ["a"], overwrite=True, command="apply")
    with pytest.raises(KeyboardInterrupt):
        write_run(tmp_path, ["a"], overwrite=True, failure=KeyboardInterrupt)
    assert contents(tmp_path) == before
    write_run(tmp_path, ["a"], overwrite=True)
    assert contents(tmp_path) | {"run.json": b""} == {"a": b"a", "mine": b"notes", "run.json": b""}


NAMES = st.sets(st.sampled_from(["a", "b", "c", "plots/d"]), max_size=3)


@given(first=NAMES, mine=NAMES, second=NAMES)
def test_a_rerun_is_refused_or_leaves_its_own_files_and_the_users(tmp_path_factory, first, mine, second):
    folder = tmp_path_factory.mktemp("out")
    write_run(folder, first)
    (folder / "plots").mkdir(exist_ok=True)
    for name in mine:
        (folder / name).write_text("mine")
    before = contents(folder)
    if mine & (first | second):
        with pytest.raises(InputError, match="never replaced"):
            write_run(folder, second, overwrite=True)
        assert contents(folder) == before
    else:
        write_run(folder, second, overwrite=True)
        assert set(contents(folder)) == mine | second | {"run.json"}


@pytest.mark.parametrize("text", ['{"command": "select", "files": ["run.json"]}', "[1]", "notes"])
def test_another_programs_run_json_is_kept(tmp_path, text):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(InputError, match=r"run\.json, which survsel did not write"):
        write_run(tmp_path, ["a"], overwrite=True)


@pytest.mark.parametrize("link", ["a", "plots"])
def test_links_are_neither_replaced_nor_followed(tmp_path, link):
    write_run(tmp_path / "out", ["a", "plots/b"])
    shutil.move(tmp_path / "out" / link, tmp_path / link)
    (tmp_path / "out" / link).symlink_to(tmp_path / link)
    with pytest.raises(InputError, match="never replaced"):
        write_run(tmp_path / "out", ["a", "plots/b"], overwrite=True)


def test_a_result_that_is_now_an_input_is_kept_by_any_path(tmp_path):
    out = tmp_path / "out"
    write_run(out, ["a"])
    (tmp_path / "link").symlink_to(out / "a")
    with pytest.raises(InputError, match="which this run reads"):
        write_run(out, [], overwrite=True, inputs=[tmp_path / "link"], failure=AssertionError("refused too late"))
    read = {"inputs": {"cohort": {"files": [{"name": "a", "sha256": digest(out / "a")}]}}}
    with pytest.raises(InputError, match="which this run reads"), results_folder(out, True, "select") as staging:
        write_json(read, staging / "run.json")


def test_a_killed_runs_staging_is_cleared_and_a_live_one_left(tmp_path):
    waiting = (
        "import sys; from survsel.storage.folder import results_folder\n"
        "with results_folder(sys.argv[1], False, 'select'): print(flush=True); input()"
    )
    command = [sys.executable, "-c", waiting, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with pytest.raises(InputError, match="Another run"):
            write_run(tmp_path, ["a"])
        process.kill()
    assert len(list(tmp_path.glob(".partial-*"))) == 1
    write_run(tmp_path, ["a"])
    assert sorted(os.listdir(tmp_path)) == ["a", "run.json"]


KILLED = """
import os, signal, sys
from survsel.storage.folder import results_folder

left = int(sys.argv[1])

def count(event, arguments):
    global left
    if event in ("os.link", "os.symlink") and sys.argv[2] == "no links":
        raise PermissionError
    if event in ("os.rename", "os.link", "os.symlink", "os.remove", "os.rmdir", "os.mkdir"):
        if not left:
            os.kill(os.getpid(), signal.SIGKILL)
        left -= 1

with results_folder(".", True, "select") as staging:
    for name in "a", "c", "plots/d":
        (staging / name).parent.mkdir(exist_ok=True)
        (staging / name).write_text("a c plots/d")
    sys.addaudithook(count)
"""


@pytest.mark.skipif(os.name != "posix", reason="there is no kill -9")
@pytest.mark.parametrize("disk", ["links", "no links"])
@pytest.mark.parametrize("first", [["a", "b", "plots/e"], None])
def test_a_kill_before_any_change_to_the_disk_leaves_one_whole_run(tmp_path, disk, first):
    def in_view(folder):
        return {name: content for name, content in contents(folder).items() if not name.startswith(".partial")}

    def prepared(name):
        (folder := tmp_path / name).joinpath("plots").mkdir(parents=True)
        (folder / "plots" / "mine").write_text("notes")
        if first:
            write_run(folder, first)
        return folder

    old, finished = contents(prepared("old")), prepared("new")
    write_run(finished, ["a", "c", "plots/d"], overwrite=True)
    new, seen = contents(finished), []
    for step in itertools.count():
        folder = prepared(str(step))
        status = subprocess.run([sys.executable, "-c", KILLED, str(step), disk], cwd=folder).returncode
        assert status in (0, -9)
        assert disk == "no links" or in_view(folder) in (old, new)
        with pytest.raises(KeyError):
            write_run(folder, ["a"], overwrite=True, failure=KeyError)
        seen.append([old, new].index(contents(folder)))
        write_run(folder, ["a", "c", "plots/d"], overwrite=True)
        assert contents(folder) == new
        assert sorted(os.listdir(folder)) == sorted(os.listdir(finished))
        if status == 0:
            break
    assert seen == sorted(seen)
    assert set(seen) == {0, 1}


def test_to_csv_replaces_a_whole_run_with_its_report_and_no_other_commands(tmp_path, make_cohort):
    X, y = make_cohort(60, 8)
    selector = survsel.CoxSelector(n_genes=2, iterations=2)
    validated = survsel.validate(selector, X, y, 2, 1, n_jobs=1, baselines=[])
    validated.to_csv(tmp_path)
    survsel.write_report(validated, tmp_path / "report.html", plots=tmp_path / "plots")
    with pytest.raises(InputError, match="survsel select"):
        survsel.apply(validated.signature, X, y).to_csv(tmp_path, overwrite=True)
    with pytest.raises(InputError, match="survsel select"):
        survsel.compare({"cohort": (X, y)}, "aoa", 1, folder=tmp_path, overwrite=True)
    described = survsel.describe(selector.fit(X, y), X, y)
    described.to_csv(tmp_path, overwrite=True)
    records = {"run.json", "signature.json", "signature.patients.json", "gene_tests.rnk"}
    assert set(contents(tmp_path)) == records | {f"{name}.csv" for name in described.tables}


def test_a_study_keeps_the_users_files_among_its_runs(tmp_path, make_cohort):
    def study(seed):
        settings = {"population": 5, "iterations": 1, "max_features": 2, "folder": tmp_path, "overwrite": True}
        return survsel.compare({"cohort": make_cohort(60, 8)}, "aoa", 1, random_state=seed, **settings)

    study(0)
    with pytest.raises(InputError, match="runs of a study"):
        write_run(tmp_path, ["a"])
    notes = shutil.copy(stored_runs(tmp_path)[0], tmp_path / "runs" / "run-best.json")
    study(1).to_csv(tmp_path)
    assert notes.exists()
    notes.rename(notes.with_stem(f"run-{'0' * 24}"))
    with pytest.raises(InputError, match="not a run that survsel stored"):
        study(2)
