"""The kernel statistic's null distribution: a gamma law with its mean and variance."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaincc

from skshift._data import Floats, Ints

#: The side of the largest kernel matrix: 200 MB. It bounds only memory and time.
MAX_ROWS = 5_000
#: A mean, or a variance over the squared mean, under this is rounding error and tests nothing.
_ROUNDING = 1e-9


class Traces(NamedTuple):
    """Σ Aᵢᵢ, Σ Aᵢᵢ² and Σ Aᵢⱼ² of a centred kernel matrix A, one value for each stratum."""

    diagonal: Floats
    squared_diagonal: Floats
    squares: Floats


def gamma_pvalue(statistic: float, mean: float, variance: float) -> float:
    """The upper tail of a gamma law with shape mean² / variance and scale variance / mean.

    This is the approximation of Zhang et al. (2011). It is 1 if the statistic cannot vary.
    """
    if mean <= _ROUNDING or variance <= _ROUNDING * mean**2:
        return 1.0
    return float(gammaincc(mean**2 / variance, max(statistic, 0.0) * mean / variance))


def permutation_moments(a: Traces, b: Traces, sizes: Floats) -> tuple[float, float]:
    """Return the exact mean and variance of trace(AB) when rows are shuffled within strata.

    In a stratum of n rows the mean is trace(A) trace(B) / (n − 1). The mean square adds up, over
    the patterns of equal indices, A's sum for the pattern times B's, over the n (n − 1) … choices
    of the distinct rows that the pattern involves.
    """
    mean = a.diagonal * b.diagonal / np.maximum(sizes - 1, 1)
    square = np.zeros(len(sizes))
    # The patterns of equal indices in A[i, j] * A[k, l]: how many there are of each kind, and how
    # many distinct rows it involves.
    kinds = [(1, 1), (1, 2), (2, 2), (4, 2), (2, 3), (4, 3), (1, 4)]
    for (count, n_rows), sum_a, sum_b in zip(kinds, _patterns(a), _patterns(b), strict=True):
        choices = np.prod(sizes - np.arange(n_rows)[:, None], axis=0)
        square += np.where(choices > 0, count * sum_a * sum_b / np.maximum(choices, 1), 0)
    return float(mean.sum()), float((square - mean**2).sum())


def _patterns(traces: Traces) -> list[Floats]:
    """Sum the products of two entries by pattern; rows that sum to 0 leave just three unknowns."""
    t, d, s = traces
    return [d, t**2 - d, s - d, -d, 2 * d - t**2, 2 * d - s, t**2 + 2 * s - 6 * d]


def totals_by_group(groups: Ints, points: Ints, weights: Floats) -> csr_array:
    """Return each group's total weight on each point, as groups by points."""
    return csr_array((weights, (np.unique(groups, return_inverse=True)[1], points)))
