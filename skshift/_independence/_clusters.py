"""The covariance of scores between clusters, and tests that allow for how few those are."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import hadamard
from scipy.special import chdtri, fdtrc

from skshift._data import Bools, Floats, Ints
from skshift._independence._rows import RowIndex, WeightedRows
from skshift._numerics import effective_count, joint_codes, sum_by, totals_by

#: More probes measure the projection's loss more closely; each costs as much as one more feature.
#: Too few would show as false alarms in benchmarks.few_groups, "parent of the group".
N_PROBES = 8
#: The share of the rows' own noise that is added to both sides of that measure. It keeps the
#: measure near 1 where clusters' effects cancel from the scores. Too little costs power in groups
#: that span the samples; too much hides a real loss (benchmarks.few_groups, "parent of the group").
_ROW_NOISE = 0.1
#: Degrees of freedom stay positive. At so few, no statistic is significant.
_LEAST_FREEDOM = 1e-3


def _impurity(codes: Ints, cells: Ints, weights: Floats) -> float:
    """Σ over cells of their weight times the chance that two of their rows differ in code."""
    pairs = joint_codes([cells, codes])
    shares = totals_by(pairs, weights)[pairs] / totals_by(cells, weights)[cells]
    return float(weights @ (1 - shares))


def agreement_in_clusters(codes: Ints, rows: WeightedRows, is_new: Bools | None = None) -> float:
    """How nearly a category is a property of whole clusters, within each sample: from 0 to 1.

    It is τ², for Goodman and Kruskal's (1954) τ = 1 − impurity within clusters / impurity overall.
    The square makes ordinary cluster effects count for little. ``benchmarks.few_groups`` has both
    kinds, as "category" and "flag of the group".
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

        For d scores and ν degrees of freedom, T² (ν − d + 1) / (ν d) follows F(d, ν − d + 1)
        (Hotelling, 1931). A block with more scores than the clusters can vary in gets 0.
        """
        spare = self.freedom - sizes + 1
        ratios = statistics * spare / (self.freedom * sizes)
        pvalues = fdtrc(sizes, spare, ratios)
        return np.where(spare > 0, chdtri(sizes, pvalues), 0.0)


class ClusterSums:
    """Running sums of scores by cluster.

    The projection removes part of each cluster's own effect, and so of the variance seen between
    clusters. *Probes*, which are random cluster effects of ±1 projected with the features, measure
    how much.
    """

    def __init__(self, groups: Ints, rng: np.random.Generator) -> None:
        self.groups, self.size = groups, int(groups.max()) + 1
        # Orthogonal signs measure it exactly where there are no more clusters than probes.
        signs = hadamard(N_PROBES)[:, rng.permutation(self.size) % N_PROBES]
        self.probes = signs * rng.choice([-1.0, 1.0], self.size)
        self.sums = np.zeros(())

    def add(
        self, index: RowIndex, weights: Floats, left: Floats, right: Floats, probes: Floats
    ) -> None:
        """With t = v a for the first left feature, sum the scores, t × probes, t, t² and t a."""
        scores = ((left * weights)[:, None] * right).reshape(-1, len(weights))
        terms = left[0] * weights
        variables = np.concatenate([scores, terms * probes, [terms, terms**2, terms * left[0]]])
        self.sums = self.sums + sum_by(self.groups[index], variables, self.size)

    def between(self, inflation: float, agreement: float, excess: float = 1.0) -> BetweenClusters:
        """Σ_g e_g e_g' · λ (ν + 1) / ν, the sandwich of Liang and Zeger (1986) for few clusters.

        Write Σ_g x for a sum within cluster g, and s_g for that of the scores.

        - e_g = s_g − h_g U, where h_g is the cluster's share of Σ v a². It leaves out what a real
          dependence would add, which would otherwise hide itself among few clusters.
        - λ restores the variance that the projection removed. It is the sum over clusters of
          (Σ_g t)², over the mean of the same for t × a projected probe, and at least ``inflation``.
        - G is Kish's count of the clusters' (Σ_g t)² + Σ_g t², which are their variances if each
          one's own effect is as large as a row's noise. The degrees of freedom are ν = G / λ − 1.

        For a difference of means between equal clusters, this is Student's t test; with few
        clusters in one sample and many in the other, it is close to Welch's. Those tests take
        clusters' sums as normal. A few all-or-nothing sums agree by chance far more often, so
        ``agreement`` × U U' / G is added. At an agreement of 1, T² is at most G. Blocks of time
        multiply the sandwich by their ``excess``.
        """
        scores, probes = self.sums.T[: -N_PROBES - 3], self.sums.T[-N_PROBES - 3 : -3]
        terms, squares, information = self.sums.T[-3:]
        row_noise = _ROW_NOISE * squares.sum() + 1e-100
        before = terms @ terms + row_noise
        after = (probes * probes).sum() / N_PROBES + row_noise
        restoring = max(before / after, inflation)
        count = effective_count(terms**2 + squares + 1e-100)
        freedom = max(count / restoring - 1, _LEAST_FREEDOM)
        totals = scores.sum(axis=1)
        errors = scores - np.outer(totals, information / (information.sum() + 1e-100))
        covariance = errors @ errors.T * restoring * excess * (freedom + 1) / freedom
        return BetweenClusters(covariance + agreement * np.outer(totals, totals) / count, freedom)
