"""Which way an expression table lies, and which of its rows and columns are genes."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from data_loaders import vocabulary
from data_loaders.dataset import Account
from data_loaders.errors import DataError, some
from data_loaders.identifiers import barcode, id_columns, matches_with, only_counts_rows, r_name
from data_loaders.numbers import NUMERAL, matches
from data_loaders.tables import Table
from data_loaders.text import is_number

NO_NAME = ("", "NA", "NaN", "--", "---", "#N/A")


@dataclass
class Matrix:
    """A table with one row for each sample. ``genes`` are positions among its columns; the rest are ``clinical``."""

    table: Table
    samples: list[str]
    genes: np.ndarray
    clinical: pd.DataFrame
    symbols: dict[str, str]


def _heads(pattern: re.Pattern[str], table: Table) -> list[str]:
    return [name for name in table.text if pattern.fullmatch(vocabulary.plain(name))]


def _row_names(table: Table) -> list[list[str]]:
    return [cells for name, cells in table.text.items() if not only_counts_rows(name, cells)]


def _overlap(names: list[str], clinical: pd.DataFrame, columns: list[str]) -> float:
    """The share of these names, or of the clinical rows if fewer, that can be matched."""
    best = 0.0
    for match in matches_with(names, clinical, columns):
        best = max(best, len(match.shared) / max(1, min(len(names), len(clinical))))
        if best > 0.9:
            break
    return best


def find_genes(
    table: Table, clinical: pd.DataFrame | None, ids: list[str], named: Collection[str], known: Collection[str]
) -> str | None:
    """Whether the genes are in ``rows`` or ``columns``, by the first kind of evidence that tells."""
    across, down = table.columns, _row_names(table)
    if not down:
        return "columns"
    if clinical is not None:
        share = _overlap(across, clinical, ids)
        if share > 0.5 and not across[0].lstrip("X").isdigit():
            return "rows"
        other = max(_overlap(names, clinical, ids) for names in down)
        if max(share, other) > 2 * min(share, other):
            return "rows" if share > other else "columns"
    wanted, genes = {name.casefold() for name in named}, set(map(r_name, known))

    def evidence(names: list[str], headings: list[str]) -> list[int]:
        """Signs that these names are those of genes and clinical columns, the strongest first."""
        words = [name for name in names + headings if vocabulary.could_be_word(name)]
        return [
            len(wanted.intersection(map(str.casefold, names + headings))),
            len(genes.intersection(map(r_name, names))) if genes else 0,
            sum(vocabulary.outcome_name(name) is not None for name in words if name != "EFS"),
            -sum(bool(barcode(name) or re.fullmatch(r"GSM\d+", name)) for name in names[:100]),
        ]

    for in_columns, in_rows in zip(evidence(across, list(table.text)), evidence(down[0], []), strict=True):
        if in_columns != in_rows:
            return "columns" if in_columns > in_rows else "rows"
    if any(_heads(kind, table) for kind in (vocabulary.GENE_ID, vocabulary.GENE_SYMBOL, vocabulary.ENTREZ_ID)):
        return "rows"
    # A heading of "sample" proves nothing: Xena puts it over the genes.
    return "columns" if _heads(vocabulary.PATIENT_ID, table) else None


def transpose(table: Table, account: Account) -> tuple[Table, dict[str, str]]:
    """A table of genes in rows, turned to have them in columns, and the symbols that it gives for its probes."""
    symbol, entrez = _heads(vocabulary.GENE_SYMBOL, table), _heads(vocabulary.ENTREZ_ID, table)
    usable = [name for name, cells in table.text.items() if not only_counts_rows(name, cells)]
    if not usable:
        raise DataError(f"{table.name} has no column of gene names. Add one as its first column.")
    heading = (_heads(vocabulary.GENE_ID, table) or (symbol if usable[0] in entrez else usable) or usable)[0]
    if heading == "" and symbol + entrez and all(map(str.isdigit, table.text[""])):
        heading = (symbol + entrez)[0]
    genes = table.text[heading]
    if entrez and entrez[0] != heading:
        numbers = table.text[entrez[0]]
        genes = [n if gene in NO_NAME and n != "0" else gene for gene, n in zip(genes, numbers, strict=True)]
        filled = [
            gene for gene, old in zip(genes, table.text[heading], strict=True) if old in NO_NAME and gene not in NO_NAME
        ]
        account.say_each("Named {} without a symbol by Entrez ID", "gene", filled)
    pairs = zip(genes, table.text[symbol[0]], strict=True) if symbol and symbol[0] != heading else ()
    symbols = {gene: name for gene, name in pairs if name not in NO_NAME}
    account.say_each("Passed over {} of gene annotations", "column", [n for n in usable if n != heading])
    strays = {(column, row): word for (row, column), word in table.strays.items()}
    return Table(
        table.name, {"sample": table.columns}, genes, table.values.T, strays, "rows", table.annotations
    ), symbols


def arrange(
    table: Table,
    symbols: dict[str, str],
    id_column: str | None,
    named: Collection[str],
    known: Collection[str],
    labelled: bool,
    account: Account,
) -> Matrix:
    """Tell the genes of a table with samples in rows from its IDs, outcomes and clinical columns."""
    aside = _not_genes(table, named, set(known), labelled)
    clinical = table.frame(aside)
    ids = id_column or next((name for name in id_columns(clinical) if name not in named), None)
    samples = table.text[ids] if ids else [f"row_{row}" for row in range(1, len(clinical) + 1)]
    if not ids:
        account.say(f"{table.name} has no column of IDs, so its rows are named row_1, row_2, ...")
    for name, cells in table.text.items():
        if name == ids or only_counts_rows(name, cells):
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
    return Matrix(table, samples, np.setdiff1d(np.arange(len(table.columns)), aside), clinical, symbols)


def stray_error(file: str, gene: str, sample: str, word: str) -> DataError:
    return DataError(
        f"{file}: the value of {gene} for {sample} is {some([word])!r}, which is not a finite number. Correct it (with "
        f"no thousands separator), write NA if it is missing, or pass --not-genes {gene} if that is no gene."
    )


def _has_clinical_name(name: str, labelled: bool) -> bool:
    # EFS is a human gene as well as an endpoint. Age or sex may well be a feature of a labelled table.
    if name in ("EFS", "Efs") or not vocabulary.could_be_word(name):
        return False
    return vocabulary.is_endpoint(name) or (not labelled and vocabulary.is_clinical(name))


def _not_genes(table: Table, named: Collection[str], known: set[str], labelled: bool) -> list[int]:
    wanted = {name.casefold() for name in named}
    aside = {
        place
        for place, name in enumerate(table.columns)
        if name.casefold() in wanted or (name not in known and _has_clinical_name(name, labelled))
    }
    if any(re.match(r"(?i)efs[\W_]", table.columns[place]) for place in aside):
        aside.update(place for place, name in enumerate(table.columns) if name == "EFS" and name not in known)
    if table.strays:
        wordy = ~matches(pa.array(table.strays.values()), NUMERAL)
        words = Counter(column for (_, column), is_word in zip(table.strays, wordy, strict=True) if is_word)
        for column, number in words.items():
            if number > len(table.values) / 2 and np.isnan(table.values[:, column]).all():
                aside.add(column)
    return sorted(aside)
