"""What one look at a numeric column tells: its scale, point masses, skew and wild values.

Every stage asks here, so that tests, mechanisms and divergences agree on what a column is.
"""

from dataclasses import dataclass, replace

import numpy as np

from skshift._data._arrays import Floats, Ints
from skshift._data._column import Column

#: Rows that a look takes in, where there are over twice as many. They place a percentile within
#: about half a point, at a bounded cost. Tests look more often, and take the second number.
_SAMPLE, _QUICK_SAMPLE = 8_192, 4_096
#: If no more of those are present, or all are equal, the look takes in every row after all.
_FEWEST_SAMPLED = 100
#: Its multiples fall evenly between 0 and 1, without any period.
GOLDEN = (5**0.5 - 1) / 2
#: A point mass holds this share of the rows, at least this many, and this many times as many as
#: either neighbouring value. A lower ratio would take the mode of a small count for one; with a
#: higher one, regressions would have to draw a zero-inflated count's zeros (benchmarks.awkward).
_MASS_SHARE, _MASS_ROWS, _MASS_RATIO = 0.03, 5, 4
#: Each point mass costs a classifier's fit, so only the largest few count.
_MAX_MASSES = 3
#: Values crowd toward an end if the other half of their range is this many times as long. It is 1
#: for symmetric values and 3.2 for a log-normal with σ = 0.5. Passing offers a logarithm, which
#: must then predict better, and centres the tests' transform (benchmarks.calibration).
_SKEWED = 1.4
#: A wild value lies this many widths of the middle 90% beyond that middle: 165 sd for normal
#: values, and about the 1 − 1e-6 quantile of a log-normal with σ = 1.3. Less would tame real tails;
#: more would let smaller codes drag a fit (benchmarks.awkward: "whales" and "codes").
_WILD = 50
#: Fewer rows, or fewer distinct values, have no middle 90% to measure from.
_MIN_WILD_ROWS, _MIN_WILD_DISTINCT = 30, 8


def spread_sample(values: Floats, size: int = _QUICK_SAMPLE) -> Floats:
    """Some of the present values, spread over the rows without any period.

    Every kth row of a table in time order may show only a few hours of the day.
    """
    if len(values) > 2 * size:
        some = values[(np.arange(size) * GOLDEN % 1 * len(values)).astype(np.intp)]
        some = some[~np.isnan(some)]
        if len(some) > _FEWEST_SAMPLED and some.min() < some.max():
            return some
    return values[~np.isnan(values)]


def sorted_sample(values: Floats) -> Floats:
    return np.sort(spread_sample(values, _SAMPLE))


@dataclass(frozen=True, eq=False)
class Profile:
    """A numeric column's centre, scale, range and point masses.

    All of it follows a change of units, so that no fit depends on them.
    """

    center: float
    scale: float
    low: float
    high: float
    percentiles: Floats
    atoms: tuple[float, ...]
    n_distinct: int
    has_missing: bool

    @classmethod
    def of(cls, values: Floats) -> "Profile":
        missing = np.isnan(values)
        present = values[~missing] if missing.any() else values
        if not len(present):
            present = np.zeros(1)
        low, high = float(present.min()), float(present.max())
        sample = sorted_sample(present)
        center = float(sample.mean())
        spread = float(sample.std()) if sample[0] < sample[-1] else high - low
        starts = np.flatnonzero(np.diff(sample, prepend=-np.inf))
        return cls(
            center=center if low < high else low,
            scale=spread or 1.0,
            low=low,
            high=high,
            percentiles=sample[np.arange(101) * (len(sample) - 1) // 100],
            atoms=_atoms(sample, starts),
            n_distinct=len(starts) + int(low < sample[0]) + int(high > sample[-1]),
            has_missing=bool(missing.any()),
        )

    @property
    def mirrored(self) -> "Profile":
        """The profile of the negated values."""
        return replace(
            self,
            center=-self.center,
            low=-self.high,
            high=-self.low,
            percentiles=-self.percentiles[::-1],
            atoms=tuple(-atom for atom in self.atoms),
        )

    @property
    def floor(self) -> float | None:
        """The origin for logarithms if the values crowd toward their low end, else None.

        It lies a little below the least value, by at most an eighth of the way to the median.
        """
        low, middle, high = self.percentiles[[1, 50, 99]]
        if self.n_distinct < 3 or high - middle <= _SKEWED * (middle - low):
            return None
        return float(self.low - min(low - self.low, 0.25 * (middle - low)) / 2)


def usual_range(values: Floats) -> tuple[float, float] | None:
    """The range without wild values, such as a code of 999999; None if there are none."""
    sample = sorted_sample(values)
    if len(sample) < _MIN_WILD_ROWS:
        return None
    distinct = sample[np.diff(sample, prepend=-np.inf) > 0]
    if len(distinct) < _MIN_WILD_DISTINCT:
        return None
    # Among distinct values, so that neither a mass at zero nor one at the code sets the width.
    margin = max(1, len(distinct) // 20)
    low, high = distinct[margin], distinct[-1 - margin]
    low, high = low - _WILD * (high - low), high + _WILD * (high - low)
    if np.nanmin(values) >= low and np.nanmax(values) <= high:
        return None
    usual = values[(values >= low) & (values <= high)]
    return float(usual.min()), float(usual.max())


def _atoms(sample: Floats, starts: Ints) -> tuple[float, ...]:
    """The values that are far more common than their neighbours, such as zero."""
    if len(starts) < 3 or len(starts) == len(sample):
        return ()
    counts = np.diff(starts, append=len(sample))
    padded = np.pad(counts, 1)
    stands_out = counts >= _MASS_RATIO * np.maximum(padded[:-2], padded[2:])
    spikes = np.flatnonzero(stands_out & (counts >= max(_MASS_ROWS, _MASS_SHARE * len(sample))))
    largest = spikes[np.argsort(-counts[spikes], kind="stable")[:_MAX_MASSES]]
    return tuple(sample[starts[np.sort(largest)]].tolist())


def two_values(values: Floats) -> tuple[float, float] | None:
    """The least and the greatest value, if no other is present. Both are NaN if none is."""
    if len(np.unique(values[:16])) > 3:  # most columns show it at once; NaN counts as one
        return None
    low, high = np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)
    return None if ((values > low) & (values < high)).any() else (low, high)


def few_values(column: Column) -> Ints | None:
    """Codes for a category, or for a number with at most two values (2 if missing); else None."""
    if column.is_categorical:
        return column.values
    ends = two_values(column.values)
    return None if ends is None else (column.values > ends[0]) + 2 * column.missing.astype(np.intp)
