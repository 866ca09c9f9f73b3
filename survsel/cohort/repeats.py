"""Finds the samples that come from one patient, by their values and outcome."""

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc

from survsel.cohort.chance import (
    FALSE_ALARM,
    NEIGHBOURS,
    beyond_chance,
    centred_ranks,
    dimension,
    evenly,
    nearest,
    resolution,
)
from survsel.cohort.cohort import Cohort
from survsel.cohort.names import is_accession, patient_key
from survsel.cohort.outcome import Outcome

_FEWEST_SAMPLES, _FEWEST_GENES = 8, 5
# More genes, or more patients to compare with at once, cost time and tell little more.
COMPARED_GENES, _GENES, _BLOCK = 1024, 256, 400
# Tissue, batch and the main subtypes.
_SHARED_AXES = 4


def find_repeats(values: np.ndarray, survival: Outcome | None) -> np.ndarray:
    """For each row of ``values`` (samples, genes), the first row of the same patient.

    Samples are one patient's if they have the same outcome and lie closer together than chance allows, or if the
    cohort's outcomes pair up as chance would not pair them. Without outcomes, only near copies are found.
    """
    first_rows = np.arange(len(values))
    if len(values) < _FEWEST_SAMPLES or values.shape[1] < _FEWEST_GENES:
        return first_rows
    outcome = np.zeros(len(values), int) if survival is None else np.unique(survival.keys, return_inverse=True)[1]
    if outcome.max() == len(values) - 1:
        return first_rows
    profiles, main_axis = _profiles(centred_ranks(values[:, _variable_genes(values)]))
    link_rows(first_rows, _close_pairs(profiles, outcome))
    link_rows(first_rows, _pairs_across_tissues(profiles, main_axis, outcome))
    link_rows(first_rows, _pairs_by_outcome(profiles, outcome, first_rows))
    return first_rows


def are_replicates(values: np.ndarray, first_rows: np.ndarray) -> np.ndarray:
    """For each row, whether it is so like its patient's first row that the two may be averaged."""
    later = first_rows != np.arange(len(values))
    if not later.any():
        return ~later
    genes = values[:, _variable_genes(values)]
    ranks = centred_ranks(genes)
    differences = np.where(np.isnan(genes - genes[first_rows]), 0.0, ranks - ranks[first_rows])
    # Two patients differ by twice the variance. Replicates differ by under a third of that, and each pair in its own
    # way, whereas all tumours differ from their normals along one axis.
    is_close = (differences**2).mean(axis=1) <= 2 * (ranks**2).mean() / 3
    directions = _unit_rows(differences[evenly(np.flatnonzero(later), _BLOCK)])
    overlap = np.abs(_unit_rows(differences) @ directions.T)
    is_systematic = len(directions) > 2 and np.median(overlap, axis=1) > 0.5 + 1 / np.sqrt(genes.shape[1])
    return is_close & ~np.asarray(is_systematic)


class Compared:
    """A cohort with what comparing it needs, worked out once however many others it is compared with."""

    def __init__(self, cohort: Cohort) -> None:
        self.cohort, self.outcome, self.genes = cohort, cohort.outcome, cohort.genes[cohort.candidates]
        self.patients = pd.Index(map(patient_key, cohort.ids))
        self.has_accession = np.array([is_accession(name) for name in self.patients])
        self._taken = np.empty(0, object)

    def spread(self, genes: np.ndarray) -> np.ndarray:
        """Of these genes, which `ranks` then chooses from. Cohorts on one platform ask for the same each time."""
        if not np.array_equal(genes, self._taken):
            self._taken, self._values = genes, self.cohort.values(self.cohort.genes.get_indexer(genes))
            self._spread, self._is_ranked = _spread(self._values), np.zeros(len(genes), bool)
        return self._spread

    def ranks(self, chosen: np.ndarray) -> np.ndarray:
        new = chosen[~self._is_ranked[chosen]]
        self._values[:, new], self._is_ranked[new] = centred_ranks(self._values[:, new]), True
        return self._values[:, chosen]


def find_shared(a: Compared, b: Compared) -> np.ndarray:
    """(pairs, 2): the places in ``a`` and in ``b`` of the same patient.

    The platforms and scales may differ. Times are in one unit, but may be rounded differently.
    """
    size_a, size_b = len(a.outcome), len(b.outcome)
    if size_a < size_b:
        return find_shared(b, a)[:, ::-1]
    genes = evenly(a.genes.intersection(b.genes).to_numpy(), COMPARED_GENES)
    if size_a < _FEWEST_SAMPLES or size_b < 2 or len(genes) < _FEWEST_GENES:
        return np.empty((0, 2), int)
    chosen = np.argsort(-a.spread(genes) * b.spread(genes))[:_GENES]
    profiles = _profiles(np.vstack((a.ranks(chosen), b.ranks(chosen))))[0]
    rounding = max(resolution(a.outcome.time), resolution(b.outcome.time))
    found = []
    for rows in np.array_split(np.arange(size_b), size_b // _BLOCK + 1):
        neighbours, closest = nearest(_distances(profiles[size_a + rows], profiles[:size_a]))
        # A month is 30 days to some and 30.44 to others.
        agrees = np.abs(b.outcome.time[rows, None] - a.outcome.time) <= 0.99 * rounding + 0.02 * a.outcome.time
        agrees &= b.outcome.event[rows, None] == a.outcome.event
        found.append((neighbours, closest, np.take_along_axis(agrees, neighbours, axis=1), agrees.mean(axis=1)))
    neighbours, closest, agrees, share = map(np.concatenate, zip(*found, strict=True))
    is_shared = _count_copies(closest, agrees, share, len(chosen), copies=1) > 0
    # One of the cohorts may have followed the patient for longer.
    is_shared |= _count_copies(closest, np.ones_like(agrees), np.ones(size_b), len(chosen), copies=1) > 0
    return np.column_stack((neighbours[is_shared, 0], np.flatnonzero(is_shared)))


def _spread(values: np.ndarray) -> np.ndarray:
    """How much each gene differs from one sample to the next; unlike a variance, this is blind to stacked cohorts."""
    return np.nansum(np.abs(np.diff(values[evenly(np.arange(len(values)), 100)], axis=0)), axis=0)


def _variable_genes(values: np.ndarray) -> np.ndarray:
    columns = evenly(np.arange(values.shape[1]), COMPARED_GENES)
    return columns[np.argsort(-_spread(values[:, columns]), kind="stable")[:_GENES]]


def _unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)


def _profiles(ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors in which what many samples share counts little, and each sample's place on the main axis."""
    # A few power iterations find the leading axes at a fraction of the cost of a full decomposition.
    basis = ranks[evenly(np.arange(len(ranks)), 2 * _SHARED_AXES + 2)].T
    for _ in range(3):
        basis = np.linalg.qr(ranks.T @ (ranks @ basis))[0]
    scores, strengths, axes = np.linalg.svd(ranks @ basis, full_matrices=False)
    excess = np.maximum(strengths - strengths[min(_SHARED_AXES, min(ranks.shape) // 10)], 0)
    # Low counts can be equal by chance. Shortening the vectors, by the variance that ties take from the ranks, keeps
    # such samples apart.
    variances = 12 * (ranks**2).mean(axis=0)
    length = np.sqrt(1 - (1 - variances @ variances / max(variances.sum(), 1e-12)) / 4)
    return length * _unit_rows(ranks - (scores * excess) @ axes @ basis.T), scores[:, 0]


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # The floor keeps exact copies from being infinitely close.
    return np.sqrt(np.maximum(2 - 2 * a @ b.T, 1e-6))


def _count_copies(closest: np.ndarray, agrees: np.ndarray, share: np.ndarray, genes: int, copies: int) -> np.ndarray:
    """How many of each sample's nearest neighbours are the same patient.

    ``agrees`` says which neighbours have the sample's outcome, and ``share`` how many of all patients do. The chance of
    a match is that of the outcome times that of the gap between the copies and the next neighbour.
    """
    most = closest.shape[1] // 2
    # A batch or subtype may share a censoring date, so the outcome can be commoner nearby than in the cohort.
    share = np.maximum(share, agrees[:, most:].mean(axis=1))
    # Where the outcome says nothing, allow for rare subtypes, whose few members also lie close together.
    power = dimension(closest, genes - 2) * (1 - share[:, None] / 2) / (1 + share[:, None] / 2)
    gaps = (closest[:, :most] / closest[:, 1 : most + 1]) ** power
    chances = np.where(np.logical_and.accumulate(agrees[:, :most], axis=1), gaps * np.arange(1, most + 1) ** 2, np.inf)
    p = np.where(agrees[:, 0], np.minimum(chances.min(axis=1), 1) * share, np.nan)
    return np.where(beyond_chance(p, share, copies), chances.argmin(axis=1) + 1, 0)


def _close_pairs(profiles: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Compare each sample with all that have its outcome, and with a few hundred others."""
    sizes, others = np.bincount(outcome), evenly(np.arange(len(outcome)), _BLOCK)
    tied = np.argsort(outcome, kind="stable")
    tied = tied[(sizes[outcome[tied]] > 1) & profiles[tied].any(axis=1)]
    if not len(tied):
        return np.empty((0, 2), int)
    found = []
    for rows in np.array_split(tied, len(tied) // _BLOCK + 1):
        rivals = np.union1d(others, np.flatnonzero(np.isin(outcome, outcome[rows])))
        distances = _distances(profiles[rows], profiles[rivals])
        distances[rows[:, None] == rivals] = np.inf
        columns, closest = (part[:, : min(NEIGHBOURS, len(rivals) - 1)] for part in nearest(distances))
        found.append((rivals[columns], closest, (sizes[outcome[rows]] - 1) / (len(rivals) - 1)))
    neighbours, closest, share = map(np.concatenate, zip(*found, strict=True))
    counts = _count_copies(closest, outcome[neighbours] == outcome[tied, None], share, profiles.shape[1], copies=2)
    places, ranks = np.nonzero(np.arange(neighbours.shape[1]) < counts[:, None])
    # Being near must be mutual, or an odd sample would be tied to whichever is least unlike it.
    pairs, times = np.unique(np.sort((tied[places], neighbours[places, ranks]), axis=0), axis=1, return_counts=True)
    return pairs[:, times == 2].T


def _pairs_across_tissues(profiles: np.ndarray, main_axis: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Normals, say: a cluster of samples whose outcomes each occur again outside it."""
    order, below = np.argsort(main_axis), np.arange(1, len(outcome))
    split = np.argmax(main_axis[order].cumsum()[:-1] ** 2 / (below * below[::-1])) + 1
    inside, outside = sorted((order[:split], order[split:]), key=len)
    twins = np.bincount(outcome[outside], minlength=outcome.max() + 1)[np.unique(outcome[inside])]
    # However times are rounded, a count of chance ties is exactly 1 with a probability of at most 1/e.
    if (twins > 0).mean() < 0.9 or bdtrc((twins == 1).sum() - 1, len(twins), 1 / np.e) > FALSE_ALARM:
        return np.empty((0, 2), int)
    pairs = []
    for row in inside:
        mates = outside[outcome[outside] == outcome[row]]
        if len(mates):
            pairs.append((row, mates[np.argmax(profiles[mates] @ profiles[row])]))
            outside = outside[outside != pairs[-1][1]]
    return np.array(pairs)


def _pairs_by_outcome(profiles: np.ndarray, outcome: np.ndarray, first_rows: np.ndarray) -> np.ndarray:
    """Pair the samples still single, if outcomes occur twice far more often than once or three times."""
    once, twice, thrice = np.bincount(np.bincount(outcome), minlength=4)[1:4]
    # Chance ties come in Poisson numbers. Take the rate that best explains these counts.
    rate = np.geomspace(0.01, 100, 100)
    chance = bdtrc(twice - 1, once + twice, rate / (2 + rate)) * bdtr(thrice, twice + thrice, rate / (3 + rate))
    single = np.flatnonzero(np.bincount(first_rows)[first_rows] == 1)
    sizes = np.bincount(outcome[single])
    # If the values have found the pairs, the few ties left are chance.
    if chance.max() > FALSE_ALARM / 10 or 4 * (sizes == 2).sum() < (sizes == 1).sum():
        return np.empty((0, 2), int)
    pairs = []
    for shared in np.flatnonzero((sizes > 0) & (sizes % 2 == 0)):
        rows = list(single[outcome[single] == shared])
        while rows:
            row = rows.pop()
            pairs.append((row, rows.pop(np.argmax(profiles[rows] @ profiles[row]))))
    return np.array(pairs)


def link_rows(first_rows: np.ndarray, pairs: np.ndarray) -> None:
    """Record in ``first_rows`` that each pair of rows is one patient."""
    for pair in pairs:
        first_rows[first_rows == first_rows[pair].max()] = first_rows[pair].min()
