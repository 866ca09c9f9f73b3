"""Write an objective: the Cox loss plus a charge for genes that repeat each other's information."""

import numpy as np

from data_loaders import load
from survsel import CoxObjective, search

data = load("dlbcl")
X = data.X[data.X.var().nlargest(100).index]
cox_loss = CoxObjective(penalizer=0.1).bind(X, data.y)
overlap = np.abs(X.corr().to_numpy() - np.eye(X.shape[1]))


def largest_correlation(mask):
    return overlap[np.ix_(mask, mask)].max()


def distinct_genes_loss(masks):
    """One loss for each row of `masks`, a boolean array of shape (m, n_genes)."""
    return cox_loss(masks) + 0.05 * np.array([largest_correlation(mask) for mask in masks])


for name, loss in {"Cox loss alone": cox_loss, "With the charge": distinct_genes_loss}.items():
    mask = search(loss, X.shape[1], optimizer="sga", max_features=8).mask
    print(f"{name}: {', '.join(X.columns[mask])}")
    print(f"  apparent Cox loss {cox_loss(mask[None])[0]:.4f}, largest correlation {largest_correlation(mask):.2f}")
