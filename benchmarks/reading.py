"""Reading a 20,000 x 1,000 text matrix, against ``pandas.read_csv`` with its defaults."""

import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.timing import Row, best_time
from data_loaders import read_cohort

GENES, PATIENTS = 20_000, 1_000

# A fresh process, since the peak of this one includes writing the file.
_PEAK_MEMORY = """
import re, sys, psutil
from data_loaders import read_cohort
before = psutil.Process().memory_info().rss
data = read_cohort(*sys.argv[1:])
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
print((peak - before) / data.X.to_numpy().nbytes)
"""


def write_cohort(folder: Path, decimals: int) -> tuple[Path, Path]:
    """One patient has no time, so that the reader must also pick rows out of the matrix."""
    rng = np.random.default_rng(0)
    samples = [f"S{number}" for number in range(PATIENTS)]
    values = {sample: rng.normal(8, 2, GENES).round(decimals) for sample in samples}
    expression, clinical = folder / "expression.csv", folder / "clinical.csv"
    matrix = pa.table({"gene": [f"GENE{number}" for number in range(GENES)], **values})
    csv.write_csv(matrix, expression, csv.WriteOptions(quoting_style="none"))
    times = [np.nan, *rng.exponential(30, PATIENTS - 1)]
    pd.DataFrame({"time": times, "event": rng.integers(2, size=PATIENTS)}, samples).to_csv(clinical)
    return expression, clinical


def rows() -> Iterator[Row]:
    for decimals in (4, 15):
        with TemporaryDirectory() as folder:
            files = write_cohort(Path(folder), decimals)
            task = f"Read, check and hash {GENES:,} x {PATIENTS:,} values with {decimals} decimals"
            memory = ""
            if sys.platform == "linux":
                peak = float(subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY, *files]))
                memory = f"; peak memory {peak:.1f} times the matrix"
            calls = partial(read_cohort, *files), partial(pd.read_csv, files[0])
            # The reader converts blocks in threads, so the time a user waits and the CPU time differ.
            ours, theirs = (best_time(call, 5, time.perf_counter) for call in calls)
            yield Row(f"{task}: elapsed, all cores{memory}", "pandas.read_csv", ours, theirs, target=2)
            ours, theirs = (best_time(call) for call in calls)
            yield Row(f"{task}: CPU time of all threads", "pandas.read_csv", ours, theirs)
