"""Patients who are in two cohorts, and IDs that two cohorts use for different patients."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from data_loaders.assembly.identifiers import barcode, is_accession, patient_barcode
from data_loaders.dataset import Account, Dataset
from data_loaders.errors import DataError
from survsel.cohort.chance import is_common
from survsel.cohort.names import spelling_key
from survsel.cohort.repeats import find_shared
from survsel.errors import counted, listed


def without_shared(data: Dataset, earlier: Iterable[Dataset], account: Account) -> Dataset:
    """The cohort without the patients whom an earlier one has too."""
    for other in earlier:
        shared = _shared_with(data, other)
        if shared.all():
            raise DataError(f"Every patient of {data.name} is in {other.name} too. Leave out one of the two cohorts.")
        if shared.any():
            account.warn(
                f"{data.name} shares {counted(shared.sum(), 'patient')} with {other.name}, where alone they count: "
                f"{listed(data.X.index[shared])}."
            )
            data.account.exclude("patient", "who are in another cohort too", data.X.index[shared])
            data = data.subset(~shared)
    return data


def _shared_with(data: Dataset, other: Dataset) -> np.ndarray:
    ours, theirs = (pd.Index(map(_patient_id, cohort.X.index)) for cohort in (data, other))
    same_id = ours.isin(theirs)
    shared = same_id & np.array([is_accession(name) for name in ours])
    if data.y is None or other.y is None:
        return shared
    # P1 of one cohort is P1 of another only if most such pairs have the same outcome.
    own = data.y[same_id][:, None]
    alike = (own["event"] == other.y["event"]) & np.isclose(other.times, own["time"], rtol=0.02)
    agree = (alike & (ours[same_id].to_numpy()[:, None] == theirs.to_numpy())).any(axis=1)
    telling = agree[~agree | ~is_common(alike.sum(axis=1), len(theirs))]
    if telling.sum() > len(telling) / 2:
        shared |= same_id
    pairs = find_shared(data.X, data.y["event"], data.times, other.X, other.y["event"], other.times)
    shared[pairs[:, 0]] = True
    return shared


def _patient_id(name: str) -> str:
    return patient_barcode(code) if (code := barcode(name)) else spelling_key(name)


def with_own_rows(data: Dataset, others: Iterable[Dataset]) -> Dataset:
    """The cohort with its name before each ID, if another cohort uses some of these IDs for other patients."""
    if not any(other is not data and data.X.index.isin(other.X.index).any() for other in others):
        return data
    rows = f"{data.name}:" + data.X.index
    data.account.say(f"Other cohorts use the same IDs for other patients, so these are named {rows[0]} and so on.")
    X = pd.DataFrame(data.X.to_numpy(), rows, data.X.columns, copy=False)
    return replace(data, X=X, clinical=data.clinical.set_axis(rows))
