"""A linear stand-in for the tests, which says cheaply which conditioning sets are worth one.

Each column is a few curves or indicators. With S their covariances once the given columns' are
projected out, a pair's dependence is Pillai's trace, tr(S_aa⁻¹ S_ab S_bb⁻¹ S_ba): the sum of their
squared canonical correlations. It misses joint effects, so it only orders the sets, and no link
goes without the real test.
"""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from skshift._data import Column, Floats, Ints, few_values
from skshift._numerics import chunks, commonest_first, effective_count

#: A number's cosines of its rank, and a category's indicators. More follow a column more closely,
#: and cost time with their cube (benchmarks.discovery, real).
_COSINES, _INDICATORS = 5, 24
#: Added to variances near 1, so that a column that the others determine depends on nothing.
_RIDGE = 1e-4
#: Rows whose curves are in memory at once.
_CHUNK = 8_192


def _curves(column: Column) -> tuple[Floats | Ints, int]:
    """A number's ranks from 0 to 1, and 0; or a category's places by size, and their number."""
    codes = few_values(column)
    if codes is None:
        return pd.Series(column.values).rank(pct=True).to_numpy(), 0
    order = commonest_first(codes)
    places = np.zeros(codes.max() + 1, dtype=np.intp)
    places[order] = np.arange(len(order))
    return places[codes], min(len(order), _INDICATORS)


def _block(values: Floats | Ints, n_levels: int) -> Floats:
    if n_levels:
        return 1.0 * (values == np.arange(n_levels)[:, None])
    cosines = np.cos(np.pi * np.arange(1, _COSINES + 1)[:, None] * values)
    return np.vstack([np.nan_to_num(cosines), np.isnan(values)])


@dataclass(frozen=True, eq=False)
class LinearScreen:
    """The covariances of all columns' curves, which are orthonormal within each column."""

    covariances: Floats
    places: Mapping[Hashable, Ints]
    n_rows: float

    @classmethod
    def of(
        cls, columns: Mapping[Hashable, Column], weights: Floats, counts: Floats | None
    ) -> "LinearScreen":
        curves, shares = [_curves(column) for column in columns.values()], weights / weights.sum()
        means, products = np.zeros(()), np.zeros(())
        for rows in chunks(len(weights), _CHUNK):
            block = np.vstack([_block(values[rows], n_levels) for values, n_levels in curves])
            means, products = (
                means + block @ shares[rows],
                products + block * shares[rows] @ block.T,
            )
        products = products - np.outer(means, means)
        ends = np.cumsum([n_levels or _COSINES + 1 for _, n_levels in curves])
        bases = []
        for own in np.split(np.arange(ends[-1]), ends[:-1]):
            variances, axes = np.linalg.eigh(products[np.ix_(own, own)])
            bases.append(axes[:, variances > 1e-9] / np.sqrt(variances[variances > 1e-9]))
        basis, ends = block_diag(*bases), np.cumsum([each.shape[1] for each in bases])
        places = dict(zip(columns, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
        covariances = basis.T @ products @ basis + _RIDGE * np.eye(ends[-1])
        return cls(covariances, places, effective_count(weights, counts))

    def dependence(self, a: Hashable, b: Hashable, given: Iterable[Hashable]) -> float:
        """Pillai's trace times the rows, as a z-score: under independence it is χ² on d_a × d_b."""
        n_a, n_b = len(self.places[a]), len(self.places[b])
        if not n_a * n_b:
            return 0.0
        order = np.concatenate([self.places[name] for name in (*given, a, b)])
        # The last rows of a Cholesky factor hold b's parts along a, and beyond it, after the given.
        lower = np.linalg.cholesky(self.covariances.take(order, 0).take(order, 1))
        along, beyond = lower[-n_b:, -n_a - n_b : -n_b], lower[-n_b:, -n_b:]
        explained = along @ along.T
        trace = np.linalg.solve(explained + beyond @ beyond.T, explained).trace()
        return round(float((self.n_rows * trace - n_a * n_b) / np.sqrt(2 * n_a * n_b)), 6)
