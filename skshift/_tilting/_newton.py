"""Any number of targets at once: damped Newton steps on ``log mean exp(xi @ (x - target))``."""

from dataclasses import dataclass

import numpy as np

from skshift._data import Floats
from skshift._tilting._tilts import TOLERANCE

_MAX_STEPS, _MAX_HALVINGS = 200, 60


@dataclass(frozen=True, eq=False)
class Point:
    """A value of xi, its weights, which sum to 1, and the logarithm of their normaliser."""

    xi: Floats
    weights: Floats
    log_weights: Floats
    offset: float


def invert(covariance: Floats) -> Floats:
    """Invert a covariance matrix, passing over directions in which nothing varies."""
    spread = np.sqrt(np.maximum(covariance.diagonal(), 1e-200))
    scales = np.outer(spread, spread)
    values, vectors = np.linalg.eigh(covariance / scales)
    keep = values > 1e-13
    return (vectors[:, keep] / values[keep]) @ vectors[:, keep].T / scales


def _point(xi: Floats, offsets: Floats, log_base: Floats) -> Point:
    exponent = xi.dot(offsets)
    exponent += log_base
    top = exponent.max()
    exponent -= top
    weights = np.exp(exponent)
    total = weights.sum()
    weights /= total
    exponent -= np.log(total)
    return Point(xi, weights, exponent, float(top + np.log(total)))


def _step(point: Point, direction: Floats, gap: Floats, offsets: Floats, base: Floats) -> Point:
    """Go as far along the direction as lowers the objective; stay put if nothing does."""
    slope = direction @ gap
    rise = direction.dot(offsets) - slope
    length = 1.0
    if rise.max() > 2:
        # A longer step would hand one row all the weight, and with it all sense of direction.
        steep = rise > 2
        length = min(1.0, ((2 - point.log_weights[steep]) / rise[steep]).min())
    for _ in range(_MAX_HALVINGS):
        trial = _point(point.xi + length * direction, offsets, base)
        if trial.offset <= point.offset + 1e-4 * length * slope + 1e-12:
            return trial
        length /= 2
    return point


def solve(offsets: Floats, log_base: Floats, start: Floats) -> Point | None:
    """Return the tilt under which ``offsets`` average 0, or None if there is none.

    ``offsets`` has shape (quantities, rows), in standard deviations. The base weights sum to 1.
    A target on the edge of what the rows allow is met in the limit, to the same tolerance.
    """
    point = _point(start, offsets, log_base)
    if point.offset > 0:  # worse than no tilt at all
        point = _point(0 * start, offsets, log_base)
    # The objective ends at -KL, and no reweighting is further away than all on the lightest row.
    floor = log_base.min(where=log_base > -np.inf, initial=0) - 1e-6
    for _ in range(_MAX_STEPS):
        gap = offsets @ point.weights
        centred = offsets - gap[:, None]
        direction = -invert((centred * point.weights) @ centred.T) @ gap
        if -direction @ gap < 1e-21:
            break
        point, before = _step(point, direction, gap, offsets, log_base), point
        if point.offset < floor:
            return None
        if point is before or (-direction @ gap < 1e-12 and _reached(point, offsets, 1e-13)):
            break
    return point if _reached(point, offsets, TOLERANCE) else None


def _reached(point: Point, offsets: Floats, tolerance: float) -> bool:
    return bool(np.abs(offsets @ point.weights).max() <= tolerance)
