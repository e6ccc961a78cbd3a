"""Which conditioning sets are tried on each pair, and in what order."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import chain, combinations, islice, zip_longest

from skshift.discovery._tests import EdgeTests
from skshift.graph import Edge

#: The columns that a test is given.
ConditioningSet = tuple[Hashable, ...]
#: For each end of a pair, the columns that a set may be drawn from, likeliest first.
Pools = Sequence[Sequence[Hashable]]

#: Past this size of conditioning set, the number tried halves with each, down to the second number.
#: More cost time; fewer leave extra edges in dense graphs (benchmarks.discovery, learn).
_FULL_SIZE, _FEWEST_SETS = 3, 2
#: A set is promising if it leaves under this share of the least dependence that a smaller one left,
#: or a z-score under the second number. More cost time (benchmarks.discovery, real).
_GAIN, _PLAUSIBLE = 0.7, 4
#: So many sets a column are tried at each size whatever their promise, as the screen misses joint
#: effects. Fewer leave extra edges (benchmarks.discovery, learn).
_SPARE = 4


def _subsets(pool: Sequence[Hashable], size: int) -> Iterator[ConditioningSet]:
    """Yield every subset of the first few before any that holds a later one."""
    if not size:
        yield ()
        return
    for last, node in enumerate(pool):
        yield from ((*rest, node) for rest in combinations(pool[:last], size - 1))


class Planner:
    """Plans the sets of one size after another. With ``max_sets=None`` that is all of them."""

    def __init__(self, tests: EdgeTests, max_sets: int | None) -> None:
        self._tests, self._max_sets = tests, max_sets
        #: For each pair, the least dependence so far, and the best set of the last size.
        self._best: dict[Edge, tuple[float, ConditioningSet]] = {}

    def _limit(self, whole: int, size: int) -> int:
        return max(whole // 2 ** max(size - _FULL_SIZE, 0), _FEWEST_SETS)

    def _candidates(self, pair: Edge, pools: Pools, size: int) -> list[ConditioningSet]:
        """The likeliest sets of each pool in turn, and the best smaller set with one more."""
        limit = None if self._max_sets is None else self._limit(self._max_sets, size)
        in_turn = chain(*zip_longest(*(islice(_subsets(pool, size), limit) for pool in pools)))
        found = list({frozenset(s): s for s in in_turn if s is not None}.values())[:limit]
        before = self._best.get(pair, (0, ()))[1]
        for pool in pools if len(before) + 1 == size else ():
            if set(before) <= set(pool):
                found += [(*before, name) for name in pool if name not in before]
        return list({frozenset(given): given for given in found}.values())

    def plans(self, pools: Mapping[Edge, Pools], size: int) -> dict[Edge, list[ConditioningSet]]:
        """Each pair's sets, those that leave the least dependence first.

        A pair gets its best set if that is promising, and its second if that is plausible. Spare
        sets go round the pairs, the least dependent first.
        """
        plans: dict[Edge, list[ConditioningSet]] = {pair: [] for pair in pools}
        others = []
        for pair, own in pools.items():
            sets = self._candidates(pair, own, size)
            scores = [self._tests.dependence(*pair, given) for given in sets]
            least = self._best.get(pair, (float("inf"), ()))[0]
            order = sorted(range(len(sets)), key=scores.__getitem__)[: self._max_sets]
            for rank, k in enumerate(order):
                if not rank:
                    self._best[pair] = min(least, scores[k]), sets[k]
                bar = (max(_GAIN * least, _PLAUSIBLE), _PLAUSIBLE, -float("inf"))[min(rank, 2)]
                if self._max_sets is None or scores[k] < bar:
                    plans[pair].append(sets[k])
                else:
                    others.append((rank, scores[k], repr(pair), pair, sets[k]))
        spare = self._limit(_SPARE * min(len(self._tests.columns), len(pools)), size)
        for *_, pair, given in sorted(others, key=lambda each: each[:3])[:spare]:
            plans[pair].append(given)
        return plans
