"""A user's own computation, called on drawn values."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skshift._data import Column, Floats
from skshift._measures._base import Measure, by_replicate

#: From the present values, in the user's own terms, and their weights or None, to a number.
Computation: TypeAlias = Callable[[NDArray[Any], Floats | None], Any]


class Called(Measure):
    """A statistic of which nothing is known but how to compute it."""

    appetite = 4

    def __init__(self, compute: Computation, target: Column) -> None:
        self.columns, self._compute, self._target = (target.name,), compute, target.schema()
        some = target.values[:: 1 + len(target.values) // 10_000]
        once, twice = (self._call(np.tile(some, times), None) for times in (1, 2))
        if once and abs(twice - 2 * once) < 1e-6 * abs(once):
            raise ValueError(
                "`statistic` grows with the number of rows, so it would measure the number of "
                "draws. Pass statistic='sum', or a function of the distribution such as a mean."
            )

    def _call(self, values: NDArray[Any], weights: Floats | None) -> float:
        rows = np.flatnonzero(~self._target.with_values(values).missing)
        if not len(rows):
            return np.nan
        if weights is not None:
            rows = rows[np.argsort(values[rows], kind="stable")]
        column = self._target.with_values(values[rows])
        given = column.decode().infer_objects().to_numpy() if column.levels else column.values
        result = np.asarray(self._compute(given, None if weights is None else weights[rows]))
        if result.size != 1 or result.dtype.kind not in "biuf":
            raise ValueError(f"`statistic` must return one number, but returned {result!r}.")
        return float(result.item())

    def summarise(self, values: Sequence[NDArray[Any]], weights: Floats | None) -> Floats:
        return np.array([[self._call(y, w)] for y, w in by_replicate(values[0], weights)])
