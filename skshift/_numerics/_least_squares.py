"""Weighted least squares on dense terms and on factors with any number of levels.

With X the terms, D the levels' indicators, W the weights and y a target, it minimises

    (y − Xβ − Dγ)' W (y − Xβ − Dγ) + ridge ‖β‖² + level_ridge ‖γ‖².

D is never built. The terms and the targets are first regressed on D, and β is fitted to what that
leaves, which gives the same answer (the Frisch–Waugh–Lovell theorem). Every array holds one
variable in each of its rows, and the table's rows along its last axis.
"""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from skshift._data import Floats, Ints
from skshift._numerics._codes import totals_by

#: A ridge of this share of a term's sum of squares lets collinear terms be solved for. A term that
#: is all zero counts as this share of the intercept, and an empty level gets the last share of the
#: heaviest one. More would leave part of a term in the residuals, which shows in the
#: "deterministic" cases of benchmarks.calibration; less is lost in rounding.
_JITTER, _LEAST_TERM, _LEVEL_JITTER = 1e-11, 1e-6, 1e-14
#: Up to this many levels, their table of pairs is dense. It bounds only time and memory.
_DENSE_LEVELS = 400
#: Conjugate gradients stop once the squared gradient is this share of its start, or the second
#: share of the variable's sum of squares, which is rounding error. Both trade time for digits.
_SETTLED, _ROUNDING = 1e-13, 1e-22
#: After this many steps they stop anyway, and warn if the squared gradient is still this share of
#: the sum of squares. Only factors whose levels are linked in long, thin chains need so many.
_MAX_STEPS, _UNSETTLED = 1000, 1e-9
#: Gram–Schmidt adds this share to each sum of squares, and drops a variable that then comes out
#: with a squared length under the second number: one of which the others leave under 1e-8. Keeping
#: more would blow rounding errors up into curves (benchmarks.calibration, "rounded").
_GRAM_JITTER, _FULL_LENGTH = 1e-10, 0.99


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


def sum_by(codes: Ints, variables: Floats, size: int) -> Floats:
    """Sum each of the ``variables`` within codes, giving codes by variables."""
    return np.array([totals_by(codes, values, size) for values in variables]).T


class _LevelEquations:
    """The levels' share of the normal equations, for the variables V = (X, y).

    ``totals`` is the diagonal of D'WD, ``pairs`` its upper triangle, and ``sums`` is D'WV.
    """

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

    def absorb(self, ridge: float, squares: Floats) -> tuple[Floats, Floats]:
        """The effects Γ = (D'WD + ridge)⁻¹ D'WV, and the part Γ'D'WV of V'WV that they explain.

        ``squares`` is the diagonal of V'WV.
        """
        diagonal = (self.totals + (ridge or _LEVEL_JITTER * self.totals.max()))[:, None]
        effects: Floats = self.sums / diagonal
        if self.pairs is None:
            return effects, self.sums.T @ effects
        off_diagonal = self.pairs + self.pairs.T
        effects, gradient = _conjugate_gradients(off_diagonal, diagonal, self.sums, squares)
        # With the second term, the error is of second order in what the solver left.
        return effects, effects.T @ self.sums + gradient.T @ effects


def _conjugate_gradients(
    off_diagonal: Floats | sparse.csr_array, diagonal: Floats, right: Floats, squares: Floats
) -> tuple[Floats, Floats]:
    """Solve A x = b for each column b of ``right``, and return x and b − A x.

    This is the method of Hestenes and Stiefel (1952), preconditioned by A's diagonal.
    """
    solution, gradient = np.zeros_like(right), right.copy()
    direction = gradient / diagonal
    size = np.einsum("ij,ij->j", gradient, direction)
    tolerance = _SETTLED * size + _ROUNDING * squares
    for _ in range(_MAX_STEPS):
        active = size > tolerance
        if not active.any():
            break
        image = off_diagonal @ direction + diagonal * direction
        curvature = np.einsum("ij,ij->j", direction, image)
        step = np.divide(size, curvature, out=np.zeros_like(size), where=active & (curvature > 0))
        solution += step * direction
        gradient -= step * image
        scaled = gradient / diagonal
        previous, size = size, np.einsum("ij,ij->j", gradient, scaled)
        direction = scaled + size / np.maximum(previous, 1e-100) * direction
    if (size > _UNSETTLED * squares).any():
        warnings.warn(
            f"The effects of {len(diagonal):,} categories did not converge in {_MAX_STEPS:,} "
            "steps, so a p-value may be too small. This happens when two categorical parents "
            "nearly determine each other: leave one out, or merge its categories.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return solution, gradient


def least_squares(
    pieces: Iterable[tuple[FactorDesign, Floats, Floats]],
    ridge: float = 0.0,
    level_ridge: float = 0.0,
) -> LeastSquaresFit:
    """Fit targets by rows, given in pieces of ``(design, weights, targets)``.

    The first term is the intercept, which ``ridge`` spares. Collinear terms do no harm. The rank
    is trace((G + penalty)⁻¹ G), for G what the levels leave of X'WX, plus the levels that have
    rows, less one for each factor after the first.
    """
    # 1. Sum the products V'WV of the terms and targets V = (X, y), and their totals by level.
    products, levels = np.zeros(()), None
    for design, weights, targets in pieces:
        n_terms, root = len(design.terms), np.sqrt(weights)
        variables = np.empty((n_terms + len(targets), len(root)))
        np.multiply(design.terms, root, out=variables[:n_terms])
        np.multiply(targets, root, out=variables[n_terms:])
        products = products + variables @ variables.T
        if design.factors:
            levels = levels or _LevelEquations(design.n_levels, len(variables))
            variables *= root
            levels.add(design.factors, weights, variables)
    squares = products.diagonal()
    penalty = _JITTER * (squares[:n_terms] + _LEAST_TERM * squares[0])
    penalty[1:] += ridge
    # 2. Take out what the levels explain.
    effects: Floats = np.zeros((0, len(products)))
    rank = 0.0
    if levels is not None:
        effects, explained = levels.absorb(level_ridge, squares)
        products = products - explained
        rank = float(np.count_nonzero(levels.totals)) - (len(design.factors) - 1)
    # 3. Solve for β, and then γ = Γ_y − Γ_X β.
    solved = np.linalg.solve(products[:n_terms, :n_terms] + np.diag(penalty), products[:n_terms])
    slopes = solved[:, n_terms:]
    effects = effects[:, n_terms:] - effects[:, :n_terms] @ slopes
    return LeastSquaresFit(slopes.T.copy(), effects.T.copy(), rank + float(solved.trace()))


def orthonormaliser(variables: Floats) -> Floats:
    """The matrix that does Gram–Schmidt on ``variables``, leaving out each that adds nothing.

    It is L⁻¹, for LL' the Cholesky factorisation of their mean products.
    """
    products = variables @ variables.T / variables.shape[1]
    lower = np.linalg.cholesky(products + np.diag(_GRAM_JITTER * products.diagonal() + 1e-20))
    matrix = np.tril(np.linalg.inv(lower))
    # Only a variable that the others nearly span feels the jitter, and comes out shorter than 1.
    squared_lengths = ((matrix @ products) * matrix).sum(axis=1)
    return matrix[squared_lengths > _FULL_LENGTH]
