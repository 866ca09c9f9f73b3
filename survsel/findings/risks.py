"""Each patient's risk, and the expression behind it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from survsel.cohort.chance import FEWEST_SHOWN
from survsel.errors import InputError
from survsel.evaluation.held_out import given
from survsel.findings.formula import strongest
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, plot_of
from survsel.reporting.page import Plot, Section
from survsel.reporting.style import Axes
from survsel.reporting.wording import in_a_row

MOST_COLUMNS = 500
COLOUR_LIMIT = 2.5  # standard deviations


@dataclass(eq=False, repr=False)
class Risks(Finding):
    """``model_data`` holds the training patients' values as the model saw them."""

    source = "`validate`, `describe` or `apply` of a signature"
    paragraph = "signature"

    risk_scores: pd.DataFrame
    _genes: pd.DataFrame | None
    model_data: pd.DataFrame | None = None

    @classmethod
    def measure(cls, run: Run) -> Self:
        found, signature, cohort = cls(run.origin, run.settings, run.scores, run.genes), run.signature, run.cohort
        if signature is not None and cohort is not None:
            frame = pd.concat([cohort.clinical[cohort.roles.clinical], cohort.table(signature.genes)], axis=1)
            modelled = frame.fillna(dict(zip(signature.genes, signature.centers, strict=True)))
            if signature.cohorts:  # they have no one scale, so their genes are given standardised
                modelled[signature.genes] = signature.standardised(frame) * signature.scales + signature.centers
            found.model_data = pd.concat(
                [run.scores[["sample", "time", "event"]], modelled.reset_index(drop=True)], axis=1
            )
        return found

    def sentences(self) -> list[str]:
        if self.settings.scheme != "external":
            return []
        scores = self.risk_scores
        counts, opening = scores["risk_group"].value_counts(), f"Patients scored: {len(scores):,}"
        if "unknown" not in counts:
            groups = ["high", "middle", "low"] if "middle" in counts else ["high", "low"]
            opening += f" ({in_a_row(f'{counts.get(group, 0):,} {group}' for group in groups)} risk)"
        if len(scores) == 1:
            opening += f", with a risk of {scores['risk'].iloc[0]:+z.2f}"
        return [f"{opening}. Each patient's figures are in risk_scores.csv."]

    def sections(self) -> list[Section]:
        if "risk" not in self.risk_scores:
            return []
        if self.model_data is None:
            plot = Plot("risks", plot_risks(self), "Each patient's risk and group.", "risk_scores")
        else:
            caption = "The order is computed from these genes, so even noise shows a gradient. It is no evidence."
            caption += f" Each column is the mean of {FEWEST_SHOWN} or more neighbouring patients."
            plot = Plot("heat-map", plot_heat_map(self), caption, "model_data")
        return [Section("The genes", plots=[plot])]


@plot_of(Risks)
def plot_heat_map(result: Source, ax: Axes | None = None) -> Axes:
    """Standardised expression of up to 30 genes, in order of risk. Each column is the mean of 5 or more patients."""
    from matplotlib.colors import LinearSegmentedColormap

    found = Risks.of(result)
    if (data := found.model_data) is None:
        raise InputError("This plot needs the training patients' values, which come from validate or describe.")
    genes = given(found._genes)
    shown, evaluation = strongest(genes)
    # By position, since a gene may be called "time" or "sample".
    values = data.iloc[:, data.shape[1] - len(genes) + genes.index.get_indexer(shown.index)].to_numpy(float)
    order = np.argsort(found.risk_scores["risk"].to_numpy(), kind="stable")
    standardised = (values[order] - shown["center"].to_numpy()) / shown["scale"].to_numpy()
    parts = np.array_split(standardised, np.clip(len(order) // FEWEST_SHOWN, 1, MOST_COLUMNS))
    columns = [part.mean(axis=0) for part in parts]
    ax = style.new_axes(ax, len(shown))
    image = ax.imshow(
        np.transpose(columns),
        # With fewer than 50 shades, matplotlib keeps the colour bar as vectors, which is quicker.
        cmap=LinearSegmentedColormap.from_list("survsel", [style.LOW, "#F7F7F7", style.HIGH], 41),
        vmin=-COLOUR_LIMIT,
        vmax=COLOUR_LIMIT,
        aspect="auto",
        interpolation="none",
        extent=(0, len(order), len(shown) - 0.5, -0.5),
    )
    figure: Any = ax.figure
    height = min(0.8, 8 / len(shown))
    bar = figure.colorbar(image, cax=ax.inset_axes((1.03, 0.5 - height / 2, 0.04, height)), ticks=[-2, 0, 2])
    bar.ax.tick_params(labelsize=style.FONT_SIZE - 1, color=style.MUTED)
    bar.ax.set_title("SD", y=1, fontsize=style.FONT_SIZE - 1)
    bar.solids.set_edgecolor("face")
    bar.outline.set_visible(False)
    ax.locator_params(axis="x", nbins=3, integer=True)
    style.label_rows(ax, style.gene_labels(shown))
    ax.set_ylim(len(shown) - 0.5, -0.5)
    return style.labelled(ax, "Expression", evaluation, "Patients, low to high risk", grid=None)


@plot_of(Risks)
def plot_risks(result: Source, ax: Axes | None = None) -> Axes:
    """A histogram of the risk scores, coloured by risk group."""
    scores, ax = Risks.of(result).risk_scores, style.new_axes(ax)
    if "risk" not in scores:
        raise InputError("This plot needs a signature's risk scores, which another estimator does not give.")
    edges = np.histogram_bin_edges(scores["risk"], 24)
    below, areas = np.zeros(len(edges) - 1), {}
    for group, risks in scores.groupby("risk_group")["risk"]:
        above = below + np.histogram(risks, edges)[0]
        colour = style.GROUP_LOOKS.get(group, style.REFERENCE)["color"]
        areas[f"{group.capitalize()} risk"] = ax.stairs(above, edges, baseline=below, fill=True, color=colour)
        below = above
    ax.set_ylim(0, 1.3 * below.max())
    ax.locator_params(axis="x", nbins=6)
    ax.locator_params(axis="y", nbins=5, integer=True)
    style.add_legend(ax, areas.values(), areas, "upper right")
    is_new = "in_training" in scores and not scores["in_training"].any()
    evaluation = "external" if is_new else "apparent"
    return style.labelled(ax, "Risk scores", evaluation, "Risk (log relative hazard)", "Patients")
