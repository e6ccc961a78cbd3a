"""The log ratio of a number: that of its special values, plus that of the rest given none."""

from dataclasses import dataclass

import numpy as np

from skshift._data import MAX_LISTED, Floats, Ints, Parents, Profile
from skshift._divergence._categories import fit_categories
from skshift._divergence._counts import has_new_level, tally
from skshift._divergence._pair import LogRatio, Pair, RatioEstimate
from skshift._divergence._smooth import fit_smooth
from skshift._numerics import Cells

#: The states of a value.
_ORDINARY, _MISSING, _FIRST_MASS = 0, 1, 2
#: A short list of values is counted one by one if the old rows average this many to a value and
#: cell. Fewer would make the counts noisier than a smooth fit.
_ROWS_PER_LISTED = 20
#: Also, at most this share of new rows may hold values that old ones lack; or every old value must
#: have this many rows, so that what they lack is no accident.
_STRAY_SHARE, _COMMON = 0.002, 30
#: A value that only new rows hold is a point mass from this many rows on, for the largest few.
_NOVEL, _MAX_NOVEL = 20, 3
#: Fewer ordinary values in a sample have no spread to compare.
_MIN_SMOOTH_ROWS = 3
#: Ordinary values make the whole a lower bound only if they hold this share of the new rows.
_NOTABLE_SHARE = 0.02


def _states(y: Floats, masses: Floats) -> Ints:
    states = np.where(np.isnan(y), _MISSING, _ORDINARY)
    if not len(masses):
        return states
    places = np.minimum(np.searchsorted(masses, y), len(masses) - 1)
    return np.where(masses[places] == y, _FIRST_MASS + places, states)


@dataclass(frozen=True, eq=False)
class _NumberRatio:
    """``gate`` compares which state a value is in, and ``inner`` the ordinary values."""

    masses: Floats
    gate: LogRatio | None
    inner: LogRatio | None

    def __call__(self, y: Floats, parents: Parents) -> Floats:
        states = _states(y, self.masses)
        logs = np.zeros(len(y)) if self.gate is None else self.gate(states, parents)
        ordinary = np.flatnonzero(states == _ORDINARY)
        if self.inner is not None and len(ordinary):
            logs[ordinary] += self.inner(y[ordinary], [values[ordinary] for values in parents])
        return logs


def _is_countable(present: Pair, values: Floats) -> bool:
    """Whether counting each of the old ``values`` in each cell of the parents misses little."""
    cells = Cells.of(present.parents, present.y)
    if cells is None:
        return False
    n_states = _FIRST_MASS + len(values)
    keys = cells.of_rows(present.parents, len(present.y)) * n_states + _states(present.y, values)
    old, new = tally(keys, present)[1]
    if np.count_nonzero(old) * _ROWS_PER_LISTED > old.sum():
        return False
    return bool(new[old == 0].sum() <= _STRAY_SHARE * new.sum() or old[old > 0].min() >= _COMMON)


def _novel_values(present: Pair) -> Floats:
    """The commonest values that many new rows hold, and no old row though it is in their midst."""
    if not min(present.counts):
        return np.empty(0)
    old, new = present.y[~present.is_new], present.y[present.is_new]
    values, counts = np.unique(new, return_counts=True)
    common = counts >= _NOVEL * max(1, len(new) / len(old))
    values, counts = values[common], counts[common]
    if len(values):
        low, high = np.quantile(old, [0.01, 0.99])
        novel = (low < values) & (values < high) & ~np.isin(values, old)
        values = values[novel][np.argsort(-counts[novel], kind="stable")[:_MAX_NOVEL]]
    return values


def _point_masses(present: Pair) -> Floats:
    """The values that are counted one by one: all of a short list, or those that stand out."""
    masses: list[float] = []
    for sample in np.flatnonzero(present.counts):
        y = present.y[present.is_new == sample]
        profile = Profile.of(y)
        masses += profile.atoms
        if profile.n_distinct <= MAX_LISTED:
            values = np.unique(y)
            few = len(values) <= 2 and len(y) >= 2 * len(values)
            if few or (sample == 0 and _is_countable(present, values)):
                masses += values.tolist()
    return np.union1d(masses, _novel_values(present))


def _has_new_state(states: Pair) -> bool:
    """Whether a state is new. A count can reach a further value by chance; a constant cannot."""
    kinds, counts = tally(states.y, states)
    if (counts[0, kinds == _MISSING] == 0).any():
        return True
    is_plain = np.count_nonzero(counts[0, kinds != _MISSING]) <= 2
    return has_new_level(counts, 0 if is_plain else _COMMON)


def fit_number(pair: Pair) -> RatioEstimate:
    """Estimate the log ratio of a numeric child, by the chain rule."""
    masses = _point_masses(pair.take(~np.isnan(pair.y)))
    states = pair.with_child(_states(pair.y, masses))
    gate, inner, bias, lower_bound = None, None, 0.0, False
    if states.y.min() < states.y.max():
        gate, bias, lower_bound = fit_categories(states, _COMMON)
        lower_bound = lower_bound or _has_new_state(states)
    ordinary = pair.take(states.y == _ORDINARY)
    if min(ordinary.counts) >= _MIN_SMOOTH_ROWS and np.ptp(ordinary.y) > 0:
        inner, inner_bias, unshown = fit_smooth(ordinary)
        share = pair.new_mean(states.y == _ORDINARY)
        bias += share * inner_bias
        lower_bound = lower_bound or (unshown and share > _NOTABLE_SHARE)
    return RatioEstimate(_NumberRatio(masses, gate, inner), bias, lower_bound)
