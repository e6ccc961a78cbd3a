"""Whether rows depend on each other in time, judged from their scores."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.special import chdtrc

from skshift._data import MAX_TICKS, Bools, Floats, Ints, TimeOrder
from skshift._numerics._codes import totals_by
from skshift._numerics._dependence import INDEPENDENT, Dependence, time_blocks
from skshift._numerics._persistence import Persistence

#: Rows count as dependent if their ticks' sums are too large at this level, or if persistence has
#: these log odds. Independent rows pass either in about 4% of series, and then lose some power.
#: Stricter values miss more slow drift (the same benchmark).
_LEVEL, _LOG_ODDS = 0.01, 0.5
#: Among no more ticks than this, any persistence also shows in the size of their sums, which is
#: then the only evidence taken, at this level.
_FEW_TICKS, _FEW_TICKS_LEVEL = 32, 0.025
#: Between eight blocks, independent rows vary less than the first number times their due in 99% of
#: samples. If one sample does, and the other varies over the second number, no one drift explains
#: both, and the other sample is taken to have changed in its course. A lower number flags smaller
#: such changes, and more weak drift (benchmarks.time_order).
_UNREST_BLOCKS, _CALM, _UNSETTLED = 8, 2.6, 15
#: Series after the first, such as the spread's, need evidence this many times stronger.
_LATER_SERIES = 8


def contrast_scores(features: Floats, weights: Floats, is_new: Bools) -> Floats:
    """What each row adds to the difference between the samples' means of each feature."""
    shares = weights / np.bincount(is_new, weights)[1 * is_new]
    means = np.array([totals_by(1 * is_new, shares * feature) for feature in features])
    return (features - means.take(1 * is_new, axis=1)) * np.where(is_new, shares, -shares)


def _persistence(scores: Floats, weights: Floats, ticks: Ints) -> Persistence:
    """Of the ticks' sums over the roots of their weights, which vary alike in independent rows."""
    masses = totals_by(ticks, weights)
    filled = np.flatnonzero(masses)
    standard = totals_by(ticks, scores)[filled] / np.sqrt(masses[filled])
    stretches = np.split(standard, [np.searchsorted(filled, MAX_TICKS)])
    return Persistence.of([stretch for stretch in stretches if len(stretch)])


def _within_ticks(
    scores: Floats, counts: Floats | float, ticks: Ints, n_means: int
) -> tuple[float, float]:
    """R = Σ (a tick's sum)² / Σ score², and the p-value that it exceeds 1 only by chance.

    For independent scores it has the variance v = 2 Σ_ticks ((Σ score²)² − Σ score⁴) / (Σ score²)²,
    and is taken as χ² on 2 / v degrees of freedom. Centring takes ``n_means`` ticks from both.
    A row's score is the sum of ``counts`` equal ones.
    """
    due = scores @ (scores / counts)
    squares = scores**2 / (counts * due)
    sums, by_tick = totals_by(ticks, scores), totals_by(ticks, squares)
    variance = 2 * (by_tick @ by_tick - squares @ (squares / counts))
    left = 1 - n_means / np.count_nonzero(np.bincount(ticks))
    if variance < 1e-12 or left <= 0:
        return 1.0, 1.0
    ratio, freedom = sums @ sums / due / left, left * 2 / variance
    return float(ratio), float(chdtrc(freedom, freedom * ratio))


def _shows_dependence(persistence: Persistence, pvalue: float, strictness: float) -> bool:
    return persistence.log_odds > _LOG_ODDS + np.log(strictness) or pvalue < _LEVEL / strictness


def _moves_within_dates(
    scores: Floats, weights: Floats, order: TimeOrder, strictness: float
) -> bool:
    """Whether rows depend on each other beyond what the means of their dates explain."""
    assert order.fine_ticks is not None
    means = totals_by(order.ticks, scores) / (totals_by(order.ticks, weights) + 1e-300)
    inner = scores - weights * means[order.ticks]
    if inner @ inner < 1e-12 * (scores @ scores):
        return False
    pvalue = _within_ticks(inner, 1.0, order.fine_ticks, int(np.count_nonzero(means)))[1]
    return _shows_dependence(_persistence(inner, weights, order.fine_ticks), pvalue, strictness)


def _unrest(
    scores: Floats, weights: Floats, counts: Floats | float, groups: Ints | None, order: TimeOrder
) -> Floats:
    """How many times their due the means of eight blocks vary, in each of two stretches.

    It is NaN for a stretch that is under half as long as the other, as that could not show a drift.
    """
    blocks = time_blocks(order, weights, 2 * _UNREST_BLOCKS)
    by_rows = groups is None or order.crosses_groups
    of_unit = scores / counts if groups is None or by_rows else totals_by(groups, scores)[groups]
    due = totals_by(blocks // _UNREST_BLOCKS, scores * of_unit, 2)
    sums = totals_by(blocks, scores, 2 * _UNREST_BLOCKS).reshape(2, -1)
    filled = np.count_nonzero(np.bincount(blocks, minlength=sums.size).reshape(2, -1), axis=1)
    seen = np.sum(sums**2, axis=1) * filled / np.maximum(filled - 1, 1)
    unrest = seen / (due + 1e-20 * due.sum() + 1e-300)
    lengths = np.bincount(np.flatnonzero(np.bincount(order.ticks)) // MAX_TICKS, minlength=2)
    return np.where(2 * lengths >= lengths.max(), unrest, np.nan)


def _of_series(
    scores: Floats,
    weights: Floats,
    counts: Floats | float,
    groups: Ints | None,
    order: TimeOrder,
    strictness: float,
) -> Dependence:
    if not (size := np.abs(scores).max()):
        return INDEPENDENT
    scores, ticks, of_groups = scores / size, order.ticks, 1.0
    units, unit_ticks = scores, ticks
    if groups is not None:
        sums = totals_by(groups, scores)
        of_groups = max(sums @ sums / (scores @ (scores / counts)), 1e-12)
        if not order.crosses_groups and sums.any():
            units, counts, unit_ticks = sums, 1.0, np.full(len(sums), ticks[0])
            unit_ticks[groups] = ticks
    ratio, pvalue = _within_ticks(units, counts, unit_ticks, order.n_stretches)
    persistence = _persistence(scores, weights, ticks)
    n_ticks = sum(persistence.sizes)
    if n_ticks <= _FEW_TICKS < np.sum(counts * (units != 0)):
        is_dependent = pvalue < _FEW_TICKS_LEVEL / strictness
    else:
        is_dependent = _shows_dependence(persistence, pvalue, strictness)
    # A few dates cannot say how long a drift lasts, but the rows within them can.
    if order.fine_ticks is not None and _moves_within_dates(
        scores, weights, order, 1 if is_dependent else strictness * _LATER_SERIES
    ):
        is_dependent, persistence = True, _persistence(scores, weights, order.fine_ticks)
        ratio = _within_ticks(scores, 1.0, order.fine_ticks, order.n_stretches)[0]

    found = Dependence(of_groups)
    if is_dependent:
        inflation = max(ratio, 1) * (1 if order.crosses_groups else of_groups)
        found = Dependence.of(persistence, inflation, n_ticks)
    if not order.crosses_groups:
        return found
    # Blocks of time cannot see what a group's rows share across them, so that variance is added
    # (two-way clustering: Cameron, Gelbach and Miller, 2011).
    of_time = found.inflation if found.in_time else 1.0
    factor = 1 + max(of_groups - 1, 0) / of_time
    return Dependence(of_time * factor, found.in_time, found.excesses, factor)


def _of_each(
    scores: Floats, of_series: Callable[..., Dependence], order: TimeOrder, is_new: Bools | None
) -> list[Dependence]:
    """A contrast of samples that share their time can persist only if their values do too."""
    found = []
    for k, series in enumerate(scores):
        measure = partial(of_series, strictness=_LATER_SERIES if k else 1)
        own = measure(series)
        if own.in_time and is_new is not None and order.n_stretches == 1:
            is_real = measure(np.where(is_new, series, -series)).in_time
            own = own if is_real else own.timeless()
        found.append(own)
    return found


def persists(stretches: Sequence[Floats]) -> bool:
    """Whether the sums of a few successive blocks show persistence by themselves."""
    return Persistence.of(stretches).log_odds > _LOG_ODDS


def measure_dependence(
    scores: Floats,
    weights: Floats,
    groups: Ints | None,
    order: TimeOrder,
    is_new: Bools | None = None,
    counts: Floats | None = None,
) -> Dependence:
    """The strongest dependence in any row of ``scores``, each of which sums to 0 in a stretch.

    With ``is_new`` they contrast two samples. With ``counts``, each is the sum of so many records'.
    """
    repeats = 1.0 if counts is None else counts
    of_series = partial(_of_series, weights=weights, counts=repeats, groups=groups, order=order)
    found = _of_each(scores, of_series, order, is_new)
    if not any(each.in_time for each in found):
        return found[0]
    if order.n_stretches == 2:
        # A change that begins or ends within a sample looks like drift, but an unchanged process
        # would drift in both. The calm sample then says what the rows are like, and being
        # calm, it needs clear evidence to count as dependent.
        unrest = np.array([_unrest(series, weights, repeats, groups, order) for series in scores])
        is_calm = ((unrest < _CALM) & (unrest[:, ::-1] > _UNSETTLED)).any(axis=0)
        if is_calm.any():
            own = order.ticks // MAX_TICKS == is_calm.argmax()
            found = [of_series(series * own, strictness=_LATER_SERIES**2) for series in scores]
    return max(found, key=lambda each: (each.in_time, each.inflation))


def centred_scores(values: Floats, weights: Floats, order: TimeOrder) -> Floats:
    """Each row's weight times its value's distance from the mean of its stretch."""
    stretch = order.ticks // MAX_TICKS
    means = totals_by(stretch, weights * values) / (totals_by(stretch, weights) + 1e-300)
    return weights * (values - means[stretch])
