"""How the time and memory of a default selection grow."""

import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.cohorts import simulated
from benchmarks.timing import Row, best_time
from survsel import CoxSelector


def measure(patients: int, genes: int) -> tuple[float, float]:
    """CPU seconds, and the peak memory of the whole process as a multiple of the matrix."""
    CoxSelector().fit(*simulated(50, 50, 0))
    X, y = simulated(patients, genes, 1)
    seconds = best_time(lambda: CoxSelector().fit(X, y), 2)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / (X.size * 8)


def rows() -> Iterator[Row]:
    for small, large in (((1000, 20000), (10000, 20000)), ((500, 45000), (500, 450000))):
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
            (base, _), (seconds, memory) = fresh.map(measure, *zip(small, large, strict=True))
        task = "`CoxSelector().fit`, {:,} x {:,}; peak memory {:.2f} x the matrix".format(*large, memory)
        yield Row(task, "13 x its time at {:,} x {:,}".format(*small), seconds, 13 * base, 1)
