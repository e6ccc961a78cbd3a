"""Least squares on a fixed, rich basis of some columns.

The basis follows from the columns and the number of rows, and never from what is regressed on it.
The error of a fit is then that of one linear projection, which intervals can allow for exactly.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product

import numpy as np

from skshift._data import Column, Floats
from skshift._learners import Basis, Factor, Inputs, Term, hinges, level_products, squares
from skshift._tilting._newton import invert

#: Rows for each term beyond the linear ones. Fewer would leave residuals too small, and more would
#: leave curves in them at small sizes (benchmarks.stress_validation, the graphs' coverage).
_ROWS_PER_TERM = 40
#: The most terms that curves and products may bring the basis to. Time grows with its square.
_MAX_TERMS = 64


def _offers(inputs: Inputs, n_rows: int) -> Iterator[list[Term]]:
    """Yield the groups of terms that may follow the linear ones, simplest first."""
    slopes = [Factor("linear", j) for j, one in enumerate(inputs.numeric) if one.n_distinct > 1]
    curves = squares(inputs)
    yield curves
    yield list(islice(combinations(slopes, 2), _MAX_TERMS))
    yield level_products(inputs)
    yield hinges(inputs, 0, n_rows)
    pairs = product(slopes, curves)
    yield list(islice(((a, b) for a, (b,) in pairs if a.source != b.source), _MAX_TERMS))
    yield hinges(inputs, 1, n_rows)


def rich_basis(columns: Sequence[Column], n_rows: int) -> Basis:
    """Return slopes and levels' effects, with each group of curves and products that fits in."""
    basis = Basis.linear(Inputs.of(columns))
    for terms in _offers(basis.inputs, n_rows):
        if len(basis.terms) + len(terms) <= min(_MAX_TERMS, n_rows // _ROWS_PER_TERM):
            basis = basis.extended(terms)
    return basis


class Projection:
    """The regression of anything on ``basis``, with these weights."""

    def __init__(self, basis: Basis, columns: Sequence[Column], weights: Floats) -> None:
        self._basis, self.weights = basis, weights
        encoded = basis.inputs.encode([column.values for column in columns])
        self._design = basis.design(encoded, len(weights))
        if weights.min() == weights.max():
            gram = self._design.gram() * weights[0]
        else:
            gram = self._design.scaled(np.sqrt(weights)).gram()
        self._inverse = invert(gram)

    def coefficients(self, weighted: Floats) -> Floats:
        """Return (Σ b g g')⁻¹ Σ g × ``weighted``, for values already multiplied by the weights."""
        return self._inverse @ self._design.times(weighted)

    def fitted(self, coefficients: Floats, rows: slice | None = None) -> Floats:
        return (self._design if rows is None else self._design[rows]).combine(coefficients)

    def predict(self, coefficients: Floats, columns: Sequence[Column]) -> Floats:
        """Return the fit's values on further rows."""
        values = [column.values[None] for column in columns]
        return self._basis.combine(values, coefficients[None, None])[0, 0]

    def project(self, weighted: Floats) -> Floats:
        """Return the fitted values of what, multiplied by the weights, is ``weighted``."""
        return self.fitted(self.coefficients(weighted))
