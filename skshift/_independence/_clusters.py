"""The covariance of scores between clusters, and tests that allow for how few those are."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import hadamard
from scipy.special import chdtri, fdtrc

from skshift._data import Bools, Floats, Ints
from skshift._independence._rows import Index, WeightedRows
from skshift._numerics import renumber, sum_by, totals_by

# More probes measure the projection's loss more closely; each costs as much as one more feature.
N_PROBES = 8


def _impurity(codes: Ints, cells: Ints, weights: Floats) -> float:
    """Σ over cells of their weight times the chance that two of their rows differ in code."""
    pairs = renumber(cells * (int(codes.max()) + 1) + codes)
    shares = totals_by(pairs, weights)[pairs] / totals_by(cells, weights)[cells]
    return float(weights @ (1 - shares))


def lumpiness(codes: Ints, rows: WeightedRows, is_new: Bools | None = None) -> float:
    """How nearly a category is a property of whole clusters, within each sample: from 0 to 1.

    It is the square of Goodman and Kruskal's τ, so that ordinary cluster effects count for little.
    ``benchmarks.few_groups`` has both kinds.
    """
    if rows.groups is None:
        return 0.0
    samples = np.zeros_like(rows.groups) if is_new is None else is_new.astype(np.intp)
    overall = _impurity(codes, samples, rows.weights)
    within = _impurity(codes, 2 * rows.groups + samples, rows.weights)
    return (1 - within / overall) ** 2 if overall else 1.0


@dataclass(frozen=True, eq=False)
class BetweenClusters:
    """An estimate of the scores' covariance, and its degrees of freedom."""

    covariance: Floats
    freedom: float

    def as_chi_squared(self, statistics: Floats, sizes: Floats) -> Floats:
        """The chi-squared values that are as unlikely as these values of Hotelling's T².

        For d scores and ν degrees of freedom, T² (ν − d + 1) / (ν d) follows F(d, ν − d + 1).
        A block with more scores than the clusters can vary in gets 0.
        """
        spare = self.freedom - sizes + 1
        ratios = statistics * spare / (self.freedom * sizes)
        return np.where(spare > 0, chdtri(sizes, fdtrc(sizes, spare, ratios)), 0.0)


class ClusterSums:
    """Running sums of scores by cluster.

    The projection removes part of each cluster's own effect, and so of the variance seen between
    clusters. Probes, which are random cluster effects projected with the rest, measure how much.
    """

    def __init__(self, groups: Ints, rng: np.random.Generator) -> None:
        self.groups, self.size = groups, int(groups.max()) + 1
        # Orthogonal signs measure it exactly where there are no more clusters than probes.
        signs = hadamard(N_PROBES)[:, rng.permutation(self.size) % N_PROBES]
        self.probes = signs * rng.choice([-1.0, 1.0], self.size)
        self.sums = np.zeros(())

    def add(
        self, index: Index, weights: Floats, left: Floats, right: Floats, probes: Floats
    ) -> None:
        scores = ((left * weights)[:, None] * right).reshape(-1, len(weights))
        lead = left[0] * weights
        lines = np.concatenate([scores, lead * probes, [lead, lead**2, lead * left[0]]])
        self.sums = self.sums + sum_by(self.groups[index], lines, self.size)

    def between(self, inflation: float, lumpy: float) -> BetweenClusters:
        """Σ_g e_g e_g' · λ (ν + 1) / ν, with e_g = s_g − h_g Σ s and ν = G / λ − 1.

        s_g is a cluster's sum of scores, and h_g its share of the information: e_g leaves out
        what a real dependence would add, which would otherwise hide itself among few clusters.
        λ restores the variance that the projection removed, and is at least ``inflation``. G is
        the effective number of clusters, were each one's own effect as large as a row's noise.
        For a difference of means between equal clusters, this is Student's t test; with few
        clusters in one sample and many in the other, it is close to Welch's.

        Those tests take clusters' sums as normal. A few all-or-nothing sums agree by chance far
        more often, so the share ``lumpy`` of (Σ s)(Σ s)' / G is added. At 1, T² is at most G.
        """
        scores, probes, (lead, squares, information) = np.split(self.sums.T, [-N_PROBES - 3, -3])
        slack = 0.1 * squares.sum() + 1e-100
        lost = (lead @ lead + slack) / ((probes * probes).sum() / N_PROBES + slack)
        lost = max(lost, inflation)
        count = WeightedRows(lead**2 + squares + 1e-100).n_effective()
        freedom, totals = max(count / lost - 1, 1e-3), scores.sum(axis=1)
        errors = scores - np.outer(totals, information / (information.sum() + 1e-100))
        covariance = errors @ errors.T * lost * (freedom + 1) / freedom
        return BetweenClusters(covariance + lumpy * np.outer(totals, totals) / count, freedom)
