"""Which columns a difference in a statistic belongs to, to first order.

It is the difference in the mean of the statistic's influence ψ. A regression of ψ on the columns,
one after another, splits it: with h_j what column j adds to that fit, its part is
mean_new(h_j) − mean_old(h_j).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from skshift._accounts import ColumnTerms
from skshift._data import Column, Floats, Ints, Samples
from skshift._numerics import chunks, totals_by

#: The rows of each sample that the regression is fitted on, and that it is applied to at a time.
#: What a worse fit misses goes to the target, so this costs no more than some width there.
_FITTING_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class WeighedSample:
    """One sample's ``rows``, perhaps repeated, with weights that add up to 1, and their ψ."""

    rows: Ints
    weights: Floats
    influence: Floats


def difference_scores(
    sides: Sequence[WeighedSample], terms: Sequence[Floats], n_rows: int
) -> Floats:
    """What each row adds to the error of the new mean less the old, for centred ``terms``."""
    pairs = zip(sides, terms, strict=True)
    old, new = (totals_by(side.rows, side.weights * own, n_rows) for side, own in pairs)
    return new - old


def _fit(
    sides: Sequence[WeighedSample], columns: Sequence[Sequence[Column]], samples: Samples
) -> tuple[ColumnTerms, Floats]:
    """The columns' terms, and the slopes on all of those that give each column's h_j.

    With LL′ the terms' covariance within the samples, e = L⁻¹x are uncorrelated and in the columns'
    order, so h_j = Σ e_k cov(e_k, ψ) over the terms k of column j.
    """
    some = [np.arange(0, len(s.rows), 1 + len(s.rows) // _FITTING_ROWS) for s in sides]
    terms = ColumnTerms.of(
        old.with_values(np.append(old.values[some[0]], new.values[some[1]]))
        for old, new in zip(*columns, strict=True)
    )
    size = len(terms.values)
    covariance, with_influence = np.zeros((size, size)), np.zeros(size)
    parts = np.split(terms.values, [len(some[0])], axis=1)
    for side, rows, values in zip(sides, some, parts, strict=True):
        weights = side.weights[rows] / max(side.weights[rows].sum(), 1e-300)
        rooted = (values - (values @ weights)[:, None]) * np.sqrt(weights / 2)
        covariance += rooted @ rooted.T
        with_influence += rooted @ (side.influence[rows] * np.sqrt(weights / 2))
    # The ridge is that of a prior in which all terms together explain about half of ψ.
    ridge = size * samples.squares.sum() / samples.weights.sum() ** 2
    lower = np.linalg.cholesky(covariance + (ridge + 1e-9) * np.eye(size))
    inverse = solve_triangular(lower, np.eye(size), lower=True)
    members = terms.owners(terms.names) == np.arange(len(terms.names))[:, None]
    return terms, (members * (inverse @ with_influence)) @ inverse


def split_difference(
    sides: Sequence[WeighedSample], columns: Sequence[Sequence[Column]], samples: Samples
) -> tuple[Floats, Floats]:
    """Each column's part, and its scores by row. ``columns`` holds each side's, in their order."""
    terms, slopes = _fit(sides, columns, samples)

    def increments(own: Sequence[Column], rows: slice) -> Floats:
        return slopes @ np.vstack([terms.encoders[c.name](c.values[rows]) for c in own])

    means, centred = [], []
    for side, own in zip(sides, columns, strict=True):
        found = np.hstack([increments(own, rows) for rows in chunks(len(side.rows), _FITTING_ROWS)])
        means.append(found @ side.weights)
        centred.append(found - means[-1][:, None])
    n_rows = len(samples.is_new)
    scores = [difference_scores(sides, pair, n_rows) for pair in zip(*centred, strict=True)]
    return means[1] - means[0], np.array(scores)
