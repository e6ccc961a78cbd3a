"""A statistic as the user names it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import Self

from skshift._data import Column, Floats, Samples
from skshift._measures import Measure


class Statistic(ABC):
    """The base of the statistics that ``DistributionChangeAttributor`` takes.

    Attributes
    ----------
    name : str
        What the statistic is called in tables and plots.
    """

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def bind(self, target: Column, columns: Mapping[Hashable, Column], samples: Samples) -> Measure:
        """Return the measure of this statistic on these data; the attributor calls this."""

    def numbers(self, target: Column) -> Floats | None:
        """Each level's value in a mean, with NaN for missing; None for a numeric target."""
        if not target.is_categorical:
            return None
        numbers = target.level_numbers()
        if numbers is None:
            example = next(level for level in target.levels or () if level is not None)
            raise ValueError(
                f"The target {target.name!r} holds categories, which have no value to average. "
                f"Pass statistic=Share({example!r}) from skshift.statistics for the share of one "
                "category, or statistic='kl' for a change in all of them."
            )
        return numbers

    def __sklearn_clone__(self) -> Self:
        return self
