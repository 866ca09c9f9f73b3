"""How long a search may run, and the schedule that optimizers follow through it."""

import math
import time
from collections.abc import Iterator
from numbers import Real

from survsel.errors import InputError, require_count


class Budget:
    """Counts iterations, evaluations and seconds against their limits.

    The length of the run is set by `max_evaluations` if given, else by `iterations`, else by
    `max_seconds`. Whichever sets it, `max_seconds` also ends it.
    """

    def __init__(
        self,
        population: int,
        iterations: int | None,
        max_evaluations: int | None,
        max_seconds: float | None,
    ) -> None:
        if iterations is not None:
            require_count("iterations", iterations, 0)
        if max_evaluations is not None:
            require_count("max_evaluations", max_evaluations, 1)
        if max_seconds is not None and not (isinstance(max_seconds, Real) and 0 < max_seconds < math.inf):
            raise InputError(f"max_seconds must be a number above 0, not {max_seconds!r}.")
        if iterations is None and max_evaluations is None and max_seconds is None:
            raise InputError("A search needs a limit: iterations, max_evaluations or max_seconds.")
        self.max_iterations = iterations if max_evaluations is None else None
        self.max_evaluations = max_evaluations
        self.max_seconds = max_seconds
        self.iteration = 0
        self.evaluations = 0
        self._population = population
        self._batches = 0
        self._scheduled = False
        self._started = time.perf_counter()

    @property
    def seconds(self) -> float:
        """Wall time since the search began."""
        return time.perf_counter() - self._started

    @property
    def _out_of_time(self) -> bool:
        return self.max_seconds is not None and self.seconds >= self.max_seconds

    @property
    def exhausted(self) -> bool:
        """Whether the optimizer must now be stopped, wherever it is."""
        return (
            self.evaluations == self.max_evaluations
            or self._out_of_time
            or (not self._scheduled and self.iteration == self.max_iterations)
        )

    def spend(self, candidates: int) -> int:
        """Count a batch of candidates, and return how many of them the budget covers."""
        if not self._scheduled:  # an optimizer that ignores the schedule must still come to an end
            self.iteration = self._batches
        self._batches += 1
        if self.max_evaluations is not None:
            candidates = min(candidates, self.max_evaluations - self.evaluations)
        self.evaluations += candidates
        return candidates

    def schedule(self) -> Iterator[tuple[int, int]]:
        """Yield ``(t, total)``. Unless iterations are fixed, `total` is forecast from costs so far."""
        self._scheduled = True
        evaluations_before, seconds_before = self.evaluations, self.seconds
        done = 0
        # The last two limits end an optimizer that goes on iterating but has stopped proposing.
        while done != self.max_iterations and done != self.max_evaluations and not self._out_of_time:
            if self.max_iterations is not None:
                left = float(self.max_iterations - done)
            elif self.max_evaluations is not None:
                cost = (self.evaluations - evaluations_before) / done if done else self._population
                left = (self.max_evaluations - self.evaluations) / max(cost, 1)
            else:
                cost = (self.seconds - seconds_before) / done if done else seconds_before
                left = ((self.max_seconds or 0) - self.seconds) / max(cost, 1e-6)
            self.iteration = done + 1
            yield self.iteration, done + max(1, math.ceil(left))
            done += 1
