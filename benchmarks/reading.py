"""Reading text matrices, against ``pyarrow.csv``."""

import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from pyarrow import csv

from benchmarks.timing import Row, best_time
from data_loaders import read_cohort

# Genes, patients, decimals, and where the genes are.
SHAPES = [
    (20_000, 1_000, 4, "rows"),
    (20_000, 1_000, 15, "rows"),
    (20_000, 500, 4, "columns"),
    (200_000, 100, 4, "columns"),
]

# A fresh process, since the peak of this one includes writing the file.
_PEAK_MEMORY = """
import re, sys, psutil
from data_loaders import read_cohort
before = psutil.Process().memory_info().rss
data = read_cohort(*sys.argv[1:])
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
print((peak - before) / data.X.to_numpy().nbytes)
"""


def write_cohort(folder: Path, genes: int, patients: int, decimals: int, genes_in: str) -> tuple[Path, Path]:
    """One patient has no time, so that the reader must also pick rows out of the matrix."""
    rng = np.random.default_rng(0)
    samples, names = [f"S{number}" for number in range(patients)], [f"GENE{number}" for number in range(genes)]
    down, across = (names, samples) if genes_in == "rows" else (samples, names)
    expression, clinical = folder / "expression.csv", folder / "clinical.csv"
    with expression.open("w") as file:
        print("id", *across, sep=",", file=file)
        for name in down:
            print(name, ",".join(map(str, rng.normal(8, 2, len(across)).round(decimals).tolist())), sep=",", file=file)
    times = [np.nan, *rng.exponential(30, patients - 1)]
    pd.DataFrame({"time": times, "event": rng.integers(2, size=patients)}, samples).to_csv(clinical)
    return expression, clinical


def rows() -> Iterator[Row]:
    for genes, patients, decimals, genes_in in SHAPES:
        with TemporaryDirectory() as folder:
            files = write_cohort(Path(folder), genes, patients, decimals, genes_in)
            task = f"Read, check and hash {genes:,} genes in {genes_in} x {patients:,} patients, {decimals} decimals"
            memory = ""
            if sys.platform == "linux":
                peak = float(subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY, *files]))
                memory = f"; peak memory {peak:.1f} times the matrix"
            # With its default blocks, pyarrow.csv refuses long lines, or takes many times as long over them.
            options = csv.ReadOptions(block_size=1 << 25) if genes_in == "columns" else None
            calls = partial(read_cohort, *files), partial(csv.read_csv, files[0], options)
            for clock, what in ((time.perf_counter, f"elapsed{memory}"), (time.process_time, "CPU time")):
                ours, theirs = (best_time(call, 3, clock) for call in calls)
                yield Row(f"{task}: {what}", "pyarrow.csv", ours, theirs)
