"""The report of a comparison of optimizers, or of a paper's experiment."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from survsel.errors import counted
from survsel.reporting.closing_sections import closing_sections, optimizer_in_words
from survsel.reporting.page import Page, Plot, Section, Table
from survsel.reporting.study_plots import study_plots
from survsel.reporting.wording import DASH, in_a_row, number
from survsel.studies.comparison import CONTROL
from survsel.studies.results import PROTOCOL_NAMES, Study
from survsel.studies.trials import HONEST, PAPER

WIDTH = 4.9  # inches; as narrow as short names allow, since a phone and a printed page shrink the text
_CAPTIONS = {
    "ranks-fitness": "Ranks by the apparent fitness that the search minimised. The verdict rests on the table's tests.",
    "ranks-score": "Ranks by the score of the chosen subset on the test rows. The verdict rests on the table's tests.",
    "convergence": "Apparent fitness, averaged over the runs. The dotted black line is random search.",
    "boxes-fitness": "Apparent fitness. Each dot is a run; boxes show the median and quartiles.",
    "boxes-score": "The score on the test rows. Each dot is a run; boxes show the median and quartiles.",
}
_SOURCES = {"ranks": "ranks", "convergence": "convergence", "boxes": "runs"}
_PUBLISHED_MEASURES = (
    ("accuracy_mean", "Mean accuracy (apparent)", ".3f"),
    ("n_selected_mean", "Mean features", ".1f"),
    ("n_selected_best", "Fewest features", ".0f"),
)
_INTRODUCTIONS = {
    HONEST: "The search never saw the test rows, so the scores are held out. Fitness is apparent.",
    PAPER: (
        "As in the paper, the test rows steered the search. These scores are apparent: they and their ranks show how "
        "well an optimizer searches, and are no evidence of prediction."
    ),
}


def study_page(study: Study, datasets: Sequence[Any]) -> Page:
    """The honest protocol comes first, and the figures of single data sets last."""
    plots: dict[tuple[str, str | None], list[Plot]] = {}
    has_room = max(map(len, study.settings["optimizers"])) <= 8 and max(map(len, study.datasets)) <= 14
    for plot in study_plots(study):
        figure: Any = plot.ax.figure
        figure.set_figwidth(WIDTH if has_room else figure.get_figwidth())
        plots.setdefault((plot.protocol, plot.dataset), []).append(
            Plot(plot.name, plot.ax, _CAPTIONS[plot.kind], _SOURCES[plot.kind.split("-")[0]])
        )
    protocols = sorted(study.protocols, key=lambda name: name != HONEST)
    sections = [
        Section(
            PROTOCOL_NAMES[name] if len(protocols) > 1 else "The optimizers",
            [_INTRODUCTIONS[name]],
            plots=plots.get((name, None), []),
            tables=[_overview(study, name), *_head_to_head(study, name)],
        )
        for name in protocols
    ]
    if len(study.tables.get("published", ())):
        sections.append(_published(study))
    findings = study.findings(HONEST)
    if "leak" in study.tables:
        sections.append(_leak(study))
        findings.append(f"The papers' protocol changes accuracy by {study.leak['inflation'].mean():+.3f} on average.")
    sections += [
        Section(f"Runs on {dataset}", plots=[plot for name in protocols for plot in plots[name, dataset]])
        for dataset in study.datasets
    ]
    sections += closing_sections(datasets, [_methods(study)])
    subtitle = f"{len(study.settings['optimizers'])} optimizers, {study.extent}"
    return Page(study.title, subtitle, study.verdict(), "neutral", findings, sections, warnings=study.warnings)


def _overview(study: Study, protocol: str) -> Table:
    forms = {"Fitness": ".4f", "Score": ".3f", "Size": ",.1f", "Evaluations": ",.0f"}
    means = study.overview(protocol).iloc[:, :5].set_axis(["Optimizer", *forms], axis=1)
    for name, form in forms.items():
        means[name] = [number(value, form) for value in means[name]]
    caption = f"Means over all runs. Lower fitness is better. Score: {study.score_name(protocol=protocol)}."
    return Table(caption, means, ["Optimizer"], "summary")


def _head_to_head(study: Study, protocol: str) -> list[Table]:
    rows = study.rows("head_to_head", dataset=study.widest_scope, protocol=protocol)
    rows = rows[rows["measure"] != "n_selected"]
    if rows.empty:
        return []
    columns = {"Rival": list(rows["rival"].unique())}
    for measure, pairs in rows.groupby("measure", sort=False):
        columns[measure.capitalize()] = [f"{pair.wins}/{pair.ties}/{pair.losses}" for pair in pairs.itertuples()]
        columns[f"p ({measure})"] = [number(p, ".2g") for p in pairs["p_holm"]]
    caption = f"Wins/ties/losses of {rows['optimizer'].iloc[0]}, with Holm-adjusted Wilcoxon p-values."
    if len(study.datasets) == 1:
        caption += " The runs share rows, so the p-values describe this data set and not new ones."
    return [Table(caption, pd.DataFrame(columns), ["Rival"], "head_to_head")]


def _published(study: Study) -> Section:
    figures, proposed = study.rows("published", measure="fitness_mean"), study.settings["optimizers"][0]
    own = figures[figures["optimizer"] == proposed]
    columns = {
        "Data set": own["dataset"],
        "Published": [number(value, ".4f") for value in own["published"]],
        "Here": [number(value, ".4f") for value in own["ours"]],
        "Doubt about the published figure": own["flag"]
        .astype("string")
        .fillna("")
        .str.replace("_", " ")
        .str.replace(";", "; "),
    }
    tables = [Table(f"Mean apparent fitness of {proposed}.", pd.DataFrame(columns), list(columns)[::3], "published")]
    comparable = figures[~figures["dataset"].isin(figures.dropna(subset="flag")["dataset"])]
    if len(comparable):
        means = comparable.groupby("optimizer", sort=False)[["published", "ours"]].mean().map("{:.4f}".format)
        caption = f"Mean apparent fitness over the {counted(comparable['dataset'].nunique(), 'data set')} in no doubt."
        tables.append(
            Table(
                caption,
                means.reset_index().set_axis(["Optimizer", "Published", "Here"], axis=1),
                ["Optimizer"],
                "published",
            )
        )
    tables += _accuracy_and_size(study, proposed)
    introduction = "published.csv holds every figure beside ours."
    if figures["flag"].astype("string").fillna("").str.contains("other_scale").any():
        introduction += " A published figure that is on another scale cannot be compared with ours."
    return Section("Beside the paper", [introduction], tables=tables)


def _accuracy_and_size(study: Study, optimizer: str) -> list[Table]:
    rows, columns = study.rows("published", optimizer=optimizer), {}
    for measure, name, form in _PUBLISHED_MEASURES:
        figures = rows[rows["measure"] == measure].set_index("dataset")
        if len(figures):
            pairs = zip(figures["published"], figures["ours"], strict=True)
            columns[name] = pd.Series([f"{number(a, form)} / {number(b, form)}" for a, b in pairs], figures.index)
    if not columns:
        return []
    cells = pd.DataFrame(columns).fillna(DASH).rename_axis("Data set").reset_index()
    return [Table(f"The figures of {optimizer}: published / here.", cells, ["Data set"], "published")]


def _leak(study: Study) -> Section:
    names = {
        "paper_protocol_accuracy": "Papers' (apparent)",
        "honest_accuracy": "Honest (held out)",
        "inflation": "Inflation",
        "all_features_accuracy": "Every feature (held out)",
    }
    means = study.leak.groupby("dataset", sort=False)[list(names)].mean().map(number)
    rows = means.rename(columns=names).rename_axis("Data set").reset_index()
    table = Table(
        "Accuracy under each protocol on the same splits, averaged over the optimizers.", rows, ["Data set"], "leak"
    )
    return Section("What the papers' protocol adds to accuracy", tables=[table])


def _methods(study: Study) -> list[str]:
    names = [optimizer_in_words(name) for name in study.settings["optimizers"] if name != CONTROL]
    runs = f"{counted(study.settings['runs'], 'run')} on {in_a_row(study.datasets)}"
    return [f"{in_a_row(['Random search', *names])} were compared in {runs}.", study.method()]
