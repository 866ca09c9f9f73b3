"""Finds which way an expression table lies, and turns it to have one row for each sample."""

import re

from data_loaders.assembly.clinical import Clinical, Hints
from data_loaders.assembly.identifiers import is_accession, matches_with, only_counts_rows
from data_loaders.dataset import Account
from data_loaders.errors import DataError
from data_loaders.files.tables import Table
from survsel.cohort import vocabulary
from survsel.cohort.names import spelling_key
from survsel.cohort.vocabulary import NO_NAME
from survsel.errors import listed


def orient(table: Table, clinical: Clinical | None, hints: Hints, account: Account) -> Table:
    """The table with samples in rows. Its ``genes_in`` says how the file had them."""
    if not len(table.values):
        raise DataError(
            f"The table in {table.name} has no rows. A GEO sequencing series keeps its values in a supplementary "
            "file: pass that as --expression, and this file as --clinical."
        )
    if not table.columns:
        raise DataError(f"{table.name} has no column of numbers, only {listed(table.text)}. Check its separator.")
    table.genes_in = hints.genes_in or table.genes_in or _find_genes(table, clinical, hints)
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
    symbol, entrez = _heads(vocabulary.GENE_SYMBOL, table), _heads(vocabulary.ENTREZ_ID, table)
    usable = [name for name, cells in table.text.items() if any(cells) and not only_counts_rows(name, cells)]
    if not usable:
        raise DataError(f"{table.name} has no column of gene names. Add one as its first column.")
    choices = _heads(vocabulary.GENE_ID, table) + (symbol if usable[0] in entrez else []) + usable
    heading = next(name for name in choices if name in usable)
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
