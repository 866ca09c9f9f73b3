"""A gene score beside clinical variables, and within subgroups, in cohorts that had no part in choosing it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from survsel.cohort.intake import require_known_at_start
from survsel.cohort.levels import as_levels
from survsel.cohort.outcome import Outcome
from survsel.errors import InputError, counted, listed
from survsel.evaluation.by_cohort import POOLED
from survsel.evaluation.evidence import Label
from survsel.evaluation.patient_tables import Tables, stack
from survsel.evaluation.regression import adjusted, subgroups
from survsel.metrics.meta_analysis import pooled_hazard_ratio


class ScoredPatients(NamedTuple):
    gene_score: np.ndarray
    clinical: pd.DataFrame
    outcome: Outcome
    strata: np.ndarray


def adjustment_tables(
    cohorts: Mapping[str, ScoredPatients], adjust: Sequence[str], by: str | None, label: Label
) -> tuple[Tables, list[str]]:
    """The tables univariable, multivariable, gain_in_c, subgroups and tests, and notes on absent columns."""
    known = dict.fromkeys(name for cohort in cohorts.values() for name in cohort.clinical.dropna(axis=1, how="all"))
    if absent := [name for name in [*adjust, *filter(None, [by])] if name not in known]:
        raise InputError(f"The data have no clinical column {listed(absent)}. They have: {listed(known, 60)}.")
    pieces: dict[str, list[pd.DataFrame]] = {}
    notes, complete = [], []
    for name, (score, clinical, outcome, strata) in cohorts.items() if adjust else ():
        columns = _with_levels(clinical.reindex(columns=adjust).dropna(axis=1, how="all"))
        require_known_at_start(columns, outcome)
        if lacking := [column for column in adjust if column not in columns]:
            notes.append(
                f"{name} lacks {listed(lacking)}, so it is not adjusted for that, nor pooled with those that are."
            )
        else:
            complete.append(name)
        if gaps := columns.isna().any(axis=1).sum():
            whose = f" of {name}" if len(cohorts) > 1 else ""
            notes.append(f"The adjusted model leaves out {counted(gaps, 'patient')}{whose} with a missing value.")
        found = adjusted(score, columns, outcome.event, outcome.time, strata)
        for table, rows in zip(("univariable", "multivariable", "tests", "gain_in_c"), found, strict=True):
            pieces.setdefault(table, []).append(pd.DataFrame({"cohort": name}, rows.index).join(rows))
    if adjust and len(cohorts) > 1:
        pieces["univariable"].append(_pooled(stack(pieces["univariable"]), list(cohorts)))
        pieces["multivariable"].append(_pooled(stack(pieces["multivariable"]), complete))
    if by:
        in_subgroups, interaction = _subgroups(list(cohorts.values()), by)
        pieces["subgroups"] = [in_subgroups]
        pieces.setdefault("tests", []).append(interaction)
    tables = {name: stack(rows) for name, rows in pieces.items()}
    for labelled in tables.values():
        labelled["evaluation"] = labelled.get("evaluation", label)  # the gain in C has a label of its own
    return tables, notes


def _with_levels(clinical: pd.DataFrame) -> pd.DataFrame:
    """Text with one spelling for each level."""
    text = clinical.infer_objects().select_dtypes(exclude=["number", "bool", "category"])
    return clinical.assign(**{name: as_levels(text[name]) for name in text})


def _pooled(table: pd.DataFrame, cohorts: list[str]) -> pd.DataFrame:
    """The random-effects summary of the gene score in these cohorts."""
    rows = table[(table["term"] == "gene_score") & table["cohort"].isin(cohorts)].dropna(subset="hazard_ratio")
    note = f"from {listed(rows['cohort'], 30)}" if len(rows) else "no cohort has an estimate with all the variables"
    logs = np.log(rows[["hazard_ratio", "lower", "upper"]].to_numpy(float))
    summary = pooled_hazard_ratio(logs[:, 0], ((logs[:, 2] - logs[:, 1]) / (2 * ndtri(0.975))) ** 2)
    figures = {"hazard_ratio": summary.estimate, "lower": summary.lower, "upper": summary.upper, "p": summary.p}
    counts = {"patients": rows["patients"].sum(), "events": rows["events"].sum(), "note": note}
    return pd.DataFrame([{"cohort": POOLED, "model": table["model"].iloc[0], "term": "gene_score"} | figures | counts])


def _subgroups(cohorts: list[ScoredPatients], by: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """All the cohorts together, each with its own baselines and its own standard deviation of the score."""
    cells = [cell for cohort in cohorts for cell in cohort.clinical.reindex(columns=[by])[by]]
    column = cohorts[0].clinical[[by]] if len(cohorts) == 1 else pd.DataFrame({by: cells})
    score = np.concatenate([cohort.gene_score / (cohort.gene_score.std() or 1.0) for cohort in cohorts])
    event = np.concatenate([cohort.outcome.event for cohort in cohorts])
    time = np.concatenate([cohort.outcome.time for cohort in cohorts])
    strata = np.concatenate([cohort.strata * len(cohorts) + place for place, cohort in enumerate(cohorts)])
    require_known_at_start(column, Outcome(event, time))
    return subgroups(score, _with_levels(column)[by], event, time, strata)
