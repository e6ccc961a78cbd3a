"""A column as the levels that segments are made of: categories, values, or ranges of a number."""

import datetime
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from skshift._data import Bools, Column, Floats, Ints, Samples
from skshift._numerics import totals_by

#: A number with no more values than this keeps each as a level, as a code or a rating would.
_FEW_VALUES = 20
#: Other numbers get a bin for this many records, within these limits. Each bin takes one record's
#: worth of information, and each further cut makes all ranges dearer to test.
_RECORDS_PER_BIN, _FEWEST_BINS, _MOST_BINS = 200, 4, 100
#: Whole numbers with up to this many values can name segments, as categories can.
_MOST_KEYS = 10_000


@dataclass(frozen=True, eq=False)
class Dimension:
    """A category's levels, or a number's bins (cuts[k − 1], cuts[k]] and then its missing values.

    ``values`` are the number's only values, if each has a bin to itself. ``span`` is its range.
    """

    column: Column
    cuts: Floats | None = None
    values: Floats | None = None
    has_missing: bool = False
    span: tuple[float, float] = (-np.inf, np.inf)

    @cached_property
    def n_ordered(self) -> int:
        """How many of the first levels have an order."""
        return 0 if self.cuts is None else len(self.cuts) + 1

    @cached_property
    def n_levels(self) -> int:
        return self.column.n_levels + self.n_ordered + self.has_missing

    @property
    def is_binned(self) -> bool:
        return self.cuts is not None and self.values is None

    @cached_property
    def ranks(self) -> Ints:
        """Each level's place when they are sorted, a declared category's in its own order."""
        if self.cuts is not None:
            return np.arange(self.n_levels)
        labels = self.column.with_values(np.arange(self.n_levels)).decode()
        places = pd.factorize(labels, sort=True)[0]
        return np.where(places < 0, self.n_levels, places)

    @cached_property
    def is_nominal(self) -> bool:
        """Whether any of its levels may be listed together."""
        return self.cuts is None or (self.values is not None and self.n_ordered <= _FEW_VALUES)

    def encode(self, column: Column) -> Ints:
        """The rows' levels. A category or a gap that fit never saw is one more level."""
        if self.cuts is None:
            codes = np.where(column.values < 0, self.n_levels, column.values)
        else:
            codes = np.searchsorted(self.cuts, column.values)
            codes[column.missing] = self.n_ordered
        return codes.astype(np.min_scalar_type(self.n_levels))

    def is_range(self, levels: tuple[int, ...]) -> bool:
        is_run = levels[-1] < self.n_ordered and levels[-1] - levels[0] == len(levels) - 1
        return is_run and (len(levels) > 1 or self.values is None)

    def holds(self, levels: tuple[int, ...], column: Column) -> Bools:
        """Which rows have what ``describe`` says of these levels."""
        inside = np.isin(self.encode(column), levels)
        if self.values is None or self.is_range(levels):
            return inside
        return inside & (np.isin(column.values, self.values) | column.missing)

    def _as_given(self, numbers: Floats) -> list[Any]:
        return self.column.with_values(numbers).decode().tolist()

    @cached_property
    def _labels(self) -> list[Any]:
        if self.cuts is None:
            return list(self.column.levels or ())
        if self.values is None:
            return [*(self._interval(k, k) for k in range(self.n_ordered)), None]
        return [*self._as_given(self.values), None]

    def _interval(self, first: int, last: int) -> pd.Interval:
        """Dates and durations have no infinity, so their ranges end with the data."""
        assert self.cuts is not None
        edges = np.concatenate([[-np.inf], self.cuts, [np.inf]])[[first, last + 1]]
        [example] = self._as_given(np.array(self.span[:1]))
        if not isinstance(example, datetime.date | datetime.timedelta):
            return pd.Interval(*edges.tolist())
        kind = pd.Timedelta if isinstance(example, datetime.timedelta) else pd.Timestamp
        ends = self._as_given(edges.clip(*self.span))
        return pd.Interval(*map(kind, ends), closed="right" if first else "both")

    def label(self, level: int) -> Any:
        return self._labels[level]

    def describe(self, levels: tuple[int, ...]) -> Any:
        """A level (None for missing), a list of levels or an interval."""
        if self.is_range(levels):
            return self._interval(levels[0], levels[-1])
        if len(levels) == 1:
            return self.label(levels[0])
        return [self.label(level) for level in sorted(levels, key=self.ranks.__getitem__)]


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from ``low`` up to, but without, ``high``."""
    middle, finest = low + (high - low) / 2, -int(np.floor(np.log10(high - low)))
    options = (round(middle, digits) + 0.0 for digits in range(finest - 2, finest + 2))
    return next((cut for cut in options if low <= cut < high), low)


def _cuts(values: Floats, weights: Floats, n_bins: int, are_plain: bool) -> Floats:
    """Cuts near evenly spaced quantiles of sorted, distinct ``values``.

    Each is the roundest number within half a bin of its quantile, if the values are plain numbers.
    """
    reached = np.cumsum(weights) / weights.sum()
    levels = (np.arange(n_bins) + 0.5) / n_bins
    marks = np.unique(values[np.searchsorted(reached, levels - 1e-12)])
    if len(marks) < 2:  # nearly every row has one value, which is parted from the others
        place = np.searchsorted(values, marks[0])
        marks = values[max(place - 1, 0) : place + 2]
    if not are_plain:
        return marks[:-1]
    cuts = np.array([_roundest(*pair) for pair in pairwise(marks)])
    return cuts if (marks % 1).any() else np.floor(cuts)


def _names_segments(distinct: Floats, places: Ints, samples: Samples, present: Bools) -> bool:
    """Whether these are whole numbers of which most occur in both samples, as stores or ages do."""
    if len(distinct) > _MOST_KEYS or (distinct % 1).any():
        return False
    seen = np.zeros((2, len(distinct)), dtype=bool)
    seen[1 * samples.is_new[present], places] = True
    return bool(2 * seen.all(axis=0).sum() > len(distinct))


def read_dimension(column: Column, samples: Samples) -> tuple[Dimension, Dimension]:
    """The levels that the search uses, and those that a breakdown lists, which may be finer."""
    schema = column.schema()
    if column.is_categorical:
        return (Dimension(schema),) * 2
    present = ~column.missing
    places, distinct = pd.factorize(column.values[present], sort=True)
    if not len(distinct):
        empty = Dimension(schema, distinct, np.array([np.nan]), True)
        return empty, empty
    has_missing, span = not present.all(), (distinct[0], distinct[-1])
    exact = Dimension(schema, distinct[:-1], distinct, has_missing, span)
    is_key = len(distinct) <= _FEW_VALUES or _names_segments(distinct, places, samples, present)
    if is_key and len(distinct) <= _MOST_BINS:
        return exact, exact
    counts = None if samples.counts is None else samples.counts[present]
    records = totals_by(places, np.ones(len(places)) if counts is None else counts)
    n_bins = int(np.clip(records.sum() // _RECORDS_PER_BIN, _FEWEST_BINS, _MOST_BINS))
    example = schema.with_values(distinct[:1]).decode().iloc[0]
    are_plain = not isinstance(example, datetime.date | datetime.timedelta)
    binned = Dimension(schema, _cuts(distinct, records, n_bins, are_plain), None, has_missing, span)
    return binned, exact if is_key else binned
