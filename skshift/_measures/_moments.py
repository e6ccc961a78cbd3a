"""Means, totals, variances and skews, from power sums."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._causal import Pending
from skshift._data import Bools, Column, Floats, Profile, Samples
from skshift._measures._base import Means, Measure, as_numbers, average

#: The highest power that each statistic needs.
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
