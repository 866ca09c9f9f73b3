"""What every registered optimizer must do. Adding one to OPTIMIZERS enrols it here."""

import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from survsel import OPTIMIZERS, CoxObjective, InputError, KNNObjective, search
from survsel.cli.main import main
from survsel.optimizers import AOA, AOAGA, EFO, GA, SGA, optimizer_name

WEIGHTS = np.random.default_rng(0).normal(size=30)
# Fewest and most evaluations per individual and iteration, where that is not 1.
COSTS = {"hgso": (1.1, 1.2), "hho": (1, 2), "mpa": (2, 2), "mrfo": (2, 2), "tlbo": (2, 2)}
every_optimizer = pytest.mark.parametrize("name", OPTIMIZERS)
with_and_without_limit = pytest.mark.parametrize("limit", [None, 4])
SETTLES_AT_ONCE = {"goa"}  # among a dozen features, its steps are too small to change a mask


def linear(masks):
    return 1 + (masks * WEIGHTS[: masks.shape[1]]).sum(axis=1) / 30


def watched(name, batches):
    """The optimizer, with each batch of positions and losses noted as the driver hands it back."""

    def optimizer(run):
        proposals, losses = OPTIMIZERS[name](run), None
        while True:
            try:
                positions = proposals.send(losses)
            except StopIteration:
                return
            losses = yield positions
            batches.append((positions.copy(), losses.copy()))

    return optimizer


@every_optimizer
@with_and_without_limit
def test_the_seed_decides_the_run(name, limit):
    def positions(seed):
        batches = []
        search(linear, 30, watched(name, batches), 6, 12, limit, seed)
        return np.vstack([batch for batch, _ in batches])

    first, other, again = positions(1), positions(2), positions(1)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@every_optimizer
@with_and_without_limit
def test_candidates_are_in_bounds_and_counted(name, limit):
    batches, masks = [], []

    def loss(batch):
        masks.extend(batch)
        return linear(batch)

    found = search(loss, 30, watched(name, batches), 25, 12, limit)
    positions = np.vstack([batch for batch, _ in batches])
    assert 0 <= positions.min() <= positions.max() <= 1
    fewest, most = COSTS.get(name, (1, 1))
    assert 25 + 300 * fewest <= found.evaluations == len(positions) <= 25 + 300 * most
    assert set(np.sum(masks, axis=1)) <= set(range(1, (limit or 30) + 1))
    assert found.loss == linear(found.mask[None])[0] == linear(np.array(masks)).min()
    assert list(found.history["iteration"]) == list(range(13))


@every_optimizer
def test_an_evaluation_budget_is_spent_exactly(name):
    assert search(linear, 30, name, 7, max_evaluations=103).evaluations == 103


@every_optimizer
@pytest.mark.parametrize("n_features", [1, 2, 7])
def test_the_smallest_problems_and_populations_run(name, n_features):
    found = search(linear, n_features, name, OPTIMIZERS[name].smallest_population, 12)
    assert found.loss == linear(found.mask[None])[0]


@every_optimizer
def test_failed_evaluations_are_survived_even_in_the_whole_first_population(name):
    batches = []

    def loss(masks):
        if not batches:
            return np.full(len(masks), np.nan)
        return np.select([masks[:, 0] & masks[:, 1], masks[:, 2] & masks[:, 3]], [np.nan, -np.inf], linear(masks))

    found = search(loss, 30, watched(name, batches), 12, 15)
    assert found.loss == linear(found.mask[None])[0] == loss(found.mask[None])[0]
    assert all(np.isfinite(losses).all() and (losses >= 0).all() for _, losses in batches)


@every_optimizer
@pytest.mark.parametrize(("factor", "shift"), [(0, 0), (1e-200, 0), (1e200, 0), (1e3, -1e3), (1, -1e9)])
def test_losses_of_any_sign_and_scale_are_reported_as_given(name, factor, shift):
    def loss(masks):
        return linear(masks) * factor + shift

    found = search(loss, 30, name, 6, 12)
    assert found.loss == loss(found.mask[None])[0] <= found.history["loss"][0]


@every_optimizer
def test_a_limit_does_not_favour_low_columns(name):
    columns = []

    def flat(masks):
        columns.extend(np.nonzero(masks)[1])
        return np.ones(len(masks))

    for seed in range(10):
        search(flat, 41, name, 10, 6, 5, seed)
    assert np.mean(columns) == pytest.approx(20, abs=3)


@every_optimizer
@with_and_without_limit
def test_planted_genes_are_found_through_the_cox_objective(name, limit, make_cohort):
    loss = CoxObjective(likelihood_weight=0.9).bind(*make_cohort(genes=12))
    found = search(loss, 12, name, 25, 40, limit)
    assert found.mask[:3].all()
    assert found.loss < loss(found.first_mask[None])[0] or name in SETTLES_AT_ONCE
    assert found.loss == pytest.approx(loss(found.mask[None])[0])


@every_optimizer
@with_and_without_limit
def test_planted_features_are_found_through_the_knn_objective(name, limit):
    X = np.random.default_rng(0).normal(size=(100, 12))
    loss = KNNObjective().bind(X, X[:, 5] * X[:, 7] > 0)
    found = search(loss, 12, name, 25, 40, limit)
    assert found.mask[[5, 7]].all()
    assert found.loss < loss(found.first_mask[None])[0] or name in SETTLES_AT_ONCE
    assert found.loss == pytest.approx(loss(found.mask[None])[0])


@pytest.mark.parametrize("name", ["aoaga", "efoaoa", "aoa", "ga", "efo"])
def test_the_papers_methods_beat_random_search(name):
    def mean_loss(optimizer):
        return np.mean([search(linear, 30, optimizer, 20, 50, 8, seed).loss for seed in range(8)])

    assert mean_loss(name) < mean_loss("random")


@every_optimizer
def test_every_parameter_is_checked_and_changes_the_run(name):
    def run(optimizer):
        masks = []
        search(lambda batch: masks.extend(batch) or linear(batch), 30, optimizer, 10, 25)
        return np.array(masks)

    default = OPTIMIZERS[name]
    for parameter in vars(default):
        with pytest.raises(InputError, match=f"{parameter} must be"):
            dataclasses.replace(default, **{parameter: -1})
        other = {"ga": GA(blend=0), "aoa": AOA(alpha=1), "groups": 2, "guides": 1, "enthalpy": 5}.get(parameter)
        changed = dataclasses.replace(default, **{parameter: other or 0.35})
        assert not np.array_equal(run(changed), run(default)), parameter


@every_optimizer
def test_it_is_listed_documented_and_can_go_to_a_worker(name):
    optimizer = OPTIMIZERS[name]
    assert optimizer_name(pickle.loads(pickle.dumps(optimizer))) == name
    listing = CliRunner().invoke(main, ["optimizers", "--parameters"]).output
    assert all(text in listing for text in (name, optimizer.title, optimizer.citation, repr(optimizer)))
    manual = (Path(__file__).parents[2] / "docs" / "optimizers.md").read_text(encoding="utf-8")
    row = next(line for line in manual.splitlines() if line.startswith(f"| `{name}` |"))
    assert optimizer.title in row
    assert all(f"`{parameter}={value!r}`" in row for parameter, value in vars(optimizer).items() if np.isscalar(value))


def test_changed_parameters_show_in_the_name():
    assert optimizer_name("AOAGA") == optimizer_name(AOAGA()) == "aoaga"
    assert optimizer_name(SGA(crossover_rate=0.5)) == "SGA(crossover_rate=0.5, mutation_rate=None)"


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        (AOA, {"alpha": 0}),
        (AOA, {"mu": np.nan}),
        (GA, {"blend": "wide"}),
        (EFO, {"guides": 2.5}),
        (EFO, {"guides": np.int64(0)}),
        (GA, {"blend": np.inf}),
        (AOAGA, {"ga": AOA()}),
        (AOAGA, {"ga": {"blend": 1}}),
    ],
)
def test_unusable_parameters_are_refused(kind, parameters):
    with pytest.raises(InputError, match=f"{kind.__name__}: {next(iter(parameters))} must be"):
        kind(**parameters)


def test_parameters_are_kept_as_given():
    assert repr(AOA(alpha=3)) == "AOA(alpha=3, mu=0.5, moa_min=0.2, moa_max=0.9)"
    assert AOA(alpha=np.float32(3), mu=np.float64(0.5)) == AOA(alpha=3)
    assert EFO(guides=np.int64(2)) == EFO(guides=2)
    assert AOAGA(aoa=OPTIMIZERS["aoa-code"]).aoa.mu == 0.499
