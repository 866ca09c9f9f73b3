"""Which samples to use: one tumour sample for each patient."""

import numpy as np
import pandas as pd

from data_loaders.assembly.identifiers import (
    barcode,
    id_column_like,
    is_tumour,
    sample_type,
)
from data_loaders.assembly.layout import Matrix
from data_loaders.dataset import Account
from data_loaders.errors import DataError
from survsel.cohort import vocabulary
from survsel.errors import listed

_PRIMARY_TYPES = (1, 3, 9)


def tumour_samples(matrix: Matrix, account: Account) -> pd.Series:
    """The IDs of the samples to use, indexed by their rows in the matrix."""
    name, values = matrix.table.name, matrix.table.values
    samples = pd.Series(matrix.samples, dtype=object)
    for row in samples.index[samples == ""]:
        if not np.isnan(values[row]).all():
            raise DataError(f"{name}: sample number {row + 1} has values but no ID. Give it one, or remove it.")
    samples = samples[samples != ""]
    summary = samples.map(vocabulary.SUMMARY_ROW.fullmatch).astype(bool)
    summary |= samples.str.lower().map(vocabulary.GENE_POSITION.fullmatch).astype(bool)
    tumour = samples.map(is_tumour).astype(bool)
    account.say_each("Passed over {} of totals or gene positions", "line", samples[summary])
    account.say_each("Dropped {} of normal tissue or controls", "sample", samples[~tumour])
    samples = samples[tumour & ~summary]
    for sample, copies in samples[samples.duplicated(keep=False)].groupby(samples):
        facts = matrix.clinical.loc[copies.index].nunique(dropna=False)
        if len({values[row].tobytes() for row in copies.index}) > 1 or (facts > 1).any():
            raise DataError(f"{name} has {sample} {len(copies)} times, with different values. Keep one of them.")
    account.say_each("Dropped {} of a sample", "exact repeat", samples[samples.duplicated()])
    if samples.empty:
        raise DataError(f"{name} has no tumour sample with values. Its columns: {listed(matrix.samples)}.")
    return samples.drop_duplicates()


def one_per_patient(
    samples: pd.Series, ids: pd.Series, clinical: pd.DataFrame, file: str, account: Account
) -> pd.Index:
    """The rows to keep. Of a patient's TCGA samples: a primary tumour, then the lowest type, then the first barcode."""
    column = id_column_like(vocabulary.PATIENT_ID, clinical)
    codes = pd.Series(
        [barcode(one) or barcode(other) or "" for one, other in zip(samples, ids, strict=True)], ids.index
    )
    patients = codes.str[:12].where(
        codes != "", clinical[column].where(clinical[column].notna(), ids) if column else ids
    )
    if len(unranked := samples[patients.duplicated(keep=False) & (codes == "")]):
        patient = patients[unranked.index[0]]
        raise DataError(
            f"{file}: the samples {listed(unranked[patients == patient])} belong to one patient, {patient}, who must not "
            "count twice. Keep one sample for each patient."
        )
    order = codes.map(lambda code: (sample_type(code) not in _PRIMARY_TYPES, code)).sort_values().index
    extra = patients[order].duplicated().sort_index()
    rule = "Kept one tumour sample a patient (the primary, then the first barcode) and dropped {}"
    account.say_each(rule, "other", samples[extra])
    return samples.index[~extra]


def with_values(matrix: Matrix, rows: pd.Index, account: Account) -> pd.Index:
    """These rows, without the samples that have no expression at all."""
    values, wordy = matrix.table.values, {row for row, _ in matrix.table.strays}
    suspects = rows[np.isnan(values[np.ix_(rows, matrix.genes[:20])]).all(axis=1)] if len(matrix.genes) else []
    empty = [row for row in suspects if row not in wordy and np.isnan(values[row, matrix.genes]).all()]
    if len(empty) == len(rows):
        raise DataError(f"{matrix.table.name} has no expression values for its patients. Check the file.")
    account.say_each("Dropped {} with no expression values", "sample", (matrix.samples[row] for row in empty))
    return rows.drop(empty)
