"""How the signature was made, from its own record, and what each step of the search added."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from survsel.cohort.frames import as_names
from survsel.errors import InputError, counted
from survsel.methods.cox_method import CoxMethod
from survsel.methods.selection import LONGEST_LIST
from survsel.model.covariates import is_reference
from survsel.model.signature import Signature
from survsel.reporting import style
from survsel.reporting.closing_sections import optimizer_in_words
from survsel.reporting.finding import Finding, Run, Source, plot_of
from survsel.reporting.page import Plot, Section, Table
from survsel.reporting.style import Axes
from survsel.reporting.wording import BASELINE_WORDS, endpoint_name, in_a_row, number, transform_of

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


@dataclass(eq=False, repr=False)
class Search(Finding):
    """``words`` are the sentences of the methods. The tables are known only where the search ran in this analysis."""

    source = "`validate` or `describe`"
    paragraph = "signature"

    words: list[str]
    history: pd.DataFrame | None = None
    steps: pd.DataFrame | None = None

    @classmethod
    def measure(cls, run: Run) -> Self:
        selector = run.selector
        if run.signature is None:
            return cls(run.origin, run.settings, [f"The model was {_estimator_in_words(selector)}."])
        if not isinstance(selector, CoxMethod):
            return cls(run.origin, run.settings, _training_of(run.signature) + how_selected(run.signature))
        history = selector.search_.history.rename(columns={"n_features": "n_genes"})
        return cls(run.origin, run.settings, how_selected(run.signature, selector.steps_), history, selector.steps_)

    def sections(self) -> list[Section]:
        if self.history is None:
            return []
        if self.steps is None:
            caption = "The search on all samples. A lower loss need not predict better."
            return [Section("The features", plots=[Plot("search", plot_search(self), caption, "history")])]
        caption = "The search on all patients. A better fit need not predict better."
        plot = Plot("search", plot_search(self), caption, "history" if len(self.history) > 1 else "steps")
        return [Section("The genes", plots=[plot], tables=[_steps_table(self.steps)])]

    def methods(self) -> list[str]:
        return self.words


def _estimator_in_words(estimator: Any) -> str:
    """An estimator that is not survsel's own, by the names of its classes."""
    from sklearn.pipeline import Pipeline

    if isinstance(estimator, Pipeline):
        return f"a pipeline of {in_a_row(type(step).__name__ for _, step in estimator.steps)}"
    return f"the estimator {type(estimator).__name__}"


def _training_of(signature: Signature) -> list[str]:
    """Where the signature comes from, as far as it records that."""
    record, origin, sentences = signature.provenance, signature.origin, []
    source = in_a_row(signature.cohorts) if signature.cohorts else origin.name
    if "patients" in record and "events" in record:
        size = f"{counted(record['patients'], 'patient')} with {counted(record['events'], 'event')}"
        source = f"{source} ({size})" if source else size
    if source:
        purpose = f" to predict {endpoint_name(origin)}" if origin.endpoint else ""
        sentences.append(f"The signature was trained on {source}{purpose}.")
    if adapted_to := record.get("adapted_to"):
        sentences.append(
            f"It was later adapted to {in_a_row(adapted_to)}, taking that cohort's scaling where it was rescaled and "
            "its baseline hazard where it had outcomes. The genes' effects were not refitted."
        )
    return sentences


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
    transform = transform_of(signature.preparation)
    opening = f"Expression was taken as {transform}, and each gene was" if transform else "Each gene was"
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
        constants = signature.provenance["tuning"].get("constants", {})
        if len(signature.genes) >= LONGEST_LIST:
            return f"The list reached its limit of {genes}."
        least = f"less than {constants['least_share']:.1%}" if "least_share" in constants else "too little"
        return f"The list stopped at {genes}, since a further gene added {least} to the variance reproduced."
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
    if signature.is_self_normalising:
        sentences.append(
            "The genes were chosen, and their weights on the log values fitted, under the constraint that these sum to "
            "zero (Altenbuchinger et al. 2017), so the score does not depend on a sample's normalisation."
        )
    if kept := [*signature.covariates, *as_names(signature.provenance.get("settings", {}).get("include"))]:
        sentences.append(f"The model kept {in_a_row(kept)} without penalty.")
    if numbers := [term.covariate for term in signature.terms if term.level is None]:
        sentences.append(f"It took {in_a_row(numbers)} as linear.")
    if firsts := [term for term, first in zip(signature.terms, is_reference(signature.terms), strict=True) if first]:
        levels = in_a_row(f"{term.covariate} (reference {term.level})" for term in firsts)
        sentences.append(f"It took {levels} as categorical.")
    strata = [*signature.strata, "cohort"] if signature.cohorts else signature.strata
    if strata:
        sentences.append(f"The likelihood was stratified by {in_a_row(strata)}.")
    if signature.baselines:
        sentences.append("Baseline survival is Breslow's estimate at round times, interpolated between them.")
    if signature.competing_slope is not None:
        sentences.append(
            "Genes were chosen on the cause-specific hazard. Absolute risks combine it with a Cox model of the "
            f"competing event on the gene score{' and the covariates' * bool(signature.terms)}."
        )
    if signature.cutoff is not None:
        sentences.append("The cut-offs are the median and the tertiles of the training risks, and were not tuned.")
    return sentences


def _steps_table(steps: pd.DataFrame) -> Table:
    columns = {
        "Step": steps["step"].str.capitalize(),
        "Genes": steps["n_genes"],
        "Penalised log-likelihood": [number(value, ",.2f") for value in steps["apparent_log_likelihood"]],
        "Gain": [number(value, "z,.2f") for value in steps["gain"]],
    }
    return Table("What each step of the search added to the fit (apparent).", pd.DataFrame(columns), ["Step"], "steps")


@plot_of(Search)
def plot_search(result: Source, ax: Axes | None = None) -> Axes:
    """The best loss so far against evaluations, in the search on all the patients.

    If the search stalled within its first population, there is no curve, and the plot shows each step's gain.
    """
    found = Search.of(result)
    if (history := found.history) is None:
        raise InputError("This plot needs the history of a search, which comes from validate or describe.")
    if len(history) == 1 and found.steps is not None:
        return _plot_steps(found.steps[1:], ax)
    ax = style.new_axes(ax)
    look: Any = {"color": style.BLUE, "linewidth": 1.4, "marker": "o", "markersize": 4, "markevery": [-1]}
    ax.step(history["evaluations"], history["loss"], where="post", **look)
    ax.set_xlim(left=0)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.locator_params(nbins=5)
    return style.labelled(ax, "Convergence of the search", "apparent", "Evaluations", "Best loss (lower is better)")


def _plot_steps(steps: pd.DataFrame, ax: Axes | None) -> Axes:
    ax = style.new_axes(ax, len(steps), per_row=0.3)
    bars = ax.barh(range(len(steps)), steps["gain"], 0.6, color=style.BLUE)
    ax.bar_label(bars, fmt="{:z.2f}", padding=3, fontsize=style.FONT_SIZE - 1)
    ax.margins(x=0.25)
    ax.locator_params(axis="x", nbins=4)
    style.label_rows(ax, list(steps["step"].str.capitalize()))
    return style.labelled(ax, "Steps of the search", "apparent", "Gain in penalised log-likelihood", grid="x")
