"""Whole commands, in elapsed time."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.running import seconds, write_cohort
from benchmarks.selection import by_cv_glmnet
from benchmarks.timing import Row
from data_loaders import load


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder, data = Path(name), load("dlbcl")

        def best(line: str) -> float:
            return min(seconds(line, folder) for _ in range(3))

        ours = best("select --dataset dlbcl --out dlbcl")
        yield Row("`survsel select`, `dlbcl`", "one R `cv.glmnet`", ours, by_cv_glmnet(data.X, data.y))
        line = "select --dataset glioma_freije,glioma_phillips,glioma_nutt,glioma_ducray --out glioma"
        yield Row("`survsel select`, the four glioma cohorts", "", best(line), None)
        training, new = (write_cohort(folder, name, 500, 20_000, seed) for seed, name in enumerate("ab"))
        yield Row("`survsel select`, text files of 500 x 20,000", "", best(f"select {training} --out a"), None)
        yield Row("`survsel apply`, text files of 500 x 20,000", "", best(f"apply a {new} --out b"), None)
