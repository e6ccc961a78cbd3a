"""Promising segments: the best level of every set of columns, and then small changes to those."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np

from skshift._data import Floats, Ints
from skshift._parallel import run_tasks
from skshift._segments._dimensions import Dimension
from skshift._segments._grid import LevelGrid, Tally, sums_by
from skshift._segments._space import Segment, level_price, list_prices, members, range_prices

#: So many of the first pass's best segments may be improved. Those with the second share of the
#: best one's merit are improved at once, and the others only if none of those passes its test.
_STARTS, _RIVAL = 4, 0.7
#: A list of levels counts for this share of its gain. Real changes are uneven, so that some list
#: always fits a little better than a plain segment. Under one half, no list would beat its levels.
_LIST_WORTH = 0.6
#: A task reads about this many cells in all, and a few such tasks are not worth a process.
_TASK_VISITS, _FEW_TASKS = 2e7, 4

#: For sets of columns, the best gain of a combination of their levels, and a cell that has it.
Leaders = dict[tuple[int, ...], tuple[float, int]]


def _leaders(grid: LevelGrid, tally: Tally, sets: Sequence[tuple[int, ...]]) -> Leaders:
    """Only the deepest ``sets`` read the cells, and smaller ones are summed from their sums."""
    leaders = {}
    for columns in sets:
        codes = grid.margin(columns)
        sums = sums_by(codes, tally.terms)
        cells = np.zeros(sums.shape[1], dtype=np.intp)
        cells[codes] = np.arange(len(codes))
        sums, cells = sums[:, sums[2] > 0], cells[sums[2] > 0]
        for subset in _own_subsets(columns) if len(cells) else ():
            codes = grid.margin(subset, cells)
            gains = tally.gains(sums if subset == columns else sums_by(codes, sums)[:, codes])
            leaders[subset] = float(gains.max()), int(cells[gains.argmax()])
    return leaders


def _own_subsets(columns: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """The subsets that become ``columns`` when the lowest other columns are added."""
    n_lowest = sum(column == place for place, column in enumerate(columns))
    for size in range(n_lowest + 1):
        for kept in combinations(columns[:n_lowest], size):
            if subset := (*kept, *columns[n_lowest:]):
                yield subset


def first_pass(grid: LevelGrid, tally: Tally) -> list[tuple[float, Segment]]:
    """The best few segments of single levels, each with its *merit*: its gain less its penalty."""
    space = grid.space
    sets = list(combinations(range(len(space.dimensions)), space.depth))
    step = max(int(_TASK_VISITS // len(grid.codes[0])), 1)
    tasks = [(sets[start : start + step],) for start in range(0, len(sets), step)]
    parts = run_tasks(
        _leaders, tasks, shared=(grid, tally), n_jobs=grid.n_jobs, verbose=grid.verbose,
        description="Searching segments", small=len(tasks) < _FEW_TASKS,
    )  # fmt: skip
    choices = np.log([int(levels[-1]) for levels in grid.ranges]).tolist()
    found = [
        (gain - space.depth_penalty(len(columns)) - sum(choices[k] for k in columns), columns, cell)
        for part in parts
        for columns, (gain, cell) in part.items()
    ]
    return [
        (merit, tuple((k, grid.levels_around(k, cell)) for k in columns))
        for merit, columns, cell in sorted(found, key=lambda each: -each[0])[:_STARTS]
    ]


class Options(NamedTuple):
    """Conditions on a column: their sums and prices, what their gains are worth, and the levels of
    the kth one."""

    column: int
    sums: Floats
    prices: Floats | float
    worth: float
    levels: Callable[[int], Ints | Sequence[int]]


def _options(column: int, dimension: Dimension, sums: Floats) -> Iterator[Options]:
    """Every level and every range, and the lists that may be the best."""
    n = dimension.n_ordered
    first = n if dimension.is_binned else 0
    if first < dimension.n_levels:
        yield Options(column, sums[:, first:], level_price(dimension), 1, lambda k: [first + k])
    if dimension.is_binned or (n > 1 and dimension.n_levels > 2):
        starts, ends = np.triu_indices(n + 1, 1 if dimension.is_binned else 2)
        running = np.cumsum(np.pad(sums[:, :n], ((0, 0), (1, 0))), axis=1)
        ranges, prices = (
            running[:, ends] - running[:, starts],
            range_prices(dimension, starts, ends - 1),
        )
        worth = _LIST_WORTH if dimension.is_nominal else 1
        yield Options(column, ranges, prices, worth, lambda k: range(starts[k], ends[k]))
    present = np.flatnonzero(sums[1])
    if dimension.is_nominal and len(present) > 2:
        # The best list of any length is an end of the levels in this order (Neill, 2012).
        order = present[np.argsort(sums[0, present] / sums[1, present], kind="stable")]
        orders, count = np.array([order, order[::-1]]), len(order) - 2
        lists = np.cumsum(sums[:, orders], axis=2)[..., 1:-1].reshape(len(sums), -1)
        prices = np.tile(list_prices(dimension, np.arange(2, len(order))), 2)
        yield Options(
            column, lists, prices, _LIST_WORTH, lambda k: orders[k // count, : k % count + 2]
        )


@dataclass(eq=False)
class Climber:
    """Improves a segment by dropping, changing, swapping or adding one condition at a time."""

    grid: LevelGrid
    tally: Tally
    _merits: dict[Segment, float] = field(default_factory=dict)
    _extended: dict[Segment, Segment] = field(default_factory=dict)

    def merit(self, segment: Segment) -> float:
        if segment not in self._merits:
            space, sums = self.grid.space, self.tally.terms @ members(segment, self.grid.codes)
            n_lists = sum(
                len(levels) > 1 and space.dimensions[k].is_nominal for k, levels in segment
            )
            gain = float(self.tally.gains(sums)) * _LIST_WORTH**n_lists
            self._merits[segment] = gain - space.penalty(segment)
        return self._merits[segment]

    def _extend(self, base: Segment) -> Segment:
        """The best segment with one condition more than ``base``."""
        if base in self._extended:
            return self._extended[base]
        codes = self.grid.codes
        cells = np.flatnonzero(members(base, codes)) if base else slice(None)
        terms, found = self.tally.terms[:, cells], list[Options]()
        for k, dimension in enumerate(self.grid.space.dimensions):
            if k not in dict(base):
                found += _options(k, dimension, sums_by(codes[k][cells], terms, dimension.n_levels))
        gains = self.tally.gains(np.hstack([each.sums for each in found]))
        ends = np.cumsum([each.sums.shape[1] for each in found]).tolist()
        merits = [
            each.worth * gains[end - each.sums.shape[1] : end] - each.prices
            for each, end in zip(found, ends, strict=True)
        ]
        best, own = max(zip(found, merits, strict=True), key=lambda pair: pair[1].max())
        levels = tuple(sorted(map(int, best.levels(int(own.argmax())))))
        self._extended[base] = tuple(sorted([*base, (best.column, levels)]))
        return self._extended[base]

    def climb(self, segment: Segment) -> Segment:
        segment = segment or self._extend(())
        while True:
            shorter = [segment[:k] + segment[k + 1 :] for k in range(len(segment))]
            bases = [*shorter, segment] if len(segment) < self.grid.space.depth else shorter
            best = max([*filter(None, shorter), *map(self._extend, bases)], key=self.merit)
            if not self.merit(best) > self.merit(segment):
                return segment
            segment = best


def shortlist(grid: LevelGrid, tally: Tally) -> Iterator[tuple[float, Segment]]:
    """Segments that no small change improves, with their merits, roughly the best first."""
    climber, starts, seen = Climber(grid, tally), first_pass(grid, tally), set[Segment]()
    least = min(starts[0][0], _RIVAL * starts[0][0]) if starts else 0.0
    # A range or a list of one column may be good although none of its parts is.
    rivals = [*(segment for merit, segment in starts if merit >= least), ()]
    for batch in (rivals, [segment for merit, segment in starts if merit < least]):
        climbed = [each for each in dict.fromkeys(map(climber.climb, batch)) if each not in seen]
        seen |= set(climbed)
        for segment in sorted(climbed, key=climber.merit, reverse=True):
            yield climber.merit(segment), segment
