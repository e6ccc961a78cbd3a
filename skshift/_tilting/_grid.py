"""What is stressed, and the targets that it is stressed to."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from skshift._data import Column, Floats, Ints
from skshift._numerics import totals_by

#: A quantile counts in full as a target from this share of the way from the mean to the tail's
#: mean. More would displace it in ordinary skewed columns: a lognormal with σ = 2 has 0.22.
#: Less would make the grid's end jump as a sparse column fills, which
#: tests/stress/test_awkward_requests.py checks.
_USEFUL_REACH = 0.1


@dataclass(frozen=True)
class Quantity:
    """A column's value, its indicator of the level ``code``, or its squared distance ``about``."""

    column: Hashable
    code: int | None = None
    level: Hashable = None
    about: float | None = None

    def __str__(self) -> str:
        if self.about is not None:
            return f"variance of {self.column}"
        return str(self.column) if self.code is None else f"{self.column}={self.level}"

    def values(self, columns: Mapping[Hashable, Column]) -> Floats:
        """Return the quantity in each row; NaN where the column is missing."""
        column = columns[self.column]
        if self.code is not None:
            return np.where(column.missing, np.nan, column.values == self.code)
        return column.values if self.about is None else (column.values - self.about) ** 2


@dataclass(frozen=True, eq=False)
class Grid:
    """Scenarios by row: ``targets`` for the ``moved`` quantities, while the ``held`` stay put."""

    moved: tuple[Quantity, ...]
    targets: Floats
    taus: Floats | None = None
    held: tuple[Quantity, ...] = ()

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        return self.moved + self.held

    def take(self, scenarios: Ints) -> "Grid":
        taus = None if self.taus is None else self.taus[scenarios]
        return replace(self, targets=self.targets[scenarios], taus=taus)


def level_quantities(column: Column) -> list[Quantity]:
    """Return a numeric column's one quantity, or the share of each level, in a fixed order."""
    if column.levels is None:
        return [Quantity(column.name)]
    known: list[tuple[Any, int]] = [(v, c) for c, v in enumerate(column.levels) if v is not None]
    ordered = getattr(column.dtype, "categories", None)
    known.sort(key=lambda pair: pair[0] if ordered is None else ordered.get_loc(pair[0]))
    # A column with no level at all still gets a curve, which says that nothing is feasible.
    return [Quantity(column.name, code, level) for level, code in known or [(None, 0)]]


def _present(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    keep = ~np.isnan(values) & (weights > 0)
    return (values, weights) if keep.all() else (values[keep], weights[keep])


def weighted_mean(values: Floats, weights: Floats) -> float:
    """Return the mean over the rows that have a value, without losing digits to an offset."""
    values, weights = _present(values, weights)
    if not len(values):
        return np.nan
    return float(values[0] + (values - values[0]) @ weights / weights.sum())


def _quantiles(values: Floats, counts: Floats, levels: Floats) -> Floats:
    """Return NumPy's quantiles of the data with each value repeated ``counts`` times.

    Unlike ``weighted_quantiles`` it interpolates under weights too, so that whole weights give the
    grid that repeated rows would.
    """
    if counts.max() == 1:
        ordered, through = np.sort(values), None
    else:
        order = np.argsort(values)
        ordered, through = values[order], np.cumsum(counts[order])
    position = (counts.sum() - 1) * levels
    ranks = np.floor(position) + np.array([[0], [1]])
    rows = ranks.astype(int) if through is None else through.searchsorted(ranks + 0.5)
    below, above = ordered.take(rows, mode="clip")
    return below + (position - ranks[0]) * (above - below)


def _reach(rise: Floats, weights: Floats, quantile: float, tail: float) -> float:
    """Return how far above the mean tau = 1 lies, given values and their quantile above the mean.

    It is u × quantile + (1 - u) × the mean of the top ``tail`` of the rows. The quantile's
    usefulness u is 0 while it lies below the mean, as a sparse column's does. It rises to 1 as the
    share of rows above the mean grows from ``tail`` to twice that, and as the quantile clears the
    mean, so a few more rows move the end only a little. A target at the maximum would leave all
    other rows without weight, so it stops short.
    """
    short_of_top = (1 - tail) * rise.max()
    tail_mean = quantile + np.maximum(rise - quantile, 0) @ weights / tail
    stand_in = max(min(float(tail_mean), short_of_top), 0.0)
    if not 0 < quantile < rise.max():
        return stand_in
    # A wide tail gets a shorter ramp, which ends well before the half that symmetry gives.
    ramp = min(tail, (0.5 - tail) / 4)
    by_rows = (weights @ (rise > 0) - tail) / ramp
    by_size = quantile / tail_mean / _USEFUL_REACH
    useful = float(np.clip(min(by_rows, by_size), 0, 1))
    return useful * quantile + (1 - useful) * stand_in


def _tau_targets(values: Floats, counts: Floats, taus: Floats, tail: float) -> Floats:
    """Return targets that run from the low quantile through the mean to the high quantile.

    The target is mean + τ × the reach on that side.
    """
    if not len(values):
        return np.full(len(taus), np.nan)
    mean = weighted_mean(values, counts)
    rise = values - mean
    weights = counts / counts.sum()
    low, high = _quantiles(rise, counts, np.array([tail, 1 - tail]))
    up = _reach(rise, weights, high, tail)
    down = _reach(-rise, weights, -low, tail)
    return mean + taus * np.where(taus > 0, up, down)


def _axis(column: Column, weights: Floats, taus: Floats, tail: float) -> dict[Quantity, Floats]:
    """Return the targets of each of a column's quantities."""
    quantities = level_quantities(column)
    values = np.where(column.missing, np.nan, column.values) if column.levels else column.values
    values, weights = _present(values, weights)
    counts = weights / weights.min(initial=np.inf)  # The lightest row counts once.
    if column.levels is None:
        return {quantities[0]: _tau_targets(values, counts, taus, tail)}
    totals = totals_by(values.astype(int), counts, column.n_levels)
    axis = {}
    for quantity in quantities:
        pair = np.array([totals.sum() - totals[quantity.code], totals[quantity.code]])
        axis[quantity] = _tau_targets(*_present(np.arange(2.0), pair), taus, tail)
    return axis


def plan_grids(
    moved: Sequence[Column], held: Sequence[Column], weights: Floats, n_taus: int, tail: float
) -> list[Grid]:
    """Return a grid for each level of one column, or each combination of levels of several."""
    taus = (2 * np.arange(n_taus) - (n_taus - 1)) / (n_taus - 1)
    axes = [list(_axis(column, weights, taus, tail).items()) for column in moved]
    if len(axes) > 1:  # Of two levels, one says it all.
        axes = [axis[-1:] if len(axis) == 2 else axis for axis in axes]
    cells = np.indices([n_taus] * len(axes)).reshape(len(axes), -1).T
    fixed = tuple(quantity for column in held for quantity in level_quantities(column))
    grids = []
    for choice in product(*axes):
        quantities, targets_by_axis = zip(*choice, strict=True)
        targets = np.column_stack(
            [one[at] for one, at in zip(targets_by_axis, cells.T, strict=True)]
        )
        grids.append(Grid(quantities, targets, taus[cells], fixed))
    return grids
