"""Tables that pool the held-out or external patients: risk groups, ROC curves, calibration and net benefit."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from survsel.cohort.origin import Origin
from survsel.cohort.outcome import Outcome
from survsel.evaluation.characteristics import characteristics_table
from survsel.evaluation.evidence import Label
from survsel.evaluation.held_out import OURS, HeldOut, given, patient_means
from survsel.metrics.accuracy import roc_table
from survsel.metrics.calibration import calibration_table, decision_table, expected_events
from survsel.metrics.kaplan_meier import survival_curve

Tables = dict[str, pd.DataFrame]


def group_tables(
    groups: np.ndarray, gene_groups: np.ndarray | None, clinical: pd.DataFrame, outcome: Outcome, label: Label
) -> Tables:
    """The risk groups' curves and characteristics, and with covariates the curves of the gene score alone."""
    tables = {"kaplan_meier": _curves(groups, outcome, label)}
    if gene_groups is not None:
        tables["kaplan_meier_genes"] = _curves(gene_groups, outcome, label)
    characteristics = characteristics_table(clinical, groups, outcome.event, outcome.time)
    return tables | {"characteristics": characteristics.assign(evaluation=label)}


def _curves(groups: np.ndarray, outcome: Outcome, label: Label) -> pd.DataFrame:
    """Only external curves get a band, since folds share patients."""
    curves = []
    for group in np.unique(groups):
        curve = survival_curve(outcome.event[groups == group], outcome.time[groups == group])
        lower, upper = curve.band() if label == "external" else (np.nan, np.nan)
        curves.append(pd.DataFrame({"risk_group": group, **curve._asdict(), "lower": lower, "upper": upper}))
    return pd.concat(curves, ignore_index=True).assign(evaluation=label)


def horizon_tables(
    parts: Sequence[HeldOut], outcome: Outcome, grid: np.ndarray, horizons: np.ndarray, label: Label
) -> Tables:
    """At each horizon, the ROC curve and, where there are survival probabilities, how right and useful they are."""
    rows = np.unique(np.concatenate([part.rows for part in parts]))
    event, time = outcome.event[rows], outcome.time[rows]

    def means(method: str, attribute: str) -> np.ndarray | None:
        found = patient_means(parts, method, attribute, len(outcome))
        return None if found is None else found[rows]

    # Folds and cohorts have scores on different scales, so only their percentiles can be pooled.
    ranking = given(means(OURS, "percentile"))
    tables = {"roc": [roc_table(ranking, event, time, horizon) for horizon in horizons]}
    survival = {method: found for method in (OURS, "clinical") if (found := means(method, "survival")) is not None}
    own_survival = means(OURS, "own_survival")
    if own_survival is not None:
        tables |= {"calibration": [], "expected_events": [], "decision_curve": []}
        for horizon, place in zip(horizons, grid.searchsorted(horizons), strict=True):
            ours, risks = survival[OURS][:, place], {method: 1 - found[:, place] for method, found in survival.items()}
            tables["calibration"].append(calibration_table(ours, event, time, horizon))
            tables["expected_events"].append(expected_events(own_survival, ours, event, time, horizon))
            tables["decision_curve"].append(decision_table(risks, event, time, horizon))
    stacked = {name: stack(pieces) for name, pieces in tables.items()}
    return {name: table.assign(evaluation=label) for name, table in stacked.items() if len(table)}


def exclusion_table(origins: Sequence[Origin], analysed: int) -> pd.DataFrame:
    """How many samples were left out for each reason, and how many patients remain."""
    counts: Counter[str] = Counter()
    for origin in origins:
        counts.update(origin.exclusions)
    return pd.DataFrame([*counts.items(), ("Patients analysed", analysed)], columns=["reason", "patients"])


def stack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The rows of all these tables. Unlike ``pd.concat``, it takes tables that are empty or have an empty column."""
    columns = list(dict.fromkeys(column for table in tables for column in table))
    cells = {
        column: [cell for table in tables for cell in table.get(column, [np.nan] * len(table))] for column in columns
    }
    return pd.DataFrame(cells, range(sum(map(len, tables))))
