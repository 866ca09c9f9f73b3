"""Commands and large validations beside the last release, which git supplies. The two take turns, warm."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.running import SOURCE, environment, seconds, write_cohort
from benchmarks.timing import Row

RELEASE, COMMIT = "0.2.0", "81cd2d4"
VALIDATE = """
import resource, time
import numpy as np
from benchmarks.cohorts import simulated
from survsel import CoxSelector, validate
validate(CoxSelector(), *simulated(100, 200, 1), repeats=1)
X, y = simulated({patients}, 20_000, 11)
if {cohorts}:
    X["cohort"] = np.arange({patients}) * {cohorts} // {patients}
start = time.perf_counter()
validate(CoxSelector(cohort="cohort" if {cohorts} else None, n_genes={genes!r}), X, y, permutations={permutations})
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
"""


def validated(source: Path, **sizes: object) -> tuple[float, float]:
    """Seconds, and the peak memory in GB of the main process."""
    script = VALIDATE.format(**{"cohorts": 0, "genes": "auto", "permutations": 0} | sizes)
    command, env = [sys.executable, "-c", script], environment(source)
    elapsed, memory = subprocess.run(command, cwd=source, env=env, check=True, stdout=subprocess.PIPE).stdout.split()
    return float(elapsed), float(memory)


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder, released = Path(name), Path(name, RELEASE)
        subprocess.run(["git", "clone", "--quiet", SOURCE, released], check=True)
        subprocess.run(["git", "-C", released, "checkout", "--quiet", COMMIT], check=True)
        training, new = (write_cohort(folder, name, 500, 20_000, seed) for seed, name in enumerate("ab"))
        for task, line, turns in (
            ("`select`, `dlbcl`", "select --dataset dlbcl --out {}-dlbcl", 8),
            ("`select`, text files of 500 x 20,000", f"select {training} --out {{}}-a", 4),
            ("`apply`, text files of 500 x 20,000", f"apply {{0}}-a {new} --out {{0}}-b", 8),
            ("`select --permutations 49`, `dlbcl`", "select --dataset dlbcl --permutations 49 --out {}-shuffled", 5),
        ):
            sides = (line.format("ours"), folder, SOURCE), (line.format("theirs"), folder, released)
            ours, theirs = zip(*([seconds(*side) for side in sides] for _ in range(turns)), strict=True)
            yield Row(task, RELEASE, min(ours), min(theirs))
        for task, sizes in {
            "500 x 20,000, `n_genes=100`": {"patients": 500, "genes": 100},
            "500 x 20,000, 49 permutations": {"patients": 500, "permutations": 49},
            "20 cohorts of 200 x 20,000": {"patients": 4000, "cohorts": 20},
            "10,000 x 20,000": {"patients": 10_000},
        }.items():
            turns = ([validated(side, **sizes) for side in (SOURCE, released)] for _ in range(2))
            ours, theirs = map(min, zip(*turns, strict=True))
            yield Row(
                f"`validate`, {task}, in {ours[1]:.1f} GB", f"{RELEASE}, in {theirs[1]:.1f} GB", ours[0], theirs[0]
            )
