"""One run of one optimizer: split the rows, search, and score the subset on the test rows."""

import time
from dataclasses import asdict, dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from survsel.cohort.cohort import Roles
from survsel.cohort.frames import as_frame, as_numbers
from survsel.cohort.intake import training_cohort
from survsel.cohort.outcome import Outcome
from survsel.cox.newton import SCORING_TOLERANCE
from survsel.cox.ridge import Fit, fit_ridge
from survsel.cox.risk_sets import RiskSets
from survsel.cox.scaling import Scaling, standardise
from survsel.errors import InputError, require_count
from survsel.metrics.concordance import harrell_c
from survsel.objectives.cox import CoxObjective
from survsel.objectives.knn import KNNObjective, as_classes
from survsel.optimizers import Proposer
from survsel.searching.budget import Budget
from survsel.searching.driver import search
from survsel.workers import child_seeds

HONEST, PAPER = "honest", "paper"
CONTROL = "random"
FEWEST_EVENTS = 10
SURVIVAL_SIZE_LIMIT = 20


@dataclass(frozen=True)
class Settings:
    """All that a run depends on besides its data, optimizer, protocol and number. `compare` describes each field."""

    population: int
    iterations: int | None
    max_evaluations: int | None = None
    max_features: int | str | None = None
    test_share: float = 0.3
    weight: float = 0.9
    ridge: float = 8.0
    n_neighbors: int = 5
    error: str = "rate"
    seed: int = 0
    scaled_ridge: bool = False  # whether survival is scored by `ScaledRidgeLoss`

    def __post_init__(self) -> None:
        require_count("population", self.population, 1)
        require_count("The seed (random_state)", self.seed, 0)
        Budget(self.population, self.iterations, self.max_evaluations, None)
        if self.max_features not in (None, "auto"):
            require_count("max_features", self.max_features, 1)
        for name, above in (("test_share", 1), ("ridge", np.inf)):
            value = getattr(self, name)
            if not isinstance(value, Real) or not 0 < float(value) < above:
                raise InputError(f"{name} must be above 0 and below {above}, not {value!r}.")
        KNNObjective(self.n_neighbors, self.weight, self.error)
        for name in ("weight", "ridge"):  # stored runs are found by their settings' text, in which 8 is not 8.0
            object.__setattr__(self, name, float(getattr(self, name)))

    def identity(self) -> dict[str, Any]:
        """The settings by which a stored run is found. Runs of survsel 0.1.0 lack ``scaled_ridge``."""
        return {name: value for name, value in asdict(self).items() if name != "scaled_ridge" or value}


def size_limit(max_features: int | str | None, survival: bool) -> int | None:
    """The longest list allowed, with "auto" resolved for this kind of data."""
    if isinstance(max_features, str):
        return SURVIVAL_SIZE_LIMIT if survival else None
    return max_features


class Problem(NamedTuple):
    """A checked data set: its values, its (event, time) array or class codes, and its columns' names."""

    values: np.ndarray
    y: np.ndarray
    features: list[str]
    warnings: list[str]

    @classmethod
    def of(cls, X: Any, y: Any, roles: Roles) -> "Problem":
        """A survival cohort loses the columns that are no genes, and keeps one row of each patient.

        Its values are not transformed, since stored runs are found by them.
        """
        if np.ndim(y) != 2 and not getattr(getattr(y, "dtype", None), "names", None):
            frame = as_frame(X)
            return cls(as_numbers(frame), as_classes(y, X)[1].astype(np.int64), list(frame.columns), [])
        cohort = training_cohort(X, y, replace(roles, transform="none"))
        cohort.outcome.require_events(FEWEST_EVENTS, "a study")
        frame = cohort.frame()
        return cls(frame.to_numpy(), cohort.outcome.as_array(), list(frame.columns), cohort.account.warnings)


class Trial(NamedTuple):
    """One search. Under `PAPER` the test rows steer it, as in the papers; under `HONEST` it never sees them."""

    optimizer: Proposer
    protocol: str
    seed: int


def split_rows(classes: np.ndarray, test_share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """(train, test) row numbers, with each class in the test rows in proportion, to within one row."""
    rng, n_rows = np.random.default_rng(seed), len(classes)
    n_test = int(np.clip(round(n_rows * test_share), 1, n_rows - 1))
    by_class = np.lexsort((rng.random(n_rows), classes))
    test = np.sort(by_class[(np.arange(n_test) * n_rows + rng.integers(n_rows)) // n_test])
    return np.setdiff1d(np.arange(n_rows), test), test


def run_trial(values: np.ndarray, y: np.ndarray, settings: Settings, trial: Trial) -> dict[str, Any]:
    """The outcome of one search, as plain data. Trials with the same seed share their split."""
    survival = y.dtype.names is not None
    split_seed, search_seed = child_seeds(trial.seed, 2)
    train, test = split_rows(y["event"] if survival else y, settings.test_share, split_seed)
    limit, n_features = size_limit(settings.max_features, survival), values.shape[1]
    loss: Any
    if settings.scaled_ridge:
        metric, loss = "held_out_c", ScaledRidgeLoss(values[train], y[train], settings.ridge, settings.weight)
    elif survival:
        metric = "held_out_c"
        objective = CoxObjective(
            penalizer=settings.ridge * y["event"][train].mean(), likelihood_weight=1.0 if limit else settings.weight
        )
        loss = objective.bind(values[train], y[train])
    else:
        knn = KNNObjective(settings.n_neighbors, settings.weight, settings.error)
        if trial.protocol == PAPER:
            metric, loss = "apparent_accuracy", knn.bind(values, y, split=(train, test))
        else:
            metric, loss = "held_out_accuracy", knn.bind(values[train], y[train])

    def score(mask: np.ndarray) -> float:
        if survival:
            return harrell_c(loss.risk(mask, values[test]), Outcome.of(y[test]))
        return float(np.mean(loss.predict(mask, values[test]) == y[test]))

    loss(np.arange(n_features) == 0)  # loads the kernels before the clock starts
    started = time.thread_time()
    found = search(
        loss,
        n_features,
        trial.optimizer,
        settings.population,
        settings.iterations,
        limit,
        search_seed,
        max_evaluations=settings.max_evaluations,
    )
    seconds = time.thread_time() - started
    everything = np.ones(n_features, bool)
    return {
        "fitness": found.loss,
        "metric": metric,
        "score": score(found.mask),
        # Under a size limit, one fit of every gene could cost more than the whole search.
        "fitness_all_features": None if limit else float(loss(everything[None])[0]),
        "score_all_features": None if limit else score(everything),
        "evaluations": found.evaluations,
        "seconds": seconds,
        "mask": np.packbits(found.mask).tobytes().hex(),
        "history": {column: found.history[column].tolist() for column in ("evaluations", "loss")},
    }


def selected_columns(record: dict[str, Any]) -> np.ndarray:
    """The column numbers that a run selected."""
    return np.flatnonzero(np.unpackbits(np.frombuffer(bytes.fromhex(record["mask"]), np.uint8)))


class ScaledRidgeLoss:
    """weight x (penalised likelihood / null likelihood) + (1 - weight) x share of genes, for masks (m, n_genes).

    The ridge is ``ridge`` x events x that share. Under a fixed ridge every added gene raises the likelihood; under
    this one the prior variance of the risk score is the same for a list of any length.
    """

    def __init__(self, values: np.ndarray, y: np.ndarray, ridge: float, weight: float):
        self._sets = RiskSets(y["event"], y["time"])
        standard, self._scaling = standardise(values[self._sets.order])
        self._genes = np.ascontiguousarray(standard.T)
        self._ridge, self._weight = ridge * y["event"].sum(), weight
        self._null = self._sets.evaluate(np.zeros(len(y)))[0]

    def _fit(self, mask: np.ndarray) -> Fit:
        ridge = self._ridge * mask.mean()
        return fit_ridge(self._sets, self._genes[mask], ridge, self._genes[:0], tolerance=SCORING_TOLERANCE)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        masks = np.atleast_2d(masks)
        ratios = np.array([self._fit(mask).log_likelihood for mask in masks]) / self._null
        return np.where(np.isnan(ratios), np.inf, self._weight * ratios + (1 - self._weight) * masks.mean(axis=1))

    def risk(self, mask: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Gene scores of other patients under the model of one mask."""
        chosen = Scaling(self._scaling.center[mask], self._scaling.scale[mask])
        return chosen.apply(values[:, mask]) @ self._fit(mask).genes
