"""The segments that may be reported, and the part of the error rate that each is given.

A segment's *price* is −log of its part. The parts of all segments add up to at most 1, so a p-value
times exp(price) allows for any search among them (the weighted Bonferroni bound). Simple segments
get the largest parts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb, log
from typing import Any, TypeAlias

import numpy as np
from scipy.special import gammaln

from skshift._data import Bools, Floats, Ints, Name
from skshift._segments._dimensions import Dimension

#: Conditions in the order of their columns: a column's position, and the levels that it may have.
Segment: TypeAlias = tuple[tuple[int, tuple[int, ...]], ...]

#: The stated limits on the sets of columns that one pass over the table visits, and on those sets
#: times the table's cells. At either, a pass takes some tens of seconds.
MAX_COLUMN_SETS, MAX_VISITS = 20_000, 1e9
#: Of a column's part, what its lists get, and its ranges where single values are also an option.
#: The rest goes to single levels, whose power benchmarks.segments measures.
_LISTS, _RANGES_OF_FEW, _RANGES_OF_MANY = 0.04, 0.04, 0.8
#: In a choice between segments, each condition costs this beyond its price, in log likelihood.
#: Less adds chance conditions to planted segments, and more drops real ones (benchmarks.segments).
_PER_CONDITION = 1.0


def check_size(n_columns: int, max_depth: int, n_cells: int = 1) -> None:
    """Refuse a search that would take too long."""
    depths = range(1, min(max_depth, n_columns) + 1)
    n_sets = sum(comb(n_columns, depth) for depth in depths)
    search = f"{n_columns:,} columns at max_depth={max_depth} make {n_sets:,} sets of columns"
    advice = "Name fewer columns in `by`, or lower `max_depth`."
    if n_sets > MAX_COLUMN_SETS:
        raise ValueError(f"{search}, and the limit is {MAX_COLUMN_SETS:,}. {advice}")
    if n_sets * n_cells > MAX_VISITS:
        raise ValueError(
            f"{search}, each to be summed over {n_cells:,} distinct rows. The limit on the product "
            f"is {MAX_VISITS:.0e}. {advice}"
        )


def _parts(dimension: Dimension) -> tuple[float, float]:
    """What a column's lists and its ranges get."""
    lists = _LISTS * (dimension.is_nominal and dimension.n_levels > 2)
    if dimension.is_binned:
        return lists, 1 - _LISTS * dimension.has_missing
    ranges = _RANGES_OF_FEW if dimension.is_nominal else _RANGES_OF_MANY
    return lists, ranges * (dimension.n_ordered + dimension.has_missing > 2)


def level_price(dimension: Dimension) -> float:
    """Of one level. The only such level of a binned number is that of its missing values."""
    part = 1 - sum(_parts(dimension))
    return log(1 if dimension.is_binned else dimension.n_levels) - log(part) if part else np.inf


def list_prices(dimension: Dimension, sizes: Ints) -> Floats:
    """Lists of m of L levels share 1 / (2 j (j − 1)), for j = min(m, L − m + 1): short lists, and
    all levels but a few, are the likeliest."""
    n, nearest = dimension.n_levels, np.minimum(sizes, dimension.n_levels - sizes + 1)
    choices = gammaln(n + 1) - gammaln(sizes + 1) - gammaln(n - sizes + 1)
    return choices + np.log(2 * nearest * (nearest - 1) / _parts(dimension)[0])


def range_prices(dimension: Dimension, firsts: Ints, lasts: Ints) -> Floats:
    """Ranges with an open end share one half, and those between two cuts the other."""
    n = dimension.n_ordered
    is_open = (firsts == 0) | (lasts == n - 1)
    choices = np.where(is_open, 2 * n - 1, max(comb(n - 1, 2), 1))
    return np.log(2 * choices / _parts(dimension)[1])


def condition_price(dimension: Dimension, levels: tuple[int, ...]) -> float:
    if dimension.is_range(levels):
        return float(range_prices(dimension, np.array(levels[0]), np.array(levels[-1])))
    if len(levels) == 1:
        return level_price(dimension)
    return float(list_prices(dimension, np.array(len(levels)))) if dimension.is_nominal else np.inf


@dataclass(frozen=True, eq=False)
class Space:
    """All segments with a condition on each of up to ``max_depth`` of the ``dimensions``."""

    dimensions: tuple[Dimension, ...]
    max_depth: int

    @cached_property
    def depth(self) -> int:
        return min(self.max_depth, len(self.dimensions))

    def price(self, segment: Segment) -> float:
        """Each depth gets one part, and the greatest two, since its segments are so many more."""
        part = (1 + (len(segment) == self.depth)) / (self.depth + 1)
        return log(comb(len(self.dimensions), len(segment)) / part) + self._conditions(segment)

    def _conditions(self, segment: Segment) -> float:
        return sum(condition_price(self.dimensions[k], levels) for k, levels in segment)

    def depth_penalty(self, depth: int) -> float:
        """The log of the ways to choose so many columns, or of fewer if those are more."""
        n_columns = len(self.dimensions)
        return log(comb(n_columns, min(depth, n_columns // 2))) + _PER_CONDITION * depth

    def penalty(self, segment: Segment) -> float:
        """What a segment must gain in log likelihood to be preferred to none."""
        return self.depth_penalty(len(segment)) + self._conditions(segment)

    def describe(self, segment: Segment) -> dict[Name, Any]:
        dimensions = self.dimensions
        return {dimensions[k].column.name: dimensions[k].describe(levels) for k, levels in segment}


def members(segment: Segment, codes: Sequence[Ints]) -> Bools:
    """Which of the rows or cells with these ``codes`` are in the segment."""
    inside = np.ones(len(codes[0]), dtype=bool)
    for k, levels in segment:
        if levels[-1] - levels[0] == len(levels) - 1:
            inside &= (codes[k] >= levels[0]) & (codes[k] <= levels[-1])
        else:
            inside &= np.isin(codes[k], levels)
    return inside


def lies_within(inner: Segment, outer: Segment) -> bool:
    """Whether the conditions of one segment imply those of another."""
    own = dict(inner)
    return all(k in own and set(own[k]) <= set(levels) for k, levels in outer)
