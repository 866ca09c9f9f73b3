"""What the analyses return: typed figures and tidy tables, the same in Python, in Jupyter and on disk."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from survsel.cohort.origin import Origin
from survsel.errors import InputError, counted, listed
from survsel.evaluation.assessment import Estimate, Label, harrell_rows
from survsel.evaluation.held_out import OURS
from survsel.methods.each_gene import ranked
from survsel.model.signature import Signature
from survsel.reporting.finding import Finding, Settings, Verdict
from survsel.reporting.wording import gene_names, wrapped
from survsel.storage.files import PathName
from survsel.storage.folder import results_folder
from survsel.storage.tables import write_csv, write_tables

OVERVIEW = "Harrell's C (95% interval)"


@dataclass(eq=False, repr=False, kw_only=True)
class Result:
    """What every analysis gives.

    Attributes
    ----------
    verdict : Verdict
        The opening sentences, which say what the evidence supports.
    warnings : list of str
        What may undermine the result.
    findings : list of str
        What the figures show.
    notes : list of str
        What was done on the way.
    highlights : list of str
        Those of the findings that the first screen shows, beside the verdict and the `overview`.
    advice : str
        What to do next.
    tables : dict
        Tidy tables, by the name of their CSV file.
    signature : Signature or None
        None for an estimator that is not survsel's own, and for classes.
    origin : Origin
        The data's name and endpoint, and the unit of every time in the tables.
    settings : Settings
        How patients were held out, and what was asked for.
    evidence : list of Finding
        The parts that the tables, sentences and plots come from.
    """

    command: ClassVar[str] = "select"

    verdict: Verdict
    tables: dict[str, pd.DataFrame]
    origin: Origin
    settings: Settings
    evidence: list[Finding]
    signature: Signature | None = None
    warnings: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    highlights: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    advice: str = ""

    def __post_init__(self) -> None:
        self.add_symbols(self.origin.symbols)

    @property
    def genes(self) -> list[str]:
        """The list; empty if the estimator names no genes."""
        return list(self.tables["genes"]["gene"]) if "genes" in self.tables else []

    @property
    def summary(self) -> pd.DataFrame:
        """method, metric, estimate, lower, upper (95%), time, evaluation, note."""
        return self._figures("validation")

    @property
    def differences(self) -> pd.DataFrame:
        """survsel minus each other method, paired on the same patients; columns as in `summary`."""
        return self._figures("differences")

    @property
    def harrell_c(self) -> Estimate:
        """The headline figure, with its interval and who was measured."""
        row = harrell_rows(self.summary).loc[OURS]
        note = row.note if pd.notna(row.note) else None
        return Estimate(float(row.estimate), float(row.lower), float(row.upper), row.evaluation, note)

    def _figures(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            raise AttributeError("This result has no such figures. They come from validate, or apply with outcomes.")
        return self.tables[name]

    def add_symbols(self, symbols: Mapping[str, str]) -> None:
        """Put a ``symbol`` column beside each table's ``gene`` column."""
        for name, table in self.tables.items():
            if symbols and name != "model_data" and "gene" in table and "symbol" not in table:
                table.insert(table.columns.get_loc("gene") + 1, "symbol", table["gene"].map(symbols.get))

    def to_csv(self, folder: PathName, overwrite: bool = False) -> None:
        """Write the command's CSV files and signature.json into a folder. They appear together or not at all."""
        with results_folder(folder, overwrite, self.command) as staging:
            self.write(staging)

    def write(self, staging: Path) -> None:
        write_tables(self.tables, staging)
        if self.signature is not None:
            # Results in a new cohort may go to its owners, who have no claim on the training patients.
            self.signature.save(staging / "signature.json", with_patients=self.command == "select")

    def _gene_line(self) -> str:
        if not self.genes:
            return ""
        noun = "feature" if "predictions" in self.tables else "gene"
        return f"{counted(len(self.genes), noun)}: {listed(gene_names(self.tables['genes']), 50)}."

    @property
    def overview(self) -> pd.DataFrame:
        """The first screen's table: each method's Harrell's C as text, with a column for each kind of evidence."""
        columns = [column for finding in self._all_evidence() if (column := finding.overview()) is not None]
        return pd.concat(columns, axis=1).fillna("") if columns else pd.DataFrame()

    def _all_evidence(self) -> list[Finding]:
        return self.evidence

    def _sentences(self) -> tuple[list[str], list[str]]:
        """What stands above the overview, and what below."""
        warnings, notes = (f"Warning: {text}" for text in self.warnings), (f"Note: {text}" for text in self.notes)
        return [*warnings, self.verdict.text], list(
            filter(None, [self._gene_line(), *self.highlights, *notes, self.advice])
        )

    def __str__(self) -> str:
        above, below = ([wrapped(line) for line in lines] for lines in self._sentences())
        if (table := self.overview).empty:
            return "\n".join(above + below)
        rows = [[OVERVIEW, *table], *table.reset_index().to_numpy()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(["", *map(str.ljust, row, widths)]).rstrip() for row in rows]
        return "\n".join([*above, "", *lines, "", *below])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        above, below = ("".join(f"<p>{escape(line)}</p>" for line in lines) for lines in self._sentences())
        table = "" if self.overview.empty else self.overview.rename_axis(columns=OVERVIEW).to_html()
        return f'<div class="tex2jax_ignore mathjax_ignore"><b>{above}</b>{table}{below}</div>'


@dataclass(eq=False, repr=False, kw_only=True)
class Application(Result):
    """What `apply` gives. ``signature`` is the one given, and ``tables["genes"]`` the formula as it was used.

    Attributes
    ----------
    evaluation : str or None
        "external"; "apparent" if the patients include some from training; None without outcomes.
    adapted : dict
        For each cohort, the signature on its platform and, if it has outcomes, with its baseline.

    Examples
    --------
    >>> from data_loaders import load
    >>> from survsel import CoxSelector, apply
    >>> result = apply(CoxSelector().fit(load("chop")), load("rchop"))
    >>> result.evaluation, list(result.adapted)
    ('external', ['rchop'])
    """

    command: ClassVar[str] = "apply"

    signature: Signature
    evaluation: Label | None
    adapted: dict[str, Signature]


@dataclass(eq=False, repr=False, kw_only=True)
class Selection(Result):
    """What `describe` gives.

    Attributes
    ----------
    selector : estimator
        Fitted on every patient.
    baselines : dict
        The lasso and other short baselines, fitted on every patient, for `apply` to set beside the signature.
    tests : Application or None
        The signature in the cohorts marked ``test``.

    Examples
    --------
    >>> from data_loaders import load
    >>> from survsel import CoxSelector, describe
    >>> data = load("nsbcd")
    >>> len(describe(CoxSelector(n_genes=5).fit(data), data).panel(3).genes)
    3
    """

    selector: Any
    baselines: dict[str, Signature] = field(default_factory=dict)
    tests: Application | None = None
    freeze_panel: Callable[[int], Signature] | None = None

    def _all_evidence(self) -> list[Finding]:
        return self.evidence + (self.tests.evidence if self.tests else [])

    def panel(self, n_genes: int) -> Signature:
        """The best list of this size, as a signature. Its held-out C is in ``tables["size_curve"]``."""
        sizes = list(getattr(self.selector, "panels_", ()))
        if self.freeze_panel is None or n_genes not in sizes:
            raise InputError(f"There is no panel of {n_genes} genes. The sizes are: {listed(sizes, 20)}.")
        return self.freeze_panel(n_genes)

    def write(self, staging: Path) -> None:
        super().write(staging)
        if "gene_tests" in self.tables:
            write_csv(ranked(self.tables["gene_tests"]).reset_index(), staging / "gene_tests.rnk", "\t", header=False)
        for name, signature in self.baselines.items():
            signature.save(staging / f"{name}_signature.json")


@dataclass(eq=False, repr=False, kw_only=True)
class Validation(Selection):
    """What `validate` gives. The figures are those of the ``selector``'s whole procedure, on held-out patients.

    Attributes
    ----------
    p_values : dict
        "harrell_c" and "log_rank" after a permutation test, and empty otherwise.

    Examples
    --------
    >>> from data_loaders import load
    >>> from survsel import CoxSelector, validate
    >>> validate(CoxSelector(), load("nsbcd"), repeats=1).settings.scheme
    'folds'
    """

    p_values: dict[str, float] = field(default_factory=dict)
