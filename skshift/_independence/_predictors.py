"""One conditioning variable as a short list of curves, the smoothest first."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from skshift._data import Column, Floats, Ints, few_values
from skshift._independence._rows import Index, WeightedRows
from skshift._numerics import commonest_first, orthonormaliser, renumber

MAX_CURVES = 12
MAX_BUCKETS = 12
_PILOT_ROWS = 4096
# A standard deviation this many times the typical deviation belongs to a far segment, and hides
# the other rows' differences. It is 1.5 times for normal values. See `benchmarks.wild_values`.
_DWARFED = 10


def pilot(values: Floats) -> Floats:
    """A few thousand of the observed values, spread over the rows without any period."""
    if len(values) > 2 * _PILOT_ROWS:
        spread = (np.arange(_PILOT_ROWS) * 0.6180339887498949 % 1 * len(values)).astype(np.intp)
        some = values[spread]
        some = some[~np.isnan(some)]
        if len(some) > 100 and some.min() < some.max():
            return some
    return values[~np.isnan(values)]


def quantiles(ordered: Floats, *shares: float) -> list[float]:
    return [float(ordered[round(share * (len(ordered) - 1))]) for share in shares]


def bulk(values: Floats) -> tuple[float, float]:
    """The median, and the median distance from it of the values that differ from it."""
    middle = float(np.partition(values, len(values) // 2)[len(values) // 2])
    distances = np.abs(values[values != middle] - middle)
    if not len(distances):
        return middle, 0.0
    return middle, float(np.partition(distances, len(distances) // 2)[len(distances) // 2])


def buckets(codes: Ints, weights: Floats, limit: int) -> Ints:
    """Number the levels from the heaviest down, and pool those past ``limit`` in the last."""
    rank, order = np.full(int(codes.max()) + 1, limit - 1), commonest_first(codes, weights)[:limit]
    rank[order] = np.arange(len(order))
    return rank[codes]


@dataclass(frozen=True)
class Warp:
    """Standardises values, after a logarithm-like transform if they have long tails."""

    centre: float
    unit: float
    long_tailed: bool = False
    mean: float = 0.0
    spread: float = 1.0

    def __call__(self, values: Floats) -> Floats:
        scores = (values - self.centre) / self.unit
        if self.long_tailed:
            scores = (np.arcsinh(scores) - self.mean) / self.spread
        return scores.clip(-8, 8, out=scores)


def fit_warp(values: Floats) -> Warp:
    centre, unit = float(values.mean()), float(values.std())
    reach = max(values.max() - centre, centre - values.min())
    if reach < 5 * unit and unit < _DWARFED * bulk(values)[1]:
        return Warp(centre, unit)
    least, low, middle, high, most = quantiles(np.unique(values), 0.002, 0.08, 0.5, 0.92, 0.998)
    if high - middle > 2 * (middle - low) and low > least:
        centre, unit = least, low - least
    elif middle - low > 2 * (high - middle) and most > high:
        centre, unit = most, most - high
    else:
        centre, unit = middle, (high - low) / 3
    warped = np.arcsinh((values - centre) / unit)
    return Warp(centre, unit, True, float(warped.mean()), float(warped.std()))


class Numbers:
    """Orthonormal curves of a number: a line, a parabola, then waves that flatten in the tails.

    Every curve is 0 where the value is missing.
    """

    def __init__(self, name: Hashable, values: Floats, limit: int = MAX_CURVES) -> None:
        self.name, self.values = name, values
        self.has_gaps = bool(np.isnan(values).any())
        some = pilot(values)
        self._warp = fit_warp(some)
        if self._warp.long_tailed:
            low, self._middle, high = quantiles(np.unique(some), 0.05, 0.5, 0.95)
            self._width = high - low
        raw = self._raw_curves(some, limit)
        self._matrix = orthonormaliser(raw)[1:]
        self.n_curves = len(self._matrix)
        self._kept = self._matrix @ raw if len(some) == len(values) <= 2 * _PILOT_ROWS else None
        self._needs = (raw.shape[0] - 1 - (self._matrix[:, ::-1] != 0).argmax(axis=1)).tolist()

    def _raw_curves(self, values: Floats, count: int) -> Floats:
        scores = self._warp(values)
        lines = np.empty((max(count, 4) + 1, len(values)))
        lines[0], lines[1] = 1.0, scores
        start = 3 + self._warp.long_tailed
        if self._warp.long_tailed:
            lines[2] = ((values - self._middle) / self._width).clip(-100, 100)
        square = np.multiply(scores, scores, out=lines[start - 1])
        if count >= start:
            # Chebyshev polynomials of a bounded transform.
            wave = np.divide(scores, np.sqrt(square + 4), out=lines[start])
            double, previous = 2 * wave, lines[0]
            for k in range(start + 1, count + 1):
                np.multiply(double, lines[k - 1], out=lines[k])
                lines[k] -= previous
                previous = lines[k - 1]
        return lines[: count + 1]

    def curves(self, index: Index, count: int) -> Floats:
        if self._kept is not None:
            return self._kept[:count, index]
        values, needed = self.values[index], self._needs[count - 1]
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

    def curves(self, index: Index, count: int) -> Floats:
        indicators = self._buckets[index] == np.arange(count, dtype=np.uint8)[:, None]
        return (indicators - self._shares[:count]) / self._spreads[:count]


class Line:
    """A number as it is, standardised, and 0 where it is missing."""

    n_curves = 1

    def __init__(self, name: Hashable, values: Floats) -> None:
        self.name = name
        centred = values - np.nanmean(values)
        self._line = np.nan_to_num(centred / (np.nanstd(centred) or 1.0))[None]

    def curves(self, index: Index, count: int) -> Floats:
        return self._line[:count, index]


Conditioner = Numbers | Categories | Line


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
