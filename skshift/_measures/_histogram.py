"""The divergence of the target's distribution from the old one, on bins fixed in advance.

Nearest-neighbour estimates break on ties. Bins at pooled quantiles do not, and being the same for
every coalition, their errors largely cancel in differences.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._data import Bools, Column, Floats, Ints, Samples
from skshift._measures._base import Means, Measure, by_replicate
from skshift._numerics import effective_count, quantile_bins

#: There are 1.6 × rows^(1/3) bins, as in the usual rules for histograms, up to a limit. Fewer miss
#: a part of the divergence, and more add noise (the column "KL" of benchmarks.accuracy).
_BINS_PER_CUBE_ROOT, _MAX_BINS = 1.6, 64
#: An end bin is halved while it keeps this many rows.
_TAIL_ROWS = 20


def _edges(values: Floats, n_rows: int) -> Floats:
    """Equal-mass bins, with the end bins halved again and again: divergence lives in tails."""
    n_bins = int(np.clip(_BINS_PER_CUBE_ROOT * n_rows ** (1 / 3), 2, _MAX_BINS))
    tails = 0.5 ** np.arange(1, 5) / n_bins
    tails = tails[tails * n_rows >= _TAIL_ROWS]
    levels = np.concatenate([tails[::-1], np.arange(1, n_bins) / n_bins, 1 - tails])
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) <= len(levels) + 1:
        return (distinct[1:] + distinct[:-1]) / 2
    return quantile_bins(values, levels)


class Histogram(Measure):
    appetite = 8
    cost = 40.0

    def __init__(self, target: Column, samples: Samples) -> None:
        present = ~target.missing
        weights = [samples.weights[present & rows] for rows in (~samples.is_new, samples.is_new)]
        self._n_old, n_new = map(effective_count, weights)
        self.columns, self._edges = (target.name,), None
        if target.levels is None:
            self._edges = _edges(target.values, int(min(self._n_old, n_new)))
            self._n_bins = len(self._edges) + 1
        else:
            self._n_bins = target.n_levels - (target.levels[-1] is None)
        # What two samples of one distribution would show: (bins − 1) / 2 × (1 / n₀ + 1 / n₁).
        self._bias = (self._n_bins - 1) / 2 * (1 / self._n_old + 1 / n_new)

    def _bins(self, values: NDArray[Any]) -> Ints:
        """Missing values fall one past the last bin."""
        if self._edges is None:
            return values
        return np.searchsorted(np.append(self._edges, np.inf), values)

    def summarise(self, values: Sequence[NDArray[Any]], weights: Floats | None) -> Floats:
        rows = by_replicate(self._bins(values[0]), weights)
        counts = np.array([np.bincount(bins, w, self._n_bins + 1) for bins, w in rows])
        return counts[:, :-1] / counts.sum(axis=1, keepdims=True)

    def finish(self, summaries: Floats, renewed: Bools) -> Floats:
        shares = np.maximum(summaries, 0)
        shares /= np.maximum(shares.sum(axis=-1, keepdims=True), 1e-300)
        old = np.maximum(shares[0], 0.5 / self._n_old)  # an empty bin counts as half a row
        ratios = np.where((shares > 0) & (shares != shares[0]), shares / old, 1.0)
        divergence = np.sum(shares * np.log(ratios), axis=-1)
        return np.maximum(divergence - self._bias * renewed[:, None], 0)

    def as_means(self, columns: Sequence[Column], samples: Samples) -> Means:
        terms = self._bins(columns[0].values) == np.arange(self._n_bins)[:, None]
        return Means(terms.astype(float), self.finish)
