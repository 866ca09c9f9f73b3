"""A signature as tables: its formula, its baseline survival for R, and a nomogram."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from survsel.cox.scaling import Scaling
from survsel.model.signature import Signature

NOMOGRAM_SURVIVAL = (0.95, 0.9, 0.8, 0.7, 0.5, 0.3, 0.1)


def formula_tables(signature: Signature) -> dict[str, pd.DataFrame]:
    """genes, and where the signature has them covariates, baseline_survival and scaling."""
    tables = {"genes": signature.gene_table()}
    if signature.terms:
        tables["covariates"] = signature.covariate_table()
    if signature.baselines:
        tables["baseline_survival"] = _baseline_table(signature)
    if signature.cohorts:
        scalings = {name: (signature.genes, cohort.scaling) for name, cohort in signature.cohorts.items()}
        tables["scaling"] = scaling_table(scalings)
    return tables


def scaling_table(scalings: Mapping[str, tuple[list[str], Scaling]]) -> pd.DataFrame:
    """Each cohort's centre and scale of the genes that it measures."""
    rows = [
        (cohort, gene, center, scale)
        for cohort, (genes, scaling) in scalings.items()
        for gene, center, scale in zip(genes, *scaling, strict=True)
        if scale > 0
    ]
    return pd.DataFrame(rows, columns=["cohort", "gene", "center", "scale"])


def _baseline_table(signature: Signature) -> pd.DataFrame:
    """The survival of a patient with risk 0, as a step function from time 0 to the end of follow-up."""
    curves = []
    for stratum, baseline in signature.baselines.items():
        times = np.union1d(baseline.times, [0.0, baseline.follow_up])
        curves.append(
            pd.DataFrame({"stratum": stratum or "all", "time": times, "cumulative_hazard": baseline.at(times)})
        )
    table = pd.concat(curves, ignore_index=True)
    return table.assign(survival=np.exp(-table["cumulative_hazard"]))


def nomogram_table(signature: Signature, frame: pd.DataFrame, horizons: np.ndarray) -> pd.DataFrame:
    """Points for each value of each predictor, from 0 to 100 for the strongest, and survival by the total points."""
    ticks = _round_values(signature.gene_score(frame))
    axes: dict[str, dict[object, float]] = {"gene_score": {tick: tick for tick in ticks}}
    for term in signature.terms:
        if term.level is None:
            ticks = _round_values(frame[term.covariate].dropna().to_numpy(float))
            axes[term.covariate] = {tick: term.coefficient * (tick - term.center) for tick in ticks}
        else:
            average = sum(t.coefficient * t.center for t in signature.terms if t.covariate == term.covariate)
            axes.setdefault(term.covariate, {})[term.level] = term.coefficient - average
    lowest = {name: min(risks.values()) for name, risks in axes.items()}
    ranges = [max(risks.values()) - lowest[name] for name, risks in axes.items()]
    per_risk = 100 / (max(ranges) or 1.0)
    rows = [(name, value, (risk - lowest[name]) * per_risk) for name in axes for value, risk in axes[name].items()]
    totals = _round_values(np.array([0, sum(ranges) * per_risk]))
    rows += [("total_points", total, total) for total in totals]
    for stratum, baseline in signature.baselines.items():
        for horizon, hazard in zip(horizons, baseline.at(horizons), strict=True):
            if hazard == 0 or horizon > baseline.follow_up:
                continue
            name = f"survival_at_{horizon:g} {stratum}".rstrip()
            points = (np.log(-np.log(NOMOGRAM_SURVIVAL) / hazard) - sum(lowest.values())) * per_risk
            rows += [
                (name, *tick) for tick in zip(NOMOGRAM_SURVIVAL, points, strict=True) if 0 <= tick[1] <= totals[-1]
            ]
    return pd.DataFrame(rows, columns=["variable", "value", "points"])


def _round_values(values: np.ndarray) -> list[float]:
    """About six round numbers that span the values, or the values themselves if they are that few."""
    if len(values) > 2 and len(distinct := np.unique(values)) <= 6:
        return distinct.round(3).tolist()
    rough = (np.ptp(values) or 1.0) / 6
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[steps >= rough][0]
    return (np.arange(np.floor(values.min() / step), np.ceil(values.max() / step) + 1) * step).round(10).tolist()
