"""Each row's chance of being new, on the curves that a test then projects out."""

from dataclasses import dataclass
from math import log

import numpy as np
from scipy.special import expit

from skshift._data import Bools, Floats
from skshift._independence._basis import CurveBasis
from skshift._independence._growth import (
    MAX_LOGIT,
    fitted_curves,
    fitting_size,
    grow,
    logistic_loss,
)
from skshift._independence._predictors import Numbers
from skshift._independence._rows import Index, WeightedRows, subsample


@dataclass(frozen=True, eq=False)
class Propensity:
    """P(new | parents) by row, the terms it needed, and curves of its logit."""

    chances: Floats
    basis: CurveBasis
    fitted: list[Numbers]


def _balanced_rows(is_new: Bools, size: int, rng: np.random.Generator) -> tuple[Index, float]:
    """Some rows of each sample, and the log odds that this choice takes from the new one."""
    if len(is_new) <= 1.25 * size:
        return slice(0, len(is_new)), 0.0
    old, new = np.flatnonzero(~is_new), np.flatnonzero(is_new)
    some_old = old[subsample(len(old), max(size // 2, size - len(new)), rng)]
    some_new = new[subsample(len(new), max(size // 2, size - len(old)), rng)]
    offset = log(len(new) / len(some_new) * len(some_old) / len(old))
    return np.concatenate([some_old, some_new]), offset


def fit_propensity(
    basis: CurveBasis, is_new: Bools, rows: WeightedRows, rng: np.random.Generator
) -> Propensity:
    """A logistic regression, linear in the parents unless the labels call for more."""
    if basis.is_saturated:
        cells = basis.factors[0] if basis.factors else np.zeros(len(rows), dtype=np.intp)
        shares = np.bincount(cells, rows.weights * is_new) / np.bincount(cells, rows.weights)
        return Propensity(shares.clip(1e-9, 1 - 1e-9)[cells], basis, [])
    index, offset = _balanced_rows(is_new, fitting_size(len(rows), basis), rng)
    some = rows.take(index)
    loss = logistic_loss(is_new[index].astype(float), some.weights)
    model = grow(basis.shallow(1), index, some, loss, ridge=0.5)
    logit = (model.predict(slice(0, len(rows))) + offset).clip(-MAX_LOGIT, MAX_LOGIT)
    return Propensity(expit(logit[0]), model.basis, fitted_curves(logit, basis, some.n_units()))
