"""Score tests between two sets of features, once a basis has been projected out of both."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import chdtrc

from skshift._data import Floats
from skshift._independence._basis import CurveBasis
from skshift._independence._clusters import N_PROBES, BetweenClusters, ClusterSums
from skshift._independence._rows import Index, WeightedRows, row_chunks
from skshift._numerics import FactorDesign, least_squares

Lines = Callable[[Index], Floats]

_NO_VARIANCE = 1e-10


@dataclass(frozen=True)
class PartialTest:
    """One test among several: its p-value, its share of the level, and what it looks for.

    ``strength`` is close to the z-score of the p-value, and still ranks those that underflow.
    """

    pvalue: float
    strength: float
    prior: float
    kind: str | None = None
    detail: str = ""


@dataclass(frozen=True)
class Block:
    """Scores that are tested together."""

    scores: Sequence[int]
    prior: float
    kind: str | None = None
    detail: str = ""


@dataclass(frozen=True, eq=False)
class Scores:
    """The weighted sums of products of each left feature with each right one, left-major.

    ``covariances`` stacks estimates of their covariance, each of which is too small in its own
    circumstances: one that assumes even noise, and one by rows. ``clusters`` has a third. A test
    takes the least favourable. ``first`` holds the residuals of the first left and first right
    feature.
    """

    sums: Floats
    covariances: Floats
    clusters: BetweenClusters | None
    floor: float
    first: Floats
    inflation: float

    def test(self, blocks: Sequence[Block]) -> list[PartialTest]:
        """Chi-squared tests of the blocks, leaving out each that has no variance."""
        by_size = defaultdict(list)
        for block in blocks:
            if block.scores:
                by_size[len(block.scores)].append(block)
        found = []
        for same in by_size.values():
            chosen = np.array([block.scores for block in same])
            statistics, freedom = self._quadratic_forms(chosen)
            degrees = np.maximum(freedom, 1)
            pvalues, strengths = chdtrc(degrees, statistics), chi_strength(statistics, degrees)
            found += [
                PartialTest(float(pvalue), float(strength), block.prior, block.kind, block.detail)
                for block, pvalue, strength, df in zip(
                    same, pvalues, strengths, freedom, strict=True
                )
                if df
            ]
        return found

    def _quadratic_forms(self, chosen: np.ndarray) -> tuple[Floats, Floats]:
        """Each block's least favourable chi-squared statistic, and its degrees of freedom."""
        pairs = chosen[:, :, None], chosen[:, None]
        variances, axes = np.linalg.eigh(self.covariances[:, *pairs])
        along = np.einsum("cbij,bi->cbj", axes, self.sums[chosen])
        real = variances > self.floor + 1e-9 * variances[..., -1:]
        statistics = (real * along**2 / np.where(real, variances, 1)).sum(axis=-1)
        least, freedom = statistics.min(axis=0), real[0].sum(axis=-1)
        if self.clusters is not None:
            # Clusters that agree exactly leave no variance between them, and the rows then decide.
            between, axes = np.linalg.eigh(self.clusters.covariance[pairs])
            along = np.einsum("bij,bi->bj", axes, self.sums[chosen])
            squares = along**2 / np.maximum(between, self.floor + 1e-9 * between[:, -1:])
            least = np.minimum(
                least, self.clusters.as_chi_squared(squares.sum(axis=-1), np.maximum(freedom, 1))
            )
        return least, freedom


def chi_strength(statistic: Floats | float, freedom: Floats | float) -> Floats:
    return np.sqrt(statistic) - np.sqrt(np.subtract(freedom, 0.5))


def simes(pvalues: Floats, priors: Floats) -> float:
    """The weighted Simes p-value that at least one of the hypotheses is false."""
    if not len(pvalues):
        return 1.0
    order = np.argsort(pvalues, kind="stable")
    return min(1.0, float((pvalues[order] / np.cumsum(priors[order])).min() * priors.sum()))


def combine(evidence: Sequence[PartialTest]) -> float:
    pvalues = np.array([each.pvalue for each in evidence])
    return simes(pvalues, np.array([each.prior for each in evidence]))


class _Moments:
    """Running sums of the products of two sets of residuals, and of their squares."""

    def __init__(self, rows: WeightedRows) -> None:
        self.rows = rows
        self.sums = self.by_rows = self.left = self.right = self.sides = np.zeros(())

    def add(self, index: Index, left: Floats, right: Floats) -> None:
        weights = self.rows.weights[index]
        noisy = left * np.sqrt(self.rows.noise(weights, index))
        products = (noisy[:, None] * right).reshape(-1, len(weights))
        spread = right * np.sqrt(weights)
        self.sums = self.sums + (left * weights) @ right.T
        self.by_rows = self.by_rows + products @ products.T
        self.left = self.left + noisy @ noisy.T
        self.right = self.right + spread @ spread.T

    def add_sides(self, index: Index, label: Floats, right: Floats) -> None:
        """Sum the squared features in each sample, by the label's residual and by its square."""
        terms = label * self.rows.weights[index]
        sizes, sides = np.array([np.abs(terms), self.rows.noise(terms, index)]), terms > 0
        lines = np.concatenate([sizes * sides, sizes * ~sides])
        self.sides = self.sides + np.c_[lines @ (right * right).T, lines.sum(axis=1)]

    def even(self) -> Floats:
        """The covariance if each row's features could as well have come with another's left."""
        covariance = np.kron(self.left, self.right / self.rows.weights.sum())
        if self.sides.ndim:
            # Weights that follow the outcome make some features noisier than the average one.
            typical = (self.sides[1::2] / (self.sides[::2] + 1e-100)).sum(axis=0)
            scales = np.sqrt(np.maximum(typical[:-1] / (typical[-1] + 1e-100), 1))
            covariance *= np.outer(scales, scales)
        return covariance


def cross_scores(
    left: Lines,
    right: Lines,
    basis: CurveBasis,
    rows: WeightedRows,
    rng: np.random.Generator,
    *,
    weighted_label: bool = False,
    lumpy: float = 0.0,
) -> Scores:
    """Project ``basis`` out of both sets of features, and sum their products over every row.

    A sum has mean zero under conditional independence if the basis holds the conditional mean of
    either of its features; otherwise its bias is the product of the two misfits.
    ``weighted_label`` says that ``left`` is the sample label, and the rows have survey weights.
    ``lumpy`` says how nearly either set stands for a category of whole clusters.
    """
    n_left = len(left(slice(0, 1)))
    clusters = None if rows.groups is None else ClusterSums(rows.groups, rng)

    @lru_cache(maxsize=4)
    def piece(start: int, stop: int) -> tuple[FactorDesign, Floats, Floats]:
        index = slice(start, stop)
        lines = [left(index), right(index)]
        if clusters is not None:
            lines.append(clusters.probes.take(clusters.groups[index], axis=1))
        return basis.design(index), rows.weights[index], np.concatenate(lines)

    fit = least_squares(piece(index.start, index.stop) for index in row_chunks(len(rows)))
    first, moments = np.empty((2, len(rows))), _Moments(rows)
    for index in row_chunks(len(rows)):
        design, weights, lines = piece(index.start, index.stop)
        lines -= fit.predict(design)
        ours, theirs = lines[:n_left], lines[n_left : None if clusters is None else -N_PROBES]
        first[:, index] = ours[0], theirs[0]
        moments.add(index, ours, theirs)
        if weighted_label:
            moments.add_sides(index, ours[0], theirs)
        if clusters is not None:
            clusters.add(index, weights, ours, theirs, lines[-N_PROBES:])
    inflation = 1 / max(1 - fit.rank / max(rows.n_effective(), 0.5 * len(rows)), 0.1)
    covariances = [moments.even() * inflation, moments.by_rows * inflation]
    between = None if clusters is None else clusters.between(inflation, lumpy)
    floor = _NO_VARIANCE * float(rows.noise(rows.weights).sum())
    return Scores(moments.sums.ravel(), np.array(covariances), between, floor, first, inflation)
