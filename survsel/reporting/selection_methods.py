"""The methods paragraphs on the patients, and on how a signature was made, from its own record."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from survsel.cohort.frames import as_names
from survsel.cohort.origin import Origin
from survsel.errors import counted
from survsel.model.signature import Signature
from survsel.reporting.closing_sections import optimizer_in_words
from survsel.reporting.results import Result
from survsel.reporting.wording import TRANSFORMS, duration, endpoint_name, event_name, in_a_row

BASELINE_WORDS = {
    "lasso": "a Cox lasso (Tibshirani 1997) tuned by five-fold cross-validation",
    "elastic_net": "a Cox elastic net (mixing parameter 0.5) tuned by five-fold cross-validation",
    "univariate": "a ridge Cox model of the genes with the largest univariate score statistics",
    "ridge": "a ridge Cox model of all genes",
    "random": "ridge Cox models of random gene lists of the same size",
}
_SETTINGS = {"optimizer", "n_genes", "penalizer", "refine", "population", "iterations", "calibrate", "ties"}
_TUNING = {"pool_size", "candidates", "median_penalizer"}
_STEPS = {
    "random start": "the best random starting list",
    "local steps": "local steps on the starting lists",
    "search": "the optimizer's later proposals",
    "fill": "filling the list",
    "last swaps": "a last round of swaps",
}
_LAMBDA = "\N{GREEK SMALL LETTER LAMDA}"


def patients(result: Result) -> list[str]:
    """Who was analysed, for which endpoint, and for how long they were followed."""
    scores, origin = result.tables["risk_scores"], result.origin
    if "cohort" in scores and scores["cohort"].nunique() > 1:
        each = [f"{name} ({_size(rows)})" for name, rows in scores.groupby("cohort", sort=False)]
        sentences = [f"The analysis included {len(each)} cohorts: {in_a_row(each)}."]
    else:
        sentences = [f"The cohort{f' ({origin.name})' if origin.name else ''} comprised {_size(scores)}."]
    if "event" not in scores:
        return sentences
    sentences.append(endpoint(origin))
    if "characteristics" in result.tables:
        rows = result.tables["characteristics"]
        median = rows["value"][(rows["variable"] == "follow_up") & (rows["risk_group"] == "all")].iloc[0]
        if pd.notna(median):
            rounded = float(f"{median:.3g}")
            length = duration(rounded, origin.time_unit) if origin.time_unit else f"{rounded:g}"
            sentences.append(f"Median follow-up, by the reverse Kaplan-Meier method, was {length}.")
    return sentences


def _size(scores: pd.DataFrame) -> str:
    if "event" not in scores or scores["event"].isna().all():
        return f"{counted(len(scores), 'patient')} without outcomes"
    return f"{counted(len(scores), 'patient')} with {counted(int(scores['event'].sum()), 'event')}"


def endpoint(origin: Origin) -> str:
    unit = f"in {origin.time_unit}" if origin.time_unit else "in a unit that the data do not state"
    if origin.endpoint:
        return f"The endpoint was {endpoint_name(origin)}, the time to {event_name(origin)}, measured {unit}."
    columns = f" in the columns {in_a_row(origin.outcome_columns)}" if origin.outcome_columns else ""
    return f"The endpoint was the time to the event recorded{columns or ' in the data'}, measured {unit}."


def trained_on(signature: Signature) -> str:
    """Such as ``chop (181 patients with 105 events)``, as far as the signature records it; else empty."""
    record, name = signature.provenance, in_a_row(signature.cohorts) if signature.cohorts else signature.origin.name
    if "patients" not in record or "events" not in record:
        return name
    size = f"{counted(record['patients'], 'patient')} with {counted(record['events'], 'event')}"
    return f"{name} ({size})" if name else size


def how_selected(signature: Signature, steps: pd.DataFrame | None = None) -> list[str]:
    """How the genes and coefficients were found. ``steps`` says what each step of the search added."""
    record, genes = signature.provenance, counted(len(signature.genes), "gene")
    settings, tuning = record.get("settings", {}), record.get("tuning", {})
    if record.get("method") in BASELINE_WORDS:
        fitted = f"The signature of {genes} is {BASELINE_WORDS[record['method']]}."
        return [fitted, *_preparation(signature), *_model(signature)]
    if signature.scaling == "as written":
        return [f"The signature is a given formula of {genes}, whose coefficients were used as written."]
    if not (settings.keys() >= _SETTINGS and tuning.keys() >= _TUNING):
        return [f"The signature has {genes}. It carries no full record of how they were chosen."]
    if "signal" in tuning:  # only 0.1.0 recorded this
        chosen = [
            f"Version 0.1.0 of survsel chose {genes} from {tuning['pool_size']:,} screened candidates by a "
            f"ridge-penalised Cox partial likelihood (Cox 1972; median penalizer {tuning['median_penalizer']:.3g}).",
            *_search(settings),
        ]
    else:
        chosen = [*_screening(settings, tuning), *_objective(settings, tuning), _length(signature, settings)]
        chosen += [*_search(settings), *_gains(steps), _calibration(settings)]
    final = "The reported coefficients are the final ones, and need no further factor."
    return [*_preparation(signature), *chosen, final, *_model(signature)]


def _preparation(signature: Signature) -> list[str]:
    transform = signature.preparation.get("transform", "none")
    opening = (
        "Each gene was" if transform == "none" else f"Expression was taken as {TRANSFORMS[transform]}, and each gene"
    )
    if signature.cohorts or signature.scaling == "cohort":
        return [
            f"{opening} standardised within its cohort, which uses no outcomes. A missing value, or a gene that a "
            "cohort did not measure, took the cohort's mean."
        ]
    return [f"{opening} standardised by its training mean and standard deviation. A missing value took the mean."]


def _screening(settings: Mapping[str, Any], tuning: Mapping[str, Any]) -> list[str]:
    sentences = []
    if settings.get("candidates"):
        sentences.append("The candidates were restricted to a list given beforehand.")
    if settings.get("filter_p"):
        sentences.append(f"Only genes with p < {settings['filter_p']:g} in a univariate Cox score test were eligible.")
    sentences.append(
        f"A Bayesian Cox model (Cox 1972) of all {counted(tuning['candidates'], 'candidate gene')} served as the "
        "reference: every gene had a small effect, whose scale was estimated by marginal likelihood, and any gene "
        "could have a strong effect besides."
    )
    if tuning["pool_size"] < tuning["candidates"]:
        sentences.append(
            f"Screening kept the {tuning['pool_size']:,} genes that, in forward selection, best reproduced the "
            "reference model's risk score."
        )
    return sentences


def _objective(settings: Mapping[str, Any], tuning: Mapping[str, Any]) -> list[str]:
    ties, penalty = str(settings["ties"]).capitalize(), f"{tuning['median_penalizer']:.3g}"
    aim = f"list was chosen to maximise a ridge-penalised Cox partial likelihood, with {ties}'s rule for ties"
    form = f"The penalty on a coefficient was {_LAMBDA} times its square times half the number of patients"
    if settings["penalizer"] != "auto":
        return [f"The {aim}.", f"{form}, with {_LAMBDA} = {penalty}."]
    return [
        f"Following projection predictive selection (Piironen et al. 2020), the {aim}, in which each patient's event "
        "was replaced by the number of events that the reference model expected.",
        f"{form}; {_LAMBDA} (median {penalty}) was larger for genes of low variance, and smaller for genes with a "
        "probable strong effect.",
    ]


def _length(signature: Signature, settings: Mapping[str, Any]) -> str:
    genes = counted(len(signature.genes), "gene")
    if settings["n_genes"] is None:
        return f"The length had no limit, but the share of genes kept was added to the loss; the list has {genes}."
    if settings.get("panel") == "shortest":
        return f"The list is the shortest panel that reproduced the reference about as well as the longest: {genes}."
    if settings["n_genes"] == "auto" and settings.get("panel") is None:
        share = signature.provenance["tuning"].get("constants", {}).get("least_share")
        least = "too little" if share is None else f"under {share:.1%}"
        return (
            f"The length of the list, {genes}, was the size limit or that beyond which a further gene added "
            f"{least} to the variance reproduced."
        )
    return f"The length of {genes} was specified by the analyst."


def _search(settings: Mapping[str, Any]) -> list[str]:
    budget = f"a population of {settings['population']} and at most {counted(settings['iterations'], 'iteration')}"
    sentences = [f"Lists were proposed by {optimizer_in_words(settings['optimizer'])}, with {budget}."]
    if settings["refine"] and settings["n_genes"] is not None:
        sentences.append("They were improved by local steps that add and swap genes, until that no longer helped.")
    return sentences


def _gains(steps: pd.DataFrame | None) -> list[str]:
    """Each step's credit. One that added nothing is said to."""
    if steps is None:
        return []
    credits = [
        f"{'nothing' if abs(gain) < 0.005 else f'{gain:.2f}'} from {_STEPS[step]}"
        for step, gain in zip(steps["step"], steps["gain"], strict=True)
        if step in _STEPS
    ]
    return [f"In penalised log-likelihood, the search gained {in_a_row(credits)}."]


def _calibration(settings: Mapping[str, Any]) -> str:
    if settings["n_genes"] is None or not settings["calibrate"]:
        return "The size of the coefficients was not calibrated."
    return (
        "The gene score was calibrated to the slope that the reference model implies for new patients, with further "
        "shrinkage if the evidence for any effect was weak."
    )


def _model(signature: Signature) -> list[str]:
    sentences = []
    if kept := [*signature.covariates, *as_names(signature.provenance.get("settings", {}).get("include"))]:
        sentences.append(f"The model kept {in_a_row(kept)} without penalty.")
    strata = [*signature.strata, "cohort"] if signature.cohorts else signature.strata
    if strata:
        sentences.append(f"The likelihood was stratified by {in_a_row(strata)}.")
    if signature.baselines:
        sentences.append("Baseline survival is Breslow's estimate.")
    return sentences
