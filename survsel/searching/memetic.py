"""The best list of each size: any optimizer proposes starting points, and local steps improve each of them."""

from bisect import bisect
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from survsel.errors import InputError, require_count
from survsel.objectives.cox import CoxLoss
from survsel.optimizers import Proposer, optimizer_name, require_population, resolve_optimizer
from survsel.optimizers.protocol import Floats, Proposals, Run
from survsel.searching.driver import SearchResult, begin, repaired, search
from survsel.searching.scoring import Masks, decode
from survsel.workers import RandomState

# On hard problems about one start in 200 leads to the best list, so this many miss it about one time in 50.
MOST_PATIENCE = 800
LEAST_PATIENCE = 3
STALL_WORK = 1.2e9  # the multiplications, about half a second's, that a large problem may spend without progress
# Swaps that must fail before a list counts as a local optimum. Most starts lead nowhere, and get only a few.
FEW_TRIES, MANY_TRIES = 4, 50
STARTS_PER_FINALIST = 80  # a search polishes the best few of its local optima, in proportion to its patience
LEAST_GAIN = 1e-6  # less is rounding


@dataclass(frozen=True, eq=False)
class Subsets:
    """The best lists that one search found, and which step found what.

    Attributes
    ----------
    masks : ndarray of bool, shape (size, n_features)
        Row k - 1 holds k features. The search aims at the last; the others get local steps only.
    steps : dict of str to mask
        The best list after each step: ``"random start"`` (the first population as it was drawn), ``"local steps"``
        (from that population), ``"search"`` (local steps from the optimizer's later proposals) and
        ``"last swaps"`` (a longer try at swaps, and at growing the next shorter list).
    starts : int
        Proposals from which local steps were taken.
    search : SearchResult
        The optimizer's run, in which every proposal counts as the list that it led to.
    """

    masks: Masks
    steps: dict[str, Masks]
    starts: int
    search: SearchResult


def best_subsets(
    loss: CoxLoss,
    size: int,
    optimizer: str | Proposer = "aoaga",
    population: int = 25,
    iterations: int | None = 100,
    random_state: RandomState = 0,
    patience: int | None = None,
) -> Subsets:
    """Look for the best list of ``size`` features, and derive the shorter ones from it.

    Each proposal is improved by ``loss.descend`` and written back into its position, so that the optimizer selects
    among local optima and recombines them. The search ends with the optimizer's iterations, or once ``patience``
    starts in a row have led to nothing better. By default that is 800, or fewer where starts are costly. A small
    ``patience`` also cuts short the trying of swaps.
    """
    if require_count("size", size, 1) > loss.n_features:
        raise InputError(f"A list of {size} cannot be chosen from {loss.n_features} features.")
    if patience is None:
        cost = size * loss.n_features * (loss.n_samples + size)
        patience = int(np.clip(STALL_WORK / cost, LEAST_PATIENCE, MOST_PATIENCE))
    proposer = resolve_optimizer(optimizer)
    require_population(proposer, require_count("population", population, 1), optimizer_name(proposer))
    local = _WithLocalSteps(proposer, loss, size, require_count("patience", patience, 1))
    found = search(loss, loss.n_features, local, population, iterations, size, random_state)
    masks = _every_size(loss, found.mask, min(patience, MANY_TRIES))
    steps = {
        "random start": local.first_mask,
        "local steps": found.first_mask,
        "search": found.mask,
        "last swaps": masks[-1],
    }
    return Subsets(masks, steps, local.starts, found)


class _WithLocalSteps:
    """An optimizer whose proposals are moved to local optima before they are scored."""

    def __init__(self, proposer: Proposer, loss: CoxLoss, size: int, patience: int):
        self.__name__ = optimizer_name(proposer)
        self._proposer, self._loss, self._size, self._patience = proposer, loss, size, patience
        self._leads_to: dict[bytes, np.ndarray] = {}
        self._optima: list[float] = []  # the values of the local optima so far, in order
        self._best, self._best_start, self.starts = np.inf, 0, 0

    @property
    def _stalled(self) -> bool:
        return self.starts - self._best_start >= self._patience

    def __call__(self, run: Run) -> Proposals:
        with closing(begin(self._proposer, run)) as proposals:
            proposed = next(proposals, None)
            while proposed is not None:
                positions = repaired(proposed, run.n_features)
                masks = decode(positions, self._size, run.rng)
                order = np.arange(len(masks))
                if self.starts == 0 and len(masks):
                    order = np.argsort(self._loss(masks), kind="stable")
                    self.first_mask = masks[order[0]]
                for done, row in enumerate(order, 1):
                    self._improve(positions[row], masks[row])
                    if self._stalled:
                        yield positions[order[:done]]
                        return
                losses = yield positions
                try:
                    proposed = proposals.send(losses)
                except StopIteration:
                    return

    def _improve(self, position: Floats, mask: Masks) -> None:
        key = _key(mask)
        if key not in self._leads_to:
            self.starts += 1
            self._leads_to[key] = self._descend(mask)
        # Other coordinates keep their values, since a population that forgets them soon proposes nothing new.
        np.minimum(position, 0.999, out=position)
        position[self._leads_to[key]] = 1.0

    def _descend(self, start: Masks) -> np.ndarray:
        """The members of the list that a start leads to."""
        mask, value = self._loss.descend(start, self._size, min(self._patience, FEW_TRIES))
        key = _key(mask)
        if key not in self._leads_to:
            rank = bisect(self._optima, value)
            self._optima.insert(rank, value)
            if rank < self._patience // STARTS_PER_FINALIST:
                mask, value = polish(self._loss, mask)
            self._leads_to[key] = np.flatnonzero(mask)
            if value < self._best - LEAST_GAIN:
                self._best, self._best_start = value, self.starts
        return self._leads_to[key]


def _key(mask: Masks) -> bytes:
    return np.flatnonzero(mask).tobytes()


def polish(loss: CoxLoss, mask: Masks) -> tuple[Masks, float]:
    """Try many swaps, and then to exchange two features at once, by way of a longer and of a shorter list."""
    size = int(mask.sum())
    found = [loss.descend(mask, size, MANY_TRIES)]
    for detour in (min(size + 2, loss.n_features), max(size - 2, 0)):
        found.append(loss.descend(loss.descend(found[0][0], detour, FEW_TRIES)[0], size, FEW_TRIES))
    return min(found, key=lambda pair: pair[1])


def _every_size(loss: CoxLoss, longest: Masks, tries: int) -> Masks:
    """For each size, the better of the list cut from the next longer and the one grown from the next shorter."""
    masks, values = (cut[::-1] for cut in loss.descend_through(longest, range(longest.sum(), 0, -1), tries))
    shorter = np.zeros(len(longest), bool)
    for size, (mask, value) in enumerate(zip(masks, values, strict=True), 1):
        grown, reached = loss.descend(shorter, size, tries)
        if reached < value - LEAST_GAIN:
            mask[:] = grown
        shorter = mask
    return masks
