"""The odds that a row is new, given a few shifted columns, and weights that undo the shift."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit

from skshift._accounts._screen import RIDGE, TwoSides
from skshift._accounts._terms import ColumnTerms
from skshift._data import Bools, Floats, Name, Names

#: The precision of a normal prior on each coefficient. It keeps the odds finite where the samples
#: part, and is small so that the weights leave little of a shift.
_PRIOR = 0.3
#: Newton's method stops after so many steps, or once the mean log-likelihood gains under this.
_MAX_STEPS, _SETTLED = 25, 1e-7
#: A column's terms multiply those of each parent if that makes no more products than this. More
#: follow a changed table of categories, at a cost in time and in the weights' noise.
_MAX_PRODUCTS = 48


def fit_logit(design: Floats, y: Floats, weights: Floats, prior: float = _PRIOR) -> Floats:
    """The log odds that maximise Σ w log p(y) − prior ‖β‖² / 2, with a free intercept."""
    design = np.vstack([np.ones(len(y)), design])
    penalties = np.append(1e-9, np.full(len(design) - 1, prior))

    def loss(slopes: Floats) -> float:
        odds = slopes @ design
        return float(weights @ (np.logaddexp(0, odds) - y * odds) + penalties @ slopes**2 / 2)

    slopes = np.zeros(len(design))
    before = loss(slopes)
    for _ in range(_MAX_STEPS):
        chances = expit(slopes @ design)
        rooted = design * np.sqrt(weights * chances * (1 - chances))
        gradient = design @ (weights * (y - chances)) - penalties * slopes
        step = np.linalg.solve(rooted @ rooted.T + np.diag(penalties), gradient)
        while (after := loss(slopes + step)) > before and np.abs(step).max() > _SETTLED:
            step /= 2
        slopes += step
        if before - after < _SETTLED * weights.sum():
            break
        before = after
    return slopes @ design


def log_odds(design: Floats, contrast: TwoSides, prior: float = _PRIOR) -> Floats:
    """Of being new, were the samples equally large: the log ratio of their densities."""
    return fit_logit(design, 1.0 * contrast.is_new, 2 * contrast.size * contrast.weights, prior)


def overlap_factors(odds: Floats, is_new: Bools) -> Floats:
    """Each row's chance of lying in the other sample (Li, Morgan and Zaslavsky, 2018)."""
    return expit(np.where(is_new, -odds, odds))


def fitted_leads(
    terms: ColumnTerms, name: Name, given: Sequence[Name], weights: Floats
) -> tuple[Floats, Floats]:
    """A column's leading terms, and their least-squares fit to those ``given``, under weights."""
    own, inputs = terms.take([name], leads=True), terms.take(given, leads=True)
    inputs = np.vstack([np.ones(len(weights)), inputs])
    weighted = inputs * (weights / weights.sum())
    gram = weighted @ inputs.T + RIDGE * np.eye(len(inputs))
    return own, np.linalg.solve(gram, weighted @ own.T).T @ inputs


def shift_design(terms: ColumnTerms, shifts: Mapping[Name, Names], contrast: TwoSides) -> Floats:
    """The terms on which the odds depend, if each of these columns changed given its parents.

    For a normal column x with the mean m, a new location or spread makes them linear in x, m, x²,
    x m and m².
    """
    names = list(dict.fromkeys(n for name, parents in shifts.items() for n in (name, *parents)))
    parts = [terms.take(names)]
    for name, parents in shifts.items():
        if parents:
            own, fitted = fitted_leads(terms, name, parents, contrast.weights * ~contrast.is_new)
            inputs = terms.take(parents, leads=True)
            inputs = inputs if len(own) * len(inputs) <= _MAX_PRODUCTS else fitted[:2]
            products = (own - fitted)[:, None] * inputs
            parts += [products.reshape(-1, own.shape[1]), own * fitted, fitted**2]
    return np.vstack(parts)
