"""Reads a file that maps probes, Ensembl or Entrez IDs to gene symbols."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from data_loaders.dataset import Account
from data_loaders.errors import DataError
from data_loaders.files.formats import read_table
from data_loaders.files.tables import as_text
from survsel.cohort import vocabulary
from survsel.cohort.names import spelling_key
from survsel.cohort.vocabulary import NO_NAME
from survsel.errors import counted, listed

_LIKE_AN_ID = re.compile(r"^\d|\d{4}")


def read_symbols(path: Path, genes: Sequence[str], account: Account) -> dict[str, str]:
    """Symbols for these genes from a file of probes and symbols, with or without a header."""
    table = read_table(path, account)
    frame = table.frame()
    # The heading is kept as a row, since it may be one.
    columns = {name: [name.split(" (")[0], *map(as_text, frame[name])] for name in frame}
    named = [name for name in columns if vocabulary.GENE_SYMBOL.fullmatch(vocabulary.plain(name))]
    if len(columns) < 2 or (len(columns) > 2 and not named):
        raise DataError(f"{table.name} must have two columns, probe and symbol, but has {listed(columns)}.")
    # Without a heading to tell, the symbols are the column that looks less like IDs; of equals, the second.
    like_ids = {name: sum(bool(_LIKE_AN_ID.search(cell)) for cell in columns[name]) for name in named[:1] or columns}
    names = columns.pop(min(reversed(like_ids), key=like_ids.__getitem__))
    keys = set(map(spelling_key, genes))
    probes = max(columns.values(), key=lambda cells: len(keys.intersection(map(spelling_key, cells))))
    by_key: dict[str, dict[str, None]] = defaultdict(dict)
    for probe, symbol in zip(probes, names, strict=True):
        if symbol not in NO_NAME:
            by_key[spelling_key(probe)][symbol] = None
    symbols = {gene: " /// ".join(several) for gene in genes if (several := by_key.get(spelling_key(gene)))}
    if not symbols and set(genes).isdisjoint(names):
        raise DataError(f"{table.name} has none of the probes. It has {listed(probes)}; the data have {listed(genes)}.")
    account.say(f"{table.name} gives symbols for {len(symbols):,} of {counted(len(genes), 'name')}.")
    return symbols
