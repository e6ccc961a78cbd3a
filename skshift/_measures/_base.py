"""What a statistic becomes on given data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from skshift._causal import Hint, Pending
from skshift._data import Bools, Column, Floats, Samples


class Finish(Protocol):
    def __call__(self, summaries: Floats, renewed: Bools) -> Floats:
        """Map summaries (coalitions, replicates, k) to values; coalition 0 is the old sample.

        ``renewed`` says in which coalitions the target's own mechanism is the new one.
        """


class Means(NamedTuple):
    """A statistic as a function of the means of ``terms``, of shape (k, rows).

    A statistic that rests on a few rows has a ``resolution``: how finely some rows, which the
    second argument marks, can place each of some values of it.
    """

    terms: Floats
    finish: Finish
    resolution: Callable[[Floats, Bools], Floats] | None = None


class Measure(ABC):
    """Turns values of ``columns``, of which the target is the first, into a number.

    It does so in two steps, because a divergence compares each coalition with the empty one.
    """

    columns: tuple[Hashable, ...]
    #: Whether ``summarise_pending`` is available.
    integrates: bool = False
    #: Whether the value is multiplied by the number of rows.
    is_total: bool = False
    #: Whether it is the plain mean of the target, or of its levels' numbers.
    is_mean: bool = False
    #: How many draws it needs, relative to a mean.
    appetite: int = 2
    #: Roughly the nanoseconds that summarising one draw takes.
    cost: float = 10.0
    #: The step between its possible values, such as 1 for a quantile of counts; 0 if continuous.
    gap: float = 0.0

    @abstractmethod
    def summarise(self, values: Sequence[NDArray[Any]], weights: Floats | None) -> Floats:
        """Map arrays of shape (1 or replicates, m) to summaries of shape (replicates, k)."""

    def summarise_pending(
        self, target: Pending, others: Sequence[NDArray[Any]], weights: Floats | None
    ) -> Floats:
        raise NotImplementedError

    def finish(self, summaries: Floats, renewed: Bools) -> Floats:
        return summaries[..., 0]

    def influence(self, values: Sequence[NDArray[Any]], weights: Floats) -> Floats | None:
        """The value's derivative by each row's weight, where those sum to 1; None if unknown."""
        return None

    def hint(self, parents: Sequence[Column]) -> Hint | None:
        """What the measure knows of the target from its parents, for its mechanism to use."""
        return None

    def as_means(self, columns: Sequence[Column], samples: Samples) -> Means | None:
        """Restate the measure on the observed rows, if it is a function of means."""
        return None


def as_numbers(values: NDArray[Any], numbers: Floats | None) -> Floats:
    return values if numbers is None else numbers[values]


def average(values: NDArray[Any], weights: Floats | None) -> Floats:
    """The mean along the last axis."""
    if weights is None:
        return values.mean(axis=-1)
    if values.shape[-2:] == (1, weights.shape[-1]):
        return values[..., 0, :] @ weights.T / weights.sum(axis=-1)
    return (values * weights).sum(axis=-1) / weights.sum(axis=-1)


def by_replicate(values: NDArray[Any], weights: Floats | None) -> list[tuple[NDArray[Any], Any]]:
    """Each replicate's values and weights (or None). Values that all share are sorted once."""
    if weights is None:
        return [(row, None) for row in values]
    if len(values) == 1:
        order = np.argsort(values[0], kind="stable")
        values, weights = values.take(order, axis=1), weights.take(order, axis=1)
    return list(zip(*np.broadcast_arrays(values, weights), strict=True))
