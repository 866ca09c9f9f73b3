"""How the time and memory of a default `select` grow."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.running import peak_memory, seconds, write_cohort
from benchmarks.timing import Row


def rows() -> Iterator[Row]:
    for patients, genes in ((300, 20_000), (3000, 20_000), (300, 200_000)):
        with TemporaryDirectory() as name:
            line = f"select {write_cohort(Path(name), 'a', patients, genes, 1)} --out a"
            memory = peak_memory(line, Path(name))
            task = f"`survsel select`, text files of {patients:,} x {genes:,}, in {memory / 1e9:.2f} GB"
            yield Row(task, "", seconds(line, Path(name)), None)
