"""Whether values need a log scale, and putting them on it."""

from typing import cast

import numpy as np
import pandas as pd

from survsel.cohort import vocabulary
from survsel.cohort.chance import LARGEST_LOG, evenly
from survsel.cohort.frames import as_numbers
from survsel.cohort.origin import TRANSFORMS, Preparation
from survsel.errors import InputError, counted

# Unlogged values pass this.
PLAINLY_UNLOGGED = 100
# Whole numbers this large are counts, even without a long right tail.
_PLAINLY_COUNTS = 1000
# In a long right tail the mean lies this far above the median.
_SKEW = 1.2
# So many rows and columns show the scale of a table.
_ROWS, _COLUMNS, _FEWEST_TO_JUDGE = 100, 2000, 20


def most_strays(columns: int) -> float:
    """How many laboratory values a table may have beside its genes."""
    return min(20, columns / 5)


def sample_of(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return matrix[np.ix_(evenly(rows, _ROWS), evenly(columns, _COLUMNS))]


def choose_transform(sample: np.ndarray, replay: Preparation | None, is_file: bool = False) -> tuple[str, str]:
    """The transform that these values need, and the reason. ``replay`` is what training's values got.

    A file comes as it was measured, but a table in Python may have had training's transform already.
    """
    known = sample[~np.isnan(sample)]
    is_high = (np.fmax.reduce(sample) > LARGEST_LOG).sum() > most_strays(sample.shape[1])
    if replay and (is_high or (is_file and replay["transform"] != "logcpm")):
        return replay["transform"], "as in training"
    if not is_high or known.max() <= PLAINLY_UNLOGGED:
        return "none", ""
    is_skewed = np.quantile(known, 0.99) > LARGEST_LOG and known.mean() > _SKEW * np.median(known)
    are_counts = known.max() >= _PLAINLY_COUNTS and (known == known.round()).all()
    if known.min() >= 0 and (is_skewed or are_counts):
        return "log2", "as the values look unlogged"
    return "none", "as the values are large but do not look like counts or intensities"


def transform_in_place(
    values: np.ndarray, is_gene: np.ndarray, transform: str, replay: Preparation | None
) -> Preparation:
    """Transform the columns that are genes, and return the preparation that repeats it."""
    preparation = cast(Preparation, {"transform": transform})
    if transform == "none":
        return preparation
    if (lowest := np.fmin.reduce(np.fmin.reduce(values)[is_gene])) < 0:
        raise InputError(
            f"There are negative values (down to {lowest:g}), so {TRANSFORMS[transform]} cannot be applied. If they "
            "are logged already, pass --transform none."
        )
    if transform == "logcpm":
        preparation["genes"] = int(is_gene.sum())
        if replay and preparation["genes"] < replay.get("genes", 0) / 2:
            raise InputError(
                f"These data have {counted(preparation['genes'], 'gene')}, but counts per million were taken over "
                f"{replay['genes']:,} in training. Give the whole count matrix."
            )
        totals = values.sum(axis=1, where=is_gene & ~np.isnan(values), keepdims=True)
        values *= 1e6 / np.where(totals > 0, totals, 1)
    with np.errstate(invalid="ignore", divide="ignore"):  # in the columns that are no genes
        np.log2(np.add(values, 1, out=values), out=values)
    return preparation


def prepared_genes(table: pd.DataFrame, genes: list[str], replay: Preparation | None) -> np.ndarray:
    """The values of these genes in a table that has not been admitted, transformed if it is unlogged."""
    table = (
        table.select_dtypes("number") if table[genes].select_dtypes("number").shape[1] == len(genes) else table[genes]
    )
    # In a small table a few clinical values could pass for a scale, so there only the genes asked for tell.
    judged = table[genes] if table.shape[1] < _FEWEST_TO_JUDGE else table
    sample = judged.iloc[evenly(np.arange(len(judged)), _ROWS), evenly(np.arange(judged.shape[1]), _COLUMNS)]
    clinical = {sample.columns[place] for place in vocabulary.worded(list(sample))}.difference(genes)
    transform = choose_transform(as_numbers(sample.drop(columns=list(clinical))), replay)[0]
    table = table if transform == "logcpm" else table[genes]
    values = np.array(as_numbers(table), float)
    transform_in_place(values, ~table.columns.isin(clinical), transform, replay)
    return values[:, table.columns.get_indexer(genes)]
