"""`describe`: the tables of a fitted selector, in which nothing is held out."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from survsel.analysis.application import apply
from survsel.cohort.cohort import Cohort
from survsel.cohort.frames import is_dataset
from survsel.cohort.intake import checked_cohort
from survsel.cox.scaling import Scaling
from survsel.errors import InputError, listed
from survsel.evaluation.evidence import as_horizons
from survsel.evaluation.patient_tables import Tables, exclusion_table, stack
from survsel.methods.cox_method import CoxMethod
from survsel.methods.substitutes import substitutes
from survsel.methods.training import GeneScore, Training
from survsel.model.covariates import unseen_levels
from survsel.model.signature import Signature, require_risk_groups
from survsel.model.tables import formula_tables, nomogram_table, scaling_table
from survsel.reporting import findings, verdicts
from survsel.reporting.results import Selection


def describe(selector: Any, X: Any, y: Any = None, *, risk_groups: int = 2) -> Selection:
    """The tables of a selection that was not validated.

    Parameters
    ----------
    selector : CoxSelector or KNNSelector
        Fitted.
    X, y
        The data that it was fitted on.
    risk_groups : {2, 3}

    Returns
    -------
    Selection

    Examples
    --------
    >>> from data_loaders import load
    >>> from survsel import CoxSelector
    >>> data = load("nsbcd")
    >>> result = describe(CoxSelector(n_genes=5).fit(data.X, data.y), data.X, data.y)
    >>> len(result.tables["genes"])
    5
    """
    if hasattr(selector, "features_"):
        from survsel.analysis.classification import describe_classifier

        return describe_classifier(selector, X, y)
    if not isinstance(selector, CoxMethod) or not hasattr(selector, "signature_"):
        raise InputError(f"describe takes a fitted CoxSelector or KNNSelector, not {selector!r}.")
    cohort = checked_cohort(X, y, selector.roles()).once()
    result = described(selector, selector.prepare(cohort), cohort, require_risk_groups(risk_groups))
    return with_test_cohorts(result, X, risk_groups=risk_groups)


def described(
    selector: CoxMethod, training: Training, cohort: Cohort, risk_groups: int, horizons: np.ndarray | None = None
) -> Selection:
    """``cohort`` holds the patients of ``training`` in the user's order."""
    signature, outcome = selector.signature_, cohort.outcome
    frame = pd.concat([cohort.clinical[cohort.roles.clinical], cohort.table(signature.genes)], axis=1)
    scores = patient_table(cohort)
    scores.insert(scores.columns.get_loc("time"), "risk", signature.predict(frame))
    if signature.terms:
        scores.insert(scores.columns.get_loc("time"), "gene_score", signature.gene_score(frame))
    scores.insert(scores.columns.get_loc("time"), "risk_group", signature.group_of(scores["risk"], risk_groups))
    # Several cohorts have no one scale, so their genes are given as the model sees them: standardised.
    modelled = frame.fillna(dict(zip(signature.genes, signature.centers, strict=True)))
    if signature.cohorts:
        modelled[signature.genes] = signature.standardised(frame)
    follow_up = scores[["sample", "time", "event"]]
    tables = formula_tables(signature) | {
        "risk_scores": scores,
        "model_data": pd.concat([follow_up, modelled.reset_index(drop=True)], axis=1),
        "history": selector.search_.history.rename(columns={"n_features": "n_genes"}),
        "steps": selector.steps_,
        "exclusions": exclusion_table([cohort.origin], len(cohort)),
    }
    tables["genes"]["frequency"] = np.nan
    if selector.panels_:
        tables["panels"] = _panel_table(selector, training)
        chosen = _panel_score(selector, training, len(signature.genes))
        tables["substitutes"] = substitutes(selector.projection(training), chosen.genes)
    if signature.terms:
        horizons = as_horizons(horizons, outcome, cohort.origin.time_unit)
        tables["nomogram"] = nomogram_table(signature, frame, horizons)
    return Selection(
        verdict=verdicts.NOT_VALIDATED,
        tables=tables,
        origin=cohort.origin,
        signature=signature,
        warnings=verdicts.data_warnings(cohort.origin) + cohort.warnings,
        notes=[note for note in selector.notes_ if note not in cohort.warnings],
        advice=verdicts.next_step(verdicts.NOT_VALIDATED, is_external=False),
        selector=selector,
        freeze_panel=partial(_freeze_panel, selector, cohort),
    )


def patient_table(cohort: Cohort) -> pd.DataFrame:
    table = pd.DataFrame({"sample": cohort.ids, "time": cohort.outcome.time, "event": cohort.outcome.event.astype(int)})
    if cohort.roles.cohort:
        table.insert(1, "cohort", cohort.study)
    return table


def _panel_score(selector: CoxMethod, training: Training, size: int) -> GeneScore:
    panel, cohort = selector.panels_[size], training.cohort
    return GeneScore(cohort.candidates.searchsorted(cohort.genes.get_indexer(panel.index)), panel.to_numpy())


def _freeze_panel(selector: CoxMethod, cohort: Cohort, size: int) -> Signature:
    training = selector.prepare(cohort)
    return selector.signature_of(training, _panel_score(selector, training, size))


def _panel_table(selector: CoxMethod, training: Training) -> pd.DataFrame:
    rows = []
    for size in selector.panels_:
        score = _panel_score(selector, training, size)
        values, scalings = training.standardised(training.columns_of(score))
        center, scale = scalings.get("", (np.zeros(size), np.ones(size)))
        formula = zip(training.genes_of(score), training.complete(score, values)[0], center, scale, strict=True)
        rows += [(size, *gene, np.nan, size == selector.shortest_panel_) for gene in formula]
    return pd.DataFrame(rows, columns=["n_genes", "gene", "coefficient", "center", "scale", "frequency", "recommended"])


def with_test_cohorts(result: Selection, data: Any, **settings: Any) -> Selection:
    """The result, with its signature and baselines applied to those of the data's cohorts that are marked test."""
    if not is_dataset(data) or not data.tests or result.signature is None:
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
    warnings += [text for text in tests.warnings if text not in result.warnings]
    verdict = verdicts.with_tests(result.verdict, tests.verdict)
    tables: Tables = result.tables | {f"test_{name}": table for name, table in tests.tables.items()}
    for name in ("by_cohort", "univariable", "multivariable", "gain_in_c"):
        if name in tests.tables:
            tables[name] = stack([result.tables.get(name, pd.DataFrame()), tables.pop(f"test_{name}")])
    for name in ("genes", "covariates", "baseline_survival"):  # the formula is the same, and its scaling has a table
        tables.pop(f"test_{name}", None)
    used = tests.adapted.items()
    tables["test_scaling"] = scaling_table({name: (own.genes, Scaling(own.centers, own.scales)) for name, own in used})
    return replace(
        result,
        tables=tables,
        tests=tests,
        warnings=result.warnings + [f"Test cohorts: {text}" for text in warnings],
        verdict=verdict,
        findings=result.findings + findings.in_test_cohorts(tests),
        notes=list(dict.fromkeys(result.notes + tests.notes)),
        advice=verdicts.next_step(verdict, is_external=tests.evaluation is not None),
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
