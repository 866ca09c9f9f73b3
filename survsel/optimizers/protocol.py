"""What an optimizer is given, what it yields, and how its parameters are checked."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Annotated, ClassVar, get_type_hints

import msgspec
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

_FINITE = 1e300
Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]
Positive = Annotated[float, msgspec.Meta(gt=0, lt=_FINITE)]
NonNegative = Annotated[float, msgspec.Meta(ge=0, lt=_FINITE)]
Count = Annotated[int, msgspec.Meta(ge=1)]


@dataclass(frozen=True)
class Optimizer(ABC):
    """A published method with its parameters: an immutable value that can be called on a `Run`."""

    title: ClassVar[str]
    citation: ClassVar[str]
    smallest_population: ClassVar[int] = 1

    def __post_init__(self) -> None:
        hints = get_type_hints(type(self), include_extras=True)
        for parameter in fields(self):
            value, hint = getattr(self, parameter.name), hints[parameter.name]
            must_be = f"{type(self).__name__}: {parameter.name} must be"
            if is_dataclass(hint) and isinstance(hint, type):  # msgspec would also let a dict stand for it
                if not isinstance(value, hint):
                    raise InputError(f"{must_be} an instance of {hint.__name__}, not {value!r}.")
                continue
            try:
                # The value is kept as given, since stored runs are found by repr(), in which 3 is not 3.0.
                msgspec.convert(value.item() if isinstance(value, np.generic) else value, hint)
            except msgspec.ValidationError as error:
                expected = str(error).removeprefix("Expected ").partition(", got")[0]
                raise InputError(f"{must_be} {expected}, not {value!r}.") from error

    @abstractmethod
    def __call__(self, run: Run) -> Proposals:
        """Yield positions and receive their losses until ``run.iterations`` ends."""
