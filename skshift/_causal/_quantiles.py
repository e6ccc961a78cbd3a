"""Weighted empirical quantile functions, one a stratum, with their replicates."""

import numpy as np

from skshift._data import N_FOLDS, Floats, Ints
from skshift._numerics import FoldedRows, positions_at

#: The slices of a replicate's table: this many in all, and at least the second number a stratum.
#: Means are exact with any number. More would follow a far quantile's move more closely.
_SLICES, _MIN_SLICES = 512, 16
#: Runs of values that are merged into one slice, so that its edges can move between them.
_CELLS_PER_SLICE = 2
#: Weighted values are repeated up to 8 times each, or to this many in all, which bounds memory.
_MAX_GRID = 1_000_000


def _starts(sizes: Ints) -> Ints:
    return np.cumsum(sizes) - sizes


def _positions(sizes: Ints) -> tuple[Ints, Ints]:
    """For segments of these sizes laid end to end: each item's segment and place within it."""
    segment = np.repeat(np.arange(len(sizes)), sizes)
    return segment, np.arange(len(segment)) - _starts(sizes)[segment]


class QuantileTable:
    """Each stratum's values, to be drawn by rank. Every stratum must hold a row.

    The fit itself draws the very values it saw. A replicate draws the means of equal slices of
    its own distribution: few draws then show exactly how it moved, even with heavy tails.
    """

    def __init__(self, values: Floats, strata: Ints, rows: FoldedRows) -> None:
        order = np.argsort(values)
        if strata.any():
            order = order[np.argsort(strata[order].astype(np.uint16), kind="stable")]
        values, rows = values[order], rows.take(order)
        sizes: Ints = np.bincount(strata)
        self._slices = self._slice_means(values, rows, sizes)
        if (rows.weights != 1).any():
            values, sizes = self._equal_weights(values, rows.weights, sizes)
        self._values, self._sizes, self._starts = values, sizes, _starts(sizes)

    @staticmethod
    def _equal_weights(values: Floats, weights: Floats, sizes: Ints) -> tuple[Floats, Ints]:
        """Repeat values in proportion to weight, so that a draw is one look-up."""
        totals = np.add.reduceat(weights, _starts(sizes))
        grid = sizes * int(np.clip(_MAX_GRID // len(values), 2, 8))
        stratum, place = _positions(grid)
        targets = (np.cumsum(totals) - totals)[stratum] + (place + 0.5) * (totals / grid)[stratum]
        return values[positions_at(weights, targets / totals.sum())], grid

    @staticmethod
    def _slice_means(values: Floats, rows: FoldedRows, sizes: Ints) -> Floats:
        n_slices = max(_MIN_SLICES, _SLICES // len(sizes))
        # Runs of neighbouring values are merged first, which takes the rows out of the replicates.
        n_cells = np.minimum(sizes, _CELLS_PER_SLICE * n_slices)
        stratum, place = _positions(sizes)
        cells = _starts(n_cells)[stratum] + place * n_cells[stratum] // sizes[stratum]
        centres = values[_starts(sizes) + sizes // 2]
        mass = rows.replicate_sums(cells, n_cells.sum())
        moment = rows.replicate_sums(cells, n_cells.sum(), values - centres[stratum])
        totals = np.add.reduceat(mass, _starts(n_cells), axis=1).ravel()
        edges = (np.cumsum(totals) - totals)[:, None] + np.outer(
            totals, np.linspace(0, 1, n_slices + 1)
        )
        integral = np.interp(edges, np.append(0, np.cumsum(mass)), np.append(0, np.cumsum(moment)))
        means = np.diff(integral, axis=1) * (n_slices / totals[:, None])
        return means.reshape(N_FOLDS, len(sizes), n_slices) + centres[:, None]

    def means(self, strata: Ints, n_replicates: int) -> Floats:
        means = self._slices[:n_replicates].mean(axis=2)
        return np.take_along_axis(means, strata, axis=1)

    def centre(self, same_size: bool) -> None:
        """Give every table mean 0 and, with ``same_size``, every replicate the fit's spread.

        The models of location and scale have replicates of their own, which must not count twice.
        """
        means = np.add.reduceat(self._values, self._starts) / self._sizes
        self._values = self._values - np.repeat(means, self._sizes)
        self._slices -= self._slices.mean(axis=2, keepdims=True)
        if same_size:
            size = np.abs(self._slices).mean(axis=2, keepdims=True)
            self._slices *= np.divide(size[0], size, out=np.ones_like(size), where=size > 0)

    def draw(self, strata: Ints | None, u: Floats, n_replicates: int) -> Floats:
        """``strata`` may be None if there is only one."""
        if n_replicates == 1:
            stratum = 0 if strata is None else strata
            return self._values[self._starts[stratum] + (u * self._sizes[stratum]).astype(np.intp)]
        _, n_strata, n_slices = self._slices.shape
        first = n_strata * np.arange(n_replicates)[:, None] + (0 if strata is None else strata)
        return self._slices.take(first * n_slices + (u * n_slices).astype(np.intp))

    def ranks(self, strata: Ints | None, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The start and width of the ranks of the stratum's values from low to high.

        Without ties among them, that is the middle of the nearest value's ranks, and 0.
        """
        labels = np.broadcast_to(0 if strata is None else strata, low.shape)[0]
        order, (starts, widths) = np.argsort(labels, kind="stable"), np.empty((2, *low.shape))
        present, bounds = np.unique(labels[order], return_index=True)
        for stratum, members in zip(present, np.split(order, bounds[1:]), strict=True):
            start, size = self._starts[stratum], self._sizes[stratum]
            table = self._values[start : start + size]
            left = np.searchsorted(table, low[:, members]).clip(max=size - 1)
            ties = np.searchsorted(table, high[:, members], "right") - left
            starts[:, members] = (left + 0.5 * (ties < 2)) / size
            widths[:, members] = ties * (ties >= 2) / size
        return starts, widths
