"""What one look at a numeric column's sorted values tells."""

from dataclasses import dataclass, replace

import numpy as np

from skshift._data import Floats, Ints

_SAMPLE = 16_384
_WILD = 50
_MIN_WILD_ROWS = 30
_MIN_WILD_DISTINCT = 8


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
        sample = np.sort(present[:: -(-len(present) // _SAMPLE)])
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
        """The origin for logarithms if the values crowd toward their low end, else None."""
        low, middle, high = self.percentiles[[1, 50, 99]]
        if self.n_distinct < 3 or high - middle <= 1.4 * (middle - low):
            return None
        return float(self.low - min(low - self.low, 0.25 * (middle - low)) / 2)


def usual_range(values: Floats) -> tuple[float, float] | None:
    """The range without wild values, such as a code of 999999; None if there are none.

    A value is wild if it lies 50 times further out than the middle 90% are wide.
    """
    sample = np.sort(values[:: -(-len(values) // _SAMPLE)])
    sample = sample[~np.isnan(sample)]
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
    """Up to three values that are far more common than their neighbours, such as zero."""
    if len(starts) < 3 or len(starts) == len(sample):
        return ()
    counts = np.diff(starts, append=len(sample))
    padded = np.pad(counts, 1)
    stands_out = counts >= 4 * np.maximum(padded[:-2], padded[2:])
    spikes = np.flatnonzero(stands_out & (counts >= max(5, 0.03 * len(sample))))
    largest = spikes[np.argsort(-counts[spikes], kind="stable")[:3]]
    return tuple(sample[starts[np.sort(largest)]].tolist())


def quantile_bins(values: Floats, levels: int | Floats) -> Floats:
    """Edges between distinct values, at these quantile levels or into this many equal bins."""
    shares = np.arange(1, levels) / levels if isinstance(levels, int) else levels
    sample = np.sort(values[:: -(-len(values) // _SAMPLE)])
    sample = sample[~np.isnan(sample)]
    if not len(sample):
        return np.empty(0)
    cuts = sample[(shares * len(sample)).astype(np.intp)]
    # A tie at a cut ends up whole in one bin; a long run of ties gets a bin of its own.
    # Values that differ by rounding alone, as equal predictions do, are a tie.
    slack = 64 * np.finfo(float).eps * (np.abs(cuts) + abs(sample[len(sample) // 2]))
    repeated = (cuts + slack)[1:][np.diff(cuts) <= slack[1:]]
    starts = np.union1d(
        np.searchsorted(sample, cuts - slack), np.searchsorted(sample, repeated, "right")
    )
    starts = starts[(starts > 0) & (starts < len(sample))]
    starts = starts[np.nextafter(sample[starts - 1], np.inf) < sample[starts]]
    return sample[starts - 1] + (sample[starts] - sample[starts - 1]) / 2
