"""Whole commands, in elapsed time."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.cohorts import simulated
from benchmarks.selection import by_cv_glmnet
from benchmarks.timing import Row, best_time
from data_loaders import load


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/compiled"}

        def seconds(line: str, repeats: int = 3) -> float:
            command = [sys.executable, "-m", "survsel", *line.split()]
            options = {"cwd": folder, "env": environment, "check": True, "capture_output": True}
            return best_time(lambda: subprocess.run(command, **options), repeats, time.perf_counter)

        yield Row("`survsel select --help`", "", seconds("select --help"), None)
        select, data = "select --dataset dlbcl --out dlbcl --overwrite --jobs 2", load("dlbcl")
        cold, warm = seconds(select, 1), seconds(select)
        yield Row("`survsel select`, `dlbcl`, 2 workers", "one R `cv.glmnet`", warm, by_cv_glmnet(data.X, data.y), 1)
        yield Row("Compiling, on the first such run", "limit", cold - warm, 15, 1)
        bare = seconds(f"{select} --no-validate --no-report")
        yield Row("`survsel select --no-validate --no-report`, `dlbcl`", "", bare, None)
        yield Row("Report and plots, `dlbcl`", "limit", warm - seconds(f"{select} --no-report"), 3, 1)
        for name, seed in (("a", 1), ("b", 2)):
            X, y = simulated(500, 20000, seed)
            X.rename(index="s{}".format).T.rename_axis("gene").to_csv(
                Path(folder, f"{name}.tsv"), sep="\t", float_format="%.4f"
            )
            pd.DataFrame(y).rename(index="s{}".format).rename_axis("id").to_csv(Path(folder, f"{name}.csv"))
        line = "select --expression a.tsv --clinical a.csv --out a --overwrite --jobs 2"
        yield Row("`survsel select`, text files of 500 x 20,000, 2 workers", "", seconds(line, 1), None)
        line = "apply a --expression b.tsv --clinical b.csv --out b --overwrite"
        yield Row("`survsel apply`, text files of 500 x 20,000", "", seconds(line), None)
