"""One selection: screen to a pool, search it, and give the best list of every size its calibrated coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from survsel.errors import InputError
from survsel.methods import gene_matrix, projection, reference
from survsel.methods.projection import Projection
from survsel.methods.training import GeneScore
from survsel.objectives.cox import CoxLoss
from survsel.optimizers import Proposer
from survsel.searching.driver import SearchResult, search
from survsel.searching.memetic import best_subsets
from survsel.workers import RandomState

LONGEST_LIST = 20
LONGEST_PANEL = 50  # beyond this, a list of every size would cost far more than the search
UNLIMITED_WEIGHT = 0.9  # of the likelihood in the papers' loss, beside the share of genes
SCREENED_PATIENCE = 3  # starts without progress; in the default pool nearly every start leads to the same list
# Those that shape the list. Each result records them, and benchmarks.prediction halves and doubles them.
CONSTANTS = [
    (gene_matrix, "WIDEST_SPREAD"),
    (gene_matrix, "FACTORS"),
    (gene_matrix, "LANDMARKS"),
    (reference, "SHARED_VARIANCE"),
    (reference, "SHARED_VARIANCE_SPREAD"),
    (reference, "STRONG_VARIANCE"),
    (reference, "EXPECTED_STRONG"),
    (projection, "POOL_SIZE"),
    (projection, "LEAST_SHARE"),
    (projection, "GENE_VARIANCE"),
    (projection, "FITTED_SHARE"),
    (projection, "HALVING_EVIDENCE"),
]

LengthRule = Literal["auto", "exact", "unlimited"]


class Sizes(NamedTuple):
    """`CoxSelector`'s n_genes, pool_size and panel, checked. Forced genes are not counted."""

    rule: LengthRule
    longest: int
    pool: int | str | None
    panel: int | str | None


class SearchSettings(NamedTuple):
    optimizer: str | Proposer
    population: int
    iterations: int
    refine: bool
    random_state: RandomState


@dataclass(frozen=True, eq=False)
class Choice:
    """What one selection found.

    ``panels`` holds the best list of each size, by its number of genes with the forced ones, and ``shortest`` is the
    size of the shortest that is about as good as the longest.
    """

    score: GeneScore
    panels: dict[int, GeneScore]
    shortest: int | None
    slope: float
    tuning: dict[str, Any]
    search: SearchResult
    steps: Callable[[], pd.DataFrame]  # no fold needs the table
    notes: list[str]


class _Found(NamedTuple):
    """The best mask after each step, of which the last is the result, and the best of each size from 1."""

    steps: dict[str, np.ndarray]
    panels: list[np.ndarray]
    search: SearchResult


def select(judge: Projection, sizes: Sizes, settings: SearchSettings, calibrate: bool, with_panels: bool) -> Choice:
    matrix, forced = judge.training.matrix, len(judge.training.cohort.forced)
    default_pool = projection.POOL_SIZE * max(sizes.longest, LONGEST_LIST) // LONGEST_LIST
    screened = judge.screen(sizes.pool if isinstance(sizes.pool, int) else default_pool)
    pool = matrix.usable if sizes.pool is None else screened.pool
    longest = min(sizes.longest, len(screened.pool))
    if sizes.rule == "exact" and longest < sizes.longest:
        raise InputError(
            f"n_genes={forced + sizes.longest} cannot be reached: there are only {longest} distinct, varying genes to "
            "choose from. Ask for fewer, or widen the pool or the candidates."
        )
    fewest = 1 if judge.balance is None else 2
    if min(longest, sizes.panel if isinstance(sizes.panel, int) else longest) < fewest:
        raise InputError("A self-normalising list needs at least two genes.")
    size = max(screened.length(longest), fewest) if sizes.rule == "auto" else longest
    loss = judge.loss(pool, UNLIMITED_WEIGHT if sizes.rule == "unlimited" else 1.0)

    shortest = None
    if settings.refine and sizes.rule != "unlimited" and longest <= LONGEST_PANEL:
        is_screened = judge.penalizer is None and sizes.pool == "auto"
        found = _search_with_local_steps(loss, longest, settings, SCREENED_PATIENCE if is_screened else None)
    else:
        found = _search_alone(loss, size, longest, sizes.rule, settings)
    if settings.refine and sizes.rule != "unlimited":
        shortest = max(screened.shortest(longest), fewest)
        if sizes.panel is not None:
            size = min(sizes.panel, longest) if isinstance(sizes.panel, int) else shortest
        if size < longest:
            found.steps["shortening"] = found.panels[size - 1]

    calibrate = calibrate and sizes.rule != "unlimited"
    score, slope = judge.gene_score(loss, pool, list(found.steps.values())[-1], calibrate)
    panels = {}
    if with_panels and found.panels:
        for count, mask in enumerate(found.panels[fewest - 1 :], forced + fewest):
            panels[count] = judge.gene_score(loss, pool, mask, calibrate)[0]
        panels[forced + len(score.genes)] = score
    return Choice(
        score=score,
        panels=panels,
        shortest=None if shortest is None else forced + shortest,
        slope=slope,
        tuning=_tuning(judge, loss, forced + len(score.genes)),
        search=found.search,
        steps=partial(_step_table, loss, found.steps),
        notes=_notes(judge, calibrate),
    )


def _search_with_local_steps(loss: CoxLoss, size: int, settings: SearchSettings, patience: int | None) -> _Found:
    optimizer, population, iterations, _, random_state = settings
    subsets = best_subsets(loss, size, optimizer, population, iterations, random_state, patience)
    return _Found(dict(subsets.steps), list(subsets.masks), subsets.search)


def _search_alone(loss: CoxLoss, size: int, longest: int, rule: LengthRule, settings: SearchSettings) -> _Found:
    """The optimizer as published. The panels beside its list come from forward selection."""
    optimizer, population, iterations, refine, random_state = settings
    limit = None if rule == "unlimited" else size
    found = search(loss, loss.n_features, optimizer, population, iterations, limit, random_state)
    steps = {"random start": found.first_mask, "search": found.mask}
    if rule == "unlimited":
        return _Found(steps, [], found)
    if rule == "exact":
        steps["fill"] = loss.descend(found.mask, size, tries=0)[0]
        if refine:
            steps["last swaps"] = loss.descend(steps["fill"], size)[0]
    panels, _ = loss.descend_through(np.zeros(loss.n_features, bool), range(1, min(longest, LONGEST_PANEL) + 1), 0)
    return _Found(steps, list(panels), found)


def _step_table(loss: CoxLoss, steps: dict[str, np.ndarray]) -> pd.DataFrame:
    masks = np.array([np.zeros(loss.n_features, bool), *steps.values()])
    likelihoods = loss.log_likelihood(masks)
    return pd.DataFrame(
        {
            "step": ["no genes", *steps],
            "n_genes": masks.sum(axis=1),
            "apparent_log_likelihood": likelihoods,
            "gain": np.diff(likelihoods, prepend=likelihoods[0]),
        }
    )


def _tuning(judge: Projection, loss: CoxLoss, size: int) -> dict[str, Any]:
    prior = {} if judge.informed is None else {"prior": judge.informed.weights.to_dict("records")}
    return prior | {
        "log_bayes_factor": judge.reference.log_bayes_factor,
        "shared_variance": judge.reference.shared_variance,
        "strong_genes": int((judge.reference.probability > 0.5).sum()),
        "n_genes": size,
        "median_penalizer": float(np.median(loss.ridge) / loss.n_samples),
        "pool_size": loss.n_features,
        "candidates": judge.training.matrix.n_usable,
        "constants": {name.lower(): getattr(module, name) for module, name in CONSTANTS},
    }


def _notes(judge: Projection, is_calibrated: bool) -> list[str]:
    if not is_calibrated:
        return ["The gene score was not calibrated: use it to rank patients, not for survival probabilities."]
    if judge.reference.log_bayes_factor < 0:
        return ["The data favour no effect of any gene, so the coefficients were shrunk to a floor or near it."]
    return []
