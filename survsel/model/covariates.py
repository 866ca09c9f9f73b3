"""How clinical covariates become the terms of a formula."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survsel.cohort.frames import as_numbers, columns_named
from survsel.cohort.levels import as_levels
from survsel.errors import InputError, listed

MOST_CODES = 5  # numbers with no more values than this are codes, such as a grade
MOST_LEVELS = 30  # a column with more holds names, or numbers with a stray word among them


@dataclass(frozen=True)
class Term:
    """A numeric covariate, or one ``level`` of a categorical one as 0 or 1. It adds coefficient x (value - center).

    A categorical covariate's first term is its reference level, with coefficient 0. A missing value takes the centre.
    ``coefficient_alone`` belongs to the model without genes, ``coefficient_competing`` to that of the competing event,
    and ``scale`` is a number's training standard deviation.
    """

    covariate: str
    level: str | None
    center: float
    coefficient: float = 0.0
    coefficient_alone: float = 0.0
    scale: float | None = None
    coefficient_competing: float = 0.0

    @property
    def name(self) -> str:
        return self.covariate if self.level is None else f"{self.covariate} = {self.level}"


def learn_terms(frame: pd.DataFrame, covariates: Sequence[str]) -> list[Term]:
    """The terms of these covariates. Levels are sorted, or in a Categorical's order, as R would have them."""
    terms = []
    for name in covariates:
        known = frame[name].dropna().infer_objects()
        if known.empty:
            raise InputError(f"The covariate {name} is missing for every patient. Leave it out.")
        if pd.api.types.is_numeric_dtype(known):
            values = as_numbers(known.to_frame()).astype(float)
            terms.append(Term(name, None, float(values.mean()), scale=float(values.std())))
            continue
        is_ordered = isinstance(known.dtype, pd.CategoricalDtype)
        levels = as_levels(known.sort_values()) if is_ordered else np.sort(as_levels(known))
        terms += [Term(name, level, float((levels == level).mean())) for level in dict.fromkeys(levels)]
    return terms


def is_reference(terms: Sequence[Term]) -> np.ndarray:
    """Which terms are a reference level."""
    seen, flags = set(), []
    for term in terms:
        flags.append(term.level is not None and term.covariate not in seen)
        seen.add(term.covariate)
    return np.array(flags, bool)


def _levels_of(terms: Sequence[Term]) -> dict[str, list[str]]:
    """Each covariate's levels; none for a number."""
    levels: dict[str, list[str]] = {term.covariate: [] for term in terms}
    for term in terms:
        if term.level is not None:
            levels[term.covariate].append(term.level)
    return levels


def unseen_levels(frame: pd.DataFrame, terms: Sequence[Term]) -> str:
    """Names the first covariate that has levels which training did not have, and those levels; empty if none has."""
    for name, known in _levels_of(terms).items():
        if not known:
            continue
        found = as_levels(columns_named(frame, [name], "covariates")[name], known)
        if new := [level for level in dict.fromkeys(found) if level is not None and level not in known]:
            return f"covariate {name} has the levels {listed(new)}, while training had {listed(known, 20)}"
    return ""


def code(frame: pd.DataFrame, terms: Sequence[Term], new_levels: str = "refuse") -> np.ndarray:
    """Centred values (n, terms). A level not seen in training is refused, or with "average" treated as missing."""
    if new_levels == "refuse" and (phrase := unseen_levels(frame, terms)):
        raise InputError(f"The {phrase}. Recode them, or set them to missing.")
    coded = np.zeros((len(frame), len(terms)))
    for name, known in _levels_of(terms).items():
        column = columns_named(frame, [name], "covariates")
        if known:
            is_level = as_levels(column[name], known)[:, None] == np.array(known, object)
            values = np.where(is_level.any(axis=1, keepdims=True), is_level, np.nan)
        else:
            values = as_numbers(column)
        places = [place for place, term in enumerate(terms) if term.covariate == name]
        coded[:, places] = np.nan_to_num(values - [terms[place].center for place in places])
    return coded


def gap_notes(frame: pd.DataFrame, covariates: Sequence[str]) -> list[str]:
    """A sentence for each covariate with missing values."""
    gaps = {name: frame[name].isna().sum() for name in covariates}
    return [
        f"{name} is missing for {n} of the patients, who get the training average." for name, n in gaps.items() if n
    ]


def is_measurement(column: pd.Series) -> bool:
    """Whether a column holds quantities rather than categories."""
    return pd.api.types.is_numeric_dtype(column) and column.nunique() > MOST_CODES


def as_categorical(column: pd.Series) -> pd.Series:
    """The column with the levels, and in the order, that it would have as a covariate. Numbers count as codes."""
    if pd.api.types.is_numeric_dtype(column.dropna().infer_objects()):
        column = column.astype("category")
    levels = [str(term.level) for term in learn_terms(column.to_frame("x"), ["x"])] if column.count() else []
    return pd.Series(pd.Categorical(as_levels(column, levels), levels), column.index)


def compared_levels(column: pd.Series) -> pd.Series:
    levels = as_categorical(column)
    if len(levels.cat.categories) > MOST_LEVELS:
        raise InputError(
            f"The column {column.name} has {len(levels.cat.categories)} different values that are not all numbers, "
            f"and at most {MOST_LEVELS} can be compared. Merge its levels, or blank the cells that are not numbers."
        )
    return levels


def complete_design(clinical: pd.DataFrame) -> pd.DataFrame:
    """The complete rows as numbers, with a 0/1 term for each level of a categorical column but its first."""
    complete = clinical[~clinical.isin([np.inf, -np.inf]).any(axis=1)].dropna().infer_objects()
    terms = {}
    for name, column in complete.items():
        if pd.api.types.is_numeric_dtype(column) or column.empty:
            terms[str(name)] = column.to_numpy(float)
            continue
        levels = compared_levels(column)
        # A column with one level keeps it, so that its row can say why it has no hazard ratio.
        for level in list(levels.cat.categories[1:]) or levels.cat.categories:
            terms[f"{name} = {level}"] = (levels == level).to_numpy(float)
    return pd.DataFrame(terms, complete.index)
