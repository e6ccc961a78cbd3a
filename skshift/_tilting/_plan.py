"""The targets of a curve or a joint grid: from a low quantile through the mean to a high one."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from skshift._data import Column, Floats
from skshift._numerics import totals_by
from skshift._tilting._grid import (
    Causes,
    Grid,
    Quantity,
    level_quantities,
    present_rows,
)
from skshift._tilting._source import RowSource

#: A quantile counts in full as a target from this share of the way from the mean to the tail's
#: mean. More would displace it in ordinary skewed columns: a lognormal with σ = 2 has 0.22.
#: Less would make the grid's end jump as a sparse column fills, which
#: tests/stress/test_awkward_requests.py checks.
_USEFUL_REACH = 0.1
#: The rows that show where a tail begins. It changes only time.
_LOOK = 2_048


@dataclass(frozen=True, eq=False)
class GridSettings:
    """How every feature is stressed: the explainer's parameters, and what its graph says."""

    n_taus: int
    tail: float
    ranked: bool
    causes: Mapping[Hashable, Causes]

    def quantities(self, column: Column) -> list[Quantity]:
        """Return what is moved when this column is."""
        ranked = self.ranked and not column.is_categorical
        return [replace(one, ranked=ranked) for one in level_quantities(column)]


def _top_rows(rise: Floats, counts: Floats, depth: float, total: float) -> tuple[Floats, Floats]:
    """Return in falling order the greatest values, at least ``depth`` of them, and their counts.

    A look at a few rows tells roughly where they begin, which saves sorting the others.
    """
    some = np.sort(rise[:: len(rise) // _LOOK + 1])
    start = some[max(int(len(some) * (1 - 1.3 * depth / total)) - 1, 0)]
    rows = np.flatnonzero(rise >= start)
    if (own := counts.take(rows)).sum() >= depth:
        rise, counts = rise.take(rows), own
    if counts.max() == 1:
        return np.sort(rise)[::-1], counts
    order = np.argsort(rise)[::-1]
    return rise[order], counts[order]


def _reach(rise: Floats, counts: Floats, total: float, tail: float) -> float:
    """Return how far above the mean tau = 1 lies, for values above it that occur ``counts`` times.

    It is u × quantile + (1 - u) × the mean of the top ``tail`` of the rows. The quantile's
    usefulness u is 0 while it lies below the mean, as a sparse column's does. It rises to 1 as the
    share of rows above the mean grows from ``tail`` to twice that, and as the quantile clears the
    mean, so a few more rows move the end only a little. A target at the maximum would leave all
    other rows without weight, so it stops short.

    The quantile is NumPy's of the repeated values. Unlike ``weighted_quantiles`` it interpolates
    under weights too, so that whole weights give the grid that repeated rows would.
    """
    position = (total - 1) * tail
    top, repeats = _top_rows(rise, counts, position + 2, total)
    rows = np.cumsum(repeats).searchsorted(np.floor(position) + np.array([0.5, 1.5]))
    above, below = top.take(rows, mode="clip")
    quantile = above + position % 1 * (below - above)
    tail_mean = quantile + np.maximum(top - quantile, 0) @ repeats / total / tail
    stand_in = max(min(float(tail_mean), (1 - tail) * top[0]), 0.0)
    if not 0 < quantile < top[0]:
        return stand_in
    # A wide tail gets a shorter ramp, which ends well before the half that symmetry gives.
    ramp = min(tail, (0.5 - tail) / 4)
    beyond = np.count_nonzero(rise > 0) if total == len(counts) else counts @ (rise > 0)
    by_rows = (beyond / total - tail) / ramp
    by_size = quantile / tail_mean / _USEFUL_REACH
    useful = float(np.clip(min(by_rows, by_size), 0, 1))
    return useful * quantile + (1 - useful) * stand_in


def _extent(values: Floats, counts: Floats, tail: float) -> Floats:
    """Return the mean of values that occur ``counts`` times, and the reach below and above it."""
    if not len(values):
        return np.full(3, np.nan)
    rise, total = values - values[0], counts.sum()
    mean = values[0] + rise @ counts / total
    up = _reach(np.subtract(values, mean, out=rise), counts, total, tail)
    return np.array([mean, _reach(np.negative(rise, out=rise), counts, total, tail), up])


def _counted(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the rows that have a value and weight. The lightest of them counts once."""
    values, weights = present_rows(values, weights)
    lightest = weights.min(initial=np.inf)
    return values, weights if lightest == 1 else weights / lightest


def _extents(
    source: RowSource, column: Column, settings: GridSettings
) -> Iterator[tuple[Quantity, Floats]]:
    """Yield each of a column's quantities with its extent, as if it had no parents."""
    quantities = settings.quantities(column)
    if column.levels is None:
        values = source.tilted_values(quantities[0])
        yield quantities[0], _extent(*_counted(values, source.base), settings.tail)
        return
    codes, counts = _counted(np.where(column.missing, np.nan, column.values), source.base)
    totals = totals_by(codes.astype(int), counts, column.n_levels)
    for quantity in quantities:
        pair = np.array([totals.sum() - totals[quantity.code], totals[quantity.code]])
        yield quantity, _extent(*present_rows(np.arange(2.0), pair), settings.tail)


def _own_reach(source: RowSource, quantity: Quantity, causes: Causes, tail: float) -> Floats:
    """Return how far down and up a quantity goes without its parents.

    That is the reach of what they leave unexplained. A column's own quantiles would ask of the few
    rows with the largest residuals what the parents do otherwise.
    """
    mechanism = source.mechanism((quantity,), causes.parents)
    reach = _extent(*_counted(mechanism.typical(), source.base), tail)[1:]
    return np.minimum(reach, (1 - tail) * mechanism.room()) * mechanism.scales[0]


def _axis(
    source: RowSource, column: Column, taus: Floats, settings: GridSettings
) -> list[tuple[Quantity, Floats]]:
    """Return the targets of each of a column's quantities: mean + τ × the reach on that side."""
    axis = []
    for quantity, extent in _extents(source, column, settings):
        mean, reach = extent[0], extent[1:]
        if column.name in settings.causes and not np.isnan(mean):
            own = _own_reach(source, quantity, settings.causes[column.name], settings.tail)
            reach = np.minimum(reach, own)
        axis.append((quantity, mean + taus * np.where(taus > 0, reach[1], reach[0])))
    return axis


def plan_grids(
    source: RowSource, moved: Sequence[Hashable], held: Sequence[Hashable], settings: GridSettings
) -> list[Grid]:
    """Return a grid for each level of one column, or each combination of levels of several."""
    n_taus = settings.n_taus
    taus = (2 * np.arange(n_taus) - (n_taus - 1)) / (n_taus - 1)
    axes = [_axis(source, source.columns[name], taus, settings) for name in moved]
    if len(axes) > 1:  # Of two levels, one says it all.
        axes = [axis[-1:] if len(axis) == 2 else axis for axis in axes]
    cells = np.indices([n_taus] * len(axes)).reshape(len(axes), -1).T
    fixed = tuple(one for name in held for one in level_quantities(source.columns[name]))
    grids = []
    for choice in product(*axes):
        quantities, targets_by_axis = zip(*choice, strict=True)
        targets = np.column_stack(
            [one[at] for one, at in zip(targets_by_axis, cells.T, strict=True)]
        )
        grids.append(Grid(quantities, targets, taus[cells], fixed, settings.causes))
    return grids
