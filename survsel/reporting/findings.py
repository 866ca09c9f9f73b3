"""What the figures show, in the sentences of the terminal and of a report's first screen."""

from collections.abc import Mapping, Sequence

import pandas as pd

from survsel.cohort.origin import Origin
from survsel.errors import counted
from survsel.evaluation.by_cohort import POOLED, measured_cohorts
from survsel.evaluation.evidence import SHORTEST, harrell_rows
from survsel.evaluation.held_out import OURS
from survsel.reporting.results import Application, ValidationSettings
from survsel.reporting.verdicts import Tables, adjusted_gene_score, lead
from survsel.reporting.wording import METHOD_NAMES, duration, endpoint_name, in_a_row, p_equals

METHOD_WORDS = {
    "lasso": "the lasso",
    "elastic_net": "the elastic net",
    "univariate": "the top univariate genes",
    "ridge": "ridge on all genes",
    "random": "random lists of the same size",
    "clinical": "the clinical model alone",
}
FEWEST_TO_CALIBRATE = 10  # events; with fewer, even twice the expected number passes as chance
_RATIOS = {
    "high_vs_low": "of high against low risk",
    "middle_vs_low": "of middle against low risk",
    "risk_per_sd": "for each standard deviation of risk",
}


def concordance(tables: Tables, how: str = "") -> list[str]:
    """Harrell's C, and how it compares with each other method's."""
    figures, differences = harrell_rows(tables["validation"]), harrell_rows(tables["differences"])
    ours = figures.loc[OURS]
    opening = f"{ours.evaluation.capitalize()} Harrell's C"
    if pd.isna(ours.estimate):
        return [f"{opening} cannot be computed: {ours.note}."]
    if pd.isna(ours.lower):
        why = "It is optimistic" if ours.evaluation == "apparent" else "It rests on too few events for an interval"
        return [f"{opening}: {ours.estimate:.3f}. {why}, and is no evidence that the list predicts."]
    headline = f"{opening}: {ours.estimate:.3f} (95% interval {ours.lower:.3f} to {ours.upper:.3f}){how}."
    rivals = differences.drop(SHORTEST, errors="ignore")
    return [headline, *(_comparison(method, figures.estimate[method], gap) for method, gap in rivals.iterrows())]


def _comparison(method: str, theirs: float, gap: pd.Series) -> str:
    name = METHOD_WORDS.get(method, method)
    if gap.evaluation == "apparent":
        return f"It cannot be compared with {name}, which was trained on some of these patients."
    if pd.isna(gap.lower):
        return f"It cannot be compared with {name}: {gap.note}."
    standing = {1: "is better than", 0: "cannot be told apart from", -1: "is worse than"}[lead(gap)]
    difference = f"{gap.estimate:+z.3f}, {gap.lower:+z.3f} to {gap.upper:+z.3f}"
    return f"It {standing} {name} (C {theirs:.3f}; difference {difference})."


def scheme(settings: ValidationSettings) -> str:
    """How patients were held out, as the end of a sentence."""
    if settings.scheme == "cohorts":
        return f", as the mean of {settings.folds} cohorts that were each left out of the whole selection"
    if settings.folds == 1:
        return ", from one split that reran the whole selection"
    splits = (
        f"{settings.repeats} x {settings.folds} folds" if settings.scheme == "folds" else f"{settings.folds} splits"
    )
    return f", from {splits} that each reran the whole selection"


def across_cohorts(tables: Tables) -> list[str]:
    if "by_cohort" not in tables:
        return []
    ours = tables["by_cohort"].query("method == @OURS and evaluation != 'apparent'")
    each = ours.query("cohort != @POOLED and metric == 'harrell_c'")["estimate"].dropna()
    pooled = ours[ours["cohort"] == POOLED].set_index("metric")
    if len(each) < 2 or pooled.empty or pd.isna(pooled.estimate["i_squared"]):
        return []
    summary, predicted = pooled.loc["harrell_c"], pooled.loc["harrell_c_prediction"]
    sentence = (
        f"By cohort, C runs from {each.min():.3f} to {each.max():.3f}. The random-effects summary is "
        f"{summary.estimate:.3f} ({summary.lower:.3f} to {summary.upper:.3f}), with I\N{SUPERSCRIPT TWO} = "
        f"{pooled.estimate['i_squared']:.0%}."
    )
    if predicted.upper - predicted.lower > 0.5:  # as wide as the whole range from chance to perfect
        sentence += " These cohorts are too few or too unlike to say what to expect in a further one."
    elif pd.notna(predicted.lower):
        sentence += f" In a further cohort, expect a C between {predicted.lower:.2f} and {predicted.upper:.2f}."
    return [sentence]


def hazard_ratios(tables: Tables) -> list[str]:
    if "hazard_ratios" not in tables:
        return []
    tests, sentences = tables["tests"], []
    drifts = tests[tests["test"] == "proportional_hazards"].set_index("term")["p"]
    for row in tables["hazard_ratios"].itertuples():
        if row.term not in _RATIOS:
            continue
        opening = f"Hazard ratio {_RATIOS[row.term]}"
        if pd.isna(row.hazard_ratio):
            sentences.append(f"{opening}: none, since {row.note}.")
            continue
        sentence = f"{opening}: {row.hazard_ratio:.2f} ({row.lower:.2f} to {row.upper:.2f})."
        if drifts[row.term] < 0.05:
            sentence += f" It seems to change over time (test of proportional hazards, {p_equals(drifts[row.term])})."
        sentences.append(sentence)
    return sentences


def adjustment(tables: Tables, adjusted_for: Sequence[str]) -> list[str]:
    sentences, row = [], adjusted_gene_score(tables)
    if row is not None:
        opening = (
            f"Adjusted for {in_a_row(adjusted_for)}, the hazard ratio for each standard deviation of the gene score"
        )
        if pd.isna(row["hazard_ratio"]):
            sentences.append(f"{opening} cannot be estimated.")
        elif row["cohort"] == POOLED:
            sentences.append(f"{opening} is {_ratio(row)}, pooled {row['note']}.")
        else:
            p = tables["tests"].query("test == 'likelihood_ratio'")["p"].iloc[0]
            gain = tables["gain_in_c"].query("model == 'gain'")["estimate"].iloc[0]
            sentences.append(
                f"{opening} is {_ratio(row)}. Adding it to them changes apparent C by {gain:+z.3f} (likelihood-ratio "
                f"test, {p_equals(p)})."
            )
    if "subgroups" in tables and pd.notna(p := tables["subgroups"]["interaction_p"].iloc[0]):
        differs = "differs" if p < 0.05 else "does not clearly differ"
        variable = tables["subgroups"]["variable"].iloc[0]
        sentences.append(f"The gene score's effect {differs} by {variable} (interaction test, {p_equals(p)}).")
    return sentences


def _ratio(row: pd.Series) -> str:
    return f"{row['hazard_ratio']:.2f} ({row['lower']:.2f} to {row['upper']:.2f})"


def calibration(tables: Tables, origin: Origin) -> list[str]:
    """Whether the survival probabilities hold in a new cohort."""
    rows = tables.get("expected_events", pd.DataFrame(columns=["ratio"])).dropna(subset="ratio")
    if rows.empty:
        return []
    row = rows.iloc[len(rows) // 2]
    comparison = (
        f"it predicts {row.predicted_survival:.0%} {endpoint_name(origin)} at {duration(row.time, origin.time_unit)}, "
        f"where {row.observed_survival:.0%} is seen ({row.observed:.0f} events against {row.expected:.0f} expected)"
    )
    if row.lower <= 1 <= row.upper:
        if row.observed < FEWEST_TO_CALIBRATE or not 0.8 <= row.ratio <= 1.25:
            return [f"The events are too few to tell whether the survival probabilities hold: {comparison}."]
        return [f"The survival probabilities are about right on average: {comparison}."]
    ranks = harrell_rows(tables["validation"]).lower[OURS] > 0.5
    opening = (
        "The ranking carries over, but the probabilities do not" if ranks else "The probabilities do not carry over"
    )
    advice = "For such patients, use the adapted signature (apply --save-adapted), which has their own baseline."
    return [f"{opening}: {comparison}. {advice}"]


def panels(tables: Tables, shortest: int | None) -> list[str]:
    figures = harrell_rows(tables["validation"])
    if shortest is None or SHORTEST not in figures.index or shortest >= len(tables["genes"]):
        return []
    if not figures.lower[OURS] > 0.5:  # any list does as well as one that shows no signal
        return []
    return [
        f"A panel of {counted(shortest, 'gene')} may do about as well: panels shortened in this way reach a "
        f"cross-validated C of {figures.estimate[SHORTEST]:.3f}. --panel {shortest} makes it the signature."
    ]


def stability(tables: Tables) -> list[str]:
    index = tables["validation"].query("metric == 'stability'")["estimate"]
    if index.empty or "genes" not in tables:
        return []
    steady = int((tables["genes"]["frequency"] >= 0.5).sum())
    return [
        f"Stability of the list: {index.iloc[0]:z.2f} (0 is random, 1 always the same); {steady} of its genes came "
        "up in half the folds or more."
    ]


def permutation(shuffles: int, p_values: Mapping[str, float]) -> list[str]:
    if not p_values:
        return []
    sentence = (
        f"Against {counted(shuffles, 'shuffle')} of the genes, p = {p_values['harrell_c']:.3g} for C and "
        f"p = {p_values['log_rank']:.3g} for the risk groups' log-rank statistic."
    )
    if (smallest := 1 / (shuffles + 1)) > 0.05:
        sentence += f" With so few, p cannot fall below {smallest:.3g}."
    return [sentence]


def patients_scored(scores: pd.DataFrame) -> str:
    counts, opening = scores["risk_group"].value_counts(), f"Patients scored: {len(scores):,}"
    if "unknown" not in counts:
        groups = ["high", "middle", "low"] if "middle" in counts else ["high", "low"]
        opening += f" ({in_a_row(f'{counts.get(group, 0):,} {group}' for group in groups)} risk)"
    if len(scores) == 1:
        opening += f", with a risk of {scores['risk'].iloc[0]:+z.2f}"
    return f"{opening}. Each patient's figures are in risk_scores.csv."


def in_test_cohorts(tests: Application) -> list[str]:
    """The main figures of the cohorts marked test, to follow those of the training cohorts."""
    measured = measured_cohorts(tests.tables["by_cohort"], tests.evaluation) if tests.evaluation else []
    opening = f"In {in_a_row(measured or tests.settings.cohorts)}, which had no part in training"
    if tests.evaluation is None:
        return [f"{opening}, the patients were scored."]
    others = adjustment(tests.tables, tests.settings.adjust) + calibration(tests.tables, tests.origin)
    return [f"{opening}: {' '.join(concordance(tests.tables))}", *(f"Test cohorts: {text}" for text in others)]


def classification(tables: Tables) -> list[str]:
    rows, sentences = tables["predictions"], []
    for row in tables["validation"].itertuples() if "validation" in tables else ():
        name = "Selected features" if row.method == OURS else METHOD_NAMES.get(row.method, row.method)
        sentences.append(f"{name}: cross-validated accuracy {row.estimate:.3f} ({row.lower:.3f} to {row.upper:.3f}).")
    apparent = (rows["label"] == rows["apparent_prediction"]).mean()
    return [
        *sentences,
        f"Apparent accuracy is {apparent:.3f}. It is optimistic, since the same rows chose the features.",
    ]
