"""Promising segments: the best cell of every set of columns, and then small changes to the best."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from skshift._data import Floats, Ints
from skshift._numerics import renumber, totals_by
from skshift._parallel import run_tasks
from skshift._segments._evidence import moderated
from skshift._segments._space import (
    Segment,
    Space,
    level_price,
    list_prices,
    members,
    range_prices,
)

#: The first pass cuts a number into so many ranges. More would each hold less of a wide segment.
_COARSE_RANGES = 3
#: So many of the first pass's best segments are improved. More cost time and seldom matter.
_STARTS = 4
#: A list of levels counts for this share of its gain. Real changes are uneven, so that some list
#: always fits a little better than a plain segment. With less, true lists come out level by level.
_LIST_WORTH = 0.6
#: A task reads at most about this many cells in all, and less than that is not worth a process.
_TASK_VISITS = 2e7


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells' levels, with a number's bins also pooled in a few ``ranges`` for the first pass."""

    space: Space
    codes: Sequence[Ints]
    n_jobs: int | None = None
    verbose: bool = False

    @cached_property
    def ranges(self) -> list[Ints]:
        """For each column, the coarse level of each of its levels."""
        found = []
        for dimension in self.space.dimensions:
            levels = np.arange(dimension.n_levels + 1)
            if not dimension.is_nominal:
                n = dimension.n_ordered
                levels = renumber(np.where(levels < n, levels * _COARSE_RANGES // n, levels))
            found.append(levels.astype(np.min_scalar_type(levels.max())))
        return found

    @cached_property
    def coarse(self) -> list[Ints]:
        return [levels.take(codes) for levels, codes in zip(self.ranges, self.codes, strict=True)]

    def levels_around(self, column: int, cell: int) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self.ranges[column] == self.coarse[column][cell]).tolist())

    def margin(self, columns: Sequence[int]) -> Ints:
        """A code for each cell's coarse levels in these columns."""
        joint, size = self.coarse[columns[0]].astype(np.intp), int(self.ranges[columns[0]][-1])
        for k in columns[1:]:
            n_levels = int(self.ranges[k][-1])
            joint *= n_levels
            joint += self.coarse[k]
            size *= n_levels
            if size > len(joint):
                joint = renumber(joint)
                size = int(joint.max()) + 1
        return joint


@dataclass(frozen=True, eq=False)
class Tally:
    """What adds up over a segment's cells to tell its gain, as the rows of ``terms``.

    They are the score, its information, its variance V by the model and by the cell itself, and
    V² over the latter's degrees of freedom. The model is worth ``prior`` degrees of freedom.
    """

    terms: Floats
    prior: float
    sign: float = 0.0

    @cached_property
    def _totals(self) -> Floats:
        return self.terms.sum(axis=1)

    def sums(self, codes: Ints, cells: Ints | slice = slice(None), size: int = 0) -> Floats:
        return np.array([totals_by(codes, term, size) for term in self.terms[:, cells]])

    def gains(self, sums: Floats) -> Floats:
        """The log likelihood ratio (ν / 2) log(1 + t² / ν) of each column of ``sums``.

        This is the test of ``_evidence``, as far as sums can give it. With the share p of the
        information inside, the inside counts by 1 − p and the outside by −p.
        """
        score, information, modelled = sums[:3]
        share = information / self._totals[1]
        score = (score - share * self._totals[0]) * (share < 1 - 1e-9)
        if self.sign:
            score = np.maximum(self.sign * score, 0)
        outside = share**2 * (self._totals[2] - modelled)
        if len(sums) == 3:
            return score**2 / (2 * np.abs((1 - share) ** 2 * modelled + outside) + 1e-12 * self._totals[2] + 1e-300)
        own, squares = sums[3:]
        counts = modelled**2 / (squares + 1e-300)
        # The segment's own change is no part of its noise.
        own = own - score**2 / np.maximum(counts, 1)
        freedom = np.maximum(counts - 1, 0)
        inside = moderated(modelled, own * (freedom + 1) / np.maximum(freedom, 1), freedom, self.prior)
        variance = (1 - share) ** 2 * inside + outside
        freedom += self.prior
        return freedom / 2 * np.log1p(score**2 / (freedom * (np.abs(variance) + 1e-9 * self._totals[2])))


def _best_cells(grid: Grid, tally: Tally, sets: Sequence[tuple[int, ...]]) -> list[tuple[float, int]]:
    """For each set of columns, the best gain of a combination of their levels, and a cell in it."""
    found = []
    for columns in sets:
        codes = grid.margin(columns)
        gains = tally.gains(tally.sums(codes))
        best = gains.argmax()
        found.append((float(gains[best]), int((codes == best).argmax())))
    return found


def first_pass(grid: Grid, tally: Tally) -> list[tuple[float, Segment]]:
    """The best few segments of single levels, each with its gain less its penalty."""
    space = grid.space
    columns = range(len(space.dimensions))
    sets = [each for depth in range(1, space.depth + 1) for each in combinations(columns, depth)]
    step = max(int(_TASK_VISITS // len(grid.codes[0])), 1)
    tasks = [(sets[start : start + step],) for start in range(0, len(sets), step)]
    parts = run_tasks(
        _best_cells, tasks, shared=(grid, tally), n_jobs=grid.n_jobs, verbose=grid.verbose,
        description="Searching segments", small=len(tasks) < 4,
    )  # fmt: skip
    gains, cells = zip(*(pair for part in parts for pair in part), strict=True)
    choices = np.log([levels[-1] for levels in grid.ranges])
    penalties = [space.depth_penalty(len(each)) + choices[list(each)].sum() for each in sets]
    merits = np.array(gains) - penalties
    return [
        (merits[at], tuple((k, grid.levels_around(k, cells[at])) for k in sets[at]))
        for at in np.argsort(-merits, kind="stable")[:_STARTS]
    ]


@dataclass(eq=False)
class Climber:
    """Improves a segment by dropping, changing, swapping or adding one condition at a time."""

    grid: Grid
    tally: Tally
    _best: dict[Segment, tuple[float, Segment]] = field(default_factory=dict)

    def merit(self, segment: Segment) -> float:
        sums = self.tally.terms @ members(segment, self.grid.codes)
        dimensions = self.grid.space.dimensions
        n_lists = sum(len(levels) > 1 and dimensions[k].is_nominal for k, levels in segment)
        gain = float(self.tally.gains(sums)) * _LIST_WORTH**n_lists
        return gain - self.grid.space.penalty(segment)

    def _conditions(self, column: int, sums: Floats) -> Iterator[tuple[float, tuple[int, ...]]]:
        """The best level, range and list of a column, each with its gain less its price."""
        dimension, gains = self.grid.space.dimensions[column], self.tally.gains
        n = dimension.n_ordered
        first = n if dimension.values is None else 0
        if first < dimension.n_levels:
            found = gains(sums[:, first:])
            yield found.max() - level_price(dimension), (first + int(found.argmax()),)
        if n + dimension.has_missing > 2 or (n and dimension.values is None):
            starts, ends = np.triu_indices(n + 1, 1 + (dimension.values is not None))
            running = np.cumsum(np.pad(sums[:, :n], ((0, 0), (1, 0))), axis=1)
            found = gains(running[:, ends] - running[:, starts])
            found *= _LIST_WORTH**dimension.is_nominal
            found -= range_prices(dimension, starts, ends - 1)
            if len(found):
                yield found.max(), tuple(range(starts[found.argmax()], ends[found.argmax()]))
        present = np.flatnonzero(sums[1])
        if dimension.is_nominal and len(present) > 2:
            # The best list of any length is an end of the levels in this order (Neill, 2012).
            order = present[np.argsort(sums[0, present] / np.abs(sums[1, present]), kind="stable")]
            orders = np.array([order, order[::-1]])
            found = _LIST_WORTH * gains(np.cumsum(sums[:, orders], axis=2)[..., 1:-1])
            found -= list_prices(dimension, np.arange(2, len(order)))
            side, place = np.unravel_index(found.argmax(), found.shape)
            yield found.max(), tuple(sorted(orders[side, : place + 2].tolist()))

    def _extend(self, base: Segment) -> tuple[float, Segment]:
        """The best segment with one condition more than ``base``."""
        if base not in self._best:
            space, codes = self.grid.space, self.grid.codes
            cells = np.flatnonzero(members(base, codes)) if base else slice(None)
            inner = Tally(self.tally.terms[:, cells], self.tally.prior)
            options = [
                (merit, column, levels)
                for column, dimension in enumerate(space.dimensions)
                if column not in dict(base)
                for merit, levels in self._conditions(
                    column, inner.sums(codes[column][cells], size=dimension.n_levels)
                )
            ]
            _, column, levels = max(options, key=lambda option: option[0])
            segment = tuple(sorted([*base, (column, levels)]))
            self._best[base] = self.merit(segment), segment
        return self._best[base]

    def climb(self, segment: Segment) -> tuple[float, Segment]:
        best = (self.merit(segment), segment) if segment else self._extend(())
        while True:
            segment = best[1]
            shorter = [segment[:k] + segment[k + 1 :] for k in range(len(segment))]
            bases = [*shorter, segment] if len(segment) < self.grid.space.depth else shorter
            options = [(self.merit(each), each) for each in shorter if each]
            better = max([*options, *map(self._extend, bases)], key=lambda option: option[0])
            if better[0] <= best[0] + 1e-9:
                return best
            best = better


def shortlist(grid: Grid, tally: Tally) -> dict[Segment, float]:
    """Segments that no small change improves, the best first."""
    climber = Climber(grid, tally)
    starts = [*(segment for _, segment in first_pass(grid, tally)), ()]
    merits = {segment: merit for merit, segment in map(climber.climb, starts)}
    return dict(sorted(merits.items(), key=lambda pair: -pair[1]))
