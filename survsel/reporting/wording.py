"""How times, endpoints, methods and figures are written for a reader. Importing it loads no plotting library."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from survsel.cohort.origin import DAYS_IN, ENDPOINTS, Origin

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
    "shortest_panel": "Recommended panel",
    "treat_all": "Treat all",
    "treat_none": "Treat none",
}
TRANSFORMS = {"log2": "log2(expression + 1)", "logcpm": "log2(counts per million + 1)"}
DASH = "\N{EN DASH}"


def duration(time: float, unit: str | None) -> str:
    """Such as ``3 years``, also for 36 months or 1,095 days; ``time 3`` if the unit is unknown."""
    if unit is None:
        return f"time {time:,g}"
    years = time * DAYS_IN[unit] / DAYS_IN["years"]
    # People take a year for 365 days or 52 weeks, which is up to 0.4% short.
    if unit != "years" and years > 0.5 and math.isclose(years, round(years), rel_tol=0.004):
        time, unit = round(years), "years"
    return f"{time:,g} {unit.removesuffix('s') if time == 1 else unit}"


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


def method_name(method: str) -> str:
    return METHOD_NAMES.get(method, str(method))


def gene_names(genes: pd.DataFrame) -> list[str]:
    """Each gene as ``symbol (name)`` where it has a symbol."""
    symbols = genes["symbol"] if "symbol" in genes else genes["gene"]
    names = []
    for gene, symbol in zip(genes["gene"], symbols, strict=True):
        if pd.isna(symbol) or symbol == gene:
            names.append(str(gene))
        else:
            names.append(f"{symbol} ({gene})")
    return names


def number(value: Any, form: str = ".3f") -> str:
    return DASH if pd.isna(value) else format(value, form)


def with_interval(estimate: float, lower: float, upper: float, form: str = ".3f") -> str:
    """Such as ``0.624 (0.557 to 0.690)``. In a table, the line break shows only on a phone."""
    return number(estimate, form) + ("" if pd.isna(lower) else f"\n({lower:{form}} to {upper:{form}})")


def p_value(p: float) -> str:
    return "< 0.0001" if p < 1e-4 else number(p, ".2g")


def p_equals(p: float) -> str:
    """Such as ``p = 0.03`` or ``p < 0.0001``."""
    written = p_value(p)
    return f"p {written}" if written.startswith("<") else f"p = {written}"


def in_a_row(phrases: Iterable[str]) -> str:
    """Such as ``age, sex and stage``."""
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last
