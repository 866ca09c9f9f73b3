"""KNN scoring beside scikit-learn, and a whole search beside mafese.

mafese pins an older NumPy. Run `pip install mafese "plotly<6" kaleido==0.2.1` in a virtual environment of its own and
set MAFESE_PYTHON to its interpreter; without that, the rows beside mafese are left out.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale

from benchmarks.timing import Row, best_time
from survsel import KNNObjective, search

POPULATION, ITERATIONS = 25, 100
MAFESE_RUN = f"""
import sys, time
import numpy as np
from mafese import MhaSelector
data = np.load(sys.argv[1])
selector = MhaSelector(estimator="knn", optimizer="OriginalAOA", seed=0, verbose=False,
                       optimizer_paras=dict(epoch={ITERATIONS}, pop_size={POPULATION}))
start = time.process_time()
selector.fit(data["X"], data["y"], test_size=0.2)
print(time.process_time() - start, selector.optimizer.nfe_counter)
"""


def scoring_row(n_rows: int, n_masks: int) -> Row:
    X, y = make_classification(n_rows, 40, n_informative=10, random_state=0)
    X = minmax_scale(X)
    masks = np.random.default_rng(0).random((n_masks, X.shape[1])) < 0.5
    loss = KNNObjective().bind(X, y)

    def theirs() -> list[float]:
        # With no queries, each row's own vote is left out.
        model = KNeighborsClassifier(5, algorithm="brute")
        votes = (y[model.fit(X[:, mask], y).kneighbors(return_distance=False)] for mask in masks)
        return [np.mean((vote.sum(axis=1) > 2) != y) for vote in votes]

    np.testing.assert_allclose(loss.error(masks), theirs())
    task = f"Leave-one-out KNN score, {n_rows:,} rows, 20 of 40 features"
    return Row(task, "scikit-learn", best_time(lambda: loss(masks)) / n_masks, best_time(theirs) / n_masks)


def single_row() -> Row:
    """The least favourable case: one subset a call, beside a model that is already fitted and only finds neighbours."""
    X, y = make_classification(250, 50, n_informative=10, random_state=0)
    X, mask = minmax_scale(X), np.arange(50) < 25
    loss, model = KNNObjective().bind(X, y), KNeighborsClassifier(5, algorithm="brute").fit(X[:, mask], y)
    ours, theirs = (best_time(call, 200) for call in (lambda: loss(mask[None]), model.kneighbors))
    return Row("One KNN score, 250 rows, 25 of 50 features", "a bare `kneighbors`", ours, theirs)


def search_row(python: str, X: np.ndarray, y: np.ndarray) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.npz")
        np.savez(path, X=minmax_scale(X), y=y)
        env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        printed = subprocess.run([python, "-c", MAFESE_RUN, path], env=env, check=True, stdout=subprocess.PIPE).stdout
    seconds, evaluations = printed.split()[-2:]
    order = np.random.default_rng(0).permutation(len(y))

    def ours() -> None:
        loss = KNNObjective().bind(X, y, split=np.split(order, [round(0.8 * len(y))]))
        search(loss, X.shape[1], "aoa", POPULATION, max_evaluations=int(evaluations))

    task = f"AOA with KNN on an 80/20 split of {len(y):,} x {X.shape[1]}, {int(evaluations):,} evaluations"
    return Row(task, "mafese", best_time(ours), float(seconds))


def rows() -> Iterator[Row]:
    yield scoring_row(250, 100)
    yield scoring_row(4000, 10)
    yield single_row()
    if python := os.environ.get("MAFESE_PYTHON"):
        yield search_row(python, *load_breast_cancer(return_X_y=True))
        yield search_row(python, *make_classification(2000, 40, n_informative=10, random_state=0))
