"""The default learner: climb from a linear fit while held-out loss improves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from skshift._data import N_FOLDS, Column, Floats, Parents, Profile
from skshift._learners import _rungs as rungs
from skshift._learners._basis import Basis, Inputs
from skshift._learners._boosting import Boosters, fit_boosters, structure_remains
from skshift._learners._glm import IDENTITY, LOG, LOGIT, Glm, Link, Problem, fit_glm
from skshift._learners._growth import SELECTION_ROWS, Growth, offer_splines
from skshift._learners._selection import EXACT, TermSelection
from skshift._numerics import FoldedRows, improves

#: The noise's size matters less than the mean, so its terms are chosen on fewer rows.
_SCALE_SELECTION_ROWS = 10_000
#: Standard errors of held-out loss that boosters must gain. They make every draw some 30 times
#: dearer, so they need more than a smooth term does.
_BOOSTER_MARGIN = 1.0
#: How far a linear predictor may run beyond those of the rows: a factor of e for a mean, and of 20
#: for odds. Without it, an exponential explodes at a far parent (benchmarks.awkward, "whales").
_LOG_REACH, _LOGIT_REACH = 1.0, 3.0
#: A linear fit that takes more than this share of a skewed child past its floor meets a log link.
_PAST_FLOOR = 0.002
#: In that comparison it is held at this share of the mean above the floor, to keep its loss finite.
_LEAST_MEAN = 0.02
#: The rarer outcome's rows that any term beyond the linear ones needs.
_MIN_RARER_ROWS = 20
#: Rows for each term before a log link starts with logarithms, and before the noise's size may
#: follow a wide category. Fewer overfit before held-out loss has had a say.
_ROWS_PER_LOGARITHM, _ROWS_PER_SCALE_LEVEL = 10, 30
#: Rows enough to show every term of an exact fit, at a small cost.
_EXACT_ROWS = 1_000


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
    offer_splines(selection.offer, lambda depth: rungs.hinges(inputs, depth, n_rows))
    if selection.basis.size > before:
        # With less noise left, a group that was refused may now stand out.
        for rung in (*refused, rungs.curved_products):
            selection.offer(rung(inputs))
    return selection.basis.size > before


def climb(start: Basis, problem: Problem) -> Glm:
    """Choose terms on a bounded number of rows, then fit them on all.

    All rungs are judged around one fit, which is exact for the identity link. Other links get a
    second round around the refit.
    """
    some = problem.take(problem.rows.thinned(SELECTION_ROWS))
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
        if improves(
            problem.fold_losses(glm.held_out), problem.fold_losses(refit.held_out), _BOOSTER_MARGIN
        ):
            glm, boosters = refit, candidates
    limits = limits_of(problem.link, glm.fitted)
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
    if glm.basis.size > start.size or np.mean(sign * additive < floor) > _PAST_FLOOR:
        unit = sign * rows.mean(y) - floor
        positive = _problem(parents, (sign * y - floor) / unit, rows, LOG)
        logged = rungs.logarithms(start.inputs) if len(y) > _ROWS_PER_LOGARITHM * start.size else []
        rival = climb(start.extended(logged), positive)
        before = positive.fold_losses(
            np.log(np.maximum((sign * additive - floor) / unit, _LEAST_MEAN))
        )
        capped = np.minimum(rival.held_out, rival.fitted.max() + _LOG_REACH)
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
    glm = climb(start, problem) if rarer >= _MIN_RARER_ROWS else fit_glm(start, problem)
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
    growth = Growth(Basis(inputs), some, some.offset, None)
    if linear.n_wide and len(some.y) > _ROWS_PER_SCALE_LEVEL * linear.size:
        glm = fit_glm(linear, some)
        if improves(some.fold_losses(some.offset), some.fold_losses(glm.held_out)):
            growth = Growth.around(glm, some)
    for group in groups:
        growth.offer(group)
    if growth.glm is None:
        return None
    is_whole = len(some.y) == len(sizes)
    glm = growth.glm if is_whole else fit_glm(growth.basis, problem, growth.coefficients)
    return _finish(glm, problem, 0.0, unit, boost=False)


def limits_of(link: Link, eta: Floats) -> tuple[float, float] | None:
    """The range that a linear predictor is held within, given its values on the rows."""
    reach = _LOG_REACH if link == LOG else _LOGIT_REACH
    return None if link == IDENTITY else (eta.min() - reach, eta.max() + reach)


def exact_mean(parents: Sequence[Column], y: Floats, rows: FoldedRows) -> Predictor | None:
    """The ladder's fit, if it gives some hundreds of held-out rows to within rounding error.

    This finds what no ``Identity`` can write, such as a price for each category times a quantity.
    """
    some = np.flatnonzero(~np.isnan(y))
    some = some[:: 1 + len(some) // _EXACT_ROWS]
    if len(np.unique(y[some])) <= 2:
        return None
    fit = fit_mean([parent.take(some) for parent in parents], y[some], rows.take(some), boost=False)
    return fit.predictor if is_exact(y[some], fit.held_out) else None
