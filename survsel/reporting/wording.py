"""How times, endpoints, methods and figures are written for a reader. Importing it loads no plotting library."""

import math
from collections.abc import Iterable
from textwrap import fill
from typing import Any

import pandas as pd

from survsel.cohort.origin import DAYS_IN, ENDPOINTS, Origin, Preparation, described

METHOD_NAMES = {
    "survsel": "survsel",
    "lasso": "Lasso",
    "clinical": "Clinical model",
    "elastic_net": "Elastic net",
    "univariate": "Top univariate",
    "ridge": "Ridge, all genes",
    "random": "Random lists",
    "all_features": "Every feature",
    "largest_class": "Largest class",
    "without_prior": "Without the prior",
    "treat_all": "Treat all",
    "treat_none": "Treat none",
}
METHOD_WORDS = {
    "lasso": "the lasso",
    "elastic_net": "the elastic net",
    "univariate": "the top univariate genes",
    "ridge": "ridge on all genes",
    "random": "random lists of the same size",
    "clinical": "the clinical model alone",
    "without_prior": "the same method without the prior",
}
BASELINE_WORDS = {
    "lasso": "a Cox lasso (Tibshirani 1997) tuned by five-fold cross-validation",
    "elastic_net": "a Cox elastic net (mixing parameter 0.5) tuned by five-fold cross-validation",
    "univariate": "a ridge Cox model of the genes with the largest univariate score statistics",
    "ridge": "a ridge Cox model of all genes",
    "random": "ridge Cox models of random gene lists of the same size",
}
TERM_NAMES = {
    "high_vs_low": "High against low risk",
    "middle_vs_low": "Middle against low risk",
    "risk_per_sd": "Risk, per SD",
    "gene_score": "Gene score, per SD",
    "gene_score_per_sd_adjusted": "Gene score, per SD, beside the covariates",
}
DASH = "\N{EN DASH}"
FINEST = 9  # decimals; any smaller difference is rounding error


def duration(time: float, unit: str | None) -> str:
    """Such as ``3 years``, also for 36 months or 1,095 days; ``time 3`` if the unit is unknown."""
    years = time * DAYS_IN[unit] / DAYS_IN["years"] if unit else 0
    # People take a year for 365 days or 52 weeks, which is up to 0.4% short.
    if unit != "years" and years > 0.5 and math.isclose(years, round(years), rel_tol=0.004):
        time, unit = round(years), "years"
    return in_own_unit(time, unit)


def in_own_unit(time: float, unit: str | None) -> str:
    """Such as ``36 months``. The methods keep to the one unit."""
    return f"time {time:,g}" if unit is None else f"{time:,g} {unit.removesuffix('s') if time == 1 else unit}"


def endpoint_name(origin: Origin) -> str:
    """Such as ``overall survival``."""
    return ENDPOINTS[origin.endpoint].name if origin.endpoint else "survival"


def event_name(origin: Origin) -> str:
    """Such as ``death``."""
    return ENDPOINTS[origin.endpoint].event if origin.endpoint else "the event"


def time_label(origin: Origin) -> str:
    return f"Follow-up ({origin.time_unit or 'unit not stated'})"


def survival_label(origin: Origin) -> str:
    """The name of an axis of survival probabilities. What an "interval" endpoint measures is a share of patients."""
    if origin.endpoint is None:
        return "Survival (endpoint not stated)"
    name = endpoint_name(origin)
    return name.capitalize() if name.endswith("survival") else f"Share free of {event_name(origin)}"


def transform_of(preparation: Preparation) -> str:
    """Such as ``log2(expression + 1)``; empty if the values were left as they came."""
    return "" if preparation.get("transform", "none") == "none" else described(preparation).replace("(x", "(expression")


def method_name(method: str) -> str:
    return METHOD_NAMES.get(method, str(method))


def gene_names(genes: pd.DataFrame) -> list[str]:
    """Each gene as ``symbol (name)`` where it has a symbol."""
    pairs = zip(genes["gene"], genes.get("symbol", genes["gene"]), strict=True)
    return [str(gene) if pd.isna(symbol) or symbol == gene else f"{symbol} ({gene})" for gene, symbol in pairs]


def number(value: Any, form: str = ".3f") -> str:
    return DASH if pd.isna(value) else format(value, form)


def bound(value: float, form: str) -> str:
    """The end of an interval, with as many more digits as show on which side of 0, 0.5 or 1 it lies."""
    sign, digits = "+" * form.startswith("+"), int(form[-2])
    while round(value, digits) in (0, 0.5, 1) and round(value, digits) != round(value, FINEST):
        digits += 1
    return f"{value:{sign}z.{digits}f}" if not abs(value) >= 1e4 else f"{value:.2g}"


def span(lower: float, upper: float, form: str = ".3f", joint: str = " to ") -> str:
    return f"{bound(lower, form)}{joint}{bound(upper, form)}"


def side(figure: Any, null: float = 0.0) -> int:
    """1 if a figure's interval lies above ``null`` and -1 if below, as `bound` prints it; otherwise 0."""
    return int(round(figure.lower, FINEST) > null) - int(round(figure.upper, FINEST) < null)


def with_interval(estimate: float, lower: float, upper: float, form: str = ".3f") -> str:
    """Such as ``0.624 (0.557 to 0.690)``. In a table, the line break shows only on a phone."""
    return number(estimate, form) + ("" if pd.isna(lower) else f"\n({span(lower, upper, form)})")


def p_value(p: float) -> str:
    """With two digits, or as many as show on which side of 0.05 it lies."""
    written = (number(p, f".{digits}g") for digits in range(2, FINEST))
    return "< 0.0001" if p < 1e-4 else next((text for text in written if text != "0.05"), "0.05")


def p_equals(p: float) -> str:
    """Such as ``p = 0.03`` or ``p < 0.0001``."""
    written = p_value(p)
    return f"p {written}" if written.startswith("<") else f"p = {written}"


def in_a_row(phrases: Iterable[str]) -> str:
    """Such as ``age, sex and stage``."""
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last


def evaluation_of(rows: pd.DataFrame) -> str:
    """Whether these figures are apparent, cross-validated or external."""
    return in_a_row(rows["evaluation"].unique())


def ratio_with_interval(row: pd.Series) -> str:
    return f"{row['hazard_ratio']:.2f} ({span(row['lower'], row['upper'], '.2f')})"


def has_other_deaths(origin: Origin) -> bool:
    """Whether a patient can die without reaching this endpoint."""
    return origin.endpoint is not None and not event_name(origin).endswith(("death", "first event"))


def other_deaths(origin: Origin, is_competing: bool) -> str:
    """A sentence, after a space, on how probabilities treat the deaths that are not the event; empty if none can be."""
    if is_competing:
        return f" Probabilities allow for the competing event: survival means not having had {event_name(origin)}."
    ignored = f" Probabilities ignore other deaths, and so overstate the real risk of {event_name(origin)}."
    return ignored if has_other_deaths(origin) else ""


def wrapped(line: str) -> str:
    """For a terminal. A gene's name is not split at its hyphen."""
    return fill(line, 110, subsequent_indent="  ", break_on_hyphens=False)
