"""Sums of products of the rows' terms within bins, from which any tilt's means and errors follow.

Within a bin, ``exp(xi * x) = exp(xi * centre) * exp(xi * d)`` for the row's distance ``d`` from the
centre, and the last factor is a short Taylor series.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations_with_replacement
from math import comb, factorial, prod

import numpy as np

from skshift._data import Floats, Ints
from skshift._numerics import chunks

#: The Taylor series' number of terms. Each costs a few products a row; with too few, curves depart
#: from the weights worked out row by row in tests/tilting/test_solver.py.
N_TERMS = 8
#: Its denominators.
_FACTORIALS = np.array([factorial(k) for k in range(N_TERMS)], dtype=float)
#: Rows at a time. It bounds only memory, so that their products stay in the processor's cache.
CHUNK = 2**14

#: The power of the base weight, and the factors: 0 for ``d``, and 1, 2, ... for a score's terms.
Monomial = tuple[int, tuple[int, ...]]
#: Each monomial's sum in each bin. The last bin holds the rows that lack the column.
BinSums = dict[Monomial, Floats]
#: What the weights, their effective numbers and a spread need apart from any score.
_OF_WEIGHTS: list[Monomial] = [
    *((power, (0,) * k) for power in (1, 2) for k in range(N_TERMS + 1)),
    *((3, (0,) * k) for k in range(4)),
    (4, ()),
]
#: Rows whose median a term is taken from, so that its powers lose no digits to an offset. Any
#: central value gives the same answer.
_ORIGIN_ROWS = 64


class Terms:
    """The distinct terms of some scores, their origins, and each score's numbers among them."""

    def __init__(self, scores: Iterable[Iterable[Floats]]) -> None:
        self.rows: list[Floats] = []
        self.origins: list[float] = []
        self._looks: dict[bytes, list[int]] = {}
        self.numbers = [tuple(self._number(term) for term in score) for score in scores]

    def _number(self, term: Floats) -> int:
        some = term[:: len(term) // _ORIGIN_ROWS + 1]
        alike = self._looks.setdefault(some.tobytes(), [])
        for number in alike:
            if np.array_equal(self.rows[number - 1], term):
                return number
        self.rows.append(term)
        self.origins.append(np.sort(some)[len(some) // 2])
        alike.append(len(self.rows))
        return len(self.rows)

    def origin(self, score: int) -> Floats:
        return np.array([self.origins[number - 1] for number in self.numbers[score]])


@dataclass(frozen=True, eq=False)
class BinnedRows:
    """Rows sorted by bin: their ``order``, the bins' ``counts``, and their distances and weights.

    ``base`` is None if all weights are 1. Effects are polynomials in the factors from ``first`` on:
    0 takes in the distance, and 1 does not.
    """

    order: Ints
    counts: Ints
    distances: Floats
    base: Floats | None
    first: int = 0

    def sums(self, terms: Terms, spread: bool) -> list[BinSums]:
        """Return the sums that involve no score, then each score's: for its means and its spread.

        A monomial that several scores share, as two models and their difference do, is summed once.
        The power 0 counts the rows that have weight.
        """
        is_even = self.base is None
        wanted = [_stand_ins(own, spread, self.first, is_even) for own in [(), *terms.numbers]]
        found = self._sums([list(own.values()) for own in wanted], terms)
        sums = [{monomial: found[key] for monomial, key in own.items()} for own in wanted]
        sums[0][0, ()] = self.counts.astype(float)
        if self.base is not None:
            sums[0][0, ()][-1] -= np.count_nonzero(self.base == 0)
        return sums

    def _sums(self, batches: list[list[Monomial]], terms: Terms) -> BinSums:
        """Return Σ bᵖ × the product of the factors, over each bin's rows, for each monomial."""
        position: dict[Monomial, int] = {}
        fresh = []
        for batch in batches:
            fresh.append(
                [monomial for monomial in dict.fromkeys(batch) if monomial not in position]
            )
            position |= {monomial: at for at, monomial in enumerate(fresh[-1], len(position))}
        totals = np.zeros((len(position), len(self.counts)))
        ends, ones = np.cumsum(self.counts), np.ones(min(CHUNK, len(self.order)))
        starts = ends - self.counts
        for rows in chunks(len(self.order), CHUNK):
            inside = np.flatnonzero((ends > rows.start) & (starts < rows.stop) & (self.counts > 0))
            edges = np.maximum(starts[inside] - rows.start, 0)
            variables: BinSums = {(0, (0,)): self.distances[rows]}
            variables[0, ()] = ones[: rows.stop - rows.start]
            for number, (term, origin) in enumerate(zip(terms.rows, terms.origins, strict=True), 1):
                variables[0, (number,)] = values = term.take(self.order[rows])
                values -= origin
            if self.base is not None:
                variables[1, ()] = self.base[rows]
            summed = []
            for batch in fresh:
                known = dict(variables)
                summed += [np.add.reduceat(_product(monomial, known), edges) for monomial in batch]
            totals[:, inside] += summed
        return {monomial: totals[at] for monomial, at in position.items()}


@lru_cache(maxsize=256)
def _stand_ins(
    numbers: tuple[int, ...], spread: bool, first: int, is_even: bool
) -> dict[Monomial, Monomial]:
    """Write the monomials of a score with these terms, or of the weights, in all scores' terms.

    Even base weights are all 1, so that monomials that differ only in their power are alike.
    """
    return {
        (power, factors): (
            0 if is_even else power,
            tuple(sorted(factor and numbers[factor - 1] for factor in factors)),
        )
        for power, factors in (_of_score(len(numbers), spread, first) if numbers else _OF_WEIGHTS)
    }


def _of_score(n_terms: int, spread: bool, first: int) -> list[Monomial]:
    numbers = range(1, n_terms + 1)
    monomials = [(1, (0,) * k + (term,)) for term in numbers for k in range(N_TERMS - 1)]
    for power in (2, 3) if spread else ():
        for degree in range(1, power + 1):
            monomials += [(power, m) for m in _products(first, n_terms, degree) if any(m)]
    return monomials


def _product(monomial: Monomial, known: BinSums) -> Floats:
    """Return a monomial's value in each row, by one multiplication from a ``known`` one."""
    if monomial not in known:
        power, factors = monomial
        if factors:
            known[monomial] = _product((power, factors[1:]), known) * known[0, factors[:1]]
        else:
            known[monomial] = _product((power - 1, ()), known) * known[1, ()]
    return known[monomial]


def _products(first: int, last: int, degree: int) -> list[tuple[int, ...]]:
    """Return the distinct products of that many of the factors from ``first`` to ``last``."""
    return list(combinations_with_replacement(range(first, last + 1), degree))


def sorted_base(base: Floats, order: Ints) -> Floats | None:
    return None if base.min() == base.max() else base.take(order)


def taylor(xi: Floats) -> Floats:
    """Return ξᵏ / k!, by target and k."""
    return np.vander(xi, N_TERMS, increasing=True) / _FACTORIALS


def series(coefficients: Floats, by_power: Floats) -> Floats:
    """Sum each target's Taylor series, given sums for each power of ``d`` on the last axis."""
    n = min(N_TERMS, by_power.shape[-1])
    return np.einsum("t...k,tk->t...", by_power[..., :n], coefficients[:, :n])


def by_power(sums: BinSums, power: int, factors: tuple[int, ...] = ()) -> Floats:
    """Return bins by powers of ``d``, without the last bin."""
    keys = [(power, (0,) * k + factors) for k in range(N_TERMS + 1)]
    return np.array([sums[key][:-1] for key in keys if key in sums]).T


def powers_of(values: Floats) -> dict[int, Floats]:
    squares = values * values
    return {1: values, 2: squares, 3: squares * values}


@cache
def _expansion(first: int, last: int, degree: int) -> tuple[list[tuple[int, ...]], Ints, Floats]:
    """Return the products of a degree, their factors' positions, and each one's multiplicity."""
    monomials = _products(first, last, degree)
    orders = [factorial(degree) / prod(map(factorial, Counter(m).values())) for m in monomials]
    positions = np.array(monomials, np.intp).reshape(len(monomials), degree) - first
    return monomials, positions, np.array(orders)


def power_sums(
    constant: Floats,
    scale: Mapping[int, Floats],
    coefficients: Floats,
    sums: BinSums,
    first: int = 0,
) -> list[Floats]:
    """Sum the squares, and the cubes, of effects b × (constant + scale × coefficients · factors).

    ``constant`` and the ``powers_of`` the scale are by target and bin, and ``coefficients`` by
    target and factor. The multinomial theorem turns the sums into those of monomials.
    """
    of_constant = powers_of(constant)
    totals: list[Floats] = []
    for power in (2, 3):
        total = np.zeros(len(constant))
        for degree in range(power + 1):
            monomials, factors, orders = _expansion(
                first, first + coefficients.shape[1] - 1, degree
            )
            by_bin = scale[degree] if degree else of_constant[power]
            if 0 < degree < power:
                by_bin = by_bin * of_constant[power - degree]
            summed = by_bin @ np.array([sums[power, m] for m in monomials]).T
            summed *= coefficients[:, factors].prod(axis=2)
            total += summed @ (comb(power, degree) * orders)
        totals.append(total)
    return totals
