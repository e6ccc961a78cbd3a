"""Statistics that are functions of a few means."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._data import Bools, Column, Floats, Samples, require_columns
from skshift._regression import Profile
from skshift.statistics._base import Means, Measure, Pending, Statistic, as_numbers, average

ORDERS = {"mean": 1, "sum": 1, "variance": 2, "std": 2, "skew": 3}


class Moments(Measure):
    """Summarises by the share of present values and their power sums around a fixed centre."""

    def __init__(
        self,
        kind: str,
        target: Column,
        numbers: Floats | None,
        event: Callable[[Floats], Bools] | None = None,
    ) -> None:
        self.columns, self._kind, self._event = (target.name,), kind, event
        self._numbers = numbers
        self._centre = 0.0 if event else Profile.of(as_numbers(target.values, numbers)).center
        self.is_total = kind == "sum"
        self.integrates = ORDERS[kind] == 1 and event is None
        self.is_mean = self.integrates and not self.is_total
        self.appetite = 1 if self.integrates else 2

    def _terms(self, values: NDArray[Any]) -> Floats:
        y = as_numbers(values, self._numbers)
        terms = np.empty((1 + ORDERS[self._kind], *y.shape))
        missing = np.isnan(y)
        terms[0] = ~missing
        terms[1] = y - self._centre if self._event is None else self._event(y)
        np.copyto(terms[1], 0.0, where=missing)
        for power in range(2, len(terms)):
            np.multiply(terms[power - 1], terms[1], out=terms[power])
        return terms

    def summarise(self, values: Sequence[NDArray[Any]], weights: Floats | None) -> Floats:
        return average(self._terms(values[0]), weights).T

    def summarise_pending(
        self, target: Pending, others: Sequence[NDArray[Any]], weights: Floats | None
    ) -> Floats:
        mean, chance = target.mechanism.expect(target.parents, target.n_replicates, self._numbers)
        if chance is None:
            total = average(mean - self._centre, weights)
            return np.column_stack([np.ones(len(total)), total])
        return average(
            np.array(np.broadcast_arrays(chance, chance * (mean - self._centre))), weights
        ).T

    def finish(self, summaries: Floats, renewed: Bools) -> Floats:
        present = summaries[..., 0]
        if self._kind == "sum":
            return summaries[..., 1] + self._centre * present
        moments = np.moveaxis(summaries, -1, 0) / np.where(present > 0, present, np.nan)
        if self._kind == "mean":
            return self._centre + moments[1]
        variance = np.maximum(moments[2] - moments[1] ** 2, 0)
        if self._kind != "skew":
            return variance if self._kind == "variance" else np.sqrt(variance)
        third = moments[3] - 3 * moments[1] * moments[2] + 2 * moments[1] ** 3
        varies = variance > 1e-12 * moments[2]
        return np.where(varies, third / np.where(varies, variance, 1) ** 1.5, 0.0)

    def influence(self, values: Sequence[NDArray[Any]], weights: Floats) -> Floats:
        """The gradient of ``finish``, by central differences, times each row's centred terms."""
        terms = self._terms(values[0])
        means = terms @ weights
        terms -= means[:, None]
        sizes = 1e-4 * np.sqrt(terms**2 @ weights)
        ends = self.finish(means + np.array([np.diag(sizes), -np.diag(sizes)]), np.ones(2, bool))
        return (ends[0] - ends[1]) / np.where(sizes > 0, 2 * sizes, 1) @ terms

    def as_means(self, columns: Sequence[Column], samples: Samples) -> Means:
        return Means(self._terms(columns[0].values), self.finish)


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
