"""A column's rows reduced to sums over a few hundred bins, which serve every target alike.

Within a bin, ``exp(xi * x) = exp(xi * centre) * exp(xi * d)`` for the row's distance ``d`` from the
centre, and the last factor is a short Taylor series. Bins narrow geometrically towards both ends
of the range, 64 to each halving. A tilt strong enough to make ``xi * d`` large in some bin has by
then left that bin no weight, so the series holds for every ``xi``, however heavy the tails.
"""

from collections.abc import Iterable
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from skshift._data import Column, Floats, Ints
from skshift._numerics import chunks

#: The Taylor series' number of terms. Each costs a few products a row; with too few, curves depart
#: from the weights worked out row by row in tests/tilting/test_solver.py.
N_TERMS = 7
#: Of a float's 52 bits of mantissa, which leaves 64 bins to each power of two. Wider bins would
#: need more terms, and narrower ones make each target cost more.
_DROPPED_BITS = 46
#: Values nearer to an end than this share of the range are one bin, so that keys fit 16 bits.
NEAREST = 2.0**-100
#: The key of the nearest bin, and one past those of 101 powers of two at each of two ends.
_FIRST_KEY = int(np.float64(NEAREST).view(np.int64)) >> _DROPPED_BITS
_MISSING_KEY = 2 * 64 * 101
#: Rows at a time. It bounds only memory, so that their products stay in the processor's cache.
_CHUNK = 2**13

#: The power of the base weight, and the factors: 0 for ``d``, and 1, 2, ... for a score's terms.
Monomial = tuple[int, tuple[int, ...]]
#: Each monomial's sum in each bin. The last bin holds the rows that lack the column.
BinSums = dict[Monomial, Floats]


def _numeric_keys(values: Floats, low: float, high: float, scale: float) -> Ints:
    """Number each value's bin by the leading bits of its distance to the nearer end."""
    keys = np.empty(len(values), np.uint16)
    for rows in chunks(len(values), _CHUNK):
        part = values[rows]
        above, below = part - low, high - part
        distance = np.minimum(above, below) / scale
        key = np.maximum(distance.view(np.int64) >> _DROPPED_BITS, _FIRST_KEY) - _FIRST_KEY
        key = 2 * key + (below < above)
        key[np.isnan(part)] = _MISSING_KEY
        keys[rows] = key
    return keys


def _centres(keys: Ints, low: float, high: float, scale: float) -> Floats:
    bits = ((keys // 2 + _FIRST_KEY) << _DROPPED_BITS) + (1 << (_DROPPED_BITS - 1))
    distance = np.where(keys < 2, 0, bits.view(np.float64) * scale)
    return np.where(keys % 2, high - distance, low + distance)


class Bins:
    """A column's rows by bin or by level. Distances are in units of ``scale``, a power of two."""

    def __init__(self, column: Column, base: Floats) -> None:
        self.scale = 1.0
        if column.is_categorical:
            keys = np.where(column.missing | (base == 0), column.n_levels, column.values)
            keys = keys.astype(np.uint16)
            self.counts = np.bincount(keys, minlength=column.n_levels + 1)
            self.centres: Floats = np.zeros(column.n_levels)
        else:
            values = column.values if base.all() else np.where(base > 0, column.values, np.nan)
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
            self.scale = 2.0 ** int(np.frexp(high - low)[1])
            keys = _numeric_keys(values, low, high, self.scale)
            counts = np.bincount(keys, minlength=_MISSING_KEY + 1)
            used = np.flatnonzero(counts[:-1]).astype(np.int64)
            self.counts = np.append(counts[used], counts[-1])
            self.centres = _centres(used, low, high, self.scale)
        self.order = np.argsort(keys, kind="stable")
        self.distances = np.zeros(len(keys))
        if not column.is_categorical:
            rows = slice(len(keys) - self.counts[-1])
            self.distances[rows] = column.values.take(self.order[rows])
            self.distances[rows] -= np.repeat(self.centres, self.counts[:-1])
            self.distances /= self.scale
        self.base = None if base.min() == base.max() else base.take(self.order)

    def weight_sums(self) -> BinSums:
        """Return the sums that involve no score. The power 0 counts the rows that have weight."""
        monomials = [(p, (0,) * k) for p in (1, 2) for k in range(N_TERMS + 1)]
        monomials += [(3, (0,) * k) for k in range(4)] + [(4, ())]
        sums = self._sums(monomials, np.empty((0, len(self.order))), np.empty(0))
        sums[0, ()] = self.counts.astype(float)
        if self.base is not None:
            sums[0, ()][-1] -= np.count_nonzero(self.base == 0)
        return sums

    def score_sums(self, terms: Floats, origin: Floats, spread: bool) -> BinSums:
        """Return the sums for the terms' means, taken from ``origin``, and for their spread."""
        numbers = range(1, len(terms) + 1)
        monomials = [(1, (0,) * k + (term,)) for term in numbers for k in range(N_TERMS - 1)]
        for power in (2, 3) if spread else ():
            for degree in range(1, power + 1):
                monomials += [(power, m) for m in products(len(terms), degree) if any(m)]
        return self._sums(monomials, terms, origin)

    def _sums(self, monomials: Iterable[Monomial], terms: Floats, origin: Floats) -> BinSums:
        """Return Σ bᵖ × the product of the factors, over each bin's rows, for each monomial."""
        # Equal base weights are all 1, so monomials that differ only in their power are alike.
        alike = {m: (0, m[1]) if self.base is None else m for m in monomials}
        sums = {monomial: np.zeros(len(self.counts)) for monomial in alike.values()}
        ends = np.cumsum(self.counts)
        starts = ends - self.counts
        for rows in chunks(len(self.order), _CHUNK):
            inside = np.flatnonzero((ends > rows.start) & (starts < rows.stop) & (self.counts > 0))
            edges = np.maximum(starts[inside] - rows.start, 0)
            variables = [self.distances[rows]]
            variables += [t.take(self.order[rows]) - o for t, o in zip(terms, origin, strict=True)]
            known: BinSums = {(0, (number,)): variable for number, variable in enumerate(variables)}
            known[0, ()] = np.ones(len(variables[0]))
            if self.base is not None:
                known[1, ()] = self.base[rows]
            for monomial, total in sums.items():
                total[inside] += np.add.reduceat(_product(monomial, known), edges)
        return {monomial: sums[stand_in] for monomial, stand_in in alike.items()}


def _product(monomial: Monomial, known: BinSums) -> Floats:
    """Return a monomial's value in each row, by one multiplication from a ``known`` one."""
    if monomial not in known:
        power, factors = monomial
        if factors:
            known[monomial] = _product((power, factors[1:]), known) * known[0, factors[:1]]
        else:
            known[monomial] = _product((power - 1, ()), known) * known[1, ()]
    return known[monomial]


@cache
def products(n_terms: int, degree: int) -> list[tuple[int, ...]]:
    """Return the distinct products of that many factors among ``d`` and the terms."""
    return list(combinations_with_replacement(range(n_terms + 1), degree))


def against_rest(sums: BinSums, code: int) -> BinSums:
    """Turn sums by level into those of one level's indicator: bins for 0, for 1 and for missing."""
    return {m: np.array([s[:-1].sum() - s[code], s[code], s[-1]]) for m, s in sums.items()}
