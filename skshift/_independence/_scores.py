"""Score tests between two sets of features, once a basis has been projected out of both.

Let aᵢ and bᵢ be what weighted least squares on the basis leaves of row i's left and right features,
and vᵢ the row's weight. The scores are

    U = Σ vᵢ aᵢ ⊗ bᵢ,

the generalised covariance measure of Shah and Peters (2020). Under conditional independence a score
has mean zero if the basis holds the conditional mean of either of its features; otherwise its bias
is the product of the two misfits.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import chdtrc

from skshift._data import Floats, Ints
from skshift._independence._basis import CurveBasis
from skshift._independence._clusters import N_PROBES, BetweenClusters, ClusterSums
from skshift._independence._rows import RowIndex, WeightedRows, row_chunks
from skshift._independence._simes import PartialTest, chi_strength
from skshift._numerics import FactorDesign, least_squares

#: Gives some rows' features, so that a long table's are never all in memory.
FeatureReader = Callable[[RowIndex], Floats]

#: A direction of a block is not tested if its variance is under this share of Σ v², which features
#: of size 1 would give, or under the second share of the block's largest. Less would test rounding
#: errors (benchmarks.calibration, "deterministic"); more would drop rare levels.
NO_VARIANCE, _COLLINEAR = 1e-10, 1e-9
#: For the inflation, the rows count as at least this share of their number, and it is at most the
#: second number. Both keep some power where a few rows hold the weight or terms are nearly as many
#: as rows, and risk false alarms there (benchmarks.calibration, "100 levels, parent" and "10:1").
_LEAST_ROWS, _MAX_INFLATION = 0.5, 10
#: Scores are tested together up to this many for each degree of freedom between clusters.
#: Hotelling's test has no power at 1; single scores miss a change spread over many
#: (benchmarks.few_groups).
_SCORES_PER_FREEDOM = 0.4
#: Chunks whose features are kept between the two passes. It trades only memory for time.
_KEPT_CHUNKS = 4


@dataclass(frozen=True)
class Block:
    """The positions of scores that are tested together, and the rest of their ``PartialTest``."""

    scores: Sequence[int]
    prior: float
    kind: str | None = None
    detail: str = ""


@dataclass(frozen=True, eq=False)
class Scores:
    """The scores U as ``sums``, left-major, with estimates of their covariance.

    ``covariances`` stacks two, each already times ``inflation``. The one for even noise is too
    small if both features are noisy in the same rows. The one by rows is too small if a few rows,
    such as those of a rare level, happen to be quiet. Both are too small if clusters differ, which
    ``clusters`` allows for. A variance under ``floor`` counts as none. ``first_residuals`` holds
    aᵢ and bᵢ of the first left and the first right feature.
    """

    sums: Floats
    covariances: Floats
    clusters: BetweenClusters | None
    floor: float
    first_residuals: Floats
    inflation: float

    def test(self, blocks: Sequence[Block]) -> list[PartialTest]:
        """Chi-squared tests of the blocks, leaving out each that has no variance."""
        by_size = defaultdict(list)  # blocks of one size share their calls to LAPACK
        for block in (part for whole in blocks for part in self._within_freedom(whole)):
            if block.scores:
                by_size[len(block.scores)].append(block)
        found = []
        for same in by_size.values():
            statistics, ranks = self._statistics(np.array([block.scores for block in same]))
            freedom = np.maximum(ranks, 1)
            pvalues = chdtrc(freedom, statistics).tolist()
            strengths = chi_strength(statistics, freedom).tolist()
            for block, rank, pvalue, strength in zip(same, ranks, pvalues, strengths, strict=True):
                if rank:
                    test = PartialTest(pvalue, strength, block.prior, block.kind, block.detail)
                    found.append(test)
        return found

    def _within_freedom(self, block: Block) -> list[Block]:
        """Split a block of more scores than a few clusters can test together into single ones.

        The kth gets a share of the prior in proportion to 1 / k, as the commonest levels come
        first.
        """
        size = len(block.scores)
        if self.clusters is None or size <= max(2, _SCORES_PER_FREEDOM * self.clusters.freedom):
            return [block]
        shares = 1 / np.arange(1, size + 1)
        priors = block.prior * shares / shares.sum()
        return [
            replace(block, scores=[k], prior=p) for k, p in zip(block.scores, priors, strict=True)
        ]

    def _statistics(self, chosen: Ints) -> tuple[Floats, Floats]:
        """For each block, the least U' V⁺ U over the estimates V, and the rank of the first V.

        With V's eigenvalues λ and eigenvectors q, U' V⁺ U = Σ (q'U)² / λ over the λ that count.
        The axes are c for the estimates, b for the blocks, and i and j within a block.
        """
        pairs = chosen[:, :, None], chosen[:, None]
        variances, axes = np.linalg.eigh(self.covariances[:, *pairs])
        along = np.einsum("cbij,bi->cbj", axes, self.sums[chosen])
        counts = variances > self.floor + _COLLINEAR * variances[..., -1:]
        statistics = (counts * along**2 / np.where(counts, variances, 1)).sum(axis=-1)
        least, ranks = statistics.min(axis=0), counts[0].sum(axis=-1)
        if self.clusters is None:
            return least, ranks
        variances, axes = np.linalg.eigh(self.clusters.covariance[pairs])
        along = np.einsum("bij,bi->bj", axes, self.sums[chosen])
        # Clusters that agree exactly leave no variance between them, and the rows then decide.
        variances = np.maximum(variances, self.floor + _COLLINEAR * variances[:, -1:])
        hotelling = (along**2 / variances).sum(axis=-1)
        between = self.clusters.as_chi_squared(hotelling, np.maximum(ranks, 1))
        return np.minimum(least, between), ranks


class _ScoreSums:
    """Running sums for the scores and for two estimates of their covariance.

    ``scores`` is U. ``by_rows`` is Σ vᵢ² (aᵢ ⊗ bᵢ)(aᵢ ⊗ bᵢ)', the sandwich estimate of White
    (1980). ``left`` is Σ vᵢ² aᵢ aᵢ', and ``right`` is Σ vᵢ bᵢ bᵢ'.
    """

    def __init__(self, rows: WeightedRows) -> None:
        self.rows = rows
        self.scores = self.by_rows = self.left = self.right = self.by_sample = np.zeros(())

    def add(self, index: RowIndex, left: Floats, right: Floats) -> None:
        weights = self.rows.weights[index]
        weighted_left = left * np.sqrt(self.rows.squared(weights, index))
        products = (weighted_left[:, None] * right).reshape(-1, len(weights))
        weighted_right = right * np.sqrt(weights)
        self.scores = self.scores + (left * weights) @ right.T
        self.by_rows = self.by_rows + products @ products.T
        self.left = self.left + weighted_left @ weighted_left.T
        self.right = self.right + weighted_right @ weighted_right.T

    def add_by_sample(self, index: RowIndex, label: Floats, right: Floats) -> None:
        """With t = v a, sum b² and 1 times |t| and times t², where t > 0 and then elsewhere."""
        terms = label * self.rows.weights[index]
        sizes = np.array([np.abs(terms), self.rows.squared(terms, index)])
        is_new = terms > 0
        factors = np.concatenate([sizes * is_new, sizes * ~is_new])
        sums = np.column_stack([factors @ (right * right).T, factors.sum(axis=1)])
        self.by_sample = self.by_sample + sums

    def even_noise(self) -> Floats:
        """(Σ vᵢ² aᵢ aᵢ') ⊗ (Σ vᵢ bᵢ bᵢ' / Σ vᵢ): the covariance if any b could go with any a.

        Survey weights that follow the outcome make some features noisier than that. Feature k's
        variance is then multiplied by max(1, m(bₖ²) / m(1)). Here m(x) adds up Σ t² x / Σ |t| x
        over the two samples: the typical size of a term t = v a in the rows where x lies.
        """
        covariance = np.kron(self.left, self.right / self.rows.weights.sum())
        if self.by_sample.ndim:
            sizes, squares = self.by_sample[::2], self.by_sample[1::2]
            typical = (squares / (sizes + 1e-100)).sum(axis=0)
            scales = np.sqrt(np.maximum(typical[:-1] / (typical[-1] + 1e-100), 1))
            covariance *= np.outer(scales, scales)
        return covariance


def _inflation(rank: float, rows: WeightedRows) -> float:
    """n / (n − p), as a projection on p terms shrinks n residuals (HC1: MacKinnon and White, 1985).

    n is Kish's effective number of rows.
    """
    n_rows = max(rows.n_effective(), _LEAST_ROWS * len(rows))
    return 1 / max(1 - rank / n_rows, 1 / _MAX_INFLATION)


def cross_scores(
    left: FeatureReader,
    right: FeatureReader,
    basis: CurveBasis,
    rows: WeightedRows,
    rng: np.random.Generator,
    *,
    weighted_label: bool = False,
    cluster_agreement: float = 0.0,
) -> Scores:
    """Project ``basis`` out of both sets of features, and sum their products over every row.

    ``weighted_label`` says that ``left`` is the sample label, and the rows have survey weights.
    ``cluster_agreement`` says how nearly either set stands for a category of whole clusters.
    """
    n_left = len(left(slice(0, 1)))
    clusters = None if rows.groups is None else ClusterSums(rows.groups, rng)

    @lru_cache(maxsize=_KEPT_CHUNKS)
    def piece(start: int, stop: int) -> tuple[FactorDesign, Floats, Floats]:
        index = slice(start, stop)
        features = [left(index), right(index)]
        if clusters is not None:
            features.append(clusters.probes.take(clusters.groups[index], axis=1))
        return basis.design(index), rows.weights[index], np.concatenate(features)

    # The first pass fits the projection, and the second sums what it leaves.
    fit = least_squares(piece(index.start, index.stop) for index in row_chunks(len(rows)))
    first_residuals, sums = np.empty((2, len(rows))), _ScoreSums(rows)
    for index in row_chunks(len(rows)):
        design, weights, residuals = piece(index.start, index.stop)
        residuals -= fit.predict(design)
        a, b = residuals[:n_left], residuals[n_left:]
        if clusters is not None:
            b, probes = b[:-N_PROBES], b[-N_PROBES:]
            clusters.add(index, weights, a, b, probes)
        first_residuals[:, index] = a[0], b[0]
        sums.add(index, a, b)
        if weighted_label:
            sums.add_by_sample(index, a[0], b)
    inflation = _inflation(fit.rank, rows)
    return Scores(
        sums=sums.scores.ravel(),
        covariances=inflation * np.array([sums.even_noise(), sums.by_rows]),
        clusters=None
        if clusters is None
        else clusters.between(inflation, cluster_agreement, rows.excess),
        floor=NO_VARIANCE * float(rows.squared(rows.weights).sum()),
        first_residuals=first_residuals,
        inflation=inflation,
    )
