"""Cohorts to be scored, in any of the forms that `apply` takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.frames import annotations_of, as_frame, as_numbers, is_dataset
from survsel.cohort.intake import clinical_table, origin_of_data, require_one_row_each
from survsel.cohort.levels import stratum_labels
from survsel.cohort.origin import Origin
from survsel.cohort.outcome import Outcome, as_outcome, own_outcome
from survsel.cohort.repeats import find_repeats
from survsel.errors import InputError, counted, listed


@dataclass(frozen=True, eq=False)
class NewCohort:
    """``frame`` holds the genes, and ``clinical`` the other columns that are known or asked for."""

    frame: pd.DataFrame
    clinical: pd.DataFrame
    outcome: Outcome | None
    origin: Origin
    warnings: list[str]

    def among(self, kept: np.ndarray) -> "NewCohort":
        outcome = None if self.outcome is None else self.outcome[kept]
        return replace(self, frame=self.frame[kept], clinical=self.clinical[kept], outcome=outcome)

    def without(self, dropped: np.ndarray, reason: str) -> "NewCohort":
        exclusions = {**self.origin.exclusions, reason: int(dropped.sum())}
        return replace(self.among(~dropped), origin=replace(self.origin, exclusions=exclusions))


def new_cohorts(X: Any, y: Any, column: str | None, wanted: Sequence[str]) -> dict[str, NewCohort]:
    """Each cohort by its name. ``column`` names each patient's cohort, and ``wanted`` are the clinical columns used."""
    if is_dataset(X) and X.cohorts and y is None:
        X = X.cohorts
    if isinstance(X, Mapping):
        if not X or y is not None:
            raise InputError("Give several cohorts as {name: Dataset} or {name: (X, y)}, with no other y.")
        pairs = {str(name): given if isinstance(given, tuple) else (given, None) for name, given in X.items()}
        return {name: _once(_new_cohort(X, y, wanted), X) for name, (X, y) in pairs.items()}
    whole = _new_cohort(X, y, [*wanted, *filter(None, [column])])
    if column is None:
        return {whole.origin.name or "cohort": _once(whole, X)}
    names = stratum_labels(whole.clinical, [column])
    return {name: _once(whole.among(names == name), X) for name in dict.fromkeys(names)}


def _new_cohort(X: Any, y: Any, wanted: Sequence[str]) -> NewCohort:
    y = own_outcome(X, y)
    if is_dataset(X) and y is not None and not X.is_survival and y is X.y:
        raise InputError(f"{X.name} has class labels, but a signature predicts survival.")
    if is_dataset(X):
        X.with_clinical([name for name in wanted if name in X.clinical])  # refuses endpoints and stray words
    frame = as_frame(X)
    clinical = clinical_table(frame, annotations_of(X), wanted)
    outcome = None if y is None else as_outcome(y, X)
    warnings = list(X.account.warnings) if is_dataset(X) else []
    return NewCohort(frame, clinical, outcome, origin_of_data(X, y), warnings)


def _once(cohort: NewCohort, X: Any) -> NewCohort:
    """With outcomes, a patient who has several rows would count several times. A reader has seen to that already."""
    if cohort.outcome is None or is_dataset(X):
        return cohort
    require_one_row_each(cohort.frame.index)
    genes = as_numbers(cohort.frame.select_dtypes("number"))
    is_repeat = find_repeats(genes, cohort.outcome.event, cohort.outcome.time) != np.arange(len(genes))
    if not is_repeat.any():
        return cohort
    warning = (
        f"Left out {counted(is_repeat.sum(), 'row')} that repeated a patient, by their values and outcome: "
        f"{listed(cohort.frame.index[is_repeat], 5)}."
    )
    return replace(cohort.without(is_repeat, "Repeats of a patient"), warnings=[*cohort.warnings, warning])
