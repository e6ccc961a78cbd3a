"""Weighted least squares on dense terms and on factors with any number of levels."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse

from skshift._data import Floats, Ints
from skshift._numerics._codes import totals_by

_JITTER = 1e-11
_DENSE_LEVELS = 400


@dataclass(frozen=True, eq=False)
class FactorDesign:
    """Some rows of a model: ``terms`` by rows, and for each factor the rows' levels.

    The factors number their levels in one common range, of length ``n_levels``.
    """

    terms: Floats
    factors: tuple[Ints, ...] = ()
    n_levels: int = 0


@dataclass(frozen=True, eq=False)
class LeastSquaresFit:
    """Coefficients, as targets by terms and targets by levels, and the degrees of freedom used."""

    slopes: Floats
    effects: Floats
    rank: float

    def predict(self, design: FactorDesign) -> Floats:
        fitted = self.slopes @ design.terms
        for codes in design.factors:
            fitted += self.effects.take(codes, axis=1)
        return fitted


def sum_by(codes: Ints, values: Floats, size: int) -> Floats:
    """Sum each line of ``values`` within codes, giving codes by lines."""
    return np.array([totals_by(codes, line, size) for line in values]).T


class _Levels:
    """The levels' share of the normal equations, which is sparse."""

    def __init__(self, n_levels: int, width: int) -> None:
        self.totals = np.zeros(n_levels)
        self.sums = np.zeros((n_levels, width))
        self.pairs: Floats | sparse.csr_array | None = None

    def add(self, factors: tuple[Ints, ...], weights: Floats, weighted: Floats) -> None:
        size = len(self.totals)
        for codes in factors:
            self.totals += np.bincount(codes, weights, size)
            self.sums += sum_by(codes, weighted, size)
        for first, second in combinations(factors, 2):
            if size <= _DENSE_LEVELS:
                pairs = np.bincount(first * size + second, weights, size**2).reshape(size, size)
            else:
                pairs = sparse.csr_array((weights, (first, second)), shape=(size, size))
            self.pairs = pairs if self.pairs is None else self.pairs + pairs

    def absorb(self, ridge: float) -> tuple[Floats, Floats]:
        """Regress every line on the levels: the effects, and the products they account for."""
        diagonal = (self.totals + (ridge or _JITTER * self.totals.max() * 1e-3))[:, None]
        effects: Floats = self.sums / diagonal
        if self.pairs is None:
            return effects, self.sums.T @ effects
        effects, left = _conjugate_gradients(self.pairs + self.pairs.T, diagonal, self.sums)
        return effects, effects.T @ self.sums + left.T @ effects


def _conjugate_gradients(
    off_diagonal: Floats | sparse.csr_array, diagonal: Floats, right: Floats
) -> tuple[Floats, Floats]:
    """Solve for each column of ``right``, and return also what is left of it."""
    solution, left = np.zeros_like(right), right.copy()
    direction = left / diagonal
    size = start = np.einsum("ij,ij->j", left, direction)
    for _ in range(100):
        active = size > 1e-13 * start + 1e-100
        if not active.any():
            break
        image = off_diagonal @ direction + diagonal * direction
        curvature = np.einsum("ij,ij->j", direction, image)
        step = np.divide(size, curvature, out=np.zeros_like(size), where=active & (curvature > 0))
        solution += step * direction
        left -= step * image
        scaled = left / diagonal
        size, previous = np.einsum("ij,ij->j", left, scaled), size
        direction = scaled + size / np.maximum(previous, 1e-100) * direction
    return solution, left


def least_squares(
    pieces: Iterable[tuple[FactorDesign, Floats, Floats]],
    ridge: float = 0.0,
    level_ridge: float = 0.0,
) -> LeastSquaresFit:
    """Fit targets by rows, given in pieces of ``(design, weights, targets)``.

    The first term is the intercept, which ``ridge`` spares. Collinear terms do no harm.
    """
    products, levels = np.zeros(()), None
    for design, weights, targets in pieces:
        n_terms, root = len(design.terms), np.sqrt(weights)
        lines = np.empty((n_terms + len(targets), len(root)))
        np.multiply(design.terms, root, out=lines[:n_terms])
        np.multiply(targets, root, out=lines[n_terms:])
        products = products + lines @ lines.T
        if design.factors:
            levels = levels or _Levels(design.n_levels, len(lines))
            lines *= root
            levels.add(design.factors, weights, lines)
    sizes = products.diagonal()[:n_terms]
    penalty = _JITTER * (sizes + 1e-6 * sizes[0])
    penalty[1:] += ridge
    effects: Floats = np.zeros((0, len(products)))
    rank = 0.0
    if levels is not None:
        effects, explained = levels.absorb(level_ridge)
        products = products - explained
        rank = float(np.count_nonzero(levels.totals)) - (len(design.factors) - 1)
    solved = np.linalg.solve(products[:n_terms, :n_terms] + np.diag(penalty), products[:n_terms])
    slopes = solved[:, n_terms:]
    effects = effects[:, n_terms:] - effects[:, :n_terms] @ slopes
    return LeastSquaresFit(slopes.T.copy(), effects.T.copy(), rank + float(solved.trace()))


def orthonormaliser(lines: Floats) -> Floats:
    """The matrix that does Gram–Schmidt on ``lines``, leaving out each that adds nothing."""
    products = lines @ lines.T / lines.shape[1]
    lower = np.linalg.cholesky(products + np.diag(1e-10 * products.diagonal() + 1e-20))
    matrix = np.tril(np.linalg.inv(lower))
    # Only a line that the others nearly span feels the jitter, and comes out shorter than 1.
    return matrix[((matrix @ products) * matrix).sum(axis=1) > 0.99]
