"""Which rows of the two samples can be compared, and each row's chance of being new."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np
from scipy.special import expit

from skshift._data import Bools, Column, Floats
from skshift._independence._basis import ROWS_PER_CELL, Basis, joint_cells
from skshift._independence._growth import (
    MAX_LOGIT,
    fitted_curves,
    fitting_size,
    grow,
    logistic_loss,
)
from skshift._independence._predictors import Numbers, few_values
from skshift._independence._rows import Index, Rows, subsample

#: Samples whose densities share this much of their area can be compared, however few the rows.
AMPLE_AREA = 0.2
_CHANCE = 1e-4
_RARER = 100


@dataclass(frozen=True, eq=False)
class Propensity:
    """P(new | parents) by row, the terms it needed, and curves of its logit."""

    chances: Floats
    basis: Basis
    fitted: list[Numbers]


def _in_both(codes: np.ndarray, is_new: Bools) -> Bools:
    counts = np.bincount(2 * codes + is_new, minlength=2 * int(codes.max()) + 2).reshape(-1, 2)
    return (counts.min(axis=1) > 0)[codes]


def _in_range(values: Floats, is_new: Bools) -> Bools:
    """Leave out a tail that only one sample reaches, unless chance explains its few rows."""
    inside = np.ones(len(values), dtype=bool)
    sides = values[~is_new], values[is_new]
    for own, other in (sides, sides[::-1]):
        if len(own) and len(other):
            for beyond in (values < np.fmin.reduce(other), values > np.fmax.reduce(other)):
                if np.count_nonzero(beyond) * log(len(own) / len(values)) < log(_CHANCE):
                    inside &= ~beyond
    return inside


def comparable_rows(
    parents: Sequence[Column], is_new: Bools, rows: Rows | None = None
) -> tuple[Bools, Column | None]:
    """The rows whose parents' values occur in both samples, and the parent that loses most."""
    kept = np.ones(len(is_new), dtype=bool)
    variables, worst, fewest = [], None, len(kept)
    for parent in parents:
        codes = few_values(parent)
        inside = np.ones(len(kept), dtype=bool)
        if codes is None:
            inside = _in_range(parent.values, is_new)
            missing = parent.missing
            codes = missing.astype(np.intp) if missing.any() else None
        if codes is not None:
            inside &= _in_both(codes, is_new)
            variables.append(codes)
        kept &= inside
        if np.count_nonzero(inside) < fewest:
            worst, fewest = parent, int(np.count_nonzero(inside))
    if len(variables) > 1:
        tallied = rows is not None and rows.squares is not None
        cells = joint_cells(variables, np.inf if tallied else len(kept) / ROWS_PER_CELL)
        if cells is not None:
            kept &= _in_both(cells, is_new)
    return kept, worst


def _balanced_rows(is_new: Bools, size: int, rng: np.random.Generator) -> tuple[Index, float]:
    """Some rows of each sample, and the log odds that this choice takes from the new one."""
    if len(is_new) <= 1.25 * size:
        return slice(0, len(is_new)), 0.0
    old, new = np.flatnonzero(~is_new), np.flatnonzero(is_new)
    some_old = old[subsample(len(old), max(size // 2, size - len(new)), rng)]
    some_new = new[subsample(len(new), max(size // 2, size - len(old)), rng)]
    offset = log(len(new) / len(some_new) * len(some_old) / len(old))
    return np.concatenate([some_old, some_new]), offset


def fit_propensity(basis: Basis, is_new: Bools, rows: Rows, rng: np.random.Generator) -> Propensity:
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


@dataclass(frozen=True)
class Overlap:
    """How far the two samples' parents take the same values.

    ``area`` is what their densities share: 1 if they are equal, 0 if apart. ``coverage`` is the
    share of one sample that lies where the other is not much rarer, for the better covered of the
    two. ``information`` is the sum of e (1 - e) over rows, a quarter of them if the samples agree.
    """

    area: float
    coverage: float
    information: float

    @property
    def is_enough(self) -> bool:
        """A large area will do, as will one sample within the other, or many rows in common."""
        within = self.coverage >= 0.6 and self.information >= 10
        many = self.area >= 0.02 and self.area * self.information >= 4
        return self.area >= AMPLE_AREA or within or many


def measure_overlap(chances: Floats, rows: Rows, totals: tuple[float, float]) -> Overlap:
    """``totals`` are the weights of the old and new sample, rows that were left out included."""
    weights = rows.weights
    old, new = (1 - chances) / totals[0], chances / totals[1]
    area = min(round(float(weights @ np.minimum(old, new)), 12), 1.0)
    coverage = max(weights @ (a * (a < _RARER * b)) for a, b in ((old, new), (new, old)))
    information = weights @ (chances * (1 - chances)) * rows.n_effective() / weights.sum()
    return Overlap(area, float(coverage), float(information))
