"""Covariates and strata: how a table's clinical columns become numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survsel.cohort.frames import as_numbers, columns_named
from survsel.errors import InputError, listed

Names = str | Iterable[str] | None


def as_names(names: Names) -> list[str]:
    """One name, several or none, as a list without repeats."""
    if names is None:
        return []
    return list(dict.fromkeys(map(str, [names] if np.isscalar(names) else names)))


@dataclass(frozen=True)
class Term:
    """A numeric covariate, or one ``level`` of a categorical one as 0 or 1. It adds coefficient x (value - center).

    A categorical covariate's first term is its reference level, with coefficient 0. A missing value takes the centre.
    ``coefficient_alone`` belongs to the model without genes.
    """

    covariate: str
    level: str | None
    center: float
    coefficient: float = 0.0
    coefficient_alone: float = 0.0


def _labels(column: pd.Series) -> pd.Series:
    """Values as text, so that 2, 2.0 and "2" are one level."""
    whole = column.astype(object).map(
        lambda value: int(value) if isinstance(value, float) and value % 1 == 0 else value
    )
    return whole.map(lambda value: str(value).removesuffix(".0")).where(column.notna())


def learn_terms(frame: pd.DataFrame, covariates: list[str]) -> list[Term]:
    """The terms of these covariates. Levels are sorted, or in a Categorical's order, as R would have them."""
    terms = []
    for name, column in columns_named(frame, covariates, "covariates").items():
        known = column.dropna().infer_objects()
        if known.empty:
            raise InputError(f"The covariate {name} is missing for every patient. Leave it out.")
        if pd.api.types.is_numeric_dtype(known):
            terms.append(Term(name, None, float(as_numbers(known.to_frame()).mean())))
            continue
        is_ordered = isinstance(known.dtype, pd.CategoricalDtype)
        labels = _labels(known.sort_values()) if is_ordered else _labels(known).sort_values()
        terms += [Term(name, level, float((labels == level).mean())) for level in labels.unique()]
    return terms


def is_reference(terms: Sequence[Term]) -> np.ndarray:
    """Which terms are a reference level."""
    is_first = ~pd.Index([term.covariate for term in terms]).duplicated()
    return is_first & np.array([term.level is not None for term in terms], bool)


def unseen_levels(frame: pd.DataFrame, terms: Sequence[Term]) -> str:
    """Names the first covariate that has levels which training did not have, and those levels; empty if none has."""
    for name in dict.fromkeys(term.covariate for term in terms if term.level is not None):
        levels = [term.level for term in terms if term.covariate == name]
        labels = _labels(columns_named(frame, [name], "covariates")[name])
        if phrase := _unseen_phrase(name, labels, levels):
            return phrase
    return ""


def _unseen_phrase(name: str, labels: pd.Series, levels: list[str | None]) -> str:
    new = labels[~labels.isin(levels)].dropna().unique()
    return f"covariate {name} has the levels {listed(new)}, which training did not have" if len(new) else ""


def code(frame: pd.DataFrame, terms: Sequence[Term], new_levels: str = "refuse") -> np.ndarray:
    """Centred values (n, terms). A level not seen in training is refused, or with "average" treated as missing."""
    coded = np.zeros((len(frame), len(terms)))
    for name in dict.fromkeys(term.covariate for term in terms):
        column = columns_named(frame, [name], "covariates")
        places = [place for place, term in enumerate(terms) if term.covariate == name]
        levels = [terms[place].level for place in places]
        if levels == [None]:
            values = as_numbers(column)
        else:
            labels = _labels(column[name])
            if new_levels == "refuse" and (phrase := _unseen_phrase(name, labels, levels)):
                raise InputError(f"The {phrase} ({listed(levels, 20)}). Recode them, or set them to missing.")
            seen = labels.isin(levels).to_numpy()
            values = np.where(seen[:, None], labels.to_numpy()[:, None] == np.array(levels, object), np.nan)
        coded[:, places] = np.nan_to_num(values - [terms[place].center for place in places])
    return coded


def gap_notes(frame: pd.DataFrame, covariates: list[str]) -> list[str]:
    """A sentence for each covariate with missing values."""
    gaps = {name: frame[name].isna().sum() for name in covariates}
    return [
        f"{name} is missing for {n} of the patients, who get the training average." for name, n in gaps.items() if n
    ]


def stratum_labels(frame: pd.DataFrame, strata: Sequence[str]) -> np.ndarray:
    """Each patient's stratum as text; empty without strata."""
    if not strata:
        return np.full(len(frame), "", object)
    columns = columns_named(frame, strata, "strata")
    for name, column in columns.items():
        if column.isna().any():
            raise InputError(
                f"The stratum {name} is missing for patients {listed(frame.index[column.isna()])}. "
                "Fill it in, or drop them."
            )
    return np.array([" / ".join(row) for row in zip(*(_labels(columns[name]) for name in strata), strict=True)], object)
