"""From the records of runs to tidy tables, with the rank statistics that Demšar (2006) recommends."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from survsel.studies.running import KEYS, Record

ALL_DATASETS = "(all)"
MEASURES = {"fitness": 1, "score": -1, "n_selected": 1}  # the sign that makes each a loss
CELL = KEYS[:3]
_SCOPE = ["dataset", "protocol", "measure"]
_OUTCOMES = ["fitness", "metric", "score", "score_all_features", "n_selected", "n_features", "evaluations", "seconds"]
LEVEL = 0.05
_DECIMALS = 12  # means that differ by rounding alone are ties


def study_tables(records: list[Record]) -> dict[str, pd.DataFrame]:
    """Every table that `compare` and `reproduce` share, by the name of its file."""
    runs = pd.DataFrame(records, columns=[*KEYS, *_OUTCOMES, "fitness_all_features"])
    runs = runs.astype(dict.fromkeys(["score", "score_all_features", "fitness_all_features"], float))
    cells = defaultdict(list)
    for record in records:
        cells[tuple(record[key] for key in CELL)].append(record)
    return {
        "runs": runs,
        "summary": _summary(runs),
        **_rank_tables(runs),
        "head_to_head": _head_to_head(runs),
        "convergence": _stacked({cell: _mean_curve(members) for cell, members in cells.items()}),
        "features": _stacked({cell: _frequencies(members) for cell, members in cells.items()}),
    }


def _summary(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.groupby(CELL, sort=False, as_index=False).agg(
        runs=("run", "size"),
        fitness_mean=("fitness", "mean"),
        fitness_best=("fitness", "min"),
        fitness_worst=("fitness", "max"),
        fitness_std=("fitness", "std"),
        metric=("metric", "first"),
        score_mean=("score", "mean"),
        score_std=("score", "std"),
        score_all_features=("score_all_features", "mean"),
        n_selected_mean=("n_selected", "mean"),
        n_selected_min=("n_selected", "min"),
        n_features=("n_features", "first"),
        evaluations_mean=("evaluations", "mean"),
        seconds_mean=("seconds", "mean"),
        # Runs stored by survsel 0.1.0 lack it, and a mean over the others would be of other splits.
        fitness_all_features=("fitness_all_features", lambda fitness: fitness.mean(skipna=False)),
    )


def _blocks(runs: pd.DataFrame) -> Iterator[tuple[tuple[Any, str, str], pd.DataFrame]]:
    """Tables of blocks x optimizers. Within a data set the blocks are runs; across several, each one's means."""
    for protocol, rows in runs.groupby("protocol", sort=False):
        for measure in MEASURES:
            wide = rows.pivot(index=["dataset", "run"], columns="optimizer", values=measure)
            wide = wide[rows["optimizer"].unique()].dropna()
            scopes = {ALL_DATASETS: wide.groupby("dataset").mean()}
            scopes |= {name: wide.loc[name] for name in rows["dataset"].unique() if name in wide.index}
            for name, blocks in scopes.items():
                if min(blocks.shape) >= 2:
                    yield (name, protocol, measure), blocks


def _rank_tables(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    ranks, tests, pairs = [], [], []
    for scope, blocks in _blocks(runs):
        names, found = list(blocks.columns), rank_methods(MEASURES[scope[2]] * blocks.to_numpy(float))
        ranks += [(*scope, name, rank) for name, rank in zip(names, found.mean_ranks, strict=True)]
        tests.append((*scope, len(blocks), found.statistic, found.p_value, found.critical_difference))
        pairs += [
            (*scope, names[a], names[b], found.mean_ranks[a] - found.mean_ranks[b], found.pair_p_values[a, b])
            for a, b in combinations(range(len(names)), 2)
        ]
    return {
        "ranks": pd.DataFrame(ranks, columns=[*_SCOPE, "optimizer", "mean_rank"]),
        "friedman": pd.DataFrame(tests, columns=[*_SCOPE, "blocks", "statistic", "p_value", "critical_difference"]),
        "posthoc": pd.DataFrame(pairs, columns=[*_SCOPE, "optimizer", "rival", "rank_difference", "p_value"]),
    }


def _head_to_head(runs: pd.DataFrame) -> pd.DataFrame:
    """The first optimizer against each of the others."""
    rows = []
    for scope, blocks in _blocks(runs):
        first, *rivals = blocks.columns
        gaps = [(blocks[first] - blocks[rival]).to_numpy(float) for rival in rivals]
        tests = [signed_rank_test(-MEASURES[scope[2]] * gap) for gap in gaps]
        adjusted = holm(np.array([test[-1] for test in tests]))
        for rival, gap, test, p_holm in zip(rivals, gaps, tests, adjusted, strict=True):
            rows.append((*scope, first, rival, gap.mean(), *test, p_holm))
    columns = ["optimizer", "rival", "mean_difference", "wins", "ties", "losses", "p_value", "p_holm"]
    return pd.DataFrame(rows, columns=_SCOPE + columns)


def _mean_curve(records: list[Record]) -> pd.DataFrame:
    """A run that spent its evaluations in fewer iterations than the others keeps its last values."""
    evaluations, fitness = (
        pd.DataFrame([pd.Series(record["history"][column], dtype=float) for record in records]).ffill(axis=1).mean()
        for column in ("evaluations", "loss")
    )
    return pd.DataFrame({"iteration": range(len(fitness)), "evaluations_mean": evaluations, "fitness_mean": fitness})


def _frequencies(records: list[Record]) -> pd.DataFrame:
    counts = Counter(feature for record in records for feature in record["selected"]).most_common()
    return pd.DataFrame([(name, count / len(records)) for name, count in counts], columns=["feature", "frequency"])


def _stacked(tables: dict[tuple[str, ...], pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=CELL).reset_index(CELL).reset_index(drop=True)


class Ranking(NamedTuple):
    """Friedman's test, corrected for ties, and Nemenyi's post-hoc test of each pair."""

    mean_ranks: np.ndarray
    statistic: float
    p_value: float
    critical_difference: float
    pair_p_values: np.ndarray


def rank_methods(losses: np.ndarray) -> Ranking:
    """Rank the methods (columns) within each block (row). The lowest loss has rank 1, and ties share their ranks."""
    blocks, methods = losses.shape
    centre = (methods + 1) / 2
    ranks = stats.rankdata(losses.round(_DECIMALS), axis=1)
    mean_ranks, spread = ranks.mean(axis=0), np.square(ranks - centre).sum()
    statistic = (methods - 1) * blocks**2 * np.square(mean_ranks - centre).sum() / spread if spread else 0.0
    unit = np.sqrt(methods * (methods + 1) / (12 * blocks))
    gaps = np.abs(mean_ranks[:, None] - mean_ranks)
    distinct, places = np.unique(gaps, return_inverse=True)
    return Ranking(
        mean_ranks,
        float(statistic),
        float(stats.chi2.sf(statistic, methods - 1)),
        float(unit * stats.studentized_range.isf(LEVEL, methods, np.inf)),
        stats.studentized_range.sf(distinct / unit, methods, np.inf)[places].reshape(gaps.shape),
    )


def signed_rank_test(gains: np.ndarray) -> tuple[int, int, int, float]:
    """The counts of positive, zero and negative paired differences, and Wilcoxon's two-sided p-value."""
    gains = gains.round(_DECIMALS)
    decided = gains[gains != 0]
    # Beyond 50, "auto" is the normal approximation, whose own name differs between versions of SciPy.
    method = "exact" if len(decided) <= 50 else "auto"
    p_value = float(stats.wilcoxon(decided, method=method).pvalue) if len(decided) else 1.0
    return int((gains > 0).sum()), len(gains) - len(decided), int((gains < 0).sum()), p_value


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjustment for testing all of them."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1.0)
