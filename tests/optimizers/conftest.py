from collections import deque

import numpy as np
import pytest

from survsel.optimizers import Run


class ScriptedDraws:
    """Stands in for numpy's Generator: each call takes the next scripted value, broadcast to the size asked for."""

    def __init__(self):
        self.script = deque()

    def random(self, size=None):
        value = self.script.popleft()
        return value if size is None else np.broadcast_to(value, size).astype(float)

    standard_normal = random

    def uniform(self, low, high, size=None):
        return low + (high - low) * self.random(size)

    def integers(self, low, high=None, size=None):
        values = self.random(size).astype(int)
        low, high = (0, low) if high is None else (low, high)
        assert ((low <= values) & (values < high)).all()
        return values

    def permutation(self, count):
        return self.integers(count, size=count)


class Trace:
    """Steps an optimizer through chosen iterations, draws and losses, in place of the driver."""

    def __init__(self, optimizer, *schedule, start=((0.2, 0.9), (0.6, 0.4), (0.7, 0.2)), losses=(0.5, 0.1, 0.9)):
        self._run = Run(len(start[0]), len(start), ScriptedDraws(), iter(schedule))
        self._proposals = optimizer(self._run)
        self._losses = None
        self.propose(start=start)
        self.score(*losses)

    def propose(self, **draws):
        """The next positions, before clipping. Draws are taken in order; their names are for the reader."""
        self._run.rng.script.extend(draws.values())
        self._positions = self._proposals.send(self._losses)
        assert not self._run.rng.script
        return self._positions.copy()

    def score(self, *losses):
        self._positions.clip(0, 1, out=self._positions)
        self._losses = np.array(losses)
        if losses and min(losses) < self._run.best_loss:
            self._run.best, self._run.best_loss = self._positions[np.argmin(losses)].copy(), min(losses)


@pytest.fixture
def trace():
    return Trace


@pytest.fixture
def check():
    """Compare with values worked to six decimals."""
    return lambda found, expected: np.testing.assert_allclose(found, np.array(expected), atol=2e-6, strict=True)
