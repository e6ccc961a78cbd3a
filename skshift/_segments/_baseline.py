"""The cells' weights, and the regression on their levels that sparse cells lean on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from skshift._data import Bools, Floats, Ints
from skshift._numerics import totals_by
from skshift._segments._cells import CellSums, quotient

#: The regression counts as this many records in each cell's baseline. With fewer, sparse cells lose
#: more information: here at most about 1%. With more, full cells lean on a model for nothing.
_PRIOR_RECORDS = 20.0
#: Conjugate gradients stop at this share of the first gradient, or after so many steps. Sums that
#: are the last share of their terms' are rounding error.
_SETTLED, _MAX_STEPS, _ROUNDING = 1e-4, 40, 1e-14


@dataclass(frozen=True, eq=False)
class Weighting:
    """``weights`` of shape (2, cells), and the cells' levels in each of the ``factors``."""

    table: CellSums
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
        """The fitted values of a sum of one effect for each factor's level, by least squares.

        Errors in the two regressions only count by their product, so a rough solution will do. An
        exact one takes minutes where columns of thousands of levels nearly determine each other.
        """
        ends = np.cumsum([int(codes.max()) + 1 for codes in self.factors])
        shape, weights = (ends[-1], ends[-1]), self.between

        def fitted(effects: Floats) -> Floats:
            parts = zip(np.split(effects, ends[:-1]), self.factors, strict=True)
            return np.asarray(sum(part.take(codes) for part, codes in parts))

        def by_level(terms: Floats) -> Floats:
            return np.concatenate([totals_by(codes, terms) for codes in self.factors])

        centre, scaling = np.average(values, weights=weights), quotient(1.0, by_level(weights))
        sums = by_level(weights * (values - centre))
        rounding = _ROUNDING * np.linalg.norm(by_level(weights * np.abs(values)))
        if not np.linalg.norm(sums) > rounding:
            return np.full(len(values), centre)
        normal = LinearOperator(shape, lambda x: by_level(weights * fitted(x)), dtype=float)
        scaled = LinearOperator(shape, lambda x: scaling * x, dtype=float)
        effects = cg(normal, sums, rtol=_SETTLED, atol=rounding, maxiter=_MAX_STEPS, M=scaled)[0]
        return centre + fitted(effects)
