"""Columns with the rows' weights, and what has been worked out from them so far."""

from collections.abc import Hashable
from functools import partial

import numpy as np

from skshift._data import Bools, Floats, Names
from skshift._learners import Basis
from skshift._tilting._grid import ColumnsByName, Quantity
from skshift._tilting._mechanism import TiltedMechanism
from skshift._tilting._ranks import Ranks
from skshift._tilting._regression import Projection, rich_basis

#: The mechanisms that are kept, the latest ones. It bounds only memory.
_KEPT = 4


class RowSource:
    """What the grids of one feature share. It lives no longer than the work on that feature."""

    def __init__(self, columns: ColumnsByName, base: Floats) -> None:
        self.columns, self.base = columns, base
        self._bases: dict[Names, Basis] = {}
        self._ranks: dict[Hashable, Ranks] = {}
        self._projections: dict[tuple[Names, bytes], Projection] = {}
        self._mechanisms: dict[tuple[tuple[Quantity, ...], Names], TiltedMechanism] = {}

    def reweighted(self, base: Floats) -> "RowSource":
        """Return the same columns under other weights, on which all is estimated anew."""
        other = RowSource(self.columns, base)
        other._bases = self._bases
        return other

    def ranks(self, name: Hashable) -> Ranks:
        if name not in self._ranks:
            self._ranks[name] = Ranks(self.columns[name].values, self.base)
        return self._ranks[name]

    def tilted_values(self, quantity: Quantity) -> Floats:
        """Return what a quantity's weights are exponential in."""
        if quantity.ranked:
            return self.ranks(quantity.column).values
        return quantity.values(self.columns)

    def projection(self, names: Names, missing: Bools) -> Projection:
        """Return the regression on these columns, among the rows that are not ``missing``."""
        key = names, np.packbits(missing).tobytes()
        if key not in self._projections:
            columns = [self.columns[name] for name in names]
            weights = np.where(missing, 0, self.base / self.base.sum())
            if names not in self._bases:
                used = np.flatnonzero(weights)
                counted = (
                    columns if len(used) in (0, len(weights)) else [c.take(used) for c in columns]
                )
                self._bases[names] = rich_basis(counted, len(used))
            self._projections[key] = Projection(self._bases[names], columns, weights)
        return self._projections[key]

    def mechanism(self, quantities: tuple[Quantity, ...], parents: Names) -> TiltedMechanism:
        key = quantities, parents
        if key not in self._mechanisms:
            if len(self._mechanisms) >= _KEPT:
                del self._mechanisms[next(iter(self._mechanisms))]
            self._mechanisms[key] = TiltedMechanism(
                [self.tilted_values(quantity) for quantity in quantities],
                [self.columns[name] for name in parents],
                self.base,
                partial(self.projection, parents),
            )
        return self._mechanisms[key]
