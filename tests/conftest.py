import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = os.environ.get("SURVSEL_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SURVSEL_DATA does not name a folder of data files")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def run_r():
    """Run R code in a folder and return what it prints. The test is skipped if R lacks a package that it loads."""
    if not shutil.which("Rscript"):
        pytest.skip("Rscript is not on PATH")

    def run(code, folder):
        env = os.environ | {"LC_ALL": "C.UTF-8"}
        done = subprocess.run(["Rscript", "-"], input=code, cwd=folder, capture_output=True, text=True, env=env)
        if absent := re.search(r"(?:no package called|package(?= \S+ required by)) .(\w+)", done.stderr):
            pytest.skip(f"R lacks the package {absent[1]}")
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def make_cohort():
    """Simulate (X, y): the first genes have the given log hazard ratios, and about a third are censored."""

    def make(patients=120, genes=40, effects=(1.0, -1.0, 1.0), seed=0, time_step=None):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(patients, genes))
        death = rng.exponential(np.exp(-values[:, : len(effects)] @ np.array(effects, float)))
        censoring = rng.exponential(2.5, patients)
        y = np.empty(patients, [("event", bool), ("time", float)])
        y["event"], y["time"] = death <= censoring, np.minimum(death, censoring)
        if time_step:
            y["time"] = np.floor(y["time"] / time_step) * time_step
        index = [f"P{seed}-{row}" for row in range(patients)]
        return pd.DataFrame(values, index, [f"g{column}" for column in range(genes)]), y

    return make


@pytest.fixture(scope="session")
def make_clinical_cohort(make_cohort):
    """Simulate (X, y) in which age, stage and the genes g3 and g4 matter, and the two sites differ in baseline."""

    def make(patients=200, seed=0):
        X, y = make_cohort(patients, 30, (0.8, 0.6, 0.0, 0.9, -0.9), seed)
        site = np.where(X.pop("g2") > 0, "north", "south")
        y["time"] = np.round(y["time"] * np.where(site == "north", 30, 10), 1)
        stage = pd.cut(X.pop("g1"), [-9, -0.5, 0.5, 9], labels=["I", "II", "III"]).astype(str)
        age = 60 + 10 * X.pop("g0")
        return X.assign(age=age, stage=stage, site=site), y

    return make


@pytest.fixture(scope="session")
def faults(shared_data):
    """The folder of small inputs, one for each kind of fault."""
    folder = shared_data.parent / "faults"
    if not folder.is_dir():
        pytest.skip("there is no folder of faults beside SURVSEL_DATA")
    return folder


@pytest.fixture(scope="session")
def make_platforms(make_cohort):
    """Simulate (X, y) of cohorts a, b, ... that share three planted genes, each on a platform and with a prognosis of
    its own. The column cohort names them."""

    def make(count=3, patients=60, effects=(0.8, -0.8, 0.8), seed=0):
        tables, outcomes = [], []
        for place in range(count):
            X, y = make_cohort(patients, 40, effects, seed=100 * seed + place)
            rng = np.random.default_rng([seed, place])
            y["time"] *= 1 + place
            tables.append((X * rng.uniform(0.5, 2, 40) + rng.uniform(4, 12, 40)).assign(cohort="abcdefgh"[place]))
            outcomes.append(y)
        return pd.concat(tables), np.concatenate(outcomes)

    return make
