"""The kernel test on categories alone, where delta kernels reduce it to cell counts.

The statistic is the sum, over the cells of each stratum, of (count - expected count)².
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact

from skshift._data import Column, Floats, Ints
from skshift._independence._kernel_null import (
    MAX_ROWS,
    Traces,
    gamma_pvalue,
    permutation_moments,
    totals_by_group,
)


def cell_pvalue(a: Column, b: Column, given: Sequence[Column]) -> float:
    """Test independent rows of equal weight; one table of two by two gets Fisher's exact test."""
    strata = _strata(given, len(a.values))
    in_a, in_b = _refine(strata, a), _refine(strata, b)
    if in_a.max() == in_b.max() == 1 and not given:
        return float(fisher_exact(np.bincount(2 * in_a + in_b, minlength=4).reshape(2, 2))[1])
    sizes = np.bincount(strata).astype(float)
    share_a, share_b, share_ab = (
        np.bincount(cells)[cells] / sizes[strata] for cells in (in_a, in_b, _refine(in_a, b))
    )

    def average(values: Floats) -> Floats:
        return np.bincount(strata, values) / sizes

    def traces(share: Floats) -> Traces:
        p2, p3 = average(share), average(share**2)
        squared_diagonal = 4 * p3 + (1 + p2) * (1 - 3 * p2)
        return Traces(sizes * (1 - p2), sizes * squared_diagonal, sizes**2 * (p2 - 2 * p3 + p2**2))

    gaps = average(share_ab - 2 * share_a * share_b) + average(share_a) * average(share_b)
    # A stratum with one value of either column says nothing, and would only add rounding error.
    varies = (average(share_a) < 1) & (average(share_b) < 1)
    kept_a, kept_b = (Traces(*(t[varies] for t in traces(s))) for s in (share_a, share_b))
    moments = permutation_moments(kept_a, kept_b, sizes[varies])
    return gamma_pvalue(float((sizes**2 * gaps)[varies].sum()), *moments)


def weighted_cell_pvalue(
    a: Column, b: Column, given: Sequence[Column], weights: Floats | None, groups: Ints | None
) -> float:
    """Test rows with weights or groups, through the covariance of the cells' totals."""
    n_rows = len(a.values)
    weights = np.ones(n_rows) if weights is None else weights
    strata = _strata(given, n_rows)
    in_a, in_b = _refine(strata, a), _refine(strata, b)
    cells = _refine(in_a, b)
    first = np.unique(cells, return_index=True)[1]
    if len(first) > MAX_ROWS:
        raise ValueError(
            f"With sample_weight or groups, test='kci' takes at most {MAX_ROWS:,} combinations of "
            f"categories, and the test of {a.name!r} has {len(first):,}. Use the default, "
            "test='residual'."
        )
    sizes = np.bincount(strata, weights)[strata]
    products = (strata[first, None] == strata[first]).astype(float)
    for levels in (in_a, in_b):
        share = np.bincount(levels, weights)[levels] / sizes
        offset = (share - np.bincount(strata, weights * share)[strata] / sizes / 2)[first]
        products *= (levels[first, None] == levels[first]) - offset[:, None] - offset
    totals = np.bincount(cells, weights)
    units = np.arange(n_rows) if groups is None else groups
    # A unit helps to set its stratum's shares, which shrinks its own residuals.
    own = pd.Series(weights).groupby([units, strata]).transform("sum").to_numpy()
    by_unit = totals_by_group(units, cells, weights / np.sqrt(np.maximum(1 - own / sizes, 1e-3)))
    spread = (by_unit.T @ by_unit) @ products
    mean, variance = np.trace(spread), 2 * np.einsum("ij,ji->", spread, spread)
    return gamma_pvalue(float(totals @ products @ totals), mean, variance)


def _refine(cells: Ints, column: Column) -> Ints:
    """Split cells by a further column, and number those that occur."""
    return pd.factorize(cells * (column.n_levels + 1) + column.values)[0]


def _strata(given: Sequence[Column], n_rows: int) -> Ints:
    strata: Ints = np.zeros(n_rows, dtype=np.intp)
    for column in given:
        strata = _refine(strata, column)
    return strata
