"""The tables of held-out or external figures, cut and worded for a reader."""

import pandas as pd

from survsel.cohort.origin import Origin
from survsel.evaluation.by_cohort import POOLED, RATIO
from survsel.evaluation.evidence import harrell_rows
from survsel.evaluation.held_out import OURS
from survsel.reporting.page import Table
from survsel.reporting.plot_parts import evaluation_of
from survsel.reporting.verdicts import Tables
from survsel.reporting.wording import DASH, duration, event_name, method_name, number, p_equals, p_value, with_interval

_METRICS = {
    "uno_c": "Uno's C up to",
    "auc": "AUC at",
    "brier": "Brier score at",
    "integrated_brier": "Mean Brier score up to",
    "calibration_slope": "Calibration slope (ideally 1)",
}
_TERMS = {
    "high_vs_low": "High against low risk",
    "middle_vs_low": "Middle against low risk",
    "risk_per_sd": "Risk, per SD",
    "gene_score": "Gene score, per SD",
    "gene_score_per_sd_adjusted": "Gene score, per SD, beside the covariates",
}


class Footnotes:
    """A mark for each distinct reason why a figure of one table is missing or partial."""

    def __init__(self) -> None:
        self._marks: dict[str, str] = {}

    def cells(self, rows: pd.DataFrame, form: str = ".3f", estimate: str = "estimate") -> list[str]:
        """Each row's estimate and interval, with the mark of its note."""
        cells = []
        for row in rows.reindex(columns=[estimate, "lower", "upper", "note"]).itertuples(index=False):
            cell = with_interval(row[0], row.lower, row.upper, form)
            if isinstance(row.note, str) and row.note:
                cell += " " + self._marks.setdefault(row.note, f"[{len(self._marks) + 1}]")
            cells.append(cell)
        return cells

    def caption(self, subject: str, rows: pd.DataFrame, more: str = "") -> str:
        intervals = ", with 95% intervals" if rows["lower"].notna().any() else ""
        reasons = "".join(f" {mark} {note[0].upper()}{note[1:]}." for note, mark in self._marks.items())
        return f"{subject} ({evaluation_of(rows)}){intervals}.{more}{reasons}"


def methods_table(tables: Tables) -> Table:
    figures, rows, notes = tables["validation"], harrell_rows(tables["validation"]), Footnotes()
    gaps = harrell_rows(tables["differences"]).reindex(rows.index).drop(columns="note")
    is_seen = rows["evaluation"] != rows["evaluation"].iloc[0]
    columns = {
        "Method": [f"{method_name(name)} (apparent)" if seen else method_name(name) for name, seen in is_seen.items()],
        "Harrell's C": notes.cells(rows),
    }
    if len(rows) > 1:
        columns["survsel minus this"] = notes.cells(gaps, "+z.3f")
    sizes = figures[figures["metric"] == "n_genes"].set_index("method")["estimate"]
    if len(sizes):
        columns["Mean genes"] = [number(size, ",.0f") for size in sizes.reindex(rows.index)]
    caption = notes.caption("Each method on the same patients", rows.head(1))
    return Table(caption, pd.DataFrame(columns), ["Method"], "validation")


def measures_table(tables: Tables, origin: Origin) -> Table:
    figures, notes = tables["validation"], Footnotes()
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


def hazard_ratio_table(tables: Tables, origin: Origin) -> Table:
    rows, tests, notes = tables["hazard_ratios"], tables["tests"], Footnotes()
    checks = tests[tests["test"] == "proportional_hazards"].set_index("term")["p"]
    columns = {
        "Term": rows["term"].map(_TERMS),
        "Hazard ratio": notes.cells(rows, ".2f", "hazard_ratio"),
        "Wald p": rows["p"].map(p_value),
        "Schoenfeld p": [p_value(p) for p in checks[rows["term"]]],
    }
    more = (
        " The Wald p tests whether the ratio differs from 1. The Schoenfeld p tests proportional hazards: a small one "
        "means that the ratio changes over time."
    )
    caption = notes.caption(f"Hazard ratios for {event_name(origin)}", rows, more)
    return Table(caption, pd.DataFrame(columns), ["Term"], "hazard_ratios")


def expected_table(rows: pd.DataFrame, origin: Origin) -> Table:
    notes = Footnotes()
    columns = {
        "Horizon": [duration(time, origin.time_unit) for time in rows["time"]],
        "Events seen / expected": [f"{row.observed:,} / {number(row.expected, ',.1f')}" for row in rows.itertuples()],
        "Ratio": notes.cells(rows, ".2f", "ratio"),
        "Survival seen / predicted": [
            f"{number(row.observed_survival, '.0%')} / {number(row.predicted_survival, '.0%')}"
            for row in rows.itertuples()
        ],
    }
    caption = notes.caption(
        "Observed against expected events", rows, " The ratio is 1 if predictions are right on average."
    )
    return Table(caption, pd.DataFrame(columns), ["Horizon"], "expected_events")


def cohort_table(table: pd.DataFrame) -> Table:
    """Each cohort's C and hazard ratio. Each set of cohorts ends with its summary."""
    ours, notes, lines = table[table["method"] == OURS], Footnotes(), []
    is_mixed = ours["evaluation"].nunique() > 1
    for (cohort, evaluation), rows in ours.groupby(["cohort", "evaluation"], sort=False):
        figures = rows.set_index("metric")
        shown = figures.reindex(["harrell_c", RATIO])
        name = "Random-effects summary" if cohort == POOLED else cohort
        size = f"{shown['events'].iloc[0]:,.0f} / {shown['patients'].iloc[0]:,.0f}"
        cells = notes.cells(shown.head(1)) + notes.cells(shown.tail(1), ".2f")
        lines.append([f"{name} ({evaluation})" if is_mixed else name, size, *cells])
        if cohort == POOLED:
            spreads = figures["estimate"].reindex(["i_squared", f"{RATIO}_i_squared"])
            lines.append(["I\N{SUPERSCRIPT TWO}", "", *(number(spread, ".0%") for spread in spreads)])
            predicted = figures.reindex(["harrell_c_prediction", f"{RATIO}_prediction"])
            ranges = [
                DASH if pd.isna(row.lower) else f"{row.lower:.2f} to {row.upper:.2f}" for row in predicted.itertuples()
            ]
            lines.append(["Prediction interval", "", *ranges])
    more = " I\N{SUPERSCRIPT TWO} is the share of the variation between cohorts that chance does not explain."
    caption = notes.caption("Each cohort", ours, more)
    columns = ["Cohort", "Events / patients", "Harrell's C", "Hazard ratio per SD"]
    return Table(caption, pd.DataFrame(lines, columns=columns), ["Cohort"], "by_cohort")


def regression_table(tables: Tables, origin: Origin) -> Table:
    """The univariable and the multivariable hazard ratios side by side."""
    keys, notes = ["cohort", "evaluation", "term"], Footnotes()
    together = tables["multivariable"]
    alone = together[keys].merge(tables["univariable"], how="left", on=keys)

    def cells(rows: pd.DataFrame) -> pd.Series:
        ratios = zip(notes.cells(rows, ".2f", "hazard_ratio"), rows["p"], strict=True)
        return pd.Series([ratio if pd.isna(p) else f"{ratio},\n{p_equals(p)}" for ratio, p in ratios], together.index)

    cohorts = together["cohort"].replace({POOLED: "Summary"})
    if together["evaluation"].nunique() > 1:
        cohorts += " (" + together["evaluation"] + ")"
    columns = {
        "Cohort": cohorts.mask(together.duplicated(keys[:2]), ""),
        "Term": together["term"].replace(_TERMS),
        "Univariable": cells(alone),
        "Multivariable": cells(together).where(together["cohort"].isin([POOLED, *_adjusted_cohorts(tables)]), DASH),
    }
    more = " The p-values are Wald's. A level is compared with its variable's first, and a number counts per unit."
    if together["cohort"].nunique() == 1:
        del columns["Cohort"]
    caption = notes.caption(f"Hazard ratios for {event_name(origin)}, alone and in one Cox model", together, more)
    return Table(caption, pd.DataFrame(columns), ["Cohort", "Term"], "univariable multivariable")


def _adjusted_cohorts(tables: Tables) -> list[str]:
    """Those that have any of the clinical variables."""
    rows = tables["multivariable"]
    return list(rows["cohort"][rows["term"] != "gene_score"].unique())


def gain_table(tables: Tables) -> Table:
    """What the gene score adds to the clinical variables in each cohort."""
    ratios: dict[str, float] = {}
    for tests in (tables[name] for name in ("tests", "test_tests") if name in tables and "cohort" in tables[name]):
        ratios |= tests[tests["test"] == "likelihood_ratio"].set_index("cohort")["p"].to_dict()
    figures = tables["gain_in_c"].set_index("cohort").loc[_adjusted_cohorts(tables)]
    without, together, gain = (figures[figures["model"] == name] for name in ("clinical", "clinical_and_genes", "gain"))
    columns = {
        "Cohort": list(gain.index),
        "C without genes": [number(value) for value in without["estimate"]],
        "C with them": [number(value) for value in together["estimate"]],
        "Gain": Footnotes().cells(gain.drop(columns="note"), "+z.3f"),
        "Likelihood-ratio p": [p_value(ratios.get(cohort, float("nan"))) for cohort in gain.index],
    }
    caption = (
        "What the gene score adds to the clinical variables. These values of C are apparent, since the weights of the "
        "score and the variables were fitted in the same cohort; the test allows for that."
    )
    return Table(caption, pd.DataFrame(columns), ["Cohort"], "gain_in_c")


def subgroup_table(rows: pd.DataFrame) -> Table:
    notes = Footnotes()
    columns = {
        "Subgroup": rows["variable"].astype(str) + ": " + rows["level"].astype(str),
        "Events / patients": [f"{row.events:,} / {row.patients:,}" for row in rows.itertuples()],
        "Harrell's C": rows["harrell_c"].map(number),
        "Hazard ratio per SD": notes.cells(rows, ".2f", "hazard_ratio"),
        "Wald p": rows["p"].map(p_value),
    }
    return Table(
        notes.caption("The gene score in each subgroup", rows), pd.DataFrame(columns), ["Subgroup"], "subgroups"
    )


def characteristics_table(rows: pd.DataFrame, origin: Origin) -> Table:
    names = {
        ("patients", "n"): "Patients",
        ("events", "n (%)"): f"Events ({event_name(origin)}), n (%)" if origin.endpoint else "Events, n (%)",
        ("follow_up", "median"): f"Median follow-up ({origin.time_unit or 'unit not stated'})",
    }
    groups = list(dict.fromkeys(rows["risk_group"]))
    lines = []
    for row in rows[rows["risk_group"] == "all"].itertuples():
        if pd.isna(row.level):
            lines.append(names.get((row.variable, row.statistic), f"{row.variable}, {row.statistic}"))
        else:
            lines.append(f"{row.variable}: {row.level}")
    columns = {"Characteristic": lines}
    for group in groups:
        texts = rows["text"][rows["risk_group"] == group]
        columns["All" if group == "all" else f"{group.capitalize()} risk"] = [
            text.replace(" (", "\n(") for text in texts
        ]
    caption = (
        f"The patients by risk group ({evaluation_of(rows)}). A level shows n and its share of the known values. "
        "Follow-up is by the reverse Kaplan-Meier method."
    )
    return Table(caption, pd.DataFrame(columns), ["Characteristic"], "characteristics")


def exclusion_table(rows: pd.DataFrame) -> Table:
    caption = "Who was left out, in the order of the steps."
    return Table(caption, rows.set_axis(["Samples", "Number"], axis=1), ["Samples"], "exclusions")
