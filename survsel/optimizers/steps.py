"""Steps that several optimizers share."""

from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray

from survsel.optimizers.protocol import Floats, Run

EPS = float(np.finfo(float).eps)
Indices = NDArray[np.intp]
Scored = tuple[Floats, Floats]


def start(run: Run) -> Generator[Floats, Floats, Scored]:
    """Score a uniformly drawn population; return its positions and losses."""
    positions = run.uniform()
    return positions, (yield positions)


def start_with_bits(run: Run) -> Generator[Floats, Floats, Scored]:
    """Score a population of fair random bits; return its positions and losses."""
    positions = (run.uniform() < 0.5).astype(float)
    return positions, (yield positions)


def keep_improved(
    positions: Floats, losses: Floats, candidates: Floats, *, ties_move: bool = False
) -> Generator[Floats, Floats, None]:
    """Score one candidate per individual, and move in place those individuals that gain by it."""
    found = yield candidates
    moved = found <= losses if ties_move else found < losses
    positions[moved] = candidates[moved]
    losses[moved] = found[moved]


def fittest(count: int, *groups: Scored) -> Scored:
    """Return the best `count` members of the groups, best first; earlier members win ties."""
    losses = np.concatenate([losses for _, losses in groups])
    order = np.argsort(losses, kind="stable")[:count]
    return np.concatenate([positions for positions, _ in groups])[order], losses[order]


def pick_rows(table: Floats, rows: Indices) -> Floats:
    """Read each coordinate from its own row of `table`: entry [..., j] is ``table[rows[..., j], j]``."""
    width = table.shape[1]
    return table.take(rows * width + np.arange(width))


def roulette(weights: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Draw `count` indices with replacement, each with a chance proportional to its weight."""
    edges = np.cumsum(weights)
    return np.searchsorted(edges[:-1], rng.random(count) * edges[-1], side="right")


def draw_parents(positions: Floats, losses: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Draw by roulette enough pairs of parents to refill the population; low losses are favoured."""
    size = len(losses)
    spread = np.ptp(losses)
    weights = (losses.max() - losses) / spread + 1 / size if spread > 0 else np.ones(size)
    parents = positions[roulette(weights, size + size % 2, rng)]
    return parents[0::2], parents[1::2]


def levy(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Draw Levy flights of exponent 1.5 by Mantegna's method."""
    numerator = 0.6966 * rng.standard_normal(shape)
    return numerator / np.cbrt(rng.standard_normal(shape) ** 2 + EPS**2)


def spiral(distance: Floats, turn: Floats, tightness: float) -> Floats:
    """Return the offset from the centre of a logarithmic spiral that starts `distance` away."""
    return np.abs(distance) * (np.exp(tightness * turn) * np.cos(2 * np.pi * turn))
