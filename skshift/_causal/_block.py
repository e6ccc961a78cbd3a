"""The mechanism of a block of columns without parents: whole rows, drawn as they were seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._data import Column, Floats, Ints
from skshift._numerics import MULTIPLIERS, FoldedRows, positions_at, resample


class RowBlock:
    """Draws rows by weight, which keeps every dependence among any number of columns.

    Rows have no order to slide along, so a replicate keeps the same draws and reweights them.
    """

    jumps = False
    repeats_rows = True

    def __init__(self, columns: Sequence[Column], rows: FoldedRows, groups: Ints | None) -> None:
        self._columns, self._rows = [column.values for column in columns], rows
        self._units = np.arange(len(rows)) if groups is None else groups
        self._records = rows.counts if groups is None and rows.counts is not None else 1.0
        self.cost = 5.0 * len(columns)

    def pick(self, u: Floats) -> list[NDArray[Any]]:
        """Return each column at the rows that these quantiles of the weights fall on."""
        chosen = positions_at(self._rows.weights, u)
        return [column[chosen] for column in self._columns]

    def draw(self, u: Floats, n_replicates: int) -> tuple[list[NDArray[Any]], Floats | None]:
        """Return each column, and the weights of the draws if they need any."""
        size, weights = u.shape[1], self._rows.weights
        if size < len(weights) and n_replicates == 1:
            return self.pick(u), None
        shuffle = np.argsort(np.argsort(u[0]))
        if size >= len(weights):
            # Every row is drawn, and weights undo that some are drawn once more than others.
            chosen: Ints = shuffle % len(weights)
            exact = (weights / np.bincount(chosen))[chosen]
            factors = exact * MULTIPLIERS[:n_replicates, self._rows.folds[chosen]]
        else:
            # Every stream takes the same rows. Being few, they vary more than all rows do, so
            # their weights vary less.
            chosen = resample(weights, size)[shuffle]
            of_rows = np.bincount(self._units, weights / weights.sum())
            of_draws = np.bincount(self._units[chosen]) / size
            damping = min(
                1.0, np.sqrt((of_rows @ (of_rows / self._records)) / (of_draws @ of_draws))
            )
            factors = 1 + damping * (MULTIPLIERS[:n_replicates, self._rows.folds[chosen]] - 1)
        return [column[chosen][None] for column in self._columns], factors
