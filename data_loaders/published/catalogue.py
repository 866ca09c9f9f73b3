"""The named data sets: their sizes, files and credits, from catalogue.toml."""

import tomllib
from importlib.resources import files
from typing import NamedTuple


class Entry(NamedTuple):
    """``carrier`` is a key of `CARRIERS`; ``files`` are a SurvSet table or paths under ``SURVSEL_DATA``."""

    kind: str
    samples: int
    features: int
    carrier: str
    files: list[str]
    citation: str
    note: str = ""
    time_unit: str | None = None
    endpoint: str | None = None


class Carrier(NamedTuple):
    """The package or repository that a copy comes from; ``address`` is empty where nothing is downloaded."""

    source: str
    licence: str
    address: str = ""


_STORED = tomllib.loads(files("data_loaders.published").joinpath("catalogue.toml").read_text(encoding="utf-8"))
CARRIERS = {name: Carrier(**entry) for name, entry in _STORED["carriers"].items()}
CATALOGUE = {name: Entry(**entry) for name, entry in _STORED["sets"].items()}
"""Each named data set's description and citation, by the name that `load` takes."""
CHECKSUMS: dict[str, str] = _STORED["checksums"]
