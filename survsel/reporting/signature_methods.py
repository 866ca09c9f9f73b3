"""The methods paragraph of a signature, from the settings that were used."""

from typing import Any

from survsel.cohort.frames import as_names
from survsel.errors import counted, listed
from survsel.model.signature import Signature
from survsel.reporting.findings import METHOD_WORDS
from survsel.reporting.provenance import optimizer_in_words
from survsel.reporting.results import Application

_MEASURES = (
    "Discrimination was measured by Harrell's C (Harrell et al. 1982), Uno's C (Uno et al. 2011) and the "
    "cumulative/dynamic AUC, and the accuracy of survival probabilities by the Brier score; all but the first are "
    "weighted for censoring."
)


def how_selected(signature: Signature) -> list[str]:
    """Nothing for a signature with no record of a search, such as a baseline's."""
    record = signature.provenance
    if "tuning" not in record or "settings" not in record:
        return []
    settings, tuning = record["settings"], record["tuning"]
    sentences = [
        f"A list of {counted(len(signature.genes), 'gene')} was selected in {record['patients']:,} patients with "
        f"{counted(record['events'], 'event')}, by maximising a ridge-penalised Cox partial likelihood (Cox 1972) with "
        f"{settings['ties'].capitalize()}'s rule for ties."
    ]
    if (transform := signature.preparation.get("transform", "none")) != "none":
        sentences.append(f"Expression was transformed on reading ({transform}).")
    sentences.append("Genes were standardised, and any missing value took the training mean.")
    if kept := [*signature.covariates, *as_names(settings["include"])]:
        sentences.append(f"The model kept {listed(kept, 30)} without penalty.")
    if signature.strata:
        sentences.append(f"The baseline hazard was stratified by {listed(signature.strata)}.")
    if tuning["signal"] != "not tuned":
        sentences.append(
            "To settle the length of the list, the penalty and the screen, where not given, the evidence for a few "
            f"strong genes was weighed against that for many weak ones; the settings for {tuning['signal']} were used."
        )
    if tuning["pool_size"] < tuning["candidates"]:
        sentences.append(f"Screening kept {tuning['pool_size']:,} of the {tuning['candidates']:,} candidate genes.")
    is_limited = settings["n_genes"] is not None
    sentences.append(
        f"Subsets were searched with {optimizer_in_words(settings['optimizer'])}, using a population of "
        f"{settings['population']} for {counted(settings['iterations'], 'iteration')}"
        + (", and genes were then swapped until no swap helped." if is_limited and settings["refine"] else ".")
    )
    if tuning["signal"] == "many weak genes" and is_limited and settings["penalizer"] == "auto":
        sentences.append("The coefficients were fitted to reproduce the scores of a ridge Cox model of all genes.")
    if is_limited and settings["calibrate"]:
        sentences.append(
            f"The gene score was multiplied by {record['slope']:.3g}, its slope in inner held-out folds, shrunk for "
            "noise and kept above a small positive floor."
        )
    return sentences


def how_validated(settings: dict[str, Any], has_covariates: bool) -> list[str]:
    sentences = [
        f"Performance was estimated by {counted(settings['repeats'], 'repeat')} of {settings['folds']}-fold "
        "cross-validation, stratified by event, in which every step from standardisation on was rerun on the training "
        "patients alone.",
        _MEASURES,
        "Measures were computed within each fold and averaged. Their 95% intervals come from each patient's influence "
        "on the mean, widened because folds share training patients.",
    ]
    if rivals := [METHOD_WORDS.get(name, name) for name in [*settings["baselines"], *["clinical"] * has_covariates]]:
        sentences.append(f"On the same folds the selection was compared with {_in_a_row(rivals)}.")
    if {"lasso", "elastic_net"} & set(settings["baselines"]):
        sentences.append("L1 penalties were fitted with scikit-survival (Pölsterl 2020) and tuned in inner folds.")
    sentences.append("A patient was called high-risk if the mean held-out percentile of their score was above 50.")
    if settings["permutations"]:
        sentences.append(
            f"One-sided p-values come from {counted(settings['permutations'], 'permutation')} of the expression "
            "profiles among the patients, each of which reran the whole cross-validation."
        )
    return [*sentences, "The stability of the list across folds is the index of Nogueira et al. 2018."]


def how_applied(result: Application) -> list[str]:
    patients, evaluation = len(result.tables["risk_scores"]), result.evaluation
    sentences = [
        f"The frozen signature was applied to {counted(patients, 'patient')} with no refit, and risk groups were split "
        "at the median risk of the training patients."
    ]
    used, trained = result.tables["genes"].set_index("gene"), result.signature.gene_table().set_index("gene")
    if lacking := len(trained) - len(used):
        sentences.append(f"The cohort lacked {lacking} of its genes, which were left out.")
    if not used["center"].equals(trained["center"][used.index]):
        sentences.append("Genes were standardised by this cohort's own means and spreads.")
    if evaluation == "apparent":
        return [*sentences, _MEASURES, "Some or all of these patients were in training, so the figures are apparent."]
    tests = "Groups were compared by the log-rank test, and hazard ratios come from Cox models. Intervals are 95%."
    return [*sentences, _MEASURES, tests] if evaluation else sentences


def _in_a_row(phrases: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
