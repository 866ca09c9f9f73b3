"""The one loop between an optimizer and a loss."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from survsel.errors import InputError, require_count
from survsel.optimizers import Proposer, optimizer_name, require_population, resolve_optimizer
from survsel.optimizers.protocol import Floats, Proposals, Run
from survsel.searching.budget import Budget
from survsel.searching.scoring import CachedLoss, Loss, LossScale, Masks, decode
from survsel.workers import RandomState, child_seeds, progress_bar

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class SearchResult:
    """The best mask that a search scored, and what it cost.

    Attributes
    ----------
    mask : ndarray of bool, shape (n_features,)
    loss : float
        The loss of `mask`, as the loss function gave it.
    evaluations : int
        Candidates proposed, counting repeats.
    distinct_masks : int
        Masks that the loss function was asked to score.
    seconds : float
        Wall time.
    first_mask : ndarray of bool, shape (n_features,)
        The best of the first population, which shows what drawing at random already achieves.
    history : DataFrame
        One row per iteration, from 0 (the first population): ``iteration``, ``evaluations`` so
        far, and ``loss`` and ``n_features`` of the best mask so far.
    """

    mask: Masks = field(repr=False)
    loss: float
    evaluations: int
    distinct_masks: int
    seconds: float
    first_mask: Masks = field(repr=False)
    _rows: list[tuple[int, int, float, int]] = field(repr=False)

    @cached_property
    def history(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self._rows, columns=["iteration", "evaluations", "loss", "n_features"])


def search(
    loss: Loss,
    n_features: int,
    optimizer: str | Proposer = "aoaga",
    population: int = 25,
    iterations: int | None = 100,
    max_features: int | None = None,
    random_state: RandomState = 0,
    *,
    max_evaluations: int | None = None,
    max_seconds: float | None = None,
    progress: bool = False,
) -> SearchResult:
    """Look for the subset of features with the lowest loss.

    Parameters
    ----------
    loss : callable
        From boolean masks of shape (m, n_features) to m losses. A value that is not finite marks
        a failure, which never wins. No mask is empty, over the limit, or passed twice.
    n_features : int
        How many features there are to choose from.
    optimizer : str, Optimizer or generator function
        A name in `OPTIMIZERS`, an instance such as ``AOA(alpha=3)``, or your own (see `Run`).
    population : int
        How many lists the optimizer keeps at a time.
    iterations : int or None
        Iterations after the first population. With None, the run spans `max_seconds`.
    max_features : int, optional
        The most features a mask may hold.
    random_state : int, Generator or None
        The seed. The same seed gives the same result.
    max_evaluations : int, optional
        Propose exactly this many candidates, repeats included. It replaces `iterations`, and the
        optimizer's schedule is stretched over it.
    max_seconds : float, optional
        Stop after the first batch of candidates that ends later than this.
    progress : bool
        Show a progress bar.

    Returns
    -------
    SearchResult
        The best ``mask``, with its ``loss``, the ``evaluations`` spent and the ``history``.

    Examples
    --------
    >>> found = search(lambda masks: (masks != [True, False, True, False]).sum(axis=1), 4)
    >>> found.mask.tolist()
    [True, False, True, False]
    """
    if not callable(loss):
        raise InputError(f"loss must be a function of masks, such as CoxObjective().bind(X, y), not {loss!r}.")
    proposer = resolve_optimizer(optimizer)
    require_count("n_features", n_features, 1)
    require_count("population", population, 1)
    require_population(proposer, population, optimizer_name(proposer))
    if max_features is not None:
        require_count("max_features", max_features, 1)
    budget = Budget(population, iterations, max_evaluations, max_seconds)
    rng = np.random.default_rng(child_seeds(random_state, 4))
    run = Run(n_features, population, rng, budget.schedule())
    judge = _Judge(loss, run, max_features)

    rows: dict[int, tuple[int, int, float, int]] = {}
    total = budget.max_evaluations or budget.max_iterations
    with (
        closing(begin(proposer, run)) as proposals,
        progress_bar("Searching" if progress else None, total) as bar,
    ):
        proposed = next(proposals, None)
        while proposed is not None:
            positions = repaired(proposed, n_features)
            losses = judge(positions[: budget.spend(len(positions))])
            if not rows:
                first_mask = judge.mask
            rows[budget.iteration] = (budget.iteration, budget.evaluations, judge.loss, judge.size)
            if progress:
                bar.update((budget.evaluations if max_evaluations else budget.iteration) - bar.n)
            if budget.exhausted:
                break
            try:
                proposed = proposals.send(losses)
            except StopIteration:
                break

    if budget.evaluations == 0:
        raise InputError(f"The optimizer {optimizer_name(proposer)} proposed no positions.")
    if judge.loss == np.inf:
        raise InputError(
            f"The loss was NaN or infinite for all {len(judge.cache)} subsets that were tried, so "
            "there is no best one. Check that it gives a finite number for some subset."
        )
    return SearchResult(
        judge.mask, judge.loss, budget.evaluations, len(judge.cache), budget.seconds, first_mask, [*rows.values()]
    )


class _Judge:
    """Scores positions and remembers the best."""

    def __init__(self, loss: Loss, run: Run, max_features: int | None) -> None:
        self.cache = CachedLoss(loss)
        self.mask: Masks = np.zeros(run.n_features, dtype=bool)
        self.loss = np.inf
        self.size = 0
        self._scale = LossScale()
        self._run = run
        self._max_features = max_features

    def __call__(self, positions: Floats) -> Floats:
        if len(positions) == 0:
            return np.empty(0)
        masks = decode(positions, self._max_features, self._run.rng)
        losses = self.cache(masks)
        scaled = self._scale(losses)
        winner = losses.argmin()
        if losses[winner] < self.loss or self.size == 0:
            self.mask, self.loss = masks[winner].copy(), float(losses[winner])
            self.size = int(np.count_nonzero(self.mask))
            self._run.best, self._run.best_loss = positions[winner].copy(), float(scaled[winner])
            self._run.best.flags.writeable = False
        return scaled


def begin(proposer: Proposer, run: Run) -> Proposals:
    proposals = proposer(run)
    if not isinstance(proposals, Generator):
        raise InputError(f"The optimizer {optimizer_name(proposer)} must be a generator: `losses = yield positions`.")
    return proposals


def repaired(proposed: Floats, n_features: int) -> Floats:
    """Check what an optimizer yielded, and clip it to [0, 1], in place if it is an array of floats."""
    positions = np.asarray(proposed, dtype=float)
    if positions.ndim != 2 or positions.shape[1] != n_features:
        raise InputError(f"An optimizer must yield positions of shape (m, {n_features}), not {positions.shape}.")
    if not positions.flags.writeable:
        positions = positions.copy()
    if np.isnan(positions).any():
        raise InputError("The optimizer yielded a position that contains NaN.")
    return positions.clip(0.0, 1.0, out=positions)
