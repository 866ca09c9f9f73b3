import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from survsel import InputError, compare
from survsel.optimizers import AOA
from survsel.storage.folder import stored_runs
from survsel.studies import running

X, Y = np.arange(120.0).reshape(30, 4) ** 2 % 17, np.arange(30) % 2


def study(folder, **changes):
    settings = {"datasets": {"toy": (X, Y)}, "optimizers": "aoa", "runs": 3, "population": 4, "iterations": 2}
    return compare(**settings | changes, folder=folder)


def contents(folder):
    return {path.name: path.read_bytes() for path in stored_runs(folder)}


def interrupt_after(count, monkeypatch):
    allowed, run_trial = iter(range(count)), running.run_trial

    def limited(*arguments):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return run_trial(*arguments)

    monkeypatch.setattr(running, "run_trial", limited)


def test_an_interrupted_study_resumes_and_repeats_nothing(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        interrupt_after(4, patch)
        with pytest.raises(KeyboardInterrupt):
            study(tmp_path)
    assert len(stored_runs(tmp_path)) == 4
    expected = study(None)
    interrupt_after(2, monkeypatch)
    resumed = study(tmp_path, datasets={"toy": (np.asfortranarray(X), Y)}, ridge=8)
    for name, table in expected.tables.items():
        timeless = [column for column in table if not column.startswith("seconds")]
        pd.testing.assert_frame_equal(resumed.tables[name][timeless], table[timeless], check_exact=True)


def test_a_study_can_grow(tmp_path, monkeypatch):
    study(tmp_path)
    interrupt_after(6, monkeypatch)
    assert len(study(tmp_path, optimizers=["ga", "aoa"], runs=4).runs) == 12


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"iterations": 3}, "iterations was 2, is now 3"),
        ({"random_state": 1}, "seed was 0, is now 1"),
        ({"datasets": {"toy": (X + np.eye(30, 4), Y)}}, "other data"),
        ({"datasets": {"toy": (X, 1 - Y)}}, "other data"),
        ({"optimizers": [AOA(alpha=2)]}, "another optimizer"),
        ({"runs": 2}, "leaves out"),
    ],
)
def test_other_runs_are_never_mixed_in(changes, message, tmp_path):
    study(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        study(tmp_path, **changes)
    assert contents(tmp_path) == before


def test_a_changed_function_is_another_optimizer(tmp_path):
    def scaled_by(factor):
        def sparse(run):
            for _ in run.iterations:
                yield factor * run.uniform()

        return [sparse]

    study(tmp_path, optimizers=scaled_by(0.8))
    study(tmp_path, optimizers=scaled_by(0.8))
    with pytest.raises(InputError, match="another optimizer"):
        study(tmp_path, optimizers=scaled_by(0.6))


def test_overwriting_removes_old_runs_only_after_the_new_ones_are_done(tmp_path, monkeypatch):
    study(tmp_path)
    before = contents(tmp_path)
    with monkeypatch.context() as patch:
        interrupt_after(2, patch)
        with pytest.raises(KeyboardInterrupt):
            study(tmp_path, random_state=1, overwrite=True)
    assert before.items() < contents(tmp_path).items()
    study(tmp_path, random_state=1, overwrite=True)
    assert len(stored_runs(tmp_path)) == 6
    assert not before.keys() & contents(tmp_path).keys()


@pytest.mark.parametrize(("text", "message"), [('{"form', "damaged"), ('{"format": 2}', "Upgrade")])
def test_an_unreadable_run_is_named(text, message, tmp_path):
    study(tmp_path)
    stored_runs(tmp_path)[0].write_text(text)
    with pytest.raises(InputError, match=message):
        study(tmp_path)


def test_runs_in_format_1_stay_readable(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "runs")
    stored = [json.loads(text)["outcome"]["seconds"] for text in contents(tmp_path).values()]
    interrupt_after(0, monkeypatch)
    assert sorted(study(tmp_path, runs=1).runs["seconds"]) == sorted(stored)


def test_a_survival_cohort_keeps_the_digest_that_version_0_1_0_gave_it(tmp_path):
    rng = np.random.RandomState(0)
    X = rng.randint(99, size=(40, 30)) / 8
    X[3, 4] = np.nan
    y = pd.DataFrame({"event": rng.randint(2, size=40), "time": rng.randint(1, 60, 40)})
    compare({"cohort": (X, y)}, "ga", 1, population=4, iterations=1, folder=tmp_path)
    digests = {json.loads(text)["identity"]["data"] for text in contents(tmp_path).values()}
    assert digests == {"e655b2ab3b5295d454533837f30908fba15982f73dfe630cde0349e1d8cf76c4"}
