"""A user's function of the target's values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from skshift._data import Floats
from skshift._numerics import resample
from skshift.statistics._base import Statistic

#: A function takes no weights, so values are repeated in proportion to theirs, this many times on
#: average. Fewer repeats would round away a part of each replicate's move.
_REPEATS = 4


@dataclass(frozen=True)
class Function(Statistic):
    """Any function from an array of present values to a number."""

    function: Callable[..., Any]

    @property
    def name(self) -> str:
        name = getattr(self.function, "__name__", "<lambda>")
        return "statistic" if name == "<lambda>" else name

    def compute(self, values: NDArray[Any], weights: Floats | None) -> float:
        rows = slice(None) if weights is None else resample(weights, _REPEATS * len(values))
        return self.function(values[rows])
