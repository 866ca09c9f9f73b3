"""A batch or site among the clinical columns that predicts both the outcome and the score."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from survsel.cohort.chance import centred_ranks, evenly
from survsel.cohort.outcome import Outcome
from survsel.cohort.vocabulary import is_clinical, is_endpoint, plain
from survsel.evaluation.held_out import given
from survsel.metrics.concordance import harrell_c
from survsel.metrics.kaplan_meier import log_rank_test
from survsel.reporting.finding import Finding, Run

_TECHNICAL = re.compile(
    r"(^|_)(\w*batch|site|cent(er|re)|plate|date|scan(ner)?|lab(oratory)?|institut(e|ion)|hospital|clinic|platform"
    r"|instrument|sequencer|machine|run|lane|flow_?cell|chip|slide|lot|kit|protocol|operator|technician|tss|cohort"
    r"|study|series|data_?set|source|country)(e?s|id|\d+)?(_|$)"
)
# Where in the body, or when in the patient's life.
_BIOLOGICAL = re.compile(
    r"primary|anatom|metasta|biopsy|resection|organ|origin|birth|nodal|germinal|(tumou?r|disease|body)_site"
)
_LEVEL = 0.05
SAMPLED_GENES = 100  # enough to show whether a column shifts the typical gene
# The strongest subtypes explain about a tenth of the typical gene's variance.
_MOST_GENES = 0.3


class Batch(NamedTuple):
    """``score_share`` is the share of the score's variance between the levels; ``c_within`` its C inside them."""

    column: str
    levels: int
    outcome_p: float
    score_p: float
    score_share: float
    c_within: float


@dataclass(eq=False, repr=False)
class Batches(Finding):
    batches: list[Batch]

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        """Within any one cohort."""
        if (assessed := run.evidence) is None:
            return None
        patients, found = assessed.patients, dict[str, Batch]()
        modelled = [*patients.roles.clinical, *(run.signature.strata if run.signature else ())]
        score, risk = assessed.gene_score, given(assessed.means("percentile"))
        cohorts = patients.each_study()
        for name, own in cohorts.items():
            if len(clinical := own.facts.drop(columns=modelled, errors="ignore").dropna(axis=1, how="all").columns):
                measured = own.candidates[~np.isnan(own.matrix[own.rows[:5]][:, own.candidates]).all(axis=0)]
                genes = own.values(evenly(measured, SAMPLED_GENES))
                rows = patients.study == name
                batches = find_batches(own.facts[clinical], score[rows], own.outcome, genes, risk[rows], len(cohorts))
                found |= {batch.column: batch for batch in batches}
        return cls(run.origin, run.settings, list(found.values())) if found else None

    def doubts(self) -> list[str]:
        return [f"it may reflect {batch.column} and not the disease" for batch in self.batches]

    def warnings(self) -> list[str]:
        return [
            f"The column {batch.column} predicts both the outcome and the score, so the score may measure that and not "
            f"the disease. Within its levels, C is {batch.c_within:.3f}. Select with --strata {batch.column}."
            for batch in self.batches
        ]


def find_batches(
    clinical: pd.DataFrame,
    score: np.ndarray,
    outcome: Outcome,
    genes: np.ndarray | None = None,
    risk: np.ndarray | None = None,
    cohorts: int = 1,
) -> list[Batch]:
    """The technical columns of ``clinical`` whose levels differ in both survival and ``score``, strongest first.

    A column is technical if its name says so, or if it has no known meaning and shifts most of the ``genes``.
    ``risk`` is the whole model's score, if that has covariates too: C within the levels stands beside its headline.
    The columns of all the ``cohorts`` share one chance of a false alarm.
    """
    if not outcome.n_events or not np.ptp(score) > 0:
        return []
    ranks = None if genes is None else centred_ranks(genes[:, evenly(np.arange(genes.shape[1]), SAMPLED_GENES)])
    technical = {}
    for name, column in clinical.items():
        words = plain(str(name))
        is_named = _TECHNICAL.search(words) is not None
        if is_endpoint(str(name)) or _BIOLOGICAL.search(words) or (is_clinical(str(name)) and not is_named):
            continue
        level = _levels(column, is_date="date" in words)
        if level.any() and (is_named or (ranks is not None and np.median(_shares(ranks, level)[1]) > _MOST_GENES)):
            technical[str(name)] = level
    found = []
    for name, level in technical.items():
        (share,), _ = _shares(score[:, None], level)
        between, within = level.max(), len(level) - level.max() - 1
        score_p = float(fdtrc(between, within, share / between / max(1 - share, 1e-12) * within))
        outcome_p = log_rank_test(level, outcome, np.zeros(len(level)))[1]
        if np.max([score_p, outcome_p]) < _LEVEL / (len(technical) * cohorts):
            c_within = harrell_c(score if risk is None else risk, outcome, level)
            found.append(Batch(name, int(between) + 1, outcome_p, score_p, float(share), c_within))
    return sorted(found, key=lambda batch: -batch.score_share)


def _levels(column: pd.Series, is_date: bool) -> np.ndarray:
    """Codes from 0. Rare levels count as one, and dates that seldom recur are cut into four periods."""
    if is_date and column.nunique() > len(column) / 5:
        if not pd.api.types.is_numeric_dtype(column):
            column = pd.to_datetime(column, errors="coerce", format="mixed", utc=True)
        column = np.ceil(4 * column.rank(pct=True))
    level = pd.factorize(column, use_na_sentinel=False)[0]
    return pd.factorize(np.where(np.bincount(level)[level] < 3, -1, level))[0]


def _shares(values: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of each column's variance that lies between the levels: as it is, and less what chance gives."""
    centred = values - values.mean(axis=0)
    sums = np.zeros((level.max() + 1, values.shape[1]))
    np.add.at(sums, level, centred)
    share = (1 / np.bincount(level)) @ sums**2 / np.maximum((centred**2).sum(axis=0), 1e-300)
    return share, share - level.max() / (len(level) - 1)
