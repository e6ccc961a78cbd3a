"""A quantile of the target."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from numbers import Real

from skshift._data import Column, Samples
from skshift._measures import Measure, QuantileMeasure
from skshift.statistics._base import Statistic


@dataclass(frozen=True)
class Quantile(Statistic):
    """A quantile of the target's values.

    Parameters
    ----------
    q : float
        The level, between 0 and 1.

    Examples
    --------
    >>> from skshift.statistics import Quantile
    >>> Quantile(0.95).name
    '0.95 quantile'
    """

    q: float

    def __post_init__(self) -> None:
        if not isinstance(self.q, Real) or not 0 < float(self.q) < 1:
            raise ValueError(f"q must lie strictly between 0 and 1, but is {self.q!r}.")

    @property
    def name(self) -> str:
        return "median" if self.q == 0.5 else f"{self.q:g} quantile"

    def bind(self, target: Column, columns: Mapping[Hashable, Column], samples: Samples) -> Measure:
        return QuantileMeasure(target, self.numbers(target), float(self.q))
