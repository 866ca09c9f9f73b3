"""The optimizers, one published method a file, and the registry that names them."""

import inspect

from survsel.errors import InputError
from survsel.optimizers.aoa import AOA, CodedAOA
from survsel.optimizers.aoaga import AOAGA
from survsel.optimizers.efo import EFO
from survsel.optimizers.efoaoa import EFOAOA
from survsel.optimizers.ga import GA
from survsel.optimizers.goa import GOA
from survsel.optimizers.gwo import BGWO, GWO
from survsel.optimizers.hgso import HGSO
from survsel.optimizers.hho import HHO
from survsel.optimizers.mfo import MFO
from survsel.optimizers.mpa import MPA
from survsel.optimizers.mrfo import MRFO
from survsel.optimizers.mvo import MVO
from survsel.optimizers.protocol import Optimizer, Proposer
from survsel.optimizers.protocol import Run as Run
from survsel.optimizers.pso import PSO
from survsel.optimizers.random_search import RandomSearch
from survsel.optimizers.sca import SCA
from survsel.optimizers.sga import SGA
from survsel.optimizers.sma import SMA
from survsel.optimizers.ssa import SSA
from survsel.optimizers.tlbo import TLBO
from survsel.optimizers.woa import WOA

OPTIMIZERS: dict[str, Optimizer] = {
    "aoaga": AOAGA(),
    "efoaoa": EFOAOA(),
    "aoa": AOA(),
    "aoa-code": CodedAOA(),
    "efo": EFO(),
    "ga": GA(),
    "bgwo": BGWO(),
    "goa": GOA(),
    "gwo": GWO(),
    "hgso": HGSO(),
    "hho": HHO(),
    "mfo": MFO(),
    "mpa": MPA(),
    "mrfo": MRFO(),
    "mvo": MVO(),
    "pso": PSO(),
    "sca": SCA(),
    "sga": SGA(),
    "sma": SMA(),
    "ssa": SSA(),
    "tlbo": TLBO(),
    "woa": WOA(),
    "random": RandomSearch(),
}
"""Each built-in optimizer with its default parameters, by its name."""


def resolve_optimizer(optimizer: str | Proposer) -> Proposer:
    """Return the optimizer that a name (in any case) stands for, or check the one given."""
    if isinstance(optimizer, str):
        if optimizer.lower() not in OPTIMIZERS:
            raise InputError(f"There is no optimizer {optimizer!r}. Choose from: {', '.join(sorted(OPTIMIZERS))}.")
        return OPTIMIZERS[optimizer.lower()]
    if inspect.isclass(optimizer):
        raise InputError(f"Pass an instance, {optimizer.__name__}(), not the class itself.")
    if not callable(optimizer):
        raise InputError(
            "optimizer must be a name, an optimizer such as AOA(alpha=3), or a generator "
            f"function that takes a Run, not {optimizer!r}."
        )
    return optimizer


def optimizer_name(optimizer: str | Proposer) -> str:
    """Return a label for tables: the registered name, or else one that shows the parameters."""
    resolved = resolve_optimizer(optimizer)
    for name, registered in OPTIMIZERS.items():
        if registered == resolved:
            return name
    return getattr(resolved, "__name__", repr(resolved))


def require_population(optimizer: Proposer, population: int, label: str) -> None:
    """Refuse a population that is too small for the optimizer so labelled."""
    if population < (smallest := getattr(optimizer, "smallest_population", 1)):
        raise InputError(f"{label} needs a population of at least {smallest}, not {population}.")
