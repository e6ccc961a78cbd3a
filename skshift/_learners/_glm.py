"""Generalised linear fits on a given basis, with held-out predictions and replicates.

They minimise Σ w × loss(y, η) + Σ ridge × β² / 2, for η = offset + Xβ, by Newton's method, which
for a canonical link is iteratively reweighted least squares (McCullagh and Nelder, 1989).
"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from skshift._data import N_FOLDS, Floats, Parents
from skshift._learners._basis import Basis, Design
from skshift._numerics import FOLDS_PER_SPLIT, MULTIPLIERS, N_SPLITS, FoldedRows, chunks

#: A design of more values than the first number is rebuilt, the second many rows at a time.
_KEPT_VALUES, _CHUNK = 8_000_000, 8_192
#: A fit has settled when its step is below this many squared standard errors. The step is still
#: taken, and what it leaves is far smaller. Fits take a few steps, and warn past the limit.
_SETTLED, _MAX_STEPS = 0.3, 50
#: Ridges, in rows' worth of information. A level of a wide category with a handful of rows is
#: pulled toward the rest; more so for odds, which it could otherwise drive to infinity.
_WIDE_RIDGE, _WIDE_LOGIT_RIDGE = 0.02, 0.5
#: Neighbouring hinges are nearly collinear where few rows lie between their knots.
_HINGE_RIDGE = 1e-3
#: Where only one sample has some values, a term of theirs equals its product with the sample
#: label. This ridge, worth about two rows, gives the effect to the term that both samples share.
_LABEL_RIDGE = 2.0


@dataclass(frozen=True)
class Link:
    """A canonical link. These keep the fitted rows' mean whether or not the model is right."""

    name: str
    objective: str
    ridge: float

    def mean(self, eta: Floats) -> Floats:
        if self.name == "logit":
            return expit(eta)
        return np.exp(np.minimum(eta, 30.0)) if self.name == "log" else eta

    def variance(self, mean: Floats) -> Floats:
        if self.name == "identity":
            return np.ones_like(mean)
        return np.maximum(mean * (1 - mean) if self.name == "logit" else mean, 1e-9)

    def loss(self, y: Floats, eta: Floats) -> Floats:
        if self.name == "identity":
            return (y - eta) ** 2 / 2
        if self.name == "log":
            return self.mean(eta) - y * np.minimum(eta, 30.0)
        return np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta))) - y * eta

    def of(self, mean: float) -> float:
        if self.name == "identity":
            return mean
        mean = max(mean, 1e-9)
        return float(np.log(mean if self.name == "log" else mean / max(1 - mean, 1e-9)))


#: Each has just enough ridge to stay finite where a term separates zeros from the other rows.
IDENTITY = Link("identity", "reg:squarederror", 0.0)
LOG = Link("log", "count:poisson", 1e-3)
LOGIT = Link("logit", "binary:logistic", 1e-2)


class Problem(NamedTuple):
    """What to fit. ``offset`` is a part of the linear predictor that is already known."""

    parents: Parents
    y: Floats
    rows: FoldedRows
    link: Link
    offset: Floats

    def take(self, part: slice) -> "Problem":
        parents = [parent[part] for parent in self.parents]
        return Problem(parents, self.y[part], self.rows.take(part), self.link, self.offset[part])

    def fold_losses(self, eta: Floats) -> Floats:
        return self.rows.fold_sums(self.rows.weights * self.link.loss(self.y, eta))


class Glm(NamedTuple):
    """Coefficients, one row a replicate, and the linear predictor on the training rows."""

    basis: Basis
    coefficients: Floats
    fitted: Floats
    held_out: Floats


def penalty(basis: Basis, link: Link, n_rows: int) -> Floats:
    """Just enough ridge for collinear terms, separation and rare levels of wide categories."""
    ridge = np.full(basis.size, link.ridge + 1e-11 * n_rows)
    ridge[: basis.n_wide] = _WIDE_LOGIT_RIDGE if link == LOGIT else _WIDE_RIDGE
    for position, term in enumerate(basis.terms, start=basis.n_wide):
        if not term:
            ridge[position] = 1e-11
        elif any(factor.kind == "hinge" for factor in term):
            ridge[position] += _HINGE_RIDGE
        if basis.inputs.reads_label(term) and (len(term) > 1 or link == LOGIT):
            ridge[position] += _LABEL_RIDGE
    return ridge


def solve_splits(grams: Floats, sides: Floats, ridge: Floats, pull: Floats | float = 0.0) -> Floats:
    """Solve the normal equations once for each split, without that split's rows."""
    rest = grams.sum(axis=0) + np.diag(ridge) - grams
    return np.linalg.solve(rest, (sides.sum(axis=0) - pull - sides)[..., None])[..., 0]


_Designs = Callable[[], Iterable[tuple[int, slice, Design]]]


def _designs(basis: Basis, problem: Problem) -> _Designs:
    """The design by split: kept if it is small, else rebuilt a chunk at a time in each pass."""

    def build(part: slice) -> Design:
        encoded = basis.inputs.encode([parent[part] for parent in problem.parents])
        return basis.design(encoded, part.stop - part.start)

    def rebuilt() -> Iterator[tuple[int, slice, Design]]:
        for k, split in enumerate(problem.rows.splits()):
            for within in chunks(split.stop - split.start, _CHUNK):
                part = slice(split.start + within.start, split.start + within.stop)
                yield k, part, build(part)

    if len(problem.y) * len(basis.terms) > _KEPT_VALUES:
        return rebuilt
    whole = build(slice(0, len(problem.y)))
    kept = [(k, split, whole[split]) for k, split in enumerate(problem.rows.splits())]
    return lambda: kept


def _predictor(designs: _Designs, problem: Problem, by_split: Floats) -> Floats:
    eta = problem.offset.copy()
    for k, part, design in designs():
        eta[part] += design.combine(by_split[k])
    return eta


def _normal_equations(
    designs: _Designs, weights: Floats, residuals: Floats, size: int
) -> tuple[Floats, Floats]:
    grams, sides = np.zeros((N_SPLITS, size, size)), np.zeros((N_SPLITS, size))
    root = None if (weights == 1).all() else np.sqrt(weights)
    for k, part, design in designs():
        grams[k] += (design if root is None else design.scaled(root[part])).gram()
        sides[k] += design.times(residuals[part])
    return grams, sides


def warn_unsettled(fit: str, n_steps: int) -> None:
    warnings.warn(
        f"{fit} did not converge in {n_steps} Newton steps. Results that rest on it may be off.",
        ConvergenceWarning,
        stacklevel=3,
    )


def fit_glm(basis: Basis, problem: Problem, start: Floats | None = None) -> Glm:
    """Fit by Newton's method. Held-out and replicate fits are one step from the full fit.

    A step is H⁻¹ g, for g = Xᵀ w (y − μ) − ridge β and H = Xᵀ w V(μ) X + ridge. It is halved while
    the objective would rise.
    """
    link, y, weights = problem.link, problem.y, problem.rows.weights
    designs, ridge = _designs(basis, problem), penalty(basis, link, len(y))
    beta = np.zeros(basis.size)
    if start is None:
        beta[basis.n_wide] = link.of(problem.rows.mean(y))
        eta = problem.offset + beta[basis.n_wide]
    else:
        beta[: len(start)] = start
        eta = _predictor(designs, problem, np.tile(beta, (N_SPLITS, 1)))

    def objective(beta: Floats, eta: Floats) -> float:
        return float(weights @ link.loss(y, eta) + ridge @ beta**2 / 2)

    for _ in range(_MAX_STEPS):
        mean, centre = link.mean(eta), beta
        curvature, residuals = weights * link.variance(mean), weights * (y - mean)
        grams, sides = _normal_equations(designs, curvature, residuals, basis.size)
        hessian, gradient = grams.sum(axis=0) + np.diag(ridge), sides.sum(axis=0) - ridge * beta
        step = np.linalg.solve(hessian, gradient)
        moved = _predictor(designs, problem, np.tile(beta + step, (N_SPLITS, 1))) - eta
        dispersion = 1.0 if link == LOGIT else residuals @ (y - mean) / curvature.sum()
        settled = link == IDENTITY or step @ gradient < _SETTLED * dispersion
        if not settled:
            current = objective(beta, eta)
            while objective(beta + step, eta + moved) > current and np.abs(step).max() > 1e-9:
                step, moved = step / 2, moved / 2
        beta, eta = beta + step, eta + moved
        if settled:
            break
    else:
        warn_unsettled(f"A {link.name} regression", _MAX_STEPS)
    held_out = _predictor(
        designs, problem, centre + solve_splits(grams, sides, ridge, ridge * centre)
    )
    return Glm(
        basis, beta + _replicate_steps(designs, problem, eta, held_out, hessian), eta, held_out
    )


def _replicate_steps(
    designs: _Designs, problem: Problem, eta: Floats, held_out: Floats, hessian: Floats
) -> Floats:
    """How each replicate's weights move the coefficients, to first order.

    It is H⁻¹ Σ_f (multiplier − 1) × Xᵀ w (y − μ) over the rows of fold f, so that its variance is
    the sandwich estimate. Fitted residuals are too small and held-out ones too large, so the scores
    take their mean, much as HC2 does.
    """
    rows = problem.rows
    residuals = rows.weights * (problem.y - problem.link.mean((eta + held_out) / 2))
    scores = np.zeros((len(hessian), N_FOLDS))
    for k, part, design in designs():
        folds = np.arange(k * FOLDS_PER_SPLIT, (k + 1) * FOLDS_PER_SPLIT)
        scores[:, folds] += design.times((rows.folds[part, None] == folds) * residuals[part, None])
    return np.linalg.solve(hessian, scores @ (MULTIPLIERS - 1).T).T
