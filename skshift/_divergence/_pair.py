"""What every estimate of a log ratio starts from, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from skshift._data import Bools, Column, Floats, Parents
from skshift._numerics import FoldedRows

#: The rows of each sample that a smooth model is fitted on. Counts and averages use all.
MODEL_ROWS = 200_000
#: A divergence is a lower bound once the old rows say nothing about this share of the new. It sets
#: the flag alone; less would raise it for every long tail.
UNSHOWN_SHARE = 0.05


class LogRatio(Protocol):
    """A fitted log ratio. It is 0 for a value that it knows nothing about."""

    def __call__(self, y: NDArray[Any], parents: Parents) -> Floats: ...


class RatioEstimate(NamedTuple):
    """A log ratio, and by how much its mean over the rows it was fitted on overstates the truth."""

    log_ratio: LogRatio
    bias: float
    lower_bound: bool


@dataclass(frozen=True, eq=False)
class Pair:
    """A child and its parents in both samples, with rows sorted by fold."""

    y: NDArray[Any]
    parents: Sequence[Column]
    is_new: Bools
    rows: FoldedRows

    @property
    def values(self) -> Parents:
        return [parent.values for parent in self.parents]

    @property
    def counts(self) -> tuple[int, int]:
        n_new = int(np.count_nonzero(self.is_new))
        return len(self.is_new) - n_new, n_new

    @property
    def sizes(self) -> Floats:
        """The number of unweighted rows that each sample is worth."""
        return np.array([self.rows.take(s).effective_size() for s in (~self.is_new, self.is_new)])

    @property
    def horizon(self) -> float:
        """The largest log ratio that the old rows can show: that of a value seen just once."""
        return float(np.log1p(self.sizes[0]))

    def chance(self, n_parameters: float) -> float:
        """The divergence that this many fitted differences find between samples of one law.

        It is k / 2 × (1 / n₀ + 1 / n₁) for k parameters, by Wilks' theorem.
        """
        return float(n_parameters / 2 * np.sum(1 / self.sizes))

    def new_mean(self, values: Floats | Bools) -> float:
        weights = self.rows.weights * self.is_new
        return float(weights @ values / weights.sum())

    def with_child(self, y: NDArray[Any]) -> "Pair":
        return Pair(y, self.parents, self.is_new, self.rows)

    def take(self, kept: Bools) -> "Pair":
        if kept.all():
            return self
        index = np.flatnonzero(kept)
        parents = [parent.take(index) for parent in self.parents]
        return Pair(self.y[index], parents, self.is_new[index], self.rows.take(index))

    def thinned(self, size: int) -> "Pair":
        """At most ``size`` evenly spaced rows of each sample."""
        if max(self.counts) <= size:
            return self
        kept = np.zeros(len(self.y), dtype=bool)
        for sample, count in enumerate(self.counts):
            places = np.linspace(0, count - 1, min(size, count)).astype(np.intp)
            kept[np.flatnonzero(self.is_new == sample)[places]] = True
        return self.take(kept)
