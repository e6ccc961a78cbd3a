"""How many draws and replicates a simulation gets.

The aim is simulation noise well below sampling error, at a cost in step with the size of the
data. Costs are counted, never timed, so the same inputs always give the same answer.
"""

from dataclasses import dataclass
from math import ceil, log2, sqrt

from skshift._attribution._network import Network
from skshift._measures import Measure
from skshift._numerics import N_FOLDS

MIN_BATCHES = 4
_MAX_BATCH = 16_384
_MAX_DRAWS = 2**19
_HEAVY = 2e9


def _power_of_two(size: float) -> int:
    return 1 << max(0, ceil(log2(size)))


@dataclass(frozen=True)
class Effort:
    """Batches of draws for the estimate, and the draws of each replicate (counting replicate 0)."""

    n_batches: int
    batch_size: int
    n_replicates: int
    replicate_size: int

    @property
    def n_draws(self) -> int:
        return self.n_batches * self.batch_size

    @classmethod
    def choose(
        cls,
        network: Network,
        measure: Measure,
        work: float,
        sizes: tuple[int, int],
        n_draws: int | str,
    ) -> "Effort":
        """``work`` is the cost of one draw through all coalitions, in rough nanoseconds."""
        budget = 6e7 + 200.0 * sum(sizes) * len(network.steps)
        if isinstance(n_draws, str):
            wanted = measure.appetite * max(8_192, 2 * min(sizes))
            least = min(measure.appetite, 2) * max(4_096, min(sizes) / 4)
            if least * work > _HEAVY + 10 * budget:
                least /= 2
            whole = MIN_BATCHES * max(sizes)
            if network.has_row_block and max(sizes) <= _MAX_BATCH and whole * work < _HEAVY:
                least = max(least, whole)  # each batch then holds every row of the block
            n_draws = int(min(max(least, min(wanted, budget / work / 2)), _MAX_DRAWS))
        total = max(_power_of_two(n_draws), 16 * MIN_BATCHES)
        n_batches = max(MIN_BATCHES, total // _MAX_BATCH)
        return cls(
            n_batches, total // n_batches, *_replicates(network, measure, work, sizes, budget)
        )


def _replicates(
    network: Network, measure: Measure, work: float, sizes: tuple[int, int], budget: float
) -> tuple[int, int]:
    mechanisms = [mechanism for step in network.steps for mechanism in step.mechanisms]
    size = 512 * measure.appetite // (2 if measure.appetite > 2 else 1)
    if network.has_row_block:
        size = max(size, min(_power_of_two(max(sizes)), 8_192))
    if any(mechanism.jumps for mechanism in mechanisms):
        # A replicate moves a chance by about 1/√rows, and enough draws must cross over to show it.
        size = max(size, min(_power_of_two(24 * sqrt(min(sizes))), 8_192))
    ladder = [
        (N_FOLDS, size, budget),
        (N_FOLDS, size // 2, budget),
        (N_FOLDS // 2, size // 2, _HEAVY + 10 * budget),
        (N_FOLDS // 2, size // 4, 4 * _HEAVY + 10 * budget),
    ]
    affordable = ((count, m) for count, m, limit in ladder if 2 * count * m * work <= limit)
    return next(affordable, (N_FOLDS // 4, size // 4))
