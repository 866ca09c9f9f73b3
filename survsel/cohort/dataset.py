"""What every reader returns: the data, and an account of how they were read."""

import hashlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.origin import ENDPOINTS, Origin, Preparation, described
from survsel.cohort.outcome import Outcome
from survsel.errors import DataError, counted, listed


@dataclass
class Account:
    """What was matched, understood, dropped or transformed, in plain sentences, and from which files.

    ``warnings`` are those of the ``lines`` that belong at the top of a summary, and ``notes`` those that belong at its
    end. ``exclusions`` counts the samples that were left out, by the reason. ``renamed`` has every gene that goes by
    another name than in its file.

    Examples
    --------
    >>> from data_loaders import load
    >>> load("dlbcl").account.lines[-1]
    'The outcome is overall survival, in years.'
    """

    lines: list[str] = field(default_factory=list)
    files: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    exclusions: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)

    def say(self, sentence: str) -> None:
        self.lines.append(sentence)

    def warn(self, sentence: str) -> None:
        self.say(sentence)
        self.warnings.append(sentence)

    def note(self, sentence: str) -> None:
        self.say(sentence)
        self.notes.append(sentence)

    def rename(self, names: dict[str, str]) -> None:
        self.renamed |= names
        self.say_each("Matched {} under another name", "gene", (f"{old} as {new}" for old, new in names.items()))

    def exclude(self, noun: str, reason: str, names: Iterable[object]) -> None:
        """Say that these samples or patients were dropped, and count them."""
        if names := list(names):
            self.say_each(f"Dropped {{}} {reason}", noun, names)
            key = f"{noun.capitalize()}s {reason}"
            self.exclusions[key] = self.exclusions.get(key, 0) + len(names)

    def say_each(self, what: str, noun: str, names: Iterable[object]) -> None:
        """Say ``what``, with the count in place of ``{}``, and list a few names. Says nothing if there are none."""
        if names := list(names):
            self.say(f"{what.replace('{}', counted(len(names), noun), 1)}: {listed(names, 8)}.")

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """Record a file's name and hash, worked out while it is read. A refusal does not wait for it."""
        with ThreadPoolExecutor(1) as pool, path.open("rb") as stream:
            digest = pool.submit(hashlib.file_digest, stream, "sha256")
            yield
            self.files.append({"name": path.name, "sha256": digest.result().hexdigest()})

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return "\n".join(self.lines)


@dataclass(eq=False, repr=False)
class Dataset:
    """A cohort or a labelled table.

    Attributes
    ----------
    X : DataFrame, (patients, genes)
        Text labels on both axes, and NaN where a value is missing.
    y : array (patients,) or None
        scikit-survival's ``(event, time)`` records, or class labels, or None without an outcome.
    clinical : DataFrame, (patients, columns)
        The columns that are not genes.
    endpoints : tuple of str
        The clinical columns that hold the outcome or another endpoint.
    origin : Origin
        The endpoint, time unit, preparation and symbols, as far as they are known. To carry them into a signature,
        pass the whole Dataset, and not its ``X`` and ``y``.
    cohorts : dict
        From `read_cohorts`: every cohort by its name, with all its own genes.
    tests : list of str
        Those of the ``cohorts`` that are not in ``X``, but kept for validation.
    competing_times : Series
        By patient ID, when a competing event ended follow-up. `competing` gives a flag for each row.

    Examples
    --------
    >>> from data_loaders import load
    >>> data = load("nsbcd")
    >>> data.X.shape, data.y.dtype.names
    ((115, 549), ('event', 'time'))
    """

    name: str
    X: pd.DataFrame
    y: np.ndarray | None
    clinical: pd.DataFrame
    account: Account
    endpoints: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin)
    source: str = ""
    citation: str = ""
    licence: str = ""
    cohorts: dict[str, "Dataset"] = field(default_factory=dict)
    tests: list[str] = field(default_factory=list)
    competing_times: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))

    def __post_init__(self) -> None:
        self.origin = replace(self.origin, name=self.name)
        self._as_read = Outcome.of(self.y).keys if self.is_survival else np.zeros(0)

    def origin_with(self, outcome: Outcome | None) -> Origin:
        """The origin, if this outcome is the one that was read. Another one has no known endpoint or unit."""
        if outcome is None or np.isin(outcome.keys, self._as_read).all():
            return self.origin
        return replace(self.origin, endpoint=None, outcome_columns=(), time_unit=None, is_unit_stated=False)

    def with_competing(self, outcome: Outcome) -> Outcome:
        """This outcome of the rows of X, with the competing events of those whose follow-up is still as it was read."""
        as_read = self.competing_times.reindex(self.X.index).to_numpy()
        return replace(outcome, competing=~outcome.event & (outcome.time == as_read))

    @property
    def competing(self) -> np.ndarray:
        """For each patient, whether follow-up ended in a competing event, which ``y`` shows as censored."""
        if not self.is_survival:
            return np.zeros(len(self.X), bool)
        return self.with_competing(Outcome.of(self.y)).competing

    @property
    def preparation(self) -> Preparation:
        """What was done to the values."""
        return self.origin.preparation

    @property
    def symbols(self) -> dict[str, str]:
        """Gene symbols by probe, where known."""
        return dict(self.origin.symbols)

    @property
    def is_survival(self) -> bool:
        return self.y is not None and self.y.dtype.names is not None

    @property
    def times(self) -> np.ndarray:
        """Each patient's follow-up."""
        if self.y is None or not self.is_survival:
            raise DataError(f"{self.name} has no survival times.")
        return self.y["time"]

    @property
    def size(self) -> str:
        """The counts in words, such as ``240 patients, 138 events, 7,399 genes``."""
        rows, columns = self.X.shape
        if self.y is None:
            return f"{counted(rows, 'patient')}, no outcome, {counted(columns, 'gene')}"
        if self.is_survival:
            return f"{counted(rows, 'patient')}, {counted(self.y['event'].sum(), 'event')}, {counted(columns, 'gene')}"
        return f"{counted(rows, 'sample')}, {len(set(self.y))} classes, {counted(columns, 'feature')}"

    @property
    def brief(self) -> list[str]:
        """One line for each cohort: its size, endpoint, time unit and transform. The ``account`` has the rest."""
        if self.cohorts:
            return [line for data in self.cohorts.values() for line in data.brief]
        origin, parts = self.origin, [self.size]
        if self.is_survival:
            endpoint = ENDPOINTS[origin.endpoint].name if origin.endpoint else "an unnamed endpoint"
            rivals = f", with {counted(self.competing.sum(), 'competing event')}" if self.competing.any() else ""
            parts.append(f"{endpoint} in {origin.time_unit or 'an unknown unit'}{rivals}")
        parts.append(described(self.preparation))
        if left_out := sum(self.account.exclusions.values()):
            parts.append(f"{counted(left_out, 'sample')} left out (see `survsel inspect`)")
        return [f"{self.name}: {'; '.join(parts)}."]

    def subset(self, kept: np.ndarray) -> "Dataset":
        """The patients for whom ``kept`` is true."""
        y = None if self.y is None else self.y[kept]
        times = self.competing_times.drop(self.X.index.difference(self.X.index[kept]), errors="ignore")
        return replace(self, X=self.X[kept], y=y, clinical=self.clinical[kept], competing_times=times)

    def with_clinical(self, columns: str | Iterable[str]) -> pd.DataFrame:
        """X with these clinical columns after the genes, for use as covariates or strata."""
        names = list(dict.fromkeys([columns] if isinstance(columns, str) else columns))
        self.require_predictors(names)
        joined = self.X.copy(deep=False)
        joined[names] = self.clinical[names]
        return joined

    def require_predictors(self, names: list[str]) -> None:
        """Refuse any of these that is no clinical column from the start of follow-up."""
        if outcomes := [name for name in names if name in self.endpoints]:
            raise DataError(
                f"{listed(outcomes)} of {self.name} is the outcome or another endpoint. It is not known at the start "
                "of follow-up, so it cannot be a covariate or a stratum."
            )
        if unknown := [name for name in names if name not in self.clinical]:
            usable = [name for name in self.clinical if name not in self.endpoints]
            raise DataError(f"{self.name} has no clinical column {listed(unknown)}. It has: {listed(usable, 60)}.")
        if both := [name for name in names if name in self.X]:
            raise DataError(f"{listed(both)} is both a gene and a clinical column of {self.name}. Rename the column.")
        for name in names:
            # One stray word would otherwise turn an age into dozens of categories.
            cells = self.clinical[name].dropna()
            numbers = pd.to_numeric(cells, errors="coerce")
            if numbers.nunique() > 10 and len(words := cells[numbers.isna()]) and len(words) < len(cells) / 2:
                raise DataError(
                    f"The column {name!r} holds numbers, but {listed(words[:1])!r} for {words.index[0]}. Write a "
                    "number there, or NA if it is missing."
                )

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {self.size}>"
