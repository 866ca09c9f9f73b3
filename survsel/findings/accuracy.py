"""How well the score predicts, beside its rivals. The verdict of a survival analysis comes from here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from survsel.cohort.origin import Origin
from survsel.errors import counted
from survsel.evaluation.assessment import SHORTEST, Assessment, Estimate, figure_table, harrell_rows, stack
from survsel.evaluation.held_out import OURS, given
from survsel.findings.hazards import unsteady_covariates
from survsel.metrics.accuracy import HARRELL, roc_table
from survsel.reporting import style
from survsel.reporting.finding import Finding, Run, Source, Verdict, by_horizon, plot_of, splits_in_words
from survsel.reporting.page import Footnotes, Plot, Section, Table
from survsel.reporting.style import Axes
from survsel.reporting.wording import (
    BASELINE_WORDS,
    METHOD_WORDS,
    duration,
    evaluation_of,
    event_name,
    in_a_row,
    in_own_unit,
    method_name,
    number,
    side,
    span,
    time_label,
)

_INTRODUCTIONS = {
    "cross-validated": (
        "The whole method was rerun on part of the patients and scored on the rest, many times. The figures "
        "therefore estimate how a model found this way does in new patients like these. The final list learnt from "
        "all the patients, so it may do somewhat better."
    ),
    "cohorts": (
        "Each cohort was left out in turn, and scored by a model that was found afresh in the others. The figures "
        "therefore estimate how a model found this way does in a new cohort."
    ),
    "external": "The signature was fixed on other patients, and nothing was refitted to these outcomes.",
    "apparent": (
        "These patients include some who chose the genes, so the figures are optimistic. They have no intervals, "
        "p-values or survival curves, which would mislead."
    ),
}
_METRICS = {
    "uno_c": "Uno's C up to",
    "auc": "AUC at",
    "brier": "Brier score at",
    "integrated_brier": "Mean Brier score up to",
    "calibration_slope": "Calibration slope (ideally 1)",
}
_BLANK = {"facecolor": "white", "linewidth": 0, "pad": 0.5}


@dataclass(eq=False, repr=False)
class Comparison(Finding):
    """A headline figure for each method: Harrell's C, or the accuracy of a classifier."""

    validation: pd.DataFrame


@dataclass(eq=False, repr=False)
class Accuracy(Comparison):
    """``measured`` has the C of each new or left-out cohort that counts, and ``subject`` is what was validated."""

    differences: pd.DataFrame
    over_time: pd.DataFrame
    measured: dict[str, Estimate]
    subject: str
    unsteady: list[str]
    roc: pd.DataFrame | None = None
    folds: pd.DataFrame | None = None
    random_lists: pd.DataFrame | None = None

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        if (assessed := run.assessment) is None:
            return None
        every, gaps = _figures(assessed, run.settings.times)
        figures = every[every["time"].isna() | every["time"].isin(run.settings.times)]
        each = {name: own.estimate(own.across_parts(OURS, HARRELL)) for name, own in assessed.counted.items()}
        found = cls(
            run.origin,
            run.settings,
            validation=figures.reset_index(drop=True),
            differences=gaps,
            over_time=every[every["metric"].isin(["auc", "brier"])].reset_index(drop=True),
            measured={
                name: own for name, own in each.items() if pd.notna(own.lower) or assessed.cohort_weights is None
            },
            subject="model" if run.genes is None or "clinical" in assessed.methods else "list",
            unsteady=unsteady_covariates(run),
        )
        if run.evidence:
            # Folds and cohorts have scores on different scales, so only their percentiles can be pooled.
            ranking, outcome = given(assessed.means("percentile")), assessed.patients.outcome
            curves = stack([roc_table(ranking, outcome, horizon) for horizon in run.settings.times])
            found.roc = curves.assign(evaluation=assessed.label) if len(curves) else None
        if assessed.scheme != "external":
            found.folds = _each_fold(assessed, run.settings.folds)
            if len(lists := assessed.variants("random")):
                found.random_lists = pd.DataFrame({"list": lists["variant"], "harrell_c": lists["estimate"]})
        return found

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | {"differences": self.differences}  # also where there is no rival

    @property
    def ours(self) -> pd.Series:
        return harrell_rows(self.validation).loc[OURS]

    @property
    def gaps(self) -> pd.DataFrame:
        return harrell_rows(self.differences)

    @property
    def loses_to_random(self) -> bool:
        return self.random_lists is not None and self.gaps.estimate["random"] < -0.0005  # less prints as a tie

    @property
    def where(self) -> str:
        if self.settings.scheme != "external":
            return "in left-out cohorts" if self.settings.scheme == "cohorts" else "in held-out patients"
        if len(self.measured) > 1:
            return f"in these {len(self.measured)} external cohorts"
        is_one_of_several = self.measured and len(self.settings.cohorts) > 1
        return f"in the external cohort {in_a_row(self.measured)}" if is_one_of_several else "in this external cohort"

    def verdict(self, doubts: Sequence[str], clauses: Sequence[Verdict]) -> Verdict:
        """Two sentences at most. With covariates, beating chance is no credit to the genes: a clause must give that."""
        ours, gaps, where = self.ours, self.gaps, self.where
        if ours.evaluation == "apparent":
            return Verdict("This is no validation: the cohort includes patients who were in training.", "doubtful")
        if ours.evaluation == "cross-validated" and pd.isna(ours.estimate):
            return Verdict("No split held out two patients who can be compared. Hold out more at a time.", "doubtful")
        if pd.isna(ours.lower):
            return Verdict("These patients are too few, or have too few events, to measure prediction.", "doubtful")
        # A few cohorts say little about cohorts at large, even where each of them is clear.
        sides = [side(own, 0.5) for own in self.measured.values()]
        standing = side(ours, 0.5) or (sides[0] if len(set(sides)) == 1 else 0)
        if standing < 0:
            return Verdict(
                f"The score runs backwards {where}: those it calls high risk do better. {self._why()}", "doubtful"
            )
        if standing == 0 and 2 * sides.count(1) >= len(sides) > 0:
            return Verdict(
                f"The {self.subject} beats chance in {sides.count(1)} of the {len(sides)} cohorts, but they are too "
                "few or too unlike for their summary to rule chance out.",
                "doubtful",
            )
        if standing == 0:
            sentence = f"{where}, the {self.subject} is no better than chance, within the margin of error"
            return Verdict(f"No reliable signal was found: {sentence}.", "doubtful")
        if not side(ours, 0.5):
            where = f"in each of these {len(sides)} cohorts, which are too few to speak for others"
        if doubts:
            return Verdict(f"C is above 0.5 {where}, but {', and '.join(doubts)}.", "doubtful")
        sentence = f"The {self.subject} predicts better than chance {where}"
        sentence += "".join(f", {'and' if tone == 'found' else 'but'} {clause}" for clause, tone in clauses) + "."
        if "lasso" in gaps.index and pd.notna(gaps.lower["lasso"]):
            relation = {1: "beats", 0: "cannot be told apart from", -1: "loses to"}[side(gaps.loc["lasso"])]
            sentence += f" It {relation} the lasso."
        return Verdict(sentence, "doubtful" if any(tone != "found" for _, tone in clauses) else "found")

    def _why(self) -> str:
        if self.settings.scheme == "external":
            return (
                "The likely causes are Ct values, which fall as a gene rises (--transform ct), a status coded the "
                "other way round, or a formula with reversed signs."
            )
        if self.settings.scheme == "cohorts":
            return "Check that the cohorts' values and statuses run the same way; if they do, there is no signal."
        return "Cross-validation can show this where there is no signal, so do not reverse the score."

    def _comparison(self, method: str, gap: pd.Series) -> str:
        name, theirs = METHOD_WORDS.get(method, method), harrell_rows(self.validation).loc[method]
        if gap.evaluation == "apparent":
            return f"It cannot be compared with {name}, which was trained on some of these patients."
        if pd.isna(gap.lower):
            return f"It cannot be compared with {name}: {gap.note}."
        if method == "clinical" and self.unsteady:
            return f"It is not compared with {name}, which is wrong about {in_a_row(self.unsteady)}."
        if method in self._backward_rivals():
            return f"It is not compared with {name}, which runs backwards (C {theirs.estimate:.3f})."
        interval = span(gap.lower, gap.upper, "+.3f") + (f", {gap.note}" if pd.notna(gap.note) else "")
        if method == "clinical":  # whether the genes add to it is for one test to say, and that is not this one
            return f"The clinical model's C is {theirs.estimate:.3f}; genes move it {gap.estimate:+z.3f} ({interval})."
        standing = {1: "is better than", 0: "cannot be told apart from", -1: "is worse than"}[side(gap)]
        return f"It {standing} {name} (C {theirs.estimate:.3f}; difference {gap.estimate:+z.3f}, {interval})."

    def _backward_rivals(self) -> list[str]:
        """The user's own rivals that are worse than chance, and that we would only beat for that reason."""
        figures, settings = harrell_rows(self.validation), self.settings
        rivals = [name for name in settings.baselines if not settings.built_in.get(name) and name in self.gaps.index]
        return [name for name in rivals if figures.estimate[name] < 0.5 and side(self.gaps.loc[name]) > 0]

    def doubts(self) -> list[str]:
        return ["random lists do better, so it is no credit to these genes"] if self.loses_to_random else []

    def warnings(self) -> list[str]:
        figures = harrell_rows(self.validation)["estimate"]
        warnings = [
            f"The rival {name} runs backwards (C {figures[name]:.3f}). A rival must be higher for a higher risk; if "
            "this one is higher for a better outlook, reverse its sign and compare again."
            for name in self._backward_rivals()
        ]
        if self.loses_to_random and side(self.ours, 0.5) > 0:
            warnings.append(
                f"The list loses to random lists of the same candidates (C {figures[OURS]:.3f} against "
                f"{figures['random']:.3f}), so nothing shows that its genes are special."
            )
        sides = {name: side(own, 0.5) for name, own in self.measured.items()}
        if 1 in sides.values() and (backward := [name for name in sides if sides[name] < 0]):
            warnings.append(f"The score runs backwards in {in_a_row(backward)}. {self._why()}")
        return warnings

    def sentences(self) -> list[str]:
        ours = self.ours
        opening = f"{ours.evaluation.capitalize()} Harrell's C"
        if pd.isna(ours.estimate):
            return [f"{opening} cannot be computed: {ours.note}."]
        if pd.isna(ours.lower):
            why = "It is optimistic" if ours.evaluation == "apparent" else "It rests on too few events for an interval"
            return [f"{opening}: {ours.estimate:.3f}. {why}, and is no evidence that the list predicts."]
        headline = f"{opening}: {ours.estimate:.3f} (95% interval {span(ours.lower, ours.upper)}){self._how()}."
        rivals = self.gaps.drop(SHORTEST, errors="ignore")
        return [headline, *(self._comparison(method, gap) for method, gap in rivals.iterrows())]

    def highlights(self) -> list[str]:
        """The `overview` has the plain figures, so only a comparison that needs words is repeated."""
        if pd.isna(self.ours.lower):
            return self.sentences()
        rivals = self.gaps.drop(SHORTEST, errors="ignore")
        partial = [name for name, gap in rivals.iterrows() if pd.isna(gap.lower) or "have both" in str(gap.note)]
        return [self._comparison(name, rivals.loc[name]) for name in partial]

    def overview(self) -> pd.Series | None:
        ours, figures = self.ours, harrell_rows(self.validation)["estimate"]
        if pd.isna(ours.lower):
            return None
        cells = {f"This {self.subject}": f"{ours.estimate:.3f} ({span(ours.lower, ours.upper)})"}
        unfair = [*self._backward_rivals(), *(["clinical"] if self.unsteady else [])]
        for name, gap in self.gaps.drop(SHORTEST, errors="ignore").dropna(subset="lower").iterrows():
            lead = (
                "not compared"
                if name in unfair
                else f"lead {gap.estimate:+z.3f} ({span(gap.lower, gap.upper, '+.3f')})"
            )
            cells[method_name(name)] = f"{figures[name]:.3f}, {lead}"
        count = len(self.measured)
        kinds = {
            "external": f"External, {counted(count, 'cohort')}",
            "cohorts": f"Cross-validated, {count} left-out cohorts",
        }
        return pd.Series(cells, name=kinds.get(self.settings.scheme, "Cross-validated"))

    def _how(self) -> str:
        """How patients were held out, as the end of a sentence."""
        settings = self.settings
        if len(self.measured) > 1:
            cohorts = f"{len(self.measured)} cohorts that were each left out of the whole selection"
            return f", as the summary of {in_a_row(self.measured) if settings.scheme == 'external' else cohorts}"
        if self.measured:
            return f", in {in_a_row(self.measured)} alone" if len(settings.cohorts) > 1 else ""
        if settings.folds == 1:
            return ", from one split that reran the whole selection"
        splits = (
            f"{settings.repeats} x {settings.folds} folds" if settings.scheme == "folds" else f"{settings.folds} splits"
        )
        return f", from {splits} that each reran the whole selection"

    def sections(self) -> list[Section]:
        evaluation, plots = self.ours.evaluation, []
        if pd.notna(self.ours.estimate):
            caption = "C is the chance that, of two patients, the one with the earlier event has the higher risk."
            caption += "" if evaluation == "apparent" else " Lines are 95% intervals."
            caption += "" if self.random_lists is None else " Each grey dot is one random list of the same size."
            plots.append(Plot("comparison", plot_comparison(self), caption, "validation"))
        if self.over_time.query("metric == 'auc'")["estimate"].count():
            caption = "How well risk separates those who have had the event by each time from those who have not."
            caption += "" if evaluation == "apparent" else " The band is survsel's pointwise 95% interval."
            plots.append(Plot("auc", plot_auc(self), caption, "over_time"))
        if self.roc is not None:
            caption = (
                "Of those who have had the event by each horizon, the share above a cut-off, against that share of "
                "those who have not. The curves pool all the patients, so their areas can differ from the table's AUC."
            )
            plots.append(Plot("roc", plot_roc(self), caption, "roc"))
        introduction = _INTRODUCTIONS["cohorts" if self.settings.scheme == "cohorts" else evaluation]
        if "clinical" in self.gaps.index:
            introduction += " Risk includes the covariates, so only the gap to the clinical model is due to the genes."
        tables = [_methods_table(self.validation, self.gaps, self.folds), _measures_table(self.validation, self.origin)]
        return [Section("How well it predicts", [introduction], plots=plots, tables=tables)]

    def methods(self) -> list[str]:
        settings, sentences = self.settings, []
        if settings.scheme != "external":
            scheme = splits_in_words(settings, "cohort and event" if len(settings.cohorts) > 1 else "event")
            sentences.append(
                f"Performance was estimated by {scheme}. Each time, every step was rerun on the training part alone."
            )
        if settings.scheme == "cohorts":
            sentences.append("The left-out cohort was standardised by its own values, without its outcomes.")
        measured = self.validation[self.validation["method"] == OURS].dropna(subset="estimate")
        weighted = ["by Uno's C (Uno et al. 2011)"] if (measured["metric"] == "uno_c").any() else []
        if horizons := [in_own_unit(time, self.origin.time_unit) for time in measured.query("metric == 'auc'")["time"]]:
            weighted.append(f"by the cumulative/dynamic AUC at {in_a_row(horizons)}")
        also = f" and, with weights for censoring, {in_a_row(weighted)}" if weighted else ""
        sentences.append(f"Discrimination was measured by Harrell's C (Harrell et al. 1982){also}.")
        if self.ours.evaluation == "apparent":
            return [*sentences, "Some or all of these patients were in training, so the figures are apparent."]
        if not self.measured:
            sentences.append(
                "C, the AUC and the Brier score were computed within each held-out part and averaged. Their 95% "
                "intervals come from each patient's influence on the mean, widened because the parts share training "
                "patients."
            )
        rivals = [BASELINE_WORDS.get(settings.built_in.get(name, ""), name) for name in settings.baselines]
        rivals += ["a Cox model of the covariates alone"] if "clinical" in self.gaps.index else []
        if rivals:
            paired = in_a_row(f"with {rival}" for rival in rivals)
            sentences.append(f"On the same patients, paired comparisons were made {paired}.")
        return sentences


def _figures(assessed: Assessment, horizons: Sequence[float]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each method's figures at every time of the grid, and survsel's less each of them at the horizons."""
    figures, differences = [], []
    our_keys = {key for part in assessed.parts for key in part.measures[OURS] if key[1] is None or key[1] in horizons}
    for method in assessed.methods:
        for key in dict.fromkeys(key for part in assessed.parts for key in part.measures.get(method, {})):
            name = {"method": method, "metric": key[0], "time": key[1]}
            figures.append(name | assessed.estimate(assessed.across_parts(method, key), method)._asdict())
            if method != OURS and key in our_keys:
                differences.append(name | assessed.difference(method, key)._asdict())
        if assessed.pooled(method) is not None:
            figures.append({"method": method, "metric": "calibration_slope"} | assessed.slope(method)._asdict())
    return figure_table(figures), figure_table(differences)


def _each_fold(assessed: Assessment, folds: int) -> pd.DataFrame:
    rows = []
    for place, part in enumerate(assessed.parts):
        sizes = part.sizes() | {"clinical": 0}
        rows += [
            (place // folds + 1, place % folds + 1, method, measures[HARRELL].estimate, sizes.get(method, np.nan))
            for method, measures in part.measures.items()
            if HARRELL in measures
        ]
    return pd.DataFrame(rows, columns=["repeat", "fold", "method", "harrell_c", "n_genes"])


def _methods_table(figures: pd.DataFrame, gaps: pd.DataFrame, folds: pd.DataFrame | None) -> Table:
    rows, notes = harrell_rows(figures).drop(SHORTEST, errors="ignore"), Footnotes()
    gaps = gaps.reindex(rows.index)
    is_seen = rows["evaluation"] != rows["evaluation"].iloc[0]
    columns = {
        "Method": [f"{method_name(name)} (apparent)" if seen else method_name(name) for name, seen in is_seen.items()],
        "Harrell's C": notes.cells(rows),
    }
    if len(rows) > 1:
        columns["survsel minus this"] = notes.cells(gaps, "+z.3f")
    if folds is not None and folds["n_genes"].any():
        sizes = folds.groupby("method")["n_genes"].mean()
        columns["Mean genes"] = [number(size, ",.0f") for size in sizes.reindex(rows.index)]
    caption = notes.caption("Each method on the same patients", rows.head(1))
    return Table(caption, pd.DataFrame(columns), ["Method"], "validation")


def _measures_table(figures: pd.DataFrame, origin: Origin) -> Table:
    notes = Footnotes()
    rows = figures[(figures["method"] == OURS) & figures["metric"].isin(list(_METRICS))]
    names = [
        _METRICS[row.metric] if pd.isna(row.time) else f"{_METRICS[row.metric]} {duration(row.time, origin.time_unit)}"
        for row in rows.itertuples()
    ]
    columns, more = {"Measure": names, "survsel": notes.cells(rows)}, " A lower Brier score is better."
    reference = "clinical" if (figures["method"] == "clinical").any() else "kaplan_meier"
    without = figures[figures["method"] == reference]
    if len(without):
        beside = rows[["metric", "time"]].merge(without, how="left")
        columns["Without genes"] = [number(estimate) for estimate in beside["estimate"]]
        model = "the clinical model" if reference == "clinical" else "one Kaplan-Meier curve for everyone"
        more += f" Without genes means {model}"
        more += "." if evaluation_of(rows) == "cross-validated" else ", whose survival was estimated in these patients."
    caption = notes.caption(f"Other measures of predicting {event_name(origin)}", rows, more)
    return Table(caption, pd.DataFrame(columns), ["Measure"], "validation")


@plot_of(Accuracy)
def plot_comparison(result: Source, ax: Axes | None = None) -> Axes:
    """Harrell's C of the list and of each baseline, with 95% intervals and a grey dot for each random list."""
    found = Comparison.of(result)
    rows, lists = found.validation.query("metric in ('harrell_c', 'accuracy')"), found.tables().get("random_lists")
    rows = rows[rows["method"] != SHORTEST]  # the panels have a table and a plot of their own
    ax, places = style.new_axes(ax, len(rows), per_row=0.4), np.arange(len(rows))
    colours = np.where(rows["method"] == "survsel", style.BLUE, style.INK)
    ax.hlines(places, rows["lower"], rows["upper"], color=colours, linewidth=1.4)
    ax.scatter(rows["estimate"], places, s=25, color=colours, zorder=3)
    above: Any = {"textcoords": "offset points", "ha": "center", "fontsize": style.FONT_SIZE - 1, "bbox": _BLANK}
    for place, row in enumerate(rows.itertuples()):
        if row.method == "random" and lists is not None:
            heights = place + np.linspace(0.12, 0.36, len(lists))
            ax.plot(lists["harrell_c"], heights, "o", markersize=2.6, color=style.MUTED, alpha=0.6, markeredgewidth=0)
        if pd.notna(row.estimate):
            ax.annotate(f"{row.estimate:.3f}", (row.estimate, place), (0, 5), color=colours[place], **above)
    evaluation, labels = evaluation_of(rows.head(1)), []
    for method, own in zip(rows["method"], rows["evaluation"], strict=True):
        labels.append(style.method_label(method) + ("" if own == evaluation else f"\n({own})"))
    style.label_rows(ax, labels)
    xlabel = "Accuracy"
    if (rows["metric"] == "harrell_c").any():
        ax.axvline(0.5, **style.REFERENCE)
        xlabel = style.concordance_label(found.origin)
    ax.margins(x=0.1)
    ax.locator_params(axis="x", nbins=5)
    title = "Against the alternatives" if len(rows) > 1 else "Against chance"
    return style.labelled(ax, title, evaluation, xlabel, grid="x")


@plot_of(Accuracy)
def plot_auc(result: Source, ax: Axes | None = None) -> Axes:
    """The cumulative/dynamic AUC of each method over time, with the list's pointwise 95% band."""
    found = Accuracy.of(result)
    rows, ax = found.over_time.query("metric == 'auc'"), style.new_axes(ax)
    rows = rows[rows["evaluation"] == rows["evaluation"].iloc[0]]  # a rival may have seen these patients
    curves = dict(list(rows.groupby("method", sort=False)))
    lines = []
    for place, (method, curve) in enumerate(curves.items()):
        look = style.series_look(place)
        if method == "survsel":
            ax.fill_between(curve["time"], curve["lower"], curve["upper"], color=look["color"], **style.BAND)
            look |= {"marker": "o", "markersize": 2.5, "zorder": 3}
        lines += ax.plot(curve["time"].to_numpy(), curve["estimate"].to_numpy(), **look)
    ax.axhline(0.5, **style.REFERENCE)
    lowest = np.nanmin([0.45, rows["estimate"].min(), curves["survsel"]["lower"].min()])
    style.time_axis(ax, rows["time"][rows["estimate"].notna()].to_numpy().max(initial=0) or 1.0, found.origin)
    ax.set_ylim(max(lowest - 0.03, 0), 1)
    ax.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    if len(lines) > 1:
        style.add_legend(ax, lines, map(style.method_label, curves), "below", 2 if len(lines) > 3 else 3)
    title = f"AUC over time for {event_name(found.origin)}"
    return style.labelled(ax, title, evaluation_of(rows), time_label(found.origin), "AUC (0.5 is chance)")


@plot_of(
    Accuracy,
    options="time : float, optional\n    One of the result's horizons, in its unit of time; by default all of them.",
)
def plot_roc(result: Source, ax: Axes | None = None, *, time: float | None = None) -> Axes:
    """The cumulative/dynamic ROC curve at each horizon, with its area."""
    found = Accuracy.of(result)
    curves, ax = by_horizon(found.roc, "true_positive_rate", time), style.new_axes(ax)
    lines, labels = [], []
    ax.plot([0, 1], [0, 1], **style.REFERENCE)
    for place, (horizon, curve) in enumerate(curves.items()):
        rates = curve["false_positive_rate"].to_numpy(), curve["true_positive_rate"].to_numpy()
        lines += ax.plot(*rates, **style.series_look(place))
        labels.append(f"{duration(horizon, found.origin.time_unit)} (area {np.trapezoid(rates[1], rates[0]):.2f})")
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    style.add_legend(ax, lines, labels, "lower right")
    title, evaluation = f"ROC curves for {event_name(found.origin)}", found.ours.evaluation
    return style.labelled(ax, title, evaluation, "1 \N{MINUS SIGN} specificity", "Sensitivity", "both")
