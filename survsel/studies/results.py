"""What `compare` and `reproduce` return: the tables, and in words what they show and how they were made."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from survsel.errors import counted, listed
from survsel.storage.files import PathName
from survsel.storage.folder import results_folder
from survsel.storage.tables import write_tables
from survsel.studies.tables import ALL_DATASETS, LEVEL
from survsel.studies.trials import CONTROL, HONEST, PAPER, size_limit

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
FEWEST_BLOCKS = 6  # with five, one of two equal optimizers wins them all once in 16 studies
_SKILLS = {"fitness": "Searching (apparent fitness)", "score": "Predicting (held-out score)"}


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

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("tables", ()):
            raise AttributeError(f"This study has no table {name!r}.")
        return self.tables[name]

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
        return _verdict(*(self.rows(table, **scope) for table in ("ranks", "friedman", "head_to_head")))

    def findings(self, protocol: str = HONEST) -> list[str]:
        """The tests behind the verdict, and how selection compares with keeping every feature."""
        tests = self.rows("friedman", dataset=self.widest_scope, protocol=protocol)
        return [
            *_rank_tests(tests, self.score_name(protocol=protocol)),
            *_without_selection(self.rows("summary", protocol=protocol)),
        ]

    def method(self) -> str:
        """A paragraph for a paper: the splits, the searches, what they minimised and how they were compared."""
        return _method(self.settings, set(self.summary["metric"]), has_ranks=not self.ranks.empty)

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


def _verdict(ranks: pd.DataFrame, tests: pd.DataFrame, pairs: pd.DataFrame) -> str:
    """Who has the best mean rank, and which differences count. The table head_to_head alone decides that."""
    if tests.empty:
        return (
            "There are too few runs to rank the optimizers: in one run, luck decides. "
            f"Repeat the study with at least {FEWEST_BLOCKS} runs."
        )
    sentences, names = [], {CONTROL: "random search"}
    pairs = pairs[pairs["measure"].isin(_SKILLS)].replace({"optimizer": names, "rival": names})
    for measure, own in pairs.groupby("measure", sort=False):
        order = ranks[ranks["measure"] == measure].set_index("optimizer")["mean_rank"].rename(names)
        sentences.append(f"{_SKILLS[measure]}: {_outcome(order, own)}.")
    blocks, unit, rivals = tests["blocks"].max(), _block(tests), pairs["rival"].nunique()
    # Winning every block has p = 2 / 2^blocks, which Holm's correction multiplies by the number of rivals.
    if blocks < (fewest := int(math.log2(2 * rivals / LEVEL)) + 1):
        sentences.append(
            f"{counted(blocks, unit)} are too few to tell: one optimizer can beat another in all of them by luck. "
            f"Use at least {fewest}."
        )
        if unit != "run":
            sentences.append("The table friedman also tests each data set on its own runs.")
    return " ".join(sentences)


def _outcome(ranks: pd.Series, pairs: pd.DataFrame) -> str:
    """``pairs`` set the first optimizer against each other one, so no other pair is said to differ."""
    leaders, first = list(ranks.index[ranks == ranks.min()]), pairs["optimizer"].iloc[0]
    lead = f"{leaders[0]} leads" if len(leaders) == 1 else f"{' and '.join(leaders)} share the lead"
    lead = "the optimizers are level" if len(leaders) == len(ranks) else lead
    clear = pairs[pairs["p_holm"] < LEVEL]
    if clear.empty:
        if len(leaders) == len(ranks):
            return lead
        if first in leaders or len(pairs) == 1:
            return f"{lead}, but by no more than chance could give"
        return f"{lead}, but none differs from {first} by more than chance could give"
    claims = [
        f"clearly {side} {listed((f'{row.rival} (p = {row.p_holm:.2g})' for row in rows.itertuples()), len(rows))}"
        for side, rows in clear.groupby(np.where(clear["wins"] > clear["losses"], "ahead of", "behind"))
    ]
    return f"{lead}; by Holm-adjusted Wilcoxon tests, {first} is {', and '.join(claims)}"


def _block(tests: pd.DataFrame) -> str:
    return "data set" if ALL_DATASETS in set(tests["dataset"]) else "run"


def _rank_tests(tests: pd.DataFrame, score_name: str) -> list[str]:
    """The rows of the table friedman for fitness and score."""
    return [
        f"{'Fitness' if test.measure == 'fitness' else score_name}: Friedman p = {test.p_value:.2g} over "
        f"{counted(test.blocks, _block(tests))}, for any difference among the optimizers."
        for test in tests[tests["measure"].isin(_SKILLS)].itertuples()
    ]


def _without_selection(summary: pd.DataFrame) -> list[str]:
    """How keeping every feature fares, where that was measured."""
    score, fitness = summary[["score_all_features", "fitness_all_features"]].mean(skipna=False)
    if pd.isna(score):
        return []
    searched = "" if pd.isna(fitness) else f", and has a fitness of {fitness:.4f}"
    return [f"Every feature, with no selection, scores {score:.3f} on the same test rows{searched}."]


def _method(settings: Mapping[str, Any], metrics: set[str], has_ranks: bool) -> str:
    """The paragraph of a study with these settings, whose runs were scored by these metrics."""
    iterations = settings["iterations"]
    budget = counted(iterations, "iteration") if iterations else counted(settings["max_evaluations"], "evaluation")
    sentences = [
        f"In each run, {settings['test_share']:.0%} of the rows were set aside as test rows, in one stratified split "
        f"that all optimizers shared. Each optimizer had a population of {settings['population']} and {budget}, with "
        "no screening or refinement."
    ]
    if "held_out_c" in metrics:
        sentences.append(_cox_fitness(settings))
    if "held_out_accuracy" in metrics:
        sentences.append(_knn_fitness(settings))
    if "apparent_accuracy" in metrics:
        sentences.append("Under the papers' protocol, that error was measured on the test rows themselves.")
    if has_ranks:
        sentences.append(
            f"The first optimizer was compared with each other one by Wilcoxon's signed-rank test with Holm's "
            f"correction, at the {LEVEL:.0%} level. Mean ranks were described by Friedman's test and Nemenyi's "
            "critical difference (Demšar 2006)."
        )
    return " ".join(sentences)


def _cox_fitness(settings: Mapping[str, Any]) -> str:
    limit = size_limit(settings["max_features"], survival=True)
    ratio = "the ratio of the ridge-penalised Cox partial log-likelihood of the training rows to that without genes"
    ridge = f"{settings['ridge']:g} times the number of events"
    if settings.get("scaled_ridge"):
        ridge += " times the share of genes kept, so that a list does not gain by its length"
    return (
        f"For survival it minimised {_minimised(ratio, 1.0 if limit else settings['weight'], limit, 'gene')}. The "
        f"ridge, on standardised genes, was {ridge}. The chosen list was scored by Harrell's C on the test rows."
    )


def _knn_fitness(settings: Mapping[str, Any]) -> str:
    kind = "error rate" if settings["error"] == "rate" else "root mean squared error in class numbers"
    error = f"the leave-one-out {kind} of a {settings['n_neighbors']}-nearest-neighbour classifier on the training rows"
    limit = size_limit(settings["max_features"], survival=False)
    return (
        f"For classes it minimised {_minimised(error, settings['weight'], limit, 'feature')}. "
        "The chosen list was scored by its accuracy on the test rows."
    )


def _minimised(error: str, weight: float, limit: int | None, noun: str) -> str:
    fitness = error if weight == 1 else f"{weight:g} times {error}, plus {1 - weight:g} times the share of {noun}s kept"
    return f"{fitness}, over lists of {f'at most {counted(limit, noun)}' if limit else 'any length'}"
