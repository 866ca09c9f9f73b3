"""`load`: the named survival cohorts and classification sets."""

import warnings
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from data_loaders.dataset import Account, Dataset
from data_loaders.errors import DataError
from data_loaders.published.catalogue import CARRIERS, CATALOGUE, Entry
from data_loaders.published.glioma import glioma_cohort
from survsel.cohort.origin import ENDPOINTS, Origin
from survsel.cohort.outcome import outcome_array
from survsel.errors import counted

# SurvSet stacks two cohorts in one table.
_SURVSET_ROWS = {"chop": slice(181), "rchop": slice(181, None)}


def load(name: str, *, symbols: str | PathLike[str] | None = None) -> Dataset:
    """Load a named data set.

    Parameters
    ----------
    name : str
        A key of `CATALOGUE`; ``survsel datasets`` lists them.
    symbols : path, optional
        A two-column file of probes and their gene symbols.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> data = load("dlbcl")
    >>> data.size, data.origin.endpoint, data.origin.time_unit
    ('240 patients, 138 events, 7,399 genes', 'os', 'years')
    """
    key = name.lower().replace("-", "_")
    if key not in CATALOGUE:
        raise DataError(f"There is no data set named {name!r}. Choose from: {', '.join(CATALOGUE)}.")
    entry, account = CATALOGUE[key], Account()
    carrier = CARRIERS[entry.carrier]
    if entry.carrier == "GlioVis":
        X, y, clinical = glioma_cohort(key, _contents(entry, account)[0], account)
    else:
        X, y = _read(key, entry, account)
        clinical = pd.DataFrame(index=[f"{key}_{row}" for row in range(1, len(X) + 1)])
    X = pd.DataFrame(X.to_numpy(float), clinical.index, [str(column) for column in X.columns], copy=False)
    origin = Origin(endpoint=entry.endpoint, time_unit=entry.time_unit, placeholder_genes=X.columns[0] == "gene_1")
    data = Dataset(key, X, y, clinical, account, (), origin, carrier.source, entry.citation, carrier.licence)
    account.lines.insert(0, f"{key}: {data.size} ({entry.citation}).")
    if entry.note:
        account.say(entry.note)
    if entry.time_unit:
        endpoint = ENDPOINTS[entry.endpoint].name if entry.endpoint else "the time to the event"
        account.say(f"The outcome is {endpoint}, in {entry.time_unit}.")
    if gaps := np.isnan(X.to_numpy()).sum():
        account.say(f"Left {counted(gaps, 'missing value')} to be filled from training rows.")
    if symbols is not None:
        from data_loaders.assembly.symbols import read_symbols

        data = replace(data, origin=replace(data.origin, symbols=read_symbols(Path(symbols), X.columns, account)))
    return data


def _read(name: str, entry: Entry, account: Account) -> tuple[pd.DataFrame, np.ndarray]:
    if entry.carrier == "SurvSet":
        from SurvSet.data import SurvLoader

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "numpy.core", DeprecationWarning)  # Its tables were pickled by NumPy 1.
            table = SurvLoader().load_dataset(entry.files[0])["df"].iloc[_SURVSET_ROWS.get(name, slice(None))]
        genes = table.drop(columns=["pid", "event", "time"])
        return genes.set_axis(genes.columns.str.removeprefix("num_"), axis=1), outcome_array(table.event, table.time)
    if entry.carrier == "scikit-learn":
        from sklearn import datasets

        X, y = getattr(datasets, f"load_{entry.files[0]}")(return_X_y=True, as_frame=True)
        return X, y.to_numpy()

    if entry.kind == "classification":
        return _labelled(name, *_contents(entry, account))
    genes, patients = _contents(entry, account)
    if name == "lung":
        patients = patients.loc[genes.columns]
        return genes.T, outcome_array(patients["status"], patients["os"])
    # The packager aligned these two by position; the matrix's row names are not the patients' IDs.
    return genes.to_pandas(), outcome_array(patients["f"], patients["t"])


def _labelled(name: str, X: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    y = np.array(X.pop("Class" if "Class" in X else X.columns[-1]).tolist())
    if name == "congress":
        X = X.eq("y").astype(float).where(X.notna())
    if name == "vote":
        X = X.where(X != 2)  # This copy writes an unknown vote as 2.
    return X.set_axis([f"f{column}" for column in range(1, X.shape[1] + 1)], axis=1), y


def _contents(entry: Entry, account: Account) -> list[Any]:
    """The table or R object in each of a data set's files."""
    import rdata

    from data_loaders.published.downloads import fetch

    contents = []
    for file in entry.files:
        path = fetch(file, CARRIERS[entry.carrier].address)
        with account.reading(path), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Unknown encoding")
            if path.suffix == ".csv":
                contents.append(pd.read_csv(path, header=None, na_values="?", engine="pyarrow"))
            elif path.suffix == ".Rds":
                contents.append(rdata.read_rds(path))
            else:
                contents += rdata.read_rda(path).values()
    return contents
