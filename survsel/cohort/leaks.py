"""Finds the columns among the genes that are none: outcomes under any name, and clinical measurements."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from survsel.cohort import leaked_outcomes, vocabulary
from survsel.cohort.chance import evenly
from survsel.cohort.clinical_columns import FEWEST, Summary, find_beside_genes, find_clinical

# Every column is screened on so many of the dead and of the living; suspects are then judged on all patients.
_SAMPLE, _BLOCK = 40, 2000
# These words are genes too, in people, mice or flies.
_ALSO_GENES = ("efs", "stat", "ind", "arm")
_PHRASE = re.compile(r"[A-Za-z]{2}[ _][A-Za-z]{3}")


class NonGene(NamedTuple):
    """A column to set aside. ``reason`` completes the sentence "It was set aside because ..."."""

    name: str
    kind: Literal["outcome", "clinical"]
    reason: str


def find_non_genes(
    values: np.ndarray,
    names: Sequence[str],
    event: np.ndarray | None,
    time: np.ndarray | None,
    cohorts: np.ndarray | None = None,
) -> list[NonGene]:
    """The columns of ``values`` (patients, columns) that are no genes, in their order.

    ``cohorts`` labels the rows of stacked cohorts, each of which is judged by itself.
    """
    names = [str(name) for name in names]
    outcomes, clinical = _by_name(names)
    labels = np.zeros(len(values)) if cohorts is None else np.asarray(cohorts)
    for rows in (np.flatnonzero(labels == label) for label in np.unique(labels)):
        if len(rows) < FEWEST or not names:
            continue
        if event is None or time is None:
            summary = _survey(values, evenly(rows, 2 * _SAMPLE), None)[0]
        else:
            summary, tracking = _by_outcome(values, rows, np.asarray(event, bool), np.asarray(time, float))
            outcomes = tracking | outcomes
        clinical = find_clinical(values, names, rows, summary) | clinical
        clinical |= find_beside_genes(names, summary, [*outcomes, *clinical])
    found = {column: NonGene(names[column], "clinical", reason) for column, reason in clinical.items()}
    found |= {column: NonGene(names[column], "outcome", reason) for column, reason in outcomes.items()}
    return [found[column] for column in sorted(found)]


def _survey(values: np.ndarray, rows: np.ndarray, event: np.ndarray | None) -> tuple[Summary, np.ndarray]:
    """One pass over these rows, a block of columns at a time."""
    summaries, scores = [], []
    for start in range(0, values.shape[1], _BLOCK):
        sample = np.ascontiguousarray(values[rows, start : start + _BLOCK], float)
        summaries.append(Summary.of(sample))
        scores.append(np.zeros(0) if event is None else leaked_outcomes.screen(sample, event[rows]))
    return Summary(*map(np.concatenate, zip(*summaries, strict=True))), np.hstack(scores)


def _by_outcome(
    values: np.ndarray, rows: np.ndarray, event: np.ndarray, time: np.ndarray
) -> tuple[Summary, dict[int, str]]:
    rows = rows[np.argsort(time[rows], kind="stable")]
    sampled = np.concatenate([evenly(rows[event[rows] == status], _SAMPLE) for status in (False, True)])
    summary, scores = _survey(values, sampled, event)
    columns = leaked_outcomes.suspects(scores)
    suspects = values[np.ix_(rows, columns)].astype(float).clip(-1e100, 1e100)
    reasons = leaked_outcomes.confirm(suspects, event[rows], time[rows], values.shape[1], summary.are_continuous)
    return summary, {column: str(reason) for column, reason in zip(columns, reasons, strict=True) if reason}


def _by_name(names: list[str]) -> tuple[dict[int, str], dict[int, str]]:
    """The columns named as outcomes, and those named as clinical facts, with the reasons."""
    meanings = {int(column): _meaning(names[column]) for column in vocabulary.worded(names)}
    # "programmed cell death 1" or "hypoxia_score" is a gene or a pathway if most columns are named like it.
    are_described = np.mean([bool(_PHRASE.search(name)) for name in names[:: len(names) // 50 + 1]] or 0) > 0.5
    outcomes, clinical = {}, {}
    for column, meaning in meanings.items():
        # A few columns may all be covariates, such as "recurrence_score".
        is_doubtful = len(names) < FEWEST or (are_described and _PHRASE.search(names[column]))
        if meaning == "outcome" or (meaning == "mentions outcome" and not is_doubtful):
            outcomes[column] = "its name is that of an outcome"
        elif meaning == "clinical" and not is_doubtful:
            clinical[column] = "its name is that of a clinical fact"
    return outcomes, clinical


def _meaning(name: str) -> Literal["outcome", "mentions outcome", "clinical", ""]:
    if name.lower() in _ALSO_GENES:
        return ""
    if vocabulary.is_endpoint(name):
        return "outcome" if vocabulary.outcome_name(name) else "mentions outcome"
    return "clinical" if vocabulary.is_clinical(name) else ""
