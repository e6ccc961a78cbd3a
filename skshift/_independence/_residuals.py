"""A number's residuals given the conditioning variables, on a scale that is the same everywhere."""

import numpy as np
from scipy.special import expit, ndtr, ndtri

from skshift._data import Floats, spread_sample
from skshift._independence._basis import CurveBasis
from skshift._independence._growth import EXACT_RESIDUAL, CurveFit, fitted_curves, grow
from skshift._independence._irls import huber_loss
from skshift._independence._predictors import SPREADS_IN_RANGE, Numbers, central_range, fit_warp
from skshift._independence._rows import RowIndex, WeightedRows
from skshift._numerics import least_squares, weighted_quantiles

#: Normal scores are bounded here. More lets a few rows decide their fourth power, and less hides
#: changes in the tails (benchmarks.calibration, "10:1" against the power for "shape").
_MAX_SCORE = 2.7
#: Ranks are smoothed over this many standard deviations. Less magnifies misfits where residuals
#: crowd (benchmarks.calibration, "counts"); more leaves skewed ones less normal, and costs power.
_BANDWIDTH = 0.15
#: The smoothed rank is computed at the quantiles of the levels ``_KNOTS``, as a sum over those at
#: ``_POINTS``, each of which stands for its share in ``_MASSES``. Finer grids cost only time.
_KNOTS = np.r_[0.0, ndtr(np.linspace(-2.9, 2.9, 25)), 1.0]
_EDGES = np.r_[0.0, ndtr(np.linspace(-3.2, 3.2, 95)), 1.0]
_POINTS, _MASSES = (_EDGES[1:] + _EDGES[:-1]) / 2, np.diff(_EDGES)
#: A long-tailed target is clipped at this many spreads. Less bends a real tail, and more lets a
#: code swamp the first, unweighted step of the fit (benchmarks.wild_values).
_MAX_TARGET = 300
#: The transformed target is used if its errors are this much smaller, in mean logarithm. With less,
#: chance would bend additive noise (benchmarks.calibration, "linear, correlated skewed").
_WARP_GAIN = 0.05
#: With fewer rows for each curve, as when the child is mostly missing, the mean starts as straight
#: lines. A closer fit leaves little to test (tests/independence/test_special_paths.py).
_ROWS_PER_CURVE = 6
#: With this many rows for each predictor, the spread follows this many of its curves, and otherwise
#: only the mean. More curves make it noisier (benchmarks.calibration, "heteroscedastic").
_ROWS_PER_SPREAD, _SPREAD_DEPTH = 100, 2
#: The model of the spread measures residuals by this quantile of their sizes, clips them at this
#: many of those, and has a ridge worth this many rows. Each trades a closer fit against a steadier
#: one (benchmarks.calibration, "heteroscedastic" against "heavy-tailed").
_TYPICAL_LEVEL, _MAX_TYPICAL, _SPREAD_RIDGE = np.array([0.9]), 4, 10.0
#: A row's spread is at least this share of the mean size plus the second number, in those units.
#: Less blows up the rows where the model of the spread nears 0 (the same cases).
_LEAST_SPREAD_SHARE, _LEAST_SPREAD = 0.2, 1e-3
#: Residuals count to this many decimals, so that rounding errors break no ties
#: (benchmarks.calibration, "deterministic, rounded").
_DECIMALS = 6
_NEGLIGIBLE = 10.0**-_DECIMALS


def normal_scores(values: Floats) -> Floats:
    """Φ⁻¹ of each value's smoothed rank, mean over j of expit((z − zⱼ) / h), for z its warp.

    Plain ranks would magnify a fit's slightest errors wherever residuals crowd together, as those
    of whole numbers do, or those of a noise with a sharp edge.
    """
    ordered = np.sort(spread_sample(values))
    if ordered[0] == ordered[-1]:
        return np.zeros(len(values))
    # Values that occur, not interpolated quantiles: a run of ties must be one knot.
    last = len(ordered) - 1
    knots = np.unique(ordered[np.rint(_KNOTS * last).astype(np.intp)])
    points = ordered[np.rint(_POINTS * last).astype(np.intp)]
    warp = fit_warp(ordered)
    ranks = expit((warp(knots)[:, None] - warp(points)) / _BANDWIDTH) @ _MASSES
    return np.interp(values, knots, ndtri(ranks).clip(-_MAX_SCORE, _MAX_SCORE))


def _fit_mean(
    values: Floats, basis: CurveBasis, index: RowIndex, rows: WeightedRows
) -> tuple[Floats, CurveFit]:
    """Regress the values, or their logarithm-like transform if that is predicted more closely."""
    some = spread_sample(values)
    warp = fit_warp(some)
    if warp.long_tailed:
        middle, width = central_range(some)
        unit = width / SPREADS_IN_RANGE
        plain = ((values - middle) / unit).clip(-_MAX_TARGET, _MAX_TARGET)
    else:
        plain = (values - warp.centre) / warp.unit
    plain_fit = grow(basis, index, rows, huber_loss(plain[index], rows.weights))
    if not warp.long_tailed or basis.is_saturated:
        return plain, plain_fit
    warped = warp(values)
    warped_fit = grow(basis, index, rows, huber_loss(warped[index], rows.weights))
    # d plain / d warped puts both errors in the same units.
    stretch = np.hypot(values[index] - warp.centre, warp.unit) * (warp.spread / unit)
    plain_errors = np.abs(plain[index] - plain_fit.predict(index)[0])
    warped_errors = np.abs(warped[index] - warped_fit.predict(index)[0]) * stretch
    gain = np.log((plain_errors + _NEGLIGIBLE) / (warped_errors + _NEGLIGIBLE)).mean()
    return (warped, warped_fit) if gain > _WARP_GAIN else (plain, plain_fit)


def scaled_residuals(
    values: Floats, basis: CurveBasis, index: RowIndex, rows: WeightedRows
) -> tuple[Floats, CurveBasis, list[Numbers]]:
    """(y − m(z)) / s(z), the terms that the mean m needed, and curves of m; s is the local spread.

    The models are fitted on the rows ``index``, which ``rows`` describes.
    """
    if not basis.predictors:
        return values, basis, []
    every = slice(0, len(values))
    if len(rows) < _ROWS_PER_CURVE * sum(basis.depths):
        basis = basis.shallow(1)
    target, model = _fit_mean(values, basis, index, rows)
    mean = model.predict(every)
    residuals = target - mean[0]
    residuals[np.abs(residuals) < EXACT_RESIDUAL] = 0.0
    curves = fitted_curves(mean, basis, rows.n_units())
    # The spread is a small regression of the residuals' sizes on the parents and on the mean.
    sizes = np.abs(residuals[index])
    typical = weighted_quantiles(sizes, None, _TYPICAL_LEVEL)[0] + _NEGLIGIBLE
    sizes = np.minimum(sizes / typical, _MAX_TYPICAL)
    depth = _SPREAD_DEPTH if len(rows) > _ROWS_PER_SPREAD * len(basis.predictors) else 0
    spread_basis = basis.shallow(depth).extend(curves)
    piece = spread_basis.design(index), rows.weights, sizes[None]
    fit = least_squares([piece], ridge=_SPREAD_RIDGE, level_ridge=_SPREAD_RIDGE)
    spread = CurveFit(spread_basis, fit).predict(every)[0]
    least = _LEAST_SPREAD_SHARE * sizes.mean() + _LEAST_SPREAD
    residuals /= typical * np.maximum(spread, least)
    return residuals.round(_DECIMALS), model.basis, curves
