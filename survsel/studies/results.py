"""What `compare` and `reproduce` return."""

from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd

from survsel.storage.files import PathName
from survsel.storage.folder import results_folder
from survsel.storage.tables import write_tables
from survsel.studies.tables import ALL_DATASETS
from survsel.studies.trials import HONEST, PAPER, SURVIVAL_SIZE_LIMIT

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


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Tidy tables, each also an attribute: ``runs``, ``summary``, ``ranks``, ``friedman``, ``posthoc``,
    ``head_to_head``, ``convergence`` and ``features``; from `reproduce` also ``published`` and, for KNN, ``leak``.
    """

    title: str
    settings: dict[str, Any]
    tables: dict[str, pd.DataFrame]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("tables", ()):
            raise AttributeError(f"This study has no table {name!r}.")
        return self.tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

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

    def findings(self, protocol: str = HONEST) -> list[str]:
        """In sentences, whether the optimizers differ."""
        unit = "data sets" if len(self.datasets) > 1 else "runs"
        sentences = []
        for test in self.rows("friedman", dataset=self.widest_scope, protocol=protocol).itertuples():
            if test.measure != "n_selected":
                name = "Fitness" if test.measure == "fitness" else self.score_name(protocol=protocol)
                sentences.append(
                    f"{name}: Friedman p = {test.p_value:.2g} over {test.blocks} {unit}; "
                    f"ranks must differ by {test.critical_difference:.2f} to count (Nemenyi, 5%)."
                )
        baseline = self.rows("summary", protocol=protocol)["score_all_features"].mean(skipna=False)
        if pd.notna(baseline):
            sentences.append(f"Every feature, with no selection, scores {baseline:.3f} on the same test rows.")
        return sentences

    def _heading(self) -> str:
        count, where = self.settings["runs"], self.datasets
        place = where[0] if len(where) == 1 else f"each of {len(where)} data sets"
        return f"{self.title}: {count} run{'s' * (count != 1)} on {place}"

    def method(self) -> str:
        """The settings that a reader of the figures needs, in a sentence."""
        iterations, limit = self.settings["iterations"], self.settings["max_features"]
        budget = f"{self.settings['max_evaluations']} evaluations" if iterations is None else f"{iterations} iterations"
        size = "no size limit" if limit is None else f"at most {limit} features"
        if limit == "auto":
            has_cohort = "held_out_c" in set(self.summary["metric"])
            size = f"at most {SURVIVAL_SIZE_LIMIT} genes for survival" if has_cohort else "no size limit"
        return (
            f"Population {self.settings['population']}, {budget}, {size}, no screening or refinement; "
            f"{self.settings['test_share']:.0%} of the rows are test rows."
        )

    def _sections(self) -> list[tuple[str, pd.DataFrame, list[str]]]:
        return [
            (f"{PROTOCOL_NAMES[name]}: {_PROTOCOL_NOTES[name]}.", self.overview(name), self.findings(name))
            for name in self.protocols
        ]

    def __repr__(self) -> str:
        parts = ["\n".join([head, table.to_string(index=False), *notes]) for head, table, notes in self._sections()]
        return "\n\n".join([f"{self._heading()}\n{self.method()}", *parts])

    def _repr_html_(self) -> str:
        parts = [
            f"<p>{escape(head)}</p>{table.to_html(index=False, border=0)}<p>{'<br>'.join(map(escape, notes))}</p>"
            for head, table, notes in self._sections()
        ]
        top = f"<h4>{escape(self._heading())}</h4><p>{escape(self.method())}</p>"
        # These classes stop Jupyter from typesetting a name with dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{top}{"".join(parts)}</div>'
