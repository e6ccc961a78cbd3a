"""One conditioning variable as a short list of curves, the smoothest first."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from skshift._data import Column, Floats, Ints, Profile, few_values, spread_sample
from skshift._independence._rows import RowIndex, WeightedRows
from skshift._numerics import commonest_first, orthonormaliser, renumber, weighted_quantiles

#: The most curves of a number, and the most indicators of a category's levels plus one. More cost
#: time; fewer leave misfits that raise false alarms (benchmarks.calibration, "curved, one parent"
#: and "rare levels, parent").
_MAX_CURVES, MAX_BUCKETS = 12, 12
#: The curves of a column with up to this many rows are kept. It trades only memory for time.
_KEPT_ROWS = 8_192
#: Values have long tails if one lies this many standard deviations from their mean. Less would
#: bend normal parents, and more would let a few rows set the curves (benchmarks.calibration,
#: "linear" against "skewed" and "long-tailed").
_LONG_TAIL = 5
#: They also do if their standard deviation is this many times the typical deviation, as it then
#: belongs to a far segment and hides the other rows' differences. It is 1.5 times for normal
#: values (benchmarks.wild_values, "rest").
_DWARFED = 10
#: Levels of quantiles of the distinct values. The outer two stand for the ends, and the transform
#: of long tails is nearly straight up to the next ones. Levels nearer the ends make it more like
#: a logarithm, and noisier (benchmarks.calibration, "curved, skewed").
_WARP_LEVELS = np.array([0.002, 0.08, 0.5, 0.92, 0.998])
#: The central range of distinct values that measures a long-tailed number, with its middle. A wider
#: one would be set by a wild segment (benchmarks.wild_values).
_CENTRAL_LEVELS = np.array([0.05, 0.5, 0.95])
#: A central range spans about this many standard deviations of normal values.
SPREADS_IN_RANGE = 3
#: Curves are flat beyond this many standard deviations of the transformed values, and the straight
#: curve of a long-tailed number beyond this many central ranges. Less misfits real tails
#: (benchmarks.calibration, "long-tailed"); more lets codes set a slope (benchmarks.wild_values).
_MAX_WARPED, _MAX_STRAIGHT = 8, 100
#: The waves are polynomials of z / √(z² + this²). Less packs them into the centre, and more spends
#: them on the tails (benchmarks.calibration, "curved").
_WAVE_SCALE = 2


def central_range(values: Floats) -> tuple[float, float]:
    """The middle and the width of most of the distinct values, so that no point mass sets them."""
    low, middle, high = weighted_quantiles(np.unique(values), None, _CENTRAL_LEVELS)
    return middle, high - low


def typical_deviation(values: Floats) -> tuple[float, float]:
    """The median, and the median distance from it of the values that differ from it."""
    middle = float(np.partition(values, len(values) // 2)[len(values) // 2])
    distances = np.abs(values[values != middle] - middle)
    if not len(distances):
        return middle, 0.0
    return middle, float(np.partition(distances, len(distances) // 2)[len(distances) // 2])


def buckets(codes: Ints, weights: Floats, limit: int) -> Ints:
    """Number the levels from the heaviest down, and pool those past ``limit`` in the last."""
    order = commonest_first(codes, weights)[:limit]
    rank = np.full(int(codes.max()) + 1, limit - 1)
    rank[order] = np.arange(len(order))
    return rank[codes]


@dataclass(frozen=True)
class Warp:
    """z = (x − centre) / unit or, for long tails, (asinh z − mean) / spread; then bounded."""

    centre: float
    unit: float
    long_tailed: bool = False
    mean: float = 0.0
    spread: float = 1.0

    def __call__(self, values: Floats) -> Floats:
        scores = (values - self.centre) / self.unit
        if self.long_tailed:
            scores = (np.arcsinh(scores) - self.mean) / self.spread
        return scores.clip(-_MAX_WARPED, _MAX_WARPED, out=scores)


def fit_warp(values: Floats) -> Warp:
    """Long tails are drawn in from the end that the values crowd toward, or from their middle."""
    centre, unit = float(values.mean()), float(values.std())
    reach = max(values.max() - centre, centre - values.min())
    if reach < _LONG_TAIL * unit and unit < _DWARFED * typical_deviation(values)[1]:
        return Warp(centre, unit)
    distinct = np.unique(values)
    least, low, middle, high, most = weighted_quantiles(distinct, None, _WARP_LEVELS)
    profile = Profile.of(values)
    if profile.floor is not None and low > least:
        centre, unit = least, low - least
    elif profile.mirrored.floor is not None and most > high:
        centre, unit = most, most - high
    else:
        centre, unit = middle, (high - low) / SPREADS_IN_RANGE
    warped = np.arcsinh((values - centre) / unit)
    return Warp(centre, unit, True, float(warped.mean()), float(warped.std()))


class Numbers:
    """Orthonormal curves of a number: a line, a parabola, then waves that flatten in the tails.

    Every curve is 0 where the value is missing.
    """

    def __init__(self, name: Hashable, values: Floats, limit: int = _MAX_CURVES) -> None:
        self.name, self.values = name, values
        self.has_gaps = bool(np.isnan(values).any())
        some = spread_sample(values)
        self._warp = fit_warp(some)
        if self._warp.long_tailed:
            self._middle, self._width = central_range(some)
        raw = self._raw_curves(some, limit)
        self._matrix = orthonormaliser(raw)[1:]
        self.n_curves = len(self._matrix)
        is_short = len(some) == len(values) <= _KEPT_ROWS
        self._kept = self._matrix @ raw if is_short else None
        # For each curve, the last raw curve that it is made of.
        self._last_raw = [int(np.flatnonzero(row)[-1]) for row in self._matrix]

    def _raw_curves(self, values: Floats, count: int) -> Floats:
        """1 and ``count`` of: z, the value itself if z is like its logarithm, z², T₁, T₂, ….

        z is the warped value, and Tₖ is Chebyshev's polynomial of z / √(z² + 4).
        """
        scores = self._warp(values)
        first_wave = 3 + self._warp.long_tailed
        raw = np.empty((max(count, first_wave) + 1, len(values)))
        raw[0], raw[1] = 1.0, scores
        if self._warp.long_tailed:
            raw[2] = ((values - self._middle) / self._width).clip(-_MAX_STRAIGHT, _MAX_STRAIGHT)
        square = np.multiply(scores, scores, out=raw[first_wave - 1])
        if count >= first_wave:
            wave = np.divide(scores, np.sqrt(square + _WAVE_SCALE**2), out=raw[first_wave])
            double, previous = 2 * wave, raw[0]
            for k in range(first_wave + 1, count + 1):  # Tₖ = 2 T₁ Tₖ₋₁ − Tₖ₋₂
                np.multiply(double, raw[k - 1], out=raw[k])
                raw[k] -= previous
                previous = raw[k - 1]
        return raw[: count + 1]

    def curves(self, index: RowIndex, count: int) -> Floats:
        if self._kept is not None:
            return self._kept[:count, index]
        values, needed = self.values[index], self._last_raw[count - 1]
        curves = self._matrix[:count, : needed + 1] @ self._raw_curves(values, needed)
        if self.has_gaps:
            curves[:, np.isnan(values)] = 0.0
        return curves


class Categories:
    """Standardised indicators of a variable's commonest levels."""

    def __init__(self, name: Hashable, codes: Ints, weights: Floats) -> None:
        self.name, self.codes = name, renumber(codes)
        self.n_levels = int(self.codes.max()) + 1
        self.n_curves = min(self.n_levels, MAX_BUCKETS) - 1
        self._buckets = buckets(self.codes, weights, MAX_BUCKETS).astype(np.uint8)
        shares = np.bincount(self._buckets, weights)[: self.n_curves, None] / weights.sum()
        self._shares, self._spreads = shares, np.sqrt(shares * (1 - shares)) + 1e-12

    def curves(self, index: RowIndex, count: int) -> Floats:
        indicators = self._buckets[index] == np.arange(count, dtype=np.uint8)[:, None]
        return (indicators - self._shares[:count]) / self._spreads[:count]


class StraightLine:
    """A number as it is, standardised, and 0 where it is missing."""

    n_curves = 1

    def __init__(self, name: Hashable, values: Floats) -> None:
        self.name = name
        centred = values - np.nanmean(values)
        self._curve = np.nan_to_num(centred / (np.nanstd(centred) or 1.0))[None]

    def curves(self, index: RowIndex, count: int) -> Floats:
        return self._curve[:count, index]


#: A predictor: a variable that a test conditions on, as its curves.
Conditioner = Numbers | Categories | StraightLine


def read_predictors(column: Column, rows: WeightedRows) -> list[Conditioner]:
    """A column as predictors: none if it is constant, and one more for its missing numbers."""
    codes = few_values(column)
    if codes is not None:
        categories = Categories(column.name, codes, rows.weights)
        return [categories] if categories.n_levels > 1 else []
    numbers = Numbers(column.name, column.values)
    if not numbers.has_gaps:
        return [numbers]
    return [numbers, Categories(column.name, column.missing.astype(np.intp), rows.weights)]
