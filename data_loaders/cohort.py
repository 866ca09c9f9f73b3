"""`read_cohort`: a user's files to a `Dataset`."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from data_loaders.assembly import genes, layout, patients
from data_loaders.assembly.clinical import Hints, column_named, read_clinical
from data_loaders.assembly.joining import join
from data_loaders.assembly.orientation import orient
from data_loaders.assembly.outcome import Request, find_outcome
from data_loaders.assembly.symbols import read_symbols
from data_loaders.assembly.transform import apply_transform
from data_loaders.dataset import Account, Dataset
from data_loaders.errors import DataError
from data_loaders.files.formats import read_table
from data_loaders.files.tables import as_text
from survsel.cohort import vocabulary
from survsel.cohort.origin import Origin, Preparation
from survsel.errors import listed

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
    preparation: Preparation | None = None,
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
    if samples is not None and clinical is None:
        raise DataError("--samples links the expression file to a clinical file, so it needs --clinical.")
    if genes_in not in (None, "rows", "columns"):
        raise DataError(f"genes_in must be 'rows' or 'columns', not {genes_in!r}.")
    account, known, covariates = Account(), _names(known_genes), _names(clinical_columns)
    request = Request(time, event, label, event_value, censored_value, drop_negative_times, require_outcome)

    table = read_table(Path(expression), account)
    sheet = None if clinical is None else read_clinical(Path(clinical), id_column, account)
    named = [name for name in (time, event, label, *covariates) if name and not (sheet and name in sheet.frame)]
    hints = Hints(named + _names(not_genes), known, bool(label), id_column, genes_in)
    table = orient(table, sheet, hints, account)
    matrix = layout.arrange(table, sheet, hints, account)
    for name in _names(not_genes):
        column_named(name, matrix.clinical, table.name)

    tumours = patients.tumour_samples(matrix, account)
    file = sheet.name if sheet else table.name
    outcome = find_outcome([sheet.frame, matrix.clinical] if sheet else [matrix.clinical], request, file)
    used = outcome.columns if outcome else []
    facts, ids = matrix.clinical.loc[tumours.index], tumours
    if sheet:
        links = None if samples is None else Path(samples)
        joined, ids = join(tumours, table.name, sheet, links, used + covariates, account)
        facts = joined.join(facts.drop(columns=[*sheet.frame, *joined], errors="ignore"))
    rows = patients.one_per_patient(tumours[facts.index], ids, facts, table.name, account)
    rows = patients.with_values(matrix, rows, account)
    facts, places, y = facts.loc[rows].set_axis(ids[rows].to_numpy()), rows.to_numpy(), None
    if outcome:
        kept, y = outcome.read(facts, account)
        facts, places = facts[kept], places[kept]

    is_mixed_table = table.annotations is None and (not sheet or table.genes_in == "columns")
    if is_mixed_table and not known and not label:
        facts = pd.concat([facts, layout.set_aside_by_values(matrix, places, y, account).set_axis(facts.index)], axis=1)
    values, names = genes.gene_values(matrix, places, known, account)
    if label and transform == "auto" and preparation is None and len(names) < _FEWEST_GENES:
        preparation = {"transform": "none"}
    else:
        preparation = apply_transform(values, transform, preparation, table.name, account)
    values, names = genes.drop_sparse_genes(values, names, known, table.name, account)

    X = pd.DataFrame(values, facts.index, names, copy=False)
    facts = facts.loc[:, ~facts.columns.duplicated()].apply(_typed)
    endpoints = tuple(name for name in facts if name in used or vocabulary.is_endpoint(name))
    source = ", ".join(entry["name"] for entry in account.files)
    gene_symbols = {gene: table.symbols[gene] for gene in names if gene in table.symbols}
    if symbols is not None:
        gene_symbols |= read_symbols(Path(symbols), X.columns, account)
    origin = Origin(preparation=preparation, symbols=gene_symbols)
    if used and not label:
        columns = (used[0], *used[2:], used[1])
        endpoint, unit = vocabulary.endpoint_of(*columns), vocabulary.unit_of(used[0])
        origin = replace(origin, outcome_columns=columns, endpoint=endpoint, time_unit=unit)
    data = Dataset(table.name, X, y, facts, account, endpoints, origin, source)
    kind = "features" if label else "genes"
    account.lines[:0] = [f"{table.name}: {data.size}.", f"The {kind} are its {table.genes_in}: {listed(names, 8)}."]
    return data


def _names(names: Iterable[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def _typed(cells: pd.Series) -> pd.Series:
    """Numbers if all are, else text."""
    if not any(isinstance(cell, str) for cell in cells):
        return cells.astype(float)
    return cells.map(as_text).where(cells.notna())
