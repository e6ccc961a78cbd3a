"""The robust method's default regressions: of one outcome, or of a distribution function."""

import numpy as np
from scipy.special import expit, logit

from skshift._data import Bools, Column, Floats
from skshift._learners import MeanFit, fit_mean, fit_probability, warn_unsettled
from skshift._numerics import Cells, FoldedRows

#: Ridges, in rows' worth of information. The first only keeps a slope finite where the index
#: separates an outcome's values. The second holds a point to the shifted residuals where few rows
#: lie beyond it; ``benchmarks.coverage --designs linear_far`` covers alike from 1 to 5.
_SLIGHT_RIDGE, _HOLDING_RIDGE = 0.05, 1.0
#: Fits take a few steps, and warn past this limit.
_NEWTON_STEPS = 50


def is_distribution(terms: Floats) -> bool:
    """Whether the terms are indicators of y ≤ e for rising e: each holds where the last did."""
    return bool(np.isin(terms, (0, 1)).all() and (terms[1:] >= terms[:-1]).all())


def _cross_fitted(fit: MeanFit, columns: list[Column], inside: Bools) -> Floats:
    means = np.empty(len(inside))
    means[inside] = fit.held_out
    if not inside.all():
        means[~inside] = fit.predictor.predict([c.values[None, ~inside] for c in columns])[0]
    return means


def _fit_logistic(
    design: Floats, offsets: Floats, outcomes: Floats, weights: Floats, ridge: float
) -> Floats:
    """Each outcome's coefficients on the rows of ``design``, by Newton's method from zero."""
    coefficients = np.zeros((len(outcomes), len(design)))
    products = (design[:, None] * design * weights).reshape(-1, len(weights)).T
    for _ in range(_NEWTON_STEPS):
        chances = expit(offsets + coefficients @ design)
        gradient = (outcomes - chances) @ (design * weights).T - ridge * coefficients
        hessian = ((chances * (1 - chances)) @ products).reshape(*coefficients.shape, -1)
        step = np.linalg.solve(hessian + ridge * np.eye(len(design)), gradient[..., None])[..., 0]
        # A step of more than 3 in any row's log odds has left the quadratic that it rests on.
        coefficients += step / np.maximum(np.abs(step @ design).max(axis=1) / 3, 1)[:, None]
        if (step * gradient).sum(axis=1).max() < 0.1:  # within a third of a standard error
            break
    else:
        warn_unsettled("A regression of the robust method", _NEWTON_STEPS)
    return coefficients


def _shifted_odds(
    target: Column, columns: list[Column], outcomes: Floats, rows: FoldedRows, inside: Bools
) -> tuple[Floats, Floats] | None:
    """The target's standardised mean m, and logit G(e − m) at each point e; None if it has none.

    G is the distribution function of the residuals, times the share of values that are present.
    """
    present, inside = 1 - target.missing[inside].mean(), inside & ~target.missing
    if (
        target.is_categorical
        or not is_distribution(outcomes)
        or len(np.unique(target.values[inside])) < 2
    ):
        return None
    y = target.values[inside]
    fit = fit_mean([c.take(inside) for c in columns], y, rows.take(inside))
    means = _cross_fitted(fit, columns, inside)
    points = np.array([target.values[below > 0].max(initial=-np.inf) for below in outcomes])
    odds = np.linspace(-1, 1, 25) * np.log(len(y))
    offsets = np.interp(points[:, None] - means, np.quantile(y - fit.held_out, expit(odds)), odds)
    return (means - means[inside].mean()) / y.std(), logit(present * expit(offsets))


def default_means(
    columns: list[Column], outcomes: Floats, rows: FoldedRows, inside: Bools, target: Column | None
) -> Floats:
    """Every row's means of the outcomes given the columns, fitted on the rows ``inside``.

    Several outcomes are points e of a distribution function, or their regressions on later stages.
    They share their inputs: logit P_e(x) = logit G(e − m(x)) + a_e + b_e η(x) + c_e m(x). Here η is
    the logistic ladder's fit of their average. Where the ``target`` is given, m is its mean and G
    the distribution of its residuals; elsewhere both terms are left out.

    Indicators alone place a far quantile's boundary by the few rows near it. Their error is then
    largest where this sample has almost no rows, so no residual shows it, and intervals are too
    narrow. m and G are learned from every row's value; η holds what they lack, such as a changing
    spread.
    """
    seen, known = [column.take(inside) for column in columns], outcomes[:, inside]
    average, own = known.mean(axis=0), rows.take(inside)
    if (cells := Cells.of(seen, average)) is not None:
        codes = cells.of_rows(seen, len(average))
        means = np.array([own.cell_means(codes, cells.n_cells, y) for y in known])
        return means[:, cells.of_rows(columns, len(inside))]
    if len(outcomes) == 1:
        return _cross_fitted(fit_mean(seen, average, own), columns, inside)[None]
    chances = _cross_fitted(fit_probability(seen, average, own), columns, inside)
    design = np.array([np.ones(len(inside)), logit(chances.clip(1e-9, 1 - 1e-9))])
    offsets: Floats = np.zeros(outcomes.shape)
    ridge = _SLIGHT_RIDGE
    if target is not None and (shifted := _shifted_odds(target, columns, outcomes, rows, inside)):
        design, offsets, ridge = np.vstack([design, shifted[0]]), shifted[1], _HOLDING_RIDGE
    coefficients = _fit_logistic(design[:, inside], offsets[:, inside], known, own.weights, ridge)
    return expit(offsets + coefficients @ design)
