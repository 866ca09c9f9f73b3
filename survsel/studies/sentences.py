"""What a study found and how, in words, for the terminal, the notebook and the report alike."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from survsel.errors import counted, listed
from survsel.studies.ranks import LEVEL
from survsel.studies.tables import ALL_DATASETS
from survsel.studies.trials import CONTROL, size_limit

FEWEST_BLOCKS = 6  # with five, one of two equal optimizers wins them all once in 16 studies
_SKILLS = {"fitness": "Searching (apparent fitness)", "score": "Predicting (held-out score)"}


def verdict(ranks: pd.DataFrame, tests: pd.DataFrame) -> str:
    """From the tables ranks and friedman of one scope: who leads, and whom it beats by Nemenyi's test."""
    if tests.empty:
        return (
            "There are too few runs to rank the optimizers: in one run, luck decides. "
            f"Repeat the study with at least {FEWEST_BLOCKS} runs."
        )
    sentences, is_decided = [], False
    for test in tests[tests["measure"].isin(_SKILLS)].itertuples():
        order = ranks[ranks["measure"] == test.measure].set_index("optimizer")["mean_rank"].sort_values(kind="stable")
        gaps = order.rename({CONTROL: "random search"}) - order.min()
        leaders, beaten = gaps.index[gaps == 0], gaps.index[gaps >= test.critical_difference]
        # For two optimizers and few blocks, the tests' approximations promise more than the sign test allows.
        counts = len(beaten) and test.p_value < LEVEL and (len(gaps) > 2 or test.blocks >= FEWEST_BLOCKS)
        lead = f"{leaders[0]} leads" if len(leaders) == 1 else f"{' and '.join(leaders)} share the lead"
        if len(leaders) == len(gaps):
            outcome = "the optimizers are level"
        elif not counts:
            outcome = f"{lead}, but by no more than chance could give"
        elif len(leaders) + len(beaten) == len(gaps):
            outcome = f"{lead}, clearly ahead of {listed(beaten)}"
        else:
            outcome = f"{lead}, clearly ahead of {listed(beaten)} but not of the rest"
        sentences.append(f"{_SKILLS[test.measure]}: {outcome}.")
        is_decided = is_decided or bool(counts)
    blocks, unit = tests["blocks"].max(), _block(tests)
    if not is_decided and blocks < FEWEST_BLOCKS:
        sentences.append(
            f"{counted(blocks, unit)} are too few to tell: one optimizer can beat another in all of them by luck. "
            f"Use at least {FEWEST_BLOCKS}."
        )
        if unit != "run":
            sentences.append("The table friedman also tests each data set on its own runs.")
    return " ".join(sentences)


def _block(tests: pd.DataFrame) -> str:
    return "data set" if ALL_DATASETS in set(tests["dataset"]) else "run"


def rank_tests(tests: pd.DataFrame, score_name: str) -> list[str]:
    """The rows of the table friedman for fitness and score."""
    return [
        f"{'Fitness' if test.measure == 'fitness' else score_name}: Friedman p = {test.p_value:.2g} over "
        f"{counted(test.blocks, _block(tests))}; mean ranks must differ by {test.critical_difference:.2f} to count."
        for test in tests[tests["measure"].isin(_SKILLS)].itertuples()
    ]


def without_selection(summary: pd.DataFrame) -> list[str]:
    """How keeping every feature fares, where that was measured."""
    score, fitness = summary[["score_all_features", "fitness_all_features"]].mean(skipna=False)
    if pd.isna(score):
        return []
    searched = "" if pd.isna(fitness) else f", and has a fitness of {fitness:.4f}"
    return [f"Every feature, with no selection, scores {score:.3f} on the same test rows{searched}."]


def method(settings: Mapping[str, Any], metrics: set[str], has_ranks: bool) -> str:
    """The paragraph of a study with these settings, whose runs were scored by these metrics."""
    iterations = settings["iterations"]
    budget = counted(iterations, "iteration") if iterations else counted(settings["max_evaluations"], "evaluation")
    sentences = [
        f"In each run, {settings['test_share']:.0%} of the rows were set aside as test rows, in one stratified split "
        f"that all optimizers shared. Each optimizer had a population of {settings['population']} and {budget}, with "
        "no screening or refinement."
    ]
    if "held_out_c" in metrics:
        sentences.append(_cox_fitness(settings))
    if "held_out_accuracy" in metrics:
        sentences.append(_knn_fitness(settings))
    if "apparent_accuracy" in metrics:
        sentences.append("Under the papers' protocol, that error was measured on the test rows themselves.")
    if has_ranks:
        sentences.append(
            f"Ranks were compared by Friedman's and Nemenyi's tests at the {LEVEL:.0%} level, and pairs by Wilcoxon's "
            "signed-rank test with Holm's correction (Demšar 2006)."
        )
    return " ".join(sentences)


def _cox_fitness(settings: Mapping[str, Any]) -> str:
    limit = size_limit(settings["max_features"], survival=True)
    ratio = "the ratio of the ridge-penalised Cox partial log-likelihood of the training rows to that without genes"
    ridge = f"{settings['ridge']:g} times the number of events"
    if settings.get("scaled_ridge"):
        ridge += " times the share of genes kept, so that a list does not gain by its length"
    return (
        f"For survival it minimised {_minimised(ratio, 1.0 if limit else settings['weight'], limit, 'gene')}. The "
        f"ridge, on standardised genes, was {ridge}. The chosen list was scored by Harrell's C on the test rows."
    )


def _knn_fitness(settings: Mapping[str, Any]) -> str:
    kind = "error rate" if settings["error"] == "rate" else "root mean squared error in class numbers"
    error = f"the leave-one-out {kind} of a {settings['n_neighbors']}-nearest-neighbour classifier on the training rows"
    limit = size_limit(settings["max_features"], survival=False)
    return (
        f"For classes it minimised {_minimised(error, settings['weight'], limit, 'feature')}. "
        "The chosen list was scored by its accuracy on the test rows."
    )


def _minimised(error: str, weight: float, limit: int | None, noun: str) -> str:
    fitness = error if weight == 1 else f"{weight:g} times {error}, plus {1 - weight:g} times the share of {noun}s kept"
    return f"{fitness}, over lists of {f'at most {counted(limit, noun)}' if limit else 'any length'}"
