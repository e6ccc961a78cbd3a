"""Which kind of mechanism a node gets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skshift._causal._base import Mechanism, NumericMechanism
from skshift._causal._categorical import CategoricalMechanism, Ruled, fit_categorical
from skshift._causal._numeric import Empirical, Gated, Regression, Spiked
from skshift._data import Column, Floats, Profile, Support, usual_range
from skshift._learners import (
    Formula,
    Identity,
    MeanFit,
    exact_mean,
    fit_formula,
    fit_identity,
    fit_linear,
    fit_mean,
    fit_mended,
    fit_regressor,
)
from skshift._numerics import Cells, FoldedRows

#: A wild value is foreseen if a fit to other rows expects this share of it. Codes that strike at
#: random are expected only as far as their share of the rows, which is small. More would take
#: rare large effects for codes (benchmarks.awkward: "rare" against "codes").
_FORESEEN = 0.15


@dataclass(frozen=True)
class Learners:
    """What fits one node. None is the default ladder; ``linear`` overrides the regressor.

    With ``mended``, the ladder fits whatever pattern the regressor leaves in the rows. The last
    ``n_hints`` inputs, and after them the sample label if ``labelled``, are no parents of the
    node, and a user's learner never sees them.
    """

    regressor: Any = None
    classifier: Any = None
    formula: Callable[..., Any] | None = None
    linear: bool = False
    mended: bool = False
    n_hints: int = 0
    labelled: bool = False

    @property
    def n_further(self) -> int:
        return self.n_hints + self.labelled

    @property
    def counts_cells(self) -> bool:
        """Whether a number may be drawn from its cell. Cells cannot share what they hold."""
        return not (self.regressor is not None or self.formula or self.linear or self.n_further)


def fit_mechanism(
    child: Column, parents: Sequence[Column], rows: FoldedRows, support: Support, learners: Learners
) -> Mechanism:
    """Fit the distribution of ``child`` given ``parents``."""
    formula = None if learners.formula is None else Formula(learners.formula, child, parents)

    def fit_levels(levels: Column) -> CategoricalMechanism:
        if learners.n_further:
            return fit_categorical(levels, parents, rows, counted=False)
        return fit_categorical(levels, parents, rows, learners.classifier)

    if child.is_categorical:
        return fit_levels(child) if formula is None else Ruled(formula, child, parents, rows)
    y, missing, identity = child.values, child.missing, None
    if formula is not None:
        undefined = np.isnan(formula.predict([parent.values for parent in parents]))
        if (undefined & ~missing).any():
            raise ValueError(
                f"The formula of {child.name!r} gives NaN or infinity in "
                f"{(undefined & ~missing).sum():,} rows where the column has a value. Make it "
                "handle missing parents."
            )
    elif (identity := _identity(child, parents)) is not None:
        # Where the formula is undefined, as for a missing parent, it gives NaN by itself.
        defined = ~np.isnan(identity.predict([parent.values for parent in parents]))
        if not (missing & defined).any():
            present = y[~missing]
            return Regression(present, (), rows, MeanFit(identity, present, present), support)
    atoms = () if identity else _point_masses(child, parents, rows, support, learners)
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
            child.take(ordinary),
            within,
            rows.take(ordinary),
            support,
            learners,
            formula or identity,
        )
    states = Column(child.name, state, tuple(range(len(special) + bool(inner))))
    return Gated(fit_levels(states), special, inner)


def _identity(child: Column, parents: Sequence[Column]) -> Identity | None:
    found = fit_identity(child, parents)
    return found if found is not None and found.holds(child, parents) else None


def _point_masses(
    child: Column, parents: Sequence[Column], rows: FoldedRows, support: Support, learners: Learners
) -> Sequence[float] | Floats:
    """The values whose chances a classifier gives, rather than a mean with noise."""
    if not parents or learners.formula is not None or learners.linear:
        return ()
    if support.values is not None and len(support.values) <= 2:
        only_regressor = learners.regressor is not None and learners.classifier is None
        return () if only_regressor and len(support.values) == 2 else support.values
    atoms = Profile.of(child.values).atoms
    if not atoms or (learners.counts_cells and Cells.of(parents, 0 * rows.weights) is not None):
        return ()
    # An identity inherits its parents' point masses, and a gate would break it.
    return () if exact_mean(parents, child.values, rows) else atoms


def _fit_ordinary(
    child: Column,
    parents: Sequence[Column],
    rows: FoldedRows,
    support: Support,
    learners: Learners,
    formula: Formula | Identity | None,
) -> NumericMechanism:
    y = child.values
    if isinstance(formula, Identity):
        return Regression(y, parents, rows, MeanFit(formula, y, y), support)
    counted = not parents or learners.counts_cells
    if counted and (cells := Cells.of(parents, y)) is not None:
        return Empirical(y, parents, rows, cells, support)

    def fit(parents: Sequence[Column], y: Floats, rows: FoldedRows) -> MeanFit:
        if formula is not None:
            return fit_formula(formula, parents, y, rows)
        if learners.linear:
            return fit_linear(parents, y, rows)
        if learners.regressor is None or y.min() == y.max():
            return fit_mean(parents, y, rows)
        if not (learners.mended or learners.n_further):
            return fit_regressor(learners.regressor, child.name, parents, y, rows)
        return fit_mended(
            learners.regressor, child.name, parents, y, rows, learners.n_further, learners.labelled
        )

    whole = fit(parents, y, rows)
    tamed = _tamed(parents, y, rows, whole, fit)
    if (tamed == y).all():
        return Regression(y, parents, rows, whole, support)
    inner = Regression(tamed, parents, rows, fit(parents, tamed, rows), support)
    return Spiked(inner, y - tamed, rows, support)


def _tamed(
    parents: Sequence[Column],
    y: Floats,
    rows: FoldedRows,
    whole: MeanFit,
    fit: Callable[[Sequence[Column], Floats, FoldedRows], MeanFit],
) -> Floats:
    """Replace each wild value that its parents do not explain, as it would drag every mean along.

    A value is explained if other rows lead one to expect its size: those that are not wild, or,
    as for a rare cause with a large effect, the other wild ones.
    """
    usual = usual_range(y)
    if usual is None:
        return y
    calm, centre = (y >= usual[0]) & (y <= usual[1]), np.median(y)
    trial = fit([parent.take(calm) for parent in parents], y[calm], rows.take(calm)).predictor
    expected = trial.predict([parent.values[None, ~calm] for parent in parents])[0]
    reach = np.abs(expected - centre) + np.abs(y[calm] - centre).max()
    foreseen = (whole.held_out[~calm] - centre) / (y[~calm] - centre) > _FORESEEN
    tamed = y.copy()
    tamed[~calm] = np.where(foreseen | (np.abs(y[~calm] - expected) <= reach), y[~calm], expected)
    return tamed
