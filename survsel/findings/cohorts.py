"""Each cohort's C and hazard ratio, and their random-effects summary."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from survsel.errors import require_choice
from survsel.evaluation.assessment import COLUMNS, POOLED, SHORTEST, Assessment, figure_table, stack
from survsel.evaluation.held_out import OURS, given
from survsel.metrics.accuracy import HARRELL
from survsel.metrics.meta_analysis import Pooled, as_logits, pooled_share, prediction_interval, random_effects
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, plot_of
from survsel.reporting.page import Footnotes, Plot, Section, Table
from survsel.reporting.style import Axes
from survsel.reporting.wording import DASH, evaluation_of, in_a_row, number, span

RATIO = "hazard_ratio_per_sd"
_MARKERS = "o^vDP"


@dataclass(eq=False, repr=False)
class Cohorts(Finding):
    source = "`validate` or `apply` on several cohorts"

    by_cohort: pd.DataFrame

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        is_known = run.assessment is not None and run.assessment.each
        return cls(run.origin, run.settings, _by_cohort(given(run.assessment))) if is_known else None

    def joined(self, tests: Self) -> Self:
        return replace(self, by_cohort=stack([self.by_cohort, tests.by_cohort]))

    def sentences(self) -> list[str]:
        ours = self.by_cohort.query(f"method == '{OURS}' and evaluation != 'apparent'")
        each = ours.query(f"cohort != '{POOLED}' and metric == 'harrell_c'").dropna(subset="lower")["estimate"]
        pooled = ours[ours["cohort"] == POOLED].set_index("metric")
        if len(each) < 2 or pooled.empty or pd.isna(spread := pooled.estimate["i_squared"]):
            return []
        sentence = f"By cohort, C runs from {each.min():.3f} to {each.max():.3f} (I\N{SUPERSCRIPT TWO} = {spread:.0%})."
        predicted = pooled.loc["harrell_c_prediction"]
        if predicted.upper - predicted.lower < 0.5:  # narrower than the whole range from chance to perfect
            sentence += f" In a further cohort, expect a C from {span(predicted.lower, predicted.upper, '.2f')}."
        return [sentence]

    def sections(self) -> list[Section]:
        table = self.by_cohort
        if table["cohort"].nunique() < 2:
            return []
        caption = "Lines are 95% intervals."
        if (table["cohort"] == POOLED).any():
            caption += (
                " The diamond is the summary. From three cohorts on, a black line through it shows "
                "where a new cohort's figure should lie; its ends are written beside it."
            )
        plots = [Plot("forest", plot_forest(self), caption, "by_cohort")]
        if table["estimate"][table["metric"] == RATIO].count():
            caption = "The same for the hazard ratio, per standard deviation of the score within each cohort."
            plots.append(Plot("forest-hazard-ratio", plot_forest(self, metric=RATIO), caption, "by_cohort"))
        return [Section("Each cohort", plots=plots, tables=[_cohort_table(table)])]

    def methods(self) -> list[str]:
        ours, sentences = self.by_cohort[self.by_cohort["method"] == OURS], []
        seen = ours.query("evaluation == 'apparent'")["cohort"].unique()
        if 0 < len(seen) < ours["cohort"].nunique():
            sentences.append(f"Joint figures leave out {in_a_row(seen)}, where some patients were in training.")
        if (ours["cohort"] == POOLED).any():
            is_whole = self.settings.scheme in ("cohorts", "external")
            sentences.append(
                f"The cohorts' {'C, AUC and Brier score (as logits) and ' * is_whole}log hazard ratios were pooled by "
                "random-effects meta-analysis (Paule and Mandel 1982), with the interval of Hartung and Knapp 2001 or "
                "the normal one if that was wider, I\N{SUPERSCRIPT TWO} and, from three cohorts on, a 95% prediction "
                "interval for a new cohort that allows for the uncertainty of the variance between cohorts."
            )
        return sentences


def _by_cohort(assessed: Assessment) -> pd.DataFrame:
    """Harrell's C and the hazard ratio of each method. Only figures that are not apparent are pooled."""
    rows: list[dict[str, Any]] = []
    poolable: dict[tuple[str, str], list[tuple[float, float, Assessment]]] = {}
    for name, own in assessed.each.items():
        for method in own.methods:
            for metric, (value, variance, figure) in _figures(own, method).items():
                counts = {"patients": len(own.rows), "events": own.events}
                rows.append({"cohort": name, "method": method, "metric": metric} | figure | counts)
                if figure["evaluation"] != "apparent":
                    poolable.setdefault((method, metric), []).append((value, variance, own))
    widening = assessed.widening if assessed.counted else 1.0  # each cohort's own folds are widened already
    for (method, metric), found in poolable.items():
        if len(found) < 2:
            continue
        values, variances, sources = zip(*found, strict=True)
        if metric == RATIO:
            summary = random_effects(values, variances, np.exp, widening=widening)
            further = np.exp(np.clip(prediction_interval(values, variances, widening), -700, 700))
        else:
            summary = pooled_share(values, variances, widening=widening)
            further = expit(prediction_interval(*as_logits(values, variances), widening))
            if assessed.label_of(method) != "apparent":  # there is one headline, and this is it
                figure = assessed.estimate(assessed.across_parts(method, HARRELL), method)._asdict()
                summary = summary._replace(**{key: figure[key] for key in ("estimate", "lower", "upper")})
        shared = {"cohort": POOLED, "method": method, "evaluation": sources[0].label, "note": summary.note or None}
        shared |= {"patients": sum(len(part.rows) for part in sources), "events": sum(part.events for part in sources)}
        rows += [shared | figure for figure in _summary_rows(metric, summary, further)]
    others = pd.DataFrame(rows, columns=["cohort", "patients", "events"])
    return others.join(figure_table(rows))[["cohort", *COLUMNS, "patients", "events"]]


def _figures(assessed: Assessment, method: str) -> dict[str, tuple[float, float, dict[str, Any]]]:
    """By metric: the value and variance to pool, and the figure to show."""
    if not any(HARRELL in part.measures.get(method, {}) for part in assessed.parts):
        return {}
    measures = assessed.across_parts(method, HARRELL)
    mean, shown = assessed.mean(measures), assessed.estimate(measures, method)
    figures = {HARRELL[0]: (mean.estimate, np.nan if np.isnan(shown.lower) else mean.variance, shown._asdict())}
    if assessed.pooled(method) is not None:
        log_ratio, variance = assessed.coefficient(method, is_per_sd=True)
        note = "the scores do not vary, or order every event" if np.isnan(log_ratio) else ""
        logged = assessed.interval(log_ratio, variance, method, note)
        ratio = dict(zip(("estimate", "lower", "upper"), np.exp(np.clip(logged[:3], -700, 700)), strict=True))
        figures[RATIO] = log_ratio, variance, logged._asdict() | ratio
    return figures


def _summary_rows(metric: str, summary: Pooled, further: np.ndarray) -> list[dict[str, Any]]:
    predicted: dict[str, Any] = {"lower": further[0], "upper": further[1]}
    if np.isnan(further).any():
        predicted["note"] = "a prediction interval needs three cohorts"
    return [
        {"metric": metric, "estimate": summary.estimate, "lower": summary.lower, "upper": summary.upper},
        {"metric": f"{metric}_prediction", "estimate": summary.estimate} | predicted,
        {"metric": "i_squared" if metric == HARRELL[0] else f"{metric}_i_squared", "estimate": summary.i_squared},
    ]


def _cohort_table(table: pd.DataFrame) -> Table:
    """Each cohort's C and hazard ratio. Each set of cohorts ends with its summary."""
    ours, notes, lines = table[table["method"] == OURS], Footnotes(), []
    is_mixed = ours["evaluation"].nunique() > 1
    for (cohort, evaluation), rows in ours.groupby(["cohort", "evaluation"], sort=False):
        figures = rows.set_index("metric")
        shown = figures.reindex(["harrell_c", RATIO])
        name = "Summary" if cohort == POOLED else cohort
        size = f"{shown['events'].iloc[0]:,.0f} / {shown['patients'].iloc[0]:,.0f}"
        cells = notes.cells(shown.head(1)) + notes.cells(shown.tail(1), ".2f")
        lines.append([f"{name} ({evaluation})" if is_mixed else name, size, *cells])
        if cohort == POOLED:
            spreads = figures["estimate"].reindex(["i_squared", f"{RATIO}_i_squared"])
            lines.append(["I\N{SUPERSCRIPT TWO}", "", *(number(spread, ".0%") for spread in spreads)])
            predicted = figures.reindex(["harrell_c_prediction", f"{RATIO}_prediction"])
            ranges = [
                DASH if pd.isna(row.lower) else span(row.lower, row.upper, ".2f") for row in predicted.itertuples()
            ]
            lines.append(["Prediction interval", "", *ranges])
    more = " I\N{SUPERSCRIPT TWO} is the share of the variation between cohorts that chance does not explain."
    caption = notes.caption("Each cohort", ours, more)
    columns = ["Cohort", "Events / patients", "Harrell's C", "Hazard ratio per SD"]
    return Table(caption, pd.DataFrame(lines, columns=columns), ["Cohort"], "by_cohort")


@plot_of(
    Cohorts,
    options='metric : {"harrell_c", "hazard_ratio_per_sd"}\n    The figure to show.',
    example="""from data_loaders import read_cohorts
    result = survsel.validate(survsel.CoxSelector(cohort="cohort"), read_cohorts(["chop", "rchop"]), repeats=1)""",
)
def plot_forest(result: Source, ax: Axes | None = None, *, metric: str = "harrell_c") -> Axes:
    """Each cohort's figure and its 95% interval, with those of any rivals beneath it.

    The diamond is the random-effects summary, and the black line through it the prediction interval for a new cohort.
    """
    require_choice("metric", metric, ("harrell_c", RATIO))
    found = Cohorts.of(result)
    # Training and test cohorts each have a summary, so a row is known by its cohort and its evaluation.
    table = found.by_cohort[found.by_cohort["method"] != SHORTEST].set_index(["cohort", "evaluation"], drop=False)
    rows = table[table["metric"] == metric]
    ours = rows[rows["method"] == OURS]
    is_mixed, is_summary = ours["evaluation"].nunique() > 1, (ours["cohort"] == POOLED).to_numpy()
    ax = style.new_axes(ax, len(ours) + 1, per_row=0.6 if is_mixed else 0.45)
    handles = {OURS: style.draw_estimates(ax, np.flatnonzero(~is_summary), ours[~is_summary])}
    handles |= _draw_rivals(ax, rows, ours.index, list(table.query("metric == 'harrell_c'")["method"].unique()))
    labels = []
    for place, (key, row) in enumerate(ours.iterrows()):
        name, size = style.shortened(str(row["cohort"]), 18), f"{row['events']:,.0f}/{row['patients']:,.0f} events"
        if is_summary[place]:
            summary = table[table.index.isin([key]) & (table["method"] == OURS)].set_index("metric")
            handles |= _draw_summary(ax, place, summary, metric)
            spread = summary["estimate"]["i_squared" if metric == "harrell_c" else f"{metric}_i_squared"]
            name, size = "Summary", f"I\N{SUPERSCRIPT TWO} = {number(spread, '.0%')}"
        if is_mixed:
            size += f"\n({row['evaluation']})"
        labels.append(f"{name}\n{size}")
    style.label_rows(ax, labels)
    ax.tick_params(axis="y", labelsize=style.FONT_SIZE - 1)
    style.write_estimates(ax, np.arange(len(ours)), ours)
    if len(handles) > 1:
        style.add_legend(ax, handles.values(), map(style.method_label, handles), "below", 2, label_lines=2)
    if metric == "harrell_c":
        ax.axvline(0.5, **style.REFERENCE)
        ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
        xlabel = style.concordance_label(found.origin)
    else:
        xlabel = style.ratio_axis(ax, found.origin)
    return style.labelled(ax, "Each cohort", evaluation_of(ours), xlabel, grid=None)


def _draw_rivals(ax: Axes, rows: pd.DataFrame, cohorts: pd.Index, methods: list[str]) -> dict[str, Any]:
    """Smaller marks under ours. A rival is not shown in a cohort that it was trained on."""
    rivals = rows[(rows["method"] != OURS) & (rows["evaluation"] != "apparent")].groupby("method", sort=False)
    handles = {}
    for place, (method, theirs) in enumerate(rivals):
        theirs = theirs.reindex(cohorts)
        heights = np.arange(len(cohorts)) + 0.2 + 0.26 * (place + 0.5) / len(rivals)
        look = methods.index(method)  # the same for every metric, though not every method has each
        colour, marker = style.line_style(look)["color"], _MARKERS[(look - 1) % len(_MARKERS)]
        ax.hlines(heights, theirs["lower"], theirs["upper"], color=colour, linewidth=0.6)
        handles[method] = ax.plot(theirs["estimate"].to_numpy(), heights, marker, color=colour, markersize=3)[0]
    return handles


def _draw_summary(ax: Axes, place: int, summary: pd.DataFrame, metric: str) -> dict[str, Any]:
    """A diamond as wide as the summary's interval, on a line as wide as the prediction interval if there is one."""
    from matplotlib.lines import Line2D

    estimate, lower, upper = summary.loc[metric, ["estimate", "lower", "upper"]]
    heights = place + np.array([0, -0.18, 0, 0.18])
    ax.fill([lower, estimate, upper, estimate], heights, color=style.BLUE, linewidth=0, zorder=3)
    ends = summary.loc[f"{metric}_prediction", ["lower", "upper"]].to_numpy(float)
    if np.isnan(ends).any():
        return {}
    style.write_beside(ax, place + 0.35, f"new: {span(ends[0], ends[1], '.2f', DASH)}")
    # From three or four cohorts it can be so wide that everything else would shrink to a dot, so it may be cut off.
    line = ax.add_artist(Line2D(ends, [place, place], color=style.INK, linewidth=0.9))
    reach = 0.5 * (upper - lower)
    shown = np.clip(ends, max(lower - reach, 0.5 * lower), upper + reach)
    ax.update_datalim(np.column_stack([shown, [place, place]]))
    return {"Prediction interval": line}
