"""Joins samples to their clinical rows, by ID and never by position."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from data_loaders.assembly.clinical import Clinical, read_clinical
from data_loaders.assembly.identifiers import (
    RESPELT,
    Match,
    id_column_like,
    id_columns,
    is_tumour,
    matches_with,
    refuse_collisions,
)
from data_loaders.dataset import Account
from data_loaders.errors import DataError
from data_loaders.files.text import Dialect
from survsel.cohort.vocabulary import PATIENT_ID, SAMPLE_ID
from survsel.errors import counted, listed


def join(
    samples: pd.Series, file: str, clinical: Clinical, links: Path | None, used: Collection[str], account: Account
) -> tuple[pd.DataFrame, pd.Series]:
    """The clinical row of each matched sample and the ID that it has there, both indexed like ``samples``.

    ``links`` is a table of samples and their patients. Repeated clinical rows must agree in the columns ``used``.
    """
    match = _best_match(samples, clinical)
    # A cBioPortal study keeps its table of samples beside that of patients.
    beside = clinical.path.with_name(clinical.name.replace("data_clinical_patient", "data_clinical_sample"))
    if links is None and beside != clinical.path and beside.is_file() and (not match or match.size < len(samples)):
        links = beside
    if links is not None:
        linked = _by_sample(clinical, read_clinical(links, None, Dialect(), account))
        if (through := _best_match(samples, linked)) and (not match or through.size >= match.size):
            account.say(f"{links.name} links the samples to their patients.")
            clinical, match = linked, through
    if match is None:
        raise DataError(
            f"No sample of {file} is in {clinical.name}. The samples are {listed(samples, 3)}, while in "
            f"{clinical.name} {clinical.describe_ids()}. Patients are never joined by position. Use the same IDs in "
            "both, name the column with --id, or give a table of SAMPLE_ID and PATIENT_ID (cBioPortal's "
            "data_clinical_sample.txt) with --samples."
        )
    if match.how == RESPELT:
        refuse_collisions(samples, match.sample_keys, match.shared, file)
        refuse_collisions(clinical.frame[match.column], match.row_keys, match.shared, clinical.name)
    account.say(
        f"Matched {counted(match.size, 'sample')} to the column {match.column!r} of {clinical.name}{match.how}."
    )
    keys = pd.Series(match.sample_keys, samples.index)
    matched = keys.isin(match.shared)
    account.exclude("sample", "with no clinical row", samples[~matched])
    rows = _row_for_each_key(clinical, match, used, account).loc[keys[matched]].set_axis(keys.index[matched])
    return rows, rows.pop(match.column)


def _best_match(samples: pd.Series, clinical: Clinical) -> Match | None:
    """The way of matching that finds the most samples; of equals, the strictest."""
    found = [match for match in matches_with(list(samples), clinical.frame, clinical.ids) if match.shared]
    best = max(found, key=lambda match: match.size, default=None)
    for other in found:
        if best and other.size == best.size and _contradict(best, other):
            raise DataError(
                f"{clinical.name}: the columns {best.column!r} and {other.column!r} both match the samples, but pair "
                "them differently. Name the right one with --id."
            )
    return best


def _contradict(one: Match, other: Match) -> bool:
    def rows(match: Match) -> list[int | None]:
        last = {key: row for row, key in enumerate(match.row_keys)}
        return list(map(last.get, match.sample_keys))

    unique = all(len(set(match.row_keys)) == len(match.row_keys) for match in (one, other))
    return unique and one.how == other.how and rows(one) != rows(other)


def _by_sample(clinical: Clinical, links: Clinical) -> Clinical:
    """The clinical table with one row for each sample that ``links`` assigns to a patient."""
    sample, theirs = id_column_like(SAMPLE_ID, links.frame), id_column_like(PATIENT_ID, links.frame)
    ours = id_column_like(PATIENT_ID, clinical.frame) or next(iter(clinical.ids), None)
    if not sample or not theirs or ours is None:
        raise DataError(
            f"{links.name} needs the columns SAMPLE_ID and PATIENT_ID, and {clinical.name} the same patient IDs. "
            f"{links.name} has {listed(links.frame, 20)}."
        )
    patients = clinical.frame.rename(columns={ours: "PATIENT_ID"}).drop(columns="SAMPLE_ID", errors="ignore")
    pairs = links.frame.dropna(subset=[theirs]).rename(columns={theirs: "PATIENT_ID", sample: "SAMPLE_ID"})
    pairs = pairs.drop(columns=patients.columns.drop("PATIENT_ID"), errors="ignore")
    return Clinical(clinical.path, pairs.merge(patients, on="PATIENT_ID"), ["SAMPLE_ID"])


def _row_for_each_key(clinical: Clinical, match: Match, used: Collection[str], account: Account) -> pd.DataFrame:
    frame, keys = clinical.frame, pd.Series(match.row_keys)
    matched = keys.isin(match.shared)
    # A patient's tumour row is preferred to the row of their normal sample.
    tumour = frame[id_columns(frame)].map(is_tumour, na_action="ignore").all(axis=1)
    wanted = matched & (tumour | ~keys.isin(keys[tumour]))
    unmatched = frame[match.column][~matched & tumour].dropna().unique()
    account.say_each("Passed over {} with no expression", "clinical ID", unmatched)
    rows = frame[wanted].sort_values(match.column)
    merged = rows.groupby(keys).first()
    if repeats := len(rows) - len(merged):
        folded = rows.drop(columns=match.column).map(lambda cell: cell.casefold() if isinstance(cell, str) else cell)
        differ = folded.groupby(keys).nunique() > 1
        differing = differ.columns[differ.any()]
        if conflicts := [column for column in differing if column.casefold() in map(str.casefold, used)]:
            raise DataError(
                f"{clinical.name}: the rows of {listed(merged[match.column][differ[conflicts[0]]])} conflict in "
                f"{conflicts[0]!r}. Keep one row for each patient."
            )
        account.say(f"Merged {counted(repeats, 'repeated clinical row')}.")
        account.say_each("Left out {} in which they differ", "column", differing)
        return merged.drop(columns=differing)
    return merged
