"""Which columns an outcome depends on differently in the two samples."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from skshift._accounts._odds import fit_logit
from skshift._accounts._screen import RIDGE, Screen
from skshift._data import Column, Floats, Name, Names, few_values, usual_range
from skshift._numerics import commonest_first

#: The most columns that are named, and the most classes of an outcome that are looked at.
_MAX_NAMED, _MAX_CLASSES = 5, 3

_PooledFit = tuple[Floats, Floats, Floats]


def _fitted(inputs: Floats, values: Floats, weights: Floats) -> Floats:
    """Weighted least squares of each of ``values`` on the inputs."""
    weighted = inputs * (weights / max(weights.sum(), 1e-300))
    gram = weighted @ inputs.T + RIDGE * np.eye(len(inputs))
    return np.linalg.solve(gram, weighted @ values.T).T @ inputs


def _pooled_fits(outcome: Column, inputs: Floats, screen: Screen) -> list[_PooledFit]:
    """For the number, or for each common class: residuals, the linear predictor, its weights."""
    contrast, present = screen.contrast, ~outcome.missing
    weights, ones = contrast.weights * present, np.ones(len(present))
    codes = few_values(outcome)
    if codes is None:
        y = np.nan_to_num(outcome.values.clip(*(usual_range(outcome.values) or (-np.inf, np.inf))))
        y = (y - y[present].mean()) / (y[present].std() or 1.0)
        line = _fitted(np.vstack([ones, inputs]), y[None], weights)[0]
        return [(present * (y - line), line, weights)]
    classes = commonest_first(codes, weights)
    found = []
    for code in classes[: min(_MAX_CLASSES, len(classes) - 1)]:
        odds = fit_logit(inputs, 1.0 * (codes == code), 2 * contrast.size * weights)
        chances = expit(odds)
        variances = present * chances * (1 - chances)
        found.append((present * (codes == code) - present * chances, odds, weights * variances))
    return found


def _select(
    screen: Screen, outcome: Name, names: Sequence[Name], fit: _PooledFit, beside: Names
) -> list[Name]:
    """Forward selection by score tests of sample × term, given the products chosen so far.

    Among several columns the linear predictor competes too, so that a rule which is only sharper
    names none.
    """
    residuals, line, weights = fit
    contrast, terms = screen.contrast, screen.terms
    slopes = np.divide(weights, contrast.weights, out=0 * weights, where=contrast.weights > 0)
    views = [(name, terms.take([name], leads)) for name in names for leads in (True, False)]
    views += [(outcome, line[None])] * (len(names) > 1)
    if not (views := [view for view in views if len(view[1])]):
        return []
    stacked, ends = np.vstack([v for _, v in views]), np.cumsum([len(v) for _, v in views])
    chosen: list[Name] = []
    inputs = np.vstack([np.ones(len(line)), terms.take(beside)])
    while len(chosen) < _MAX_NAMED:
        # Each sample gets its own slopes on what is chosen, by one Newton step.
        left = residuals.copy()
        for side in contrast.sides:
            working = residuals[side] / np.maximum(slopes[side], 1e-9)
            left[side] -= slopes[side] * _fitted(inputs[:, side], working[None], weights[side])[0]
        products = np.split(left * (stacked - _fitted(inputs, stacked, weights)), ends[:-1])
        found = [
            0.0 if name in chosen else screen.of_column(outcome, each)
            for (name, _), each in zip(views, products, strict=True)
        ]
        if max(found) <= screen.column_bar:
            break
        name = views[int(np.argmax(found))][0]
        chosen.append(name)
        inputs = np.vstack([inputs, line[None] if name == outcome else terms.take([name])])
    return [name for name in chosen if name != outcome]


def depends_differently(screen: Screen, outcome: Column, given: Names, among: Names) -> Names:
    """Those ``among`` on which the outcome depends differently, the clearest first.

    One rule for both samples is fitted on the columns ``given``. Those that are not ``among`` may
    matter differently too, without being named.
    """
    if not among or not all(
        screen.contrast.weights @ (s & ~outcome.missing) for s in screen.contrast.sides
    ):
        return ()
    fits = _pooled_fits(outcome, screen.terms.take(given), screen)
    beside = tuple(name for name in given if name not in among)
    found = (name for fit in fits for name in _select(screen, outcome.name, among, fit, beside))
    return tuple(dict.fromkeys(found))[:_MAX_NAMED]
