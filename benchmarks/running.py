"""Running the `survsel` command on simulated files, and measuring it from outside."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pyarrow as pa
from pyarrow import csv

from benchmarks.cohorts import simulated

SOURCE = Path(__file__).parents[1]


def write_cohort(folder: Path, name: str, patients: int, genes: int, seed: int) -> str:
    """Write a simulated cohort as text, with genes in rows, and give the options that name its files."""
    X, y = simulated(patients, genes, seed)
    ids = [f"{name}{number}" for number in range(patients)]
    table = pa.table({"gene": list(X.columns)} | dict(zip(ids, X.to_numpy().round(4), strict=True)))
    csv.write_csv(table, folder / f"{name}.tsv", csv.WriteOptions(delimiter="\t", quoting_style="none"))
    pd.DataFrame({"id": ids, "os_years": y["time"], "os_status": y["event"]}).to_csv(
        folder / f"{name}.csv", index=False
    )
    return f"--expression {name}.tsv --clinical {name}.csv"


def environment(source: Path) -> dict[str, str]:
    """For running the code in ``source``, which keeps its bytecode as an installed package does."""
    return os.environ | {"PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": ""}


def _start(line: str, folder: Path, source: Path) -> psutil.Popen:
    command = [sys.executable, "-m", "survsel", *line.split(), "--overwrite"]
    return psutil.Popen(command, cwd=folder, env=environment(source), stdout=subprocess.DEVNULL)


def seconds(line: str, folder: Path, source: Path = SOURCE) -> float:
    """The elapsed time of one command, run from the code in ``source``."""
    start = time.perf_counter()
    if _start(line, folder, source).wait():
        raise RuntimeError(f"survsel {line} failed.")
    return time.perf_counter() - start


def peak_memory(line: str, folder: Path) -> int:
    """The most bytes that a command's processes held together, with shared pages counted once. Linux only."""
    process, peak = _start(line, folder, SOURCE), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_full_info().pss for one in [process, *process.children(recursive=True)]))
        time.sleep(0.05)
    return peak
