"""How alike the lists chosen on different patients are."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np


def nogueira_index(lists: Sequence[Sequence[str]], candidates: int) -> float:
    """1 for identical lists, about 0 for random ones (Nogueira, Sechidis and Brown 2018)."""
    shares = np.array(list(Counter(gene for genes in lists for gene in genes).values())) / len(lists)
    by_chance = shares.sum() * (1 - shares.sum() / candidates)
    observed = (shares * (1 - shares)).sum() * len(lists) / (len(lists) - 1)
    return float(1 - observed / by_chance) if by_chance > 0 else 1.0


def mean_jaccard(lists: Sequence[Sequence[str]]) -> float:
    """The mean, over pairs of lists, of the genes in both as a share of the genes in either."""
    return float(np.mean([len(a & b) / len(a | b) for a, b in combinations(map(set, lists), 2)]))
