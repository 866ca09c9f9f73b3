"""The methods say what was done, in words that can be pasted, and cite what the references list."""

import re
from dataclasses import replace

import pandas as pd
import pytest

from survsel.findings.search import how_selected
from survsel.optimizers import OPTIMIZERS
from survsel.reporting.closing_sections import closing_sections, optimizer_in_words

SAYS = {
    "signal": [
        "1 repeat of 3-fold",
        "3 permutations",
        "population of 6",
        "Tibshirani 1997",
        "do not state",
        "length of 8 genes",
    ],
    "noise": ["Screening kept the 40", "reference model expected", "from the best random starting list"],
    "unlimited": ["\N{GREEK SMALL LETTER LAMDA} = 1.", "had no limit", "was not calibrated"],
    "clinical": ["kept age, stage and g1 without penalty", "stratified by site", "the covariates alone"],
    "covariates": ["AUC at 12 months, 24 months and 36 months", "tertiles", "measured in months"],
    "logged": ["log2(expression + 1)", "overall survival, the time to death", "was not estimated"],
    "cohorts": [
        "east (89 patients",
        "leaving out each of the 3",
        "random-effects",
        "with age and stage",
        "Test cohorts lent",
    ],
    "no outcomes": ["lacked 1 of its genes", "trained on 120 patients", "stored in the signature"],
    "other unit": ["own means and standard deviations"],
    "genes only": ["without the covariates"],
    "published": ["used as written", "log2(expression + 1)", "each cohort's own scores"],
    "version 1": ["181 patients with 105 events", "Version 0.1.0", "The cohort comprised 233 patients"],
    "baseline": ["is a Cox lasso"],
    "foreign": ["a pipeline of StandardScaler and CoxPHSurvivalAnalysis", "3 splits"],
    "knn": ["0.9 times the leave-one-out error rate of a 5-nearest-neighbour", "stratified by class"],
    "compare": ["3 runs", "Cox partial log-likelihood"],
    "reproduce": ["papers' protocol", "Ibrahim et al. 2021"],
}
NEVER_SAYS = {
    "unlimited": "Screening|swap|projection|was calibrated|lasso",
    "published": "ridge|trained on|Breslow",
    "baseline": "aoaga",
    "no outcomes": "own means|Harrell",
    "foreign": "gene",
    "version 1": "reference",
}
_AUTHORS = r"[A-Z]\w+(?:, [A-Z]\w+)?(?: and [A-Z]\w+| et al\.)? (?:19|20)\d\d"


def methods_of(report):
    return report.plain(report.section("Methods"))


@pytest.mark.parametrize("kind", SAYS)
def test_the_methods_follow_the_settings(report_of, kind):
    assert [phrase for phrase in SAYS[kind] if phrase not in methods_of(report_of(kind))] == []


@pytest.mark.parametrize("kind", NEVER_SAYS)
def test_no_step_is_claimed_that_did_not_run(report_of, kind):
    assert not re.search(NEVER_SAYS[kind], methods_of(report_of(kind)))


@pytest.mark.parametrize("kind", SAYS)
def test_every_cited_work_is_in_the_references_and_the_reverse(report_of, kind):
    report = report_of(kind)
    listed = [point for section in report.page.sections if section.heading == "References" for point in section.points]
    assert {re.match(_AUTHORS, point)[0] for point in listed} == set(re.findall(_AUTHORS, methods_of(report)))
    assert not re.search(r"None|True|False|\bnan\b|[][{}']\S*[]}]|multiplied|where not given", methods_of(report))


@pytest.mark.parametrize("name", [name for name in OPTIMIZERS if name != "random"])
def test_each_optimizer_has_a_whole_reference(name):
    _, references, _ = closing_sections([], [[optimizer_in_words(name)]])
    assert [point for point in references.points if not re.search("doi:|Press|Wesley", point)] == []


def test_an_optimizer_that_added_nothing_gets_no_credit(result_of):
    steps = pd.DataFrame({"step": ["no genes", "random start", "local steps", "search"], "gain": [0, 12.5, 3.25, 0]})
    text = " ".join(how_selected(result_of("noise").signature, steps))
    assert "3.25 from local steps on the starting lists and nothing from the optimizer's later proposals" in text


@pytest.mark.parametrize("record", [{}, {"settings": {"optimizer": "aoa"}, "tuning": {}}])
def test_a_signature_that_was_edited_by_hand_claims_no_method(result_of, record):
    [sentence] = how_selected(replace(result_of("noise").signature, provenance=record))
    assert "no full record" in sentence
