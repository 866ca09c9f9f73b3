"""The shipped table of human genes. ``scripts/refresh_genes.py`` builds it, and leaves out every ambiguous name."""

import gzip
from functools import cache
from pathlib import Path

TABLE = Path(__file__).with_name("hgnc.tsv.gz")
# How surely a name stands for its gene, the surest first. IDs count as approved.
APPROVED, PREVIOUS, ALIAS, AMONG_OTHERS = range(4)


@cache
def human_genes() -> dict[str, tuple[str, int]]:
    """By the `spelling_key` of each name or ID, its gene's approved symbol and its rank."""
    lines = gzip.decompress(TABLE.read_bytes()).decode().splitlines()[1:]
    genes = {}
    for symbol, *ranks in (line.split("\t") for line in lines):
        for rank, keys in enumerate(ranks):
            for key in keys.split():
                genes[key] = symbol, rank
    return genes


def is_symbol(name: str) -> bool:
    """Whether this is a human gene's approved symbol, letter for letter."""
    return name.isupper() and human_genes().get(name.replace("-", "."), ("",))[0] == name
