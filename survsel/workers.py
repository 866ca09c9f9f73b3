"""Independent tasks on joblib's workers, with seeds and results that do not depend on their number."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

from survsel.errors import InputError, require_count

RandomState = int | np.random.Generator | np.random.RandomState | None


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


def one_thread() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread: its rounding then does not depend on the machine's load or the worker count."""
    return _thread_pools().limit(limits=1)


def _run_one(place: int, function: Callable[..., Any], *arguments: Any) -> tuple[int, Any]:
    with one_thread():
        return place, function(*arguments)


def as_finished(
    function: Callable[..., Any],
    tasks: Sequence[Any],
    shared: tuple[Any, ...] = (),
    n_jobs: int | None = 1,
    progress: str | None = None,
) -> Iterator[tuple[int, Any]]:
    """Yield each task's place in ``tasks`` with ``function(*shared, task)``, as soon as it is done.

    Large arrays in ``shared`` reach local workers as one read-only memory map, and a dask cluster once.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"The number of jobs must be a positive whole number, or -1 for all cores, not {n_jobs!r}.")
    calls = (delayed(_run_one)(place, function, *shared, task) for place, task in enumerate(tasks))
    with progress_bar(progress, len(tasks)) as bar:
        for result in Parallel(n_jobs=n_jobs, return_as="generator_unordered")(calls):
            bar.update()
            yield result


def run_tasks(
    function: Callable[..., Any],
    tasks: Sequence[Any],
    shared: tuple[Any, ...] = (),
    n_jobs: int | None = 1,
    progress: str | None = None,
) -> list[Any]:
    """The results of `as_finished`, in the order of the tasks."""
    results = dict(as_finished(function, tasks, shared, n_jobs, progress))
    return [results[place] for place in range(len(tasks))]
