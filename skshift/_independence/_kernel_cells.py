"""The kernel test on categories alone, where delta kernels reduce it to cell counts.

The statistic is the sum, over the cells of each stratum, of (count - expected count)².
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import fisher_exact

from skshift._data import Column, Floats, Ints
from skshift._independence._kernel_null import (
    MAX_ROWS,
    Traces,
    gamma_pvalue,
    permutation_moments,
    totals_by_group,
)
from skshift._numerics import cells_of, joint_codes

#: A unit's leverage is at most 1 less this. One that fills its stratum has no residual, so this
#: only keeps 0 / 0 at 0.
_LEAST_UNEXPLAINED = 1e-3


def cell_pvalue(a: Column, b: Column, given: Sequence[Column]) -> float:
    """Test independent rows of equal weight; one table of two by two gets Fisher's exact test."""
    strata = _strata(given, len(a.values))
    in_a, in_b = joint_codes([strata, a.values]), joint_codes([strata, b.values])
    if in_a.max() == in_b.max() == 1 and not given:
        table = np.bincount(2 * in_a + in_b, minlength=4).reshape(2, 2)
        return float(fisher_exact(table).pvalue)
    sizes = np.bincount(strata).astype(float)
    in_both = joint_codes([in_a, b.values])
    # For each row, the share of its stratum that has its value of a, of b, and of both.
    share_a, share_b, share_ab = (
        np.bincount(cells)[cells] / sizes[strata] for cells in (in_a, in_b, in_both)
    )

    def average(values: Floats) -> Floats:
        return np.bincount(strata, values) / sizes

    def traces(share: Floats) -> Traces:
        """With level shares p, the centred kernel is Aᵢⱼ = [i and j agree] − pᵢ − pⱼ + Σ p²."""
        p2, p3 = average(share), average(share**2)  # Σ p² and Σ p³
        squared_diagonal = 4 * p3 + (1 + p2) * (1 - 3 * p2)
        return Traces(sizes * (1 - p2), sizes * squared_diagonal, sizes**2 * (p2 - 2 * p3 + p2**2))

    # Σ (p_ab − p_a p_b)² over a stratum's cells, with the square multiplied out.
    gaps = average(share_ab - 2 * share_a * share_b) + average(share_a) * average(share_b)
    # A stratum with one value of either column says nothing, and would only add rounding error.
    varies = (average(share_a) < 1) & (average(share_b) < 1)
    kept_a = Traces(*(sums[varies] for sums in traces(share_a)))
    kept_b = Traces(*(sums[varies] for sums in traces(share_b)))
    moments = permutation_moments(kept_a, kept_b, sizes[varies])
    return gamma_pvalue(float((sizes**2 * gaps)[varies].sum()), *moments)


def weighted_cell_pvalue(
    a: Column, b: Column, given: Sequence[Column], weights: Floats | None, groups: Ints | None
) -> float:
    """Test rows with weights or groups, through the covariance of the cells' totals.

    The statistic is t'Pt, for t the cells' total weights and P the product of the two centred
    kernels between cells. With C = Σ t_g t_g' over independent units, its null mean is trace(CP)
    and its variance 2 trace(CPCP).
    """
    n_rows = len(a.values)
    weights = np.ones(n_rows) if weights is None else weights
    strata = _strata(given, n_rows)
    in_a, in_b = joint_codes([strata, a.values]), joint_codes([strata, b.values])
    cells = joint_codes([in_a, b.values])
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
        mean_share = np.bincount(strata, weights * share)[strata] / sizes
        offset = (share - mean_share / 2)[first]
        products *= (levels[first, None] == levels[first]) - offset[:, None] - offset
    totals = np.bincount(cells, weights)
    units = np.arange(n_rows) if groups is None else groups
    # A unit helps to set its stratum's shares, which shrinks its own residuals.
    pairs = joint_codes([units, strata])
    own = np.bincount(pairs, weights)[pairs]
    unexplained = np.maximum(1 - own / sizes, _LEAST_UNEXPLAINED)
    by_unit = totals_by_group(units, cells, weights / np.sqrt(unexplained))
    spread = (by_unit.T @ by_unit) @ products
    mean, variance = np.trace(spread), 2 * np.einsum("ij,ji->", spread, spread)
    return gamma_pvalue(float(totals @ products @ totals), mean, variance)


def _strata(given: Sequence[Column], n_rows: int) -> Ints:
    return cells_of([column.values for column in given], n_rows)
