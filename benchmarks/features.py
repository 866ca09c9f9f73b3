"""What a self-normalising panel, competing risks and subgroups add to a run, at a usual size and at ten times that."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.cohorts import simulated
from benchmarks.running import seconds
from benchmarks.timing import Row, best_time
from survsel import CoxSelector, validate

GENES = 2000


def rows() -> Iterator[Row]:
    for patients in (500, 5000):
        (X, y), rng = simulated(patients, GENES, 12), np.random.default_rng(0)
        competing = pd.DataFrame(y).assign(competing=~y["event"] & (rng.random(patients) < 0.6))
        clinic = X.assign(age=rng.normal(60, 10, patients), arm=rng.choice(["control", "drug"], patients))
        calls = {
            "": partial(validate, CoxSelector(), X, y),
            "--self-normalising": partial(validate, CoxSelector(self_normalising=True), X, y),
            "--competing-value 2": partial(validate, CoxSelector(), X, competing),
            "--adjust age --by arm": partial(validate, CoxSelector(), clinic, y, adjust="age", by="arm"),
        }
        tries = 2 if patients < 1000 else 1
        with TemporaryDirectory() as name:
            times = {}
            for option, call in calls.items():
                status = y["event"] + 2 * competing["competing"] * ("competing" in option)
                clinic.assign(years=y["time"], status=status).rename_axis("id").to_parquet(Path(name, "a.parquet"))
                line = f"select --expression a.parquet --time years --event status --event-value 1 {option} --out a"
                times[option] = best_time(call, tries, time.perf_counter), seconds(line, Path(name))
        for option in list(calls)[1:]:
            for way, ours, plain in zip(("Python", "command"), times[option], times[""], strict=True):
                yield Row(f"`{option}`, {patients:,} x {GENES:,}, {way}", "a default run", ours, plain)
