"""The kernel statistic's null distribution: a gamma law with its mean and variance."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaincc

from skshift._data import Floats, Ints

MAX_ROWS = 5_000  # the side of the largest kernel matrix: 200 MB

_ROUNDING = 1e-9


class Traces(NamedTuple):
    """Sums over a centred kernel matrix, one value for each stratum."""

    diagonal: Floats
    squared_diagonal: Floats
    squares: Floats


def gamma_pvalue(statistic: float, mean: float, variance: float) -> float:
    """Return the upper tail; 1 if the statistic cannot vary."""
    if mean <= _ROUNDING or variance <= _ROUNDING * mean**2:
        return 1.0
    return float(gammaincc(mean**2 / variance, max(statistic, 0.0) * mean / variance))


def permutation_moments(a: Traces, b: Traces, sizes: Floats) -> tuple[float, float]:
    """Return the exact mean and variance of trace(AB) when rows are shuffled within strata."""
    mean = a.diagonal * b.diagonal / np.maximum(sizes - 1, 1)
    square = np.zeros(len(sizes))
    # The patterns of equal indices in A[i, j] * A[k, l]: how many there are of each kind, and how
    # many distinct rows it involves.
    kinds = [(1, 1), (1, 2), (2, 2), (4, 2), (2, 3), (4, 3), (1, 4)]
    for (count, n_rows), sum_a, sum_b in zip(kinds, _patterns(a), _patterns(b), strict=True):
        ways = np.prod(sizes - np.arange(n_rows)[:, None], axis=0)
        square += np.where(ways > 0, count * sum_a * sum_b / np.maximum(ways, 1), 0)
    return float(mean.sum()), float((square - mean**2).sum())


def _patterns(traces: Traces) -> list[Floats]:
    """Sum the products of two entries by pattern; rows that sum to 0 leave just three unknowns."""
    t, d, s = traces
    return [d, t**2 - d, s - d, -d, 2 * d - t**2, 2 * d - s, t**2 + 2 * s - 6 * d]


def totals_by_group(groups: Ints, points: Ints, weights: Floats) -> csr_array:
    """Return each group's total weight on each point, as groups by points."""
    return csr_array((weights, (np.unique(groups, return_inverse=True)[1], points)))
