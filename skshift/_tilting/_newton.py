"""Any number of targets at once: damped Newton steps on log Z(ξ) = log Σ bᵢ exp(ξ · zᵢ).

zᵢ is a row's distance from the targets. Under the weights at ξ, the gradient g is the mean of z and
the Hessian H its covariance. Each step goes along −H⁻¹g, halved until the objective falls enough,
and the decrement g'H⁻¹g says when to stop (Boyd and Vandenberghe, 2004, section 9.5).
"""

from dataclasses import dataclass

import numpy as np

from skshift._data import Floats
from skshift._tilting._tilts import NO_VARIANCE, TOLERANCE

#: They bound time. A target on the edge of the range needs the most steps, as its ξ is infinite.
#: Running out of either is reported, as `NotConverged`.
_MAX_STEPS, _MAX_HALVINGS = 200, 60
#: An eigenvalue of a correlation matrix below this is rounding: the quantities are tied, as the
#: shares of all levels are. Less would step along noise, and more would give up targets on nearly
#: equal columns (tests/tilting/test_solver.py, tests/stress/test_awkward_requests.py).
_COLLINEAR = 1e-13
#: A step lifts no row's log weight, to first order, above this. A longer one would hand one row all
#: the weight, and with it all sense of direction; shorter ones are more. It changes the path and
#: not the solution (the outliers of tests/tilting/test_solver.py).
_MAX_LOG_WEIGHT = 2
#: A step must gain this share of what its slope promises (Armijo's rule), but for the objective's
#: rounding. They too change only the path.
_SUFFICIENT_FALL, _ROUNDING = 1e-4, 1e-12
#: Steps end when the decrement is below the first, or below the second with every target met to the
#: third. For a unit variance the first is a miss of 3e-11, so both are stricter than `TOLERANCE`,
#: which alone decides whether a target was reached.
_FLAT, _NEARLY_FLAT, _EXACT = 1e-21, 1e-12, 1e-13


class NotConverged(ArithmeticError):
    """The steps ran out before the targets were either reached or shown to be out of reach."""


@dataclass(frozen=True, eq=False)
class Iterate:
    """A value of xi, its weights, which sum to 1, and the logarithm of their normaliser."""

    xi: Floats
    weights: Floats
    log_weights: Floats
    offset: float


def invert(covariance: Floats) -> Floats:
    """Invert a covariance matrix, passing over directions in which nothing varies."""
    spread = np.sqrt(np.maximum(covariance.diagonal(), NO_VARIANCE))
    scales = np.outer(spread, spread)
    values, vectors = np.linalg.eigh(covariance / scales)
    keep = values > _COLLINEAR
    return (vectors[:, keep] / values[keep]) @ vectors[:, keep].T / scales


def _point(xi: Floats, offsets: Floats, log_base: Floats) -> Iterate:
    exponent = xi.dot(offsets)
    exponent += log_base
    top = exponent.max()
    exponent -= top
    weights = np.exp(exponent)
    total = weights.sum()
    weights /= total
    exponent -= np.log(total)
    return Iterate(xi, weights, exponent, float(top + np.log(total)))


def _step(
    point: Iterate, direction: Floats, gap: Floats, offsets: Floats, log_base: Floats
) -> Iterate | None:
    """Go as far along the direction as lowers the objective; None if nothing does."""
    slope = direction @ gap
    rise = direction.dot(offsets) - slope
    length = 1.0
    if rise.max() > _MAX_LOG_WEIGHT:
        steep = rise > _MAX_LOG_WEIGHT
        length = min(1.0, ((_MAX_LOG_WEIGHT - point.log_weights[steep]) / rise[steep]).min())
    for _ in range(_MAX_HALVINGS):
        trial = _point(point.xi + length * direction, offsets, log_base)
        if trial.offset <= point.offset + _SUFFICIENT_FALL * length * slope + _ROUNDING:
            return trial
        length /= 2
    return None


def solve(offsets: Floats, log_base: Floats, start: Floats) -> Iterate | None:
    """Return the tilt under which ``offsets`` average 0, or None if there is none.

    ``offsets`` has shape (quantities, rows), in standard deviations. The base weights sum to 1.
    A target on the edge of what the rows allow is met in the limit, to the same tolerance.
    Raises ``NotConverged`` if the steps end without telling which.
    """
    point = _point(start, offsets, log_base)
    if point.offset > 0:  # worse than no tilt at all
        point = _point(0 * start, offsets, log_base)
    # The objective ends at -KL, and no reweighting is further away than all on the lightest row.
    # Falling below that, by more than rounding could, proves that there is no solution.
    floor = log_base.min(where=log_base > -np.inf, initial=0) - 1e-6
    for _ in range(_MAX_STEPS):
        gap = offsets @ point.weights
        centred = offsets - gap[:, None]
        direction = -invert((centred * point.weights) @ centred.T) @ gap
        decrement = -direction @ gap
        if decrement < _FLAT:  # Any gap that is left lies where no weighting can move.
            return point if _reached(point, offsets, TOLERANCE) else None
        further = _step(point, direction, gap, offsets, log_base)
        if further is None:
            break
        point = further
        if point.offset < floor:
            return None
        if decrement < _NEARLY_FLAT and _reached(point, offsets, _EXACT):
            return point
    if _reached(point, offsets, TOLERANCE):
        return point
    raise NotConverged


def _reached(point: Iterate, offsets: Floats, tolerance: float) -> bool:
    return bool(np.abs(offsets @ point.weights).max() <= tolerance)
