"""Cells of rows whose parents are alike. A changed mechanism leaves each cell its weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skshift._data import Bools, Floats, Ints
from skshift._numerics import distinct_rows, quantile_bins

#: Rows that a cell needs. A smaller one is pooled with others, as its rows could hardly move
#: against each other. More would let the shares of rare combinations of parents drift.
_MIN_ROWS = 12
#: n rows get the first × n^(1/3) bins, up to the second, and fewer in each of several strata. Wider
#: bins leave the parents room to move, and narrower ones hold too few of the heavy rows
#: (benchmarks.stress_validation: "binary" and "counts" at tau ±1).
_BINS_PER_ROOT, _MAX_BINS = 1.5, 64
#: Cells that have no regression to help them are this many times as many, and a stratum needs the
#: square of that times the rows (tests/stress/test_graphs_and_ranks.py, the many small strata).
_FINER = 2
#: Strata tell all about discrete parents if they leave no more of the rows in the pool.
_FEW_POOLED = 0.01
#: The slots of the table that finds a value's bin. It changes only time.
_SLOTS = 4_096


class _Lookup:
    """Codes for the keys that at ``least`` so many rows have, and one last code for all others."""

    def __init__(self, keys: NDArray[Any], counted: Bools, least: float) -> None:
        codes, found = pd.factorize(keys)
        common = np.bincount(codes, counted) >= least
        self._known = pd.Index(found[common])
        self.size = len(self._known) + 1
        self.codes: Ints = np.where(common, np.cumsum(common) - 1, self.size - 1)[codes]

    def of(self, keys: NDArray[Any]) -> Ints:
        return self._known.get_indexer(keys) % self.size


def _keys(labels: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Return a key for each row that depends on its labels alone."""
    _, codes, hashes = distinct_rows([np.asarray(one, dtype=float) + 0.0 for one in labels])
    return hashes[codes]


def _edges(index: Floats, n_bins: int) -> Floats:
    """Return edges at quantiles that crowd a little toward the tails, where values spread most."""
    even = np.arange(1, n_bins) / n_bins
    return quantile_bins(index, (even + np.sin(even * np.pi / 2) ** 2) / 2)


def _bin_of(edges: Floats, index: Floats) -> Ints:
    """Return ``edges.searchsorted(index)``, by a table of even slots wherever no edge is near."""
    if len(edges) < 2 or len(index) < 4 * _SLOTS:
        return edges.searchsorted(index)
    density = _SLOTS / (edges[-1] - edges[0])

    def slots(values: Floats) -> Ints:
        return np.fmax(np.fmin((values - edges[0]) * density, _SLOTS + 1) + 1, 0).astype(np.intp)

    table = slots(edges).searchsorted(np.arange(_SLOTS + 3))
    table[slots(edges)] = -1
    bins = table.take(slots(index))
    near = np.flatnonzero(bins < 0)
    bins[near] = edges.searchsorted(index[near])
    return bins


def fill_strata(labels: Sequence[NDArray[Any]], counted: Bools) -> bool:
    """Return whether nearly all rows share their labels with enough others to make a cell."""
    strata = _Lookup(_keys(labels), counted, _MIN_ROWS)
    return bool(counted[strata.codes == strata.size - 1].sum() <= _FEW_POOLED * counted.sum())


@dataclass(frozen=True, eq=False)
class CellMarks:
    """What places some rows in cells.

    Rows with equal ``labels`` are a stratum, which is cut by the ``own`` indices. Strata too small
    for that are pooled, and cut by the ``pooled`` indices, which must stand in for the labels.
    Rows with different ``patterns`` never share a cell, however few they are.
    """

    n_rows: int
    labels: Sequence[NDArray[Any]]
    own: Sequence[Floats]
    pooled: Sequence[Floats]
    patterns: Ints | None


class _IndexBins:
    """Bins of several indices together, about ``budget`` of them."""

    def __init__(self, indices: Sequence[Floats], counted: Bools, budget: float) -> None:
        n_bins = max(round(budget ** (1 / max(len(indices), 1))), 1)
        self._edges = [_edges(one if counted.all() else one[counted], n_bins) for one in indices]
        self.size = int(np.prod([len(edges) + 1 for edges in self._edges]))

    def of(self, indices: Sequence[Floats], n_rows: int) -> Ints:
        bins: Ints = np.zeros(n_rows, np.intp)
        for edges, index in zip(self._edges, indices, strict=True):
            bins = bins * (len(edges) + 1) + _bin_of(edges, index)
        return bins


class ParentCells:
    """Each row's cell, in ``codes``. Only the rows that are ``counted`` have a say in the cells."""

    def __init__(self, marks: CellMarks, counted: Bools, is_fine: bool) -> None:
        fineness = _FINER if is_fine else 1
        budget = fineness * min(_BINS_PER_ROOT * np.count_nonzero(counted) ** (1 / 3), _MAX_BINS)
        self._strata, self._own, in_pool = None, _IndexBins((), counted, 1), counted
        if marks.labels:
            least = _MIN_ROWS * (budget * fineness if marks.own else 1)
            self._strata = _Lookup(_keys(marks.labels), counted, least)
            n_strata = max(self._strata.size - 1, 1)
            self._own = _IndexBins(marks.own, counted, budget / np.sqrt(n_strata))
            in_pool = counted & (self._strata.codes == self._strata.size - 1)
        self._pool = _IndexBins(
            marks.pooled, in_pool, budget * np.sqrt(in_pool.sum() / counted.sum())
        )
        width = max(self._own.size, self._pool.size)
        keys = self._keys(marks, None if self._strata is None else self._strata.codes)
        # A stratum's small bins share one cell, so that the stratum keeps its weight.
        n_all = 1 if self._strata is None else self._strata.size
        sizes, cells = np.bincount(keys, counted, n_all * width), np.arange(n_all * width)
        merged = np.where(sizes >= _MIN_ROWS, cells + n_all, cells // width)
        self._merged = np.unique(merged, return_inverse=True)[1]
        self._n_patterns = 1 if marks.patterns is None else int(marks.patterns.max()) + 1
        self.size = (int(self._merged.max()) + 1) * self._n_patterns
        self.codes = self._cells(keys, marks.patterns)

    def _keys(self, marks: CellMarks, strata: Ints | None) -> Ints:
        """Number each row's stratum and bin."""
        pooled = self._pool.of(marks.pooled, marks.n_rows)
        if strata is None or self._strata is None:
            return pooled
        own = self._own.of(marks.own, marks.n_rows)
        bins = np.where(strata == self._strata.size - 1, pooled, own)
        return strata * max(self._own.size, self._pool.size) + bins

    def _cells(self, keys: Ints, patterns: Ints | None) -> Ints:
        cells = self._merged[keys]
        return cells if patterns is None else cells * self._n_patterns + patterns

    def of(self, marks: CellMarks) -> Ints:
        """Return the cells of further rows."""
        strata = None if self._strata is None else self._strata.of(_keys(marks.labels))
        return self._cells(self._keys(marks, strata), marks.patterns)
