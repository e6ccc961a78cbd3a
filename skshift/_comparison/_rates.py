"""Totals over so many units, as rows that hold a rate and weigh their units.

With amounts y over u units, Σ y / Σ u is the mean of y / u under the weights u. So every stage
treats a ratio of sums as a weighted mean, whose independent units are still the rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from skshift._data import Column, Floats, Ints, Name, Samples, scale_weights
from skshift._numerics import cells_of, totals_by

#: In the search for a like row, a difference in a category outweighs any in the numbers' ranks,
#: which run from 0 to 1. Those outweigh the group, and that the place in the table.
_OTHER_CELL, _GROUP, _PLACE = 1e3, 1e-4, 1e-5


def amounts_of(target: Column) -> Floats:
    """The target's numbers, which booleans and categories of numbers have too."""
    if not target.is_categorical:
        return target.values
    numbers = target.level_numbers()
    if numbers is None:
        raise ValueError(
            f"With `per`, the target is a total, but {target.name!r} holds categories. To weigh "
            "its rows, pass the column as sample_weight or counts."
        )
    return np.where(target.values < 0, np.nan, numbers[target.values])


def _like_rows(causes: Sequence[Column], samples: Samples, givers: Ints, takers: Ints) -> Ints:
    """For each giver, the nearest taker of its sample and categories; −1 if there is none."""
    n_rows = len(samples.is_new)
    cells = cells_of([1 * samples.is_new, *(c.values for c in causes if c.is_categorical)], n_rows)
    numbers = (pd.Series(cause.values) for cause in causes if not cause.is_categorical)
    axes = [each.rank(pct=True, na_option="top").to_numpy() for each in numbers]
    axes += [_OTHER_CELL * cells, _PLACE * np.arange(n_rows) / n_rows]
    if samples.groups is not None:
        axes.append(_GROUP * samples.groups)
    points = np.column_stack(axes)
    nearest = takers[KDTree(points[takers]).query(points[givers])[1]]
    return np.where(cells[nearest] == cells[givers], nearest, -1)


def _rates(amounts: Floats, units: Floats, causes: Sequence[Column], samples: Samples) -> Floats:
    """Each row's amount a unit, where rows without units have handed their amounts on.

    Such an amount, as the cost of a day without sales, goes to the most similar row that has units.
    That keeps each segment's total, and the noise that the amount brings. If the segment has no
    units at all, it is spread evenly over the sample's.
    """
    totals, sizes = samples.weights * amounts, samples.weights * units
    is_taker = (units > 0) & ~np.isnan(amounts)
    givers = np.flatnonzero((units == 0) & (np.abs(amounts) > 0))
    spread: Floats = np.zeros(2)
    if len(givers) and is_taker.any():
        takers = _like_rows(causes, samples, givers, np.flatnonzero(is_taker))
        homeless, sample = givers[takers < 0], 1 * samples.is_new
        spread = totals_by(sample[homeless], totals[homeless], 2)
        spread /= np.maximum(totals_by(sample, sizes * is_taker), 1e-300)
        handed = totals_by(takers[takers >= 0], totals[givers[takers >= 0]], len(totals))
        amounts = amounts + handed / samples.weights
    return amounts / np.where(units > 0, units, np.nan) + spread[1 * samples.is_new]


def _without_unused_levels(column: Column) -> Column:
    if column.levels is None:
        return column
    used = np.bincount(column.values, minlength=column.n_levels) > 0
    levels = tuple(level for level, is_used in zip(column.levels, used, strict=True) if is_used)
    return replace(column, values=(np.cumsum(used) - 1)[column.values], levels=levels)


def as_rates(
    columns: Mapping[Name, Column],
    samples: Samples,
    target: Name,
    causes: Sequence[Name],
    units: Floats,
) -> tuple[dict[Name, Column], Samples]:
    """The rows that have ``units``, with the target as a rate and the units in their weights."""
    total = columns[target]
    rates = _rates(amounts_of(total), units, [columns[name] for name in causes], samples)
    origin = total.origin and replace(
        total.origin, cells=None, aliases=None, polars_dtype=None, gaps=()
    )
    columns = {**columns, target: Column(target, rates, None, np.dtype(float), origin)}
    weights, totals = scale_weights(samples.given_weights * units, samples.is_new, samples.counts)
    kept = np.flatnonzero(units)
    columns = {name: _without_unused_levels(c.take(kept)) for name, c in columns.items()}
    return columns, replace(samples, weights=weights, totals=totals).take(kept)
