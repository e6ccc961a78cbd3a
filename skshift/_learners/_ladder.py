"""The default learner: climb from a linear fit while held-out loss improves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from skshift._data import Column, Floats, Parents, Profile
from skshift._learners import _rungs as rungs
from skshift._learners._basis import Basis, Inputs
from skshift._learners._boosting import Boosters, fit_boosters, structure_remains
from skshift._learners._glm import IDENTITY, LOG, LOGIT, Glm, Link, Problem, fit_glm
from skshift._learners._selection import EXACT, TermSelection
from skshift._numerics import N_FOLDS, FoldedRows, improves

_SELECTION_ROWS = 50_000
_SCALE_SELECTION_ROWS = 10_000


class Predictor(Protocol):
    """A fitted conditional mean. ``cost`` is roughly its nanoseconds a row."""

    @property
    def cost(self) -> float: ...

    def predict(self, parents: Parents, n_replicates: int = 1) -> Floats:
        """Map parents of shape (1 or replicates, m) to means of shape (replicates, m)."""

    def predict_both(self, parents: Parents, n_replicates: int) -> tuple[Floats, Floats]:
        """Return the fit's own means at these parents, and the replicates' means."""


class MeanFit(NamedTuple):
    """A predictor, with its means for the training rows.

    ``fitted`` places each row among the predictions; ``held_out`` gives honest residuals. A
    mean with a log link has the ``origin`` that it stays to one side of.
    """

    predictor: Predictor
    fitted: Floats
    held_out: Floats
    origin: float | None = None


@dataclass(frozen=True, eq=False)
class Ladder:
    """``origin + unit * link⁻¹(basis · coefficients + boosters)``."""

    basis: Basis
    coefficients: Floats
    link: Link = IDENTITY
    origin: float = 0.0
    unit: float = 1.0
    limits: tuple[float, float] | None = None
    boosters: Boosters | None = None

    @property
    def cost(self) -> float:
        smooth = len(self.basis.terms) + 3.0 * len(self.basis.inputs.profiles)
        return smooth * (self.basis.size > 1) + (self.boosters.cost if self.boosters else 0.0)

    def predict(self, parents: Parents, n_replicates: int = 1) -> Floats:
        return self._means(parents, self.coefficients[:n_replicates, None])[:, 0]

    def predict_both(self, parents: Parents, n_replicates: int) -> tuple[Floats, Floats]:
        if n_replicates == 1:
            return (means := self.predict(parents)), means
        pairs = np.broadcast_arrays(self.coefficients[:1], self.coefficients[:n_replicates])
        means = self._means(parents, np.stack(pairs, axis=1))
        return means[:, 0], means[:, 1]

    def _means(self, parents: Parents, coefficients: Floats) -> Floats:
        eta = self.basis.combine(parents, coefficients)
        if self.boosters is not None:
            eta = eta + self.boosters.predict(parents)[:, None]
        return self.mean(eta)

    def mean(self, eta: Floats) -> Floats:
        if self.limits is not None:
            eta = np.clip(eta, *self.limits)
        return self.origin + self.unit * self.link.mean(eta)


def _problem(parents: Sequence[Column], y: Floats, rows: FoldedRows, link: Link) -> Problem:
    return Problem([parent.values for parent in parents], y, rows, link, np.zeros(len(y)))


def _offer_rungs(selection: TermSelection, n_rows: int) -> bool:
    inputs, before = selection.basis.inputs, selection.basis.size
    simple = (rungs.products, rungs.squares, rungs.logarithms, rungs.level_products)
    refused = [rung for rung in simple if not selection.offer(rung(inputs))]
    for depth in range(3):
        if not selection.offer(rungs.hinges(inputs, depth, n_rows)):
            break
    if selection.basis.size > before:
        # With less noise left, a group that was refused may now stand out.
        for rung in (*refused, rungs.curved_products):
            selection.offer(rung(inputs))
    return selection.basis.size > before


def climb(start: Basis, problem: Problem) -> Glm:
    """Choose terms on a bounded number of rows, then fit them on all."""
    some = problem.take(problem.rows.thinned(_SELECTION_ROWS))
    if problem.link == IDENTITY:
        selection = TermSelection(start, some, some.offset)
        _offer_rungs(selection, len(some.y))
        return fit_glm(selection.basis, problem)
    glm = fit_glm(start, some)
    for _ in range(2):
        selection = TermSelection(glm.basis, some, glm.fitted)
        if not _offer_rungs(selection, len(some.y)):
            break
        glm = fit_glm(selection.basis, some, glm.coefficients[0])
    return (
        glm if len(some.y) == len(problem.y) else fit_glm(glm.basis, problem, glm.coefficients[0])
    )


def _finish(glm: Glm, problem: Problem, origin: float, unit: float, boost: bool) -> MeanFit:
    """Add boosters if they help, and return to the child's units."""
    boosters, inputs = None, glm.basis.inputs
    has_halves = problem.rows.folds[0] < N_FOLDS // 2 <= problem.rows.folds[-1]
    if boost and has_halves and structure_remains(inputs, problem, glm.fitted):
        candidates, offset = fit_boosters(inputs, problem, glm.fitted)
        # Refitting the smooth part on cross-fitted margins undoes the boosters' shrinkage.
        refit = fit_glm(glm.basis, problem._replace(offset=offset), glm.coefficients[0])
        if improves(problem.fold_losses(glm.held_out), problem.fold_losses(refit.held_out), 1.0):
            glm, boosters = refit, candidates
    # An exponential, or odds, may not run far beyond what the rows showed.
    reach = 1 if problem.link == LOG else 3
    limits = (
        None if problem.link == IDENTITY else (glm.fitted.min() - reach, glm.fitted.max() + reach)
    )
    ladder = Ladder(glm.basis, glm.coefficients, problem.link, origin, unit, limits, boosters)
    fitted, held_out = ladder.mean(glm.fitted), ladder.mean(glm.held_out)
    return MeanFit(ladder, fitted, held_out, origin if problem.link == LOG else None)


def _first_rung(inputs: Inputs, information: float) -> Basis:
    """The linear basis, or the constant if the rows cannot support even that."""
    basis = Basis.linear(inputs)
    return basis if information >= len(basis.terms) + 2 else Basis(inputs)


def is_exact(y: Floats, predicted: Floats) -> bool:
    """Whether the residuals are rounding error."""
    rounding = (4 * np.finfo(float).eps * np.abs(y).max()) ** 2
    return bool(np.mean((y - predicted) ** 2) <= EXACT * y.var() + rounding)


def fit_linear(parents: Sequence[Column], y: Floats, rows: FoldedRows) -> MeanFit:
    """Fit the first rung alone."""
    profile = Profile.of(y)
    problem = _problem(parents, (y - profile.center) / profile.scale, rows, IDENTITY)
    glm = fit_glm(_first_rung(Inputs.of(parents, tame=False), len(y)), problem)
    return _finish(glm, problem, profile.center, profile.scale, boost=False)


def fit_mean(parents: Sequence[Column], y: Floats, rows: FoldedRows, boost: bool = True) -> MeanFit:
    """Fit a numeric child. Wild values of a parent are taken as they are only if that pays."""
    inputs = Inputs.of(parents)
    fits = [_fit_mean(inputs, parents, y, rows, boost)]
    if any(inputs.ranges):
        fits.append(_fit_mean(Inputs.of(parents, tame=False), parents, y, rows, boost))
    return min(fits, key=lambda fit: rows.mean(np.abs(y - fit.held_out)))


def _fit_mean(
    inputs: Inputs, parents: Sequence[Column], y: Floats, rows: FoldedRows, boost: bool
) -> MeanFit:
    """A skewed child that is not linear may take a log link."""
    profile, start = Profile.of(y), _first_rung(inputs, len(y))
    problem = _problem(parents, (y - profile.center) / profile.scale, rows, IDENTITY)
    glm = climb(start, problem)
    additive = profile.center + profile.scale * glm.held_out
    # Losses and other amounts that crowd toward their high end are mirrored.
    sign, floor = (1, profile.floor) if profile.floor is not None else (-1, profile.mirrored.floor)
    if floor is None or is_exact(y, additive):
        return _finish(glm, problem, profile.center, profile.scale, boost)
    if glm.basis.size > start.size or np.mean(sign * additive < floor) > 0.002:
        unit = sign * rows.mean(y) - floor
        positive = _problem(parents, (sign * y - floor) / unit, rows, LOG)
        logged = rungs.logarithms(start.inputs) if len(y) > 10 * start.size else []
        rival = climb(start.extended(logged), positive)
        before = positive.fold_losses(np.log(np.maximum((sign * additive - floor) / unit, 0.02)))
        capped = np.minimum(rival.held_out, rival.fitted.max() + 1)
        if positive.fold_losses(capped).sum() < before.sum():
            return _finish(rival, positive, sign * floor, sign * unit, boost)
    return _finish(glm, problem, profile.center, profile.scale, boost)


def fit_probability(
    parents: Sequence[Column], y: Floats, rows: FoldedRows, boost: bool = True
) -> MeanFit:
    """Fit the probability that a 0/1 child is 1."""
    problem = _problem(parents, y, rows, LOGIT)
    rarer = min(y.sum(), len(y) - y.sum())
    start = _first_rung(Inputs.of(parents), rarer)
    glm = climb(start, problem) if rarer >= 20 else fit_glm(start, problem)
    return _finish(glm, problem, 0.0, 1.0, boost)


def fit_scale(parents: Sequence[Column], sizes: Floats, rows: FoldedRows) -> MeanFit | None:
    """Fit how the size of the noise follows the parents; None if it does not."""
    inputs, unit = Inputs.of(parents), rows.mean(sizes)
    problem = _problem(parents, sizes / unit, rows, LOG)
    some = problem.take(rows.thinned(_SCALE_SELECTION_ROWS))
    linear = Basis.linear(inputs)
    groups = [
        [*linear.terms[1:], *rungs.logarithms(inputs)],
        rungs.squares(inputs),
        rungs.hinges(inputs, 0, len(some.y)),
    ]
    basis, eta, start = Basis(inputs), some.offset, None
    if linear.n_wide and len(some.y) > 30 * linear.size:
        glm = fit_glm(linear, some)
        if improves(some.fold_losses(eta), some.fold_losses(glm.held_out)):
            basis, eta, start = linear, glm.fitted, glm.coefficients[0]
    selection = TermSelection(basis, some, eta)
    for group in groups:
        # Each fit is a long step from the last, so later groups are judged around the new one.
        if selection.offer(group):
            glm = fit_glm(selection.basis, some, start)
            selection, start = TermSelection(glm.basis, some, glm.fitted), glm.coefficients[0]
    if start is None:
        return None
    if len(some.y) < len(sizes) or glm.basis is not selection.basis:
        glm = fit_glm(selection.basis, problem, start)
    return _finish(glm, problem, 0.0, unit, boost=False)
