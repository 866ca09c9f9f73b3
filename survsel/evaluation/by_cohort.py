"""Figures for each cohort, and their random-effects summary."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from survsel.evaluation.evidence import COLUMNS, Evidence, figure_table
from survsel.evaluation.held_out import OURS
from survsel.evaluation.regression import hazard_ratio_per_sd
from survsel.metrics.accuracy import HARRELL
from survsel.metrics.meta_analysis import Pooled, pooled_concordance, pooled_hazard_ratio

POOLED = "pooled"
RATIO = "hazard_ratio_per_sd"


def by_cohort(cohorts: Mapping[str, Evidence]) -> pd.DataFrame:
    """Harrell's C and the hazard ratio of each method. Only figures that are not apparent are pooled."""
    rows: list[dict[str, Any]] = []
    poolable: dict[tuple[str, str], list[tuple[float, float, Evidence]]] = {}
    for name, evidence in cohorts.items():
        for method in evidence.methods:
            for metric, (value, variance, figure) in _figures(evidence, method).items():
                counts = {"patients": evidence.patients, "events": evidence.events}
                rows.append({"cohort": name, "method": method, "metric": metric} | figure | counts)
                if figure["evaluation"] != "apparent":
                    poolable.setdefault((method, metric), []).append((value, variance, evidence))
    for (method, metric), found in poolable.items():
        if len(found) < 2:
            continue
        values, variances, sources = zip(*found, strict=True)
        summary = (pooled_hazard_ratio if metric == RATIO else pooled_concordance)(values, variances)
        shared = {"cohort": POOLED, "method": method, "evaluation": sources[0].label, "note": summary.note or None}
        shared |= {"patients": sum(part.patients for part in sources), "events": sum(part.events for part in sources)}
        rows += [shared | figure for figure in _summary_rows(metric, summary)]
    others = pd.DataFrame(rows, columns=["cohort", "patients", "events"])
    return others.join(figure_table(rows))[["cohort", *COLUMNS, "patients", "events"]]


def measured_cohorts(table: pd.DataFrame, label: str) -> list[str]:
    """The cohorts of a `by_cohort` table in which survsel has a C with this label. One without events has none."""
    rows = table[(table["method"] == OURS) & (table["metric"] == HARRELL[0]) & (table["evaluation"] == label)]
    return [name for name in rows.dropna(subset="estimate")["cohort"] if name != POOLED]


def _figures(evidence: Evidence, method: str) -> dict[str, tuple[float, float, dict[str, Any]]]:
    """By metric: the value and variance to pool, and the figure to show."""
    if not any(HARRELL in part.measures.get(method, {}) for part in evidence.parts):
        return {}
    measures = evidence.across_parts(method, HARRELL)
    mean, shown = evidence.mean(measures), evidence.estimate(measures, method)
    figures = {HARRELL[0]: (mean.estimate, np.nan if np.isnan(shown.lower) else mean.variance, shown._asdict())}
    if (pooled := evidence.pooled(method)) is not None:
        log_ratio, variance = hazard_ratio_per_sd(*pooled)
        variance = evidence.counted_once(variance)
        note = "the scores do not vary, or order every event" if np.isnan(log_ratio) else ""
        logged = evidence.interval(log_ratio, variance, method, note)
        ratio = dict(zip(("estimate", "lower", "upper"), np.exp(np.clip(logged[:3], -700, 700)), strict=True))
        figures[RATIO] = log_ratio, np.nan if np.isnan(logged.lower) else variance, logged._asdict() | ratio
    return figures


def _summary_rows(metric: str, summary: Pooled) -> list[dict[str, Any]]:
    predicted = {"estimate": summary.estimate, "lower": summary.prediction_lower, "upper": summary.prediction_upper}
    return [
        {"metric": metric, "estimate": summary.estimate, "lower": summary.lower, "upper": summary.upper},
        {"metric": f"{metric}_prediction"} | predicted,
        {"metric": "i_squared" if metric == HARRELL[0] else f"{metric}_i_squared", "estimate": summary.i_squared},
    ]
