"""The reference model with a prior: each table's score joins it, with the weight that the training patients allow."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from survsel.methods.gene_matrix import GeneMatrix
from survsel.methods.reference import Reference, completed

# The prior of a relevant table's log hazard ratio for one standard deviation of its score. A typical one has a C near
# 0.54 beyond what the cohort finds by itself. More than two tables share what two would get.
WEIGHT, WEIGHT_SPREAD = 0.15, 0.15
# A z-score also estimates its gene's covariance with the true risk, which a small cohort knows badly. In screening, a
# gene of typical z gains this much correlation with the table's score.
FAVOUR = 0.05


class Informed(NamedTuple):
    """``favour`` (p,) adds to each gene's covariance with the score, and ``weights`` has a row for each table."""

    reference: Reference
    favour: np.ndarray
    weights: pd.DataFrame


def inform(matrix: GeneMatrix, plain: Reference, tables: pd.DataFrame) -> Informed:
    """``tables`` has z for each candidate, or NaN, and ``plain`` is the model without them."""
    is_known = tables.notna().to_numpy().T & (matrix.variance > 0)
    z = np.where(is_known, tables.to_numpy().T, 0.0)
    z -= is_known * z.sum(axis=1, keepdims=True) / matrix.n_usable  # a shift of every gene is the platform's doing
    z /= np.maximum(np.sqrt(np.square(z).sum(axis=1, keepdims=True) / matrix.n_usable), 1e-12)

    # Genes tested one by one count a pathway as often as it has genes, so its factor is damped.
    axes = matrix.factors.loadings * matrix.spread.astype(np.float32)
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    single = z.astype(np.float32)
    directions = single - (single @ axes.T * matrix.factors.trust) @ axes
    scores = (directions @ matrix.values.T).astype(float)
    spreads = np.maximum(scores.std(axis=1, keepdims=True), 1e-12)
    scores, directions = scores / spreads, directions * matrix.spread / spreads

    # Real z-scores are alike for co-expressed genes. A table that ignores them must earn its weight from outcomes.
    spread_out = (z * matrix.spread).astype(np.float32)
    along = np.square(spread_out @ axes.T).mean(axis=1)
    coherence = np.maximum(along - np.square(spread_out).mean(axis=1), 0) / np.maximum(along, 1e-12)

    weights, log_factors = _weigh(matrix, plain, scores, coherence)
    evidence = plain.log_bayes_factor + float(np.logaddexp.reduce(np.append(log_factors, 0)) - np.log1p(len(z)))
    found = completed(matrix, plain.probability, plain.shared_variance, evidence, weights @ scores)
    rows = {"table": tables.columns, "n_genes": is_known.sum(axis=1), "weight": weights}
    return Informed(
        reference=found._replace(coefficients=found.coefficients + weights @ directions),
        favour=FAVOUR * (weights * coherence) @ z,
        weights=pd.DataFrame(rows | {"log_bayes_factor": log_factors}),
    )


def _weigh(
    matrix: GeneMatrix, plain: Reference, scores: np.ndarray, coherence: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each score's weight, and the log Bayes factor that it is relevant. Without evidence for it, the weight is 0."""
    from scipy.optimize import nnls

    sets, count = matrix.sets, len(scores)
    share = min(2 / count, 1)
    mean, precision = share * WEIGHT * coherence, 1 / (share * WEIGHT_SPREAD**2)
    # The likelihood is taken as quadratic, with the factors refitted for every weight.
    joint = sets.information(np.vstack((scores, matrix.factors.scores)), plain.fitted)
    of_factors = joint[count:, count:] + np.eye(len(joint) - count) / plain.shared_variance
    information = joint[:count, :count] - joint[:count, count:] @ np.linalg.solve(of_factors, joint[count:, :count])
    pull = scores @ (sets.event - sets.evaluate(plain.fitted)[1]) + mean * precision
    root = np.linalg.cholesky(information + precision * np.eye(count))
    weights = nnls(root.T, np.linalg.solve(root, pull))[0]
    own = information.diagonal()
    log_factors = (pull**2 / (own + precision) - mean**2 * precision - np.log1p(own / precision)) / 2
    # The prior is cut off at 0, or a table that points the wrong way would count as relevant.
    log_factors += log_ndtr(pull / np.sqrt(own + precision)) - log_ndtr(mean * np.sqrt(precision))
    return weights * (log_factors > 0), log_factors
