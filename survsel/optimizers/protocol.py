"""What an optimizer is given, what it yields, and how its parameters are checked."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Annotated, ClassVar, get_type_hints

import numpy as np
from numpy.typing import NDArray

from survsel.errors import InputError

Floats = NDArray[np.float64]
Proposals = Generator[Floats, Floats, None]


@dataclass
class Run:
    """One search, as an optimizer sees it.

    An optimizer is a generator function of a `Run`. It yields positions of shape (m, n_features)
    and is sent their m losses, which are finite and non-negative. The driver repairs the yielded
    array in place, so afterwards it lies in [0, 1] and is the array that was scored.

    Attributes
    ----------
    n_features, population : int
        Length of a position, and the number of individuals asked for.
    rng : numpy.random.Generator
        The only source of randomness an optimizer may use.
    iterations : iterator of (int, int)
        Gives ``(t, total)`` for t = 1, 2, ... while the budget lasts.
    best : ndarray of shape (n_features,)
        The best position scored so far; there from the first yield on.
    best_loss : float
        Its loss.
    """

    n_features: int
    population: int
    rng: np.random.Generator
    iterations: Iterator[tuple[int, int]]
    best: Floats = field(init=False)
    best_loss: float = field(init=False, default=math.inf)

    def uniform(self, count: int | None = None) -> Floats:
        """Draw U(0, 1) for each coordinate of `count` individuals, by default all of them."""
        return self.rng.random((self.population if count is None else count, self.n_features))

    def uniform_each(self) -> Floats:
        """Draw one U(0, 1) for each individual, as a column of shape (population, 1)."""
        return self.rng.random((self.population, 1))


Proposer = Callable[[Run], Proposals]


@dataclass(frozen=True)
class Allowed:
    """The values a parameter may take, in words and as a test."""

    words: str
    test: Callable[[object], bool]


def _number(words: str, test: Callable[[float], bool]) -> Allowed:
    return Allowed(words, lambda v: isinstance(v, Real) and math.isfinite(v) and test(float(v)))


def instance_of(kind: type) -> Allowed:
    """Allow any instance of `kind`."""
    return Allowed(f"an instance of {kind.__name__}", lambda value: isinstance(value, kind))


Fraction = Annotated[float, _number("a number from 0 to 1", lambda v: 0 <= v <= 1)]
Positive = Annotated[float, _number("a number above 0", lambda v: v > 0)]
NonNegative = Annotated[float, _number("a number of 0 or more", lambda v: v >= 0)]
Count = Annotated[int, Allowed("a whole number of 1 or more", lambda v: isinstance(v, Integral) and int(v) >= 1)]


@dataclass(frozen=True)
class Optimizer(ABC):
    """A published method with its parameters: an immutable value that can be called on a `Run`."""

    title: ClassVar[str]
    citation: ClassVar[str]
    smallest_population: ClassVar[int] = 1

    def __post_init__(self) -> None:
        hints = get_type_hints(type(self), include_extras=True)
        for parameter in fields(self):
            hint, value = hints[parameter.name], getattr(self, parameter.name)
            if parameter.default is None:
                if value is None:
                    continue
                hint = getattr(hint, "__args__", [hint])[0]
            for allowed in getattr(hint, "__metadata__", ()):
                if isinstance(allowed, Allowed) and not allowed.test(value):
                    raise InputError(f"{type(self).__name__}: {parameter.name} must be {allowed.words}, not {value!r}.")

    @abstractmethod
    def __call__(self, run: Run) -> Proposals:
        """Yield positions and receive their losses until ``run.iterations`` ends."""
