"""How much memory is free, and how much of it a selection needs."""

from contextlib import suppress
from numbers import Integral
from pathlib import Path

import psutil
from joblib import effective_n_jobs

from survsel.errors import InputError

# A fit holds the genes once in single precision, and a quarter as much again for its factors and blocks.
BYTES_A_CELL = 5


def available_memory() -> int:
    """In bytes, within any limit that a container or a job scheduler has set."""
    free, process = [psutil.virtual_memory().available], psutil.Process()
    with suppress(OSError, ValueError):
        free.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) - process.memory_info().rss)
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(limit - process.memory_info().vms)
    return max(min(free), 0)


def fits_at_once(patients: int, genes: int) -> int:
    """How many fits of this size the free memory holds. Refuses if it holds none."""
    needed, free = max(patients * genes * BYTES_A_CELL, 1), available_memory()
    if needed > free:
        raise InputError(
            f"Selecting among {genes:,} genes of {patients:,} patients takes another {needed / 1e9:.1f} GB of memory, "
            f"and {free / 1e9:.1f} GB is free. Keep fewer genes, such as the most variable, or use a larger machine."
        )
    return free // needed


def workers_that_fit(n_jobs: int | None, patients: int, genes: int) -> int | None:
    """``n_jobs``, lowered to the number of folds that memory holds at once."""
    most = fits_at_once(patients, genes)
    return most if isinstance(n_jobs, Integral) and n_jobs != 0 and effective_n_jobs(n_jobs) > most else n_jobs
