"""The methods paragraphs on how performance was measured, from the settings that were used."""

from collections.abc import Sequence
from typing import Any

from survsel.errors import counted
from survsel.evaluation.by_cohort import POOLED
from survsel.reporting.findings import METHOD_WORDS
from survsel.reporting.results import Application, Validation, ValidationSettings
from survsel.reporting.selection_methods import BASELINE_WORDS, trained_on
from survsel.reporting.verdicts import Tables
from survsel.reporting.wording import TRANSFORMS, duration, endpoint_name, in_a_row


def splits_in_words(settings: ValidationSettings, stratified_by: str) -> str:
    if settings.scheme == "cohorts":
        return f"leaving out each of the {settings.folds} cohorts in turn"
    if settings.scheme == "given":
        return f"cross-validation over {counted(settings.folds, 'split')} that the analyst specified"
    words = f"{counted(settings.repeats, 'repeat')} of {settings.folds}-fold cross-validation"
    words += f", stratified by {stratified_by}"
    if settings.grouped:
        words += " and with each group of related samples kept together"
    return f"{words} (seed {settings.random_state})" if isinstance(settings.random_state, int) else words


def estimator_in_words(estimator: Any) -> str:
    """An estimator that is not survsel's own, by the names of its classes."""
    if hasattr(estimator, "steps"):
        return f"a pipeline of {in_a_row(type(step).__name__ for _, step in estimator.steps)}"
    return f"the estimator {type(estimator).__name__}"


def how_validated(result: Validation) -> list[str]:
    settings, tables = result.settings, result.tables
    scheme = splits_in_words(settings, "cohort and event" if "cohort" in tables["risk_scores"] else "event")
    sentences = [f"Performance was estimated by {scheme}. Each time, every step was rerun on the training part alone."]
    if settings.scheme == "cohorts":
        sentences.append("The left-out cohort was standardised by its own values, without its outcomes.")
    sentences += _measures(tables, result.origin.time_unit)
    sentences.append(
        "C, the AUC and the Brier score were computed within each held-out part and averaged. Their 95% intervals come "
        "from each patient's influence on the mean, widened because the parts share training patients."
    )
    sentences += _rivals(
        tables, [BASELINE_WORDS.get(settings.built_in.get(name, ""), name) for name in settings.baselines]
    )
    split = "median" if settings.risk_groups == 2 else "tertiles"
    sentences.append(
        "For risk groups and ROC curves, each held-out score was turned into a percentile of the training patients' "
        f"scores, and averaged over any repeats; groups were split at the {split} of that scale."
    )
    if "size_curve" in tables:
        sentences.append("The panel of each size was found and scored within the same splits.")
    if settings.permutations:
        sentences.append(
            f"One-sided p-values come from {counted(settings.permutations, 'permutation')} of the expression profiles "
            "among the patients, each of which reran the whole validation."
        )
    if (tables["validation"]["metric"] == "stability").any():
        sentences.append("The stability of the list across splits is the index of Nogueira et al. 2018.")
    sentences += _pooling(tables, "cross-validated")
    if settings.scheme == "cohorts":
        sentences += _regression(tables, settings.adjust, settings.by)
    return sentences


def training_of(result: Application) -> list[str]:
    """Where the signature comes from."""
    source, sentences = trained_on(result.signature), []
    if source:
        origin = result.signature.origin
        purpose = f" to predict {endpoint_name(origin)}" if origin.endpoint else ""
        sentences.append(f"The signature was trained on {source}{purpose}.")
    if adapted_to := result.signature.provenance.get("adapted_to"):
        sentences.append(
            f"It was later adapted to {in_a_row(adapted_to)}, taking that cohort's scaling where it was rescaled and "
            "its baseline hazard where it had outcomes. The genes' effects were not refitted."
        )
    return sentences


def how_applied(result: Application, tables: Tables) -> list[str]:
    """``tables`` are the result's own or, for test cohorts, those of the whole analysis."""
    settings, signature = result.settings, result.signature
    sentences = ["The signature was applied as it stood, with no refit of its coefficients."]
    if settings.genes_only and signature.terms:
        sentences.append("Only its gene score was used, without the covariates.")
    for name, used in result.adapted.items():
        if lacking := len(signature.genes) - len(used.genes):
            cohort = f"The cohort {name}" if len(result.adapted) > 1 else "The cohort"
            sentences.append(f"{cohort} lacked {lacking} of its genes, and was scored by the others.")
    transform = result.origin.preparation.get("transform")
    if transform in TRANSFORMS and len(settings.cohorts) == 1:
        sentences.append(f"Expression was taken as {TRANSFORMS[transform]}.")
    if settings.within_cohort:
        sentences.append("Genes were standardised by each cohort's own means and standard deviations.")
    elif signature.scaling == "training":
        sentences.append("Genes were standardised by the means and standard deviations stored in the signature.")
    formula = signature.genes_only() if settings.genes_only else signature
    split, cutoffs = ("median", formula.cutoff) if settings.risk_groups == 2 else ("tertiles", formula.tertiles)
    whose = "each cohort's own scores" if cutoffs is None else "the scores on which the signature was fixed"
    sentences.append(f"Risk groups were split at the {split} of {whose}.")
    if result.evaluation is None:
        return sentences
    sentences += _measures(result.tables, result.origin.time_unit)
    if result.evaluation == "apparent":
        return [*sentences, "Some or all of these patients were in training, so the figures are apparent."]
    rows = result.tables["by_cohort"]
    seen = rows["cohort"][(rows["method"] == "survsel") & (rows["evaluation"] == "apparent")].unique()
    if len(seen):
        sentences.append(f"Joint figures leave out {in_a_row(seen)}, where some patients were in training.")
    sentences += _rivals(result.tables, [METHOD_WORDS.get(name, name) for name in settings.rivals])
    if "hazard_ratios" in result.tables:
        sentences.append(
            "Risk groups were compared by the log-rank test. Hazard ratios come from Cox models (Cox 1972) with Wald "
            "intervals, and proportional hazards were tested on Schoenfeld residuals. All intervals are 95%."
        )
    return sentences + _pooling(tables, "external") + _regression(result.tables, settings.adjust, settings.by)


def _measures(tables: Tables, unit: str | None) -> list[str]:
    figures = tables["validation"]
    measured = figures[(figures["method"] == "survsel") & figures["estimate"].notna()]
    horizons = list(measured["time"][measured["metric"] == "auc"])
    sentence = "Discrimination was measured by Harrell's C (Harrell et al. 1982)"
    weighted = []
    if (measured["metric"] == "uno_c").any():
        weighted.append("by Uno's C (Uno et al. 2011)")
    if horizons:
        weighted.append(f"by the cumulative/dynamic AUC at {in_a_row(duration(time, unit) for time in horizons)}")
    sentences = [f"{sentence} and, with weights for censoring, {in_a_row(weighted)}." if weighted else f"{sentence}."]
    if "calibration" in tables:
        sentences.append(
            "Survival probabilities were assessed by the Brier score, by calibration against Kaplan-Meier estimates, "
            "by observed against expected events, and by decision curves (Vickers et al. 2008)."
        )
    return sentences


def _rivals(tables: Tables, rivals: list[str]) -> list[str]:
    if (tables["validation"]["method"] == "clinical").any():
        rivals.append("a Cox model of the covariates alone")
    if not rivals:
        return []
    return [f"On the same patients, paired comparisons were made {in_a_row(f'with {rival}' for rival in rivals)}."]


def _pooling(tables: Tables, evaluation: str) -> list[str]:
    rows = tables.get("by_cohort")
    if rows is None or not ((rows["cohort"] == POOLED) & (rows["evaluation"] == evaluation)).any():
        return []
    return [
        "The cohorts' C (as a logit) and log hazard ratios per standard deviation were pooled by random-effects "
        "meta-analysis (Paule and Mandel 1982), with I\N{SUPERSCRIPT TWO} and, from three cohorts on, a 95% prediction "
        "interval for a new cohort."
    ]


def _regression(tables: Tables, adjust: Sequence[str], by: str | None) -> list[str]:
    sentences = []
    if adjust and "multivariable" in tables:
        sentences.append(
            f"In each cohort, the gene score per standard deviation was entered into Cox models alone and with "
            f"{in_a_row(adjust)}, in the patients with complete values, and its contribution was tested by the "
            "likelihood ratio."
        )
    if by and "subgroups" in tables:
        sentences.append(f"Its interaction with {by} had a likelihood-ratio test.")
    return sentences
