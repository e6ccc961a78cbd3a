"""A mechanism fitted on each half of the folds, so that no row is drawn by a fit that saw it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._causal import Learners, fit_mechanism
from skshift._data import Column, Floats, Ints, Support
from skshift._numerics import FoldedRows

#: The most rows that each half is fitted on. It bounds only time.
_FITTING_ROWS = 50_000


class HalfFits:
    """The distribution of ``child`` given the ``inputs``, on rows that are sorted by fold."""

    def __init__(self, child: Column, inputs: Sequence[Column], rows: FoldedRows) -> None:
        support = Support() if child.is_categorical else Support.of(child.values)
        self._dtype, self._mechanisms = child.values.dtype, []
        for half in (0, 1):
            own = np.flatnonzero(rows.folds % 2 == half)
            own = own[:: 1 + len(own) // _FITTING_ROWS] if len(own) else np.arange(len(rows))
            parents = [column.take(own) for column in inputs]
            fit = fit_mechanism(child.take(own), parents, rows.take(own), support, Learners())
            self._mechanisms.append(fit)

    def draw(self, inputs: Sequence[NDArray[Any]], folds: Ints, u: Floats) -> NDArray[Any]:
        """The values at the quantiles ``u``, of shape (copies, rows)."""
        drawn = np.empty(u.shape, self._dtype)
        for half, mechanism in enumerate(self._mechanisms):
            if (own := folds % 2 != half).any():
                drawn[:, own] = mechanism.draw([values[None, own] for values in inputs], u[:, own])
        return drawn
