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
_NEEDED = {"optimizer", "n_genes", "penalizer", "refine", "population", "iterations", "calibrate", "ties"}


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
    if not settings.keys() >= _NEEDED or not {"pool_size", "candidates"} <= tuning.keys():
        if signature.scaling == "as written":
            return [f"The signature is a given formula of {genes}, whose coefficients were used as written."]
        return [f"The signature has {genes}. It carries no record of how they were chosen."]
    return [
        *_preparation(signature),
        *_screening(settings, tuning),
        *_search(signature, settings, tuning),
        *_coefficients(signature, settings, tuning),
        *_model(signature),
    ]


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
    if tuning["pool_size"] < tuning["candidates"]:
        sentences.append(f"Screening kept {tuning['pool_size']:,} of the {tuning['candidates']:,} candidate genes.")
    return sentences


def _search(signature: Signature, settings: Mapping[str, Any], tuning: Mapping[str, Any]) -> list[str]:
    return [
        f"A list of {counted(len(signature.genes), 'gene')} was chosen to maximise a ridge-penalised Cox partial "
        f"likelihood (Cox 1972), with {settings['ties'].capitalize()}'s rule for ties.",
        f"Subsets were searched with {optimizer_in_words(settings['optimizer'])}, using a population of "
        f"{settings['population']} for {counted(settings['iterations'], 'iteration')}.",
    ]


def _coefficients(signature: Signature, settings: Mapping[str, Any], tuning: Mapping[str, Any]) -> list[str]:
    if settings["n_genes"] is None or not settings["calibrate"] or "slope" not in signature.provenance:
        return ["The size of the coefficients was not calibrated."]
    return [
        "The overall size of the coefficients was calibrated on patients held out in inner folds. The reported "
        "coefficients are the final ones, and need no further factor."
    ]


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
