"""Independent tasks in threads, in processes or on a cluster, as many at once as memory holds.

Their results do not depend on where they ran.
"""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property, partial
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import psutil
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

from survsel.errors import InputError, require_count
from survsel.garbage import collect_rarely

RandomState = int | np.random.Generator | np.random.RandomState | None
# A fit holds the genes once in single precision, and a quarter as much again for its factors and blocks.
BYTES_A_CELL = 5
Value = TypeVar("Value")


class cached(cached_property[Value]):
    """Python 3.11's has one lock for all instances, so that each fold would wait for the others' work."""

    if not TYPE_CHECKING:

        def __get__(self, instance, owner=None):
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))


def child_seeds(random_state: RandomState, count: int) -> list[int]:
    """``count`` independent seeds. Asking for more leaves the first ones as they were."""
    if random_state is not None and not isinstance(random_state, np.random.Generator | np.random.RandomState):
        require_count("The seed (random_state)", random_state, 0)
    return np.random.default_rng(random_state).integers(2**32, size=count).tolist()


def progress_bar(label: str | None, total: int | None) -> tqdm:
    """A bar on a terminal or in Jupyter; silent in pipes and logs, and without a label."""
    return tqdm(total=total, desc=label, disable=None if label else True, leave=False)


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, which the kernels call, before the pools are listed)

    return ThreadpoolController()


_holders: list[Any] = []
_holders_lock = threading.Lock()


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS to one thread: its rounding then does not depend on the machine's load or the worker count."""
    # The limit is the whole process's. Whoever leaves last restores what the first to enter found.
    with _holders_lock:
        _holders.append(_thread_pools().limit(limits=1))
    try:
        yield
    finally:
        with _holders_lock:
            limit = _holders.pop()
            if not _holders:
                limit.restore_original_limits()


def _run_one(function: Callable[..., Any], place: int, task: Any, shared: tuple[Any, ...]) -> tuple[int, Any]:
    with one_thread():
        return place, function(*shared, task)


def is_on_cluster() -> bool:
    return hasattr(get_active_backend()[0], "client")


def _on_cluster(backend: Any, calls: list[Callable[..., Any]], shared: tuple[Any, ...]) -> Iterator[Any]:
    """Run the calls through dask's own client, since joblib would send ``shared`` again with every batch."""
    from distributed import as_completed

    # As a task's result, unlike scattered data, it outlives the workers that hold it.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        sent = backend.client.submit(partial(tuple, shared), pure=False)
    futures = [backend.client.submit(call, sent, pure=False) for call in calls]
    try:
        with backend.retrieval_context():
            for future in as_completed(futures, loop=backend.client.loop):
                yield future.result()
    finally:
        backend.client.cancel([*futures, sent])


def as_finished(
    function: Callable[..., Any],
    tasks: Sequence[Any],
    shared: tuple[Any, ...] = (),
    n_jobs: int | None = 1,
    progress: str | None = None,
    threads: bool = False,
) -> Iterator[tuple[int, Any]]:
    """Yield each task's place in ``tasks`` with ``function(*shared, task)``, as soon as it is done.

    With ``threads``, which suits work that releases the GIL, local tasks use ``shared`` itself and must not change it.
    Otherwise its large arrays reach local processes as one read-only memory map. If joblib's dask backend is active,
    the tasks run on that cluster, and ``shared`` is sent there once.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"The number of jobs must be a positive whole number, or -1 for all cores, not {n_jobs!r}.")
    calls: list[Callable[..., Any]] = [partial(_run_one, function, place, task) for place, task in enumerate(tasks)]
    backend, _ = get_active_backend()
    with one_thread(), progress_bar(progress, len(tasks)) as bar:
        if is_on_cluster():
            results = _on_cluster(backend, calls, shared)
        else:
            prefer = "threads" if threads else None
            pool = Parallel(n_jobs, return_as="generator_unordered", prefer=prefer, initializer=collect_rarely)
            results = pool(delayed(call)(shared) for call in calls)
        for result in results:
            bar.update()
            yield result


def run_tasks(
    function: Callable[..., Any],
    tasks: Sequence[Any],
    shared: tuple[Any, ...] = (),
    n_jobs: int | None = 1,
    progress: str | None = None,
    threads: bool = False,
) -> list[Any]:
    """The results of `as_finished`, in the order of the tasks."""
    results = dict(as_finished(function, tasks, shared, n_jobs, progress, threads))
    return [results[place] for place in range(len(tasks))]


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
