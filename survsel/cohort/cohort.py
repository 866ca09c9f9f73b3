"""The one form in which patients are checked, reach a method, and are scored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.dataset import Account
from survsel.cohort.origin import Origin
from survsel.cohort.outcome import Outcome
from survsel.errors import InputError, listed


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns, rows and values of X. `CoxSelector` and `ReadOptions` describe each."""

    covariates: Sequence[str] = ()
    strata: Sequence[str] = ()
    cohort: str | None = None
    include: Sequence[str] = ()
    candidates: Sequence[str] | None = None
    as_genes: Sequence[str] = ()
    replicates: str | None = None
    transform: str | None = "auto"  # None for values that a reader has seen to
    compared: Sequence[str] = ()  # clinical columns to adjust for, to split by, or to set beside the score

    @property
    def cohort_columns(self) -> list[str]:
        return [self.cohort] if self.cohort else []

    @property
    def clinical(self) -> list[str]:
        return [*self.covariates, *self.strata, *self.cohort_columns]


@dataclass(frozen=True, eq=False)
class Cohort:
    """Patients with their genes, clinical columns and outcome. A subset shares the matrix and copies none of it.

    Attributes
    ----------
    matrix : ndarray (rows of X, genes)
        With NaN for gaps.
    genes : Index
        The names of the matrix's columns.
    clinical : DataFrame (n, columns)
        Its index holds the patients' IDs.
    y : Outcome, class labels or None
    rows : ndarray (n,)
        The row of ``matrix`` for each patient.
    candidates, forced : ndarray
        The columns that a method may choose, and those that it must keep.
    study : ndarray (n,)
        The name of each patient's cohort, if there are several, and otherwise "".
    stratum : ndarray (n,)
        Each patient's stratum within that cohort, or "".
    account : Account
        What the checks changed.
    endpoints : tuple of str
        The clinical columns that are known only after follow-up.
    array_columns : int or None
        The width of X, if its columns had no names.
    """

    matrix: np.ndarray
    genes: pd.Index
    clinical: pd.DataFrame
    y: Outcome | np.ndarray | None
    rows: np.ndarray
    candidates: np.ndarray
    forced: np.ndarray
    study: np.ndarray
    stratum: np.ndarray
    roles: Roles = field(default_factory=Roles)
    origin: Origin = field(default_factory=Origin)
    account: Account = field(default_factory=Account)
    endpoints: tuple[str, ...] = ()
    array_columns: int | None = None

    @classmethod
    def of(cls, matrix: np.ndarray, genes: Sequence[str], clinical: pd.DataFrame, y: Any, **more: Any) -> "Cohort":
        """Every row as a patient and every column as a candidate, in one study and one stratum."""
        rows, columns, blank = np.arange(len(matrix)), np.arange(len(genes)), np.full(len(matrix), "", object)
        return replace(cls(matrix, pd.Index(genes), clinical, y, rows, columns, columns[:0], blank, blank), **more)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ids(self) -> pd.Index:
        return self.clinical.index

    @property
    def survival(self) -> Outcome | None:
        """The outcome, if it is one of follow-up."""
        return self.y if isinstance(self.y, Outcome) else None

    @property
    def outcome(self) -> Outcome:
        """The same, where the work cannot do without it."""
        if self.survival is None:
            raise InputError("Fitting requires y to be passed, but the target y is None. Give each patient's outcome.")
        return self.survival

    @property
    def competing_times(self) -> pd.Series:
        """By patient ID, when a competing event ended follow-up."""
        if self.survival is None:
            return pd.Series(dtype=float)
        return pd.Series(self.survival.time, self.ids)[self.survival.competing]

    @property
    def named_genes(self) -> set[str]:
        """Those that the user declared to be genes, here or on reading."""
        return {*self.roles.as_genes, *self.roles.include, *self.origin.as_genes}

    @property
    def facts(self) -> pd.DataFrame:
        """The clinical columns that are known at the start of follow-up."""
        return self.clinical.drop(columns=list(self.endpoints), errors="ignore")

    @cached_property
    def studies(self) -> list[str]:
        """The names of the cohorts, in order of appearance."""
        return list(dict.fromkeys(self.study))

    @cached_property
    def strata(self) -> np.ndarray:
        """A number for each patient, shared by those who share a baseline hazard."""
        studies, strata = (pd.factorize(labels, sort=True)[0] for labels in (self.study, self.stratum))
        return np.unique(studies * len(self) + strata, return_inverse=True)[1]

    def among(self, places: np.ndarray) -> "Cohort":
        """Some of these patients, by their places or by a flag for each."""
        return replace(
            self,
            rows=self.rows[places],
            clinical=self.clinical.iloc[places],
            y=None if self.y is None else self.y[places],
            study=self.study[places],
            stratum=self.stratum[places],
        )

    def require_facts(self, names: Sequence[str]) -> None:
        known = self.facts.dropna(axis=1, how="all")
        if absent := [name for name in names if name not in known]:
            raise InputError(f"The data have no clinical column {listed(absent)}. They have: {listed(known, 60)}.")

    def each_study(self) -> dict[str, "Cohort"]:
        return {name: self.among(self.study == name) for name in self.studies}

    def values(self, columns: np.ndarray) -> np.ndarray:
        """A copy (n, k) of these columns of the matrix, in full precision."""
        if len(columns) > 1 and (np.diff(columns) == 1).all():  # a slice spares gathering each column
            return np.asarray(self.matrix[self.rows, columns[0] : columns[-1] + 1], float)
        return np.asarray(self.matrix[np.ix_(self.rows, columns)], float)

    def table(self, genes: Sequence[str]) -> pd.DataFrame:
        """The values of these genes, by patient and name."""
        return pd.DataFrame(self.values(self.genes.get_indexer(genes)), self.ids, list(genes))

    def frame(self) -> pd.DataFrame:
        """The values of all the candidates, copied only if they are not the whole matrix."""
        is_whole = self.matrix.shape == (len(self), len(self.candidates)) and (np.diff(self.rows) > 0).all()
        values = self.matrix if is_whole else self.values(self.candidates)
        return pd.DataFrame(values, self.ids, self.genes[self.candidates], copy=False)
