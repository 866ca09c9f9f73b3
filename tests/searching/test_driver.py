import io
import pickle
import sys

import numpy as np
import pytest

from survsel import InputError, search
from survsel.optimizers import AOA


def size(masks):
    return masks.sum(axis=1)


def scripted(*batches):
    def optimizer(run):
        for batch in batches:
            yield np.array(batch, float)

    return optimizer


def test_result_cache_and_history_of_a_run_worked_by_hand():
    asked = []

    def loss(masks):
        asked.append(masks.astype(int).tolist())
        return masks @ [3.0, -1.0, -2.0]

    optimizer = scripted([[1, 0, 0], [0.9, 0.2, 0.5], [1, 1, 0]], [[0.6, 0.6, 0]], [[-4, 7, 0.51], [0.1, 0.2, 0.3]])
    found = search(loss, 3, optimizer)
    assert asked == [[[1, 0, 0], [1, 1, 0]], [[0, 1, 1], [0, 0, 1]]]
    assert (found.mask.tolist(), found.loss, found.evaluations, found.distinct_masks) == ([False, True, True], -3, 6, 4)
    assert found.history.to_dict("list") == {
        "iteration": [0, 1, 2],
        "evaluations": [3, 4, 6],
        "loss": [2, 2, -3],
        "n_features": [2, 2, 2],
    }
    assert pickle.loads(pickle.dumps(found)).history.equals(found.history)


def test_the_default_is_aoaga_at_25_by_100():
    weights = np.random.default_rng(0).normal(size=50)
    default = search(lambda masks: masks @ weights, 50)
    assert default.evaluations == 2525
    assert default.history.equals(search(lambda masks: masks @ weights, 50, "aoaga", 25, 100, None, 0).history)


@pytest.mark.parametrize("failure", [np.nan, np.inf, -np.inf])
def test_a_failure_never_wins(failure):
    found = search(lambda masks: np.where(masks[:, 0], failure, 1e300), 2, scripted([[1, 0]], [[1, 1], [0, 1]]))
    assert (found.mask.tolist(), found.loss) == ([False, True], 1e300)


def test_an_optimizer_sees_its_repaired_positions_and_the_best_so_far():
    seen = []

    def optimizer(run):
        positions = np.array([[2.0, -1.0], [0.7, 0.8]])
        losses = yield positions
        seen.extend([positions.tolist(), losses.tolist()])
        positions[:] = 0.9
        yield run.best[None]
        yield [[0, 1]]  # as good as the best, which stays
        seen.extend([run.best.tolist(), run.best_loss])

    search(lambda masks: size(masks) / 4, 2, optimizer)
    assert seen == [[[1, 0], [0.7, 0.8]], [0.25, 0.5], [1, 0], 0.25]


def test_a_loss_that_overwrites_its_masks_does_no_harm():
    def careless(masks):
        losses = size(masks).tolist()
        masks[:] = False
        return losses

    assert search(careless, 3, scripted([[1, 1, 1], [0, 1, 0]])).mask.tolist() == [False, True, False]


def test_equally_good_columns_win_equally_often():
    winners = [search(size, 6, "aoa", 5, 3, 1, seed).mask.argmax() for seed in range(600)]
    assert np.bincount(winners).tolist() == pytest.approx([100] * 6, abs=30)


def test_a_users_hill_climber_finds_a_planted_subset():
    planted = np.arange(30) % 7 == 0

    def climber(run):
        yield run.uniform()
        for _ in run.iterations:
            yield np.abs(run.best - (run.uniform() < 1 / run.n_features))

    assert np.array_equal(search(lambda masks: size(masks != planted), 30, climber).mask, planted)


def test_an_error_in_the_loss_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        search(lambda masks: 1 / 0, 5)


@pytest.mark.parametrize("progress", [True, False])
def test_a_terminal_shows_progress_on_request(progress, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    search(size, 5, iterations=3, progress=progress)
    assert ("Searching" in terminal.getvalue()) == progress


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_features": 0}, "n_features must be"),
        ({"population": 2.5}, "population must be"),
        ({"max_features": 0}, "max_features must be"),
        ({"random_state": -1}, "random_state"),
        ({"optimizer": "gwo", "population": 2}, "gwo needs a population of at least 3"),
        ({"optimizer": "annealing"}, "no optimizer 'annealing'. Choose from: aoa,"),
        ({"optimizer": AOA}, r"Pass an instance, AOA\(\)"),
        ({"optimizer": 3}, "optimizer must be a name"),
        ({"optimizer": lambda run: run.uniform()}, "must be a generator"),
        ({"optimizer": scripted()}, "proposed no positions"),
        ({"optimizer": scripted([1, 0, 1])}, r"shape \(m, 3\), not \(3,\)"),
        ({"optimizer": scripted([[1, np.nan, 1]])}, "contains NaN"),
        ({"loss": lambda masks: 1.0}, "one number per mask"),
        ({"loss": lambda masks: size(masks) * np.nan}, "NaN or infinite for all 7 subsets"),
        ({"loss": "cox"}, "loss must be a function"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        search(**{"loss": size, "n_features": 3, **settings})
