"""`describe`: the tables of a fitted selector, in which nothing is held out."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from survsel.analysis.application import apply
from survsel.analysis.conclusion import conclude, next_step, tables_of, with_tests
from survsel.cohort.cohort import Cohort
from survsel.cohort.dataset import Dataset
from survsel.cohort.intake import training_cohort
from survsel.cox.scaling import Scaling
from survsel.errors import InputError, listed
from survsel.evaluation.assessment import as_horizons
from survsel.evaluation.held_out import given
from survsel.findings.formula import scaling_table
from survsel.findings.risks import Risks
from survsel.methods.cox_method import CoxMethod
from survsel.methods.knowledge import GeneSets, as_gene_sets
from survsel.methods.training import Training
from survsel.model.covariates import unseen_levels
from survsel.model.signature import Signature
from survsel.model.survival import require_risk_groups
from survsel.reporting.finding import Run, Settings
from survsel.reporting.results import Selection
from survsel.reporting.wording import in_a_row

Fitted = TypeVar("Fitted", bound=Selection)


def describe(selector: Any, X: Any, y: Any = None, *, risk_groups: int = 2, gene_sets: GeneSets = None) -> Selection:
    """The tables of a selection that was not validated.

    Parameters
    ----------
    selector : CoxSelector or KNNSelector
        Fitted.
    X
        The patients that it was fitted on.
    y
        Their outcome. A Dataset brings its own.
    risk_groups : {2, 3}
        Split the patients at the median of the training risks, or at their tertiles.
    gene_sets : path of a GMT file, "hallmark", or dict of lists of genes, optional
        Pathways to test against the outcome, and to compare with the score.

    Returns
    -------
    Selection
        The genes, the risks and the panels, with no held-out figures.

    Examples
    --------
    >>> from data_loaders import load
    >>> from survsel import CoxSelector
    >>> data = load("nsbcd")
    >>> result = describe(CoxSelector(n_genes=5).fit(data.X, data.y), data.X, data.y)
    >>> len(result.tables["genes"])
    5
    """
    if is_classifier(selector):
        from survsel.analysis.classification import describe_classifier

        return describe_classifier(selector, X, y)
    if not isinstance(selector, CoxMethod) or "signature_" not in vars(selector):
        raise InputError(f"describe takes a fitted CoxSelector or KNNSelector, not {selector!r}.")
    cohort = training_cohort(X, y, selector.roles())
    times = as_horizons(None, cohort.outcome, cohort.origin.time_unit).tolist()
    settings = Settings(times=times, risk_groups=require_risk_groups(risk_groups), cohorts=cohort.studies)
    run = fitted_run(selector, selector.prepare(cohort), cohort, settings, as_gene_sets(gene_sets, cohort))
    return with_test_cohorts(Selection(**concluded(run)), X, risk_groups=risk_groups)


def is_classifier(selector: Any) -> bool:
    if isinstance(selector, CoxMethod):  # which spares the commands the import of scikit-learn
        return False
    from survsel.methods.knn_selector import KNNSelector

    return isinstance(selector, KNNSelector)


def fitted_run(
    selector: Any, training: Training, cohort: Cohort, settings: Settings, sets: dict[str, list[str]]
) -> Run:
    """What is known once a selector is fitted. ``cohort`` holds the patients of ``training`` in the user's order."""
    scores, account = pd.DataFrame({"sample": cohort.ids}), cohort.account
    if cohort.roles.cohort:
        scores["cohort"] = cohort.study
    run = Run(
        origin=cohort.origin, settings=settings, scores=scores, selector=selector, cohort=cohort, training=training
    )
    run.warnings, run.notes, run.gene_sets = list(account.warnings), list(account.notes), sets
    if isinstance(selector, CoxMethod):
        signature = run.signature = selector.signature_
        frame = pd.concat([cohort.clinical[cohort.roles.clinical], cohort.table(signature.genes)], axis=1)
        scores["risk"] = signature.predict(frame)
        if signature.terms:
            scores["gene_score"] = signature.gene_score(frame)
        scores["risk_group"] = signature.group_of(scores["risk"], settings.risk_groups)
        run.genes = signature.gene_table().assign(frequency=np.nan)
        run.notes += selector.notes_
    run.scores = scores.assign(**cohort.outcome.as_columns())
    return run


def concluded(run: Run) -> dict[str, Any]:
    """The fields of a `Selection`."""
    fields = conclude(run) | {"selector": run.selector}
    if isinstance(run.selector, CoxMethod):
        fields["advice"] = next_step(fields["verdict"], is_external=False)
        fields["freeze_panel"] = partial(run.selector.panel_signature, given(run.cohort))
    return fields


def with_test_cohorts(result: Fitted, data: Any, **settings: Any) -> Fitted:
    """The result, with its signature and baselines applied to those of the data's cohorts that are marked test."""
    if not isinstance(data, Dataset) or not data.tests or result.signature is None:
        return result
    cohorts = {name: data.cohorts[name] for name in data.tests}
    rivals = result.baselines | settings.pop("rivals", {})
    obstacle = _clinical_obstacle(result.signature, cohorts)
    warnings = [f"{obstacle}, so they were scored by the genes alone."] if obstacle else []
    settings |= {"drop_shared": True, "allow_missing": True, "genes_only": bool(obstacle)}
    try:
        tests = apply(result.signature, cohorts, rivals=rivals, **settings)
    except InputError as error:
        raise InputError(
            f"The test cohorts ({listed(cohorts)}) cannot be scored as they are. Correct them, or select without them "
            f"and then use `apply`, which says: {error}"
        ) from error
    evidence, joinable = list(result.evidence), [one for one in tests.evidence if one.joined(one) is not None]
    for theirs in joinable:
        ours = next((one for one in evidence if type(one) is type(theirs)), None)
        evidence = (
            [*evidence, theirs]
            if ours is None
            else [given(ours.joined(theirs)) if one is ours else one for one in evidence]
        )
    # The formula is the same, but for each test cohort's scaling.
    used = {name: (own.genes, Scaling(own.centers, own.scales)) for name, own in tests.adapted.items()}
    own = tests.tables | {"scaling": scaling_table(used)}
    shared = {"genes", "covariates", "baseline_survival", "prior", *tables_of(joinable)} - {"tests"}
    verdict, names = with_tests(result.verdict, tests.verdict), in_a_row(tests.settings.cohorts)
    warnings += [text for text in tests.warnings if text not in result.warnings]
    counts = Risks.of(tests).highlights()  # they name the file of `apply`, not that of a test cohort
    return replace(
        result,
        verdict=verdict,
        tables=result.tables | tables_of(evidence) | {f"test_{name}": own[name] for name in own if name not in shared},
        evidence=evidence,
        tests=tests,
        warnings=result.warnings + [f"Test cohorts: {text}" for text in warnings],
        findings=result.findings + [f"In {names}: {text}" for text in tests.findings],
        highlights=result.highlights + [f"In {names}: {text}" for text in tests.highlights if text not in counts],
        notes=list(dict.fromkeys(result.notes + tests.notes)),
        advice=next_step(verdict, is_external=tests.evaluation is not None),
    )


def _clinical_obstacle(signature: Signature, cohorts: Mapping[str, Any]) -> str:
    """Why the signature's covariates and strata cannot be used in all these data sets; empty if they can."""
    needed = [*signature.covariates, *signature.strata]
    if lacking := [name for name in needed if not all(name in data.clinical for data in cohorts.values())]:
        return f"not all of them have {listed(lacking)}"
    for name, data in cohorts.items():
        if phrase := unseen_levels(data.clinical, signature.terms):
            return f"in {name}, the {phrase}"
    return ""
