"""Hazard ratios and tests of a frozen score in patients who had no part in choosing it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from survsel.errors import InputError
from survsel.evaluation.characteristics import as_categorical, is_measurement
from survsel.metrics.calibration import risk_slope
from survsel.metrics.concordance import concordance
from survsel.metrics.cox_model import CoxModel, cox_model
from survsel.metrics.kaplan_meier import log_rank_test
from survsel.metrics.measure import Measure

MOST_LEVELS = 30  # a column with more holds names, or numbers with a stray word among them
_TEST_COLUMNS = ["test", "term", "statistic", "p", "note"]


class Adjusted(NamedTuple):
    """The gene score beside covariates. ``gain`` is Harrell's C without and with it, and the difference."""

    univariable: pd.DataFrame
    multivariable: pd.DataFrame
    tests: pd.DataFrame
    gain: pd.DataFrame


class Subgroups(NamedTuple):
    """The gene score in each subgroup, and the test of whether its hazard ratio differs between them."""

    subgroups: pd.DataFrame
    tests: pd.DataFrame


def hazard_ratio_per_sd(
    score: np.ndarray, event: np.ndarray, time: np.ndarray, strata: np.ndarray
) -> tuple[float, float]:
    """The log hazard ratio for each standard deviation of the score, and its variance; NaN if it has no estimate."""
    return risk_slope(_per_sd(score), event, time, strata)


def external_tests(
    scores: pd.DataFrame, covariates: np.ndarray, event: np.ndarray, time: np.ndarray, strata: np.ndarray
) -> dict[str, pd.DataFrame]:
    """The tables hazard_ratios and tests, from risk, gene_score and risk_group, and coded ``covariates`` (n, terms)."""
    groups = scores["risk_group"].to_numpy(str)
    compared = ["high", "middle"] if "middle" in groups else ["high"]
    statistic, p = log_rank_test(groups, event, time, strata)
    note = "at every event, the patients at risk all fall into one risk group" if np.isnan(p) else None
    tests = [("log_rank", "high_vs_low" if len(compared) == 1 else "risk_groups", statistic, p, note)]
    # With nobody at low risk, the other groups must not be compared with each other under its name.
    by_group = {f"{group}_vs_low": (groups == group) & ("low" in groups) for group in compared}
    designs = [pd.DataFrame(by_group), pd.DataFrame({"risk_per_sd": _per_sd(scores["risk"])})]
    if covariates.shape[1]:
        designs.append(pd.DataFrame(covariates).assign(gene_score_per_sd_adjusted=_per_sd(scores["gene_score"])))
    ratios = []
    for design in designs:
        model = cox_model(design, event, time, strata)
        for row, drift in zip(model.table().itertuples(index=False), model.schoenfeld, strict=True):
            if row.term.isdigit():  # a covariate
                continue
            note = "no patient is in the low-risk group" if row.term in by_group and "low" not in groups else row.note
            ratios.append(row._replace(note=note))
            if np.isnan(drift) and pd.isna(note):
                note = "the events all happened at one time"
            tests.append(("proportional_hazards", row.term, drift, chdtrc(1, drift), note))
    return {"hazard_ratios": pd.DataFrame(ratios), "tests": pd.DataFrame(tests, columns=_TEST_COLUMNS)}


def adjusted(
    gene_score: np.ndarray, clinical: pd.DataFrame, event: np.ndarray, time: np.ndarray, strata: np.ndarray
) -> Adjusted:
    """Cox models of the gene score, per standard deviation, and of each column of ``clinical``: alone and together.

    As in R, a model leaves out the patients who lack one of its own covariates.
    """
    clinical, score = clinical.reset_index(drop=True), pd.DataFrame({"gene_score": _per_sd(gene_score)})

    def fit(design: pd.DataFrame) -> CoxModel:
        return cox_model(design, event[design.index], time[design.index], strata[design.index])

    def table(name: str, model: CoxModel, rows: pd.Index) -> pd.DataFrame:
        counted = model.table().assign(patients=len(rows), events=event[rows].sum())
        counted.insert(0, "model", name)
        return counted

    alone = [score, *(_coded(clinical[[name]]) for name in clinical)]
    univariable = pd.concat([table("univariable", fit(design), design.index) for design in alone], ignore_index=True)
    covariates = _coded(clinical)
    rows = covariates.index
    # Fitted last, the gene score is the term that goes without an estimate if the covariates determine it.
    without, together = fit(covariates), fit(pd.concat((covariates, score.loc[rows]), axis=1))
    multivariable = table("multivariable", together, rows)
    multivariable = multivariable.iloc[np.roll(multivariable.index, 1)].reset_index(drop=True)
    test = ("likelihood_ratio", "gene_score", *together.likelihood_ratio(without))

    before, after = (concordance(model.risk, event[rows], time[rows], strata[rows]) for model in (without, together))
    if np.isnan(together.log_likelihood + without.log_likelihood):
        before = after = Measure.missing(len(rows), str(test[-1]))
    measures = {"clinical": before, "clinical_and_genes": after, "gain": after.minus(before)}
    gain = pd.DataFrame([_refitted(name, measure) for name, measure in measures.items()])
    return Adjusted(univariable, multivariable, pd.DataFrame([test], columns=_TEST_COLUMNS), gain)


def subgroups(
    gene_score: np.ndarray, column: pd.Series, event: np.ndarray, time: np.ndarray, strata: np.ndarray
) -> Subgroups:
    """The gene score within each level of a column, or on either side of a measurement's median.

    Hazard ratios are per standard deviation in the whole cohort. The interaction has a likelihood-ratio test.
    """
    name, column, score = str(column.name), column.reset_index(drop=True).infer_objects(), _per_sd(gene_score)
    if is_measurement(column):
        median = column.median()
        column = pd.cut(column, [-np.inf, median, np.inf], labels=[f"up to {median:g}", f"over {median:g}"])
    levels = _levels(column)
    main_effects = _coded(levels.to_frame(name))
    known = main_effects.index
    products = main_effects.mul(score[known], axis=0)
    common = pd.concat((main_effects, pd.Series(score[known], known)), axis=1)
    smaller, larger = (
        cox_model(design, event[known], time[known], strata[known])
        for design in (common, pd.concat((common, products), axis=1))
    )
    statistic, p, note = larger.likelihood_ratio(smaller)
    rows = []
    for level in levels.cat.categories:
        members = np.flatnonzero(levels.isin([level]))
        outcome = event[members], time[members], strata[members]
        _, *ratio, reason = cox_model(pd.DataFrame(score[members]), *outcome).table().iloc[0]
        harrell = concordance(score[members], *outcome).estimate
        rows.append((name, level, len(members), event[members].sum(), harrell, *ratio, p, reason))
    columns = ["variable", "level", "patients", "events", "harrell_c", "hazard_ratio", "lower", "upper", "p"]
    return Subgroups(
        pd.DataFrame(rows, columns=[*columns, "interaction_p", "note"]),
        pd.DataFrame([("interaction", name, statistic, p, note)], columns=_TEST_COLUMNS),
    )


def _per_sd(score: np.ndarray | pd.Series) -> np.ndarray:
    values = np.asarray(score, float)
    return values / values.std(ddof=1) if np.ptp(values) > 0 else values


def _levels(column: pd.Series) -> pd.Series:
    levels = as_categorical(column)
    if len(levels.cat.categories) > MOST_LEVELS:
        raise InputError(
            f"The column {column.name} has {len(levels.cat.categories)} different values that are not all numbers, "
            f"and at most {MOST_LEVELS} can be compared. Merge its levels, or blank the cells that are not numbers."
        )
    return levels


def _coded(clinical: pd.DataFrame) -> pd.DataFrame:
    """The complete rows as numbers, with a 0/1 term for each level of a categorical column but its first."""
    complete = clinical[~clinical.isin([np.inf, -np.inf]).any(axis=1)].dropna().infer_objects()
    terms = {}
    for name, column in complete.items():
        if pd.api.types.is_numeric_dtype(column) or column.empty:
            terms[str(name)] = column.to_numpy(float)
            continue
        levels = _levels(column)
        # A column with one level keeps it, so that its row can say why it has no hazard ratio.
        for level in list(levels.cat.categories[1:]) or levels.cat.categories:
            terms[f"{name} = {level}"] = (levels == level).to_numpy(float)
    return pd.DataFrame(terms, complete.index)


def _refitted(model: str, measure: Measure) -> dict[str, object]:
    reach = ndtri(0.975) * np.sqrt(measure.variance)
    return {
        "model": model,
        "estimate": measure.estimate,
        "lower": max(measure.estimate - reach, -1.0 if model == "gain" else 0.0),
        "upper": min(measure.estimate + reach, 1.0),
        "evaluation": "apparent",
        "note": measure.note or "the weights of the gene score and the covariates were fitted on this cohort",
    }
