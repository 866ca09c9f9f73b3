"""From new cohorts to their patients' risks, each cohort in training's unit and on a checked scale."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from survsel.cohort.chance import evenly
from survsel.cohort.new_cohorts import NewCohort
from survsel.cohort.outcome import Outcome
from survsel.cohort.repeats import find_shared
from survsel.cox.scaling import Scaling
from survsel.errors import InputError, counted, listed
from survsel.evaluation import external
from survsel.evaluation.endpoints import reconcile
from survsel.evaluation.external import Matching, Rival, Scored
from survsel.evaluation.held_out import OURS, given
from survsel.evaluation.patient_tables import stack
from survsel.model.signature import Signature
from survsel.model.tables import formula_tables, scaling_table

COMPARED_GENES = 1000  # enough to recognise a patient on another platform


def in_one_unit(
    cohorts: dict[str, NewCohort], signature: Signature, stated: str | None
) -> tuple[dict[str, NewCohort], str, list[str], list[str]]:
    """The cohorts with their times in training's unit, any doubt about their probabilities, warnings and notes."""
    origins = {name: one.origin.in_unit(stated) for name, one in cohorts.items() if one.outcome is not None}
    unit = next(filter(None, (origin.time_unit for origin in (signature.origin, *origins.values()))), None)
    agreed = {name: reconcile(signature.origin, new, unit, bool(signature.baselines)) for name, new in origins.items()}
    converted = {}
    for name, one in cohorts.items():
        if one.outcome is None:
            origin = replace(one.origin, time_unit=unit, endpoint=signature.origin.endpoint)
            converted[name] = replace(one, origin=origin)
        else:
            outcome = Outcome(one.outcome.event, one.outcome.time * agreed[name].factor)
            converted[name] = replace(one, outcome=outcome, origin=agreed[name].origin)
    doubt = next(filter(None, (one.doubt for one in agreed.values())), "")
    warnings = by_name({name: one.warnings for name, one in agreed.items()})
    if len({origin.endpoint or "os" for origin in origins.values()}) > 1:
        warnings.append("The cohorts do not share one endpoint, so read their figures one by one and not pooled.")
    return converted, doubt, warnings, by_name({name: one.notes for name, one in agreed.items()})


def each_patient_once(cohorts: Mapping[str, NewCohort]) -> dict[str, NewCohort]:
    """The cohorts without the patients whom an earlier one has too, who would count twice in every joint figure."""
    kept = dict(cohorts)
    for first, second in combinations([name for name, one in cohorts.items() if one.outcome is not None], 2):
        earlier, later = kept[first], kept[second]
        common = earlier.frame.columns.intersection(later.frame.columns)
        pairs = find_shared(*_profiles(earlier, common), *_profiles(later, common))
        is_shared = np.isin(np.arange(len(later.frame)), pairs[:, 1])
        if is_shared.all():
            raise InputError(f"Every patient of {second} is in {first} too. Apply the signature to each by itself.")
        if is_shared.any():
            who = f"{counted(is_shared.sum(), 'patient')} ({listed(later.frame.index[is_shared], 5)})"
            later = replace(later, warnings=[*later.warnings, f"Left out {who} whom {first} has too."])
            kept[second] = later.without(is_shared, "Patients who are in another cohort too")
    return kept


def _profiles(cohort: NewCohort, columns: pd.Index) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    outcome = given(cohort.outcome)
    return some_genes(cohort.frame, columns, COMPARED_GENES), outcome.event, outcome.time


def some_genes(frame: pd.DataFrame, columns: pd.Index, most: int) -> pd.DataFrame:
    """An even sample of those columns that hold numbers."""
    return frame[evenly(columns.to_numpy(), most)].select_dtypes("number")


def each_matched(
    signature: Signature, rivals: Mapping[str, Rival], cohorts: Mapping[str, NewCohort], how: Matching
) -> dict[str, Scored]:
    scored = {}
    for name, cohort in cohorts.items():
        try:
            scored[name] = external.matched(signature, rivals, cohort, how)
        except InputError as error:
            raise InputError(f"{name}: {error}" if len(cohorts) > 1 else str(error)) from error
    return scored


def by_name(sentences: Mapping[str, list[str]]) -> list[str]:
    """Each sentence once, with the names of its cohorts unless it holds for them all."""
    cohorts: dict[str, list[str]] = {}
    for name, own in sentences.items():
        for sentence in dict.fromkeys(own):
            cohorts.setdefault(sentence, []).append(name)
    return [text if len(names) == len(sentences) else f"{listed(names)}: {text}" for text, names in cohorts.items()]


def used_formula_tables(formula: Signature, scored: Mapping[str, Scored]) -> dict[str, pd.DataFrame]:
    used = {name: one.ours.signature for name, one in scored.items()}
    if len(used) == 1:
        return formula_tables(*used.values())
    scalings = {name: (own.genes, Scaling(own.centers, own.scales)) for name, own in used.items()}
    return formula_tables(formula) | {"scaling": scaling_table(scalings)}


def risk_scores(scored: Mapping[str, Scored], times: np.ndarray, groups: int) -> tuple[pd.DataFrame, list[str]]:
    tables, notes = [], []
    for name, one in scored.items():
        signature, said = one.ours.signature, external.predict(one.ours, times)
        risk, survival = given(said.risk), given(said.survival)
        table = pd.DataFrame({"sample": one.cohort.frame.index, "risk": risk})
        if len(scored) > 1:
            table.insert(1, "cohort", name)
        if signature.terms:
            table["gene_score"] = said.gene_score
        table["risk_group"], own_cutoff = external.groups_of(signature, risk, groups)
        for time, probabilities in zip(times, survival.T, strict=True):
            table[f"survival_at_{time:g}"] = probabilities
        table["in_training"] = one.seen[OURS]
        if one.cohort.outcome is not None:
            table = table.assign(time=one.outcome.time, event=one.outcome.event.astype(int))
        tables.append(table)
        notes += own_cutoff + _survival_gaps(signature, times[np.isnan(survival).any(axis=0)])
    return stack(tables), list(dict.fromkeys(notes))


def _survival_gaps(signature: Signature, times: np.ndarray) -> list[str]:
    if not len(times):
        return []
    why = "the formula has no baseline hazard"
    if signature.baselines:
        longest = max(baseline.follow_up for baseline in signature.baselines.values())
        why = f"follow-up in training runs from 0 to {longest:g}"
        if times.min() <= longest:
            why = "training lacked their stratum, or did not follow it so long"
    return [f"Some patients' survival at {listed(f'{time:g}' for time in times)} is NA, since {why}."]
