"""A conditional mean from a user's regressor or formula, with replicates."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context

from skshift._data import Bools, Column, Floats, Parents, Profile, as_series
from skshift._learners._basis import Basis, Inputs
from skshift._learners._glm import IDENTITY, Problem, fit_glm
from skshift._learners._ladder import Ladder, MeanFit, Predictor, climb, fit_mean, is_exact
from skshift._learners._learners import Classifier, Regressor, as_table, is_linear_in_outcome
from skshift._numerics import FoldedRows, improves

#: Fits that give a user's learner its held-out residuals. Each costs nearly as much as the learner
#: itself; with two, the residuals would be those of half of the rows.
_CROSS_FITS = 3
#: With fewer rows to train on, many learners refuse, and a learner is fitted once on all.
_MIN_CROSS_FIT_ROWS = 30
#: Standard errors of held-out loss that mending must gain, so that a good learner is left alone.
_MENDING_MARGIN = 2.0


class Formula:
    """A known function of the parents' table, giving values of the child."""

    cost = 30.0

    def __init__(
        self, function: Callable[..., Any], child: Column, parents: Sequence[Column]
    ) -> None:
        self._function, self._child = function, child.schema()
        self._schema = [parent.schema() for parent in parents]

    def predict(self, parents: Parents) -> NDArray[Any]:
        whole = np.broadcast_arrays(*parents)
        table = as_table(self._schema, [values.ravel() for values in whole])
        name = f"The formula of {self._child.name!r}"
        try:
            result = self._function(table)
        except (AttributeError, KeyError) as error:
            raise ValueError(
                f"{name} failed on a table of its parents, {list(table.columns)}: {error!r}"
            ) from error
        if np.shape(result) not in ((), (len(table),)):
            raise ValueError(f"{name} must give one value a row, but gave {np.shape(result)}.")
        series = (
            as_series(result, name) if np.ndim(result) else pd.Series(result, range(len(table)))
        )
        if not self._child.is_categorical:
            series = series.replace([np.inf, -np.inf], np.nan)
        return self._child.read(series).values.reshape(whole[0].shape)


@dataclass(frozen=True, eq=False)
class UserMean:
    """The user's function plus ``drift``, which is a constant in replicate 0.

    Refitting a learner for each replicate would multiply its cost, so the replicates instead move
    a smooth fit that is as flexible as the learner turned out to be. This is exact for linear
    regression.
    """

    function: Regressor | Formula
    drift: Ladder
    level: float

    @property
    def cost(self) -> float:
        return self.function.cost + self.drift.cost

    def predict(self, parents: Parents, n_replicates: int = 1) -> Floats:
        return self.predict_both(parents, n_replicates)[1]

    def predict_both(self, parents: Parents, n_replicates: int) -> tuple[Floats, Floats]:
        own = self.function.predict(parents) + self.level
        return own, own + self.drift.predict(parents, n_replicates) if n_replicates > 1 else own


def _drift(basis: Basis, parents: Sequence[Column], residuals: Floats, rows: FoldedRows) -> Ladder:
    unit = Profile.of(residuals).scale
    values = [parent.values for parent in parents]
    glm = fit_glm(basis, Problem(values, residuals / unit, rows, IDENTITY, np.zeros(len(rows))))
    return Ladder(basis, glm.coefficients - glm.coefficients[0], unit=unit)


def _shape(parents: Sequence[Column], fitted: Floats, rows: FoldedRows) -> Basis:
    """The terms that the ladder needs to follow a learner's predictions."""
    profile, values = Profile.of(fitted), [parent.values for parent in parents]
    shape = Problem(values, (fitted - profile.center) / profile.scale, rows, IDENTITY, 0 * fitted)
    return climb(Basis.linear(Inputs.of(parents)), shape).basis


def _thirds(rows: FoldedRows, usable: Bools) -> list[tuple[Bools, Bools]]:
    """Rows to train on and rows to predict. Too few rows to hold any out are fitted just once."""
    thirds = (np.cumsum(np.bincount(rows.folds) > 0) % _CROSS_FITS)[rows.folds]
    splits = [(usable & (thirds != third), thirds == third) for third in np.unique(thirds)]
    if min(np.count_nonzero(kept) for kept, _ in splits) < _MIN_CROSS_FIT_ROWS:
        splits = [(usable, np.ones(len(rows), dtype=bool))]
    return splits


def _checked_once(n_fits: int) -> AbstractContextManager[None]:
    """Checking a learner's parameters is a good part of a small fit, and need not be repeated."""
    return config_context(skip_parameter_validation=True if n_fits else None)


def cross_fit_means(
    learner: Any,
    node: Hashable,
    parents: Sequence[Column],
    ys: Floats,
    rows: FoldedRows,
    usable: Bools,
) -> Floats:
    """Predict each outcome of ``ys``, in every row, from the ``usable`` rows of other folds."""
    means = np.empty(ys.shape)
    together = len(ys) > 1 and is_linear_in_outcome(learner)
    for third, (kept, out) in enumerate(_thirds(rows, usable)):
        seen, wanted = [p.take(kept) for p in parents], [p.values[out] for p in parents]
        for k in [slice(None)] if together else range(len(ys)):
            with _checked_once(third):
                part = Regressor(learner, node, seen, ys[k, kept].T, rows.take(kept))
            means[k, out] = part.predict(wanted).T
    return means


def cross_fit_probability(
    learner: Any, parents: Sequence[Column], y: Floats, rows: FoldedRows
) -> Floats:
    """Predict each row's chance that the 0/1 sample label ``y`` is 1, from other folds."""
    chances, label = np.empty(len(y)), Column("sample label", y.astype(np.intp), (0, 1))
    for third, (kept, out) in enumerate(_thirds(rows, np.ones(len(y), dtype=bool))):
        seen = [parent.take(kept) for parent in parents]
        with _checked_once(third):
            part = Classifier(learner, label.take(kept), seen, rows.take(kept))
        chances[out] = part.probabilities([parent.values[out] for parent in parents])[1]
    return chances


def fit_regressor(
    learner: Any, node: Hashable, parents: Sequence[Column], y: Floats, rows: FoldedRows
) -> MeanFit:
    """Fit on all rows for the mean, and cross-fit for the residuals."""
    values = [parent.values for parent in parents]
    regressor = Regressor(learner, node, parents, y, rows)
    fitted = regressor.predict(values)
    held_out = cross_fit_means(learner, node, parents, y[None], rows, np.ones(len(y), bool))[0]
    basis = _shape(parents, fitted, rows)
    # A learner that aims at a median, or shrinks, still has to give the rows their mean.
    level = rows.mean(y - fitted)
    mean = UserMean(regressor, _drift(basis, parents, y - held_out, rows), level)
    return MeanFit(
        mean, held_out + level, y - _noise_share(y, held_out, rows) * (y - held_out - level)
    )


@dataclass(frozen=True, eq=False)
class MendedMean:
    """A user's regressor of the first ``n_parents`` inputs, plus the ladder's fit to the rest.

    ``drift`` moves the replicates, as in ``UserMean``.
    """

    regressor: Regressor
    n_parents: int
    rest: Predictor
    drift: Ladder

    @property
    def cost(self) -> float:
        return self.regressor.cost + self.rest.cost + self.drift.cost

    def predict(self, parents: Parents, n_replicates: int = 1) -> Floats:
        return self.predict_both(parents, n_replicates)[1]

    def predict_both(self, parents: Parents, n_replicates: int) -> tuple[Floats, Floats]:
        own = self.regressor.predict(parents[: self.n_parents]) + self.rest.predict(parents)
        return own, own + self.drift.predict(parents, n_replicates) if n_replicates > 1 else own


def _label_effects(inputs: Sequence[Column], y: Floats, rows: FoldedRows) -> Floats:
    """What the ladder finds that being new adds to each row; the label is the last input."""
    fit, values = fit_mean(inputs, y, rows, boost=False), [x.values[None] for x in inputs]
    return (fit.predictor.predict(values) - fit.predictor.predict([*values[:-1], 0 * values[-1]]))[
        0
    ]


def fit_mended(
    learner: Any,
    node: Hashable,
    inputs: Sequence[Column],
    y: Floats,
    rows: FoldedRows,
    n_further: int,
    labelled: bool,
) -> MeanFit:
    """Fit the user's regressor, and then the ladder on its held-out residuals.

    Only the ladder sees the last ``n_further`` inputs. If those end in the sample label, the
    regressor learns the shape that both samples share, from rows less the label's effect.
    """
    parents = inputs[: len(inputs) - n_further]
    aligned = y - _label_effects(inputs, y, rows) if labelled else y
    alone = fit_regressor(learner, node, parents, aligned, rows)
    assert isinstance(alone.predictor, UserMean)
    assert isinstance(alone.predictor.function, Regressor)
    left = y - alone.fitted + alone.predictor.level
    if not np.ptp(left):
        return alone
    rest = fit_mean(inputs, left, rows)
    before = rows.fold_sums(rows.weights * (left - rows.mean(left)) ** 2)
    after = rows.fold_sums(rows.weights * (left - rest.held_out) ** 2)
    if not n_further and not improves(before, after, _MENDING_MARGIN):
        return alone
    held_out = y - left + rest.held_out
    drift = _drift(_shape(inputs, y - left + rest.fitted, rows), inputs, y - held_out, rows)
    mean = MendedMean(alone.predictor.function, len(parents), rest.predictor, drift)
    return MeanFit(mean, held_out, y - _noise_share(y, held_out, rows) * (y - held_out))


def _noise_share(y: Floats, held_out: Floats, rows: FoldedRows) -> float:
    """How far to shrink held-out residuals, so that draws vary as much as the rows do.

    A learner that overfits puts some of the noise into its predictions, and the same error shows
    again in its residuals. Their negative covariance c measures it, and the share is
    √(1 + 2c / var(residuals)). c is taken one standard error nearer 0, and the share is at least ½.
    """
    residuals = y - held_out - rows.mean(y - held_out)
    products = (held_out - rows.mean(held_out)) * residuals
    covariance = min(0.0, rows.mean(products) + products.std() / np.sqrt(len(y)))
    return float(np.sqrt(max(0.25, 1 + 2 * covariance / max(rows.mean(residuals**2), 1e-300))))


def fit_formula(
    formula: Formula, parents: Sequence[Column], y: Floats, rows: FoldedRows
) -> MeanFit:
    """Take the formula as it is, but for the mean of whatever it leaves."""
    fitted = formula.predict([parent.values for parent in parents])
    level = 0.0 if is_exact(y, fitted) else rows.mean(y - fitted)
    drift = _drift(Basis(Inputs.of(parents)), parents, y - fitted, rows)
    return MeanFit(UserMean(formula, drift, level), fitted + level, fitted + level)
