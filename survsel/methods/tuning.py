"""Choosing between a few strong genes and many weak ones."""

from dataclasses import replace
from typing import NamedTuple

from survsel.methods import few_genes, many_genes
from survsel.methods.gene_matrix import GeneMatrix
from survsel.methods.inner_folds import Rehearsal, rehearse
from survsel.methods.plan import LONGEST_LIST, DiffusePlan, Plan

POOL_PER_GENE = 3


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
    if path.evidence < max(evidence[many.signal], 0):
        return Tuning(many, evidence)
    if len(matrix.rows) <= many_genes.LARGEST_BLOCK:
        return Tuning(few, evidence)
    # Fitting in blocks understates the all-gene model's evidence; but a cohort this large lets inner folds decide.
    few_rehearsed, many_rehearsed = rehearse(few, few.size), rehearse(many, many.size)
    if many_rehearsed.gain > few_rehearsed.gain:
        return Tuning(many, evidence, many_rehearsed)
    return Tuning(few, evidence, few_rehearsed)
