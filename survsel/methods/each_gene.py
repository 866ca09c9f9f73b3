"""Every gene's own Cox test."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.cohort import Roles
from survsel.cohort.frames import Names, as_names
from survsel.cohort.intake import training_cohort
from survsel.cox.each_variable import fit_each
from survsel.cox.ridge import fit_unpenalised
from survsel.methods.gene_matrix import blocks
from survsel.methods.training import Training
from survsel.metrics.cox_model import SEPARATES, wald


def gene_tests(
    X: Any,
    y: Any = None,
    covariates: Names = None,
    strata: Names = None,
    cohort: str | None = None,
    *,
    ties: str = "efron",
    replicates: str | None = None,
    log_transform: bool = True,
) -> pd.DataFrame:
    """Fit one Cox model for each gene, as R's ``coxph`` would.

    Do not filter genes by these p-values and then select or validate on the same patients: every figure would be
    optimistic. ``CoxSelector(filter_p=...)`` repeats such a filter inside each fold.

    Parameters
    ----------
    X : DataFrame, array, AnnData or Dataset (patients, columns)
        The expression values, and any clinical columns named below. A missing value takes the gene's mean.
    y : structured array of (event, time), or DataFrame with those columns
        The outcome, which a Dataset brings with it.
    covariates : str or list of str, optional
        Columns that every gene's model is adjusted for.
    strata : str or list of str, optional
        Columns whose values get their own baseline hazard.
    cohort : str, optional
        The column that names each patient's cohort. Each is scaled within itself and gets its own baseline.
    ties : {"efron", "breslow"}
        The rule for events at the same time.
    replicates : {"mean", "first", "refuse", "separate"}, optional
        What to do with rows that are plainly one patient, as in `CoxSelector`.
    log_transform : bool
        Whether to put plainly unlogged values on a log scale.

    Returns
    -------
    DataFrame
        One row for each gene, the smallest p first: ``gene``, ``hazard_ratio`` for one standard deviation, ``lower``
        and ``upper`` (95%), Wald's ``z`` and ``p``, ``fdr``, and a ``note`` that says why figures are missing. Several
        cohorts add the same for each, such as ``z_NAME``. ``attrs["notes"]`` says what was done to the data.

    Examples
    --------
    >>> from data_loaders import load
    >>> table = gene_tests(load("nsbcd"))
    >>> len(table), list(table.columns[:7])
    (549, ['gene', 'hazard_ratio', 'lower', 'upper', 'z', 'p', 'fdr'])
    """
    transform = "auto" if log_transform else "none"
    roles = Roles(as_names(covariates), as_names(strata), cohort, replicates=replicates, transform=transform)
    admitted = training_cohort(X, y, roles)
    table = gene_table(Training(admitted, ties))
    if admitted.origin.symbols:
        table.insert(1, "symbol", table["gene"].map(admitted.origin.symbols.get))
    table.attrs["notes"] = [*admitted.account.warnings, *admitted.account.notes]
    return table


def gene_table(training: Training) -> pd.DataFrame:
    """The table of `gene_tests`. Forced genes are tested like the others, and nothing is adjusted for them."""
    cohort, columns = training.cohort, np.union1d(training.cohort.candidates, training.cohort.forced)
    parts = blocks(len(cohort) // len(cohort.studies), len(columns))  # each cohort has its own fits of a block
    values = (training.standardised(columns[part]).values for part in parts)
    table = cox_tests(training, values).set_axis(columns)
    if cohort.roles.candidates is None and len(columns) < len(cohort.genes):
        aside = np.setdiff1d(np.arange(len(cohort.genes)), columns)
        table = table.reindex(range(len(cohort.genes)))
        reasons = "it was set aside as a clinical column or an outcome", "it is missing for most patients"
        table.loc[aside, "note"] = np.where(cohort.genes[aside].isin(cohort.clinical.columns), *reasons)
    table.insert(0, "gene", cohort.genes[table.index])
    return strongest_first(table)


def strongest_first(tests: pd.DataFrame) -> pd.DataFrame:
    return tests.sort_values("z", key=lambda z: -z.abs(), kind="stable", ignore_index=True)


def cox_tests(training: Training, variables: Iterable[np.ndarray]) -> pd.DataFrame:
    """A row for each standardised variable, which come in blocks (n, k): in all the cohorts, and then in each."""
    cohort, sets = training.cohort, training.sets
    covariates = training.fixed[: len(training.fixed) - len(cohort.forced)]
    groups: dict[str, Any] = {"": slice(None)}
    if len(cohort.studies) > 1:
        groups |= {f"_{name}": cohort.study == name for name in cohort.studies}
    models = []
    for rows in groups.values():
        own = sets.among(rows)
        fixed = own.centred(covariates[:, rows])
        models.append((rows, own, fixed, fit_unpenalised(own, fixed).fixed))
    fits = [[fit_each(own, block[rows], *model) for rows, own, *model in models] for block in variables]
    tables = [_figures(*fit).add_suffix(suffix) for suffix, fit in zip(groups, np.concatenate(fits, 2), strict=True)]
    return pd.concat(tables, axis=1)


def _figures(coefficients: np.ndarray, variances: np.ndarray) -> pd.DataFrame:
    figures, notes = wald(coefficients, variances), np.full(len(variances), None)
    notes[np.isnan(variances)] = "it was not measured or does not vary, beyond what covariates and strata explain"
    notes[np.isinf(variances)] = SEPARATES
    return pd.DataFrame(figures | {"fdr": _fdr(figures["p"]), "note": notes})


def _fdr(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's, among the tests that could be made. SciPy's would cost the import of scipy.stats."""
    falling, fdr = np.argsort(p)[: np.count_nonzero(~np.isnan(p))][::-1], np.full(len(p), np.nan)
    fdr[falling] = np.minimum.accumulate(p[falling] * len(falling) / np.arange(len(falling), 0, -1))
    return fdr


def ranked(tests: pd.DataFrame) -> pd.Series:
    """z by gene, from the worst prognosis to the best. GSEA takes each symbol once, so its probes are averaged."""
    names = tests["symbol"].where(tests["symbol"].notna(), tests["gene"]) if "symbol" in tests else tests["gene"]
    return tests["z"].groupby(names, sort=False).mean().dropna().sort_values(ascending=False, kind="stable")
