"""One name for each gene of several cohorts, and the genes that may be chosen."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from data_loaders.dataset import Dataset
from data_loaders.errors import DataError
from survsel.cohort.names import PROBE_RULE, average_probes, r_name, spelling_key
from survsel.errors import counted, listed

# Two platforms share far more of their genes than this; two kinds of name share far fewer.
_FEWEST_SHARED = 0.03


def by_symbol(training: Sequence[Dataset], tests: Sequence[Dataset]) -> list[Dataset]:
    """All the cohorts with one column for each gene symbol, spelt as in training."""
    lent = {spelling_key(probe): symbol for data in training for probe, symbol in data.origin.symbols.items()}
    cohorts = [*training, *tests]
    symbols = [_symbols_of(data, lent) for data in cohorts]
    keys = {name: spelling_key(name) for name in set().union(*symbols)}
    # Of HLA.A and HLA-A, the one that R would change is the original; of tp53 and TP53, the second.
    names = dict.fromkeys(name for own in symbols[: len(training)] for name in own)
    spelling: dict[str, str] = {}
    for name in names:
        other = spelling.setdefault(keys[name], name)
        if other != name and (r_name(name) == other or other.islower()):
            spelling[keys[name]] = name
    renamed = []
    for data, own in zip(cohorts, symbols, strict=True):
        places, genes = pd.factorize(pd.Index([spelling.get(keys[name], name) for name in own]))
        values = data.X.to_numpy()
        if len(genes) < len(places):
            values = average_probes(values, places)
            data.account.say(f"Its {len(places):,} probes measure {counted(len(genes), 'gene')}. {PROBE_RULE}")
        declared = tuple(genes[places[data.X.columns.isin(data.origin.as_genes)]])
        origin = replace(data.origin, symbols={}, as_genes=declared)
        renamed.append(replace(data, X=pd.DataFrame(values, data.X.index, genes, copy=False), origin=origin))
    return renamed


def _symbols_of(data: Dataset, lent: dict[str, str]) -> list[str]:
    """Each column's symbol, or its name. A cohort without symbols borrows those of one on the same platform."""
    columns, own = list(data.X.columns), data.origin.symbols
    if not own and lent:
        borrowed = {name: lent[key] for name in columns if (key := spelling_key(name)) in lent}
        if len(borrowed) > len(columns) / 2:
            own = borrowed
            data.account.say(f"Took the symbols of {counted(len(own), 'name')} from a training cohort.")
    return [own.get(name, name) for name in columns]


def candidate_genes(training: Sequence[Dataset], tests: Sequence[Dataset]) -> pd.Index:
    """The genes of any training cohort that every test cohort names. A cohort with names of its own is refused."""
    genes, waiting = training[0].X.columns, list(training[1:])
    while waiting:
        nearest = max(waiting, key=lambda data: _overlap(data, genes))
        _require_overlap(nearest, genes, training[0].name)
        genes = genes.union(nearest.X.columns, sort=False)
        waiting.remove(nearest)
    for data in tests:
        _require_overlap(data, genes, training[0].name)
    for data in tests:
        genes = genes[genes.isin(data.X.columns)]
    if genes.empty:
        raise DataError("No training gene is measured in every test cohort. Leave out the one with the fewest genes.")
    return genes


def _overlap(data: Dataset, genes: pd.Index) -> float:
    return data.X.columns.isin(genes).sum() / min(len(genes), data.X.shape[1])


def _require_overlap(data: Dataset, genes: pd.Index, other: str) -> None:
    if _overlap(data, genes) < _FEWEST_SHARED:
        raise DataError(
            f"{data.name} shares only {counted(data.X.columns.isin(genes).sum(), 'gene name')} with the training "
            f"cohorts: it has {listed(data.X.columns, 3)}, while {other} has {listed(genes, 3)}. Give the cohort "
            "that has probes or IDs a table of their symbols, in a column symbols of the cohorts file."
        )
