"""The sections on what is in a list, on its shorter panels and stand-ins, and on how it was found."""

import pandas as pd

from survsel.reporting import gene_plots
from survsel.reporting.evidence_plots import plot_size_curve
from survsel.reporting.page import Plot, Section, Table
from survsel.reporting.results import Result
from survsel.reporting.wording import gene_names, in_a_row, number, with_interval

MOST_PANELS = 30
SUBSTITUTES_SHOWN = 3


def gene_sections(result: Result) -> list[Section]:
    tables, plots = result.tables, []
    genes = tables.get("genes", pd.DataFrame())
    if "coefficient" in genes and len(genes):
        caption = (
            "Orange genes raise the risk as they rise, and blue ones lower it. There are no intervals or p-values, "
            "since the training patients also chose the genes."
        )
        plots.append(Plot("coefficients", gene_plots.plot_coefficients(result), caption, "genes"))
    if "frequencies" in tables:
        caption = "Correlated genes stand in for each other, so a list can predict steadily while its members change."
        plots.append(Plot("frequencies", gene_plots.plot_frequencies(result), caption, "frequencies"))
    if "model_data" in tables:
        caption = "The order is computed from these genes, so even noise shows a gradient. It is no evidence."
        if len(tables["risk_scores"]) > gene_plots.MOST_COLUMNS:
            caption += " Each column is the mean of neighbouring patients."
        plots.append(Plot("heat-map", gene_plots.plot_heat_map(result), caption, "model_data"))
    elif "risk" in tables["risk_scores"]:
        plots.append(Plot("risks", gene_plots.plot_risks(result), "Each patient's risk and group.", "risk_scores"))
    if "history" in tables:
        caption = "The search on all patients. A better fit need not predict better."
        source = "history" if len(tables["history"]) > 1 else "steps"
        plots.append(Plot("search", gene_plots.plot_search(result), caption, source))
    shown = [_steps_table(tables["steps"])] if "steps" in tables else []
    return [Section("The genes", plots=plots, tables=shown)] if plots else []


def panel_sections(result: Result) -> list[Section]:
    tables, plots, shown = result.tables, [], []
    if "size_curve" in tables:
        caption = (
            "The panel of each size was found afresh in every split. The band is a pointwise 95% interval; the best "
            "point, picked by eye, is optimistic."
        )
        plots.append(Plot("size-curve", plot_size_curve(result), caption, "size_curve"))
    if "panels" in tables:
        shown.append(_panel_table(tables["panels"]))
    if len(tables.get("substitutes", ())):
        shown.append(_substitute_table(tables["substitutes"], result))
    return [Section("Panels and substitutes", plots=plots, tables=shown)] if plots or shown else []


def _panel_table(panels: pd.DataFrame) -> Table:
    """Each panel as its change from the one before, since panels mostly nest."""
    lines, earlier = [], list[str]()
    for size, rows in list(panels.assign(name=gene_names(panels)).groupby("n_genes"))[:MOST_PANELS]:
        names, first = list(rows["name"]), rows.iloc[0]
        added, dropped = (
            [name for name in names if name not in earlier],
            [name for name in earlier if name not in names],
        )
        change = in_a_row(added) + (f", in place of {in_a_row(dropped)}" if dropped else "")
        line = {"Genes": f"{size} (recommended)" if first["recommended"] else size, "Adds to the panel above": change}
        if "harrell_c" in rows:
            line["Harrell's C"] = with_interval(first["harrell_c"], first["lower"], first["upper"])
        lines.append(line)
        earlier = names
    caption = "The best panel of each size; --panel N makes one the signature."
    if "harrell_c" in panels:
        caption += " C is cross-validated, with its 95% interval."
    if panels["recommended"].any():
        caption += " The recommended one is the shortest that does about as well as the longest."
    return Table(caption, pd.DataFrame(lines), ["Genes", "Adds to the panel above"], "panels")


def _substitute_table(substitutes: pd.DataFrame, result: Result) -> Table:
    symbols, lines = result.origin.symbols, []
    for gene, rows in substitutes.groupby("gene", sort=False):
        best = [
            f"{symbols.get(row.substitute, row.substitute)} ({row.correlation:.2f}; {row.likelihood_loss:z.2f})"
            for row in rows.head(SUBSTITUTES_SHOWN).itertuples()
        ]
        lines.append((symbols.get(gene, gene), ", ".join(best)))
    caption = (
        "Genes that could stand in for each chosen one. In brackets are their correlation with it, and the penalised "
        "log-likelihood that the swap loses (apparent)."
    )
    return Table(caption, pd.DataFrame(lines, columns=["Gene", "Substitutes"]), ["Gene", "Substitutes"], "substitutes")


def _steps_table(steps: pd.DataFrame) -> Table:
    columns = {
        "Step": steps["step"].str.capitalize(),
        "Genes": steps["n_genes"],
        "Penalised log-likelihood": [number(value, ",.2f") for value in steps["apparent_log_likelihood"]],
        "Gain": [number(value, "z,.2f") for value in steps["gain"]],
    }
    return Table("What each step of the search added to the fit (apparent).", pd.DataFrame(columns), ["Step"], "steps")
