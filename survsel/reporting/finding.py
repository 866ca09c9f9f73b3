"""What a finding is: one thing that a run shows, with its tables, sentences, plots and methods text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import cleandoc
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self, TypeVar, cast

import numpy as np
import pandas as pd

from survsel.cohort.cohort import Cohort
from survsel.cohort.origin import Origin
from survsel.errors import InputError, counted, listed
from survsel.evaluation.assessment import Assessment
from survsel.evaluation.external import Scored
from survsel.evaluation.splits import Scheme
from survsel.methods.training import Training
from survsel.model.signature import Signature
from survsel.reporting.page import Section

Function = TypeVar("Function", bound=Callable[..., Any])
Kind = TypeVar("Kind", bound="Finding")


class Verdict(NamedTuple):
    """What was found, in a sentence or two. The ``tone`` colours it in a report."""

    text: str
    tone: Literal["found", "doubtful", "neutral"]


@dataclass(frozen=True)
class Settings:
    """How patients were held out, and what was asked for.

    ``scheme`` is "folds" (repeated), "cohorts" (each left out in turn), "given" (the user's splits), "external" (new
    cohorts) or "none". ``within_cohort`` says whether new cohorts' genes were scaled by their own values.
    """

    scheme: Scheme = "none"
    folds: int = 0
    repeats: int = 0
    random_state: object = None
    grouped: bool = False
    baselines: Sequence[str] = ()
    built_in: Mapping[str, str] = field(default_factory=dict)  # the kind of each baseline that is survsel's own
    permutations: int = 0
    times: Sequence[float] = ()
    risk_groups: int = 2
    adjust: Sequence[str] = ()
    by: str | None = None
    cohorts: Sequence[str] = ()
    within_cohort: bool = False
    genes_only: bool = False


@dataclass(kw_only=True)
class Run:
    """All that a finding may be measured from. Whatever the analysis did not do is None or empty.

    Attributes
    ----------
    scores, genes : DataFrame
        The tables risk_scores and genes: each patient's result, and the list.
    selector, cohort, training
        What was fitted here, its patients in the user's order, and the same made ready for survsel's methods.
    scored : dict
        The new cohorts of `apply`.
    shuffles, gene_tests : DataFrame
        The figures of each run of a permutation test, and each gene's own test if that was made beside the folds.
    notes : list of str
        A finding adds what it had to do on the way.
    """

    origin: Origin
    settings: Settings
    scores: pd.DataFrame
    genes: pd.DataFrame | None = None
    signature: Signature | None = None
    selector: Any = None
    cohort: Cohort | None = None
    training: Training | None = None
    scored: Mapping[str, Scored] = field(default_factory=dict)
    assessment: Assessment | None = None
    shuffles: pd.DataFrame | None = None
    gene_tests: pd.DataFrame | None = None
    p_values: dict[str, float] = field(default_factory=dict)
    gene_sets: Mapping[str, Sequence[str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _found: dict[type, Any] = field(default_factory=dict)

    def finding(self, kind: type[Kind]) -> Kind | None:
        """A finding of this run. It is measured once, so that one finding can draw on another."""
        if kind not in self._found:
            self._found[kind] = kind.measure(self)
        return cast(Kind | None, self._found[kind])

    @property
    def adjust(self) -> list[str]:
        """The clinical columns that the gene score must add to: those asked for, or else the model's covariates."""
        return list(self.settings.adjust or (self.cohort.roles.covariates if self.cohort else ()))

    @property
    def evidence(self) -> Assessment | None:
        """The assessment, if it has events in patients whom the model did not see."""
        found = self.assessment
        return found if found and found.label != "apparent" and found.events else None


@dataclass(eq=False, repr=False)
class Finding:
    """A subclass has a field for each table, named as its CSV file, and overrides the methods that it has words for.

    Only `measure` sees the run. The other methods have the finding's own fields and nothing else, so a sentence can
    only be made from the figures that stand under it. A field whose name starts with an underscore is not written.
    """

    source: ClassVar[str] = "`validate`, or `apply` on new patients with outcomes"
    references: ClassVar[Mapping[str, str]] = {}  # the works that only its own methods cite, by author and year
    paragraph: ClassVar[Literal["patients", "signature", "performance"]] = "performance"

    origin: Origin
    settings: Settings

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        """None if the run has nothing to show of this."""
        raise NotImplementedError

    @classmethod
    def of(cls, result: "Source") -> Self:
        """This finding of a result."""
        for finding in getattr(result, "evidence", [result]):
            if isinstance(finding, cls):
                return finding
        raise InputError(f"This plot needs figures that come from {cls.source.replace('`', '')}.")

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {name: table for name, table in vars(self).items() if isinstance(table, pd.DataFrame)}
        return {name: table for name, table in tables.items() if len(table) and not name.startswith("_")}

    def verdict(self, doubts: Sequence[str], clauses: Sequence[Verdict]) -> Verdict | None:
        """The answer of the whole run, given what the other findings hold against it."""
        return None

    def doubts(self) -> list[str]:
        """Clauses that complete "C is above 0.5, but ...", each a reason why that may be no evidence."""
        return []

    def clauses(self) -> list[Verdict]:
        """What a verdict of a true signal goes on with: after "and" if their tone is "found", or else after "but"."""
        return []

    def warnings(self) -> list[str]:
        return []

    def sentences(self) -> list[str]:
        """What the figures show."""
        return []

    def highlights(self) -> list[str]:
        """Those of the `sentences` that belong on the first screen, beside the verdict and the `overview`."""
        return self.sentences()

    def overview(self) -> pd.Series | None:
        """A column of the first screen's table, by method, named for its kind of evidence."""
        return None

    def sections(self) -> list[Section]:
        """For the report, which joins those that have the same heading."""
        return []

    def methods(self) -> list[str]:
        return []

    def joined(self, tests: Self) -> Self | None:
        """One finding for the training and the test cohorts, if their rows belong in the same tables."""
        return None


class _Result(Protocol):
    evidence: list[Finding]


Source = _Result | Finding


def plot_of(kind: type[Finding], options: str = "", example: str = "") -> Callable[[Function], Function]:
    """Complete a plot's docstring. ``options`` describes its own parameters, and ``example`` makes a ``result``."""
    example = example or 'result = survsel.validate(survsel.CoxSelector(), load("nsbcd"), repeats=1)'

    def document(plot: Function) -> Function:
        lines = ["import survsel", "from data_loaders import load", *cleandoc(example).splitlines()]
        parameters = [
            f"result : Result\n    What comes from {kind.source}.",
            "ax : Axes, optional\n    Where to draw; by default on a new figure.",
            *filter(None, [options]),
        ]
        sections = {
            "Parameters": parameters,
            "Returns": ["Axes\n    Those that were drawn on."],
            "Examples": [f">>> {line}" for line in (*lines, f"ax = survsel.{plot.__name__}(result)")],
        }
        texts = ("\n".join([name, "-" * len(name), *body]) for name, body in sections.items())
        plot.__doc__ = "\n\n".join([cleandoc(plot.__doc__ or ""), *texts])
        return plot

    return document


def by_horizon(rows: pd.DataFrame | None, measured: str, time: float | None) -> dict[float, pd.DataFrame]:
    """The rows of a table for each horizon at which its column ``measured`` is known, or only those for ``time``."""
    found = {} if rows is None else dict(list(rows[rows[measured].notna()].groupby("time")))
    if not found:
        raise InputError("This plot needs figures at a horizon, from validate or from apply on enough new patients.")
    if time is None:
        return found
    chosen = {horizon: rows for horizon, rows in found.items() if np.isclose(horizon, time, rtol=1e-4)}
    if not chosen:
        raise InputError(f"time must be one of this result's horizons: {listed([f'{t:g}' for t in found])}.")
    return chosen


def splits_in_words(settings: Settings, stratified_by: str) -> str:
    if settings.scheme == "cohorts":
        return f"leaving out each of the {settings.folds} cohorts in turn"
    if settings.scheme == "given":
        return f"cross-validation over {counted(settings.folds, 'split')} that the analyst specified"
    words = f"{counted(settings.repeats, 'repeat')} of {settings.folds}-fold cross-validation"
    words += f", stratified by {stratified_by}"
    if settings.grouped:
        words += " and with each group of related samples kept together"
    return f"{words} (seed {settings.random_state})" if isinstance(settings.random_state, int) else words
