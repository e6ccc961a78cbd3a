"""Iteratively reweighted least squares, for the three losses that a test's fits use."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skshift._data import Floats
from skshift._learners import LOGIT
from skshift._numerics import FactorDesign, LeastSquaresFit, least_squares

#: Huber's loss turns linear at this multiple of this quantile of the absolute residuals: 4.1
#: standard deviations, if they are normal. Less takes an unfitted curve for outliers; more lets
#: outliers bend the fit (benchmarks.calibration, "curved" against "heavy-tailed").
_HUBER_MULTIPLE, _HUBER_LEVEL = 2.5, 0.9
#: It is at least this share of the target's spread, or an exact fit would weigh by rounding errors.
_LEAST_BOUND = 1e-4
#: The penalty on logits is half this times their mean squared distance from the overall logit.
#: More leaves separated samples looking as if they overlapped; less lets the logits run away
#: (benchmarks.calibration at shift 2, and its share of untestable nodes).
_PULL = 0.3
#: Reweighting stops when the weights, averaged by squared working residuals of at most the second
#: number, move by under this share, or after the third number of steps. Stopping later costs time;
#: stopping earlier leaves a misfit (benchmarks.calibration at shift 2).
_SETTLED, _MAX_SQUARE, _MAX_STEPS = 0.08, 100, 10
#: A step is halved while it loses more log-likelihood than this, which is within sampling error.
_HARMLESS_RISE = 1


class WorkingResponse(NamedTuple):
    """The weights and targets of the next least-squares fit, and a cost that must not rise."""

    weights: Floats
    targets: Floats
    cost: float = 0.0


#: Gives the working response at the fitted values so far, which are None at the start.
WorkingLoss = Callable[[Floats | None], WorkingResponse]


def squared_loss(targets: Floats, weights: Floats) -> WorkingLoss:
    return lambda fitted: WorkingResponse(weights, targets)


def huber_loss(target: Floats, weights: Floats) -> WorkingLoss:
    """The loss of Huber (1964): a row with residual r weighs w min(1, bound / |r|)."""

    def step(fitted: Floats | None) -> WorkingResponse:
        if fitted is None:
            return WorkingResponse(weights, target[None])
        sizes = np.abs(target - fitted[0])
        position = int(_HUBER_LEVEL * len(sizes))
        bound = _HUBER_MULTIPLE * np.partition(sizes, position)[position] + _LEAST_BOUND
        return WorkingResponse(weights * (bound / np.maximum(sizes, bound)), target[None])

    return step


def logistic_loss(labels: Floats, weights: Floats) -> WorkingLoss:
    """Σ w (log loss + κ (η − η₀)² / 2), for logits η, their overall value η₀, and κ = pull / Σ w.

    The pull keeps the logits finite. Unlike a ridge, it is the same in every direction, however
    collinear the predictors. With g and h for a row's first and second derivative, Newton's step
    regresses η − g / h with weights w h.
    """
    share = weights @ labels / weights.sum()
    centre, pull = LOGIT.of(share), _PULL / weights.sum()

    def step(fitted: Floats | None) -> WorkingResponse:
        if fitted is None:
            # The first step takes h at its largest, ¼, and so cannot overshoot.
            return WorkingResponse(weights / 4, centre + 4 * (labels[None] - share), np.inf)
        chances, away = LOGIT.mean(fitted[0]), fitted[0] - centre
        gradient = chances - labels + pull * away
        curvature = LOGIT.variance(chances) + pull
        cost = weights @ (LOGIT.loss(labels, fitted[0]) + pull / 2 * away**2)
        return WorkingResponse(weights * curvature, fitted - gradient / curvature, cost)

    return step


def reweighted_fit(
    design: FactorDesign, loss: WorkingLoss, start: Floats | None, ridge: float
) -> tuple[LeastSquaresFit, Floats, Floats]:
    """Reweight from the fitted values ``start``: the fit, its values and its weighted residuals.

    It takes a bounded number of steps and does not warn, because no p-value assumes a minimum.
    These fits only choose features and weights. ``cross_scores`` then projects the same terms out
    of the features exactly, which for the propensity is one more Newton step, so whatever is left
    here enters a score only as a misfit, multiplied by the other fit's.

    ``fit_glm`` does not serve: it solves for a bounded number of levels in a dense matrix, where
    this absorbs any number, and it has neither Huber's loss nor several targets at once.
    """
    response = loss(start)
    for _ in range(_MAX_STEPS):
        previous = response
        fit = least_squares([(design, response.weights, response.targets)], level_ridge=ridge)
        fitted = fit.predict(design)
        response = loss(fitted)
        if start is not None and response.cost > previous.cost + _HARMLESS_RISE:
            while response.cost > previous.cost + _HARMLESS_RISE:
                fitted = (fitted + start) / 2
                response = loss(fitted)
            # The coefficients that give the shortened step.
            fit = least_squares([(design, np.ones(fitted.shape[1]), fitted)])
        squares = np.minimum((response.targets[0] - fitted[0]) ** 2, _MAX_SQUARE)
        moved = np.abs(response.weights - previous.weights) @ squares
        if moved <= _SETTLED * (response.weights @ squares):
            break
        start = fitted
    return fit, fitted, (response.targets - fitted) * response.weights
