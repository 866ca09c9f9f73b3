"""Tests and hazard ratios of a frozen signature in patients who had no part in choosing it."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from survsel.cox.reference import converged_fitter
from survsel.metrics.kaplan_meier import log_rank


def external_tests(
    scores: pd.DataFrame, covariates: np.ndarray, event: np.ndarray, time: np.ndarray, strata: np.ndarray
) -> dict[str, pd.DataFrame]:
    """The tables hazard_ratios and tests, from a risk table and coded ``covariates`` (n, terms)."""
    is_high = (scores["risk_group"] == "high").to_numpy()
    chi_squared = log_rank(is_high, event, time, strata) ** 2
    note = "the patients at risk all fall into one risk group" if np.isnan(chi_squared) else None
    tests: list[tuple[object, ...]] = [("log_rank", "high_vs_low", chi_squared, chdtrc(1, chi_squared), note)]
    models = {"high_vs_low": is_high[:, None], "risk_per_sd": _per_sd(scores["risk"])}
    if covariates.shape[1]:
        models["gene_score_per_sd_adjusted"] = np.hstack((_per_sd(scores["gene_score"]), _independent(covariates)))
    ratios = []
    for term, design in models.items():
        ratio, check, note = _fit(design.astype(float), event, time, strata)
        ratios.append((term, *ratio, note))
        tests.append(("proportional_hazards", term, *check, note))
    return {
        "hazard_ratios": pd.DataFrame(ratios, columns=["term", "hazard_ratio", "lower", "upper", "p", "note"]),
        "tests": pd.DataFrame(tests, columns=["test", "term", "statistic", "p", "note"]),
    }


def _per_sd(score: pd.Series) -> np.ndarray:
    return (score / (score.std() if score.nunique() > 1 else 1.0)).to_numpy()[:, None]


def _independent(covariates: np.ndarray) -> np.ndarray:
    """The same span in columns that are neither constant nor collinear, as lifelines needs."""
    basis, lengths, _ = np.linalg.svd(covariates - covariates.mean(axis=0), full_matrices=False)
    return basis[:, lengths > 1e-9 * max(lengths.max(), 1e-3)] * np.sqrt(len(covariates))


def _fit(
    design: np.ndarray, event: np.ndarray, time: np.ndarray, strata: np.ndarray
) -> tuple[list[float], list[float], str | None]:
    """The first column's hazard ratio with its interval and p, its Schoenfeld test, and the reason for any NaN."""
    from lifelines.exceptions import ConvergenceError
    from lifelines.statistics import proportional_hazard_test

    unknown = [np.nan] * 4, [np.nan] * 2
    if np.ptp(design[:, 0]) == 0:
        return *unknown, "it is the same for every patient"
    try:
        model, frame = converged_fitter(design, event, time, strata)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            ratio = model.summary.loc["v0", ["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%", "p"]]
            check = proportional_hazard_test(model, frame, time_transform="km").summary.loc["v0"]
    except (ConvergenceError, np.linalg.LinAlgError, ZeroDivisionError):
        return *unknown, "the Cox model does not converge on these patients"
    if not model.standard_errors_["v0"] < 30:
        return *unknown, "it separates the deaths from the rest, so its hazard ratio has no finite estimate"
    return ratio.tolist(), check[["test_statistic", "p"]].tolist(), None
