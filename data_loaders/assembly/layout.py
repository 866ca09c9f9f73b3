"""Which way an expression table lies, and which of its columns are genes, IDs, outcomes and clinical facts."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from data_loaders.assembly.assays import UNDETERMINED, refuse_measures
from data_loaders.assembly.clinical import Clinical, Hints, column_named, id_columns, matches_with, only_counts_rows
from data_loaders.files.tables import NUMERAL, Table, as_text, is_number, matches
from survsel.cohort import vocabulary
from survsel.cohort.clinical_columns import is_worded_unlike_genes
from survsel.cohort.dataset import Account
from survsel.cohort.names import is_accession, spelling_key
from survsel.cohort.vocabulary import NO_NAME
from survsel.errors import DataError, listed

# Clinical columns at one end of a table.
_MOST_CLINICAL = 100


def orient(table: Table, clinical: Clinical | None, hints: Hints, account: Account) -> Table:
    """The table with samples in rows. Its ``genes_in`` says how the file had them."""
    if not len(table.values):
        raise DataError(
            f"The table in {table.name} has no rows. A GEO sequencing series keeps its values in a supplementary "
            "file: pass that as --expression, and this file as --clinical."
        )
    if not table.columns:
        raise DataError(f"{table.name} has no column of numbers, only {listed(table.text)}. Check its separator.")
    table.genes_in = hints.options.genes_in or table.genes_in or _find_genes(table, clinical, hints)
    refuse_measures(table, clinical is not None)
    if table.genes_in is None:
        sides = f"Its columns are {listed(table.columns, 3)} and its rows are {listed(_row_names(table)[0], 3)}"
        if clinical:
            raise DataError(
                f"{table.name} cannot be matched to {clinical.name}. {sides}, while in {clinical.name} "
                f"{clinical.describe_ids()}. Patients are never joined by position. Use the same IDs in both; if they "
                "are, or --samples links them, say where the genes are with --genes-in."
            )
        raise DataError(
            f"{table.name}: found no outcome, and cannot tell its genes from its patients. {sides}. Give a --clinical "
            "table, name the outcome columns with --time and --event, or pass --genes-in."
        )
    return _transpose(table, account) if table.genes_in == "rows" else table


def _heads(pattern: re.Pattern[str], table: Table) -> list[str]:
    return [name for name in table.text if pattern.fullmatch(vocabulary.plain(name))]


def _row_names(table: Table) -> list[list[str]]:
    return [cells for name, cells in table.text.items() if not only_counts_rows(name, cells)]


def _overlap(names: list[str], clinical: Clinical) -> float:
    """The share of these names, or of the clinical rows if fewer, that can be matched."""
    best = 0.0
    for match in matches_with(names, clinical.frame, clinical.ids):
        best = max(best, len(match.shared) / max(1, min(len(names), len(clinical.frame))))
        if best > 0.9:
            break
    return best


def _find_genes(table: Table, clinical: Clinical | None, hints: Hints) -> str | None:
    """Whether the genes are in ``rows`` or ``columns``, by the first kind of evidence that tells."""
    across, down = table.columns, _row_names(table)
    if clinical is not None:
        share = _overlap(across, clinical)
        # Only IDs that are plain numbers can match the genes too, by chance.
        if share > 0.5 and not across[0].lstrip("X").isdigit():
            return "rows"
        other = max((_overlap(names, clinical) for names in down), default=0)
        if max(share, other) > 2 * min(share, other):
            return "rows" if share > other else "columns"
    if not down:
        return "columns"
    wanted, genes = {name.casefold() for name in hints.named}, set(map(spelling_key, hints.known))

    def evidence(names: list[str], headings: list[str]) -> list[int]:
        """Signs that these names are those of genes and clinical columns, the strongest first."""
        words = [names[place] for place in vocabulary.worded(names)] + headings
        return [
            len(wanted.intersection(map(str.casefold, names + headings))),
            len(genes.intersection(map(spelling_key, names))) if genes else 0,
            sum(vocabulary.outcome_name(name) is not None for name in words if name != "EFS"),
            -sum(map(is_accession, names[:100])),
        ]

    for in_columns, in_rows in zip(evidence(across, list(table.text)), evidence(down[0], []), strict=True):
        if in_columns != in_rows:
            return "columns" if in_columns > in_rows else "rows"
    if any(_heads(kind, table) for kind in (vocabulary.GENE_ID, vocabulary.GENE_SYMBOL, vocabulary.ENTREZ_ID)):
        return "rows"
    # A heading of "sample" proves nothing: Xena puts it over the genes.
    return "columns" if _heads(vocabulary.PATIENT_ID, table) else None


def _transpose(table: Table, account: Account) -> Table:
    """A table of genes in rows, turned to have them in columns."""
    symbol, entrez = vocabulary.symbol_headings(table.text), _heads(vocabulary.ENTREZ_ID, table)
    usable = [name for name, cells in table.text.items() if any(cells) and not only_counts_rows(name, cells)]
    if not usable:
        raise DataError(f"{table.name} has no column of gene names. Add one as its first column.")
    choices = _heads(vocabulary.GENE_ID, table) + (symbol if usable[0] in entrez else []) + usable
    heading = min((name for name in choices if name in usable), key=lambda name: _describes(name, table.text[name]))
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
    samples = {"sample": table.columns}
    return Table(table.name, samples, genes, table.values.T, strays, "rows", table.annotations, symbols)


def _describes(heading: str, cells: list[str]) -> bool:
    """Whether a column holds a few classes of probe, or descriptions, and not the genes' names."""
    is_class = len(set(cells)) <= len(cells) / 2 and not vocabulary.is_label(heading)
    return is_class or sum(cell.count(" ") > 1 and "///" not in cell for cell in cells[:100]) > len(cells[:100]) / 2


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
    if table.genes_in == "columns" and not hints.options.label:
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
    if hints.options.id_column and not sheet:
        ids = column_named(hints.options.id_column, clinical, table.name)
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
    if UNDETERMINED.fullmatch(word):
        return DataError(
            f"{file}: the value of {gene} for {sample} is {word!r}. If these are qPCR's Ct values, read them with "
            "--transform ct. Otherwise write a number there, or NA if it is missing."
        )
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
    wanted = {name.casefold() for name in (*hints.named, hints.options.id_column) if name}
    known = hints.known

    def is_named_clinical(name: str) -> bool:
        if name in known or not _has_clinical_name(name, bool(hints.options.label)):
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
