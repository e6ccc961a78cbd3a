"""What each row says of its mechanism: numbers whose mean is 0 while that is as in the reference.

A column is taken apart into which state a row is in (a level, missing, a point mass), and the value
of an ordinary number. These fits are the default ladder's whatever the user's learners, so that a
poor learner cannot cause an alarm.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._causal import CategoricalMechanism, Learners, fit_mechanism
from skshift._data import Bools, Column, Floats, Ints, Parents, Support
from skshift._learners import Predictor, fit_mean, fit_scale
from skshift._numerics import FoldedRows, commonest_first

#: The kinds of change, as the detector names them.
LOCATION, SCALE, MIX, MISSINGNESS = "location", "scale", "category mix", "missingness"
DEPENDENCE, SHAPE = "dependence", "shape"
#: The codes of states that the reference lacks: a new value, and a row that is odd in another way.
NEW, ODD = -1, -2
#: Up to this many levels are followed one by one, and the rest together. Each costs a fit.
_MAX_LEVELS = 24
#: Deviations from a period's centre count up to this many of the reference's mean absolute ones:
#: 2.4 sd of normal noise, which loses 1% of the efficiency. More lets single rows raise alarms.
_HUBER = 3.0
#: Huber's centre moves by a twentieth or so of its last step each time, so this many settle it.
_HUBER_STEPS = 4
#: The noise's size is modelled from this many rows, and held above this quantile of its fit.
#: Dividing by a size near 0 would let a few rows make a period's mean.
_SCALE_ROWS, _LEAST_SIZE = 200, 0.05
#: Periods with this many rows, as a median, are centred on their own. Fewer cannot outvote one.
_MANY_ROWS = 3
#: Logarithms are taken unless they lose this many nats. A few rows often hide a long tail, whose
#: later values would raise alarms, whereas a needless logarithm only blunts a rise.
_LOG_MARGIN = 1.0
#: They hold down to this share of the least value. Less would turn a value near 0 into a wild one.
_FLOOR = 0.25


@dataclass(frozen=True, eq=False)
class RowResponses:
    """``values`` by response and row; for indicators, also their expected ``variances``."""

    values: Floats
    variances: Floats | None = None


def _in_folds(
    columns: Sequence[Column], rows: FoldedRows
) -> tuple[list[Column], FoldedRows, Ints, Ints]:
    """The columns and rows sorted by fold, as learners need them; the order; its inverse."""
    order = np.argsort(rows.folds, kind="stable")
    return [c.take(order) for c in columns], rows.take(order), order, np.argsort(order)


def _predict(predictor: Predictor, parents: Parents, n_rows: int) -> Floats:
    return np.broadcast_to(predictor.predict([values[None] for values in parents])[0], n_rows)


class StateResponses:
    """For each common state, whether a row is in it less the chance of that given its parents.

    The last two are whether the state is NEW, and ODD. In the reference, a state counts as new if
    one period alone has it, which is how often a period brings new states in the ordinary way.
    """

    def __init__(
        self,
        states: Column,
        kinds: tuple[str, str, str],
        parents: Sequence[Column],
        rows: FoldedRows,
        periods: Ints,
    ) -> None:
        """``kinds`` name a change in a state's share, and the states NEW and ODD."""
        codes, names = states.values, states.levels or ()
        pairs = np.unique(codes * (periods.max() + 1) + periods) // (periods.max() + 1)
        self._n_periods = np.bincount(pairs, minlength=len(names) + 2)
        common = commonest_first(codes)[:_MAX_LEVELS]
        self._followed = np.full(len(names) + 2, len(common))
        self._followed[common] = np.arange(len(common))
        self._followed[self._n_periods == 0] = -1
        n_states = int(self._followed.max()) + 1
        # Of two states, one says it all.
        self._shown = np.arange(n_states) if n_states > 2 else np.arange(1, n_states)
        labels = [names[code] for code in common] + ["other values"]
        if n_states == 2 and labels[0] is None:
            labels[1] = None
        self.kinds = [MISSINGNESS if labels[k] is None else kinds[0] for k in self._shown]
        self.kinds += kinds[1:]
        self.details = ["" if labels[k] is None else f"share of {labels[k]!r}" for k in self._shown]
        self.details += ["", ""]
        self._mechanism = None
        if n_states > 1:
            child = Column(states.name, self._followed[codes], tuple(range(n_states)))
            (child, *given), folded, _, _ = _in_folds([child, *parents], rows)
            self._mechanism = fit_mechanism(child, given, folded, Support(), Learners())

    def __call__(self, codes: Ints, parents: Parents, in_reference: bool = False) -> RowResponses:
        chances = np.empty((0, len(codes)))
        if isinstance(self._mechanism, CategoricalMechanism):
            found = self._mechanism.probabilities([values[None] for values in parents])
            chances = np.broadcast_to(found[self._shown, 0], (len(self._shown), len(codes)))
        unseen = np.array([(self._n_periods[codes] == in_reference) & (codes != ODD), codes == ODD])
        values = np.vstack([(self._followed[codes] == self._shown[:, None]) - chances, unseen])
        return RowResponses(values, np.vstack([chances * (1 - chances), np.zeros(unseen.shape)]))


class NumberResponses:
    """A number's level and spread, from its residual r over the noise's size at its parents.

    With c a period's Huber centre of r, and s the reference's mean |r − c|, the level is
    c + clip(r − c, ±3s) and the spread log(1 + (r − c)² / s²). So no single row moves a period far,
    while a shift of all rows counts in full and is not taken for spread. Periods that are not
    ``centred``, having too few rows, use r and c = 0.
    """

    kinds, details = (LOCATION, SCALE), ("", "")

    def __init__(
        self, child: Column, parents: Sequence[Column], rows: FoldedRows, parts: Sequence[slice]
    ) -> None:
        (sorted_child, *given), folded, order, back = _in_folds([child, *parents], rows)
        y, values = child.values, [parent.values for parent in parents]
        self.predictor, self._scale = None, None
        self._centre = rows.mean(y)
        fitted = held_out = np.full(len(y), self._centre)
        if parents:
            fit = fit_mean(given, sorted_child.values, folded)
            self.predictor, fitted, held_out = fit.predictor, fit.fitted[back], fit.held_out[back]
        self.held_out = held_out

        errors = y - held_out
        sizes = np.concatenate([np.abs(errors[p] - np.median(errors[p])) for p in parts])
        self.centred = has_many_rows(parts) and sizes.mean() > 1e-6 * np.abs(errors).mean()
        sizes = sizes if self.centred else np.abs(errors)
        if parents and len(y) >= _SCALE_ROWS and sizes.any():
            sources = [*given, Column("mean", fitted[order])]
            if (scale := fit_scale(sources, sizes[order], folded)) is not None:
                self._scale, self._least = scale.predictor, np.quantile(scale.fitted, _LEAST_SIZE)
        expected = self.expect(values, len(y))
        size = self._size(values, expected)
        self._unit = rows.mean(sizes / size) or 1.0

        # A fit's own rows lie nearer to it than later ones will, and held-out rows further away.
        def by_period(means: Floats, line: int) -> Floats:
            residuals = (y - means) / size
            return np.concatenate([self._of(residuals[p], rows.weights[p])[line] for p in parts])

        self.reference = np.array([by_period(fitted, 0), by_period(held_out, 1)])
        self.optimism = np.array([0.0, rows.mean(self.reference[1] - by_period(expected, 1))])

    def expect(self, parents: Parents, n_rows: int) -> Floats:
        if self.predictor is None:
            return np.full(n_rows, self._centre)
        return _predict(self.predictor, parents, n_rows)

    def _size(self, parents: Parents, expected: Floats) -> Floats | float:
        if self._scale is None:
            return 1.0
        return np.maximum(_predict(self._scale, [*parents, expected], len(expected)), self._least)

    def _of(self, residuals: Floats, weights: Floats) -> Floats:
        r, n = residuals / self._unit, len(residuals)
        if not self.centred:
            return np.array([r, np.log1p(r**2)])
        centre = np.median(r)
        for _ in range(_HUBER_STEPS):
            centre += weights @ (r - centre).clip(-_HUBER, _HUBER) / weights.sum()
        squares = (r - centre) ** 2 * n / max(n - 1, 1)
        return np.array([centre + (r - centre).clip(-_HUBER, _HUBER), np.log1p(squares)])

    def __call__(self, y: Floats, parents: Parents, expected: Floats, weights: Floats) -> Floats:
        """The responses of one period's rows."""
        return self._of((y - expected) / self._size(parents, expected), weights)


@dataclass(frozen=True)
class Logarithms:
    """Takes the logarithm of each column that has a floor, below its least value in the reference.

    Below the floor the curve goes on as its tangent, so that 0 and less still have a value.
    """

    floors: tuple[float | None, ...]

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "Logarithms":
        least = (0.0 if c.is_categorical else float(np.fmin.reduce(c.values)) for c in columns)
        return cls(tuple(_FLOOR * value if value > 0 else None for value in least))

    def __call__(self, columns: Parents) -> list[NDArray[Any]]:
        return [
            x if floor is None else np.log(np.maximum(x, floor)) + np.minimum(x / floor - 1, 0)
            for x, floor in zip(columns, self.floors, strict=True)
        ]


def prefers_logarithm(y: Floats, held_out: Floats, held_out_of_log: Floats) -> bool:
    """Whether normal errors are likelier in log y, where Σ log y enters as the Jacobian."""
    plain, logged = np.mean((y - held_out) ** 2), np.mean((np.log(y) - held_out_of_log) ** 2)
    return bool(len(y) / 2 * np.log(plain / (logged + 1e-300)) - np.log(y).sum() > -_LOG_MARGIN)


def has_many_rows(parts: Sequence[slice]) -> bool:
    return bool(np.median([part.stop - part.start for part in parts]) >= _MANY_ROWS)


def period_parts(periods: Ints) -> list[slice]:
    """The rows of each period that has any, where rows are sorted by period."""
    edges = [*np.flatnonzero(np.diff(periods, prepend=-1)).tolist(), len(periods)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def state_codes(values: NDArray[Any], special: Floats, has_ordinary: bool) -> Ints:
    """A number's state: its place among ``special`` values, else ordinary, or NEW."""
    codes = np.where(has_ordinary & ~np.isnan(values), len(special), NEW)
    for code, value in enumerate(special):
        found: Bools = np.isnan(values) if np.isnan(value) else values == value
        codes[found] = code
    return codes
