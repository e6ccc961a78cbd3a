"""Statistics that are functions of a few means."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real

import numpy as np

from skshift._data import Column, Floats, Samples, require_columns
from skshift._measures import Measure, Moments
from skshift.statistics._base import Statistic


@dataclass(frozen=True)
class Moment(Statistic):
    """The statistics that users name by a word in ``ORDERS``."""

    kind: str

    @property
    def name(self) -> str:
        return self.kind

    def bind(self, target: Column, columns: Mapping[Hashable, Column], samples: Samples) -> Measure:
        return Moments(self.kind, target, self.numbers(target))


@dataclass(frozen=True)
class Exceedance(Statistic):
    """The share of the target's values that are above a threshold.

    Parameters
    ----------
    threshold : float
        In the target's units, which for dates and durations are seconds.

    Examples
    --------
    >>> from skshift.statistics import Exceedance
    >>> Exceedance(500).name
    'share above 500'
    """

    threshold: float

    def __post_init__(self) -> None:
        if not isinstance(self.threshold, Real) or not np.isfinite(float(self.threshold)):
            raise ValueError(f"threshold must be a finite number, but is {self.threshold!r}.")

    @property
    def name(self) -> str:
        return f"share above {self.threshold:.12g}"

    def bind(self, target: Column, columns: Mapping[Hashable, Column], samples: Samples) -> Measure:
        numbers = self.numbers(target)
        if numbers is None:
            return Moments("mean", target, None, partial(np.less, self.threshold))
        above = np.where(np.isnan(numbers), np.nan, numbers > self.threshold)
        measure = Moments("mean", target, above)
        measure.is_mean = False  # of the target's own numbers
        return measure


@dataclass(frozen=True)
class Share(Statistic):
    """The share of the target's values that equal one category or number.

    Parameters
    ----------
    value : object
        A value that occurs in the target column.

    Examples
    --------
    >>> from skshift.statistics import Share
    >>> Share(">50K").name
    'share of >50K'
    """

    value: Hashable

    @property
    def name(self) -> str:
        return f"share of {self.value}"

    def numbers(self, target: Column) -> Floats | None:
        if target.levels is None:
            return None
        present = [level for level in target.levels if level is not None]
        require_columns([self.value], present, f"Share, for the target {target.name!r},")
        return np.array([np.nan if x is None else x == self.value for x in target.levels], float)

    def bind(self, target: Column, columns: Mapping[Hashable, Column], samples: Samples) -> Measure:
        if target.is_categorical:
            return Moments("mean", target, self.numbers(target))
        if not isinstance(self.value, Real) or not (target.values == self.value).any():
            raise ValueError(f"Share names {self.value!r}, which {target.name!r} never holds.")
        return Moments("mean", target, None, partial(np.equal, self.value))
