"""The formula in full: all that a reader needs to work out a patient's risk, group and survival."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from survsel.cohort.origin import Preparation
from survsel.metrics.horizons import default_horizons
from survsel.model.calibration import cutoffs
from survsel.model.signature import Signature
from survsel.reporting.nomogram_plot import plot_nomogram
from survsel.reporting.page import Plot, Section, Table
from survsel.reporting.results import Application, Result, Validation
from survsel.reporting.wording import TRANSFORMS, duration, endpoint_name, gene_names, in_a_row

MOST_GENES = 500
DIGITS = ".7g"  # fewer would move the odd patient across a cut-off
_PRODUCT = "coefficient \N{MULTIPLICATION SIGN}"
_CENTRED = "(value \N{MINUS SIGN} centre)"


def formula_section(result: Result, signature: Signature) -> Section:
    genes, is_within_cohort = result.tables["genes"], signature.scaling == "cohort"
    preparation, horizons = signature.preparation, result.settings.times if isinstance(result, Validation) else []
    if isinstance(result, Application):
        signature = signature.genes_only() if result.settings.genes_only else signature
        preparation = result.origin.preparation or preparation
        asked = result.tables["risk_scores"].filter(like="survival_at_")
        horizons = result.settings.times or [float(name.removeprefix("survival_at_")) for name in asked]
        # For one cohort, the table of genes holds that cohort's own centres and scales.
        is_within_cohort = result.settings.within_cohort and len(result.settings.cohorts) > 1
    columns = {"coefficient": "Coefficient"}
    if is_within_cohort:
        term = f"{_PRODUCT} standardised value"
        meaning = (
            "A gene's standardised value is its value less its mean in the patient's own cohort, divided by its "
            "standard deviation there. Values should be on a log scale. A missing value or gene counts as 0."
        )
    elif (genes["center"] == 0).all() and (genes["scale"] == 1).all():
        term, meaning = f"{_PRODUCT} value", _values(preparation)
    else:
        term, meaning = f"{_PRODUCT} {_CENTRED} / scale", f"{_values(preparation)} A missing value takes the centre."
        columns |= {"center": "Centre", "scale": "Scale"}
        if isinstance(result, Application) and result.settings.within_cohort:
            meaning += " The centres and scales are this cohort's own."
    section = Section(
        "The formula", equation=f"Risk = the sum over the genes of {term}", tables=[_genes(genes, columns)]
    )
    if signature.terms:
        section.equation += f", plus the sum over the covariates' terms of {_PRODUCT} {_CENTRED}"
        section.tables = [*section.tables, _covariates(signature)]
    final = "The coefficients are final, and need no further factor. A higher risk means an earlier event."
    section.paragraphs = [f"{meaning} {final}", _groups(signature, result.tables["risk_scores"])]
    if signature.baselines:
        section.tables = [*section.tables, _baseline(signature, horizons)]
    return section


def nomogram_section(result: Result) -> Section:
    caption = (
        "Read the points for each predictor off the top ruler, add them, and read survival under the total. It "
        "restates the formula, and is no evidence that the formula predicts."
    )
    return Section("Nomogram", plots=[Plot("nomogram", plot_nomogram(result), caption, "nomogram", is_wide=True)])


def _values(preparation: Preparation) -> str:
    transform = preparation.get("transform", "none")
    if transform == "none":
        return "A gene's value is its expression on the scale of the data given, with no transform."
    over = f", with the counts totalled over all {preparation['genes']:,} genes" if "genes" in preparation else ""
    return f"A gene's value is {TRANSFORMS[transform]}{over}."


def _genes(genes: pd.DataFrame, columns: dict[str, str]) -> Table:
    shown = genes.head(MOST_GENES)
    cells = {"Gene": gene_names(shown)} | {label: _digits(shown[name]) for name, label in columns.items()}
    caption = "The genes." if len(shown) == len(genes) else f"The first {len(shown)} of {len(genes):,} genes."
    return Table(caption, pd.DataFrame(cells), ["Gene"], "genes")


def _covariates(signature: Signature) -> Table:
    cells = {
        "Covariate": [term.covariate for term in signature.terms],
        "Level": ["per unit" if term.level is None else term.level for term in signature.terms],
        "Coefficient": _digits([term.coefficient for term in signature.terms]),
        "Centre": _digits([term.center for term in signature.terms]),
    }
    caption = (
        "The covariates' terms. The value of a level is 1 for a patient who has it and 0 for the others. A covariate "
        "that is missing adds nothing."
    )
    return Table(caption, pd.DataFrame(cells), ["Covariate", "Level"], "covariates")


def _groups(signature: Signature, scores: pd.DataFrame) -> str:
    median, tertiles, sentences = signature.cutoff, signature.tertiles, []
    uses_three = (scores["risk_group"] == "middle").any()
    if (tertiles if uses_three else median) is None:
        opening = "The formula came with no cut-off for these groups"
        if (scores["risk_group"] == "unknown").all():
            return f"{opening}, and the patients are too few to give one."
        if "cohort" in scores:
            return f"{opening}, so each cohort is split at its own {'tertiles' if uses_three else 'median'}."
        sentences.append(f"{opening}, so the cut-offs are this cohort's own.")
        own_median, tertiles = cutoffs(scores["risk"].to_numpy())
        median = None if uses_three else own_median
    if median is not None:
        sentences.append(f"In two groups, a risk above the cut-off of {median:{DIGITS}} is high, and any other is low.")
    if tertiles is not None:
        low, high = _digits(tertiles)
        sentences.append(
            f"In three groups, a risk up to {low} is low, one above {high} is high, and any other is middle."
        )
    return " ".join(sentences)


def _baseline(signature: Signature, horizons: Sequence[float]) -> Table:
    unit, baselines = signature.origin.time_unit, signature.baselines
    times = np.array([time for time in horizons if time <= max(curve.follow_up for curve in baselines.values())])
    if not len(times):
        deaths = np.concatenate([curve.times for curve in baselines.values()])
        times = default_horizons(np.ones(len(deaths), bool), deaths, unit)
    rows = [
        (stratum, duration(time, unit), *_digits([hazard, np.exp(-hazard)]))
        for stratum, curve in baselines.items()
        for time, hazard in zip(times, curve.at(times), strict=True)
        if time <= curve.follow_up
    ]
    cells = pd.DataFrame(rows, columns=["Stratum", "Horizon", "Cumulative hazard", "Baseline survival"])
    caption = (
        f"The {endpoint_name(signature.origin)} of a patient with a risk of 0. Any patient's is this baseline survival "
        "raised to the power exp(risk)."
    )
    if signature.strata:
        caption += f" The strata are those of {in_a_row(signature.strata)}."
    else:
        cells = cells.drop(columns="Stratum")
    if signature.cohorts:
        caption += " It is pooled over the training cohorts, and serves for a new one."
    return Table(caption, cells, ["Stratum", "Horizon"], "baseline_survival")


def _digits(values: Sequence[float] | pd.Series) -> list[str]:
    return [format(value, DIGITS) for value in values]
