"""A user's function of the target's values."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from skshift._data import Column, Samples
from skshift._measures import Called, Measure
from skshift.statistics._base import Statistic


@dataclass(frozen=True)
class Function(Statistic):
    """Any function from an array of present values to a number."""

    function: Callable[..., Any]

    @property
    def name(self) -> str:
        name = getattr(self.function, "__name__", "<lambda>")
        return "statistic" if name == "<lambda>" else name

    def bind(self, target: Column, columns: Mapping[Hashable, Column], samples: Samples) -> Measure:
        measure = Called(self.function, target)
        some = target.values[:: 1 + len(target.values) // 10_000]
        once, twice = (measure.call(np.tile(some, times), None) for times in (1, 2))
        if once and abs(twice - 2 * once) < 1e-6 * abs(once):
            raise ValueError(
                "`statistic` grows with the number of rows, so it would measure the number of "
                "draws. Pass statistic='sum', or a function of the distribution such as a mean."
            )
        return measure
