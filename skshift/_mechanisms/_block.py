"""The mechanism of a block of columns without parents: whole rows, drawn as they were seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._data import Column, Floats, Ints
from skshift._regression import MULTIPLIERS, Rows, resample


class RowBlock:
    """Draws rows by weight, which keeps every dependence among any number of columns.

    Rows have no order to slide along, so a replicate keeps the same draws and reweights them.
    """

    def __init__(self, columns: Sequence[Column], rows: Rows, groups: Ints | None) -> None:
        self._columns, self._rows = [column.values for column in columns], rows
        self._units = np.arange(len(rows)) if groups is None else groups
        self.cost = 5.0 * len(columns)

    def pick(self, u: Floats) -> list[NDArray[Any]]:
        """Return each column at the rows that these quantiles of the weights fall on."""
        cumulative = np.cumsum(self._rows.weights)
        chosen = np.searchsorted(cumulative, u * cumulative[-1])
        return [column[chosen] for column in self._columns]

    def draw(self, u: Floats, n_replicates: int) -> tuple[list[NDArray[Any]], Floats | None]:
        """Return each column, and for replicates the weights of the draws.

        For replicates, every stream picks the same evenly spaced rows, in its own order.
        """
        if n_replicates == 1:
            return self.pick(u), None
        size = u.shape[1]
        chosen = resample(self._rows.weights, size)[np.argsort(np.argsort(u[0]))]
        columns = [column[chosen][None] for column in self._columns]
        # Fewer draws than rows vary more than the rows do, so their weights vary less.
        among_rows = np.bincount(self._units, self._rows.weights / self._rows.weights.sum())
        among_draws = np.bincount(self._units[chosen]) / size
        damping = min(1.0, np.sqrt((among_rows @ among_rows) / (among_draws @ among_draws)))
        return columns, 1 + damping * (MULTIPLIERS[:n_replicates, self._rows.folds[chosen]] - 1)
