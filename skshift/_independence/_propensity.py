"""Each row's chance of being new, on the curves that a test then projects out."""

from dataclasses import dataclass
from math import log

import numpy as np

from skshift._data import Bools, Floats
from skshift._independence._basis import CurveBasis
from skshift._independence._growth import fitted_curves, fitting_size, grow
from skshift._independence._irls import logistic_loss
from skshift._independence._predictors import Numbers
from skshift._independence._rows import WORTH_SAMPLING, RowIndex, WeightedRows, subsample
from skshift._learners import LOGIT

#: Fitted logits, and shares counted in cells, are kept this far from certainty, as the test divides
#: by e (1 − e). Such rows weigh next to nothing in it, so these bound only rounding errors.
_MAX_LOGIT, _LEAST_CHANCE = 15.0, 1e-9
#: The ridge on a level's logit: a normal prior with variance 2. Less lets rare levels separate the
#: samples, and more biases their chances (benchmarks.calibration, "100 levels, parent").
_LEVEL_RIDGE = 0.5


@dataclass(frozen=True, eq=False)
class Propensity:
    """P(new | parents) by row, the terms it needed, and curves of its logit."""

    chances: Floats
    basis: CurveBasis
    fitted: list[Numbers]


def _balanced_rows(is_new: Bools, size: int, rng: np.random.Generator) -> tuple[RowIndex, float]:
    """Some rows of each sample, and the log odds that this choice takes from the new one.

    Sampling by the label moves only a logistic regression's intercept, by the log of the ratio of
    the two sampling rates (Prentice and Pyke, 1979).
    """
    if len(is_new) <= WORTH_SAMPLING * size:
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
        return Propensity(shares.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)[cells], basis, [])
    index, offset = _balanced_rows(is_new, fitting_size(len(rows), basis), rng)
    some = rows.take(index)
    loss = logistic_loss(is_new[index].astype(float), some.weights)
    model = grow(basis.shallow(1), index, some, loss, ridge=_LEVEL_RIDGE)
    logit = (model.predict(slice(0, len(rows))) + offset).clip(-_MAX_LOGIT, _MAX_LOGIT)
    curves = fitted_curves(logit, basis, some.n_units())
    return Propensity(LOGIT.mean(logit[0]), model.basis, curves)
