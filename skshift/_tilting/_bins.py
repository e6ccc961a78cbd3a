"""A column's rows in a few hundred bins, whose ``_sums`` serve every target alike.

Bins narrow geometrically towards both ends of the range, 32 to each halving. A tilt strong enough
to make ``xi * d`` large in some bin has by then left that bin no weight, so the Taylor series holds
for every ``xi``, however heavy the tails.
"""

import numpy as np

from skshift._data import Column, Floats, Ints
from skshift._numerics import chunks
from skshift._tilting._sums import CHUNK, BinnedRows, BinSums, sorted_base

#: Of a float's 52 bits of mantissa, which leaves 32 bins to each power of two. Wider bins would
#: need more terms, and narrower ones make each target cost more.
_DROPPED_BITS = 47
#: Values nearer to an end than this share of the range are one bin, so that keys fit 16 bits.
NEAREST = 2.0**-100
#: The key of the nearest bin, and one past those of 101 powers of two at each of two ends.
_FIRST_KEY = int(np.float64(NEAREST).view(np.int64)) >> _DROPPED_BITS
_MISSING_KEY = 2 * 32 * 101


def _numeric_keys(values: Floats, low: float, high: float, scale: float) -> Ints:
    """Number each value's bin by the leading bits of its distance to the nearer end."""
    keys = np.empty(len(values), np.uint16)
    for rows in chunks(len(values), CHUNK):
        above, below = values[rows] - low, high - values[rows]
        is_upper = below < above
        distance = np.minimum(above, below, out=above)
        distance *= 1 / scale
        # A missing value gets the distance 2, which no other has, and so the last key.
        np.fmin(np.maximum(distance, NEAREST, out=distance), 2.0, out=distance)
        key = np.right_shift(distance.view(np.int64), _DROPPED_BITS).astype(np.uint16)
        keys[rows] = 2 * (key - _FIRST_KEY) + is_upper
    return keys


def _centres(keys: Ints, low: float, high: float, scale: float) -> Floats:
    bits = ((keys // 2 + _FIRST_KEY) << _DROPPED_BITS) + (1 << (_DROPPED_BITS - 1))
    distance = np.where(keys < 2, 0, bits.view(np.float64) * scale)
    return np.where(keys % 2, high - distance, low + distance)


def bin_levels(column: Column, base: Floats) -> BinnedRows:
    """Return a categorical column's rows by level. The last bin holds those that lack it."""
    keys = np.where(column.missing | (base == 0), column.n_levels, column.values).astype(np.uint16)
    order = np.argsort(keys, kind="stable")
    counts = np.bincount(keys, minlength=column.n_levels + 1)
    return BinnedRows(order, counts, np.zeros(len(keys)), sorted_base(base, order))


def bin_numbers(column: Column, base: Floats) -> tuple[BinnedRows, Floats, float]:
    """Return a numeric column's rows by bin, the centres, and the distances' unit."""
    values = column.values if base.min() > 0 else np.where(base > 0, column.values, np.nan)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    scale = 2.0 ** int(np.frexp(high - low)[1])
    keys = _numeric_keys(values, low, high, scale)
    order = np.argsort(keys, kind="stable")
    counts = np.bincount(keys, minlength=_MISSING_KEY + 1)
    used = np.flatnonzero(counts[:-1]).astype(np.int64)
    counts = np.append(counts[used], counts[-1])
    centres = _centres(used, low, high, scale)
    distances = values.take(order)
    distances -= np.repeat(np.append(centres, 0), counts)
    distances[len(keys) - counts[-1] :] = 0
    distances *= 1 / scale
    return BinnedRows(order, counts, distances, sorted_base(base, order)), centres, scale


def against_rest(sums: BinSums, code: int) -> BinSums:
    """Turn sums by level into those of one level's indicator: bins for 0, for 1 and for missing."""
    return {m: np.array([s[:-1].sum() - s[code], s[code], s[-1]]) for m, s in sums.items()}
