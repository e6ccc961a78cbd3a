"""Tables whose rows are totals: their denominators, and what they show of chance."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from skshift._data._arrays import Floats, Ints
from skshift._data._samples import Samples, read_amounts
from skshift._data._table import one_column, require_columns
from skshift._data._ticks import order_rows

#: Times whose steps differ by less than this share are a calendar's, as months are.
_EVEN_STEPS = 0.15


def read_units(frame: pd.DataFrame, per: Hashable, target: Hashable) -> Floats:
    """Read the column that ``per`` names. Where the target is missing too, a gap is 0 units."""
    require_columns([per], frame.columns, "`per`")
    if per == target:
        raise ValueError(
            f"`per` and `target` both name {per!r}. `per` is the target's denominator."
        )
    series = one_column(frame, per)
    is_empty = (series.isna() & one_column(frame, target).isna()).to_numpy()
    if is_empty.any():
        series = series.astype(object).mask(is_empty, 0)
    return read_amounts(series, f"`per` (the column {per!r})", len(frame))


def read_denominators(
    frame: pd.DataFrame, per: Hashable, target: Hashable, samples: Samples
) -> Floats:
    """The same, where each sample must have some units."""
    units = read_units(frame, per, target)
    for sample, label in enumerate(samples.labels):
        if not (units * samples.weights)[samples.is_new == sample].any():
            raise ValueError(
                f"`per` (the column {per!r}) adds up to zero in the sample {label!r}, which "
                "therefore has no rate."
            )
    return units


def _is_unique(*codes: Ints) -> bool:
    return not pd.DataFrame(dict(enumerate(codes))).duplicated().any()


def has_one_row_a_cell(samples: Samples, cells: Ints) -> bool:
    """Whether no two rows of a sample share a cell, so that nothing shows how they would vary."""
    if samples.counts is not None or len(cells) > 2 * (cells.max() + 1):
        return False
    return _is_unique(cells, 1 * samples.is_new)


def _is_calendar(times: Floats) -> bool:
    """Whether a sample's times are shared by several rows each, or evenly spaced."""
    steps = np.diff(np.unique(times))
    if not len(steps):
        return False
    return 2 * (len(steps) + 1) <= len(times) or bool(np.ptp(steps) <= _EVEN_STEPS * steps.mean())


def by_periods(samples: Samples, cells: Ints) -> Samples:
    """Make the periods the groups, if each has one row for a cell, or equally many rows.

    Such rows did not arrive at random: every day has its row for every segment. What varies by
    chance is the days.
    """
    if samples.order is None or samples.groups is not None or samples.counts is not None:
        return samples
    times = samples.order.times
    if times.values is None or not (times.are_dates or times.column is not None):
        return samples
    periods = pd.factorize(times.values)[0]
    sides = (times.values[samples.is_new == sample] for sample in (0, 1))
    if not all(map(_is_calendar, sides)):
        return samples
    if np.ptp(np.bincount(periods)) and not _is_unique(cells, periods, 1 * samples.is_new):
        return samples
    order = order_rows(times, samples.is_new, samples.weights, periods)
    return replace(samples, groups=periods, order=order, calendar=True)
