"""Finds a batch or site among the clinical columns that predicts both the outcome and the score."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from survsel.cohort.vocabulary import plain
from survsel.metrics.concordance import harrell_c

_TECHNICAL = re.compile(r"(^|_)(batch|site|cent(er|re)|plate|scanner|lab|institution|platform)(_|$)")


class Batch(NamedTuple):
    """``score_share`` is the share of the score's variance between the levels; ``c_within`` its C inside them."""

    column: str
    levels: int
    outcome_p: float
    score_p: float
    score_share: float
    c_within: float


def find_batches(
    clinical: pd.DataFrame, score: np.ndarray, event: np.ndarray, time: np.ndarray, genes: np.ndarray | None = None
) -> list[Batch]:
    """The technical columns of ``clinical`` whose levels differ in both survival and ``score``."""
    found = []
    for name in filter(lambda name: _TECHNICAL.search(plain(str(name))), clinical.columns):
        level = pd.factorize(clinical[name], use_na_sentinel=False)[0]
        sizes = np.bincount(level)
        if not 2 <= len(sizes) <= len(level) / 3 or not np.ptp(score) > 0:
            continue
        share = sizes @ (np.bincount(level, score) / sizes - score.mean()) ** 2 / (len(score) * score.var())
        between, within = len(sizes) - 1, len(level) - len(sizes)
        score_p = fdtrc(between, within, share / between / max(1 - share, 1e-12) * within)
        at_risk = time >= time[event][:, None]
        expected = np.bincount(level, (1 / at_risk.sum(axis=1)) @ at_risk)
        outcome_p = chdtrc(between, ((np.bincount(level, event) - expected) ** 2 / np.maximum(expected, 1e-9)).sum())
        if max(score_p, outcome_p) < 0.01:
            found.append(Batch(name, len(sizes), outcome_p, score_p, share, harrell_c(score, event, time, level)))
    return found
