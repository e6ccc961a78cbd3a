"""The cells' weights, and the regression on their levels that sparse cells lean on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skshift._data import Bools, Floats, Ints
from skshift._numerics import FactorDesign, chunks, least_squares, totals_by
from skshift._segments._cells import CellTable, quotient

#: The regression counts as this many records in each cell's baseline. With fewer, sparse cells lose
#: more information: here at most about 1%. With more, full cells lean on a model for nothing.
_PRIOR_RECORDS = 20.0
#: The regression reads this many cells at a time, which bounds memory.
_CHUNK = 100_000


@dataclass(frozen=True, eq=False)
class Weighting:
    """``weights`` of shape (2, cells), and the cells' levels in each of the ``factors``."""

    table: CellTable
    weights: Floats
    factors: Sequence[Ints]

    @cached_property
    def totals(self) -> Floats:
        return (self.weights * self.table.rates).sum(axis=0)

    @cached_property
    def prior(self) -> Floats:
        """The weight κ of the regression in each cell's baseline."""
        if self.table.is_paired:
            return np.zeros(self.weights.shape[1])
        return _PRIOR_RECORDS * quotient(self.weights.sum(axis=0), self.table.records)

    @cached_property
    def is_own(self) -> Bools:
        """Whether a cell is mostly its own baseline."""
        return self.prior <= self.weights.sum(axis=0)

    @cached_property
    def full_cells(self) -> Ints:
        """Those that are, and have several rows in each sample."""
        return np.flatnonzero(self.is_own & (self.table.freedom > 0).all(axis=0))

    @cached_property
    def between(self) -> Floats:
        """Each cell's weight in the regression: κ W / (κ + W)."""
        own = self.weights.sum(axis=0)
        return quotient(self.prior * own, self.prior + own)

    @cached_property
    def shares(self) -> Floats:
        """The new sample's share of each cell's weight."""
        return quotient(self.weights[1], self.weights.sum(axis=0))

    @cached_property
    def chances(self) -> Floats:
        """The share that the cell's levels lead one to expect."""
        if self.table.is_paired:
            return np.full(self.weights.shape[1], 0.5)
        return self.regress(self.shares).clip(0, 1)

    @cached_property
    def leverages(self) -> Floats:
        """Roughly the share of a cell's residual that the regression absorbs."""
        between = self.between
        parts = (quotient(1.0, totals_by(codes, between)).take(codes) for codes in self.factors)
        return -np.expm1(-between * sum(parts))

    def regress(self, values: Floats) -> Floats:
        """The fitted values of a sum of one effect for each factor's level."""
        starts = np.cumsum([0, *(int(codes.max()) + 1 for codes in self.factors)])
        pieces = chunks(len(values), _CHUNK)

        def design(rows: slice) -> FactorDesign:
            levels = zip(self.factors, starts, strict=False)
            factors = tuple(codes[rows].astype(np.intp) + start for codes, start in levels)
            return FactorDesign(np.ones((1, len(values[rows]))), factors, int(starts[-1]))

        centre = np.average(values, weights=self.between)
        fit = least_squares(
            (design(rows), self.between[rows], values[None, rows] - centre) for rows in pieces
        )
        return centre + np.concatenate([fit.predict(design(rows))[0] for rows in pieces])
