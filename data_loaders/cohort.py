"""`read_cohort`: a user's files to a `Dataset`."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from data_loaders import genes, layout, outcome, patients, vocabulary
from data_loaders.dataset import Account, Dataset
from data_loaders.errors import DataError, some
from data_loaders.formats import read_table
from data_loaders.identifiers import id_columns, matches_with
from data_loaders.tables import Table, as_text

PathName = str | PathLike[str]
# A labelled table with fewer features than this is no expression matrix, and is not logged unasked.
_FEWEST_GENES = 100


def read_cohort(
    expression: PathName,
    clinical: PathName | None = None,
    time: str | None = None,
    event: str | None = None,
    *,
    event_value: object = None,
    censored_value: object = None,
    label: str | None = None,
    transform: str = "auto",
    preparation: dict[str, Any] | None = None,
    require_outcome: bool = True,
    known_genes: Iterable[str] | None = None,
    clinical_columns: Iterable[str] = (),
    not_genes: Iterable[str] = (),
    symbols: PathName | None = None,
    samples: PathName | None = None,
    id_column: str | None = None,
    genes_in: str | None = None,
    drop_negative_times: bool = False,
) -> Dataset:
    """Read expression and outcome, joined by ID. Raises `DataError` for anything ambiguous or damaged.

    Parameters
    ----------
    expression, clinical : path
        Two files, or only ``expression`` if it holds the outcome too.
    time, event, label : str, optional
        The outcome columns; time and event are recognised if not named. ``label`` reads classes instead.
    event_value, censored_value : value or list of values, optional
        What the status column means, where that is not plain.
    transform : {"auto", "none", "log2", "logcpm"}
        ``auto`` repeats ``preparation`` if one is given, and otherwise logs plainly unlogged values.
    preparation : dict, optional
        A training cohort's `Dataset.preparation`.
    require_outcome : bool
        If false, data with no outcome give ``y = None``.
    known_genes : names, optional
        A signature's genes. They show which way a lone matrix lies, and respelt names are matched back to them.
    clinical_columns, not_genes : names
        Columns that are no genes: those to be used as covariates or strata, and any others.
    symbols, samples : path, optional
        Tables that map probes to gene symbols, and samples to patients.
    id_column : str, optional
        The column of IDs in the clinical or only table.
    genes_in : {"rows", "columns"}, optional
        For a table that does not show it.
    drop_negative_times : bool
        Drop patients with a negative time instead of refusing them.
    """
    if label and (time or event or event_value is not None):
        raise DataError("Give either --label, for classes, or --time and --event, for survival.")
    account, known = Account(), _names(known_genes)
    covariates, not_genes = _names(clinical_columns), _names(not_genes)
    table = read_table(Path(expression), account)
    sheet = None if clinical is None else _read_clinical(Path(clinical), account)
    file = table.name if clinical is None else Path(clinical).name
    if id_column and sheet is not None:
        id_column = outcome.column_named(id_column, sheet, file)
        sheet[id_column] = sheet[id_column].map(as_text)
    ids = [] if sheet is None else [id_column] if id_column else id_columns(sheet)
    named = [name for name in (time, event, label, *covariates) if name and (sheet is None or name not in sheet)]
    matrix = _read_matrix(table, sheet, ids, id_column, genes_in, named + not_genes, known, bool(label), account)
    for name in not_genes:
        outcome.column_named(name, matrix.clinical, table.name)

    tumours = patients.tumour_samples(matrix, account)
    own = matrix.clinical.drop(columns=[] if sheet is None else sheet.columns, errors="ignore")
    whole = own if sheet is None else sheet
    every_column = list(own) if sheet is None else [*sheet, *own]
    time, event, label = (name and outcome.column_named(name, every_column, file) for name in (time, event, label))
    columns = None
    for whole in [] if label else [own] if sheet is None else [sheet, own]:
        has_named = all(name in whole for name in (time, event) if name)
        if has_named and (columns := outcome.find_columns(whole, time, event, file)):
            break
    if not columns and not label and (require_outcome or time or event):
        raise DataError(
            f"{file}: found no time and status among its clinical columns ({some(every_column, 60)}). Name them with "
            f"--time and --event{', or give a table of outcomes with --clinical' if sheet is None else ''}."
        )
    used = [name for name in (*(columns or ()), label) if name]

    facts, names = own.loc[tumours.index], tumours
    if clinical is not None and sheet is not None:
        links = None if samples is None else Path(samples)
        joined, names = _join(tumours, table, sheet, ids, Path(clinical), links, used + covariates, account)
        facts = joined.join(own.drop(columns=joined.columns, errors="ignore"))
    elif samples is not None:
        raise DataError("--samples links the expression file to a clinical file, so it needs --clinical.")
    rows = patients.one_per_patient(tumours[facts.index], names, facts, table.name, account)
    rows = _with_values(matrix, rows, account)
    facts, y = facts.loc[rows].set_axis(names[rows].to_numpy()), None
    kept = np.ones(len(rows), bool)
    if label:
        kept, y = outcome.read_labels(facts[label], account)
    elif columns:
        meanings = outcome.read_status(facts[columns.event], whole[columns.event], event_value, censored_value, file)
        kept, y = outcome.read_survival(facts, columns, meanings, drop_negative_times, file, account)
    if not kept.any():
        raise DataError(f"{file}: no patient with expression has values in {some(used)}. Check these columns.")
    if require_outcome and y is not None and not (len(set(y)) > 1 if label else y["event"].any()):
        seen = (f"{as_text(value)} ({n:,})" for value, n in facts[used[0] if label else used[1]].value_counts().items())
        problem = "only one class" if label else "no events"
        raise DataError(f"{file} has {problem}: {some(seen)}. Check {some(used)} and --event-value.")

    places = rows.to_numpy()[kept]
    if sheet is None and table.annotations is None and not (known or label):
        before = matrix.clinical.columns
        genes.find_hidden_clinical(matrix, places, y, account)
        facts = facts.join(matrix.clinical.drop(columns=before).loc[rows].set_axis(facts.index))
    values, gene_names = genes.gene_values(matrix, places, known, account)
    if label and transform == "auto" and preparation is None and len(gene_names) < _FEWEST_GENES:
        preparation = {"transform": "none"}
    else:
        preparation = genes.apply_transform(values, transform, preparation, table.name, account)
    values, gene_names = genes.drop_sparse_genes(values, gene_names, known, table.name, account)

    X = pd.DataFrame(values, facts.index[kept], gene_names, copy=False)
    endpoints = tuple(name for name in facts if name in used or vocabulary.is_endpoint(name))
    data = Dataset(table.name, X, y, facts[kept].apply(_typed), account, endpoints, preparation)
    data.source = ", ".join(entry["name"] for entry in account.files)
    data.symbols = {gene: matrix.symbols[gene] for gene in gene_names if gene in matrix.symbols}
    if symbols is not None:
        data.symbols |= genes.read_symbols(Path(symbols), X.columns, account)
    account.lines[:0] = [
        f"{table.name}: {data.size}.",
        f"The {'features' if label else 'genes'} are its {matrix.table.genes_in}: {some(gene_names, 8)}.",
    ]
    return data


def _names(names: Iterable[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def _read_clinical(path: Path, account: Account) -> pd.DataFrame:
    table = read_table(path, account)
    return (table.annotations or table).frame().dropna(how="all").reset_index(drop=True)


def _read_matrix(
    table: Table,
    sheet: pd.DataFrame | None,
    ids: list[str],
    id_column: str | None,
    genes_in: str | None,
    named: list[str],
    known: list[str],
    labelled: bool,
    account: Account,
) -> layout.Matrix:
    if not len(table.values):
        raise DataError(
            f"The table in {table.name} has no rows. A GEO sequencing series keeps its values in a supplementary "
            "file: pass that as --expression, and this file as --clinical."
        )
    if not table.columns:
        raise DataError(f"{table.name} has no column of numbers, only {some(table.text)}. Check its separator.")
    if genes_in not in (None, "rows", "columns"):
        raise DataError(f"genes_in must be 'rows' or 'columns', not {genes_in!r}.")
    genes_in = genes_in or table.genes_in or layout.find_genes(table, sheet, ids, named, known)
    if genes_in is None:
        down = next(iter(table.text.values()))
        theirs = "" if sheet is None else f", and the clinical IDs are {some(sheet[ids[0]] if ids else [])}"
        raise DataError(
            f"{table.name}: cannot tell its genes from its patients. Its columns are {some(table.columns)}, its rows "
            f"are {some(down)}{theirs}. Give a --clinical table with the same IDs, name the outcome columns with "
            "--time and --event, or pass --genes-in."
        )
    symbols: dict[str, str] = {}
    if genes_in == "rows":
        table, symbols = layout.transpose(table, account)
        heading: str | None = "sample"
    elif sheet is not None:
        sizes = {
            name: max((match.size for match in matches_with(table.text[name], sheet, ids)), default=0)
            for name in id_columns(table.frame([]))
        }
        heading = max(sizes, key=sizes.__getitem__, default=None)
    elif id_column:
        heading = outcome.column_named(id_column, [*table.text, *table.columns], table.name)
        if heading not in table.text:
            table.text[heading] = list(map(as_text, table.values[:, table.columns.index(heading)]))
            table.columns[table.columns.index(heading)] = ""
    else:
        heading = None
    table.genes_in = genes_in
    return layout.arrange(table, symbols, heading, named, known, labelled, account)


def _join(
    tumours: pd.Series,
    table: Table,
    sheet: pd.DataFrame,
    ids: list[str],
    path: Path,
    links: Path | None,
    used: list[str],
    account: Account,
) -> tuple[pd.DataFrame, pd.Series]:
    """The clinical row of each matched sample, and the ID that the clinical table knows it by."""
    match = patients.best_match(tumours, sheet, ids, path.name)
    # A cBioPortal study keeps its table of samples beside that of patients.
    beside = path.with_name(path.name.replace("data_clinical_patient", "data_clinical_sample"))
    if links is None and beside != path and beside.is_file() and (match is None or match.size < len(tumours)):
        links = beside
    if links is not None:
        linked = patients.through_samples(sheet, _read_clinical(links, account), links.name)
        through = patients.best_match(tumours, linked, ["SAMPLE_ID"], links.name)
        if through and (match is None or through.size >= match.size):
            account.say(f"{links.name} links the samples to their patients.")
            sheet, match = linked, through
    if match is None:
        theirs = "; ".join(f"its column {name!r} has {some(sheet[name].dropna().unique(), 3)}" for name in ids[:2])
        raise DataError(
            f"No sample of {table.name} is in {path.name}: the samples are {some(tumours, 3)}, while "
            f"{theirs or 'it has no column of IDs'}. Patients are never joined by position. "
            "Use the same IDs in both, name the column with --id, or give a table of "
            "SAMPLE_ID and PATIENT_ID (cBioPortal's data_clinical_sample.txt) with --samples."
        )
    joined = patients.join(tumours, sheet, match, used, path.name, account)
    return joined, joined.pop(match.column)


def _with_values(matrix: layout.Matrix, rows: pd.Index, account: Account) -> pd.Index:
    """These rows, without the samples that have no expression at all."""
    values, wordy = matrix.table.values, {row for row, _ in matrix.table.strays}
    suspects = rows[np.isnan(values[np.ix_(rows, matrix.genes[:20])]).all(axis=1)] if len(matrix.genes) else []
    empty = [row for row in suspects if row not in wordy and np.isnan(values[row, matrix.genes]).all()]
    if len(empty) == len(rows):
        raise DataError(f"{matrix.table.name} has no expression values for its patients. Check the file.")
    account.say_each("Dropped {} with no expression values", "sample", (matrix.samples[row] for row in empty))
    return rows.drop(empty)


def _typed(cells: pd.Series) -> pd.Series:
    """Numbers if all are, else text."""
    if not any(isinstance(cell, str) for cell in cells):
        return cells.astype(float)
    return cells.map(as_text).where(cells.notna())
