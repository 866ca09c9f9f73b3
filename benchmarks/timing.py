"""How every benchmark measures and reports time."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Row(NamedTuple):
    """One task, timed in seconds for survsel and for a peer."""

    task: str
    peer: str
    ours: float
    theirs: float | None


def best_time(call: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.process_time) -> float:
    """The shortest of a few runs, in CPU seconds unless another clock is given."""
    times = []
    for _ in range(repeats):
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)
