"""`load`: the named survival cohorts and classification sets."""

import re
import warnings
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from data_loaders.published.catalogue import CARRIERS, CATALOGUE, Entry
from survsel.cohort.dataset import Account, Dataset
from survsel.cohort.origin import ENDPOINTS, Origin
from survsel.cohort.outcome import Outcome
from survsel.errors import DataError, counted

# SurvSet stacks two cohorts in one table.
_SURVSET_ROWS = {"chop": slice(181), "rchop": slice(181, None)}
# Symbols in which R's dots can only have been hyphens. Clone names, such as RP11-2E17.1, have true dots too.
_NUMBERED_FAMILY = r"(NKX\d|KRTAP\d+|ERV\w+|IG[HKL]V\w+|TR[AB]V\d+|SNORD\d+|MIR\d+|LINC\d+)(\.\w+)+"
_HYPHENATED = re.compile(rf"{_NUMBERED_FAMILY}|\w+(\.[A-Z]\w*)+")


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
        The values as they were published, with their outcome and citation.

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
    origin = Origin(endpoint=entry.endpoint, preparation={"transform": "none"}).in_unit(entry.time_unit)
    origin = replace(origin, placeholder_genes=X.columns[0] == "gene_1")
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
        from data_loaders.assembly.genes import read_symbols

        data = replace(data, origin=replace(data.origin, symbols=read_symbols(Path(symbols), X.columns, account)))
    return data


def _read(name: str, entry: Entry, account: Account) -> tuple[pd.DataFrame, np.ndarray]:
    if entry.carrier == "SurvSet":
        from SurvSet.data import SurvLoader

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "numpy.core", DeprecationWarning)  # Its tables were pickled by NumPy 1.
            table = SurvLoader().load_dataset(entry.files[0])["df"].iloc[_SURVSET_ROWS.get(name, slice(None))]
        genes = table.drop(columns=["pid", "event", "time"])
        return genes.set_axis(genes.columns.str.removeprefix("num_"), axis=1), Outcome.of(table).as_array()
    if entry.carrier == "scikit-learn":
        from sklearn import datasets

        X, y = getattr(datasets, f"load_{entry.files[0]}")(return_X_y=True, as_frame=True)
        return X, y.to_numpy()

    if entry.kind == "classification":
        return _labelled(name, *_contents(entry, account))
    genes, patients = _contents(entry, account)
    if name == "lung":
        patients = patients.loc[genes.columns]
        return genes.T, Outcome(patients["status"], patients["os"]).as_array()
    # The packager aligned these two by position; the matrix's row names are not the patients' IDs.
    return genes.to_pandas(), Outcome(patients["f"], patients["t"]).as_array()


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


def glioma_cohort(
    name: str, stored: dict[str, pd.DataFrame], account: Account
) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """The genes, the outcome and the clinical columns."""
    table, details = (stored[part].set_axis(list(map(str, stored[part]["Sample"]))) for part in ("expr", "pData"))
    # Ducray's details are of partly other samples than its genes, so the outcome is the one beside the genes.
    facts = table.loc[:, "Histology":"status"].join(details.filter(["Age", "Gender"]))
    facts = facts.rename(columns={"Gender": "sex"}).rename(columns=str.lower)

    is_recurrence = facts["recurrence"].isin(["Recurrent"])
    account.exclude("sample", "of a recurrence, with no outcome", facts.index[is_recurrence])
    facts = facts[~is_recurrence]
    if name == "glioma_freije":  # The only one that has repeat specimens and does not mark them.
        is_repeat = facts.duplicated(["survival", "status", "age", "sex"])
        account.exclude("sample", "with the time, status, age and sex of an earlier one", facts.index[is_repeat])
        facts = facts[~is_repeat]

    # The only tumours other than glioblastoma that lack a grade are Nutt's anaplastic oligodendrogliomas.
    implied = np.where(facts["histology"] == "GBM", "IV", "III")
    facts = facts.assign(grade=np.where(facts["grade"].isna(), implied, facts["grade"].astype(object)))
    clinical = facts.filter(["age", "sex", "grade", "histology"])
    clinical = clinical.astype({column: float if column == "age" else str for column in clinical})

    genes = table.iloc[:, table.columns.get_loc("status") + 1 :].loc[facts.index]
    symbols = [gene.replace(".", "-") if _HYPHENATED.fullmatch(gene) else gene for gene in genes.columns]
    y = Outcome(facts["status"].to_numpy(bool), facts["survival"].to_numpy(float)).as_array()
    return genes.set_axis(symbols, axis=1), y, clinical
