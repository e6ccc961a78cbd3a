"""The log ratio of a category from its counts in each cell of the parents."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import digamma, exp1

from skshift._data import Floats, Ints, Parents
from skshift._divergence._pair import UNSHOWN_SHARE, Pair, RatioEstimate
from skshift._numerics import Cells

#: Terms of a series that are summed before an integral stands for the rest.
_SUMMED_TERMS = 4


@dataclass(frozen=True, eq=False)
class _CountedRatio:
    """The log ratio of each combination ``cell * n_levels + level`` that holds rows."""

    cells: Cells | None
    n_levels: int
    keys: Ints
    logs: Floats

    def __call__(self, y: Ints, parents: Parents) -> Floats:
        keys = _cell_codes(self.cells, parents, len(y)) * self.n_levels + y
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        known = (self.keys[places] == keys) & (y >= 0) & (y < self.n_levels)
        return np.where(known, self.logs[places], 0.0)


def _cell_codes(cells: Cells | None, parents: Parents, n_rows: int) -> Ints:
    return np.zeros(n_rows, dtype=np.intp) if cells is None else cells.of_values(parents, n_rows)


def tally(
    keys: NDArray[Any], pair: Pair, weights: Floats | None = None
) -> tuple[NDArray[Any], Floats]:
    """The distinct keys, and their counts with one row a sample."""
    places, distinct = pd.factorize(keys, sort=True)
    counts = np.bincount(2 * places + pair.is_new, weights, 2 * len(distinct))
    return distinct, counts.reshape(-1, 2).T.astype(float)


def has_new_level(counts: Floats, slack: float = 0.0) -> bool:
    """Whether more new rows hold a level that no old row holds than rare levels account for.

    The levels seen once say how many such rows to expect (Good and Turing). ``slack`` further
    rows are let pass.
    """
    old, new = counts
    growth, unseen = new.sum() / old.sum(), new[old == 0].sum()
    expected = growth * np.count_nonzero(old == 1)
    allowed = expected + 3 * np.sqrt(expected * (1 + growth)) + slack * max(1.0, growth)
    return bool(unseen > min(allowed, UNSHOWN_SHARE * new.sum()))


def _series_tail(start: Floats, base: Floats) -> Floats:
    """The sum of ``base**k / k`` over k from ``start`` on."""
    head = sum(base ** (start + k) / (start + k) for k in range(_SUMMED_TERMS))
    return head + exp1(-(start + _SUMMED_TERMS - 0.5) * np.log(base))


def _honest_logs(counts: Floats, totals: Floats) -> Floats:
    """Log ratios whose mean over the new rows is all but unbiased, through the digamma.

    Their remaining bias, where a level is rare and the samples differ in size, is known in closed
    form if nothing changed, and is taken off.
    """

    def log_odds(both: Floats, share: Floats) -> Floats:
        start = np.maximum(both.sum(axis=0), 1.0)
        bias = _series_tail(start, 1 - share) - _series_tail(start, share)
        return digamma(np.maximum(both[1], 1e-9)) - digamma(both[0] + 1) - bias

    share = totals[1] / totals.sum(axis=0)
    return log_odds(counts, share) - log_odds(totals, share)


def fit_counts(pair: Pair, cells: Cells | None, slack: float) -> RatioEstimate:
    """Compare frequencies within cells; without ``cells``, over all rows.

    ``slack`` is how many new rows may hold a level unseen in their cell's old rows by chance.
    """
    n_levels = int(pair.y.max()) + 1
    combined = _cell_codes(cells, pair.values, len(pair.y)) * n_levels + pair.y
    keys, counts = tally(combined, pair, pair.rows.weights)
    counts *= (pair.sizes / counts.sum(axis=1))[:, None]
    cell = keys // n_levels
    totals = np.array([np.bincount(cell, sample)[cell] for sample in counts])
    shared = (totals > 0).all(axis=0)
    logs, new_shares = np.zeros(len(keys)), counts[1] / pair.sizes[1]
    counts, totals = counts[:, shared], totals[:, shared]
    # One row more, split as the cell is, keeps the ratio finite and pulls rare levels to 0.
    chances = counts / totals + 1 / totals.sum(axis=0)
    logs[shared] = np.log(chances[1] / chances[0])
    bias = new_shares[shared] @ (logs[shared] - _honest_logs(counts, totals))
    unshown = new_shares[~shared].sum() > UNSHOWN_SHARE
    lower_bound = unshown or has_new_level(tally(combined, pair)[1][:, shared], slack)
    return RatioEstimate(_CountedRatio(cells, n_levels, keys, logs), float(bias), bool(lower_bound))
