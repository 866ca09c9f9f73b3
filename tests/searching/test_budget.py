from types import SimpleNamespace

import numpy as np
import pytest

from survsel import InputError, search
from survsel.searching import budget


def size(masks):
    return masks.sum(axis=1)


def noting(schedule, batches=1):
    def optimizer(run):
        yield run.uniform()
        for step in run.iterations:
            schedule.append(step)
            for _ in range(batches):
                yield run.uniform()

    return optimizer


def endless(run):
    while True:
        yield run.uniform()


@pytest.fixture
def slow_loss(monkeypatch):
    """A loss that takes one second a call, on a clock that nothing else moves."""
    calls = []
    monkeypatch.setattr(budget, "time", SimpleNamespace(perf_counter=lambda: float(len(calls))))
    return lambda masks: calls.append(1) or size(masks)


@pytest.mark.parametrize("iterations", [0, 1, 3])
def test_iterations_follow_the_first_population(iterations):
    schedule = []
    assert search(size, 40, noting(schedule), 10, iterations).evaluations == 10 + 10 * iterations
    assert schedule == [(t + 1, iterations) for t in range(iterations)]


def test_an_evaluation_budget_replaces_iterations_and_cuts_the_last_batch():
    schedule = []
    found = search(size, 40, noting(schedule), 10, 1, max_evaluations=35)
    assert schedule == [(1, 3), (2, 3), (3, 3)]
    assert list(found.history["evaluations"]) == [10, 20, 30, 35]
    assert found.distinct_masks == 35


def test_the_schedule_of_a_costlier_optimizer_ends_with_the_budget():
    schedule = []
    search(size, 40, noting(schedule, batches=2), 10, max_evaluations=90)
    assert schedule == [(1, 8), (2, 4), (3, 4), (4, 4)]


def test_a_budget_below_the_population_scores_part_of_it():
    assert search(size, 40, max_evaluations=3).distinct_masks == 3


def test_equal_budgets_in_either_unit_give_the_same_run():
    weights = np.random.default_rng(0).normal(size=40)
    runs = [search(lambda masks: masks @ weights, 40, max_evaluations=limit) for limit in (None, 2525)]
    assert runs[0].history.equals(runs[1].history)


def test_seconds_cut_a_run_short(slow_loss):
    found = search(slow_loss, 40, "random", 10, 100, max_seconds=2.5)
    assert (found.evaluations, found.seconds) == (30, 3)


def test_seconds_alone_set_the_schedule(slow_loss):
    schedule = []
    search(slow_loss, 40, noting(schedule), 10, None, max_seconds=4)
    assert schedule == [(1, 3), (2, 3), (3, 3)]


def test_an_optimizer_that_ignores_the_schedule_is_stopped():
    assert search(size, 40, endless, 10, 4).evaluations == 50
    assert search(size, 40, endless, 10, max_evaluations=77).evaluations == 77


@pytest.mark.parametrize("limit", [{"max_evaluations": 50}, {"max_seconds": 0.01}])
def test_an_optimizer_that_stops_proposing_is_stopped(limit):
    assert search(size, 40, noting([], batches=0), 10, None, **limit).evaluations == 10


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"iterations": -1}, "iterations must be"),
        ({"iterations": None}, "needs a limit"),
        ({"max_evaluations": 0}, "max_evaluations must be"),
        ({"max_seconds": 0}, "max_seconds must be"),
        ({"max_seconds": np.inf}, "max_seconds must be"),
    ],
)
def test_unusable_limits_are_refused(limits, message):
    with pytest.raises(InputError, match=message):
        search(size, 5, **limits)
