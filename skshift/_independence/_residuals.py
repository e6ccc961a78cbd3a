"""A number's residuals given the conditioning variables, on a scale that is the same everywhere."""

import numpy as np
from scipy.special import expit, ndtr, ndtri

from skshift._data import Floats
from skshift._independence._basis import CurveBasis
from skshift._independence._growth import Model, fitted_curves, grow, huber_loss
from skshift._independence._predictors import Numbers, fit_warp, pilot, quantiles
from skshift._independence._rows import Index, WeightedRows
from skshift._numerics import least_squares

_MAX_SCORE = 2.7
_BANDWIDTH = 0.15
_KNOTS = np.r_[0.0, ndtr(np.linspace(-2.9, 2.9, 25)), 1.0]
_EDGES = np.r_[0.0, ndtr(np.linspace(-3.2, 3.2, 95)), 1.0]
_POINTS, _MASSES = (_EDGES[1:] + _EDGES[:-1]) / 2, np.diff(_EDGES)


def normal_scores(values: Floats) -> Floats:
    """The normal quantile of each value's smoothed rank, interpolated and bounded.

    Plain ranks would magnify a fit's slightest errors wherever residuals crowd together, as those
    of whole numbers do, or those of a noise with a sharp edge.
    """
    ordered = np.sort(pilot(values))
    if ordered[0] == ordered[-1]:
        return np.zeros(len(values))
    last = len(ordered) - 1
    knots = np.unique(ordered[np.rint(_KNOTS * last).astype(np.intp)])
    warp = fit_warp(ordered)
    points = warp(ordered[np.rint(_POINTS * last).astype(np.intp)])
    ranks = expit((warp(knots)[:, None] - points) / _BANDWIDTH) @ _MASSES
    return np.interp(values, knots, ndtri(ranks).clip(-_MAX_SCORE, _MAX_SCORE))


def _fit_mean(
    values: Floats, basis: CurveBasis, index: Index, rows: WeightedRows
) -> tuple[Floats, Model]:
    """Regress the values, or their logarithm-like transform if that is predicted more closely."""
    some = pilot(values)
    warp = fit_warp(some)
    if warp.long_tailed:
        low, middle, high = quantiles(np.unique(some), 0.05, 0.5, 0.95)
        unit = (high - low) / 3
        plain = ((values - middle) / unit).clip(-300, 300)
    else:
        plain = (values - warp.centre) / warp.unit
    model = grow(basis, index, rows, huber_loss(plain[index], rows.weights))
    if not warp.long_tailed or basis.is_saturated:
        return plain, model
    warped = warp(values)
    other = grow(basis, index, rows, huber_loss(warped[index], rows.weights))
    stretch = np.hypot(values[index] - warp.centre, warp.unit) * (warp.spread / unit)
    errors = np.abs(plain[index] - model.predict(index)[0])
    other_errors = np.abs(warped[index] - other.predict(index)[0]) * stretch
    gain = np.log((errors + 1e-6) / (other_errors + 1e-6)).mean()
    return (warped, other) if gain > 0.05 else (plain, model)


def scaled_residuals(
    values: Floats, basis: CurveBasis, index: Index, rows: WeightedRows
) -> tuple[Floats, CurveBasis, list[Numbers]]:
    """Residuals over their local spread, the terms they needed, and curves of the fitted mean.

    The models are fitted on the rows ``index``, which ``rows`` describes.
    """
    if not basis.predictors:
        return values, basis, []
    every = slice(0, len(values))
    if len(rows) < 6 * sum(basis.depths):
        basis = basis.shallow(1)
    target, model = _fit_mean(values, basis, index, rows)
    mean = model.predict(every)
    residuals = target - mean[0]
    residuals[np.abs(residuals) < 1e-7] = 0.0
    curves = fitted_curves(mean, basis, rows.n_units())
    sizes = np.abs(residuals[index])
    typical = quantiles(np.sort(sizes), 0.9)[0] + 1e-6
    # A second, small model takes up the curvature along the mean, and predicts the spread.
    second = basis.shallow(2 if len(rows) > 100 * len(basis.predictors) else 0).extend(curves)
    targets = np.array([residuals[index], sizes]).clip(-4 * typical, 4 * typical) / typical
    fit = least_squares([(second.design(index), rows.weights, targets)], 10.0, 10.0)
    bend, spread = Model(second, fit).predict(every)
    if curves:
        residuals -= bend * typical
    residuals /= typical * np.maximum(spread, 0.2 * targets[1].mean() + 1e-3)
    # Rounding errors must not break ties.
    return residuals.round(6), model.basis, curves
