"""A user's function, called on drawn values."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._data import Column, Floats
from skshift._measures._base import Measure, by_replicate
from skshift._numerics import resample

_REPEATS = 4


class Called(Measure):
    appetite = 4

    def __init__(self, function: Callable[..., Any], target: Column) -> None:
        self.columns, self._function, self._target = (target.name,), function, target.schema()

    def call(self, values: NDArray[Any], weights: Floats | None) -> float:
        """The function takes no weights, so values are repeated in proportion to theirs."""
        column = self._target.with_values(values)
        rows = np.flatnonzero(~column.missing)
        if not len(rows):
            return np.nan
        if weights is not None:
            rows = rows[np.argsort(values[rows], kind="stable")]
            rows = rows[resample(weights[rows], _REPEATS * len(rows))]
        column = column.take(rows)
        given = column.decode().infer_objects().to_numpy() if column.levels else column.values
        result = np.asarray(self._function(given))
        if result.size != 1 or result.dtype.kind not in "biuf":
            raise ValueError(f"`statistic` must return one number, but returned {result!r}.")
        return float(result.item())

    def summarise(self, values: Sequence[NDArray[Any]], weights: Floats | None) -> Floats:
        return np.array([[self.call(y, w)] for y, w in by_replicate(values[0], weights)])
