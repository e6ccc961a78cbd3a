"""Cells of rows whose parents are alike. A changed mechanism leaves each cell its weight."""

from collections.abc import Sequence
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
#: Cells that have no regression to help them are this many times as many (the same benchmark).
_FINER = 2
#: The slots of the table that finds a value's bin. It changes only time.
_SLOTS = 4_096


class _Lookup:
    """Codes for the keys that enough rows have, and one last code for all others."""

    def __init__(self, keys: NDArray[Any], counted: Bools) -> None:
        codes, found = pd.factorize(keys)
        common = np.bincount(codes, counted) >= _MIN_ROWS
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


class ParentCells:
    """Strata of equal ``labels``, each cut into bins of the ``indices``.

    Only the rows that are ``counted`` have a say in the cells. Rows with different ``patterns``
    never share one, however few they are.
    """

    def __init__(
        self,
        labels: Sequence[NDArray[Any]],
        indices: Sequence[Floats],
        patterns: Ints | None,
        counted: Bools,
        is_fine: bool,
    ) -> None:
        self._strata = _Lookup(_keys(labels), counted) if labels else None
        n_strata = 1 if self._strata is None else max(self._strata.size - 1, 1)
        budget = min(np.count_nonzero(counted) ** (1 / 3) * _BINS_PER_ROOT, _MAX_BINS) / np.sqrt(
            n_strata
        )
        budget *= _FINER if is_fine else 1
        n_bins = max(round(budget ** (1 / max(len(indices), 1))), 1)
        self._edges = [_edges(one if counted.all() else one[counted], n_bins) for one in indices]
        strata = np.zeros(len(counted), np.intp) if self._strata is None else self._strata.codes
        self._n_strata = 1 if self._strata is None else self._strata.size
        keys = self._binned(strata, indices)
        # A stratum's small bins share one cell, so that the stratum keeps its weight.
        sizes = np.bincount(keys, counted, self._n_strata * self._width)
        cells = np.arange(len(sizes))
        self._merged = np.where(sizes >= _MIN_ROWS, cells + self._n_strata, cells // self._width)
        self._merged = np.unique(self._merged, return_inverse=True)[1]
        self._n_patterns = 1 if patterns is None else int(patterns.max()) + 1
        self.size = (int(self._merged.max()) + 1) * self._n_patterns
        self.codes = self._cells(keys, patterns)

    @property
    def _width(self) -> int:
        return int(np.prod([len(edges) + 1 for edges in self._edges]))

    def _binned(self, strata: Ints, indices: Sequence[Floats]) -> Ints:
        for edges, index in zip(self._edges, indices, strict=True):
            strata = strata * (len(edges) + 1) + _bin_of(edges, index)
        return strata

    def _cells(self, keys: Ints, patterns: Ints | None) -> Ints:
        cells = self._merged[keys]
        return cells if patterns is None else cells * self._n_patterns + patterns

    def of(
        self,
        labels: Sequence[NDArray[Any]],
        indices: Sequence[Floats],
        patterns: Ints | None,
        n_rows: int,
    ) -> Ints:
        """Return the cells of further rows."""
        strata = (
            np.zeros(n_rows, np.intp) if self._strata is None else self._strata.of(_keys(labels))
        )
        return self._cells(self._binned(strata, indices), patterns)
