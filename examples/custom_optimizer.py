"""Write an optimizer, and set it against two built-in ones at an equal number of evaluations."""

import numpy as np

from data_loaders import load
from survsel import CoxObjective, search


def hill_climber(run):
    """Redraw about three coordinates of the best position so far, once for each individual."""
    yield run.uniform()
    for _ in run.iterations:
        redrawn = run.uniform() < 3 / run.n_features
        yield np.where(redrawn, run.uniform(), run.best)


data = load("dlbcl")
X = data.X[data.X.var().nlargest(100).index]
loss = CoxObjective(penalizer=0.1).bind(X, data.y)

print("Apparent loss of the best 10 genes, mean of 3 seeds (lower is better; no genes gives 1):")
for name, optimizer in {"hill climber": hill_climber, "aoaga": "aoaga", "random": "random"}.items():
    runs = [
        search(loss, X.shape[1], optimizer, max_features=10, max_evaluations=1000, random_state=seed)
        for seed in range(3)
    ]
    print(f"  {name:12}  {np.mean([run.loss for run in runs]):.4f}")
