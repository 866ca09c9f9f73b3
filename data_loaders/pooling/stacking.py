"""Stacks the training cohorts into one `Dataset`, with one account of them all."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from data_loaders.dataset import Account, Dataset
from survsel.cohort.origin import Origin
from survsel.errors import counted, listed


def stack(name: str, training: list[Dataset], tests: list[Dataset], genes: pd.Index, notes: Account) -> Dataset:
    """``notes`` is the account of the pooling so far."""
    rows = pd.Index([row for data in training for row in data.X.index])
    values, start = np.full((len(rows), len(genes)), np.nan), 0
    for data in training:
        places = genes.get_indexer(data.X.columns)
        values[start : start + len(data.X), places[places >= 0]] = data.X.to_numpy()[:, places >= 0]
        start += len(data.X)
    endpoints = tuple(dict.fromkeys(column for data in training for column in data.endpoints))
    clinical = pd.concat([data.clinical.drop(columns=list(endpoints), errors="ignore") for data in training])

    def shared(field: str, otherwise: Any) -> Any:
        first, *others = (getattr(data.origin, field) for data in training)
        return first if all(other == first for other in others) else otherwise

    origin = Origin(
        endpoint=shared("endpoint", None),
        outcome_columns=shared("outcome_columns", ()),
        time_unit=shared("time_unit", None),
        preparation=training[0].preparation if len(training) == 1 else {},
        as_genes=tuple(dict.fromkeys(gene for data in training for gene in data.origin.as_genes if gene in genes)),
    )
    every = {data.name: data for data in (*training, *tests)}
    account = Account(files=notes.files + [file for data in every.values() for file in data.account.files])
    account.exclusions = dict(sum((Counter(data.account.exclusions) for data in training), Counter[str]()))
    y = np.concatenate([np.array(data.y) for data in training])
    X = pd.DataFrame(values, rows, genes, copy=False)
    pooled = Dataset(name, X, y, clinical, account, endpoints, origin, cohorts=every, tests=[d.name for d in tests])
    pooled.source = "; ".join(dict.fromkeys(data.source for data in every.values()))
    pooled.citation = "; ".join(dict.fromkeys(data.citation for data in every.values() if data.citation))
    _describe(pooled, training, notes)
    return pooled


def _describe(pooled: Dataset, training: list[Dataset], notes: Account) -> None:
    account, genes = pooled.account, pooled.X.columns
    account.say(f"{pooled.name}: {pooled.size}, from {counted(len(training), 'training cohort')}.")
    if len(training) > 1:
        everywhere = np.all([genes.isin(data.X.columns) for data in training], axis=0).sum()
        account.say(f"Of these genes, {everywhere:,} are measured in every training cohort.")
    if pooled.tests:
        account.say(f"Only genes that every test cohort names were kept. The test cohorts: {listed(pooled.tests, 20)}.")
    account.lines += notes.lines
    account.warnings += notes.warnings
    for data in pooled.cohorts.values():
        account.say(f"Cohort {data.name} ({'test' if data.name in pooled.tests else 'training'}): {data.size}.")
        account.lines += [f"{data.name}: {line}" for line in data.account.lines[1:]]
        account.warnings += [f"{data.name}: {line}" for line in data.account.warnings]
