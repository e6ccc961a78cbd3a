"""Which rows share a cell, and whether the table's rows arrived at random or stand by design."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skshift._data import Ints, Samples, by_periods
from skshift._numerics import renumber

#: Fewer cells than this can have equally many rows by chance.
_MIN_REGULAR_CELLS = 3


def cell_codes(keys: Sequence[Ints], n_rows: int) -> Ints:
    """Number the combinations of levels that occur, in dictionary order."""
    cells: Ints = np.zeros(n_rows, dtype=np.intp)
    size = 1
    for codes in keys:
        n_levels = int(codes.max()) + 1
        if size * n_levels > np.iinfo(np.intp).max:
            cells = renumber(cells)
            size = int(cells.max()) + 1
        cells *= n_levels
        cells += codes
        size *= n_levels
    return renumber(cells)


def cell_levels(codes: Sequence[Ints], cells: Ints) -> tuple[Ints, ...]:
    """Each cell's level in each column."""
    rows = np.zeros(int(cells.max()) + 1, dtype=np.intp)
    rows[cells] = np.arange(len(cells))
    return tuple(column[rows] for column in codes)


@dataclass(frozen=True, eq=False)
class CellLayout:
    """Each row's cell, and the most ``periods`` (rows) that a cell has in each sample.

    In a *regular* table most cells have just so many, as with a row for each day and segment.
    """

    cells: Ints
    n_cells: int
    periods: tuple[int, int]
    is_regular: bool

    @classmethod
    def of(cls, keys: Sequence[Ints], samples: Samples) -> "CellLayout":
        cells = cell_codes(keys, len(samples.is_new))
        n_cells = int(cells.max()) + 1
        rows = np.bincount(cells + n_cells * samples.is_new, minlength=2 * n_cells).reshape(2, -1)
        periods = rows.max(axis=1)
        n_full = np.count_nonzero((rows == periods[:, None]).all(axis=0))
        # Small cells skip periods, so it is the rows that must mostly lie in full cells.
        is_full = 2 * n_full * periods.sum() > len(cells)
        is_full &= n_full >= _MIN_REGULAR_CELLS
        # Rows that arrive at random would repeat long before they covered the other sample.
        covered = (rows[::-1] * (rows > 0)).sum(axis=1) / rows.sum(axis=1)[::-1]
        is_single = ((periods == 1) & (covered >= 0.5)).any()
        is_regular = samples.counts is None and bool(is_full or is_single)
        return cls(cells, n_cells, (int(periods[0]), int(periods[1])), is_regular)

    @property
    def lacks_repeats(self) -> bool:
        """Whether some sample has one row a cell, by design, and so shows nothing of chance."""
        return self.is_regular and min(self.periods) == 1

    def atoms(self, samples: Samples) -> Ints:
        """Each row's place in an array of shape (2, cells)."""
        return self.cells + self.n_cells * samples.is_new

    def row_periods(self, samples: Samples) -> Ints:
        """Each row's period: its group in a calendar, or else its place among its cell's rows."""
        if samples.calendar and samples.groups is not None:
            return renumber(2 * samples.groups + samples.is_new)
        places = pd.Series(self.cells).groupby(self.atoms(samples)).cumcount().to_numpy()
        return places + self.periods[0] * samples.is_new

    def design(self, samples: Samples) -> Samples:
        """In a regular table the periods are the groups, and the mere order of rows is no time."""
        if not self.is_regular or samples.order is None:
            return samples
        times = samples.order.times
        if not times.are_dates and times.column is None:
            return replace(samples, order=None)
        if samples.groups is not None or not self.lacks_repeats:
            return by_periods(samples, self.cells)
        # One period is no calendar, but it is the next one of the other sample's.
        assert times.values is not None
        periods = pd.factorize(times.values)[0]
        if periods.max() >= sum(self.periods):
            return samples
        return replace(samples, groups=periods, order=None, calendar=True)

    def with_periods(self, samples: Samples) -> Samples:
        """The same, where a regular table that names no periods has them by its rows' places."""
        samples = self.design(samples)
        if not self.is_regular or samples.groups is not None:
            return samples
        return replace(samples, groups=self.row_periods(samples), order=None, calendar=True)
