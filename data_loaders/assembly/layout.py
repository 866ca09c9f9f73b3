"""Tells the genes of a table from its IDs, outcomes and clinical columns."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from data_loaders.assembly.clinical import Clinical, Hints, column_named
from data_loaders.assembly.identifiers import id_columns, matches_with, only_counts_rows
from data_loaders.dataset import Account
from data_loaders.errors import DataError
from data_loaders.files.numbers import NUMERAL, is_number, matches
from data_loaders.files.tables import Table, as_text
from survsel.cohort import vocabulary
from survsel.cohort.clinical_columns import is_worded_unlike_genes
from survsel.errors import listed

# Clinical columns at one end of a table.
_MOST_CLINICAL = 100


@dataclass
class Matrix:
    """A table with one row for each sample. ``genes`` are positions among its columns; the rest are ``clinical``."""

    table: Table
    samples: list[str]
    genes: np.ndarray
    clinical: pd.DataFrame


def arrange(table: Table, sheet: Clinical | None, hints: Hints, account: Account) -> Matrix:
    """Split a table that has samples in rows, by the names of its columns and the text in them."""
    named = hints.named
    aside = _not_genes(table, hints, sheet is None or table.genes_in == "columns")
    if table.genes_in == "columns" and not hints.labelled:
        among = [place for place in _among_clinical(table.columns, aside) if table.columns[place] not in hints.known]
        if among:
            account.warn(
                f"{table.name}: set aside {listed(table.columns[place] for place in among)} as no gene, because it "
                "stands among the clinical columns. --as-genes brings a gene back."
            )
        aside = sorted(aside + among)
    clinical = table.frame(aside)
    candidates = [name for name in id_columns(clinical) if name not in named and name in table.text]
    if sheet and sheet.ids and len(candidates) > 1:
        candidates.sort(key=lambda name: -max(m.size for m in matches_with(table.text[name], sheet.frame, sheet.ids)))
    ids = next((name for name in candidates if sheet or vocabulary.is_label(name) or _leads(name, table)), None)
    if hints.id_column and not sheet:
        ids = column_named(hints.id_column, clinical, table.name)
    if ids is None:
        samples = [f"row_{row}" for row in range(1, len(clinical) + 1)]
        account.say(f"{table.name} has no column of IDs, so its rows are named row_1, row_2, ...")
    else:
        samples = table.text.get(ids) or list(map(as_text, clinical[ids]))
        del clinical[ids]
        if not vocabulary.is_label(ids):
            account.say(f"{table.name}: the column {ids!r} names the samples.")
    for name, cells in table.text.items():
        if name == ids:
            continue
        if only_counts_rows(name, cells):
            del clinical[name]
        elif name not in named and not _has_clinical_name(name, labelled=False) and not vocabulary.is_label(name):
            # Only the first rows made this column text.
            word = next((cell for cell in clinical[name].dropna() if not is_number(cell)), None)
            if word and sum(map(is_number, cells)) > len(cells) / 2:
                raise stray_error(table.name, name, samples[cells.index(word)], word)
    account.say_each(f"{table.name}: set aside {{}} as clinical, not genes", "column", clinical.columns)
    if table.annotations is not None:
        notes = table.annotations.frame()
        notes = notes.drop_duplicates(notes.columns[0]).set_index(notes.columns[0]).reindex(samples)
        clinical = clinical.join(notes.drop(columns=clinical.columns, errors="ignore").reset_index(drop=True))
    return Matrix(table, samples, np.setdiff1d(np.arange(len(table.columns)), aside), clinical)


def _leads(name: str, table: Table) -> bool:
    """Whether a column under an unknown heading is the first that holds text, and so may hold IDs."""
    first = next(name for name, cells in table.text.items() if not only_counts_rows(name, cells))
    return name == first and not vocabulary.is_clinical(name)


def stray_error(file: str, gene: str, sample: str, word: str) -> DataError:
    return DataError(
        f"{file}: the value of {gene} for {sample} is {listed([word])!r}, which is not a finite number. Correct it "
        f"(with no thousands separator), write NA if it is missing, or pass --not-genes {gene} if that is no gene."
    )


def _has_clinical_name(name: str, labelled: bool) -> bool:
    # EFS is a human gene as well as an endpoint. Age or sex may well be a feature of a labelled table.
    if name in ("EFS", "Efs") or not vocabulary.could_be_word(name):
        return False
    return vocabulary.is_endpoint(name) or (not labelled and vocabulary.is_clinical(name))


def _not_genes(table: Table, hints: Hints, mixed: bool) -> list[int]:
    """``mixed`` is false for the rows of a matrix with a clinical file, where ``arm`` is likelier a gene."""
    wanted = {name.casefold() for name in (*hints.named, hints.id_column) if name}
    known = hints.known

    def is_named_clinical(name: str) -> bool:
        if name in known or not _has_clinical_name(name, hints.labelled):
            return False
        return mixed or vocabulary.outcome_name(name) is not None

    aside = {place for place in vocabulary.worded(table.columns) if is_named_clinical(table.columns[place])}
    if wanted:
        aside.update(place for place, name in enumerate(table.columns) if name.casefold() in wanted)
    if any(re.match(r"(?i)efs[\W_]", table.columns[place]) for place in aside):
        aside.update(place for place, name in enumerate(table.columns) if name == "EFS" and name not in known)
    if table.strays:
        wordy = ~matches(pa.array(table.strays.values()), NUMERAL)
        words = Counter(column for (_, column), is_word in zip(table.strays, wordy, strict=True) if is_word)
        for column, number in words.items():
            if number > len(table.values) / 2 and np.isnan(table.values[:, column]).all():
                aside.add(column)
    return sorted(aside)


def _among_clinical(names: list[str], clinical: list[int]) -> list[int]:
    """The columns named in words that a ``clinical`` column parts from the genes, at either end of the table."""
    reach = min(_MOST_CLINICAL, len(names) // 3)
    last_before = max((place for place in clinical if place < reach), default=0)
    first_after = min((place for place in clinical if place >= len(names) - reach), default=len(names))
    genes = names[last_before + 1 : first_after]
    outside = [*range(last_before), *range(first_after, len(names))]
    return [place for place in outside if place not in clinical and is_worded_unlike_genes(names[place], genes)]
