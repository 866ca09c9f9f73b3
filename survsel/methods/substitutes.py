"""Genes that could stand in for a chosen one, for instance where a platform lacks it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from survsel.methods.projection import Projection

TRIED, SHOWN = 10, 5  # for each gene: the most correlated candidates, and the cheapest of them
MOST_GENES = 50  # of a longer list, only those with the largest coefficients


def substitutes(judge: Projection, genes: np.ndarray) -> pd.DataFrame:
    """Stand-ins among all candidates for each of the chosen ``genes``, cheapest first.

    ``correlation`` is taken after covariates and strata. ``likelihood_loss`` is the fall in the search's own penalised
    log-likelihood when the list is refitted with the stand-in; it can be below 0 for a gene outside the pool.
    """
    matrix, cohort = judge.training.matrix, judge.training.cohort
    others = np.setdiff1d(matrix.usable, genes)
    products = (matrix.take(genes[:MOST_GENES]).astype(np.float32) @ matrix.values)[:, others] / matrix.spread[others]
    variances = np.outer(matrix.variance[genes[:MOST_GENES]], matrix.variance[others])
    correlations = np.clip(products / np.sqrt(variances) / (len(cohort) - 1), -1, 1)
    nearest = np.argsort(-np.abs(correlations), axis=1)[:, :TRIED]

    offered = np.union1d(genes, others[nearest])
    loss, chosen = replace(judge, engine="fast").loss(offered), np.isin(offered, genes)
    [before] = loss.log_likelihood(chosen[None])
    names, rows = cohort.genes[cohort.candidates], []
    for gene, places, correlation in zip(genes, nearest, correlations, strict=False):
        masks = (chosen & (offered != gene)) | (offered == others[places, None])
        lost = before - loss.log_likelihood(masks) if len(places) else np.empty(0)
        for best in np.argsort(lost, kind="stable")[:SHOWN]:
            rows.append((names[gene], names[others[places[best]]], correlation[places[best]], lost[best]))
    return pd.DataFrame(rows, columns=["gene", "substitute", "correlation", "likelihood_loss"])
