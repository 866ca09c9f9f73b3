"""Whole commands beside the last release, which git supplies. The two take turns, and each keeps its best time."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.running import SOURCE, seconds, write_cohort
from benchmarks.timing import Row

RELEASE, COMMIT = "0.1.0", "a8f697d"


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder, released = Path(name), Path(name, RELEASE)
        subprocess.run(["git", "clone", "--quiet", SOURCE, released], check=True)
        subprocess.run(["git", "-C", released, "checkout", "--quiet", COMMIT], check=True)
        training, new = (write_cohort(folder, name, 500, 20_000, seed) for seed, name in enumerate("ab"))
        for task, line, turns in (
            ("`select`, `dlbcl`", "select --dataset dlbcl --out {}-dlbcl", 4),
            ("`select`, text files of 500 x 20,000", f"select {training} --out {{}}-a", 2),
            ("`apply`, text files of 500 x 20,000", f"apply {{0}}-a {new} --out {{0}}-b", 4),
            ("`select --permutations 49`, `dlbcl`", "select --dataset dlbcl --permutations 49 --out {}-shuffled", 1),
        ):
            sides = (line.format("ours"), folder, SOURCE), (line.format("theirs"), folder, released)
            ours, theirs = zip(*([seconds(*side) for side in sides] for _ in range(turns)), strict=True)
            yield Row(task, RELEASE, min(ours), min(theirs))
