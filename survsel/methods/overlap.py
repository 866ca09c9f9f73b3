"""Whether a table of z-scores was computed from a cohort's own patients.

Most of a cohort's z-scores are the luck of its outcomes. Other patients share its biology, but not that luck.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from survsel.cohort.chance import centred_ranks, evenly
from survsel.cohort.cohort import Cohort, Roles
from survsel.cohort.names import barcode
from survsel.errors import InputError
from survsel.methods.gene_matrix import score_statistics
from survsel.methods.training import FEWEST_EVENTS, Training

GENES_COMPARED, FEWEST_COMPARED = 1000, 10  # more genes than that find no more
STRONG = 3.0  # a gene with a larger z may truly be prognostic, so another cohort would find it too
COPY = 0.2  # the median gap between the z-scores of the same patients; those of others are about 1 apart
# Shared biology leaves a small correlation, which many patients make sure of, and few patients give a large one by
# chance. So a table has seen the patients if it passes either pair of a correlation and its standard errors.
SURE, CLEAR = (0.3, 4.0), (0.6, 3.0)
# A cohort of one of these often holds patients of the other, who may be too few to show.
SAME_ORGAN = [{"COAD", "READ"}, {"GBM", "LGG"}, {"LUAD", "LUSC"}, {"KIRC", "KIRP"}, {"ESCA", "STAD"}]


def agreement(cohort: Cohort, z: pd.DataFrame) -> pd.DataFrame:
    """For each column of ``z``, its correlation with the cohort's luck, that in standard errors, and if it ``saw``."""
    found = pd.DataFrame({"correlation": 0.0, "errors": 0.0, "saw": False}, z.columns)
    z = z.dropna(how="all").sort_index()
    if len(z) < FEWEST_COMPARED or cohort.outcome.n_events < FEWEST_EVENTS:
        return found
    columns = np.sort(cohort.genes.get_indexer(evenly(z.index.to_numpy(), GENES_COMPARED)))
    matrix = Training(replace(cohort, candidates=columns, forced=columns[:0], roles=Roles())).matrix
    z = z.loc[cohort.genes[columns[matrix.usable]]]
    residuals = matrix.sets.event - matrix.sets.evaluate(matrix.offset)[1]
    own = (np.sign(matrix.products(residuals)) * np.sqrt(score_statistics(matrix)))[matrix.usable]
    rescaled = z * np.sqrt(z.notna().T @ own**2 / (z**2).sum())
    is_copy = (rescaled.sub(own, axis=0).abs().median() < COPY) & (z.count() >= FEWEST_COMPARED)

    # Biology lies in the strongest genes and the leading factors, and luck in all alike. So all get the same say.
    is_weak = np.abs(own) <= max(STRONG, np.median(np.abs(own)))
    values = matrix.take(matrix.usable[is_weak])
    values -= values.mean(axis=0)
    directions, sizes, _ = np.linalg.svd(values, full_matrices=False)
    whitening = directions * (sizes / np.maximum(sizes**2 + np.median(sizes**2) / 10, 1e-12))
    theirs, ours = centred_ranks(z[is_weak].to_numpy()).T @ whitening, values @ residuals @ whitening
    correlation = theirs @ ours / np.maximum(np.linalg.norm(theirs, axis=1) * np.linalg.norm(ours), 1e-12)
    errors = correlation * np.sqrt(len(sizes) - 1)
    saw = np.any([(correlation >= least) & (errors >= sure) for least, sure in (SURE, CLEAR)], axis=0)
    return found.assign(correlation=correlation, errors=errors, saw=saw | is_copy)


def has_barcodes(cohort: Cohort) -> bool:
    return any((barcode(str(name)) or "").startswith("TCGA") for name in cohort.ids)


def cancers_that_saw(cohort: Cohort, z: pd.DataFrame, presumed: Collection[str]) -> set[str]:
    """The columns of TCGA's table that hold these patients. Barcodes prove that one does, but not which."""
    found = agreement(cohort, z)
    seen = set(found.index[found["saw"]])
    if len(cohort.studies) == 1 and has_barcodes(cohort):
        likeliest = found["errors"].idxmax()
        if found["errors"].max() < CLEAR[1] and not (found["errors"].any() and likeliest in presumed):
            raise InputError(
                "These patients have TCGA barcodes, and their values do not show which of TCGA's tables saw them. A "
                "prior from TCGA could make every figure optimistic, so select without it."
            )
        seen |= {likeliest, *found.index[found["errors"] >= SURE[1]]}
    return seen.union(*(organ for organ in SAME_ORGAN if organ & seen))
