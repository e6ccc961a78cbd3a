"""Which kind of mechanism a node gets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skshift._data import Column, Floats
from skshift._mechanisms._base import Mechanism, NumericMechanism
from skshift._mechanisms._categorical import Ruled, fit_categorical
from skshift._mechanisms._cells import Cells
from skshift._mechanisms._numeric import Empirical, Gated, Regression, Spiked
from skshift._mechanisms._support import Support
from skshift._regression import (
    Fit,
    Formula,
    Profile,
    Rows,
    fit_formula,
    fit_linear,
    fit_mean,
    fit_regressor,
    is_exact,
    usual_range,
)

_IDENTITY_ROWS = 1_000


@dataclass(frozen=True)
class Learners:
    """What fits one node. None is the default ladder; ``linear`` overrides the regressor."""

    regressor: Any = None
    classifier: Any = None
    formula: Callable[..., Any] | None = None
    linear: bool = False

    @property
    def default_mean(self) -> bool:
        return self.regressor is None and self.formula is None and not self.linear


def fit_mechanism(
    child: Column, parents: Sequence[Column], rows: Rows, support: Support, learners: Learners
) -> Mechanism:
    """Fit the distribution of ``child`` given ``parents``."""
    formula = None if learners.formula is None else Formula(learners.formula, child, parents)
    if child.is_categorical:
        if formula is not None:
            return Ruled(formula, child, parents, rows)
        return fit_categorical(child, parents, rows, learners.classifier)
    y, missing = child.values, child.missing
    if formula is not None:
        undefined = np.isnan(formula.predict([parent.values for parent in parents]))
        if (undefined & ~missing).any():
            raise ValueError(
                f"The formula of {child.name!r} gives NaN or infinity in "
                f"{(undefined & ~missing).sum():,} rows where the column has a value. Make it "
                "handle missing parents."
            )
    atoms = _point_masses(child, parents, rows, support, learners)
    special = np.array([np.nan] * bool(missing.any()) + list(atoms))
    if not len(special):
        return _fit_ordinary(child, parents, rows, support, learners, formula)
    state = np.where(missing, 0, len(special))
    for level, value in enumerate(special):
        state[y == value] = level
    ordinary, inner = np.flatnonzero(state == len(special)), None
    if len(ordinary):
        within = [parent.take(ordinary) for parent in parents]
        inner = _fit_ordinary(
            child.take(ordinary), within, rows.take(ordinary), support, learners, formula
        )
    states = Column(child.name, state, tuple(range(len(special) + bool(inner))))
    return Gated(fit_categorical(states, parents, rows, learners.classifier), special, inner)


def _point_masses(
    child: Column, parents: Sequence[Column], rows: Rows, support: Support, learners: Learners
) -> Sequence[float] | Floats:
    """The values whose chances a classifier gives, rather than a mean with noise."""
    if not parents or learners.formula is not None or learners.linear:
        return ()
    if support.values is not None and len(support.values) <= 2:
        only_regressor = learners.regressor is not None and learners.classifier is None
        return () if only_regressor and len(support.values) == 2 else support.values
    atoms = Profile.of(child.values).atoms
    if not atoms or (learners.default_mean and Cells.of(parents, 0 * rows.weights) is not None):
        return ()
    # An identity inherits its parents' point masses, and a gate would break it.
    some = np.flatnonzero(~child.missing)
    some = some[:: 1 + len(some) // _IDENTITY_ROWS]
    y = child.values[some]
    trial = fit_mean([parent.take(some) for parent in parents], y, rows.take(some), boost=False)
    return () if is_exact(y, trial.held_out) else atoms


def _fit_ordinary(
    child: Column,
    parents: Sequence[Column],
    rows: Rows,
    support: Support,
    learners: Learners,
    formula: Formula | None,
) -> NumericMechanism:
    y, counted = child.values, formula is None and (not parents or learners.default_mean)
    if counted and (cells := Cells.of(parents, y)) is not None:
        return Empirical(y, parents, rows, cells, support)

    def fit(parents: Sequence[Column], y: Floats, rows: Rows) -> Fit:
        if formula is not None:
            return fit_formula(formula, parents, y, rows)
        if learners.linear:
            return fit_linear(parents, y, rows)
        if learners.regressor is not None and y.min() < y.max():
            return fit_regressor(learners.regressor, child.name, parents, y, rows)
        return fit_mean(parents, y, rows)

    usual = usual_range(y)
    if usual is None:
        return Regression(y, parents, rows, fit(parents, y, rows), support)
    # A wild value that its parents do not explain would drag every mean along with it.
    calm = (y >= usual[0]) & (y <= usual[1])
    trial = fit([parent.take(calm) for parent in parents], y[calm], rows.take(calm)).predictor
    expected = trial.predict([parent.values[None, ~calm] for parent in parents])[0]
    reach = np.abs(expected - np.median(y)) + np.abs(y[calm] - np.median(y)).max()
    tamed = y.copy()
    tamed[~calm] = np.where(np.abs(y[~calm] - expected) > reach, expected, y[~calm])
    inner = Regression(tamed, parents, rows, fit(parents, tamed, rows), support)
    return Spiked(inner, y - tamed, rows, support) if (tamed != y).any() else inner
