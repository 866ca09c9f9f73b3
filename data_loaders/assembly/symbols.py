"""Reads a file that maps probes to gene symbols."""

from pathlib import Path

import numpy as np
import pandas as pd

from data_loaders.dataset import Account
from data_loaders.errors import DataError
from data_loaders.files.formats import read_table
from data_loaders.files.tables import as_text
from survsel.cohort import vocabulary
from survsel.cohort.vocabulary import NO_NAME
from survsel.errors import counted, listed


def read_symbols(path: Path, genes: pd.Index, account: Account) -> dict[str, str]:
    """Symbols for these genes from a file of probes and symbols, with or without a header."""
    table = read_table(path, account)
    frame = table.frame()
    columns = [[name.split(" (")[0], *map(as_text, frame[name])] for name in frame]
    found = [genes.isin(column).sum() for column in columns]
    named = [at for at, name in enumerate(frame) if vocabulary.GENE_SYMBOL.fullmatch(vocabulary.plain(name))]
    if len(columns) < 2 or (len(columns) > 2 and not named):
        raise DataError(f"{table.name} must have two columns, probe and symbol, but has {listed(frame.columns)}.")
    if not max(found):
        raise DataError(
            f"{table.name} has none of the probes. It has {listed(columns[0])}; the data have {listed(genes)}."
        )
    probes = int(np.argmax(found))
    names = next(at for at in [*named, 0, 1] if at != probes)
    symbols: dict[str, dict[str, None]] = {}
    for probe, symbol in zip(columns[probes], columns[names], strict=True):
        if probe in genes and symbol not in NO_NAME:
            symbols.setdefault(probe, {})[symbol] = None
    account.say(f"{table.name} gives symbols for {len(symbols):,} of {counted(len(genes), 'probe')}.")
    return {probe: " /// ".join(several) for probe, several in symbols.items()}
