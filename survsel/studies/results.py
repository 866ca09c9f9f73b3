"""What `compare` and `reproduce` return."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd

from survsel.errors import counted
from survsel.storage.files import PathName
from survsel.storage.folder import results_folder
from survsel.storage.tables import write_tables
from survsel.studies import sentences
from survsel.studies.tables import ALL_DATASETS
from survsel.studies.trials import HONEST, PAPER

SCORE_NAMES = {
    "held_out_c": "Held-out Harrell's C",
    "held_out_accuracy": "Held-out accuracy",
    "apparent_accuracy": "Apparent accuracy",
}
PROTOCOL_NAMES = {HONEST: "Honest protocol", PAPER: "Papers' protocol"}
_PROTOCOL_NOTES = {
    HONEST: "the search never saw the test rows",
    PAPER: "the test rows steered the search, which inflates their score",
}


class _Table:
    """A study's table, as an attribute."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, study: "Study", owner: type) -> pd.DataFrame:
        if self._name not in getattr(study, "tables", ()):
            raise AttributeError(f"This study has no table {self._name!r}.")
        return study.tables[self._name]


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Tidy tables, each also an attribute. Only `reproduce` gives ``published`` and, for classes, ``leak``.

    Examples
    --------
    >>> from data_loaders import load
    >>> from survsel import compare
    >>> data = load("wine")
    >>> study = compare({"wine": (data.X, data.y)}, ["aoaga", "ga"], runs=3, iterations=10)
    >>> len(study.rows("runs", optimizer="ga"))
    3
    """

    title: str
    settings: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    warnings: Sequence[str] = ()

    runs = _Table()
    summary = _Table()
    ranks = _Table()
    friedman = _Table()
    posthoc = _Table()
    head_to_head = _Table()
    convergence = _Table()
    features = _Table()
    published = _Table()
    leak = _Table()

    @property
    def datasets(self) -> list[str]:
        return list(self.runs["dataset"].unique())

    @property
    def protocols(self) -> list[str]:
        return list(self.runs["protocol"].unique())

    @property
    def widest_scope(self) -> str:
        """The ``dataset`` under which the rank tables cover the whole study."""
        return ALL_DATASETS if len(self.datasets) > 1 else self.datasets[0]

    def rows(self, table: str, **values: str) -> pd.DataFrame:
        """The rows of a table that have these values, such as ``rows("ranks", measure="score")``."""
        frame = self.tables[table]
        return frame[(frame[list(values)] == list(values.values())).all(axis=1)] if values else frame

    def score_name(self, **values: str) -> str:
        """What ``score`` is in the runs that have these values."""
        return " or ".join(SCORE_NAMES[metric] for metric in self.rows("summary", **values)["metric"].unique())

    def to_csv(self, folder: PathName, overwrite: bool = False) -> None:
        """Write each table as ``<name>.csv``, as the command does. They appear together or not at all."""
        with results_folder(folder, overwrite, "reproduce" if "published" in self.tables else "compare") as staging:
            write_tables(self.tables, staging)

    def overview(self, protocol: str = HONEST) -> pd.DataFrame:
        """One row an optimizer: means over runs and data sets, and mean ranks (1 is best) where there are any."""
        columns = {
            "fitness_mean": "Fitness (searched)",
            "score_mean": self.score_name(protocol=protocol),
            "n_selected_mean": "Features",
            "evaluations_mean": "Evaluations",
        }
        means = self.rows("summary", protocol=protocol).groupby("optimizer", sort=False)[list(columns)].mean()
        for measure in ("fitness", "score"):
            ranks = self.rows("ranks", dataset=self.widest_scope, protocol=protocol, measure=measure)
            if len(ranks):
                means[f"Rank by {measure}"] = ranks.set_index("optimizer")["mean_rank"].round(2)
        return means.round(dict(zip(columns, (4, 3, 1, 0), strict=True))).rename(columns=columns).reset_index()

    @property
    def extent(self) -> str:
        """Such as ``10 runs on dlbcl``."""
        place = self.datasets[0] if len(self.datasets) == 1 else f"each of {len(self.datasets)} data sets"
        return f"{counted(self.settings['runs'], 'run')} on {place}"

    @property
    def heading(self) -> str:
        return f"{self.title}: {self.extent}"

    def verdict(self) -> str:
        """Who leads under the honest protocol and whether that counts, or why it is too early to tell."""
        scope = {"dataset": self.widest_scope, "protocol": HONEST}
        return sentences.verdict(self.rows("ranks", **scope), self.rows("friedman", **scope))

    def findings(self, protocol: str = HONEST) -> list[str]:
        """The tests behind the verdict, and how selection compares with keeping every feature."""
        tests = self.rows("friedman", dataset=self.widest_scope, protocol=protocol)
        return [
            *sentences.rank_tests(tests, self.score_name(protocol=protocol)),
            *sentences.without_selection(self.rows("summary", protocol=protocol)),
        ]

    def method(self) -> str:
        """A paragraph for a paper: the splits, the searches, what they minimised and how they were compared."""
        return sentences.method(self.settings, set(self.summary["metric"]), has_ranks=not self.ranks.empty)

    def _sections(self) -> list[tuple[str, pd.DataFrame, list[str]]]:
        return [
            (f"{PROTOCOL_NAMES[name]}: {_PROTOCOL_NOTES[name]}.", self.overview(name), self.findings(name))
            for name in self.protocols
        ]

    def __repr__(self) -> str:
        parts = ["\n".join([head, table.to_string(index=False), *notes]) for head, table, notes in self._sections()]
        return "\n\n".join(["\n".join([self.heading, *self.warnings, self.verdict()]), *parts, self.method()])

    def _repr_html_(self) -> str:
        parts = [
            f"<p>{escape(head)}</p>{table.to_html(index=False, border=0)}<p>{'<br>'.join(map(escape, notes))}</p>"
            for head, table, notes in self._sections()
        ]
        opening = "<br>".join(map(escape, [*self.warnings, self.verdict()]))
        top = f"<h4>{escape(self.heading)}</h4><p>{opening}</p>"
        # These classes stop Jupyter from typesetting a name with dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{top}{"".join(parts)}<p>{escape(self.method())}</p></div>'
