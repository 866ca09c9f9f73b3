"""`read_cohort`: a user's files to a `Dataset`. It parses them, and leaves the checks to `admit`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from data_loaders.assembly import assays, genes, layout, patients
from data_loaders.assembly.clinical import Clinical, Hints, column_named, join, read_clinical
from data_loaders.assembly.outcome import Reading, Request, Survival, endpoint_columns, find_outcome
from data_loaders.files.gdc import read_expression
from data_loaders.files.tables import numbered
from data_loaders.files.text import Dialect
from data_loaders.options import PathName, ReadOptions
from survsel.cohort.cohort import Cohort, Roles
from survsel.cohort.dataset import Account, Dataset
from survsel.cohort.frames import as_names
from survsel.cohort.intake import admit
from survsel.cohort.levels import typed
from survsel.cohort.names import find_names, match_genes
from survsel.cohort.origin import Origin, Preparation
from survsel.cohort.outcome import Outcome
from survsel.errors import DataError, about, listed

# A labelled table with fewer features than this is no expression matrix, and is not logged unasked.
_FEWEST_GENES = 100


def read_cohort(
    expression: PathName,
    clinical: PathName | None = None,
    time: str | None = None,
    event: str | None = None,
    *,
    require_outcome: bool = True,
    clinical_columns: Iterable[str] = (),
    all_genes: bool = False,
    preparation: Preparation | None = None,
    prefer: Origin | None = None,
    known_genes: Iterable[str] | None = None,
    known_symbols: Mapping[str, str] | None = None,
    **options: Any,
) -> Dataset:
    """Read expression and outcome, joined by ID. Raises `DataError` for anything ambiguous or damaged.

    Parameters
    ----------
    expression : path
        The expression matrix, or one table that holds the outcome too.
    clinical : path, optional
        The table with each patient's outcome and clinical columns.
    time : str, optional
        The column of follow-up times, recognised if not named. "A,B" names one for events and one for the censored.
    event : str, optional
        The column of event status, recognised if not named.
    require_outcome : bool
        If false, data with no outcome give ``y = None``.
    clinical_columns : list of str
        Columns that are no genes, since they will be used as covariates or strata.
    all_genes : bool
        Leave out no gene for its values, as befits a cohort that is only scored.
    preparation : dict, optional
        The `Signature.preparation` of training, whose transform is then repeated.
    prefer : Origin, optional
        The `Signature.origin` of training, whose endpoint is then read.
    known_genes : list of str, optional
        A signature's genes. They are found under other spellings too.
    known_symbols : dict, optional
        The symbols of those genes, by which they are found on another platform.
    **options
        Any of the `ReadOptions`, such as ``time_unit="months"`` or ``keep={"grade": ["III", "IV"]}``.

    Returns
    -------
    Dataset
        The genes, the outcome and the clinical columns, with an account of how they were read.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "cohort.csv")
    >>> _ = path.write_text("sample,os_days,os_status,TP53,MYC\\nA,310,Dead,7.1,5.2\\nB,952,Alive,6.4,5.9\\n")
    >>> data = read_cohort(path)
    >>> data.size, data.origin.time_unit
    ('2 patients, 1 event, 2 genes', 'days')
    """
    asked, account = ReadOptions(expression, clinical, time=time, event=event, **options), Account()
    known, known_symbols, as_genes = as_names(known_genes), known_symbols or {}, as_names(asked.as_genes)
    covariates, not_genes = as_names(clinical_columns), as_names(asked.not_genes)
    conditions = patients.keep_conditions(asked.keep)

    # From tables to a matrix with one row for each sample.
    dialect = Dialect(asked.encoding, asked.separator, asked.decimal)
    path = Path(expression).expanduser()
    table = read_expression(path, asked.samples, dialect, account)
    asked = replace(asked, samples=None) if path.is_dir() else asked
    if asked.transform == "ct" or (asked.transform == "auto" and (preparation or {}).get("transform") == "ct"):
        assays.fill_undetermined(table, account)
    sheet = None if clinical is None else read_clinical(Path(clinical), asked.id_column, dialect, account)
    outcomes = [time, *asked.times, event, asked.label, *(prefer.outcome_columns if prefer else ())]
    named = [
        name.strip() for name in (*outcomes, *covariates, *conditions) if name and not (sheet and name in sheet.frame)
    ]
    surely_genes = {*known, *known_symbols.values(), *as_genes}
    hints = Hints(named + not_genes, surely_genes, asked)
    table = layout.orient(table, sheet, hints, account)
    matrix, file = layout.arrange(table, sheet, hints, account), table.name
    for name in not_genes:
        column_named(name, matrix.clinical, file)
    request = Request(asked, require_outcome, prefer)
    rows, facts, reading = _choose_samples(matrix, sheet, request, covariates, conditions, account)
    y, origin = (reading.y, reading.origin) if reading else (None, Origin())

    # From the matrix to genes.
    values, names = genes.gene_values(matrix, rows, known, account)
    symbols = {gene: table.symbols[gene] for gene in names if gene in table.symbols}
    if asked.symbols is not None:
        symbols |= genes.read_symbols(Path(asked.symbols), names, account)
    declared = list(find_names(as_genes, names).values())
    if len(declared) < len(as_genes):
        account.warn(f"{file} has only {len(declared)} of the columns that --as-genes names ({listed(as_genes)}).")
    trusted = [*surely_genes, *declared, *(probe for probe, symbol in symbols.items() if symbol in surely_genes)]
    origin = replace(origin, symbols=symbols, as_genes=tuple(declared), replicates=asked.replicates)
    roles = Roles(as_genes=trusted, replicates=asked.replicates, transform=asked.transform)
    if asked.label and asked.transform == "auto" and preparation is None and len(names) < _FEWEST_GENES:
        roles, origin = replace(roles, transform=None), replace(origin, preparation={"transform": "none"})

    endpoints = tuple(endpoint_columns(facts, [asked.label] if asked.label else origin.outcome_columns))
    cohort = Cohort.of(values, names, facts, y, roles=roles, origin=origin, account=account, endpoints=endpoints)
    samples, only_scored = pd.Index([matrix.samples[row] for row in rows]), bool(known) and not require_outcome
    with about(file, DataError):
        data = _as_dataset(admit(cohort, preparation, all_genes or only_scored, samples), samples, file)
    if table.genes_in == "columns" and not (known or all_genes or asked.label):
        genes.warn_of_odd_names(list(data.X), trusted, file, account)
    kind = "features" if asked.label else "genes"
    account.lines[:0] = [f"{file}: {data.size}.", f"The {kind} are its {table.genes_in}: {listed(data.X, 8)}."]
    return _with_known_genes(data, known, known_symbols) if known else data


def _as_dataset(cohort: Cohort, samples: pd.Index, file: str) -> Dataset:
    """The admitted patients and genes, in the memory of the cohort's matrix, which is spoilt."""
    account, facts = cohort.account, cohort.clinical.apply(typed)
    if not facts.index.is_unique:
        facts.index = samples[cohort.rows]
    if not facts.index.is_unique:
        sample = facts.index[facts.index.duplicated()][0]
        raise DataError(
            f"The sample {sample} is there {(samples == sample).sum()} times, with different values. Keep one of them, "
            "or merge them with --replicates mean."
        )
    values = genes.shrink(cohort.matrix, cohort.rows, cohort.candidates)
    X = pd.DataFrame(values, facts.index, cohort.genes[cohort.candidates], copy=False)
    genes.describe_gaps(X, account)
    y, times = cohort.y, replace(cohort, clinical=facts).competing_times
    if isinstance(y, Outcome):
        patients.warn_of_normals(facts, file, account)
        y = y.as_array()
    source = ", ".join(entry["name"] for entry in account.files)
    return Dataset(file, X, y, facts, account, cohort.endpoints, cohort.origin, source, competing_times=times)


def _with_known_genes(data: Dataset, known: list[str], known_symbols: Mapping[str, str]) -> Dataset:
    """With a column for each of a signature's genes that the data have under another name."""
    symbols = data.origin.symbols
    elsewhere = [gene for gene in known if gene not in data.X or symbols.get(gene) != known_symbols.get(gene)]
    matched, notes = match_genes(data.X, elsewhere, known_symbols, symbols)
    for note in notes:
        data.account.note(note)
    X = pd.concat([data.X.drop(columns=matched.columns, errors="ignore"), matched], axis=1) if notes else data.X
    found = {gene: known_symbols[gene] for gene in matched if gene in known_symbols}
    return replace(data, X=X, origin=replace(data.origin, symbols={**symbols, **found}))


def _choose_samples(
    matrix: layout.Matrix,
    sheet: Clinical | None,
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
        joined, ids = join(
            samples, matrix.table.name, sheet, request.options.samples, [*used, *covariates, *conditions], account
        )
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
