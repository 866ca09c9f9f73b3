"""The formula in full: all that a reader needs to work out a patient's risk, group and survival."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survsel.cohort.origin import Preparation
from survsel.cohort.outcome import Outcome
from survsel.cox.scaling import Scaling
from survsel.evaluation.assessment import stack
from survsel.evaluation.held_out import given
from survsel.metrics.accuracy import default_horizons
from survsel.model.rounding import shareable_cohorts
from survsel.model.signature import Signature
from survsel.model.survival import cutoffs
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, plot_of
from survsel.reporting.page import Plot, Section, Table
from survsel.reporting.style import Axes
from survsel.reporting.wording import (
    duration,
    endpoint_name,
    event_name,
    gene_names,
    in_a_row,
    other_deaths,
    transform_of,
)

MOST_GENES = 500
DIGITS = ".7g"  # fewer would move the odd patient across a cut-off
_PRODUCT = "coefficient \N{MULTIPLICATION SIGN}"
_CENTRED = "(value \N{MINUS SIGN} centre)"


@dataclass(eq=False, repr=False)
class Formula(Finding):
    """``scaling`` has each cohort's own centres and scales, where there are several."""

    source = "`validate`, `describe` or `apply` of a signature"
    paragraph = "signature"

    signature: Signature
    genes: pd.DataFrame
    _scores: pd.DataFrame
    covariates: pd.DataFrame
    baseline_survival: pd.DataFrame
    scaling: pd.DataFrame

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        if run.signature is None:
            return None
        signature = run.signature.genes_only() if run.settings.genes_only else run.signature
        scalings = {
            name: (signature.genes, cohort.scaling) for name, cohort in shareable_cohorts(signature.cohorts).items()
        }
        if run.scored:
            used = {name: one.ours.signature for name, one in run.scored.items()}
            scalings = {name: (own.genes, Scaling(own.centers, own.scales)) for name, own in used.items()}
        return cls(
            run.origin,
            run.settings,
            signature,
            given(run.genes),
            run.scores,
            signature.covariate_table(),
            _baseline_table(signature),
            scaling_table(scalings if len(scalings) > 1 or not run.scored else {}),
        )

    def sentences(self) -> list[str]:
        if self.signature.competing_slope is not None or not self.signature.baselines:
            return []
        ignored = other_deaths(self.signature.origin, is_competing=False)
        return [f"{ignored.strip()} If the data record such deaths, select with --competing-value."] if ignored else []

    def sections(self) -> list[Section]:
        signature, genes, columns = self.signature, self.genes, {"coefficient": "Coefficient"}
        values = _values(self.origin.preparation or signature.preparation)
        # For one new cohort, the table of genes holds that cohort's own centres and scales.
        if signature.is_self_normalising:
            term, columns = f"{_PRODUCT} {_CENTRED} / scale", columns | {"center": "Centre", "scale": "Scale"}
            meaning = (
                f"{values} The weights, coefficient / scale, sum to zero, so a constant added to all of a sample's "
                "values changes nothing: log2 counts or minus Ct of these genes alone are enough."
            ) + " A cohort in scaling.csv has its own centres there." * bool(len(self.scaling))
        elif len(self.scaling) and (self.settings.within_cohort or self.settings.scheme != "external"):
            term = f"{_PRODUCT} standardised value"
            meaning = (
                "A gene's standardised value is its value less its mean in the patient's own cohort, divided by its "
                "standard deviation there. Values should be on a log scale. A missing value or gene counts as 0."
            )
        elif (genes["center"] == 0).all() and (genes["scale"] == 1).all():
            term, meaning = f"{_PRODUCT} value", values
        else:
            term, meaning = f"{_PRODUCT} {_CENTRED} / scale", f"{values} A missing value takes the centre."
            columns |= {"center": "Centre", "scale": "Scale"}
            meaning += " The centres and scales are this cohort's own." if self.settings.within_cohort else ""
        final = "The coefficients are final, and need no further factor. A higher risk means an earlier event."
        section = Section("The formula", [f"{meaning} {final}", _groups(signature, self._scores)])
        section.equation, section.tables = f"Risk = the sum over the genes of {term}", [_genes(genes, columns)]
        if signature.terms:
            section.equation += f", plus the sum over the covariates' terms of {_PRODUCT} {_CENTRED}"
            section.tables.append(_covariates(signature))
        if signature.baselines:
            section.tables.append(_baseline(signature, self.settings.times))
        if signature.competing_slope is not None:
            section.paragraphs.append(_incidence(signature))
        caption = (
            "Orange genes raise the risk as they rise, and blue ones lower it. There are no intervals or p-values, "
            "since the training patients also chose the genes."
        )
        return [section, Section("The genes", plots=[Plot("coefficients", plot_coefficients(self), caption, "genes")])]


def _incidence(signature: Signature) -> str:
    terms = f", plus the sum of each term's competing {_PRODUCT} {_CENTRED}" if signature.terms else ""
    return (
        f"The competing risk is {signature.competing_slope:{DIGITS}} times the genes' sum{terms}. For the cumulative "
        "incidence, take the rows of baseline_survival.csv up to the horizon. In each, a is the rise in "
        "cumulative_hazard times exp(risk), and b the rise in competing_hazard times exp(competing risk). Of the share "
        "who are still free of both events, which starts at 1, the part a joins the incidence and the part b leaves; "
        "if a + b passes 1, both are divided by it."
    )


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
    curves, zero = [], np.zeros(1)
    for stratum, baseline in signature.baselines.items():
        times = np.union1d(baseline.times, [0.0, baseline.follow_up])
        curve: dict[str, object] = {"stratum": stratum or "all", "time": times, "cumulative_hazard": baseline.at(times)}
        curve["survival"] = baseline.survival(zero, times, zero)[0]
        if baseline.competing_hazard is not None:
            curve["competing_hazard"] = baseline._replace(cumulative_hazard=baseline.competing_hazard).at(times)
            curve["competing_slope"] = signature.competing_slope
        curves.append(pd.DataFrame(curve))
    return stack(curves)


def _values(preparation: Preparation) -> str:
    if not (transform := transform_of(preparation)):
        return "A gene's value is its expression on the scale of the data given, with no transform."
    over = f", with the counts totalled over all {preparation['genes']:,} genes" if "genes" in preparation else ""
    return f"A gene's value is {transform}{over}."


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
    if signature.competing_slope is not None:
        cells["Competing coefficient"] = _digits([term.coefficient_competing for term in signature.terms])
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
    unit, baselines, zero = signature.origin.time_unit, signature.baselines, np.zeros(1)
    times = np.array([time for time in horizons if time <= max(curve.follow_up for curve in baselines.values())])
    if not len(times):
        deaths = np.concatenate([curve.times for curve in baselines.values()])
        times = default_horizons(Outcome(np.ones(len(deaths), bool), deaths), unit)
    rows = [
        (stratum, duration(time, unit), *_digits([hazard, survival]))
        for stratum, curve in baselines.items()
        for time, hazard, survival in zip(times, curve.at(times), curve.survival(zero, times, zero)[0], strict=True)
        if time <= curve.follow_up
    ]
    cells = pd.DataFrame(rows, columns=["Stratum", "Horizon", "Cumulative hazard", "Baseline survival"])
    caption = f"The {endpoint_name(signature.origin)} of a patient with a risk of 0."
    if signature.competing_slope is None:
        caption += " Any patient's is this baseline survival raised to the power exp(risk)."
    caption += other_deaths(signature.origin, signature.competing_slope is not None)
    if signature.strata:
        caption += f" The strata are those of {in_a_row(signature.strata)}."
    else:
        cells = cells.drop(columns="Stratum")
    if signature.cohorts:
        caption += " It is pooled over the training cohorts, and serves for a new one."
    return Table(caption, cells, ["Stratum", "Horizon"], "baseline_survival")


def _digits(values: Sequence[float] | pd.Series) -> list[str]:
    return [format(value, DIGITS) for value in values]


@plot_of(Formula)
def plot_coefficients(result: Source, ax: Axes | None = None) -> Axes:
    """The largest 30 coefficients. They have no intervals, since the same patients chose the genes."""
    found = Formula.of(result)
    genes, (shown, evaluation) = found.genes, strongest(found.genes)
    ax = style.new_axes(ax, len(shown))
    ax.barh(
        range(len(shown)), shown["coefficient"], 0.7, color=np.where(shown["coefficient"] > 0, style.HIGH, style.LOW)
    )
    ax.axvline(0, color=style.MUTED, linewidth=0.9)
    ax.locator_params(axis="x", nbins=4)
    style.label_rows(ax, style.gene_labels(shown))
    is_rescaled = found.signature.scaling == "cohort" and not found.signature.is_self_normalising
    unit = "unit" if (genes["scale"] == 1).all() and not is_rescaled else "SD"
    xlabel = f"Log hazard ratio per {unit}\nfor {event_name(found.origin)}"
    return style.labelled(ax, "Coefficients", evaluation, xlabel, grid="x")


def strongest(genes: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The genes with the largest coefficients that fit in a plot, from the most harmful down, and the plot's label."""
    shown = genes.loc[genes["coefficient"].abs().nlargest(style.MOST_ROWS).index]
    label = f"apparent; top {len(shown)} of {len(genes):,}" if len(shown) < len(genes) else "apparent"
    return shown.sort_values("coefficient", ascending=False), label
