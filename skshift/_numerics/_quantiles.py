"""Quantiles of weighted rows, and bins between them."""

import numpy as np

from skshift._data import Floats, Ints, sorted_sample


def positions_at(weights: Floats, levels: Floats) -> Ints:
    """The first position at which the running weight reaches each share of its total."""
    reached = np.cumsum(weights)
    return np.searchsorted(reached, levels * reached[-1]).clip(max=len(weights) - 1)


def resample(weights: Floats, size: int, offset: float = 0.5) -> Ints:
    """Positions that repeat each row in proportion to its weight, as evenly as can be.

    This is systematic resampling: the levels are (k + ``offset``) / ``size``.
    """
    return positions_at(weights, (np.arange(size) + offset) / size)


def weighted_quantiles(values: Floats, weights: Floats | None, levels: Floats) -> Floats:
    """Quantiles of the values that are present; NaN if none are.

    With weights they are min{y : F(y) ≥ level}. Without, they are interpolated as in
    ``numpy.quantile``, so that they agree with what a user would compute.
    """
    present = ~np.isnan(values)
    count = np.count_nonzero(present)
    if not count:
        return np.full(len(levels), np.nan)
    if weights is None:
        return np.interp(levels * (count - 1), np.arange(count), np.sort(values[present]))
    if not (values[1:count] >= values[: count - 1]).all() or not present[0]:
        order = np.argsort(values)
        values, weights = values[order], weights[order]
    return values[positions_at(weights[:count], levels)]


def quantile_bins(values: Floats, levels: int | Floats) -> Floats:
    """Edges between distinct values, at these quantile levels or into this many equal bins."""
    shares = np.arange(1, levels) / levels if isinstance(levels, int) else levels
    sample = sorted_sample(values)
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
