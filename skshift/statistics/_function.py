"""A user's function of the target's values."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._data import Column, Floats, Samples
from skshift._regression import resample
from skshift.statistics._base import Measure, Statistic, by_replicate

_REPEATS = 4


class _Called(Measure):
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


@dataclass(frozen=True)
class Function(Statistic):
    """Any function from an array of present values to a number."""

    function: Callable[..., Any]

    @property
    def name(self) -> str:
        name = getattr(self.function, "__name__", "<lambda>")
        return "statistic" if name == "<lambda>" else name

    def bind(self, target: Column, columns: Mapping[Hashable, Column], samples: Samples) -> Measure:
        measure = _Called(self.function, target)
        some = target.values[:: 1 + len(target.values) // 10_000]
        once, twice = (measure.call(np.tile(some, times), None) for times in (1, 2))
        if once and abs(twice - 2 * once) < 1e-6 * abs(once):
            raise ValueError(
                "`statistic` grows with the number of rows, so it would measure the number of "
                "draws. Pass statistic='sum', or a function of the distribution such as a mean."
            )
        return measure
