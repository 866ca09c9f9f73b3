"""`read_cohort`: a user's files to a `Dataset`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from data_loaders.assembly import genes, layout, levels, patients
from data_loaders.assembly.clinical import Clinical, Hints, column_named, read_clinical
from data_loaders.assembly.joining import join
from data_loaders.assembly.orientation import orient
from data_loaders.assembly.outcome import Reading, Request, Survival, endpoint_columns, find_outcome
from data_loaders.assembly.replicates import one_row_a_patient
from data_loaders.assembly.symbols import read_symbols
from data_loaders.assembly.transform import apply_transform
from data_loaders.dataset import Account, Dataset
from data_loaders.errors import DataError
from data_loaders.files.formats import read_table
from data_loaders.files.tables import numbered
from data_loaders.files.text import Dialect
from survsel.cohort.frames import as_names
from survsel.cohort.names import find_names, match_genes
from survsel.cohort.origin import DAYS_IN, ENDPOINTS, Origin, Preparation
from survsel.cohort.repeats import REPLICATES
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
    endpoint: str | None = None,
    time_unit: str | None = None,
    drop_negative_times: bool = False,
    label: str | None = None,
    require_outcome: bool = True,
    id_column: str | None = None,
    samples: PathName | None = None,
    keep: patients.Keep = None,
    replicates: str | None = None,
    genes_in: str | None = None,
    symbols: PathName | None = None,
    transform: str = "auto",
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    clinical_columns: Iterable[str] = (),
    not_genes: Iterable[str] = (),
    as_genes: Iterable[str] = (),
    all_genes: bool = False,
    preparation: Preparation | None = None,
    prefer: Origin | None = None,
    known_genes: Iterable[str] | None = None,
    known_symbols: Mapping[str, str] | None = None,
) -> Dataset:
    """Read expression and outcome, joined by ID. Raises `DataError` for anything ambiguous or damaged.

    Parameters
    ----------
    expression, clinical : path
        Two files, or only ``expression`` if it holds the outcome too.
    time, event : str, optional
        The outcome columns, recognised if not named. ``time="A,B"`` names one for events and one for the censored.
    event_value, censored_value : value or list of values, optional
        What the status column means, where that is not plain.
    endpoint : {"os", "dss", "dfs", "dfi", "pfs", "pfi", "rfs", "efs", "mfs"}, optional
        Picks one of several outcomes, or says what plainly named columns measure.
    time_unit : {"days", "weeks", "months", "years"}, optional
        The unit of the times, where the column's name does not show it.
    drop_negative_times : bool
        Drop patients with a negative time instead of refusing them.
    label : str, optional
        A column of classes, read in place of time and status.
    require_outcome : bool
        If false, data with no outcome give ``y = None``.
    id_column : str, optional
        The column of IDs in the clinical or only table.
    samples, symbols : path, optional
        Tables that map samples to patients, and probes to gene symbols.
    keep : dict or list of str, optional
        The patients to use, as ``{"grade": ["III", "IV"]}`` or ``["grade=III,IV"]``.
    replicates : {"mean", "first", "refuse", "separate"}, optional
        What to do with several samples of a patient. By default replicates are averaged, and unlike samples refused.
    genes_in : {"rows", "columns"}, optional
        For a table that does not show it.
    transform : {"auto", "none", "log2", "logcpm"}
        ``auto`` repeats ``preparation`` if one is given, and otherwise logs plainly unlogged values.
    encoding, separator, decimal : str, optional
        How ``expression`` and ``clinical`` are written, if they are text and that is not recognised.
    clinical_columns, not_genes : names
        Columns that are no genes: those to be used as covariates or strata, and any others.
    as_genes : names
        Columns that are genes, whatever their names and values suggest.
    all_genes : bool
        Leave out no gene for its values, as befits a cohort that is only scored.
    preparation, prefer : optional
        The `Dataset.preparation` and `Dataset.origin` of training. Its transform is repeated and its endpoint read.
    known_genes, known_symbols : optional
        A signature's genes and their symbols. They are found under other spellings, or by symbol.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "cohort.csv")
    >>> _ = path.write_text("sample,os_days,os_status,TP53,MYC\\nA,310,Dead,7.1,5.2\\nB,952,Alive,6.4,5.9\\n")
    >>> data = read_cohort(path)
    >>> data.size, data.origin.time_unit
    ('2 patients, 1 event, 2 genes', 'days')
    """
    if label and (time or event or event_value is not None):
        raise DataError("Give either --label, for classes, or --time and --event, for survival.")
    if samples is not None and clinical is None:
        raise DataError("--samples links the expression file to a clinical file, so it needs --clinical.")
    for name, value, choices in (
        ("genes_in", genes_in, ("rows", "columns")),
        ("endpoint", endpoint, ENDPOINTS),
        ("time_unit", time_unit, DAYS_IN),
        ("replicates", replicates, REPLICATES),
    ):
        if value is not None and value not in choices:
            raise DataError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    account, conditions = Account(), patients.keep_conditions(keep)
    known, known_symbols, as_genes = as_names(known_genes), known_symbols or {}, as_names(as_genes)
    times = time.split(",") if time else []
    covariates = as_names(clinical_columns)
    codes = event_value, censored_value
    request = Request(times, event, label, *codes, drop_negative_times, require_outcome, endpoint, time_unit, prefer)

    # From tables to a matrix with one row for each sample.
    dialect = Dialect(encoding, separator, decimal)
    table = read_table(Path(expression), account, dialect)
    sheet = None if clinical is None else read_clinical(Path(clinical), id_column, dialect, account)
    wanted = [time, *times, event, label, *covariates, *conditions, *(prefer.outcome_columns if prefer else ())]
    named = [name.strip() for name in wanted if name and not (sheet and name in sheet.frame)]
    surely_genes = {*known, *known_symbols.values(), *as_genes}
    hints = Hints(named + as_names(not_genes), surely_genes, bool(label), id_column, genes_in)
    table = orient(table, sheet, hints, account)
    matrix, file = layout.arrange(table, sheet, hints, account), table.name
    for name in as_names(not_genes):
        column_named(name, matrix.clinical, file)

    links = None if samples is None else Path(samples)
    rows, facts, reading = _choose_samples(matrix, sheet, links, request, covariates, conditions, account)
    y, origin = (reading.y, reading.origin) if reading else (None, Origin())
    endpoints = endpoint_columns(facts, [label] if label else origin.outcome_columns)

    # From the matrix to genes.
    values, names = genes.gene_values(matrix, rows, known, account)
    gene_symbols = {gene: table.symbols[gene] for gene in names if gene in table.symbols}
    if symbols is not None:
        gene_symbols |= read_symbols(Path(symbols), names, account)
    declared = tuple(find_names(as_genes, names).values())
    if len(declared) < len(as_genes):
        account.warn(f"{file} has only {len(declared)} of the columns that --as-genes names ({listed(as_genes)}).")
    forced = {*surely_genes, *declared, *(probe for probe, symbol in gene_symbols.items() if symbol in surely_genes)}
    # Of a matrix that is only scored, the other rows play no part, unless they count towards a sample's total.
    uses_totals = "logcpm" in (transform, (preparation or {}).get("transform"))
    is_only_scored = bool(known) and not require_outcome and table.genes_in == "rows" and not uses_totals
    if not (label or all_genes or is_only_scored):
        values, names, aside = genes.set_aside(values, names, y, forced, file, account)
        columns = {column.name: cells for column, cells in aside.items() if column.name not in facts}
        facts = pd.concat([facts, pd.DataFrame(columns, facts.index)], axis=1)
        endpoints += [column.name for column in aside if column.kind == "outcome"]
        if table.genes_in == "columns" and not known:
            genes.warn_of_odd_names(names, forced, file, account)
    if label and transform == "auto" and preparation is None and len(names) < _FEWEST_GENES:
        preparation = {"transform": "none"}
    else:
        preparation = apply_transform(values, names, transform, preparation, file, account)

    # From samples to patients.
    ids = [matrix.samples[row] for row in rows]
    kept, values = one_row_a_patient(values, ids, facts, y, replicates, file, account)
    facts = facts.iloc[kept].apply(levels.typed)
    y = None if y is None else y[kept]
    if not facts.index.is_unique:
        facts.index = pd.Index(ids)[kept]
    if y is not None and not label:
        patients.warn_of_normals(facts, file, account)
    if not all_genes:
        values, names = genes.drop_sparse_genes(values, names, forced, file, account)

    X = pd.DataFrame(values, facts.index, names, copy=False)
    origin = replace(origin, preparation=preparation, symbols=gene_symbols, as_genes=declared)
    source = ", ".join(entry["name"] for entry in account.files)
    data = Dataset(file, X, y, facts, account, tuple(endpoints), origin, source)
    kind = "features" if label else "genes"
    account.lines[:0] = [f"{file}: {data.size}.", f"The {kind} are its {table.genes_in}: {listed(names, 8)}."]
    if known and (gene_symbols or known_symbols):
        matched, notes = match_genes(X, [gene for gene in known if gene not in X], known_symbols, gene_symbols)
        data.X = pd.concat([X, matched], axis=1) if matched.shape[1] else X
        account.lines += notes
    return data


def _choose_samples(
    matrix: layout.Matrix,
    sheet: Clinical | None,
    links: Path | None,
    request: Request,
    covariates: list[str],
    conditions: dict[str, list[str]],
    account: Account,
) -> tuple[np.ndarray, pd.DataFrame, Reading | None]:
    """The rows of the matrix to use, their clinical columns indexed by ID, and their outcome."""
    file = sheet.name if sheet else matrix.table.name
    samples = patients.tumour_samples(matrix, account)
    outcome = find_outcome([sheet.frame, matrix.clinical] if sheet else [matrix.clinical], request, file)
    used = outcome.names if outcome else ()
    facts, ids = matrix.clinical.loc[samples.index], samples
    if sheet:
        joined, ids = join(samples, matrix.table.name, sheet, links, [*used, *covariates, *conditions], account)
        facts = joined.join(facts.drop(columns=[*sheet.frame, *joined], errors="ignore"))
    rows = facts.index
    if conditions:
        kept = patients.kept_by_user(facts.set_axis(ids), conditions, endpoint_columns(facts, used), file, account)
        rows = rows[kept]
        if isinstance(outcome, Survival) and (everyone := outcome.read_if_sound(facts.set_axis(numbered(ids)))):
            patients.check_kept(kept[everyone.kept], everyone.y, conditions, account)
    rows = patients.with_values(matrix, rows, account)
    if outcome:
        rows = patients.one_tumour_by_barcode(samples[rows], ids[rows], account)
    facts = facts.loc[rows, ~facts.columns.duplicated()].set_axis(list(ids[rows]))
    # A new cohort may write AGE where training had age.
    respelt = {name.casefold(): name for name in covariates if name not in facts}
    facts = facts.rename(columns={name: respelt.pop(name.casefold(), name) for name in facts if name not in used})
    if not outcome:
        return rows.to_numpy(), facts, None
    reading = outcome.read(facts.set_axis(numbered(facts.index)), account)
    return rows.to_numpy()[reading.kept], facts[reading.kept], reading
