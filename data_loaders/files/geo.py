"""GEO's descriptions of samples: ``key: value`` cells, in no fixed line."""

import re
from itertools import chain

from data_loaders.files.columns import build_table
from data_loaders.files.tables import Table, numbered
from data_loaders.files.text import Row
from survsel.cohort import vocabulary

Pair = tuple[str, str]

# Brackets may hold anything, as in "status (0: alive, 1: dead): 1".
_BRACKETS = r"\([^()]*\)|\[[^][]*\]"
_PAIR = re.compile(rf"((?:{_BRACKETS}|[^:])*+):(.*)", re.DOTALL)
# A key inside a value has a letter, unlike the start of "10:30" or "1:DECEASED", and is no "http://".
_KEY = rf"(?=[^:;,|]*[^\W\d])(?:{_BRACKETS}|[^:;,|()]){{1,200}}+:(?!//)"
_NEXT_PAIR = re.compile(rf"[;,|](?={_KEY})(?![^(]*\))")
_NESTED = re.compile(rf"{_KEY}(\s|$)")


def pairs_in(cell: str) -> list[Pair]:
    """The keys and values in a cell such as ``Age: 50; Stage: II`` or ``Clinical info: Follow up years: 2.1``.

    Of nested keys the inner one is kept, behind the outer one if that names an endpoint.
    """
    pairs = []
    while parts := _PAIR.match(cell):
        key = parts[1].strip()
        value, *rest = _NEXT_PAIR.split(parts[2], maxsplit=1)
        while _NESTED.match(value) and (inner := _PAIR.match(value)):
            key = f"{key} {inner[1].strip()}" if vocabulary.is_endpoint(key) else inner[1].strip()
            value = inner[2]
        pairs.append((key, value.strip().rstrip(";")))
        cell = "".join(rest)
    return pairs


def table_of_pairs(name: str, samples: list[list[Pair]]) -> Table:
    """One row for each sample and one column for each key. A key that a sample repeats is numbered."""
    records = [dict(zip(numbered(key for key, _ in pairs), (v for _, v in pairs), strict=True)) for pairs in samples]
    keys = list(dict.fromkeys(chain(*records))) or ["geo_accession"]
    return build_table(name, keys, [[record.get(key, "") for key in keys] for record in records])


def sample_table(name: str, described: list[Row], headings: list[str]) -> Table:
    """The clinical table in the ``!Sample_`` lines of a series matrix. ``headings`` are those of its values."""
    accessions = next((row[1:] for row in described if row[0] == "!Sample_geo_accession"), headings)
    samples = [[("geo_accession", accession)] for accession in accessions if accession]
    for kind, *cells in described:
        for pairs, cell in zip(samples, cells, strict=False):
            if kind.startswith("!Sample_characteristics") and cell:
                pairs += pairs_in(cell) or [("characteristics", cell)]
            elif kind in ("!Sample_title", "!Sample_description", "!Sample_source_name_ch1"):
                pairs.append((kind.removeprefix("!Sample_"), cell))
    return table_of_pairs(name, samples)
