"""The one held-out loop: methods x splits give predictions, which are all that evaluation sees."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import call
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from survsel.metrics.folds import Fold
from survsel.workers import is_on_cluster, run_tasks

OURS = "survsel"
Prepared = TypeVar("Prepared")
Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a method says of some patients. Whatever it cannot give is None or empty.

    Attributes
    ----------
    risk, gene_score : ndarray (n,)
        Higher is riskier. The gene score leaves out the covariates, and that of a fold is `standardised`.
    percentile, gene_percentile : ndarray (n,)
        The same, from 0 to 100 among the training patients.
    group, gene_group : ndarray (n,)
        The risk groups of a frozen signature. Those of folds follow from the percentiles.
    survival : ndarray (n, times)
    own_survival : ndarray (n,)
        At the end of each patient's own follow-up.
    label : ndarray (n,)
        A classifier's classes.
    genes : list of str
    variants : dict
        The risks under each of several lists: panels by their size, or random lists by their number.
    shortest : int
        The size of the shortest panel that the training patients found about as good as the longest.
    withheld : str
        Why there are no survival probabilities, if the figures should say so.
    is_apparent : bool
        Whether the method was trained on some of these patients.
    """

    risk: np.ndarray | None = None
    gene_score: np.ndarray | None = None
    percentile: np.ndarray | None = None
    gene_percentile: np.ndarray | None = None
    group: np.ndarray | None = None
    gene_group: np.ndarray | None = None
    survival: np.ndarray | None = None
    own_survival: np.ndarray | None = None
    label: np.ndarray | None = None
    genes: list[str] | None = None
    variants: dict[int, np.ndarray] = field(default_factory=dict)
    shortest: int | None = None
    withheld: str = ""
    is_apparent: bool = False
    notes: list[str] = field(default_factory=list)

    def among(self, places: np.ndarray) -> "Prediction":
        arrays = {name: value[places] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, variants={key: risk[places] for key, risk in self.variants.items()}, **arrays)


class HeldOut(NamedTuple):
    """Each method's prediction for the patients in ``rows``."""

    rows: np.ndarray
    predictions: dict[str, Prediction]

    def among(self, places: np.ndarray) -> "HeldOut":
        return HeldOut(self.rows[places], {name: said.among(places) for name, said in self.predictions.items()})


# A method is given a prepared split, and the predictions of the methods before it, whose list size it may match.
Earlier = Mapping[str, Prediction]
Method = Callable[[Prepared, Earlier], Prediction]


def hold_out(
    methods: Mapping[str, Method[Prepared]],
    prepare: Callable[[Fold], Prepared],
    splits: Sequence[Fold],
    n_jobs: int | None,
    progress: str | None = None,
    threads: bool = True,
    meanwhile: Sequence[Callable[[], object]] = (),
) -> list[HeldOut]:
    """Prepare each split once, and let every method learn from its training rows and predict its test rows.

    ``meanwhile`` is work that keeps its own result. Threads do it beside the last splits, so that none stands idle.
    """
    if not threads or is_on_cluster():
        return run_tasks(_predict_split, splits, (methods, prepare), n_jobs, progress, threads=threads)
    *first, last = (partial(_predict_split, methods, prepare, split) for split in splits)
    done = run_tasks(call, [*first, *meanwhile[:1], last, *meanwhile[1:]], (), n_jobs, progress, threads=True)
    return [part for part in done if isinstance(part, HeldOut)]


def _predict_split(
    methods: Mapping[str, Method[Prepared]], prepare: Callable[[Fold], Prepared], split: Fold
) -> HeldOut:
    prepared, predictions = prepare(split), dict[str, Prediction]()
    for name, method in methods.items():
        predictions[name] = method(prepared, predictions)
    return HeldOut(split.test, predictions)


def given(value: Value | None) -> Value:
    """A kind of prediction that the method in hand always makes."""
    assert value is not None
    return value


def percentiles(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """From 0 to 100, with equal values counting half."""
    ranked = np.sort(among)
    return 50 * (ranked.searchsorted(values, "left") + ranked.searchsorted(values, "right")) / len(ranked)


def standardised(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """In standard deviations from the training patients' mean, so that the scores of different folds can be pooled.

    Folds differ in scale, and not by chance: the fold that held out the most telling patients shrinks its score most.
    """
    return (values - among.mean()) / (among.std() or 1.0)


def patient_means(parts: Sequence[HeldOut], method: str, attribute: str, patients: int) -> np.ndarray | None:
    """Each patient's mean of one kind of prediction over the splits that held them out; NaN if none did."""
    values: list[Any] = [getattr(part.predictions.get(method), attribute, None) for part in parts]
    if any(value is None for value in values):
        return None
    stacked, rows = np.concatenate(values), np.concatenate([part.rows for part in parts])
    totals = np.zeros((patients, *stacked.shape[1:]))
    np.add.at(totals, rows, stacked)
    counts = np.bincount(rows, minlength=patients)
    return (totals.T / np.where(counts > 0, counts, np.nan)).T


def gene_frequencies(parts: Sequence[HeldOut]) -> pd.Series:
    """The share of splits that chose each gene, the most frequent first."""
    counts = Counter(gene for part in parts for gene in part.predictions[OURS].genes or ())
    return pd.Series(dict(counts.most_common()), dtype=float) / len(parts)
