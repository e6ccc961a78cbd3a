"""Regressions on a fixed, rich basis of some columns.

The basis follows from the columns and the number of rows, and never from what is regressed on it.
The error of a fit is then that of one linear projection, which intervals can allow for exactly.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product

import numpy as np
from scipy.special import ndtr

from skshift._data import Column, Floats, Ints, sorted_sample
from skshift._learners import (
    Basis,
    Factor,
    Inputs,
    Term,
    level_products,
    squares,
)
from skshift._tilting._newton import invert

#: Rows for each term beyond the linear ones. Fewer would leave residuals too small, and more would
#: leave curves in them at small sizes (benchmarks.stress_validation, the graphs' coverage).
_ROWS_PER_TERM = 40
#: The most terms that curves and products may bring the basis to. Time grows with its square.
_MAX_TERMS = 64
#: The normal scores of the quantiles at which a spline bends, coarse and then fine. They reach far
#: into the tails, where cells are wide and leave most to the regression (the same benchmark).
_KNOTS = ((-2.0, -1.0, 0.0, 1.0, 2.0), (-3.0, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 3.0))
#: The rows that must lie beyond a knot, so that the last slope is more than their noise.
_BEYOND_KNOT = 12


def _hinges(inputs: Inputs, columns: Sequence[Column], n_rows: int) -> list[list[Term]]:
    """Return the terms that each set of knots adds to a piecewise-linear spline of each number."""
    found: list[list[Term]] = [[] for _ in _KNOTS]
    numbers = [column for column in columns if not column.is_categorical]
    for j, (column, profile) in enumerate(zip(numbers, inputs.numeric, strict=True)):
        ordered, taken = sorted_sample(column.values), {profile.low, profile.high}
        for terms, scores in zip(found, _KNOTS, strict=True) if profile.n_distinct > 2 else ():
            levels = ndtr([z for z in scores if ndtr(-abs(z)) * n_rows >= _BEYOND_KNOT])
            knots = set(ordered[(levels * len(ordered)).astype(int)].tolist()) - taken
            taken |= knots
            standard = [(knot - profile.center) / profile.scale for knot in sorted(knots)]
            terms += [(Factor("hinge", j, knot),) for knot in standard]
    return found


def _offers(inputs: Inputs, columns: Sequence[Column], n_rows: int) -> Iterator[list[Term]]:
    """Yield the groups of terms that may follow the linear ones, simplest first."""
    slopes = [Factor("linear", j) for j, one in enumerate(inputs.numeric) if one.n_distinct > 1]
    curves = squares(inputs)
    coarse, fine = _hinges(inputs, columns, n_rows)
    yield curves
    yield list(islice(combinations(slopes, 2), _MAX_TERMS))
    yield level_products(inputs)
    yield coarse
    pairs = product(slopes, curves)
    yield list(islice(((a, b) for a, (b,) in pairs if a.source != b.source), _MAX_TERMS))
    yield fine


def rich_basis(columns: Sequence[Column], n_rows: int) -> Basis:
    """Return slopes and levels' effects, with each group of curves and products that fits in."""
    basis = Basis.linear(Inputs.of(columns))
    for terms in _offers(basis.inputs, columns, n_rows):
        if len(basis.terms) + len(terms) <= min(_MAX_TERMS, n_rows // _ROWS_PER_TERM):
            basis = basis.extended(terms)
    return basis


class Projection:
    """The least-squares regression of anything on a ``basis`` g of ``columns``.

    A fit through a link moves each row's mean by its ``gains`` a, the link's slope there, times
    the move of its linear predictor. To first order it is the regression with the weights b a.
    """

    def __init__(
        self, basis: Basis, columns: Sequence[Column], base: Floats, gains: Floats | None = None
    ) -> None:
        self.basis, self.columns, self.base, self._gains = basis, columns, base, gains
        encoded = basis.inputs.encode([column.values for column in columns])
        self._design, self._numbers = basis.design(encoded, len(base)), encoded.numbers
        weights = base if gains is None else base * gains
        if weights.min() == weights.max():
            gram = self._design.gram() * weights[0]
        else:
            gram = self._design.scaled(np.sqrt(weights)).gram()
        self._inverse = invert(gram)

    def coefficients(self, values: Floats) -> Floats:
        """Return those of the regression of ``values``."""
        return self._inverse @ self._design.times(self.base * values)

    def fitted(self, coefficients: Floats) -> Floats:
        return self._design.combine(coefficients)

    def remoteness(self) -> Floats | float:
        """Return how far out each row's numbers lie: their mean z⁴ / 3, about 1 if Gaussian."""
        return sum(np.square(np.square(z)) for z in self._numbers) / (3 * len(self._numbers) or 1)

    def effects(self, sensitivity: Floats, rows: Ints | None = None) -> Floats:
        """Return how far a number moves for each unit of a row's outcome, through the fit.

        ``sensitivity`` is the number's derivative by each row's fitted mean, on its last axis. With
        it as s, the result is bᵢ gᵢ' (Σ b a g g')⁻¹ Σ a g s.
        """
        design = self._design if rows is None else self._design[rows]  # type: ignore[index]
        taken = slice(None) if rows is None else rows
        weighted = sensitivity if self._gains is None else sensitivity * self._gains[taken]
        coefficients = self._inverse @ design.times(weighted.T)
        fitted = [design.combine(one) for one in np.atleast_2d(coefficients.T)]
        return self.base[taken] * np.reshape(fitted, sensitivity.shape)
