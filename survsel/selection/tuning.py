"""Choosing between a few strong genes and many weak ones."""

from dataclasses import replace
from typing import NamedTuple

from survsel.objectives.gene_matrix import GeneMatrix
from survsel.selection import few_genes, many_genes
from survsel.selection.inner_folds import Rehearsal, rehearse
from survsel.selection.plan import LONGEST_LIST, DiffusePlan, Plan

POOL_PER_GENE = 3
# In log-likelihood: the lead in evidence that a few genes need, and the lead in inner folds that overturns it.
EVIDENCE_LEAD, REHEARSAL_LEAD = 1.0, 6.0


class Tuning(NamedTuple):
    """The plan, the log Bayes factor of each kind of signal against none, and the plan's rehearsal if it had one."""

    plan: Plan
    evidence: dict[str, float]
    rehearsal: Rehearsal | None = None


def tune(matrix: GeneMatrix, longest: int, size: int | None, penalizer: float | None, pool_size: int | None) -> Tuning:
    """Settle whichever of size, penalizer and pool size are None. If none is, screening assumes many weak genes."""
    is_tuned = None in (size, penalizer, pool_size)
    pool_size = pool_size or POOL_PER_GENE * max(size or 0, LONGEST_LIST)
    many = DiffusePlan.screen(matrix, many_genes.AllGeneRidge(matrix), longest, pool_size, penalizer)
    longest = min(longest, len(many.pool))
    many = replace(many, size=size or longest)
    if not is_tuned:
        return Tuning(many, {})
    path = few_genes.grow(matrix, longest, pool_size)
    few = Plan(matrix, size or path.size, path.pool, penalizer)
    evidence = {few.signal: path.evidence, many.signal: many.model.evidence(matrix)}
    if path.evidence < max(evidence[many.signal], 0) + EVIDENCE_LEAD:
        return Tuning(many, evidence)
    # In a large cohort the all-gene model is fitted in blocks, which understates its evidence.
    few_rehearsed, many_rehearsed = rehearse(few, few.size), rehearse(many, many.size)
    if many_rehearsed.log_likelihood > few_rehearsed.log_likelihood + REHEARSAL_LEAD:
        return Tuning(many, evidence, many_rehearsed)
    return Tuning(few, evidence, few_rehearsed)
