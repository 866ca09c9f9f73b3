"""Joins samples to their clinical rows by ID, and keeps one tumour sample for each patient."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from data_loaders import vocabulary
from data_loaders.dataset import Account
from data_loaders.errors import DataError, count, some
from data_loaders.identifiers import (
    RESPELT,
    Match,
    barcode,
    id_columns,
    is_tumour,
    matches_with,
    refuse_collisions,
    sample_type,
)
from data_loaders.layout import Matrix

_PRIMARY_TYPES = (1, 3, 9)


def tumour_samples(matrix: Matrix, account: Account) -> pd.Series:
    """The IDs of the samples to use, indexed by their rows in the matrix."""
    name, values = matrix.table.name, matrix.table.values
    samples = pd.Series(matrix.samples, dtype=object)
    for row in samples.index[samples == ""]:
        if not np.isnan(values[row]).all():
            raise DataError(f"{name}: sample number {row + 1} has values but no ID. Give it one, or remove it.")
    samples = samples[samples != ""]
    summary = samples.map(lambda sample: vocabulary.SUMMARY_ROW.fullmatch(sample) is not None).astype(bool)
    tumour = samples.map(is_tumour).astype(bool)
    account.say_each("Dropped {} of totals", "line", samples[summary])
    account.say_each("Dropped {} of normal tissue or controls", "sample", samples[~tumour])
    samples = samples[tumour & ~summary]
    for sample, copies in samples[samples.duplicated(keep=False)].groupby(samples):
        facts = matrix.clinical.loc[copies.index].nunique(dropna=False)
        if len({values[row].tobytes() for row in copies.index}) > 1 or (facts > 1).any():
            raise DataError(f"{name} has {sample} {len(copies)} times, with different values. Keep one of them.")
    account.say_each("Dropped {} of a sample", "exact repeat", samples[samples.duplicated()])
    if samples.empty:
        raise DataError(f"{name} has no tumour sample with values. Its columns: {some(matrix.samples)}.")
    return samples.drop_duplicates()


def best_match(samples: pd.Series, clinical: pd.DataFrame, columns: list[str], file: str) -> Match | None:
    """The way of matching that finds the most samples; of equals, the strictest."""
    found = [match for match in matches_with(list(samples), clinical, columns) if match.size]
    best = max(found, key=lambda match: match.size, default=None)
    for other in found:
        if best and other.size == best.size and _contradict(best, other):
            raise DataError(
                f"{file}: the columns {best.column!r} and {other.column!r} both match the samples, but pair them "
                "differently. Name the right one with --id."
            )
    return best


def _contradict(one: Match, other: Match) -> bool:
    def rows(match: Match) -> list[int | None]:
        last = {key: row for row, key in enumerate(match.row_keys)}
        return list(map(last.get, match.sample_keys))

    unique = all(len(set(match.row_keys)) == len(match.row_keys) for match in (one, other))
    return unique and one.how == other.how and rows(one) != rows(other)


def through_samples(clinical: pd.DataFrame, links: pd.DataFrame, file: str) -> pd.DataFrame:
    """The clinical table with one row for each sample that ``links`` assigns to a patient."""
    sample = next((name for name in id_columns(links) if vocabulary.SAMPLE_ID.fullmatch(vocabulary.plain(name))), None)
    theirs, ours = _patient_column(links), _patient_column(clinical) or next(iter(id_columns(clinical)), None)
    if not (sample and theirs and ours):
        raise DataError(f"{file} needs the columns SAMPLE_ID and PATIENT_ID, but has {some(links.columns, 20)}.")
    links = links.dropna(subset=[theirs]).rename(columns={theirs: "PATIENT_ID", sample: "SAMPLE_ID"})
    clinical = clinical.rename(columns={ours: "PATIENT_ID"})
    return links.drop(columns=clinical.columns.drop("PATIENT_ID"), errors="ignore").merge(clinical, on="PATIENT_ID")


def _patient_column(frame: pd.DataFrame) -> str | None:
    return next((name for name in id_columns(frame) if vocabulary.PATIENT_ID.fullmatch(vocabulary.plain(name))), None)


def join(
    samples: pd.Series, clinical: pd.DataFrame, match: Match, used: Collection[str], file: str, account: Account
) -> pd.DataFrame:
    """One clinical row for each matched sample, indexed like ``samples``. Repeated rows must agree where ``used``."""
    shared = match.shared
    if match.how == RESPELT:
        refuse_collisions(samples, match.sample_keys, shared, "The expression file")
        refuse_collisions(clinical[match.column], match.row_keys, shared, file)
    keys, row_keys = pd.Series(match.sample_keys, samples.index), pd.Series(match.row_keys, clinical.index)
    wanted = row_keys.isin(shared)
    # A patient's tumour row is preferred to the row of their normal sample.
    normal = ~clinical[id_columns(clinical)].fillna("").map(is_tumour).all(axis=1)
    wanted &= ~(normal & row_keys.isin(row_keys[~normal]))
    rows = clinical[wanted].sort_values(match.column).groupby(row_keys, sort=False)
    account.say(f"Matched {count(match.size, 'sample')} to the column {match.column!r} of {file}{match.how}.")
    account.say_each("Dropped {} with no clinical row", "sample", samples[~keys.isin(shared)])
    unmatched = clinical[match.column][~row_keys.isin(shared) & ~normal].dropna().unique()
    account.say_each("Passed over {} with no expression", "clinical ID", unmatched)
    merged = rows.first()
    if repeats := wanted.sum() - len(merged):
        differ = rows.nunique().drop(columns=match.column) > 1
        for column in differ.columns[differ.any()].intersection(list(used)):
            raise DataError(
                f"{file}: the rows of {some(merged[match.column][differ[column]])} conflict in {column!r}. "
                "Keep one row for each patient."
            )
        account.say(f"Merged {count(repeats, 'repeated clinical row')}.")
        account.say_each("Left out {} in which they differ", "column", differ.columns[differ.any()])
        merged = merged.drop(columns=differ.columns[differ.any()])
    keys = keys[keys.isin(shared)]
    return merged.loc[keys].set_axis(keys.index)


def one_per_patient(
    samples: pd.Series, ids: pd.Series, clinical: pd.DataFrame, file: str, account: Account
) -> pd.Index:
    """The rows to keep. Of a patient's TCGA samples: a primary tumour, then the lowest type, then the first barcode."""
    column = _patient_column(clinical)
    codes = samples.combine(ids, lambda sample, name: barcode(sample) or barcode(name) or "")
    patients = codes.str[:12].where(
        codes != "", clinical[column].where(clinical[column].notna(), ids) if column else ids
    )
    if len(unranked := samples[patients.duplicated(keep=False) & (codes == "")]):
        patient = patients[unranked.index[0]]
        raise DataError(
            f"{file}: the samples {some(unranked[patients == patient])} belong to one patient, {patient}, who must not "
            "count twice. Keep one sample for each patient."
        )
    order = sorted(samples.index, key=lambda row: (sample_type(codes[row]) not in _PRIMARY_TYPES, codes[row]))
    extra = patients[order].duplicated().sort_index()
    rule = "Kept one tumour sample a patient (the primary, then the first barcode) and dropped {}"
    account.say_each(rule, "other", samples[extra])
    return samples.index[~extra]
