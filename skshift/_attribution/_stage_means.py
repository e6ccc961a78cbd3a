"""The robust method's default regressions: of one outcome, or of a distribution function."""

import numpy as np
from scipy.special import expit, logit

from skshift._attribution._stages import cell_means
from skshift._data import Bools, Column, Floats
from skshift._mechanisms import Cells
from skshift._regression import Fit, Rows, fit_mean, fit_probability

# It keeps a slope finite where the index separates an outcome's values, and is slight otherwise.
_RIDGE = 0.05
_NEWTON_STEPS = 12


def is_distribution(terms: Floats) -> bool:
    """Whether the terms are indicators of y ≤ e for rising e: each holds where the last did."""
    return bool(np.isin(terms, (0, 1)).all() and (terms[1:] >= terms[:-1]).all())


def _cross_fitted(fit: Fit, columns: list[Column], inside: Bools) -> Floats:
    means = np.empty(len(inside))
    means[inside] = fit.held_out
    if not inside.all():
        means[~inside] = fit.predictor.predict([c.values[None, ~inside] for c in columns])[0]
    return means


def _logistic_lines(design: Floats, outcomes: Floats, weights: Floats) -> Floats:
    """Each outcome's coefficients on the lines of ``design``, by Newton's method from zero."""
    coefficients = np.zeros((len(outcomes), len(design)))
    products = (design[:, None] * design * weights).reshape(-1, len(weights)).T
    for _ in range(_NEWTON_STEPS):
        chances = expit(coefficients @ design)
        gradient = (outcomes - chances) @ (design * weights).T - _RIDGE * coefficients
        hessian = ((chances * (1 - chances)) @ products).reshape(*coefficients.shape, -1)
        step = np.linalg.solve(hessian + _RIDGE * np.eye(len(design)), gradient[..., None])[..., 0]
        coefficients += step
        if (step * gradient).sum(axis=1).max() < 0.1:  # within a third of a standard error
            break
    return coefficients


def _standard_mean(target: Column, columns: list[Column], rows: Rows, inside: Bools) -> Floats:
    """The target's own regression, standardised; 0 if it has none."""
    inside = inside & ~target.missing
    if target.is_categorical or len(np.unique(target.values[inside])) < 2:
        return np.zeros(len(inside))
    fit = fit_mean([c.take(inside) for c in columns], target.values[inside], rows.take(inside))
    means = _cross_fitted(fit, columns, inside)
    return (means - means[inside].mean()) / target.values[inside].std()


def default_means(
    columns: list[Column], outcomes: Floats, rows: Rows, inside: Bools, target: Column | None
) -> Floats:
    """Every row's means of the outcomes given the columns, fitted on the rows ``inside``.

    Several outcomes are points e of a distribution function, or their regressions on later stages.
    They share their inputs: logit P_e(x) = a_e + b_e η(x) + c_e m(x). Here η is the logistic
    ladder's fit of their average, and m the mean of the ``target``, where that is given.

    Indicators alone place a far quantile's boundary by the few rows near it. Their error is then
    largest where this sample has almost no rows, so no residual shows it, and intervals are too
    narrow. m is learned from every row's value; η holds what it lacks, such as a changing spread.
    """
    seen, known = [column.take(inside) for column in columns], outcomes[:, inside]
    average, own = known.mean(axis=0), rows.take(inside)
    if (cells := Cells.of(seen, average)) is not None:
        codes = cells.of_rows(seen, len(average))
        means = np.array([cell_means(codes, y, own, cells.n_cells) for y in known])
        return means[:, cells.of_rows(columns, len(inside))]
    if len(outcomes) == 1:
        return _cross_fitted(fit_mean(seen, average, own), columns, inside)[None]
    chances = _cross_fitted(fit_probability(seen, average, own), columns, inside)
    design = np.array([np.ones(len(inside)), logit(chances.clip(1e-9, 1 - 1e-9))])
    if target is not None:
        design = np.vstack([design, _standard_mean(target, columns, rows, inside)])
    return expit(_logistic_lines(design[:, inside], known, own.weights) @ design)
