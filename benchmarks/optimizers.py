"""The time that each optimizer and the driver spend themselves, under a loss that costs next to nothing."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.timing import Row, best_time
from survsel import OPTIMIZERS, search

GENES = 7399


def seconds_per_candidate(name: str, max_features: int | None) -> float:
    rng = np.random.default_rng(0)
    run = partial(search, lambda masks: rng.random(len(masks)), GENES, name, 25, 12, max_features)
    return best_time(run, repeats=2) / run().evaluations


def rows() -> Iterator[Row]:
    weights = np.random.default_rng(0).random(100)
    default = partial(search, lambda masks: masks @ weights / 20, 100, max_features=20)
    yield Row("Default search of 20 in 100 genes, without the loss", "", best_time(default, repeats=10), None)
    for name in OPTIMIZERS:
        task = f"`{name}` and the driver, per candidate of {GENES:,} genes"
        slower = max(seconds_per_candidate(name, limit) for limit in (None, 20))
        yield Row(task, "", slower, None)
