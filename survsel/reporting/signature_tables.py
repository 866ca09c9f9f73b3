"""A result's tidy tables, cut and worded for a reader."""

import pandas as pd

from survsel.evaluation.evidence import harrell_rows
from survsel.reporting.page import Table, number, with_interval
from survsel.reporting.panels import METHOD_NAMES, evaluation_of

MOST_GENES = 100
Tables = dict[str, pd.DataFrame]
_METRICS = {
    "uno_c": "Uno's C up to time {:g}",
    "auc": "AUC at time {:g}",
    "brier": "Brier score at time {:g}",
    "integrated_brier": "Mean Brier score up to time {:g}",
    "calibration_slope": "Calibration slope (ideally 1)",
}
_TERMS = {
    "high_vs_low": "High against low risk",
    "risk_per_sd": "Risk, per SD",
    "gene_score_per_sd_adjusted": "Gene score, per SD, beside the covariates",
}


def gene_names(genes: pd.DataFrame, most: int = 40) -> list[str]:
    """The list for the top of a page."""
    names = genes["gene"].astype(str)
    if "symbol" in genes:
        names = (genes["symbol"].astype(object) + " (" + names + ")").fillna(names)
    return [*names[:most], *[f"and {len(names) - most:,} more"] * (len(names) > most)]


def _footnotes(rows: pd.DataFrame) -> dict[str, str]:
    """A mark for each distinct reason why a figure is missing or partial."""
    notes = [note for note in rows["note"].dropna().unique() if note]
    return {note: f"[{place}]" for place, note in enumerate(notes, 1)}


def _estimates(rows: pd.DataFrame, form: str = ".3f") -> list[str]:
    marks = _footnotes(rows)
    return [
        f"{marks.get(row.note, '')} {with_interval(row.estimate, row.lower, row.upper, form)}".lstrip()
        for row in rows.itertuples()
    ]


def _caption(rows: pd.DataFrame, subject: str, more: str = "") -> str:
    intervals = ", with 95% intervals" if rows["lower"].notna().any() else ""
    reasons = "".join(f" {mark} {note[0].upper()}{note[1:]}." for note, mark in _footnotes(rows).items())
    return f"{subject} ({evaluation_of(rows)}){intervals}.{more}{reasons}"


def methods_table(tables: Tables) -> list[Table]:
    figures = tables["validation"].set_index("method")
    rows = harrell_rows(tables["validation"])
    if len(rows) < 2:
        return []
    gaps = harrell_rows(tables["differences"]).reindex(rows.index)
    columns = {
        "Method": [METHOD_NAMES.get(method, method) for method in rows.index],
        "Harrell's C": _estimates(rows),
        "survsel minus this": _estimates(gaps.assign(note=None), "+.3f"),
    }
    if len(sizes := figures.query("metric == 'n_genes'")["estimate"]):
        columns["Mean genes"] = [number(size, ",.0f") for size in sizes.reindex(rows.index)]
    return [Table(_caption(rows, "Each method on the same patients"), pd.DataFrame(columns), ["Method"])]


def measures_table(tables: Tables) -> Table:
    figures = tables["validation"]
    rows = figures[(figures["method"] == "survsel") & figures["metric"].isin(list(_METRICS))]
    columns = {"Measure": [_METRICS[row.metric].format(row.time) for row in rows.itertuples()]}
    columns["survsel"] = _estimates(rows)
    if len(without := figures[figures["method"].isin(["clinical", "kaplan_meier"])]):
        beside = rows[["metric", "time"]].merge(without, how="left")
        columns["Without genes"] = [number(estimate) for estimate in beside["estimate"]]
    caption = _caption(rows, "Other measures", " A lower Brier score is better.")
    return Table(caption, pd.DataFrame(columns), ["Measure"])


def hazard_ratio_table(tables: Tables) -> list[Table]:
    if "hazard_ratios" not in tables:
        return []
    rows = tables["hazard_ratios"].rename(columns={"hazard_ratio": "estimate"})
    checks = tables["tests"].query("test == 'proportional_hazards'").set_index("term")["p"]
    columns = {
        "Term": rows["term"].map(_TERMS),
        "Hazard ratio": _estimates(rows, ".2f"),
        "p": [number(p, ".2g") for p in rows["p"]],
        "Proportional hazards p": [number(p, ".2g") for p in checks[rows["term"]]],
    }
    return [Table(_caption(rows, "Hazard ratios"), pd.DataFrame(columns), ["Term"])]


def gene_table(genes: pd.DataFrame, caption: str, heading: str = "Gene") -> Table:
    shown = genes.head(MOST_GENES)
    columns = {heading: shown["gene"]} | ({"Symbol": shown["symbol"].fillna("")} if "symbol" in shown else {})
    for name, (label, form) in {
        "coefficient": ("Coefficient", "+#.3g"),
        "center": ("Centre", "#.4g"),
        "scale": ("Scale", "#.4g"),
        "frequency": ("Folds", ".0%"),
    }.items():
        if name in shown and shown[name].notna().any():
            columns[label] = [number(value, form) for value in shown[name]]
    if "Folds" in columns:
        caption += " Folds is the share of cross-validation folds that chose it too."
    if len(shown) < len(genes):
        caption += f" These are the first {len(shown)} of {len(genes):,}; genes.csv holds them all."
    return Table(caption, pd.DataFrame(columns), [heading, "Symbol"])


def formula_tables(tables: Tables) -> list[Table]:
    formula = "Gene score = sum of coefficient \N{MULTIPLICATION SIGN} (value \N{MINUS SIGN} centre) / scale."
    found = [gene_table(tables["genes"], f"{formula} The figures are rounded; genes.csv has them in full.")]
    if "covariates" in tables:
        terms = tables["covariates"]
        columns = {
            "Covariate": terms["covariate"],
            "Level": [str(level) if pd.notna(level) else "per unit" for level in terms["level"]],
            "Coefficient": [number(value, "+#.3g") for value in terms["coefficient"]],
            "Centre": [number(value, "#.4g") for value in terms["center"]],
        }
        caption = "The covariates' terms, fitted on the training patients. Risk is their sum plus the gene score."
        found.append(Table(caption, pd.DataFrame(columns), ["Covariate", "Level"]))
    return found


def steps_table(tables: Tables) -> Table:
    steps = tables["steps"]
    columns = {
        "Step": steps["step"].str.capitalize(),
        "Genes": steps["n_genes"],
        "Penalised log-likelihood": [number(value, ",.2f") for value in steps["apparent_log_likelihood"]],
        "Gain": [number(value, ",.2f") for value in steps["gain"]],
    }
    return Table("What each step added to the fit (apparent).", pd.DataFrame(columns), ["Step"])
