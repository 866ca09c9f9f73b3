"""Seeded results of the commands. After a deliberate change, store new ones with SURVSEL_STORE_GOLDEN=1."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from survsel.cli.main import main

RESULTS = Path(__file__).parent / "results"
SIGNATURE = Path(__file__).parent / "chop_signature.json"
QUICK = "--repeats 1 --jobs 1 --no-report"
RUNS = {
    "select": (f"select --dataset nsbcd --baselines all --times 12,24 {QUICK}", ["genes", "validation"]),
    "covariates": (
        f"select --expression table.csv --covariates age,stage --strata site --times 5,10 {QUICK}",
        ["genes", "covariates", "validation"],
    ),
    "apply": (
        f"apply {SIGNATURE} --dataset rchop --times 1,3 --training-time-unit years --no-report",
        ["validation", "hazard_ratios", "tests"],
    ),
    "classes": (f"select --dataset wine --iterations 10 {QUICK}", ["genes", "validation"]),
    "compare": ("compare --dataset wine --runs 3 --iterations 5 --jobs 1 --no-report", ["ranks", "features"]),
}


@pytest.mark.parametrize("name", RUNS)
def test_the_command_gives_its_stored_results(name, make_clinical_cohort, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = make_clinical_cohort()
    X.assign(os_months=y["time"], os_status=y["event"]).rename_axis("id").to_csv("table.csv")
    line, tables = RUNS[name]
    done = CliRunner().invoke(main, [*line.split(), "--out", "out"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    for table in tables:
        found, stored = Path("out", f"{table}.csv"), RESULTS / f"{name}-{table}.csv"
        if os.environ.get("SURVSEL_STORE_GOLDEN"):
            shutil.copy(found, stored)
        expected = pd.read_csv(stored)
        pd.testing.assert_frame_equal(pd.read_csv(found)[expected.columns], expected, atol=1e-4, rtol=1e-4)
