"""A column's ranks under the rows' weights, and the error of taking them from the sample."""

import numpy as np

from skshift._data import Floats
from skshift._numerics import totals_by


class Ranks:
    """F(x): the share of the weight below x, and half of that at x. Its mean is one half."""

    def __init__(self, values: Floats, base: Floats) -> None:
        missing = np.isnan(values)
        self._distinct, self._codes = np.unique(values, return_inverse=True)
        weights = np.where(missing, 0, base)
        self._shares = weights / (weights.sum() or 1)
        self._at = totals_by(self._codes, self._shares)
        self._levels = np.cumsum(self._at) - self._at / 2
        self.values = np.where(missing, np.nan, self._levels[self._codes])

    def of(self, values: Floats) -> Floats:
        """Return the ranks of further values, by interpolation."""
        seen = self._at > 0
        if not seen.any():
            return np.full(len(values), np.nan)
        ranks = np.interp(values, self._distinct[seen], self._levels[seen])
        return np.where(np.isnan(values), np.nan, ranks)

    def effects(self, sensitivity: Floats) -> Floats:
        """Return each row's effect on a number whose derivative by each row's rank is given.

        Row i raises the rank of row l by bᵢ (1{xᵢ < xₗ} + ½ 1{xᵢ = xₗ} − F(xₗ)).
        """
        totals = totals_by(self._codes, np.where(np.isnan(self.values), 0, sensitivity))
        above = totals.sum() - np.cumsum(totals) + totals / 2
        return self._shares * (above[self._codes] - totals @ self._levels)
