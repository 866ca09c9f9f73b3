"""Named data sets and users' files, each as a `Dataset`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from data_loaders.errors import DataError
from data_loaders.published.catalogue import CATALOGUE

if TYPE_CHECKING:
    from data_loaders.cohort import read_cohort
    from data_loaders.cohorts import read_cohorts, read_each_cohort
    from data_loaders.dataset import Account, Dataset
    from data_loaders.formula import Formula, read_formula
    from data_loaders.published.named import load

__all__ = [
    "CATALOGUE",
    "Account",
    "DataError",
    "Dataset",
    "Formula",
    "load",
    "read_cohort",
    "read_cohorts",
    "read_each_cohort",
    "read_formula",
]

# These need pandas, which the command line must not import to print its help.
_LAZY = {
    "Account": "dataset",
    "Dataset": "dataset",
    "load": "published.named",
    "read_cohort": "cohort",
    "read_cohorts": "cohorts",
    "read_each_cohort": "cohorts",
    "Formula": "formula",
    "read_formula": "formula",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
