"""How many draws and replicates a simulation gets.

The aim is simulation noise well below sampling error, at a cost in step with the size of the
data. Costs are counted, never timed, so the same inputs always give the same answer.
"""

from dataclasses import dataclass
from math import ceil, log2, sqrt

from skshift._attribution._network import Network
from skshift._data import N_FOLDS
from skshift._measures import Measure
from skshift._types import CountOrAuto

#: The fewest batches whose spread can measure simulation noise.
MIN_BATCHES = 4
#: The most draws in a batch, which keeps its columns in the processor's cache, and in all.
_MAX_BATCH, _MAX_DRAWS = 16_384, 2**19
#: Draws for a mean: twice the smaller sample and at least the first number if that is cheap, and
#: else a quarter of it and at least the second. Noise that remains is counted in the intervals, so
#: these trade time against width (benchmarks.coverage) and error (benchmarks.accuracy).
_WANTED_DRAWS, _LEAST_DRAWS = 8_192, 4_096
#: Draws for each replicate of a mean, and the most for any. They only have to show how it moved.
_REPLICATE_DRAWS, _MAX_REPLICATE_DRAWS = 512, 8_192
#: Where draws jump, a replicate gets this many times √rows. It moves a chance by about 1 / √rows,
#: so that about this many draws cross over and show the move.
_CROSSINGS = 24
#: What counts as cheap, in nanoseconds: a fixed part, and one for each value of the table, which is
#: about what fitting the mechanisms takes. Work beyond ``_HEAVY`` gets fewer replicates.
_CHEAP, _CHEAP_PER_VALUE, _HEAVY = 6e7, 200.0, 2e9


def _power_of_two(size: float) -> int:
    return 1 << max(0, ceil(log2(size)))


@dataclass(frozen=True)
class Effort:
    """Batches of draws for the estimate, and the draws of each replicate (counting replicate 0).

    ``work`` is the cost of one draw through all coalitions, in rough nanoseconds.
    """

    n_batches: int
    batch_size: int
    n_replicates: int
    replicate_size: int
    work: float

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
        n_draws: CountOrAuto,
    ) -> "Effort":
        budget = _CHEAP + _CHEAP_PER_VALUE * sum(sizes) * len(network.steps)
        if n_draws == "auto":
            wanted = measure.appetite * max(_WANTED_DRAWS, 2 * min(sizes))
            least = min(measure.appetite, 2) * max(_LEAST_DRAWS, min(sizes) / 4)
            if least * work > _HEAVY + 10 * budget:
                least /= 2
            whole = MIN_BATCHES * max(sizes)
            if network.has_row_block and max(sizes) <= _MAX_BATCH and whole * work < _HEAVY:
                least = max(least, whole)  # each batch then holds every row of the block
            n_draws = int(min(max(least, min(wanted, budget / work / 2)), _MAX_DRAWS))
        total = max(_power_of_two(n_draws), 16 * MIN_BATCHES)
        n_batches = max(MIN_BATCHES, total // _MAX_BATCH)
        return cls(
            n_batches, total // n_batches, *_replicates(network, measure, work, sizes, budget), work
        )


def _replicates(
    network: Network, measure: Measure, work: float, sizes: tuple[int, int], budget: float
) -> tuple[int, int]:
    mechanisms = [mechanism for step in network.steps for mechanism in step.mechanisms]
    size = _REPLICATE_DRAWS * measure.appetite // (2 if measure.appetite > 2 else 1)
    if network.has_row_block:
        size = max(size, min(_power_of_two(max(sizes)), _MAX_REPLICATE_DRAWS))
    if any(mechanism.jumps for mechanism in mechanisms):
        size = max(size, min(_power_of_two(_CROSSINGS * sqrt(min(sizes))), _MAX_REPLICATE_DRAWS))
    # Replicates and their draws, the best first, each with the most that it may cost.
    options = [
        (N_FOLDS, size, budget),
        (N_FOLDS, size // 2, budget),
        (N_FOLDS // 2, size // 2, _HEAVY + 10 * budget),
        (N_FOLDS // 2, size // 4, 4 * _HEAVY + 10 * budget),
    ]
    affordable = ((count, m) for count, m, limit in options if 2 * count * m * work <= limit)
    return next(affordable, (N_FOLDS // 4, size // 4))
