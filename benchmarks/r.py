"""Timing R code on the same data."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np


def seconds_in_r(setup: str, timed: str, values: np.ndarray, y: np.ndarray) -> float:
    """CPU seconds of the R code ``timed``, where ``x`` is the matrix and ``y`` a Surv object."""
    code = f"""suppressMessages(library(survival))
    d <- matrix(readBin("d.bin", "double", {values.size + 2 * len(y)}), nrow = {len(y)}, byrow = TRUE)
    y <- Surv(d[, 1], d[, 2]); x <- d[, -(1:2)]; set.seed(0)
    {setup}
    cat(sum(system.time({timed})[1:2]))"""
    with TemporaryDirectory() as folder:
        np.column_stack((y["time"], y["event"], values)).tofile(Path(folder, "d.bin"))
        return float(
            subprocess.run(["Rscript", "-"], input=code, cwd=folder, text=True, capture_output=True, check=True).stdout
        )
