"""What the folds show beside the mean figures: each fold's result, the panels, and how stable the list is."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from survsel.evaluation.evidence import SHORTEST, Evidence, Scores, figure_table
from survsel.evaluation.held_out import OURS, HeldOut
from survsel.metrics.accuracy import HARRELL
from survsel.metrics.stability import mean_jaccard, nogueira_index


def fold_tables(evidence: Evidence, folds: int) -> dict[str, pd.DataFrame]:
    """The tables folds, size_curve and random_lists."""
    by_fold = [
        (place // folds + 1, place % folds + 1, method, measures[HARRELL].estimate, _size(part, method))
        for place, part in enumerate(evidence.parts)
        for method, measures in part.measures.items()
        if HARRELL in measures
    ]
    tables = {"folds": pd.DataFrame(by_fold, columns=["repeat", "fold", "method", "harrell_c", "n_genes"])}
    if len(panels := _variants(evidence, OURS)):
        tables["size_curve"] = panels.rename(columns={"variant": "n_genes"}).drop(columns="note")
    if len(lists := _variants(evidence, "random")):
        tables["random_lists"] = pd.DataFrame({"list": lists["variant"], "harrell_c": lists["estimate"]})
    return tables


def _size(part: Scores, method: str) -> float:
    predictions = part.held_out.predictions
    if method == SHORTEST:
        return predictions[OURS].shortest or np.nan
    genes = predictions[method].genes
    if genes is None:
        return 0 if method == "clinical" else np.nan
    return len(genes)


def _variants(evidence: Evidence, method: str) -> pd.DataFrame:
    """The mean Harrell's C of each variant that every fold has."""
    measured = [part.variants.get(method, {}) for part in evidence.parts]
    keys = sorted(set.intersection(*map(set, measured)))
    return pd.DataFrame(
        [{"variant": key} | evidence.estimate([fold[key] for fold in measured])._asdict() for key in keys]
    )


def gene_frequencies(parts: Sequence[HeldOut], final: Sequence[str]) -> pd.DataFrame:
    """The share of folds that chose each gene, the most frequent first."""
    counts = Counter(gene for part in parts for gene in part.predictions[OURS].genes or ())
    table = pd.DataFrame(counts.most_common(), columns=["gene", "frequency"])
    return table.assign(frequency=table["frequency"] / len(parts), in_list=table["gene"].isin(final))


def list_figures(evidence: Evidence, folds: pd.DataFrame, forced: int, candidates: int) -> pd.DataFrame:
    """Rows for validation.csv: the stability of our list, and each method's mean number of genes."""
    figures = []
    # Forced genes come first in each list, and say nothing about stability.
    lists = [(part.held_out.predictions[OURS].genes or [])[forced:] for part in evidence.parts]
    if len(lists) > 1 and all(lists):
        figures += [(OURS, "stability", nogueira_index(lists, candidates)), (OURS, "jaccard", mean_jaccard(lists))]
    sizes = folds.groupby("method", sort=False)["n_genes"].mean().drop("clinical", errors="ignore").dropna()
    figures += [(method, "n_genes", size) for method, size in sizes.items()]
    return figure_table(
        [
            {"method": method, "metric": metric, "estimate": value, "evaluation": evidence.label}
            for method, metric, value in figures
        ]
    )
