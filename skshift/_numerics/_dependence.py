"""Dependence along time, and the blocks that stand for dependent rows.

Rows that depend on each other are pooled into successive blocks, which are then treated as groups
(batch means). The more the dependence persists, the fewer the blocks, and so the degrees of
freedom. What neighbouring blocks still share is put back by a factor from ``_persistence``.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from skshift._data import MAX_TICKS, Floats, Ints, Samples, TimeOrder
from skshift._numerics._codes import totals_by
from skshift._numerics._persistence import Persistence

#: The numbers of blocks that all stretches together may have, the most first. Four in each sample
#: are the fewest for a test.
_BLOCK_COUNTS = (128, 64, 32, 16, 8)
#: The most blocks are taken whose factor is within this many times that of the fewest. A lower
#: limit leans less on the model and costs degrees of freedom; at 1.8, drift is covered less often
#: (benchmarks.time_order).
_MOST_EXCESS = 1.35


@dataclass(frozen=True)
class Dependence:
    """How a mean's error exceeds that of independent rows: by the factor ``inflation`` in variance.

    If that is ``in_time``, ``excesses`` holds for each of ``_BLOCK_COUNTS`` the factor by which so
    many blocks understate the variance. Groups that run across time add the factor ``of_groups``.
    """

    inflation: float = 1.0
    in_time: bool = False
    excesses: tuple[float, ...] = (1.0,) * len(_BLOCK_COUNTS)
    of_groups: float = 1.0

    @classmethod
    def of(cls, persistence: Persistence, inflation: float, n_ticks: int) -> "Dependence":
        """``n_ticks`` in all stretches bound the blocks that can be made."""
        n_stretches = len(persistence.sizes)
        counts = (-(-min(count, n_ticks) // n_stretches) for count in _BLOCK_COUNTS)
        excesses = tuple(persistence.excess(count) for count in counts)
        return cls(inflation * persistence.inflation, True, excesses)

    def timeless(self) -> "Dependence":
        return Dependence(self.of_groups, of_groups=self.of_groups) if self.in_time else self

    def blocks(self, most: int = _BLOCK_COUNTS[0]) -> tuple[int, float]:
        """How many blocks to cut the rows into, and the factor on their variance."""
        options = [
            pair for pair in zip(_BLOCK_COUNTS, self.excesses, strict=True) if pair[0] <= most
        ]
        count, excess = next(pair for pair in options if pair[1] <= _MOST_EXCESS * options[-1][1])
        return count, excess * self.of_groups


#: Independent rows.
INDEPENDENT = Dependence()


def strongest(dependences: Iterable[Dependence]) -> Dependence:
    """The one that leaves the fewest blocks, with the largest factor on their variance."""
    return min(dependences, key=lambda d: (d.blocks()[0], -d.blocks()[1]), default=INDEPENDENT)


def time_blocks(order: TimeOrder, weights: Floats, count: int) -> Ints:
    """Each row's block: ``count`` in all, and of about equal weight within a stretch.

    No tick is split, so a stretch with few ticks leaves some blocks empty.
    """
    count //= order.n_stretches
    masses = totals_by(order.ticks, weights, 2 * MAX_TICKS).reshape(2, MAX_TICKS)
    totals = masses.sum(axis=1, keepdims=True) + 1e-300
    middles = (np.cumsum(masses, axis=1) - masses / 2) / totals
    blocks = np.minimum(middles * count, count - 1).astype(np.intp) + np.array([[0], [count]])
    return blocks.ravel()[order.ticks]


def balanced_weights(samples: Samples) -> Floats:
    """Weights that add up to 1 in each sample, so that a short one gets its share of the blocks."""
    return samples.weights / np.bincount(samples.is_new, samples.weights)[1 * samples.is_new]


def in_blocks(samples: Samples, dependence: Dependence) -> Samples:
    """The same rows, with blocks of time for their groups where the dependence calls for that."""
    if samples.order is None or not dependence.in_time:
        return samples
    count, excess = dependence.blocks()
    blocks = time_blocks(samples.order, balanced_weights(samples), count)
    return replace(samples, groups=blocks, order=None, excess=excess)
