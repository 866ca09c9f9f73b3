"""A checked cohort: the one form in which patients reach a method."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from survsel.cohort.origin import Origin
from survsel.cohort.outcome import Outcome


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns of X. `CoxSelector` describes each."""

    covariates: Sequence[str] = ()
    strata: Sequence[str] = ()
    cohort: str | None = None
    include: Sequence[str] = ()
    candidates: Sequence[str] | None = None
    as_genes: Sequence[str] = ()
    replicates: str = "mean"
    scores: Sequence[str] = ()  # clinical scores that are rivals, and so no genes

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
        As given, with NaN for gaps.
    rows : ndarray (n,)
        The row of ``matrix`` for each patient.
    genes : Index
        The names of the matrix's columns.
    candidates, forced : ndarray
        The columns that a method may choose, and those that it must keep.
    clinical : DataFrame (n, columns)
        Its index holds the patients' IDs.
    study : ndarray (n,)
        The name of each patient's cohort, if there are several, and otherwise "".
    stratum : ndarray (n,)
        Each patient's stratum within that cohort, or "".
    person : ndarray (n,)
        Equal for rows that are one patient.
    set_aside : list of str
        The columns of X that were found to repeat the outcome.
    array_columns : int or None
        The width of X, if its columns had no names.
    notes, warnings : list of str
        What the checks changed. Warnings belong at the top of a summary.
    """

    matrix: np.ndarray
    rows: np.ndarray
    genes: pd.Index
    candidates: np.ndarray
    forced: np.ndarray
    clinical: pd.DataFrame
    outcome: Outcome
    study: np.ndarray
    stratum: np.ndarray
    person: np.ndarray
    roles: Roles
    origin: Origin
    set_aside: list[str] = field(default_factory=list)
    array_columns: int | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ids(self) -> pd.Index:
        return self.clinical.index

    @cached_property
    def studies(self) -> list[str]:
        """The names of the cohorts, in order of appearance."""
        return list(dict.fromkeys(self.study))

    @cached_property
    def strata(self) -> np.ndarray:
        """A number for each patient, shared by those who share a baseline hazard."""
        studies, strata = (np.unique(labels, return_inverse=True)[1] for labels in (self.study, self.stratum))
        return np.unique(studies * len(self) + strata, return_inverse=True)[1]

    def among(self, places: np.ndarray) -> "Cohort":
        """Some of these patients."""
        return replace(
            self,
            rows=self.rows[places],
            clinical=self.clinical.iloc[places],
            outcome=self.outcome[places],
            study=self.study[places],
            stratum=self.stratum[places],
            person=self.person[places],
        )

    def once(self) -> "Cohort":
        """The first row of each patient."""
        first = np.unique(self.person, return_index=True)[1]
        return self if len(first) == len(self) else self.among(np.sort(first))

    def values(self, columns: np.ndarray) -> np.ndarray:
        """A copy (n, k) of these columns of the matrix, in full precision."""
        if len(columns) > 1 and (np.diff(columns) == 1).all():  # a slice spares gathering each column
            return np.asarray(self.matrix[self.rows, columns[0] : columns[-1] + 1], float)
        return np.asarray(self.matrix[np.ix_(self.rows, columns)], float)

    def table(self, genes: Sequence[str]) -> pd.DataFrame:
        """The values of these genes, by patient and name."""
        return pd.DataFrame(self.values(self.genes.get_indexer(genes)), self.ids, list(genes))
